//! Copies between pageable host memory and the device.
//!
//! The driver stages such copies on one thread, at a fifth of the bus's bandwidth. Here several threads each
//! double-buffer: they fill one pinned buffer while their other one is in flight.

use crate::{
    Result,
    driver::{ContextGuard, PinnedBuffer, Stream},
};
use cudarc::driver::{CudaContext, result, sys::CUdeviceptr};
use rayon::prelude::*;
use std::{
    num::NonZero,
    slice,
    sync::{Arc, LazyLock, Mutex, PoisonError},
    thread,
};

/// Small enough to stay in cache between the thread's copy and the DMA transfer.
const CHUNK_BYTES: usize = 2 << 20;

/// The maximum number of threads that copy at once; this many saturate a PCIe 5 link.
pub const MAX_COPY_THREADS: usize = 8;

/// The pinned staging buffers of one sorter.
#[derive(Default)]
pub(super) struct Staging {
    workers: Vec<CopyWorker>,
}

impl Staging {
    /// Allocates the buffers that copies of up to `bytes` use.
    pub fn reserve(&mut self, context: &Arc<CudaContext>, bytes: usize) -> Result<()> {
        while self.workers.len() < count_workers(bytes) {
            self.workers.push(CopyWorker::new(context)?);
        }
        Ok(())
    }

    /// Copies `source` to `destination`, and waits for the copy. A short copy runs on `stream`.
    ///
    /// # Safety
    /// `destination` is as long as `source`, belongs to the stream's context, which is current, and is not in use.
    pub unsafe fn upload(&mut self, stream: &Stream, source: &[u8], destination: CUdeviceptr) -> Result<()> {
        if source.is_empty() {
            return Ok(());
        }
        let chunks = source.chunks(CHUNK_BYTES).zip((destination..).step_by(CHUNK_BYTES));
        // SAFETY: each chunk's address is at the chunk's offset in `destination`.
        let result =
            self.copy_in_parallel(source.len(), chunks, |worker, next| unsafe { worker.upload(next) });
        result.unwrap_or_else(|| {
            // SAFETY: the caller guarantees `destination`, and the copy ends while `source` is borrowed.
            unsafe { result::memcpy_htod_async(destination, source, stream.handle()) }?;
            stream.synchronize()
        })
    }

    /// Copies `source` to `destination`, and waits for the copy. A short copy runs on `stream`.
    ///
    /// # Safety
    /// `source` is as long as `destination`, belongs to the stream's context, which is current, and is not in use.
    pub unsafe fn download(
        &mut self,
        stream: &Stream,
        source: CUdeviceptr,
        destination: &mut [u8],
    ) -> Result<()> {
        if destination.is_empty() {
            return Ok(());
        }
        let bytes = destination.len();
        let chunks = destination.chunks_mut(CHUNK_BYTES).zip((source..).step_by(CHUNK_BYTES));
        // SAFETY: each chunk's address is at the chunk's offset in `source`.
        let result = self.copy_in_parallel(bytes, chunks, |worker, next| unsafe { worker.download(next) });
        result.unwrap_or_else(|| {
            // SAFETY: the caller guarantees `source`, and the copy ends while `destination` is borrowed.
            unsafe { result::memcpy_dtoh_async(destination, source, stream.handle()) }?;
            stream.synchronize()
        })
    }

    /// Has the workers take `chunks` until none is left. Returns `None` if `bytes` are too few to use a worker.
    fn copy_in_parallel<T>(
        &mut self,
        bytes: usize,
        chunks: impl Iterator<Item = T> + Send,
        copy_chunks: impl Fn(&mut CopyWorker, &dyn Fn() -> Option<T>) -> Result<()> + Sync,
    ) -> Option<Result<()>> {
        let worker_count = count_workers(bytes).min(self.workers.len());
        let chunks = Mutex::new(chunks);
        let next_chunk = || chunks.lock().unwrap_or_else(PoisonError::into_inner).next();
        (worker_count > 0).then(|| {
            self.workers[..worker_count].par_iter_mut().try_for_each(|worker| {
                let _guard = ContextGuard::enter(worker.stream.context())?;
                let result = copy_chunks(worker, &next_chunk);
                // Wait after a failure too, so that no buffer is still in flight at its next use.
                result.and(worker.stream.synchronize())
            })
        })
    }
}

fn count_workers(bytes: usize) -> usize {
    static CORE_COUNT: LazyLock<usize> =
        LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get));
    (bytes / (2 * CHUNK_BYTES)).min(MAX_COPY_THREADS).min(*CORE_COUNT)
}

/// One thread's stream and its two staging buffers.
struct CopyWorker {
    stream: Stream,
    /// Two buffers of `CHUNK_BYTES`, end to end.
    buffers: PinnedBuffer,
}

impl CopyWorker {
    fn new(context: &Arc<CudaContext>) -> Result<Self> {
        Ok(Self { stream: Stream::new(context)?, buffers: PinnedBuffer::new(context, 2 * CHUNK_BYTES)? })
    }

    fn split_borrow(&mut self) -> (&Stream, &mut [u8], &mut [u8]) {
        // SAFETY: `new` allocated and cleared this many bytes, and `self` is borrowed exclusively.
        let buffers = unsafe { slice::from_raw_parts_mut(self.buffers.as_ptr(), 2 * CHUNK_BYTES) };
        let (first, second) = buffers.split_at_mut(CHUNK_BYTES);
        (&self.stream, first, second)
    }

    /// # Safety
    /// Each chunk comes with the address of as many bytes of device memory. The caller waits for the stream.
    unsafe fn upload<'a>(&mut self, next_chunk: &dyn Fn() -> Option<(&'a [u8], CUdeviceptr)>) -> Result<()> {
        let (stream, mut free, mut in_flight) = self.split_borrow();
        while let Some((chunk, destination)) = next_chunk() {
            let staged = &mut free[..chunk.len()];
            staged.copy_from_slice(chunk);
            stream.synchronize()?;
            // SAFETY: the caller guarantees `destination`; this buffer is next written after the wait above.
            unsafe { result::memcpy_htod_async(destination, staged, stream.handle()) }?;
            (free, in_flight) = (in_flight, free);
        }
        Ok(())
    }

    /// # Safety
    /// As for [`upload`](Self::upload).
    unsafe fn download<'a>(
        &mut self,
        next_chunk: &dyn Fn() -> Option<(&'a mut [u8], CUdeviceptr)>,
    ) -> Result<()> {
        let (stream, mut free, mut filled) = self.split_borrow();
        let mut previous_chunk: &mut [u8] = &mut [];
        while let Some((chunk, source)) = next_chunk() {
            // SAFETY: the caller guarantees `source`; this buffer is next read after the wait below.
            unsafe { result::memcpy_dtoh_async(&mut free[..chunk.len()], source, stream.handle()) }?;
            previous_chunk.copy_from_slice(&filled[..previous_chunk.len()]);
            stream.synchronize()?;
            (free, filled) = (filled, free);
            previous_chunk = chunk;
        }
        previous_chunk.copy_from_slice(&filled[..previous_chunk.len()]);
        Ok(())
    }
}
