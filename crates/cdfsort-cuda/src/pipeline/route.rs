//! The three routes through the pipeline, and the lengths that select them.

use super::{
    policy::{self, GATHER_ITEMS_PER_THREAD, GATHER_SAMPLING},
    tuning::{MAX_BLOCK_THREADS, Tuning, WARP_THREADS},
};

/// It does not depend on the number of multiprocessors, so neither do a sort's kernels and scratch bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Route {
    /// The rank sort or the merge sort, with no model.
    ShortInput,
    /// One gather pass.
    Gather,
    /// Partition passes.
    Partition,
}

impl Route {
    pub fn select(tuning: &Tuning, len: usize) -> Self {
        let [max_short_len, max_gather_len] = Self::list_thresholds(tuning);
        match len {
            _ if len <= max_short_len => Self::ShortInput,
            _ if len <= max_gather_len => Self::Gather,
            _ => Self::Partition,
        }
    }

    /// The maximum lengths of the first two routes. A route that is ruled out has 0.
    pub fn list_thresholds(tuning: &Tuning) -> [usize; 2] {
        if tuning.record.index_bytes > 0 {
            return [0, 0];
        }
        let max_run_len = tuning.for_merge_sort().limits.leaf_capacity;
        let max_merged_len = policy::MAX_RUNS * (max_run_len - max_run_len % WARP_THREADS);
        if tuning.options.allows_gather_pass {
            let max_gather_len = GatherLimits::new(tuning).max_len;
            [max_merged_len.min(policy::MERGE_SORT_MAX_LEN_BEFORE_GATHER), max_gather_len]
        } else if tuning.options.allows_short_input_sorts {
            [max_merged_len.min(policy::MERGE_SORT_MAX_LEN), 0]
        } else {
            [max_run_len, 0]
        }
    }
}

/// What the kernels of a gather pass can hold in shared memory.
pub(super) struct GatherLimits {
    /// The threads in a block of `group_tiles`.
    pub group_threads: usize,
    pub max_buckets: usize,
    pub max_tiles: usize,
    /// The maximum mean length of the buckets.
    pub max_mean_leaf_len: usize,
    pub max_len: usize,
}

impl GatherLimits {
    pub fn new(tuning: &Tuning) -> Self {
        let (_, capacity_percent) = GATHER_SAMPLING[GATHER_SAMPLING.len() - 1];
        let max_shared_bytes = tuning.get_max_shared_bytes();
        let mut group_threads = MAX_BLOCK_THREADS;
        while compute_group_shared_bytes(
            tuning,
            group_threads,
            group_threads * GATHER_ITEMS_PER_THREAD,
            group_threads.min(policy::MAX_BUCKETS),
        ) > max_shared_bytes
        {
            group_threads /= 2;
        }
        // A leaf's block has a thread for each tile and for each bucket.
        let leaf_threads = tuning.large_leaf_threads.min(tuning.for_merge_sort().large_leaf_threads);
        let max_tiles = policy::MAX_BUCKETS.min(leaf_threads);
        let max_buckets = max_tiles.min(group_threads);
        let max_mean_leaf_len = tuning.limits.leaf_capacity * 100 / capacity_percent;
        let max_len = policy::GATHER_MAX_LEN
            .min(max_buckets * max_mean_leaf_len)
            .min(max_tiles * group_threads * GATHER_ITEMS_PER_THREAD);
        Self { group_threads, max_buckets, max_tiles, max_mean_leaf_len, max_len }
    }
}

/// The dynamic shared memory of a `group_tiles` block: the tile and, for pairs, each warp's 16-bit counters.
pub(super) fn compute_group_shared_bytes(
    tuning: &Tuning,
    thread_count: usize,
    tile_len: usize,
    bucket_count: usize,
) -> usize {
    let counter_count = if tuning.record.is_pair() { thread_count / WARP_THREADS * bucket_count } else { 0 };
    tile_len * tuning.record.get_total_bytes() + counter_count * size_of::<u16>()
}
