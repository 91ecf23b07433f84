//! Tuning parameters, each with the measurement that chose it.
//!
//! Measurements are in nanoseconds per key, on one Zen 5 core (AVX-512, 48 KB L1, 1 MB L2) unless stated otherwise.

use cdfsort_model::plan::Limits;

/// The maximum fan-out that the plan requests for one pass. 10^8 u64: 4.2 with 1024, and 4.9 with 512.
pub(crate) const MAX_FANOUT: usize = 1024;
/// The maximum bucket count of one pass, including equality buckets or a doubled fan-out.
pub(crate) const MAX_BUCKETS: usize = 2 * MAX_FANOUT;
/// The segment count of the fallback tree, which replaces a model that has failed to split a node.
pub(crate) const FALLBACK_SEGMENT_COUNT: usize = 256;
/// The number of keys that are classified together before they are distributed.
pub(crate) const BATCH_LEN: usize = 256;
/// The size of the largest node that is partitioned out of place.
pub(crate) const MAX_OUT_OF_PLACE_BYTES: usize = 1 << 20;
/// The maximum size of a thread's arena. It holds the bucket regions of the largest out-of-place node, and
/// slack for an overflow of the last region.
pub(crate) const MAX_ARENA_BYTES: usize = 4 << 20;
/// The maximum total size of one thread's buffer blocks. 10^8 u64: 3.8 with 1 MB or 2 MB, and 4.2 with 512 KB.
pub(crate) const MAX_BUFFER_BYTES: usize = 1 << 20;
/// The maximum size of a block. 10^7 u64: the same time with 4 KB, and 4% slower with 1 KB.
pub(crate) const MAX_BLOCK_BYTES: usize = 2 << 10;
/// The number of block moves that one thread keeps prefetched. 10^8 u64: 4.2 with 4 to 16, and 5.9 with 1.
pub(crate) const BLOCKS_IN_FLIGHT: usize = 8;
/// The minimum key count for using the thread pool. 10^5 u64 on Zen 3: 5.0 on the calling thread, 7.9 on two.
pub(crate) const MIN_PARALLEL_LEN: usize = 1 << 17;
/// The minimum key count that amortises waking one more thread.
pub(crate) const MIN_KEYS_PER_THREAD: usize = 1 << 15;
/// The maximum thread count of a node that takes a route with a sequential merge. Not measured beyond two threads.
pub(crate) const MAX_MERGE_THREADS: usize = 4;
/// The lane count from which a split by a pivot is cheap enough for long leaves. 5,000 u64 with four lanes: 5.2 as a
/// leaf, and 5.0 with a partition pass.
pub(crate) const MIN_LONG_LEAF_LANES: usize = 8;
/// The maximum slot count of the table of frequent keys. 10^7 u32 with many repeats, on Zen 3: 3.35 with 2^14, and 3.5
/// with 2^12 or 2^16.
pub(crate) const MAX_COUNTED_SLOTS: usize = 1 << 14;
/// The upper bound of [`compute_single_leaf_limit`] over all instruction sets.
pub(crate) const MAX_SINGLE_LEAF_LEN: usize = 4096;

/// The parameters that differ between instruction sets.
pub(crate) struct Tuning {
    /// The maximum segment count of the default tree.
    pub max_segments: usize,
    /// A bucket of up to this multiple of the plan's `leaf_capacity` is still sorted as a leaf.
    pub leaf_capacity_factor: usize,
    /// Whether distribution computes the destination indices of eight keys before it stores any of them.
    pub group_stores: bool,
    /// Whether an out-of-place pass uses twice [`MAX_FANOUT`] buckets if they would otherwise exceed a window.
    pub double_fanout: bool,
    /// Whether the halves of a balanced leaf split derive their key bounds from the pivot, instead of a scan.
    pub reuse_bounds: bool,
    /// A part of a leaf that exceeds this many windows is split at a sampled pivot.
    pub max_interpolated_windows: usize,
    /// The longest nodes of uniform and of other keys that are split as leaves, with [`MIN_LONG_LEAF_LANES`].
    pub max_probed_leaf_lens: [usize; 2],
}

impl Tuning {
    /// For AVX-512, whose permutes search 256 segments without a gather.
    #[cfg(any(test, target_arch = "x86_64"))]
    pub const AVX512: Self = Self {
        max_segments: 256,
        leaf_capacity_factor: 1,
        group_stores: false,
        double_fanout: false,
        reuse_bounds: false,
        max_interpolated_windows: 16,
        max_probed_leaf_lens: [0; 2],
    };

    /// For AVX2, NEON and the portable kernels. Measured only on one Zen 3 core (AVX2, 32 KB L1, 512 KB L2).
    pub const BASELINE: Self = Self {
        // A deeper tree costs more than the passes that it saves. 10^7 u64 `clusters`: 10.3 with 8, 10.7 with
        // 32, and 13.1 with 256.
        max_segments: 8,
        // 3 * 10^6 u64 `entropy`: 10.9 with 4, and 11.6 with 1.
        leaf_capacity_factor: 4,
        // 10^8 u32: 4.8 enabled, and 5.5 disabled.
        group_stores: true,
        // 10^8 u64: 7.1 enabled, and 8.1 disabled.
        double_fanout: true,
        // 1,000 u64 of the standard suite: 5.8 enabled, and 6.9 disabled.
        reuse_bounds: true,
        // 1,000 f64 of the standard suite: 4.6 with 3, and 5.0 with no limit.
        max_interpolated_windows: 3,
        // 5,000 u32 of five inputs: 2.8 as a leaf, and 3.6 with a partition pass.
        max_probed_leaf_lens: [1 << 12, 1 << 14],
    };
}

/// Returns the plan's limits for sorting networks that hold `window_len` keys.
pub(crate) fn compute_limits(window_len: usize) -> Limits {
    Limits {
        // 10^7 u32: 2.3 with this target, 2.6 with twice as many keys, and 2.8 with a quarter as many.
        target_leaf_len: window_len * 5 / 8,
        // 10^6 u64: 2.9 with this capacity, and 3.8 with four times as many keys.
        leaf_capacity: 4 * window_len,
        max_fanout: MAX_FANOUT,
        max_sample_len: 1 << 16,
        capacity_percent: 100,
    }
}

/// Returns the length of the longest input that is sorted as a single leaf, because the setup of a partition
/// pass would cost more.
pub(crate) fn compute_single_leaf_limit(limits: &Limits) -> usize {
    (8 * limits.leaf_capacity).min(MAX_SINGLE_LEAF_LEN)
}
