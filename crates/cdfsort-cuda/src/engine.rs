//! Dispatches each job to the kernels for its key width, in the context that owns the caller's stream.

use crate::{
    DeviceProperties, Error, Job, OwnedScratch, PendingSort, Program, Result,
    counting_sort::{self, CountingSort},
    driver::{ALIGNMENT_BYTES, ContextGuard, ExecutionContext, StreamRef},
    open_gpu,
    pipeline::{self, DeviceCounters, Pipeline},
    queue::{MAIN_STREAM, Queue, SideStream},
};
use cdfsort_model::{Device, Payload, Report, Settings, Shape};
use cudarc::driver::{
    CudaContext, result,
    sys::{CUdeviceptr, CUstream},
};
use std::sync::Arc;

/// More keys than any device holds. Sizes are not computed beyond it, so they cannot overflow.
const MAX_KEY_COUNT: u64 = 1 << 44;

/// Every kernel variant that a sort on `device` can use.
pub fn list_programs(device: DeviceProperties) -> Vec<Program> {
    pipeline::list_programs(device).into_iter().chain([1, 2].map(counting_sort::create_program)).collect()
}

/// The scratch that a job of this shape needs on `device`, at an address of any alignment. It is also enough on
/// a subset of the device's multiprocessors.
pub fn compute_scratch_bytes(device: DeviceProperties, settings: &Settings, shape: Shape) -> usize {
    let aligned_bytes = match shape.len as u64 {
        0 | 1 => return 0,
        MAX_KEY_COUNT.. => return usize::MAX,
        _ if has_narrow_keys(shape) => counting_sort::compute_scratch_bytes(device, shape),
        _ => pipeline::compute_scratch_bytes(device, settings, shape),
    };
    aligned_bytes + ALIGNMENT_BYTES
}

/// The scratch for one sort.
pub enum Scratch<'a> {
    /// The address of [`Engine::compute_scratch_bytes`] bytes, with any alignment.
    Address(CUdeviceptr),
    /// Memory that grows as needed, up to a budget in bytes.
    Owned(&'a mut OwnedScratch, usize),
}

/// Sorts device memory of any key type, on a stream and in scratch that the caller owns.
///
/// No method changes the calling thread's current context.
pub struct Engine {
    context: Arc<CudaContext>,
    physical_device: DeviceProperties,
    /// `physical_device` under the shared-memory limit.
    device: DeviceProperties,
    settings: Settings,
    pipeline: Pipeline,
    counting_sort: CountingSort,
    side_stream: SideStream,
    /// The shape whose kernels were loaded last.
    prepared_shape: Option<Shape>,
}

impl Engine {
    /// An engine in `context`, tuned for at most `shared_limit_bytes` of shared memory. It compiles nothing.
    pub fn new(
        context: Arc<CudaContext>,
        settings: Settings,
        shared_limit_bytes: Option<usize>,
    ) -> Result<Self> {
        if context.is_primary() {
            // The caller may have initialised CUDA itself: check the driver, and tell `Backend::Auto`.
            open_gpu(context.ordinal())?;
        }
        let physical_device = DeviceProperties::from_context(&context)?;
        Ok(Self {
            physical_device,
            device: physical_device.with_shared_limit(shared_limit_bytes)?,
            settings,
            pipeline: Pipeline::new(context.clone()),
            counting_sort: CountingSort::default(),
            side_stream: SideStream::new(&context)?,
            prepared_shape: None,
            context,
        })
    }

    /// Changes the settings and the shared-memory limit for later jobs.
    pub fn configure(&mut self, settings: Settings, shared_limit_bytes: Option<usize>) -> Result<()> {
        self.device = self.physical_device.with_shared_limit(shared_limit_bytes)?;
        self.settings = settings;
        self.prepared_shape = None;
        Ok(())
    }

    /// The settings in use.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The scratch that a job of this shape needs.
    pub fn compute_scratch_bytes(&self, shape: Shape) -> usize {
        compute_scratch_bytes(self.device, &self.settings, shape)
    }

    /// Compiles and loads the kernels for this shape.
    pub fn prepare(&mut self, shape: Shape) -> Result<()> {
        if shape.len > 1 && self.prepared_shape != Some(shape) {
            let _guard = ContextGuard::enter(&self.context)?;
            self.prepared_shape = None;
            if has_narrow_keys(shape) {
                self.counting_sort.prepare(&self.context, shape)?;
            } else {
                self.pipeline.prepare(self.device, &self.settings, shape)?;
            }
            self.prepared_shape = Some(shape);
        }
        Ok(())
    }

    /// Compiles and loads the kernels for this shape and for every shorter one.
    pub fn prepare_up_to(&mut self, shape: Shape) -> Result<()> {
        if shape.len <= 1 || has_narrow_keys(shape) {
            return self.prepare(shape);
        }
        let _guard = ContextGuard::enter(&self.context)?;
        self.pipeline.prepare_up_to(self.device, &self.settings, shape)
    }

    /// Enqueues a sort after the work that is on `stream`, which may be capturing. It waits only to fit a model on the
    /// host, or to reallocate owned scratch. After an error outside a capture, no work of the sort is left.
    ///
    /// `stream` belongs to the engine's context or, if that is a primary context, to a green context of its
    /// device. A default stream is the current context's if that is one of those, and otherwise the engine's.
    ///
    /// # Safety
    /// Until the sort has ended, the job's buffers and the scratch are live memory of the context, do not overlap, and
    /// are not in use on another stream. The job's codec is for its key type. `stream` is a live stream or a default
    /// stream handle.
    pub unsafe fn enqueue(&mut self, job: &Job, scratch: Scratch, stream: CUstream) -> Result<PendingSort> {
        // SAFETY: the caller guarantees the conditions.
        unsafe { self.enqueue_job(job, scratch, stream, false) }
    }

    /// Enqueues a sort, and waits for it. It refuses a stream that is capturing.
    ///
    /// # Safety
    /// As for [`enqueue`](Self::enqueue), until it returns.
    pub unsafe fn run(&mut self, job: &Job, scratch: Scratch, stream: CUstream) -> Result<Report> {
        // SAFETY: the caller guarantees the conditions of both calls.
        unsafe { self.enqueue_job(job, scratch, stream, true)?.wait() }
    }

    /// # Safety
    /// As for [`enqueue`](Self::enqueue).
    unsafe fn enqueue_job(
        &mut self,
        job: &Job,
        mut scratch: Scratch,
        stream: CUstream,
        will_wait: bool,
    ) -> Result<PendingSort> {
        // SAFETY: the caller guarantees that `stream` is valid.
        let execution_context = unsafe { ExecutionContext::from_stream(&self.context, stream) }?;
        let stream = StreamRef { context: execution_context.handle, handle: stream };
        let device = self.device.with_multiprocessor_limit(execution_context.multiprocessor_limit);

        // SAFETY: a valid stream's context is live, and the guard makes it current. The caller guarantees the memory,
        // the kernels are loaded, and the scratch size includes the padding that aligning it skips.
        unsafe {
            let _guard = stream.enter_context()?;
            let is_capturing = stream.is_capturing()?;
            if will_wait && is_capturing {
                return Err(Error::WaitInCapture);
            }
            let address = match &mut scratch {
                Scratch::Address(address) => *address,
                Scratch::Owned(owned, budget_bytes) => owned.acquire(
                    stream,
                    is_capturing,
                    self.compute_scratch_bytes(job.shape),
                    *budget_bytes,
                )?,
            };
            self.prepare(job.shape)?;
            let pending = self.enqueue_kernels(
                device,
                job,
                address.next_multiple_of(ALIGNMENT_BYTES as u64),
                stream,
                is_capturing,
            )?;
            if let (Scratch::Owned(owned, _), false) = (scratch, will_wait || is_capturing) {
                owned.record_use(stream)?;
            }
            Ok(pending)
        }
    }

    /// # Safety
    /// As for [`enqueue`](Self::enqueue). The stream's context is current, the job's shape has been prepared, and
    /// `scratch` is aligned.
    unsafe fn enqueue_kernels(
        &mut self,
        device: DeviceProperties,
        job: &Job,
        scratch: CUdeviceptr,
        stream: StreamRef,
        is_capturing: bool,
    ) -> Result<PendingSort> {
        let mut report = Report::default();
        let mut counters = DeviceCounters::default();
        // SAFETY: the caller guarantees the conditions of each call.
        unsafe {
            let mut queue = Queue::new(
                &self.context,
                stream,
                is_capturing,
                &self.side_stream,
                self.settings.time_stages,
            )?;
            match job.shape.len {
                0 | 1 => enqueue_trivial_job(job, &queue)?,
                _ if has_narrow_keys(job.shape) => {
                    report = self.counting_sort.enqueue(device, job, scratch, &mut queue)?
                }
                _ => counters = self.pipeline.enqueue(device, &self.settings, job, scratch, &mut queue)?,
            }
            report.device = Device::Gpu;
            Ok(PendingSort { stream, report, counters, stage_events: queue.finish() })
        }
    }
}

/// # Safety
/// As for [`Engine::enqueue`], with at most one key.
unsafe fn enqueue_trivial_job(job: &Job, queue: &Queue) -> Result<()> {
    let stream = queue.get_stream(MAIN_STREAM);
    // SAFETY: each buffer that is accessed holds one element.
    unsafe {
        if job.shape.len == 1 && job.shape.payload == Payload::Index {
            result::memset_d8_async(job.values, 0, job.index_bytes, stream)?;
        } else if job.shape.len == 1 && job.input_keys != job.output_keys {
            result::memcpy_dtod_async(job.output_keys, job.input_keys, job.shape.key.bytes(), stream)?;
        }
    }
    Ok(())
}

/// Whether the keys have 8 or 16 bits.
fn has_narrow_keys(shape: Shape) -> bool {
    shape.key.bytes() <= 2
}
