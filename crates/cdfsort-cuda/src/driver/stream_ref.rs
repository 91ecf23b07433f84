//! A stream that the caller owns.

use super::ContextGuard;
use crate::Result;
use bytemuck::Pod;
use cudarc::driver::{
    result,
    sys::{self, CUcontext, CUdeviceptr, CUstream, CUstreamCaptureStatus},
};

/// A stream handle with the context that it belongs to, which a default stream's handle does not identify.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct StreamRef {
    pub context: CUcontext,
    pub handle: CUstream,
}

// SAFETY: both handles are valid on any thread. That of the per-thread stream then names the new thread's stream.
unsafe impl Send for StreamRef {}

impl StreamRef {
    /// Makes the stream's context current for the guard's lifetime.
    ///
    /// # Safety
    /// The context is live.
    pub unsafe fn enter_context(self) -> Result<ContextGuard> {
        // SAFETY: the caller guarantees the context.
        unsafe { ContextGuard::enter_raw(self.context) }
    }

    /// Whether the stream is being captured in a graph.
    ///
    /// # Safety
    /// The stream is live, and its context is current.
    pub unsafe fn is_capturing(self) -> Result<bool> {
        let mut status = CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE;
        // SAFETY: the caller guarantees the stream, and the pointer is to a local variable.
        unsafe { sys::cuStreamIsCapturing(self.handle, &mut status) }.result()?;
        Ok(status != CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE)
    }

    /// Waits for the stream, in its context.
    ///
    /// # Safety
    /// The stream and its context are live.
    pub unsafe fn synchronize(self) -> Result<()> {
        // SAFETY: the caller guarantees both handles.
        unsafe {
            let _guard = self.enter_context()?;
            Ok(result::stream::synchronize(self.handle)?)
        }
    }

    /// Copies from the device after the work on the stream, and waits for both.
    ///
    /// # Safety
    /// The stream is live, its context is current, and `source` holds `destination.len()` elements.
    pub unsafe fn download<T: Pod>(self, source: CUdeviceptr, destination: &mut [T]) -> Result<()> {
        // SAFETY: the caller guarantees the stream and `source`, and the copy ends while `destination` is borrowed.
        unsafe {
            if !destination.is_empty() {
                result::memcpy_dtoh_async(destination, source, self.handle)?;
            }
            self.synchronize()
        }
    }
}
