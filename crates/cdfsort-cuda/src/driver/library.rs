//! Context-independent kernels. The driver loads a library into each context that launches one of its kernels,
//! and unloads it when that context is destroyed, so one handle serves the process.

use crate::Result;
use cudarc::driver::{
    CudaContext, DriverError,
    sys::{
        self, CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, CUfunction,
        CUfunction_attribute, CUkernel, CUlibrary,
    },
};
use std::{ffi::CString, ptr};

/// A loaded cubin. It is never unloaded.
#[derive(Clone, Copy)]
pub(crate) struct Library(CUlibrary);

// SAFETY: a library handle is tied to neither a thread nor a context.
unsafe impl Send for Library {}

impl Library {
    /// Loads `cubin`, which NVRTC produced, into the current context.
    pub fn load(cubin: &[u8]) -> Result<Self, DriverError> {
        let (mut library, mut module) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: the driver copies the cubin, both option lists are empty, and the other pointers are to local
        // variables.
        unsafe {
            let code = cubin.as_ptr().cast();
            let no_values = ptr::null_mut();
            sys::cuLibraryLoadData(
                &mut library,
                code,
                ptr::null_mut(),
                no_values,
                0,
                ptr::null_mut(),
                no_values,
                0,
            )
            .result()?;
            // With lazy loading, this is the first call that rejects an incompatible cubin.
            if let Err(error) = sys::cuLibraryGetModule(&mut module, library).result() {
                sys::cuLibraryUnload(library);
                return Err(error);
            }
        }
        Ok(Self(library))
    }

    /// Looks up the kernel `name` and loads it into the current context, so that its first launch allocates
    /// nothing.
    pub fn get_kernel(self, name: &str) -> Result<Kernel> {
        let name = CString::new(name).expect("a kernel name has no NUL");
        let (mut kernel, mut function) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: the library is loaded, `name` ends in a NUL, and the other pointers are to local variables.
        unsafe {
            sys::cuLibraryGetKernel(&mut kernel, self.0, name.as_ptr()).result()?;
            sys::cuKernelGetFunction(&mut function, kernel).result()?;
        }
        Ok(Kernel(kernel))
    }
}

/// A kernel of a [`Library`]. It runs in the context of the stream that it is launched on.
#[derive(Clone, Copy)]
pub(crate) struct Kernel(CUkernel);

// SAFETY: a kernel handle is tied to neither a thread nor a context.
unsafe impl Send for Kernel {}
// SAFETY: the driver synchronises access to a kernel handle.
unsafe impl Sync for Kernel {}

impl Kernel {
    /// Allows launches with all the dynamic shared memory that the kernel's static shared memory leaves, in every
    /// context of the device of `context`. Sorters share kernels, so the limit ignores any sorter's own.
    pub fn allow_max_shared_bytes(self, context: &CudaContext) -> Result<Self> {
        use CUfunction_attribute::*;
        let total_bytes = context.attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
        let (device, mut static_bytes) = (context.cu_device(), 0);
        // SAFETY: the kernel's library is never unloaded, and the pointer is to a local variable.
        unsafe {
            sys::cuKernelGetAttribute(&mut static_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, self.0, device)
                .result()?;
            let dynamic_bytes = total_bytes - static_bytes;
            sys::cuKernelSetAttribute(
                CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                dynamic_bytes,
                self.0,
                device,
            )
            .result()?;
        }
        Ok(self)
    }

    /// The handle for `cuLaunchKernelEx`, which accepts a `CUkernel` cast to a `CUfunction`.
    pub fn as_function(self) -> CUfunction {
        self.0.cast()
    }
}
