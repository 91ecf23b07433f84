//! Selects the method, the grid and the scratch layout of a counting sort.

use crate::{DeviceProperties, driver::align_up};
use cdfsort_model::{Payload, Shape};

/// The values of one byte of a key.
pub(super) const RADIX_DIGITS: usize = 1 << 8;
/// The values of a 16-bit key.
pub(super) const WORD_COUNT: usize = 1 << 16;

/// The block size of the kernels in which each thread owns one digit.
pub(super) const BLOCK_THREADS: usize = RADIX_DIGITS;
/// The block size of the kernels that may run only one block per multiprocessor.
pub(super) const LARGE_BLOCK_THREADS: usize = 1024;
/// The maximum at which a scatter tile of 2-byte keys and 8-byte values fits in 48 KB of static shared memory.
pub(super) const ITEMS_PER_THREAD: usize = 16;
/// Enough stores to amortise the two searches with which a block of `fill_keys` starts.
pub(super) const FILL_VECTORS_PER_THREAD: usize = 32;
/// With more, the scatter kernels spill registers.
pub(super) const BLOCKS_PER_SM: usize = 3;
/// Below this length, the arrays for all 2^16 words would be over twice the size of the input.
const MIN_LEN_TO_COUNT_WORDS: usize = 1 << 18;

const SCATTER_TILE_ITEMS: usize = BLOCK_THREADS * ITEMS_PER_THREAD;
pub(super) const FILL_TILE_BYTES: usize = BLOCK_THREADS * FILL_VECTORS_PER_THREAD * 16;

/// The bins of a `count_words` block: the largest power of two that fits in its shared memory.
pub(super) fn count_slice_bins(device: DeviceProperties) -> usize {
    (1 << (device.shared_bytes_per_block / size_of::<u32>()).ilog2()).min(WORD_COUNT)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Method {
    /// Count and fill, for keys-only 8-bit input.
    CountDigits,
    /// Count and fill, for long keys-only 16-bit input.
    CountWords,
    /// One stable scatter per byte of the key.
    Scatter,
}

pub(super) struct Plan {
    pub method: Method,
    pub block_count: usize,
    /// A whole number of tiles.
    pub keys_per_block: usize,
    /// The elements in the array of counts, and in that of offsets.
    pub histogram_len: usize,
    /// The size of a value or index between passes.
    pub value_bytes: usize,
    /// The sizes of the scratch arrays: counts, offsets, temporary keys and temporary values.
    pub array_bytes: [usize; 4],
}

impl Plan {
    pub fn new(device: DeviceProperties, shape: Shape) -> Self {
        let (len, key_bytes) = (shape.len, shape.key.bytes());
        let method = match (shape.payload, key_bytes) {
            (Payload::None, 1) => Method::CountDigits,
            (Payload::None, _) if len >= MIN_LEN_TO_COUNT_WORDS => Method::CountWords,
            _ => Method::Scatter,
        };
        let preferred_block_count = match method {
            // Each block clears and flushes all of its bins, so it should count at least as many keys.
            Method::CountWords => device.multiprocessor_count.min(len / count_slice_bins(device)),
            _ => (device.multiprocessor_count * BLOCKS_PER_SM).min(len / SCATTER_TILE_ITEMS),
        };
        // A block's counters have 32 bits.
        let block_count = preferred_block_count.max(len.div_ceil(1 << 31));
        let histogram_len =
            if method == Method::CountWords { WORD_COUNT } else { RADIX_DIGITS * block_count };
        let histogram_bytes = histogram_len * size_of::<u64>();
        let is_argsort = shape.payload == Payload::Index;
        let value_bytes = if is_argsort { shape.index_bytes() } else { shape.payload.value_bytes() };
        // An 8-bit argsort scatters directly from its input to its output.
        let temporary_len = if method != Method::Scatter || is_argsort && key_bytes == 1 { 0 } else { len };
        Self {
            method,
            block_count,
            keys_per_block: len.div_ceil(block_count).next_multiple_of(SCATTER_TILE_ITEMS),
            histogram_len,
            value_bytes,
            array_bytes: [
                histogram_bytes,
                histogram_bytes,
                temporary_len * key_bytes,
                temporary_len * value_bytes,
            ]
            .map(align_up),
        }
    }
}

/// The device scratch that a counting sort of `shape` needs.
pub(crate) fn compute_scratch_bytes(device: DeviceProperties, shape: Shape) -> usize {
    Plan::new(device, shape).array_bytes.iter().sum()
}
