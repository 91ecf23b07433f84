//! The size and layout of a sort's device scratch.
//!
//! The counters come first, and then the record area. The root pass writes its buckets to the front of that area, and
//! the waves of later passes reuse the rest. The arrays of spans, nodes and buckets follow.

use super::{
    descriptors::{
        BUCKET_REGION_BYTES, CONTROL_BYTES, Counters, FittedNode, KernelParams, LEAF_TASK_BYTES, Node,
        NodeState, Span, WAVE_BYTES,
    },
    fit::count_fit_samples,
    policy::{FEW_LEAVES_FANOUT_PERCENT, MAX_RUNS, RECORDS_PER_REMAINDER_RECORD},
    route::Route,
    tuning::{MAX_TASK_RECORDS, Tuning, WINDOW_SPANS},
};
use crate::{
    Error, Result,
    driver::{ALIGNMENT_BYTES, align_up},
};
use cudarc::driver::sys::CUdeviceptr;

/// From this length on, the scratch is 1.5 times the size of the records. Below, partition passes take up to 5 times,
/// which avoids extra waves and the oversampling pass.
const MIN_LEN_FOR_COMPACT_SCRATCH: usize = 1 << 27;
/// The bias that `partition/unstable.cuh` adds to granule offsets.
pub(super) const SCATTER_OFFSET_BIAS: usize = 1 << 16;
/// Kernels address granules in 32 bits, with that bias.
const MAX_GRANULES: usize = u32::MAX as usize - 2 * SCATTER_OFFSET_BIAS;
/// The maximum waves in a batch.
pub(super) const MAX_WAVES: usize = 32;
/// Holds a `Control`, or the `Counters` of each run of the merge sort.
const HEADER_BYTES: usize = (MAX_RUNS * size_of::<Counters>()).next_multiple_of(ALIGNMENT_BYTES);
const _: () = assert!(CONTROL_BYTES <= HEADER_BYTES);

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct ScratchLayout {
    pub total_bytes: usize,
    /// The maximum nodes in a batch.
    pub max_nodes: usize,
    /// The maximum buckets of all nodes in a batch.
    pub max_buckets: usize,
    /// The maximum look-back states of all nodes in a batch.
    pub max_tile_states: usize,
    /// The maximum models that the host fits.
    pub max_fitted_nodes: usize,
    /// The size of the record area.
    pub granule_count: usize,
    /// The minimum part of the record area for the roots.
    pub min_root_granules: usize,
    /// The minimum part of the record area for the waves.
    pub min_wave_granules: usize,
    /// The sizes of the arrays, in the order of [`set_pointers`](Self::set_pointers).
    array_bytes: [usize; 15],
}

/// The granules that a bucket gets beyond its records: one for rounding and, in an unstable pass, enough for the
/// final carries of `block_count` blocks.
pub(super) fn count_bucket_slack_granules(tuning: &Tuning, block_count: usize) -> usize {
    let carry_granules = block_count - block_count / tuning.record.get_granule_records();
    1 + if tuning.record.is_pair() { 0 } else { carry_granules }
}

/// The blocks that partition a root of `len` records.
pub(super) fn count_root_blocks(tuning: &Tuning, len: usize) -> usize {
    len.div_ceil(tuning.get_tile_records()).min(tuning.count_resident_blocks())
}

/// An upper bound on the fan-out of any node of up to `len` records.
pub(super) fn count_max_buckets(tuning: &Tuning, len: usize) -> usize {
    const { assert!(FEW_LEAVES_FANOUT_PERCENT <= 150) };
    (len / tuning.limits.target_leaf_len * 3 / 2 + 4).min(tuning.limits.max_fanout)
}

/// The maximum granules that `finish_sort` needs for a node of up to `len` records, beyond the records themselves.
pub(super) fn count_recovery_slack_granules(recovery: &Tuning, len: usize) -> usize {
    let bucket_count = count_max_buckets(recovery, len);
    let carry_granules =
        bucket_count * (count_bucket_slack_granules(recovery, count_root_blocks(recovery, len)) - 1);
    2 * bucket_count
        + carry_granules.min(len / RECORDS_PER_REMAINDER_RECORD / recovery.record.get_granule_records())
}

/// The bytes of the record area that sampling for a host-fitted model needs: the sample, then the scratch of its sort.
pub(super) fn compute_sampling_bytes(tuning: &Tuning, len: usize) -> [usize; 2] {
    let sample_count = count_fit_samples(tuning, len);
    let sort_bytes = ScratchLayout::new(&tuning.for_sample().0, sample_count).total_bytes;
    [align_up(sample_count * tuning.record.get_word_bytes()), sort_bytes]
}

impl ScratchLayout {
    pub fn new(tuning: &Tuning, len: usize) -> Self {
        let record = tuning.record;
        let route = Route::select(tuning, len);
        if route == Route::ShortInput {
            return Self { total_bytes: HEADER_BYTES + len * record.get_total_bytes(), ..Self::default() };
        }
        let recovery = &tuning.for_recovery();
        let mut layout = Self::with_arrays(tuning, recovery, len);

        // A wave holds at least a third of the input, so at most two spans are oversized at once.
        let record_granules = len / record.get_granule_records();
        let recovery_slack = count_recovery_slack_granules(recovery, len);
        layout.min_wave_granules = record_granules / 3 + 1 + recovery_slack;
        layout.min_root_granules = record_granules + recovery_slack;
        let mut min_granules = 0;
        let mut budget_bytes = 0;
        if route == Route::Partition {
            let root_slack = count_max_buckets(tuning, len)
                * count_bucket_slack_granules(tuning, count_root_blocks(tuning, len));
            layout.min_root_granules = record_granules + recovery_slack.max(root_slack);
            let budget_records =
                len.saturating_mul(5).min((len.max(MIN_LEN_FOR_COMPACT_SCRATCH) / 2).saturating_mul(3));
            // The budget includes the padding with which the engine aligns the caller's scratch.
            budget_bytes =
                budget_records.saturating_mul(record.get_total_bytes()).saturating_sub(ALIGNMENT_BYTES);
            if tuning.is_host_fitted {
                min_granules = compute_sampling_bytes(tuning, len)
                    .iter()
                    .sum::<usize>()
                    .div_ceil(record.get_granule_bytes());
            }
        }

        // The last term is the padding that aligns the first array.
        let other_bytes = HEADER_BYTES + layout.array_bytes.iter().sum::<usize>() + ALIGNMENT_BYTES;
        let min_bytes = (layout.min_root_granules + layout.min_wave_granules)
            .max(min_granules)
            .saturating_mul(record.get_granule_bytes())
            .saturating_add(other_bytes);
        layout.total_bytes = budget_bytes.max(min_bytes);
        layout.granule_count =
            ((layout.total_bytes - other_bytes) / record.get_granule_bytes()).min(MAX_GRANULES);
        // A `ScatterOffset` in `partition/stable_scatter.cuh` has the width of a tile state.
        let max_tile_records = tuning.get_tile_records().max(recovery.get_tile_records());
        let max_scatter_offset = layout.granule_count * record.get_granule_records() + 2 * max_tile_records;
        assert!(tuning.tile_state_bytes != 4 || max_scatter_offset <= u32::MAX as usize);
        layout
    }

    /// A layout with arrays that serve the passes of both tunings, and no record area.
    fn with_arrays(tuning: &Tuning, recovery: &Tuning, len: usize) -> Self {
        let word_bytes = tuning.record.get_word_bytes();
        // Pending spans are disjoint, and each has exceeded the capacity of some leaf kernel, or is the root.
        let min_leaf_capacity =
            recovery.limits.leaf_capacity.min(tuning.for_merge_sort().limits.leaf_capacity);
        let max_pending_spans = len / min_leaf_capacity + 1;
        let max_nodes = max_pending_spans.min(WINDOW_SPANS);
        let max_leaves = (len / recovery.limits.target_leaf_len * 3 / 2).min(len / 1024 + 4096).min(1 << 19);
        let max_fanout = count_max_buckets(tuning, len).max(count_max_buckets(recovery, len));
        let max_buckets = max_leaves + 2 * max_fanout;
        let count_tile_states = |tuning: &Tuning| {
            (len / tuning.get_tile_records() + max_nodes + 1) * count_max_buckets(tuning, len)
        };
        let max_tile_states = count_tile_states(tuning).max(count_tile_states(recovery));
        let max_fitted_nodes = match tuning.limits.count_passes(len) {
            _ if !tuning.is_host_fitted => 0,
            0 | 1 => 1,
            _ => 1 + max_fanout,
        };
        let array_bytes = [
            max_pending_spans * size_of::<Span>(),
            MAX_WAVES * WAVE_BYTES,
            max_nodes * size_of::<Node>(),
            max_nodes * size_of::<NodeState>(),
            max_buckets * word_bytes,
            max_buckets * size_of::<u64>(),
            max_buckets * BUCKET_REGION_BYTES,
            max_buckets * size_of::<u32>(),
            max_buckets * size_of::<u32>(),
            max_buckets * LEAF_TASK_BYTES,
            (max_buckets + len / MAX_TASK_RECORDS) * LEAF_TASK_BYTES,
            max_tile_states * tuning.tile_state_bytes,
            max_fitted_nodes * size_of::<FittedNode>(),
            max_fitted_nodes * max_fanout * word_bytes,
            max_fitted_nodes * tuning.compute_model_bytes(true),
        ]
        .map(align_up);
        Self { max_nodes, max_buckets, max_tile_states, max_fitted_nodes, array_bytes, ..Self::default() }
    }

    /// Fails if the records need more granules than the kernels can address.
    pub fn check_addressable(&self, tuning: &Tuning) -> Result<()> {
        if self.min_root_granules + self.min_wave_granules <= self.granule_count {
            return Ok(());
        }
        let available = MAX_GRANULES * tuning.record.get_granule_bytes();
        Err(Error::OutOfMemory { needed: self.total_bytes, available })
    }

    /// Stores in `params` the addresses of the parts of the scratch that starts at `base`.
    pub fn set_pointers(&self, tuning: &Tuning, base: CUdeviceptr, params: &mut KernelParams) {
        params.control = base;
        params.scratch = base + HEADER_BYTES as u64;
        let mut next_address =
            params.scratch + align_up(self.granule_count * tuning.record.get_granule_bytes()) as u64;
        [
            params.pending_spans,
            params.wave,
            params.nodes,
            params.node_states,
            params.bucket_starts,
            params.common_low_bits,
            params.bucket_regions,
            params.granule_counts,
            params.remainder_counts,
            params.leaf_tasks,
            params.large_leaf_tasks,
            params.tile_states,
            params.fitted_nodes,
            params.fitted_bucket_starts,
            params.packed_models,
        ] = self.array_bytes.map(|bytes| {
            let address = next_address;
            next_address += bytes as u64;
            address
        });
    }
}
