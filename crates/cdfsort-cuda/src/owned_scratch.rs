//! A sorter's own scratch, which enqueued sorts and captured graphs may still be using.

use crate::{
    DeviceBuffer, Error, PendingSort, Result,
    driver::{ContextGuard, Event, StreamRef},
};
use cdfsort_model::Report;
use cudarc::driver::{
    CudaContext, result,
    sys::{CUdeviceptr, CUevent_flags, CUevent_wait_flags},
};
use std::{mem, sync::Arc};

/// Scratch that is neither freed nor used by another sort before an enqueued sort has ended.
pub struct OwnedScratch {
    context: Arc<CudaContext>,
    buffer: DeviceBuffer,
    /// Recorded after the last enqueued sort. Unlike a stream's handle, it stays valid on any thread, and after the
    /// stream has been destroyed.
    last_use: Event,
    /// Whether `last_use` may not have completed.
    is_busy: bool,
    /// Whether a graph holds the address of `buffer`.
    is_captured: bool,
    /// Earlier buffers whose addresses graphs hold.
    captured_buffers: Vec<DeviceBuffer>,
}

impl OwnedScratch {
    /// Empty scratch.
    pub fn new(context: Arc<CudaContext>) -> Result<Self> {
        let _guard = ContextGuard::enter(&context)?;
        Ok(Self {
            buffer: DeviceBuffer::new(context.clone()),
            last_use: Event::new(&context, CUevent_flags::CU_EVENT_DISABLE_TIMING)?,
            is_busy: false,
            is_captured: false,
            captured_buffers: Vec::new(),
            context,
        })
    }

    /// The device memory that it holds.
    pub fn bytes(&self) -> usize {
        self.captured_buffers.iter().chain([&self.buffer]).map(DeviceBuffer::bytes).sum()
    }

    /// Whether [`reserve`](Self::reserve) would keep the current buffer.
    pub fn is_sized_for(&self, required_bytes: usize, budget_bytes: usize) -> bool {
        self.buffer.is_sized_for(required_bytes, budget_bytes)
    }

    /// Reallocates unless the size is from `required_bytes` to `budget_bytes`. Buffers that graphs hold are kept, and
    /// count against the budget.
    pub fn reserve(&mut self, required_bytes: usize, budget_bytes: usize) -> Result<()> {
        if self.is_sized_for(required_bytes, budget_bytes) {
            return Ok(());
        }
        self.wait_until_idle()?;
        let kept_bytes = self.bytes() - if self.is_captured { 0 } else { self.buffer.bytes() };
        let available = budget_bytes.saturating_sub(kept_bytes);
        if required_bytes <= available && mem::take(&mut self.is_captured) {
            self.captured_buffers
                .push(mem::replace(&mut self.buffer, DeviceBuffer::new(self.context.clone())));
        }
        self.buffer.reserve(required_bytes, available)
    }

    /// Reserves the scratch for a sort on `stream`, orders that stream after its last use, and returns its address.
    ///
    /// # Safety
    /// `stream` is live, and its context is current.
    pub(crate) unsafe fn acquire(
        &mut self,
        stream: StreamRef,
        is_capturing: bool,
        required_bytes: usize,
        budget_bytes: usize,
    ) -> Result<CUdeviceptr> {
        if is_capturing {
            if !self.is_sized_for(required_bytes, budget_bytes) {
                return Err(Error::AllocationInCapture {
                    needed: required_bytes,
                    available: self.buffer.bytes(),
                });
            }
            self.is_captured = true;
            return Ok(self.buffer.pointer());
        }
        self.reserve(required_bytes, budget_bytes)?;
        if self.is_busy {
            let flags = CUevent_wait_flags::CU_EVENT_WAIT_DEFAULT;
            // SAFETY: the caller guarantees the stream, and `self` owns the event.
            unsafe { result::stream::wait_event(stream.handle, self.last_use.handle(), flags) }?;
        }
        Ok(self.buffer.pointer())
    }

    /// Records that the work now on `stream`, which is not capturing, uses the scratch. If that fails, it waits for the
    /// work instead.
    ///
    /// # Safety
    /// `stream` is live, and its context is current.
    pub(crate) unsafe fn record_use(&mut self, stream: StreamRef) -> Result<()> {
        // SAFETY: the caller guarantees the stream, and `self` owns the event.
        unsafe {
            self.is_busy = result::event::record(self.last_use.handle(), stream.handle).is_ok();
            if self.is_busy { Ok(()) } else { stream.synchronize() }
        }
    }

    /// Waits for the last use of the scratch and for `sort`, and returns the report of `sort`.
    ///
    /// # Safety
    /// As for [`PendingSort::wait`].
    pub unsafe fn wait_for_sort(&mut self, sort: &PendingSort) -> Result<Report> {
        // SAFETY: the caller guarantees the conditions.
        unsafe {
            sort.check_not_capturing()?;
            // The handle of a per-thread stream names another stream if the sorter has moved to another thread.
            self.wait_until_idle()?;
            sort.wait()
        }
    }

    /// Waits for the enqueued sorts, and frees all memory. No graph that uses it may be running, or be launched again.
    pub fn release(&mut self) {
        // After a failure of the device, no work is running.
        let _ = self.wait_until_idle();
        self.buffer.release();
        self.captured_buffers.clear();
        self.is_captured = false;
    }

    fn wait_until_idle(&mut self) -> Result<()> {
        if self.is_busy {
            let _guard = ContextGuard::enter(&self.context)?;
            // SAFETY: `self` owns the event.
            unsafe { result::event::synchronize(self.last_use.handle()) }?;
            self.is_busy = false;
        }
        Ok(())
    }
}

impl Drop for OwnedScratch {
    fn drop(&mut self) {
        self.release();
    }
}
