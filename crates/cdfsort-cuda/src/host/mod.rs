//! Sorts host memory on the GPU: upload, sort, download.

mod staging;

pub use staging::MAX_COPY_THREADS;

use crate::{
    DeviceBuffer, Engine, Error, Job, Result, Scratch,
    driver::{ContextGuard, Stream, align_up},
    open_gpu,
};
use cdfsort_model::{Codec, Payload, Report, Settings, Shape, Stage};
use cudarc::driver::result;
use staging::Staging;
use std::time::Instant;

/// Free device memory that is never allocated, for the driver's own needs and for rounding to pages.
const HEADROOM_BYTES: usize = 64 << 20;

/// Shorter chunks would spend their time on launches, so memory for fewer keys counts as out of memory.
const MIN_CHUNK_LEN: usize = 1 << 10;

/// The buffers of one sort in host memory, as bytes.
pub enum HostData<'a> {
    /// Keys and their values, if they have any, to sort in place.
    InPlace {
        /// The keys.
        keys: &'a mut [u8],
        /// The values; empty for a keys-only sort.
        values: &'a mut [u8],
    },
    /// Keys to read, and the output for their permutation.
    Argsort {
        /// The keys.
        keys: &'a [u8],
        /// The output, with 4 or 8 bytes for each key.
        indices: &'a mut [u8],
    },
}

/// Sorts host memory through one device allocation, on a stream of its own in the primary context.
///
/// No method changes the calling thread's current context.
pub struct HostSorter {
    stream: Stream,
    engine: Engine,
    staging: Staging,
    /// The keys, then the values or indices, then the scratch.
    device_memory: DeviceBuffer,
}

impl HostSorter {
    /// A sorter on GPU `ordinal`. It initialises CUDA, and compiles nothing.
    pub fn new(ordinal: usize, settings: Settings, shared_limit_bytes: Option<usize>) -> Result<Self> {
        let context = open_gpu(ordinal)?;
        Ok(Self {
            stream: Stream::new(&context)?,
            engine: Engine::new(context.clone(), settings, shared_limit_bytes)?,
            staging: Staging::default(),
            device_memory: DeviceBuffer::new(context),
        })
    }

    /// Changes the settings and the shared-memory limit for later sorts.
    pub fn configure(&mut self, settings: Settings, shared_limit_bytes: Option<usize>) -> Result<()> {
        self.engine.configure(settings, shared_limit_bytes)
    }

    /// The ordinal of its GPU.
    pub fn ordinal(&self) -> usize {
        self.stream.context().ordinal()
    }

    /// Frees its device memory if that is larger than `max_bytes`.
    pub fn trim_device_memory(&mut self, max_bytes: usize) {
        if self.device_memory.bytes() > max_bytes {
            self.device_memory.release();
        }
    }

    /// The device memory that sorting `shape` in one chunk takes, with 8-byte indices for an `argsort`.
    pub fn compute_device_bytes(&self, shape: Shape) -> usize {
        match self.engine.compute_scratch_bytes(shape) {
            usize::MAX => usize::MAX,
            scratch_bytes => compute_buffer_bytes(shape).map(align_up).iter().sum::<usize>() + scratch_bytes,
        }
    }

    /// Compiles and allocates for `shape`, or for the longest chunk of it that free memory and `budget_bytes`
    /// allow. Returns that length.
    pub fn reserve(&mut self, shape: Shape, budget_bytes: usize) -> Result<usize> {
        let allocated_bytes = self.device_memory.bytes();
        let fits = (self.compute_device_bytes(shape)..=budget_bytes).contains(&allocated_bytes);
        let chunk = if fits { shape } else { self.allocate_longest_chunk(shape, budget_bytes)? };
        self.prepare(chunk)?;
        Ok(chunk.len)
    }

    /// Compiles for `shape` and every shorter shape. A sort compiles only for its own, so that it starts sooner.
    pub fn prepare_up_to(&mut self, shape: Shape) -> Result<()> {
        self.engine.prepare_up_to(shape)
    }

    fn allocate_longest_chunk(&mut self, shape: Shape, budget_bytes: usize) -> Result<Shape> {
        let _guard = ContextGuard::enter(self.stream.context())?;
        let (free_bytes, _) = result::mem_get_info()?;
        let mut available =
            budget_bytes.min(self.device_memory.bytes() + free_bytes.saturating_sub(HEADROOM_BYTES));
        let needed = self.compute_device_bytes(Shape { len: shape.len.min(MIN_CHUNK_LEN), ..shape });
        loop {
            if needed > available {
                return Err(Error::OutOfMemory { needed, available });
            }
            let chunk = self.find_longest_chunk(shape, available);
            let chunk_bytes = self.compute_device_bytes(chunk);
            match self.device_memory.reserve(chunk_bytes, budget_bytes) {
                // Another thread or process has allocated since the free memory was queried.
                Err(error) if error.is_out_of_memory() => available = chunk_bytes / 2,
                reserved => return reserved.map(|()| chunk),
            }
        }
    }

    /// Binary search for the longest prefix of `shape` that fits in `available_bytes`.
    fn find_longest_chunk(&self, shape: Shape, available_bytes: usize) -> Shape {
        let fits =
            |len| len <= shape.len && self.compute_device_bytes(Shape { len, ..shape }) <= available_bytes;
        let bits = (0..usize::BITS).rev().map(|bit| 1 << bit);
        Shape { len: bits.fold(0, |len, bit| if fits(len | bit) { len | bit } else { len }), ..shape }
    }

    fn prepare(&mut self, shape: Shape) -> Result<()> {
        let [key_bytes, value_bytes] = compute_buffer_bytes(shape);
        self.staging.reserve(self.stream.context(), key_bytes.max(value_bytes))?;
        self.engine.prepare(shape)
    }

    /// Sorts `data` in one chunk. Keys and values are unchanged after any error but [`Error::CopyBack`].
    ///
    /// # Panics
    /// If `data` or `codec` does not match `shape`.
    pub fn sort(
        &mut self,
        shape: Shape,
        codec: Codec,
        data: HostData,
        budget_bytes: usize,
    ) -> Result<Report> {
        assert_eq!(codec.max_word().count_ones(), shape.key.bits(), "the codec is for another key width");
        let (keys, values, index_bytes) = data.check_shape(shape);
        let _guard = ContextGuard::enter(self.stream.context())?;
        self.device_memory.reserve(self.compute_device_bytes(shape), budget_bytes)?;
        self.prepare(shape)?;

        let [key_bytes, value_bytes] = compute_buffer_bytes(shape).map(|bytes| align_up(bytes) as u64);
        let start = self.device_memory.pointer();
        let job = Job {
            shape,
            codec,
            input_keys: start,
            output_keys: start,
            values: start + key_bytes,
            index_bytes,
        };
        let scratch = job.values + value_bytes;
        let (stream, staging) = (&self.stream, &mut self.staging);

        // SAFETY: the three parts of `device_memory` have the sizes of this shape, which the data and the codec were
        // just checked to have. The context is current, and each step waits for its own work.
        unsafe {
            let upload_start = Instant::now();
            staging.upload(stream, keys, job.output_keys)?;
            staging.upload(stream, values, job.values)?;
            let upload_time = upload_start.elapsed();

            let mut report = self.engine.run(&job, Scratch::Address(scratch), stream.handle())?;

            let download_start = Instant::now();
            match data {
                HostData::InPlace { keys, values } => (staging.download(stream, job.output_keys, keys))
                    .and_then(|()| staging.download(stream, job.values, values))
                    .map_err(|cause| Error::CopyBack(Box::new(cause)))?,
                HostData::Argsort { indices, .. } => staging.download(stream, job.values, indices)?,
            }
            if self.engine.settings().time_stages {
                report.add_time(Stage::Transfer, upload_time + download_start.elapsed());
            }
            Ok(report)
        }
    }
}

impl HostData<'_> {
    /// Panics unless the buffers match `shape`. Returns the keys, the values, and the width of an output index.
    fn check_shape(&self, shape: Shape) -> (&[u8], &[u8], usize) {
        let (keys, values, index_bytes): (&[u8], &[u8], _) = match self {
            Self::InPlace { keys, values } => (keys, values, 0),
            Self::Argsort { keys, indices } => {
                let index_bytes = indices.len().checked_div(shape.len).unwrap_or(8);
                assert!(index_bytes == 8 || index_bytes == 4 && shape.index_bytes() <= 4);
                assert_eq!(indices.len(), index_bytes * shape.len);
                (keys, &[], index_bytes)
            }
        };
        assert_eq!(shape.payload == Payload::Index, index_bytes > 0);
        assert_eq!(Some(keys.len()), shape.len.checked_mul(shape.key.bytes()));
        assert_eq!(Some(values.len()), shape.len.checked_mul(shape.payload.value_bytes()));
        (keys, values, index_bytes)
    }
}

/// The sizes of the keys, and of the values or indices.
fn compute_buffer_bytes(shape: Shape) -> [usize; 2] {
    let value_bytes = if shape.payload == Payload::Index { 8 } else { shape.payload.value_bytes() };
    [shape.len * shape.key.bytes(), shape.len * value_bytes]
}
