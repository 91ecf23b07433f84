//! The `.cu` files of `cdfsort-kernels`, and their variants.

use super::source::Source;
use crate::{
    Error, Result,
    driver::{Kernel, Library},
};

/// A `.cu` file and the `N` kernels that the host looks up in it. Lookups go through these
/// names, so that [`Program::compile`] can check every name without a GPU.
pub(crate) struct KernelFile<const N: usize> {
    pub path: &'static str,
    pub kernel_names: [&'static str; N],
}

impl<const N: usize> KernelFile<N> {
    /// The variant with the macros `defines`. `assertions` is CUDA C++ to append to the file.
    pub fn create_program(&'static self, defines: Vec<(&'static str, String)>, assertions: &str) -> Program {
        let file_text = cdfsort_kernels::find_source(self.path)
            .unwrap_or_else(|| panic!("cdfsort-kernels does not embed {}", self.path));
        let text = format!("{file_text}{assertions}");
        Program { file: self.path, defines, text, kernel_names: &self.kernel_names }
    }

    /// Looks up the kernels in `library`, a variant of this file, in the order of `kernel_names`.
    pub fn get_kernels(&self, library: Library) -> Result<[Kernel; N]> {
        let kernels: Vec<_> =
            self.kernel_names.iter().map(|name| library.get_kernel(name)).collect::<Result<_>>()?;
        Ok(std::array::from_fn(|index| kernels[index]))
    }
}

/// One variant of a file in `cdfsort-kernels`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Program {
    /// The file's path in `cdfsort-kernels`.
    pub file: &'static str,
    /// Preprocessor definitions.
    pub defines: Vec<(&'static str, String)>,
    /// The file's text, followed by the host's layout assertions.
    text: String,
    kernel_names: &'static [&'static str],
}

impl Program {
    /// The cubin for `sm_<arch>`, from the disk cache or compiled into it. It needs no GPU.
    ///
    /// It fails if a struct layout differs from the host's, or if a kernel that the host looks up is missing.
    pub fn compile(&self, arch: u32) -> Result<Vec<u8>> {
        let cubin = self.as_source().compile(arch)?;
        match self.kernel_names.iter().find(|name| !has_kernel(&cubin, name)) {
            None => Ok(cubin),
            Some(name) => Err(Error::Compile {
                file: self.file.into(),
                log: format!("the host looks up the kernel `{name}`, which the cubin does not contain"),
            }),
        }
    }

    /// Looks up kernel number `index` of the file in `library`, which is this program.
    pub(crate) fn get_kernel(&self, library: Library, index: usize) -> Result<Kernel> {
        library.get_kernel(self.kernel_names[index])
    }

    pub(super) fn as_source(&self) -> Source<'_> {
        Source { file: self.file, text: &self.text, defines: &self.defines }
    }
}

/// Whether `cubin` names the ELF section that holds the code of the kernel `name`.
fn has_kernel(cubin: &[u8], name: &str) -> bool {
    let section_name = format!(".text.{name}");
    cubin.split(|&byte| byte == 0).any(|string| string == section_name.as_bytes())
}
