//! Sorting buffers that are already on the GPU.

use crate::{
    Error, Index, Key, Options, Payload, RawSort, Report, Result, Shape, Value, buffer_access::BufferAccess,
    error::check_lengths,
};
use cdfsort_cuda::{ContextGuard, Engine, Job, OwnedScratch, PendingSort, Scratch};
use cudarc::driver::{CudaStream, DevicePtr, DevicePtrMut, DeviceSlice, sys::CUstream};
use std::{fmt, mem::ManuallyDrop, sync::Arc};

/// [`DeviceSorter::sort_raw`] or [`DeviceSorter::enqueue_raw`].
type Submit<T> = unsafe fn(&mut DeviceSorter, RawSort) -> Result<T>;
/// [`Engine::run`] or [`Engine::enqueue`].
type EngineCall<T> = unsafe fn(&mut Engine, &Job, Scratch, CUstream) -> cdfsort_cuda::Result<T>;

/// Sorts device buffers on the caller's stream, and keeps its scratch between calls.
///
/// A sort starts after the work already on the stream. The `enqueue_` calls return at once, and can be captured in a
/// CUDA graph; the others return when the keys are sorted. Each runs in the stream's context, and leaves the thread's
/// current context unchanged. After an error of the device itself the buffers' contents are unspecified; any other
/// error leaves them untouched.
///
/// A graph holds the address of the sorter's scratch, as it does those of the buffers. That scratch stays allocated
/// until [`release`](Self::release) or drop. Sorts that may run at the same time need a sorter each, or their
/// [own scratch](RawSort::scratch).
///
/// ```no_run
/// use cdfsort::{DeviceSorter, Options};
///
/// let stream = cdfsort::open_gpu(0)?.default_stream();
/// let mut keys = stream.clone_htod(&[3u64, 1, 2])?;
/// let mut sorter = DeviceSorter::new(stream.clone(), Options::default())?;
/// sorter.enqueue_sort(&mut keys)?;
/// assert_eq!(stream.clone_dtoh(&keys)?, [1, 2, 3]);
/// println!("{} passes", sorter.wait()?.passes);
/// # Ok::<(), cdfsort::Error>(())
/// ```
pub struct DeviceSorter {
    options: Options,
    engine: Engine,
    scratch: OwnedScratch,
    /// The last sort, if it was enqueued without waiting.
    pending_sort: Option<PendingSort>,
    /// Dropped last, since it may hold the last reference to the context.
    stream: SharedStream,
}

impl DeviceSorter {
    /// A sorter on `stream`. It compiles nothing and has no scratch yet. The options' back end and device
    /// are not used.
    pub fn new(stream: Arc<CudaStream>, options: Options) -> Result<Self> {
        let stream = SharedStream(ManuallyDrop::new(stream));
        let context = stream.0.context();
        let engine = Engine::new(context.clone(), options.settings.clone(), options.shared_memory_limit)?;
        Ok(Self { options, engine, scratch: OwnedScratch::new(context.clone())?, pending_sort: None, stream })
    }

    /// The stream that it sorts on.
    pub fn stream(&self) -> &Arc<CudaStream> {
        &self.stream.0
    }

    /// The options in use.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Changes the options, and keeps the scratch.
    pub fn set_options(&mut self, options: Options) -> Result<()> {
        self.engine.configure(options.settings.clone(), options.shared_memory_limit)?;
        self.options = options;
        Ok(())
    }

    /// The device scratch that a sort of this shape needs, whatever its keys.
    pub fn scratch_bytes(&self, shape: Shape) -> usize {
        self.engine.compute_scratch_bytes(shape)
    }

    /// The device scratch that it holds.
    pub fn reserved_bytes(&self) -> usize {
        self.scratch.bytes()
    }

    /// Compiles and allocates, so that sorts of these types and up to this length allocate no device or
    /// pinned memory.
    pub fn reserve(&mut self, shape: Shape) -> Result<()> {
        let (required_bytes, budget_bytes) = (self.scratch_bytes(shape), self.options.get_budget_bytes());
        if !self.scratch.is_sized_for(required_bytes, budget_bytes) {
            self.pending_sort = None;
        }
        self.scratch.reserve(required_bytes, budget_bytes)?;
        Ok(self.engine.prepare_up_to(shape)?)
    }

    /// Waits for the enqueued sorts that use the scratch, and frees it. No graph that holds it may be running, or be
    /// launched again.
    pub fn release(&mut self) {
        self.pending_sort = None;
        self.scratch.release();
    }

    /// Sorts `keys` in place.
    pub fn sort<K: Key>(&mut self, keys: &mut impl DevicePtrMut<K>) -> Result<Report> {
        self.submit_sort(keys, Self::sort_raw)
    }

    /// Writes to `indices` the permutation that sorts `keys`. Equal keys stay in input order.
    pub fn argsort<K: Key, I: Index>(
        &mut self,
        keys: &impl DevicePtr<K>,
        indices: &mut impl DevicePtrMut<I>,
    ) -> Result<Report> {
        self.submit_argsort(keys, indices, Self::sort_raw)
    }

    /// Sorts `keys` in place and moves each value with its key. Equal keys stay in input order.
    pub fn sort_pairs<K: Key, V: Value>(
        &mut self,
        keys: &mut impl DevicePtrMut<K>,
        values: &mut impl DevicePtrMut<V>,
    ) -> Result<Report> {
        self.submit_pairs(keys, values, Self::sort_raw)
    }

    /// Sorts memory that cudarc does not own, such as another framework's.
    ///
    /// # Safety
    /// Each address in `sort` is that of live memory of its full length in the sorter's context, which
    /// nothing on another stream is using. Its stream, if it names one, is live.
    pub unsafe fn sort_raw(&mut self, sort: RawSort) -> Result<Report> {
        // SAFETY: the caller guarantees the conditions, and `Engine::run` needs them only until it returns.
        unsafe { self.submit_raw(sort, Engine::run) }
    }

    /// Enqueues [`sort`](Self::sort).
    pub fn enqueue_sort<K: Key>(&mut self, keys: &mut impl DevicePtrMut<K>) -> Result<()> {
        self.submit_sort(keys, Self::enqueue_raw)
    }

    /// Enqueues [`argsort`](Self::argsort).
    pub fn enqueue_argsort<K: Key, I: Index>(
        &mut self,
        keys: &impl DevicePtr<K>,
        indices: &mut impl DevicePtrMut<I>,
    ) -> Result<()> {
        self.submit_argsort(keys, indices, Self::enqueue_raw)
    }

    /// Enqueues [`sort_pairs`](Self::sort_pairs).
    pub fn enqueue_sort_pairs<K: Key, V: Value>(
        &mut self,
        keys: &mut impl DevicePtrMut<K>,
        values: &mut impl DevicePtrMut<V>,
    ) -> Result<()> {
        self.submit_pairs(keys, values, Self::enqueue_raw)
    }

    /// Enqueues [`sort_raw`](Self::sort_raw). It waits only to fit a model on the host, or if the sorter's scratch must
    /// grow.
    ///
    /// # Safety
    /// The conditions of `sort_raw` hold until the sort has ended. The stream and scratch that `sort` names are live
    /// during any [`wait`](Self::wait) for it.
    pub unsafe fn enqueue_raw(&mut self, sort: RawSort) -> Result<()> {
        // SAFETY: the caller guarantees the conditions.
        self.pending_sort = Some(unsafe { self.submit_raw(sort, Engine::enqueue) }?);
        Ok(())
    }

    /// Waits for the stream of the last sort, which an `enqueue_` call started, and returns its report. If that sort was
    /// captured, the report is that of the graph's last launch on the stream.
    pub fn wait(&mut self) -> Result<Report> {
        let pending_sort = self.pending_sort.as_ref().ok_or(Error::NoEnqueuedSort)?;
        // SAFETY: the caller of `enqueue_raw` guarantees a stream or scratch that is not the sorter's, and every method
        // that can free the sorter's scratch clears `pending_sort`.
        Ok(unsafe { self.scratch.wait_for_sort(pending_sort) }?)
    }

    fn submit_sort<K: Key, T>(&mut self, keys: &mut impl DevicePtrMut<K>, submit: Submit<T>) -> Result<T> {
        let (_guard, stream) = self.enter_context()?;
        let len = self.get_checked_len(keys)?;
        let keys = BufferAccess::for_writing(keys, &stream)?;
        // SAFETY: the buffer holds `len` keys and is in the stream's context. Its `BufferAccess` orders its later uses,
        // and its release, after the sort.
        unsafe { submit(self, RawSort::keys(K::TYPE, len, keys.address)) }
    }

    fn submit_argsort<K: Key, I: Index, T>(
        &mut self,
        keys: &impl DevicePtr<K>,
        indices: &mut impl DevicePtrMut<I>,
        submit: Submit<T>,
    ) -> Result<T> {
        let (_guard, stream) = self.enter_context()?;
        let len = self.get_checked_len(keys)?;
        check_lengths(len, self.get_checked_len(indices)?)?;
        let keys = BufferAccess::for_reading(keys, &stream)?;
        let indices = BufferAccess::for_writing(indices, &stream)?;
        // SAFETY: as in `submit_sort`, for both buffers.
        unsafe { submit(self, RawSort::argsort(K::TYPE, len, keys.address, indices.address, size_of::<I>())) }
    }

    fn submit_pairs<K: Key, V: Value, T>(
        &mut self,
        keys: &mut impl DevicePtrMut<K>,
        values: &mut impl DevicePtrMut<V>,
        submit: Submit<T>,
    ) -> Result<T> {
        let (_guard, stream) = self.enter_context()?;
        let len = self.get_checked_len(keys)?;
        check_lengths(len, self.get_checked_len(values)?)?;
        let keys = BufferAccess::for_writing(keys, &stream)?;
        let values = BufferAccess::for_writing(values, &stream)?;
        // SAFETY: as in `submit_sort`, for both buffers.
        unsafe { submit(self, RawSort::pairs(K::TYPE, len, keys.address, values.address, size_of::<V>())) }
    }

    /// # Safety
    /// The buffers and the stream of `sort` satisfy the conditions of `engine_call`.
    unsafe fn submit_raw<T>(&mut self, sort: RawSort, engine_call: EngineCall<T>) -> Result<T> {
        let RawSort { shape, source, keys, values, value_bytes, .. } = sort;
        sort.validate(self.scratch_bytes(shape))?;
        // cudarc defers the errors of its own event waits to this call.
        self.stream().context().check_err()?;
        let index_bytes = if shape.payload == Payload::Index { value_bytes } else { 0 };
        let job = Job {
            shape,
            codec: self.options.build_codec(shape),
            input_keys: source,
            output_keys: keys,
            values,
            index_bytes,
        };
        let (stream, _guard) = match sort.stream {
            Some(stream) => (stream, None),
            // If the sorter's stream is a default stream, it is that of the sorter's context, whichever is current.
            None => (self.stream().cu_stream(), Some(enter_context_of(self.stream())?)),
        };
        self.pending_sort = None;
        let scratch = match sort.scratch {
            Some((start, _)) => Scratch::Address(start),
            None => Scratch::Owned(&mut self.scratch, self.options.get_budget_bytes()),
        };
        // SAFETY: the caller guarantees the buffers and the stream; sizes and overlaps were just validated.
        Ok(unsafe { engine_call(&mut self.engine, &job, scratch, stream) }?)
    }

    /// cudarc changes the current context when it tracks an access to a buffer, so each such access needs the guard.
    fn enter_context(&self) -> Result<(ContextGuard, Arc<CudaStream>)> {
        Ok((enter_context_of(self.stream())?, self.stream().clone()))
    }

    /// The length of `buffer`, if it belongs to the sorter's context.
    fn get_checked_len<T>(&self, buffer: &impl DeviceSlice<T>) -> Result<usize> {
        let is_same_context = buffer.stream().context() == self.stream().context();
        if is_same_context { Ok(buffer.len()) } else { Err(Error::WrongContext) }
    }
}

fn enter_context_of(stream: &CudaStream) -> Result<ContextGuard> {
    // SAFETY: the stream keeps its context live. The guards stay within one call of this module, which destroys no
    // other context.
    Ok(unsafe { ContextGuard::enter_raw(stream.context().cu_ctx()) }?)
}

/// The caller's stream. cudarc changes the current context when it destroys a stream, so this restores it.
struct SharedStream(ManuallyDrop<Arc<CudaStream>>);

impl Drop for SharedStream {
    fn drop(&mut self) {
        let _guard = enter_context_of(&self.0);
        // SAFETY: the field is not used after this.
        unsafe { ManuallyDrop::drop(&mut self.0) };
    }
}

impl fmt::Debug for DeviceSorter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DeviceSorter")
            .field("options", &self.options)
            .field("reserved_bytes", &self.reserved_bytes())
            .finish()
    }
}
