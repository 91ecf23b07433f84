//! Green contexts, which run on a subset of a device's multiprocessors and share its primary context's memory.
//!
//! They came with CUDA 12.4, so cudarc's `cuda-12000` bindings lack them. The functions are looked up at run
//! time, so that one build serves every driver.

use crate::Result;
use cudarc::driver::sys::{self, CUcontext, CUresult, CUstream};
use std::{
    ffi::{c_uint, c_void},
    ptr,
    sync::OnceLock,
};

type GreenContextHandle = *mut c_void;

/// `CU_DEV_RESOURCE_TYPE_SM` in cuda.h.
const RESOURCE_TYPE_SM: c_uint = 1;

/// `CUdevResource` in cuda.h: 144 bytes, with a union at offset 96 that starts with `smCount`.
#[repr(C, align(8))]
struct DeviceResource {
    header: [u8; 96],
    multiprocessor_count: c_uint,
    remainder: [u8; 44],
}

struct Functions {
    stream_get_green_context: unsafe extern "C" fn(CUstream, *mut GreenContextHandle) -> CUresult,
    context_from_green_context: unsafe extern "C" fn(*mut CUcontext, GreenContextHandle) -> CUresult,
    get_device_resource: unsafe extern "C" fn(GreenContextHandle, *mut DeviceResource, c_uint) -> CUresult,
}

impl Functions {
    /// `None` if the driver predates green contexts. The driver must be loaded.
    fn load() -> Option<Self> {
        // SAFETY: each field's type is that of the function in cuda.h, and cudarc never unloads the driver.
        unsafe {
            let driver = sys::culib();
            Some(Self {
                stream_get_green_context: *driver.get("cuStreamGetGreenCtx").ok()?,
                context_from_green_context: *driver.get("cuCtxFromGreenCtx").ok()?,
                get_device_resource: *driver.get("cuGreenCtxGetDevResource").ok()?,
            })
        }
    }
}

/// A green context that outlives this value.
#[derive(Clone, Copy)]
pub(super) struct GreenContext {
    handle: GreenContextHandle,
    functions: &'static Functions,
}

impl GreenContext {
    /// The green context that owns `stream`, if one does.
    ///
    /// # Safety
    /// `stream` is a live stream, or a default stream handle on a thread with a current context. Its context
    /// outlives the result.
    pub unsafe fn from_stream(stream: CUstream) -> Result<Option<Self>> {
        static FUNCTIONS: OnceLock<Option<Functions>> = OnceLock::new();
        let Some(functions) = FUNCTIONS.get_or_init(Functions::load) else { return Ok(None) };
        let mut handle = ptr::null_mut();
        // SAFETY: the caller guarantees that `stream` is valid, and the pointer is to a local variable.
        unsafe { (functions.stream_get_green_context)(stream, &mut handle) }.result()?;
        Ok((!handle.is_null()).then_some(Self { handle, functions }))
    }

    /// The handle that makes this green context current.
    pub fn to_context(self) -> Result<CUcontext> {
        let mut context = ptr::null_mut();
        // SAFETY: the green context is live, and the pointer is to a local variable.
        unsafe { (self.functions.context_from_green_context)(&mut context, self.handle) }.result()?;
        Ok(context)
    }

    pub fn count_multiprocessors(self) -> Result<usize> {
        let mut resource = DeviceResource { header: [0; 96], multiprocessor_count: 0, remainder: [0; 44] };
        // SAFETY: the green context is live, and `resource` has the size and alignment of a `CUdevResource`.
        unsafe { (self.functions.get_device_resource)(self.handle, &mut resource, RESOURCE_TYPE_SM) }
            .result()?;
        Ok(resource.multiprocessor_count as usize)
    }
}
