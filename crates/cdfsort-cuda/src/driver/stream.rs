//! Streams and events that cdfsort owns.

use super::ContextGuard;
use crate::Result;
use cudarc::driver::{
    CudaContext,
    result::{self, stream::StreamKind},
    sys::{CUevent, CUevent_flags, CUstream},
};
use std::sync::Arc;

/// A stream that does not synchronise with the default stream.
pub(crate) struct Stream {
    handle: CUstream,
    context: Arc<CudaContext>,
}

// SAFETY: a stream belongs to a context, not to a thread.
unsafe impl Send for Stream {}

impl Stream {
    pub fn new(context: &Arc<CudaContext>) -> Result<Self> {
        let _guard = ContextGuard::enter(context)?;
        Ok(Self { handle: result::stream::create(StreamKind::NonBlocking)?, context: context.clone() })
    }

    pub fn handle(&self) -> CUstream {
        self.handle
    }

    pub fn context(&self) -> &Arc<CudaContext> {
        &self.context
    }

    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream lives as long as `self`.
        Ok(unsafe { result::stream::synchronize(self.handle) }?)
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        let _guard = ContextGuard::enter(&self.context);
        // SAFETY: `self` owns the stream, and the driver defers its release until its work is complete.
        let _ = unsafe { result::stream::destroy(self.handle) };
    }
}

/// An event.
pub(crate) struct Event {
    handle: CUevent,
    context: Arc<CudaContext>,
}

// SAFETY: an event belongs to a context, not to a thread.
unsafe impl Send for Event {}

impl Event {
    /// Creates the event in the current context: `context`, or a green context that shares its memory.
    pub fn new(context: &Arc<CudaContext>, flags: CUevent_flags) -> Result<Self> {
        Ok(Self { handle: result::event::create(flags)?, context: context.clone() })
    }

    pub fn handle(&self) -> CUevent {
        self.handle
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        let _guard = ContextGuard::enter(&self.context);
        // SAFETY: `self` owns the event, and the driver defers its release until it has completed.
        let _ = unsafe { result::event::destroy(self.handle) };
    }
}
