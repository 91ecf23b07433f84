//! The streams of one sort: launches, copies, synchronisation and stage timing.

use crate::{
    Result,
    driver::{ContextGuard, Event, Kernel, Stream, StreamRef, get_driver_version},
};
use bytemuck::Pod;
use cdfsort_model::Stage;
use cudarc::driver::{
    CudaContext, result,
    sys::{
        CUdeviceptr, CUevent_flags, CUevent_wait_flags, CUlaunchAttribute, CUlaunchAttributeID,
        CUlaunchAttributeValue, CUlaunchConfig, CUstream, cuLaunchKernelEx,
    },
};
use std::{ffi::c_void, mem, ptr, sync::Arc};

/// The first driver whose graphs have edges for programmatic dependent launch.
const MIN_DRIVER_FOR_CAPTURED_DEPENDENT_LAUNCH: i32 = 12030;

/// The index of the caller's stream in a [`Queue`].
pub(crate) const MAIN_STREAM: usize = 0;
/// The index of the [`SideStream`].
pub(crate) const SIDE_STREAM: usize = 1;

/// A second stream, on which every other wave runs, so that the end of one wave overlaps the start of the next.
pub(crate) struct SideStream {
    stream: Stream,
    /// Orders one stream after the other.
    event: Event,
}

impl SideStream {
    pub fn new(context: &Arc<CudaContext>) -> Result<Self> {
        let _guard = ContextGuard::enter(context)?;
        let event = Event::new(context, CUevent_flags::CU_EVENT_DISABLE_TIMING)?;
        Ok(Self { stream: Stream::new(context)?, event })
    }
}

/// The dimensions of one kernel launch.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LaunchConfig {
    pub blocks_x: usize,
    pub blocks_y: usize,
    pub block_threads: usize,
    /// Dynamic shared memory for each block.
    pub shared_bytes: usize,
    /// Whether the kernel may start before its predecessor has ended, and so waits for it itself.
    pub is_dependent: bool,
}

impl LaunchConfig {
    /// A one-dimensional grid.
    pub fn new(block_count: usize, block_threads: usize, shared_bytes: usize) -> Self {
        Self { blocks_x: block_count, blocks_y: 1, block_threads, shared_bytes, is_dependent: false }
    }
}

/// The address of a kernel argument, for [`Queue::launch`].
pub(crate) fn as_argument<T>(value: &T) -> *mut c_void {
    ptr::from_ref(value).cast_mut().cast()
}

/// Enqueues the work of one sort. Dropping it before [`finish`](Self::finish) waits for that work.
pub(crate) struct Queue<'a> {
    owner_context: &'a Arc<CudaContext>,
    main_stream: StreamRef,
    /// `None` if all work goes to the main stream.
    side_stream: Option<&'a SideStream>,
    /// Empty unless stages are timed: an event at the start, then one at the end of each stage's work.
    stage_events: Vec<(Stage, Event)>,
    is_capturing: bool,
    allows_dependent_launch: bool,
    is_finished: bool,
}

impl<'a> Queue<'a> {
    /// # Safety
    /// The context of `main_stream` is current, and is `owner_context` or shares its memory. The stream and the
    /// context outlive the queue.
    pub unsafe fn new(
        owner_context: &'a Arc<CudaContext>,
        main_stream: StreamRef,
        is_capturing: bool,
        side_stream: &'a SideStream,
        time_stages: bool,
    ) -> Result<Self> {
        // The side stream belongs to `owner_context`, so it would run outside a green context's multiprocessors. Stages
        // that overlap cannot be timed separately. A capture would keep the side stream from every other sort until
        // it ends.
        let can_overlap = main_stream.context == owner_context.cu_ctx() && !time_stages && !is_capturing;
        let mut queue = Self {
            owner_context,
            main_stream,
            side_stream: can_overlap.then_some(side_stream),
            stage_events: Vec::new(),
            is_capturing,
            allows_dependent_launch: !is_capturing
                || get_driver_version()? >= MIN_DRIVER_FOR_CAPTURED_DEPENDENT_LAUNCH,
            is_finished: false,
        };
        if time_stages && !is_capturing {
            queue.record_stage_event(Stage::Train)?;
        }
        Ok(queue)
    }

    /// Whether the work goes into a graph, so that nothing can wait for it.
    pub fn is_capturing(&self) -> bool {
        self.is_capturing
    }

    /// The handle of [`MAIN_STREAM`] or [`SIDE_STREAM`].
    pub fn get_stream(&self, stream_index: usize) -> CUstream {
        match self.side_stream {
            Some(side) if stream_index == SIDE_STREAM => side.stream.handle(),
            _ => self.main_stream.handle,
        }
    }

    /// # Safety
    /// `arguments` point to values of the kernel's parameter types, and the kernel stays within its buffers.
    pub unsafe fn launch(
        &self,
        stream_index: usize,
        kernel: Kernel,
        config: LaunchConfig,
        arguments: &mut [*mut c_void],
    ) -> Result<()> {
        let mut dependent_launch = CUlaunchAttribute {
            id: CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
            pad: [0; 4],
            value: CUlaunchAttributeValue { programmaticStreamSerializationAllowed: 1 },
        };
        let config = CUlaunchConfig {
            gridDimX: config.blocks_x as u32,
            gridDimY: config.blocks_y as u32,
            gridDimZ: 1,
            blockDimX: config.block_threads as u32,
            blockDimY: 1,
            blockDimZ: 1,
            sharedMemBytes: config.shared_bytes as u32,
            hStream: self.get_stream(stream_index),
            attrs: &raw mut dependent_launch,
            numAttrs: (config.is_dependent && self.allows_dependent_launch).into(),
        };
        // SAFETY: the caller guarantees the arguments, and the stream outlives the queue.
        unsafe {
            cuLaunchKernelEx(&raw const config, kernel.as_function(), arguments.as_mut_ptr(), ptr::null_mut())
        }
        .result()?;
        Ok(())
    }

    /// Makes later work on stream `waiting_index` wait for the work now on stream `awaited_index`.
    pub fn order_after(&self, waiting_index: usize, awaited_index: usize) -> Result<()> {
        let Some(side) = self.side_stream else { return Ok(()) };
        let event = side.event.handle();
        // SAFETY: the event and both streams are live, and belong to one context.
        unsafe {
            result::event::record(event, self.get_stream(awaited_index))?;
            let flags = CUevent_wait_flags::CU_EVENT_WAIT_DEFAULT;
            Ok(result::stream::wait_event(self.get_stream(waiting_index), event, flags)?)
        }
    }

    /// Waits for the main stream.
    fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream outlives the queue.
        unsafe { self.main_stream.synchronize() }
    }

    /// Copies from the device on the main stream, and waits for the copy.
    ///
    /// # Safety
    /// `source` holds `destination.len()` elements.
    pub unsafe fn download<T: Pod>(&self, source: CUdeviceptr, destination: &mut [T]) -> Result<()> {
        // SAFETY: the caller guarantees `source`, and the stream outlives the queue.
        unsafe { self.main_stream.download(source, destination) }
    }

    /// Copies each source to its device address on the main stream, and waits for the copies: the driver may read
    /// even pageable memory after an asynchronous call has returned.
    ///
    /// # Safety
    /// Each address is that of as many bytes of device memory as its source has.
    pub unsafe fn upload(&self, copies: &[(&[u8], CUdeviceptr)]) -> Result<()> {
        let enqueued = copies.iter().try_for_each(|&(source, destination)| {
            // SAFETY: the caller guarantees `destination`, and the wait below also follows a failure.
            unsafe { result::memcpy_htod_async(destination, source, self.main_stream.handle) }
        });
        self.synchronize()?;
        Ok(enqueued?)
    }

    /// Makes the sort's context current again, after code that cdfsort does not control has run on this thread.
    pub fn rebind_context(&self) -> Result<()> {
        // SAFETY: the context outlives the queue.
        Ok(unsafe { result::ctx::set_current(self.main_stream.context) }?)
    }

    /// If stages are timed, attributes the work enqueued since the previous call to `stage`.
    pub fn end_stage(&mut self, stage: Stage) -> Result<()> {
        if self.stage_events.is_empty() { Ok(()) } else { self.record_stage_event(stage) }
    }

    fn record_stage_event(&mut self, stage: Stage) -> Result<()> {
        let event = Event::new(self.owner_context, CUevent_flags::CU_EVENT_DEFAULT)?;
        // SAFETY: the event and the stream are live, and belong to the current context.
        unsafe { result::event::record(event.handle(), self.main_stream.handle) }?;
        self.stage_events.push((stage, event));
        Ok(())
    }

    /// Ends a sort whose work is all enqueued, with the main stream ordered after the side stream. Returns the events
    /// that time its stages.
    pub fn finish(mut self) -> Vec<(Stage, Event)> {
        self.is_finished = true;
        mem::take(&mut self.stage_events)
    }
}

impl Drop for Queue<'_> {
    /// After an error or a fitter's panic, the caller may free buffers that kernels still use.
    fn drop(&mut self) {
        if !self.is_finished && !self.is_capturing {
            let _ = self.rebind_context();
            let _ = self.synchronize();
            let _ = self.side_stream.map(|side| side.stream.synchronize());
        }
    }
}
