//! Initialises CUDA without a panic. cudarc panics on a missing library or symbol, so both are probed first.

use super::ContextGuard;
use crate::{Error, Result};
use cudarc::driver::{
    CudaContext, DriverError, result,
    sys::{self, CUdevice},
};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

/// cudarc's CUDA 13 bindings time events through `cuEventElapsedTime_v2`, which came with 12.8.
const MIN_DRIVER_VERSION: i32 = if sys::CUDA_VERSION >= 13000 { 12080 } else { 12000 };

/// The functions that tell whether a library is a driver, and of which version.
const PROBE_SYMBOLS: &str = "cuInit cuDriverGetVersion cuGetErrorString";

/// A function from each part of the API in use. The version check covers the related ones.
const REQUIRED_SYMBOLS: &str = "cuDeviceGet cuDeviceGetCount cuDeviceGetAttribute cuDevicePrimaryCtxRetain \
    cuCtxGetCurrent cuCtxSetCurrent cuStreamCreate cuStreamGetCtx cuStreamSynchronize cuEventCreate \
    cuEventRecord cuMemAlloc_v2 cuMemFree_v2 cuMemGetInfo_v2 cuMemHostAlloc cuMemcpyHtoDAsync_v2 \
    cuMemcpyDtoHAsync_v2 cuLibraryLoadData cuLibraryGetKernel cuKernelSetAttribute cuLaunchKernelEx \
    cuStreamIsCapturing";

/// They stay open for the life of the process, since creating one takes several hundred milliseconds.
static PRIMARY_CONTEXTS: Mutex<Vec<Arc<CudaContext>>> = Mutex::new(Vec::new());

/// The primary context of GPU `ordinal`. Every call returns the same one, and none changes the current context.
///
/// It never panics: the error says why there is no usable GPU, and what to do.
pub fn open_gpu(ordinal: usize) -> Result<Arc<CudaContext>> {
    get_device(ordinal)?;
    let mut contexts = PRIMARY_CONTEXTS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(context) = contexts.iter().find(|context| context.ordinal() == ordinal) {
        return Ok(context.clone());
    }
    // SAFETY: `get_device` has initialised the driver, and this scope destroys no context.
    let _guard = unsafe { ContextGuard::save() }?;
    let context = CudaContext::new(ordinal)?;
    contexts.push(context.clone());
    Ok(context)
}

/// Whether [`open_gpu`] has already opened GPU `ordinal`. It does not load the driver.
pub fn is_gpu_open(ordinal: usize) -> bool {
    let contexts = PRIMARY_CONTEXTS.lock().unwrap_or_else(PoisonError::into_inner);
    contexts.iter().any(|context| context.ordinal() == ordinal)
}

/// The newest CUDA version that the driver supports, as `1000 * major + 10 * minor`.
pub fn get_driver_version() -> Result<i32> {
    initialize_driver()?;
    query_driver_version()
}

/// The handle of GPU `ordinal`.
pub(super) fn get_device(ordinal: usize) -> Result<CUdevice> {
    let count = initialize_driver()?;
    if ordinal >= count {
        return Err(Error::NoDevice { ordinal, count });
    }
    Ok(result::device::get(ordinal as i32)?)
}

/// Initialises the driver on the first call, and returns the number of GPUs.
fn initialize_driver() -> Result<usize> {
    static DEVICE_COUNT: OnceLock<Result<usize>> = OnceLock::new();
    DEVICE_COUNT.get_or_init(probe_driver).clone()
}

fn probe_driver() -> Result<usize> {
    // SAFETY: loading runs the library's initialisers, and libcuda's have no preconditions.
    if !unsafe { sys::is_culib_present() } {
        return Err(Error::NoDriver);
    }
    require_symbols(PROBE_SYMBOLS)?;
    match result::init() {
        Ok(()) => {}
        Err(DriverError(sys::CUresult::CUDA_ERROR_NO_DEVICE)) => return Ok(0),
        Err(DriverError(sys::CUresult::CUDA_ERROR_STUB_LIBRARY)) => return Err(Error::StubDriver),
        Err(error) => return Err(Error::DriverStart(error)),
    }
    let version = query_driver_version()?;
    if version < MIN_DRIVER_VERSION {
        return Err(Error::OldDriver { found: version, needed: MIN_DRIVER_VERSION });
    }
    require_symbols(REQUIRED_SYMBOLS)?;
    Ok(CudaContext::device_count()? as usize)
}

fn require_symbols(symbols: &'static str) -> Result<()> {
    // SAFETY: `probe_driver` has found the library, and the symbols are only looked up, never called.
    let is_missing = |name: &&str| unsafe { sys::culib().get::<*const ()>(*name) }.is_err();
    symbols.split(' ').find(is_missing).map_or(Ok(()), |name| Err(Error::MissingSymbol(name)))
}

fn query_driver_version() -> Result<i32> {
    let mut version = 0;
    // SAFETY: the pointer is to a local variable.
    unsafe { sys::cuDriverGetVersion(&mut version) }.result()?;
    Ok(version)
}
