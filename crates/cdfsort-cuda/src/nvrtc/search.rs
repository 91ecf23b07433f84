//! Where to look for NVRTC, which one to use, and which architecture to compile for.

use super::Nvrtc;
use crate::{Error, Result, device_properties::query_arch, get_driver_version};
use cudarc::driver::CudaContext;
use std::{
    env,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

/// The oldest major version that compiles the kernels. The unversioned `libnvrtc.so` may be an older one.
const MIN_MAJOR_VERSION: i32 = 12;

const LIBRARY_NAMES: &[&str] = if cfg!(windows) {
    &["nvrtc64_130_0.dll", "nvrtc64_120_0.dll"]
} else {
    &["libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so"]
};

static ADDED_DIRECTORIES: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Adds a directory in which to look for NVRTC, such as a Python wheel's `nvidia/cuda_nvrtc/lib`.
///
/// The search tries the dynamic loader (which finds a copy that is already in the process), then these
/// directories, then the toolkits. If `CDFSORT_NVRTC` names a library or its directory, nothing else is tried.
pub fn add_nvrtc_folder(directory: impl Into<PathBuf>) {
    ADDED_DIRECTORIES.lock().unwrap_or_else(PoisonError::into_inner).push(directory.into());
}

/// The major and minor version of the NVRTC that would compile for `context`.
pub fn get_nvrtc_version(context: &CudaContext) -> Result<(i32, i32)> {
    let (nvrtc, _) = Nvrtc::find_for_arch(query_arch(context)?, Some(get_driver_version()?))?;
    Ok((nvrtc.major, nvrtc.minor))
}

impl Nvrtc {
    /// The first NVRTC that can compile for a device of `arch`, and the architecture to pass to it.
    ///
    /// One whose cubins a driver of `driver_version` can load is preferred: that is any of the driver's major
    /// version or an older one.
    pub fn find_for_arch(arch: u32, driver_version: Option<i32>) -> Result<(&'static Self, u32)> {
        let override_path = env::var_os("CDFSORT_NVRTC").filter(|path| !path.is_empty()).map(PathBuf::from);
        let mut cause = match &override_path {
            Some(path) => format!("CDFSORT_NVRTC is {}, and none is there", path.display()),
            None => "none is on the library path or in a CUDA toolkit".into(),
        };
        let mut newer_than_driver = None;
        for path in list_candidate_paths(override_path) {
            let nvrtc = match Self::open_once(&path) {
                Ok(nvrtc) => nvrtc,
                Err(error) => {
                    if path.exists() {
                        cause = format!("{} does not load ({error})", path.display());
                    }
                    continue;
                }
            };
            let description = format!("{} is NVRTC {}.{}", path.display(), nvrtc.major, nvrtc.minor);
            if nvrtc.major < MIN_MAJOR_VERSION {
                cause = format!("{description}, and the minimum is {MIN_MAJOR_VERSION}.0");
            } else if let Some(target_arch) = nvrtc.select_target_arch(arch) {
                if driver_version.is_none_or(|driver| nvrtc.major <= driver / 1000) {
                    return Ok((nvrtc, target_arch));
                }
                newer_than_driver.get_or_insert((nvrtc, target_arch));
            } else {
                cause = format!("{description}, which cannot compile for sm_{arch}");
            }
        }
        newer_than_driver.ok_or(Error::NoNvrtc(cause))
    }

    /// `arch` if this NVRTC supports it, or else the first architecture of the same major version, whose cubins
    /// run on every later minor version. NVRTC 12.8 thus serves sm_103 as sm_100, and sm_121 as sm_120.
    fn select_target_arch(&self, arch: u32) -> Option<u32> {
        [arch, arch / 10 * 10].into_iter().find(|&target| self.supported_archs.contains(&(target as i32)))
    }

    /// Libraries are never unloaded, since another thread may be compiling.
    fn open_once(path: &Path) -> Result<&'static Self, libloading::Error> {
        static OPENED: Mutex<Vec<(PathBuf, &'static Nvrtc)>> = Mutex::new(Vec::new());
        let mut opened = OPENED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, nvrtc)) = opened.iter().find(|(opened_path, _)| opened_path == path) {
            return Ok(nvrtc);
        }
        Ok(opened.push_mut((path.into(), Box::leak(Box::new(Self::open(path)?)))).1)
    }
}

fn list_candidate_paths(override_path: Option<PathBuf>) -> Vec<PathBuf> {
    let directories = match override_path {
        Some(directory) if directory.is_dir() => vec![directory],
        Some(file) => return vec![file],
        None => {
            // A name joined to the empty path has no directory, so the dynamic loader searches for it.
            let mut directories = vec![PathBuf::new()];
            directories.extend_from_slice(&ADDED_DIRECTORIES.lock().unwrap_or_else(PoisonError::into_inner));
            let subdirectories = ["lib64", "lib", "bin/x64", "bin"];
            directories
                .extend(list_toolkit_roots().flat_map(|root| subdirectories.map(|name| root.join(name))));
            directories
        }
    };
    directories.iter().flat_map(|directory| LIBRARY_NAMES.iter().map(|name| directory.join(name))).collect()
}

fn list_toolkit_roots() -> impl Iterator<Item = PathBuf> {
    let variables = ["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CONDA_PREFIX"];
    let from_environment = variables.into_iter().filter_map(env::var_os).map(PathBuf::from);
    let from_nvcc = env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .find_map(|directory| directory.join("nvcc").canonicalize().ok())
        .and_then(|nvcc| nvcc.ancestors().nth(2).map(Path::to_path_buf));
    let defaults = ["/usr/local/cuda", "/usr/local/cuda-13", "/usr/local/cuda-12", "/opt/cuda"];
    from_environment.chain(from_nvcc).chain(defaults.map(PathBuf::from)).filter(|root| root.is_absolute())
}
