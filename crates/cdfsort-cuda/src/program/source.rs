//! Compiles one CUDA source and loads it, through both caches.

use crate::{
    Error, Result, cache,
    device_properties::query_arch,
    driver::{ContextGuard, Library, get_driver_version},
    get_cache_directory,
    nvrtc::Nvrtc,
};
use cudarc::{
    driver::{CudaContext, CudaModule, DriverError},
    nvrtc::Ptx,
};
use std::{
    collections::BTreeMap,
    env,
    sync::{Arc, Mutex, PoisonError},
};
use xxhash_rust::xxh3::Xxh3;

/// Caller-provided CUDA C++, compiled and cached like cdfsort's. It may include cdfsort's headers by their paths in
/// `cdfsort-kernels`, such as `primitives/types.cuh`.
#[derive(Clone, Copy, Debug)]
pub struct Source<'a> {
    /// A file name for messages and the cache.
    pub file: &'a str,
    /// The code. Kernels must be `extern "C"`, and there are no standard headers.
    pub text: &'a str,
    /// Preprocessor definitions.
    pub defines: &'a [(&'a str, String)],
}

impl Source<'_> {
    /// The cubin for `sm_<arch>`, from the disk cache or compiled into it. It needs no GPU.
    pub fn compile(&self, arch: u32) -> Result<Vec<u8>> {
        self.read_cached_cubin(arch).map_or_else(|| self.compile_into_cache(arch, None), Ok)
    }

    /// Loads the code into `context` as a cudarc module.
    pub fn load(&self, context: &Arc<CudaContext>) -> Result<Arc<CudaModule>> {
        self.load_cubin_with(context, |cubin| context.load_module(Ptx::from_binary(cubin)))
    }

    pub(super) fn load_library(&self, context: &CudaContext) -> Result<Library> {
        let slot = get_library_slot(self.compute_cache_name(query_arch(context)?));
        let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
        match *slot {
            Some(library) => Ok(library),
            None => Ok(*slot.insert(self.load_cubin_with(context, |cubin| Library::load(&cubin))?)),
        }
    }

    /// Calls `loader`, with `context` current, on the cached cubin or else on a newly compiled one.
    fn load_cubin_with<T>(
        &self,
        context: &CudaContext,
        loader: impl Fn(Vec<u8>) -> Result<T, DriverError>,
    ) -> Result<T> {
        let _guard = ContextGuard::enter(context)?;
        let arch = query_arch(context)?;
        let load_cubin = |cubin| {
            loader(cubin).map_err(|cause| match Error::from(cause) {
                Error::Driver(cause) => Error::Load { file: self.file.into(), cause },
                other => other,
            })
        };
        match self.read_cached_cubin(arch).map(load_cubin) {
            // A cached cubin may come from a newer NVRTC than this driver supports.
            None | Some(Err(Error::Load { .. })) => {
                load_cubin(self.compile_into_cache(arch, Some(get_driver_version()?))?)
            }
            Some(loaded) => loaded,
        }
    }

    fn read_cached_cubin(&self, arch: u32) -> Option<Vec<u8>> {
        cache::read_cubin(&get_cache_directory()?, &self.compute_cache_name(arch))
    }

    fn compile_into_cache(&self, arch: u32, driver_version: Option<i32>) -> Result<Vec<u8>> {
        let (nvrtc, target_arch) = Nvrtc::find_for_arch(arch, driver_version)?;
        let mut options = self.build_options(target_arch);
        if self.text.contains("NO_INLINE") && nvrtc.can_split_compile() {
            // Functions that are not inlined can be optimised in parallel, on every core.
            options.push("--split-compile=0".into());
        }
        let cubin = nvrtc
            .compile(self.file, self.text, &self.collect_headers(), &options)
            .map_err(|log| Error::Compile { file: self.file.into(), log })?;
        // An unwritable cache only costs the next process a compilation.
        let _ = get_cache_directory()
            .map(|directory| cache::write_cubin(&directory, &self.compute_cache_name(arch), &cubin));
        Ok(cubin)
    }

    fn build_options(&self, arch: u32) -> Vec<String> {
        // Line numbers serve profilers and sanitizers, and make a cubin three times as large.
        let line_info = env::var_os("CDFSORT_LINE_INFO").map(|_| "-lineinfo");
        ["--std=c++17", "--device-int128"]
            .into_iter()
            .chain(line_info)
            .map(String::from)
            .chain([format!("--gpu-architecture=sm_{arch}")])
            .chain(self.defines.iter().map(|(name, value)| format!("-D{name}={value}")))
            .collect()
    }

    /// The path and text of each embedded file that this source names in quotes, directly or transitively.
    fn collect_headers(&self) -> Vec<(&'static str, &'static str)> {
        let mut headers = Vec::new();
        let mut unscanned_texts = vec![self.text];
        while let Some(text) = unscanned_texts.pop() {
            for string in text.split('"') {
                let header = cdfsort_kernels::FILES.iter().find(|(path, _)| *path == string);
                if let Some(header) = header.filter(|header| !headers.contains(*header)) {
                    headers.push(*header);
                    unscanned_texts.push(header.1);
                }
            }
        }
        headers
    }

    /// Hashes everything that determines the code except NVRTC's version, so that a warm cache needs no NVRTC.
    pub(super) fn compute_cache_name(&self, arch: u32) -> String {
        let options = self.build_options(arch);
        let headers = self.collect_headers().into_iter().map(|(_, text)| text);
        let mut hash = Xxh3::new();
        for part in options.iter().map(String::as_str).chain([self.text]).chain(headers) {
            hash.update(part.as_bytes());
            hash.update(&[0]);
        }
        let file_name = self.file.rsplit('/').next().unwrap_or_default();
        let stem: String =
            file_name.chars().take_while(|c| c.is_ascii_alphanumeric() || *c == '_').take(32).collect();
        format!("{stem}-sm_{arch}-{:032x}.cubin", hash.digest128())
    }
}

/// Locked while its library compiles, so that threads which need the same one wait rather than compile it again.
pub(super) type LibrarySlot = Arc<Mutex<Option<Library>>>;

pub(super) fn get_library_slot(cache_name: String) -> LibrarySlot {
    static LIBRARIES: Mutex<BTreeMap<String, LibrarySlot>> = Mutex::new(BTreeMap::new());
    LIBRARIES.lock().unwrap_or_else(PoisonError::into_inner).entry(cache_name).or_default().clone()
}
