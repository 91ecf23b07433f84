//! The kernel launches of one counting sort.

use super::{
    kernels::{Kernels, ScatterParams},
    plan::{BLOCK_THREADS, FILL_TILE_BYTES, LARGE_BLOCK_THREADS, Method, Plan, WORD_COUNT, count_slice_bins},
};
use crate::{
    DeviceProperties, Job, Result,
    job::Codec,
    queue::{LaunchConfig, MAIN_STREAM, Queue, as_argument},
};
use cdfsort_model::{Payload, Report, Stage};
use cudarc::driver::{result, sys::CUdeviceptr};

/// The input or output of a scatter pass. An array that is absent is null.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Buffers {
    keys: CUdeviceptr,
    values: CUdeviceptr,
}

pub(super) struct Sort<'a, 'queue> {
    device: DeviceProperties,
    job: &'a Job,
    kernels: &'a Kernels,
    queue: &'a mut Queue<'queue>,
    plan: Plan,
    codec: Codec,
    counts: CUdeviceptr,
    offsets: CUdeviceptr,
    temporary: Buffers,
}

/// Expands to an unsafe call that launches the kernel `$kernel` of `$sort` with `$argument`s.
macro_rules! launch_kernel {
    ($sort:expr, $kernel:expr, $config:expr, [$($argument:expr),*]) => {
        $sort.queue.launch(MAIN_STREAM, $kernel, $config, &mut [$(as_argument(&$argument)),*])
    };
}

impl<'a, 'queue> Sort<'a, 'queue> {
    /// # Safety
    /// `kernels` are those for the job's key width. The buffers satisfy the conditions of
    /// [`CountingSort::enqueue`](super::CountingSort::enqueue).
    pub unsafe fn new(
        device: DeviceProperties,
        job: &'a Job,
        kernels: &'a Kernels,
        scratch: CUdeviceptr,
        queue: &'a mut Queue<'queue>,
    ) -> Self {
        let plan = Plan::new(device, job.shape);
        let [counts_bytes, offsets_bytes, keys_bytes, _] = plan.array_bytes.map(|bytes| bytes as u64);
        let offsets = scratch + counts_bytes;
        let keys = offsets + offsets_bytes;
        let temporary = Buffers { keys, values: if plan.value_bytes > 0 { keys + keys_bytes } else { 0 } };
        Self {
            device,
            job,
            kernels,
            queue,
            plan,
            codec: job.codec.into(),
            counts: scratch,
            offsets,
            temporary,
        }
    }

    pub fn enqueue(mut self) -> Result<Report> {
        // SAFETY: each arm calls the steps of the plan's method, in order. `new` guarantees the job's input keys.
        let passes = unsafe {
            match self.plan.method {
                Method::CountDigits => {
                    self.count_digits(self.job.input_keys, 0)?;
                    self.fill_keys(self.plan.block_count)?;
                    0
                }
                Method::CountWords => {
                    self.count_words()?;
                    self.fill_keys(1)?;
                    0
                }
                Method::Scatter => self.run_scatter_passes()?,
            }
        };
        Ok(Report { passes, ..Report::default() })
    }

    /// Scatters once per byte of the key, least significant first, and returns the number of passes.
    ///
    /// # Safety
    /// The plan's method is [`Method::Scatter`].
    unsafe fn run_scatter_passes(&mut self) -> Result<u32> {
        let (job, temporary) = (self.job, self.temporary);
        let is_argsort = job.shape.payload == Payload::Index;
        let values = if job.shape.payload == Payload::None { 0 } else { job.values };
        let input = Buffers { keys: job.input_keys, values: if is_argsort { 0 } else { values } };
        let output = Buffers { keys: if is_argsort { 0 } else { job.output_keys }, values };
        let buffer_sequence: &[Buffers] = match job.shape.key.bytes() {
            2 => &[input, temporary, output],
            _ if is_argsort => &[input, output],
            _ => {
                // A scatter cannot run in place, and the values are sorted in place.
                // SAFETY: the job has values, and the plan has temporary arrays for it.
                unsafe { self.copy_buffers(input, temporary) }?;
                &[temporary, output]
            }
        };
        let mut pass_count = 0;
        for &[source, target] in buffer_sequence.array_windows() {
            let shift = 8 * pass_count;
            let widens_values = target == output && job.index_bytes == 8;
            // SAFETY: `source` and `target` are distinct buffers of the job or the plan, and only 8-byte output
            // indices are widened.
            unsafe {
                self.count_digits(source.keys, shift)?;
                self.scatter_by_digit(source, target, shift, widens_values)?;
            }
            pass_count += 1;
        }
        Ok(pass_count)
    }

    /// Computes each block's output offset for each digit at bit `shift`.
    ///
    /// # Safety
    /// `keys` holds the job's length, and the plan's method is not [`Method::CountWords`].
    unsafe fn count_digits(&mut self, keys: CUdeviceptr, shift: u32) -> Result<()> {
        let (len, keys_per_block) = (self.job.shape.len as u64, self.plan.keys_per_block as u64);
        let kernel = self.kernels.count_digits;
        let config = LaunchConfig::new(self.plan.block_count, BLOCK_THREADS, 0);
        // SAFETY: these are the kernel's parameters. The caller guarantees `keys`, and that `counts` has an element
        // for each digit and block.
        unsafe {
            launch_kernel!(self, kernel, config, [keys, len, keys_per_block, self.codec, shift, self.counts])
        }?;
        self.scan_counts()
    }

    /// Computes the output offset of each 16-bit word.
    ///
    /// # Safety
    /// The plan's method is [`Method::CountWords`].
    unsafe fn count_words(&mut self) -> Result<()> {
        let (keys, counts) = (self.job.input_keys, self.counts);
        let (len, keys_per_block) = (self.job.shape.len as u64, self.plan.keys_per_block as u64);
        let kernel = self.kernels.count_words;
        let bin_count = count_slice_bins(self.device);
        let config = LaunchConfig {
            blocks_y: WORD_COUNT / bin_count,
            ..LaunchConfig::new(self.plan.block_count, LARGE_BLOCK_THREADS, bin_count * size_of::<u32>())
        };
        let bin_count = bin_count as u32;
        // SAFETY: `counts` is the first scratch array, and the caller guarantees that it has an element for each
        // word. The arguments are the kernel's parameters.
        unsafe {
            result::memset_d8_async(counts, 0, self.plan.array_bytes[0], self.queue.get_stream(MAIN_STREAM))?;
            launch_kernel!(self, kernel, config, [keys, len, keys_per_block, self.codec, bin_count, counts])?;
        }
        self.scan_counts()
    }

    fn scan_counts(&mut self) -> Result<()> {
        let config =
            LaunchConfig::new(self.plan.histogram_len.div_ceil(LARGE_BLOCK_THREADS), LARGE_BLOCK_THREADS, 0);
        let len = self.plan.histogram_len as u32;
        // SAFETY: these are the kernel's parameters, and both arrays hold `len` elements.
        unsafe { launch_kernel!(self, self.kernels.scan_counts, config, [self.counts, len, self.offsets]) }?;
        self.queue.end_stage(Stage::Train)
    }

    /// Writes the sorted keys.
    ///
    /// # Safety
    /// The job is keys-only, and `offsets[word * stride]` is the output offset of each word.
    unsafe fn fill_keys(&mut self, stride: usize) -> Result<()> {
        let Job { output_keys: keys, shape, .. } = *self.job;
        // Tiles start at the 16-byte boundary at or below `keys`.
        let tiled_bytes = keys as usize % 16 + shape.len * shape.key.bytes();
        let config = LaunchConfig::new(tiled_bytes.div_ceil(FILL_TILE_BYTES), BLOCK_THREADS, 0);
        let (kernel, len, stride) = (self.kernels.fill_keys, shape.len as u64, stride as u32);
        // SAFETY: these are the kernel's parameters, and the caller guarantees `offsets` and `stride`.
        unsafe { launch_kernel!(self, kernel, config, [keys, len, self.codec, self.offsets, stride]) }?;
        self.queue.end_stage(Stage::Leaves)
    }

    /// # Safety
    /// The keys and values of `source` and `target` each hold the job's length.
    unsafe fn copy_buffers(&mut self, source: Buffers, target: Buffers) -> Result<()> {
        let (shape, stream) = (self.job.shape, self.queue.get_stream(MAIN_STREAM));
        // SAFETY: the caller guarantees the four arrays.
        unsafe {
            result::memcpy_dtod_async(target.keys, source.keys, shape.len * shape.key.bytes(), stream)?;
            result::memcpy_dtod_async(
                target.values,
                source.values,
                shape.len * self.plan.value_bytes,
                stream,
            )?;
        }
        self.queue.end_stage(Stage::Partition)
    }

    /// # Safety
    /// `offsets` is the result of `count_digits` for `source.keys` and `shift`. The arrays that are not null hold the
    /// job's length and do not overlap. `target.values` has 8-byte elements if `widens_values`.
    unsafe fn scatter_by_digit(
        &mut self,
        source: Buffers,
        target: Buffers,
        shift: u32,
        widens_values: bool,
    ) -> Result<()> {
        let params = ScatterParams {
            keys_in: source.keys,
            keys_out: target.keys,
            values_in: source.values,
            values_out: target.values,
            offsets: self.offsets,
            len: self.job.shape.len as u64,
            keys_per_block: self.plan.keys_per_block as u64,
            shift,
            widens_values: widens_values.into(),
        };
        let kernel = match self.plan.value_bytes {
            8 => self.kernels.scatter_with_u64_values,
            _ => self.kernels.scatter_with_u32_values,
        };
        let config = LaunchConfig::new(self.plan.block_count, BLOCK_THREADS, 0);
        // SAFETY: these are the kernel's parameters, and the caller guarantees the arrays and the offsets.
        unsafe { launch_kernel!(self, kernel, config, [params, self.codec]) }?;
        self.queue.end_stage(Stage::Partition)
    }
}
