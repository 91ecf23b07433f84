//! Loads and calls the CUB libraries that [`super::nvcc`] builds.

use super::cub_headers::CubVersion;
use super::nvcc::{CubVariant, Nvcc};
use anyhow::{Context, Result, anyhow, bail};
use libloading::Library;
use rayon::prelude::*;
use std::collections::{HashMap, HashSet};
use std::ffi::{CStr, c_char, c_int};
use std::{mem::ManuallyDrop, path::Path};

/// The arguments and results of a sort. It mirrors `SortParams` in kernels/cub.cu. Addresses are device addresses.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct SortParams {
    /// The keys, and the radix sort's alternate buffer.
    pub keys: [u64; 2],
    /// The values, and the radix sort's alternate buffer.
    pub values: [u64; 2],
    /// CUB's temporary storage. If it is null, the call only sets `temp_storage_bytes`.
    pub temp_storage: u64,
    /// The size of `temp_storage`.
    pub temp_storage_bytes: usize,
    /// The number of keys.
    pub len: usize,
    /// The `CUstream`.
    pub stream: usize,
    /// The lowest key bit that the radix sort compares.
    pub begin_bit: c_int,
    /// One past the highest key bit that it compares.
    pub end_bit: c_int,
    /// Output: the index in `keys` of the buffer that holds the sorted keys.
    pub key_selector: c_int,
    /// Output: the index in `values` of the buffer that holds the sorted values.
    pub value_selector: c_int,
}

/// One of CUB's two device-wide sorts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Algorithm {
    /// `DeviceRadixSort`.
    Radix,
    /// `DeviceMergeSort`.
    Merge,
}

/// Returns a `cudaError_t`.
type SortFunction = unsafe extern "C" fn(*mut SortParams) -> c_int;

/// The entry points of CUB, compiled for one variant.
#[derive(Clone, Copy)]
pub struct CubLibrary {
    radix_sort: SortFunction,
    merge_sort: SortFunction,
    get_error_string: unsafe extern "C" fn(c_int) -> *const c_char,
    /// The release that it was compiled from.
    pub version: CubVersion,
}

impl CubLibrary {
    fn load(path: &Path) -> Result<Self> {
        // SAFETY: the file was built from kernels/cub.cu, which gives these symbols these types. The library is
        // never unloaded, so the function pointers stay valid.
        unsafe {
            let library = ManuallyDrop::new(Library::new(path)?);
            Ok(Self {
                radix_sort: *library.get(b"radix_sort")?,
                merge_sort: *library.get(b"merge_sort")?,
                get_error_string: *library.get(b"get_error_string")?,
                version: CubVersion(library.get::<unsafe extern "C" fn() -> c_int>(b"get_cub_version")?()),
            })
        }
    }

    /// Queues a sort on `params.stream`, whose context must be current.
    ///
    /// # Safety
    /// Unless `params.temp_storage` is null, every buffer must have the size that `params` gives it, for this
    /// variant's types.
    pub unsafe fn launch_sort(&self, algorithm: Algorithm, params: &mut SortParams) -> Result<()> {
        let sort = if algorithm == Algorithm::Radix { self.radix_sort } else { self.merge_sort };
        // SAFETY: the caller guarantees the sizes of the buffers.
        let status = unsafe { sort(params) };
        if status != 0 {
            // SAFETY: cudaGetErrorString returns a static C string for any code.
            let message = unsafe { CStr::from_ptr((self.get_error_string)(status)) };
            bail!("CUB: {}", message.to_string_lossy());
        }
        Ok(())
    }
}

/// The libraries loaded so far for one architecture, and the errors of those that failed to build or load.
pub struct CubLibraries {
    architecture: u32,
    /// Searched for once, when the first library is needed.
    nvcc: Option<Result<Nvcc>>,
    libraries: HashMap<CubVariant, Result<CubLibrary>>,
}

impl CubLibraries {
    /// An empty set, for GPUs of `architecture` (90 for sm_90).
    pub fn new(architecture: u32) -> Self {
        Self { architecture, nvcc: None, libraries: HashMap::new() }
    }

    /// Builds and loads, in parallel, those of `variants` that have not been tried yet.
    pub fn load_variants(&mut self, variants: impl IntoIterator<Item = CubVariant>) {
        let new_variants: HashSet<_> =
            variants.into_iter().filter(|variant| !self.libraries.contains_key(variant)).collect();
        if new_variants.is_empty() {
            return;
        }
        let nvcc = &*self.nvcc.get_or_insert_with(Nvcc::find);
        let architecture = self.architecture;
        let load_variant = |variant| {
            let path =
                nvcc.as_ref().map_err(|error| anyhow!("{error:#}"))?.build_library(variant, architecture)?;
            CubLibrary::load(&path)
                .with_context(|| format!("cannot load {}; delete it to rebuild it", path.display()))
        };
        self.libraries
            .par_extend(new_variants.into_par_iter().map(|variant| (variant, load_variant(variant))));
    }

    /// The releases of CUB and of the nvcc that compiled it, by name. It is empty unless a library has loaded.
    pub fn list_versions(&self) -> Vec<(String, String)> {
        match (self.libraries.values().flatten().next(), &self.nvcc) {
            (Some(library), Some(Ok(nvcc))) => {
                vec![("CUB".into(), library.version.to_string()), ("nvcc".into(), nvcc.release.clone())]
            }
            _ => Vec::new(),
        }
    }

    /// The library for `variant`, or the reason why it is unavailable.
    pub fn get_library(&mut self, variant: CubVariant) -> Result<CubLibrary> {
        self.load_variants([variant]);
        self.libraries[&variant].as_ref().copied().map_err(|error| anyhow!("{error:#}"))
    }
}
