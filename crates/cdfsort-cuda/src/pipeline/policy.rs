//! The tuning table: the tuning values that the host chooses, each with its reason.
//!
//! Unless stated otherwise, a measurement is the time in milliseconds of a whole sort of 2^28 uniform keys on an
//! H100 80GB HBM3. The chosen value and the rejected one were timed in the same run. A value that states no
//! measurement has not been tuned.

use super::record::RecordLayout;

/// One thread owns each bucket. With 512, two passes reach 2^31 keys: u32 takes 22.6, against 41 in three passes.
pub(super) const MAX_BUCKETS: usize = 512;
/// Fewer samples train faster, but need larger bucket capacities and so more waves: u32 3.00, against 3.03 with 24.
pub(super) const SAMPLES_PER_BUCKET: usize = 32;
/// Samples per thread of `train_nodes`. 8 is as fast, but halves the maximum sample.
pub(super) const TRAIN_ITEMS_PER_THREAD: usize = 16;
/// Bins of predicted position per thread of `train_nodes`, which sorts its sample as a leaf.
pub(super) const TRAIN_BINS_PER_THREAD: usize = 8;
/// With fewer samples per bucket, capacities are so overestimated that an oversampling pass costs less.
pub(super) const MIN_SAMPLES_PER_BUCKET_FOR_CAPACITY: usize = 12;
/// Below the root, a node gets so few blocks that their final carries need at most one record in this many.
pub(super) const RECORDS_PER_REMAINDER_RECORD: usize = 8;
/// Items per thread in every phase of `finish_sort`. Twice as many would double the time to compile it.
pub(super) const RECOVERY_ITEMS_PER_THREAD: usize = 8;
/// The lower bound on the oversampling pass that sizes buckets larger than leaves.
pub(super) const MIN_OVERSAMPLES_PER_BUCKET: usize = 256;
/// Its upper bound. Normal u32 takes 3.30, against 3.36 with 4096. With 1536, the regions outgrow the scratch.
pub(super) const MAX_OVERSAMPLES_PER_BUCKET: usize = 2048;
/// The maximum comparisons per block of the rank sort, which allows 5,120 keys on an H100. That many u64 keys take
/// 0.018, against 0.018 with the merge sort, or 0.020 if they cluster. 3,000 take 0.014, against 0.017.
pub(super) const RANK_SORT_MAX_BLOCK_COMPARISONS: usize = 200 << 10;
/// Keys loaded per thread of the rank sort: 1,024 u32 keys take 0.012 with 3 or 5, and 0.001 more with 1.
pub(super) const RANK_SORT_ITEMS_PER_THREAD: usize = 5;
/// The minimum records ranked per block: 300 u64 keys take 0.0135, against 0.0145 with 32. 4 is no faster.
pub(super) const RANK_SORT_MIN_BLOCK_RECORDS: usize = 8;
/// `argsort` sorts key-index pairs while the buckets of its first pass hold at most this many leaves. At 2^24, ten
/// inputs of f32 keys take 0.41 on average, against 0.48 as indexed records. Normal keys alone are 3% slower at 2^24
/// and 2^26, and 14% at 2^28.
pub(super) const PAIR_ARGSORT_MAX_LEAVES_PER_BUCKET: usize = 16;
/// The maximum length for the merge sort, under a model that has no gather pass: 2^16 u32 keys take 0.031, against 0.039 with a partition pass, and at
/// 100,000 the two are equal.
pub(super) const MERGE_SORT_MAX_LEN: usize = 80_000;
/// The same under the default model.
pub(super) const MERGE_SORT_MAX_LEN_BEFORE_GATHER: usize = 40_000;
/// 2^15 u64 keys take 0.025 in 8 runs, 0.027 in 16 and 0.032 in 32. The longest inputs need more than 8.
pub(super) const MAX_RUNS: usize = 12;
/// A block sorts fewer records no faster.
pub(super) const MIN_RUN_LEN: usize = 512;
/// The maximum length for the gather pass.
pub(super) const GATHER_MAX_LEN: usize = 1 << 21;
/// Records per thread of `group_tiles`, at most.
pub(super) const GATHER_ITEMS_PER_THREAD: usize = 8;
/// Samples that each thread of `select_knots` loads at once.
pub(super) const KNOT_SAMPLES_PER_THREAD: usize = 8;
/// Shorter tiles make the runs of a bucket so short that gathering them reads mostly partial sectors.
pub(super) const GATHER_MIN_TILE_LEN: usize = 1024;
/// The samples per bucket of a gather pass, each with the leaf capacity that it needs, as a percentage of the mean
/// bucket. Bucket lengths follow a gamma distribution, and with these about one bucket in 10^5 or fewer overflows.
pub(super) const GATHER_SAMPLING: [(usize, usize); 3] = [(8, 500), (16, 275), (32, 195)];
/// A root with too few leaves to fill the device gets this percentage of the regular fan-out. In a partition pass, 2^18 u64 keys take
/// 0.043 over six inputs, against 0.048, mostly because one input avoids a second pass. The scratch allows no more.
pub(super) const FEW_LEAVES_FANOUT_PERCENT: usize = 150;
/// With few leaves, the largest to allow for, as a percentage of their mean. With 200, 2^19 hashed `zipf` u64 keys
/// need a second pass, and take 0.096 where plain `zipf` takes 0.048.
pub(super) const FEW_LEAVES_HEADROOM_PERCENT: usize = 250;
/// The fan-out that a batch allows for, as a percentage of the expected one. A longer node gets longer leaves. More would
/// enlarge every partition block's shared memory, at the cost of L1.
pub(super) const FANOUT_HEADROOM_PERCENT: usize = 140;
/// The streams on which waves alternate: u32 3.00, against 3.13 with one.
pub(super) const WAVE_STREAMS: usize = 2;
/// A single wave, whose tail no other wave overlaps, launches this multiple of the resident blocks, so that slow
/// nodes finish with the rest: 2^25 f32 keys take 0.487, against 0.490 with 2 and 0.511 with 1.
pub(super) const SINGLE_WAVE_OVERSUBSCRIPTION: usize = 3;
/// The counters of a `sort_dense_slices` block. More would leave less L1 for its loads: the standard suite of f32
/// takes 2.86 on average, against 2.94 with 216 KiB and 2.99 with 100 KiB.
pub(super) const DENSE_COUNTER_BYTES: usize = 186 << 10;

/// The minimum input length for `sort_dense_slices`, per leaf that two passes could produce. Below it, failed attempts
/// cost more than successful ones save.
pub(super) const DENSE_MIN_KEYS_PER_POTENTIAL_LEAF: usize = 256;
/// One block reads a whole dense bucket while later launches wait, so it may be at most this many times as long as expected.
pub(super) const DENSE_MAX_BUCKET_LEN_FACTOR: usize = 2;
/// Dense buckets up to this length are exempt from that limit.
pub(super) const DENSE_SMALL_BUCKET_LEN: usize = 1 << 19;

/// The tuning values for one record layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Policy {
    pub partition_block_threads: usize,
    pub partition_blocks_per_sm: usize,
    pub partition_items_per_thread: usize,
    /// Also the width of the register networks.
    pub leaf_items_per_thread: usize,
    /// Bins of predicted position.
    pub leaf_bins_per_thread: usize,
    /// With `leaf_blocks_per_sm`, the launch bounds of `sort_regular_leaves`, which set its register budget.
    pub leaf_max_block_threads: usize,
    pub leaf_blocks_per_sm: usize,
    pub target_leaf_len: usize,
    /// The capacity of a regular leaf, as a percentage of the mean. Larger leaves go to `sort_large_leaves`.
    pub leaf_headroom_percent: usize,
}

/// For leaf items of up to 8 bytes.
const SMALL_ITEM_POLICY: Policy = Policy {
    // u32 3.00, against 3.09 with one block of 1024.
    partition_block_threads: 512,
    partition_blocks_per_sm: 2,
    // Normal u64 5.50, against 5.67 with 12; uniform 5.32, against 5.52 with 10.
    partition_items_per_thread: 11,
    // u64 5.28, against 5.64 with 8.
    leaf_items_per_thread: 16,
    // u32 3.00, against 3.05 with 16.
    leaf_bins_per_thread: 8,
    // 64 registers: u64 5.37, against 5.59 with 80.
    leaf_max_block_threads: 1024,
    leaf_blocks_per_sm: 1,
    // Slightly less than 8 warps hold: u64 5.37, against 5.57 with 4450.
    target_leaf_len: 4000,
    leaf_headroom_percent: 150,
};

/// For larger leaf items, of which a thread's registers hold only 8.
const LARGE_ITEM_POLICY: Policy = Policy {
    partition_items_per_thread: 6,
    leaf_items_per_thread: 8,
    leaf_bins_per_thread: 16,
    // Two leaf blocks of 512 threads fit: u64 with u32 values 10.0, against 10.2 with 2600 and 150 (H200).
    target_leaf_len: 3400,
    leaf_headroom_percent: 118,
    ..SMALL_ITEM_POLICY
};

impl Policy {
    pub const fn for_record(record: RecordLayout) -> Self {
        // The tags of equal keys fill as little as half of their range, so they get twice the bins.
        let small_pair_policy =
            Self { leaf_bins_per_thread: 16, leaf_headroom_percent: 135, ..SMALL_ITEM_POLICY };
        match (record.get_sort_key_bytes(), record.value_bytes) {
            (4, 0) => Self {
                // 3.00, against 3.07 with 20.
                partition_items_per_thread: 16,
                // 56 registers: the standard suite 3.21, against 3.24 with 64.
                leaf_max_block_threads: 576,
                leaf_blocks_per_sm: 2,
                // `clusters` 4.21, against 4.25 with 150.
                leaf_headroom_percent: 135,
                ..SMALL_ITEM_POLICY
            },
            (8, 0) => SMALL_ITEM_POLICY,
            // 7.47, against 7.99 with two blocks of 512.
            (12, 0) => Self {
                partition_block_threads: 1024,
                partition_blocks_per_sm: 1,
                partition_items_per_thread: 8,
                ..LARGE_ITEM_POLICY
            },
            // 2^27 normal f32 keys 3.36, against 3.44 with 10. With 12, registers spill.
            (4, 4) => Self { partition_items_per_thread: 11, ..small_pair_policy },
            (4, 8) => Self { partition_items_per_thread: 8, ..small_pair_policy },
            // 2^27 normal keys 4.89, against 5.02 with 6. From 8 on, registers spill.
            (8, 4) => Self { partition_items_per_thread: 7, ..LARGE_ITEM_POLICY },
            _ => LARGE_ITEM_POLICY,
        }
    }

    /// If each leaf has its own multiprocessor, latency dominates, so twice the threads run networks half as wide.
    /// One pass over 2^16 normal u64 keys and its leaves take 0.044, against 0.051. 1,000 f32 pairs take 0.015,
    /// against 0.020 (H200).
    pub const fn for_few_leaves(self) -> Self {
        Self { leaf_items_per_thread: 8, leaf_bins_per_thread: 16, ..self }
    }
}
