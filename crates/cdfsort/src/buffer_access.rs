//! Orders an enqueued sort with the other uses of a cudarc buffer.
//!
//! cudarc does that with events, but only once a `CudaContext` has created a second stream. That leaves out a buffer
//! from another `CudaContext` of the same GPU, and the host's reads of a `UnifiedSlice`.

use crate::Result;
use cudarc::driver::{CudaStream, DevicePtr, DevicePtrMut, DeviceSlice, SyncOnDrop, sys::CUdeviceptr};
use std::sync::Arc;

/// A buffer's address. Dropping it orders the buffer's later uses after the work now on the sort's stream.
pub(crate) struct BufferAccess<'a> {
    pub address: CUdeviceptr,
    stream: &'a CudaStream,
    /// The buffer's own stream, if cudarc does not order it with `stream`.
    untracked_stream: Option<Arc<CudaStream>>,
    guard: SyncOnDrop<'a>,
}

impl<'a> BufferAccess<'a> {
    pub fn for_reading<T>(buffer: &'a impl DevicePtr<T>, stream: &'a CudaStream) -> Result<Self> {
        let untracked_stream = join_untracked_stream(buffer, stream)?;
        let (address, guard) = buffer.device_ptr(stream);
        Ok(Self { address, stream, untracked_stream, guard })
    }

    pub fn for_writing<T>(buffer: &'a mut impl DevicePtrMut<T>, stream: &'a CudaStream) -> Result<Self> {
        let untracked_stream = join_untracked_stream(buffer, stream)?;
        let (address, guard) = buffer.device_ptr_mut(stream);
        Ok(Self { address, stream, untracked_stream, guard })
    }
}

/// If cudarc does not order the stream of `buffer` with `stream`, makes `stream` wait for it, and returns it. A user who
/// has turned tracking off orders the streams.
fn join_untracked_stream<T>(
    buffer: &impl DeviceSlice<T>,
    stream: &CudaStream,
) -> Result<Option<Arc<CudaStream>>> {
    let buffer_stream = buffer.stream();
    let context = buffer_stream.context();
    if buffer_stream.cu_stream() == stream.cu_stream()
        || context.is_in_multi_stream_mode()
        || !context.is_event_tracking()
    {
        return Ok(None);
    }
    stream.join(buffer_stream)?;
    Ok(Some(buffer_stream.clone()))
}

impl Drop for BufferAccess<'_> {
    fn drop(&mut self) {
        let context = self.stream.context();
        if let SyncOnDrop::Record(target) = &mut self.guard
            && let Some((event, stream)) = target.take()
        {
            context.record_err(event.record(stream));
        }
        if let Some(buffer_stream) = &self.untracked_stream {
            context.record_err(buffer_stream.join(self.stream));
        }
    }
}
