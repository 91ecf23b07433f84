//! Stores the shared libraries that the runner compiles in the kernel cache.

use anyhow::{Context, Result};
use std::fs;
use std::path::{Path, PathBuf};

/// The path of `file_name` in the cache. If it is absent, `build` first gets a temporary directory, and the path
/// in it to which it must write the library.
pub fn build_cached_library(
    file_name: &str,
    build: impl FnOnce(&Path, &Path) -> Result<()>,
) -> Result<PathBuf> {
    let cache_directory =
        cdfsort_cuda::get_cache_directory().context("there is no cache directory; set CDFSORT_CACHE_DIR")?;
    let library_path = cache_directory.join(file_name);
    if library_path.exists() {
        return Ok(library_path);
    }

    // The rename is atomic, so no other process can load a partly written library.
    let build_directory = fs::create_dir_all(&cache_directory)
        .and_then(|()| tempfile::tempdir_in(&cache_directory))
        .with_context(|| format!("cannot write to {}; set CDFSORT_CACHE_DIR", cache_directory.display()))?;
    let built_path = build_directory.path().join("library.so");
    build(build_directory.path(), &built_path)?;
    fs::rename(built_path, &library_path)?;
    Ok(library_path)
}
