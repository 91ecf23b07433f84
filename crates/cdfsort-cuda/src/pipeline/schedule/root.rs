//! Plans and schedules the first partition pass. Its one node is the whole input, so the host can plan it.

use super::{Schedule, wave::WaveShape};
use crate::{
    Job,
    pipeline::{
        arguments::{Argument, TrainPlan},
        descriptors::{NO_FITTED_NODE, Node, Span},
        kernels::KernelId,
        policy::{
            FEW_LEAVES_FANOUT_PERCENT, FEW_LEAVES_HEADROOM_PERCENT, MAX_OVERSAMPLES_PER_BUCKET,
            MIN_OVERSAMPLES_PER_BUCKET, MIN_SAMPLES_PER_BUCKET_FOR_CAPACITY, SAMPLES_PER_BUCKET,
        },
        scratch::{count_bucket_slack_granules, count_root_blocks},
        tuning::Tuning,
    },
    queue::LaunchConfig,
};
use cdfsort_model::{Stage, sample};
use cudarc::driver::sys::CUdeviceptr;

const SAMPLING_BLOCK_THREADS: usize = 256;

/// The whole input, in the user buffers.
pub(in crate::pipeline) fn create_root_span(tuning: &Tuning, len: usize) -> Span {
    Span {
        hi: (u128::MAX >> (128 - 8 * tuning.record.get_sort_key_bytes())).into(),
        len: len as u64,
        fitted_node: if tuning.is_host_fitted { 0 } else { NO_FITTED_NODE },
        ..Span::default()
    }
}

pub(in crate::pipeline) fn choose_root_fanout(tuning: &Tuning, len: usize) -> usize {
    let limits = &tuning.limits;
    if !limits.is_last_pass(len, 0) {
        return limits.choose_fanout(len);
    }
    if tuning.is_host_fitted {
        return tuning.choose_fitted_fanout(len);
    }
    // Smaller leaves occupy multiprocessors that would otherwise be idle.
    let regular_fanout = limits.choose_last_pass_fanout(len);
    (regular_fanout * FEW_LEAVES_FANOUT_PERCENT / 100)
        .min(tuning.device.multiprocessor_count)
        .clamp(regular_fanout, limits.max_fanout)
}

/// The one launch that draws `sample_count` words from the keys of `job` to the start of the record area.
pub(in crate::pipeline) fn schedule_sampling<'a>(
    tuning: &'a Tuning,
    job: &Job,
    scratch: CUdeviceptr,
    sample_count: usize,
) -> Schedule<'a> {
    let mut schedule = Schedule::without_launches(tuning, job, scratch);
    let root = Node { sample_count: sample_count as u32, ..schedule.plan_root() };
    let config = LaunchConfig::new(sample_count.div_ceil(SAMPLING_BLOCK_THREADS), SAMPLING_BLOCK_THREADS, 0);
    schedule.add_launch(KernelId::DrawRootSample, config, Stage::Train, Argument::Root(root));
    schedule
}

impl Schedule<'_> {
    /// Returns the root's plan.
    pub(super) fn add_root_pass(&mut self) -> Node {
        let (tuning, len) = (self.tuning, self.len);
        let root = self.plan_root();
        let bucket_count = root.bucket_count as usize;
        let tile_state_count = tuning.count_max_tiles(len) * bucket_count;
        let plan =
            TrainPlan { root, root_tile_state_count: tile_state_count as u64, is_root: 1, max_node_count: 1 };
        self.params.reads_user_buffers = 1;
        self.add_training(plan, root.sample_count as usize, bucket_count, tile_state_count);

        // `sort_large_leaves` takes all leaves if each can have its own multiprocessor, or if another pass follows and
        // leaves are rare. Quantiles make leaves so even that its variant with half the capacity usually suffices.
        let has_few_leaves = bucket_count <= tuning.device.multiprocessor_count;
        let max_expected_len = len / bucket_count * FEW_LEAVES_HEADROOM_PERCENT / 100;
        let wave = WaveShape {
            block_count: root.block_count as usize,
            bucket_count,
            record_count: len,
            max_fanout: bucket_count,
            mean_leaf_len: (!has_few_leaves && tuning.limits.is_last_pass(len, 0))
                .then_some(len / bucket_count),
            has_short_leaves: has_few_leaves
                && !tuning.is_host_fitted
                && max_expected_len <= tuning.for_merge_sort().limits.leaf_capacity,
            has_oversampling_pass: root.oversample_count != 0,
        };
        self.add_waves(&wave, 1, 1);
        self.params.reads_user_buffers = 0;
        root
    }

    /// Plans the root, with the cheapest method of sizing its buckets whose region fits.
    fn plan_root(&self) -> Node {
        let (tuning, len) = (self.tuning, self.len);
        let bucket_count = choose_root_fanout(tuning, len);
        let sample_count =
            tuning.limits.choose_sample_len(len, bucket_count, tuning.options.samples_per_bucket);
        let block_count = count_root_blocks(tuning, len);
        // The region, if the buckets are sized from `counted_records` of the records.
        let count_region_granules = |counted_records: usize| {
            let bucket_capacity = tuning.limits.estimate_bucket_capacity(
                counted_records as f64 / bucket_count as f64,
                len as f64 / counted_records as f64,
            );
            // Add one, because `bucket_capacity` is rounded down and the kernel sums unrounded capacities.
            let capacity = if counted_records < len { bucket_count * (bucket_capacity + 1) } else { len };
            capacity / tuning.record.get_granule_records()
                + bucket_count * count_bucket_slack_granules(tuning, block_count)
        };

        let max_granules = self.layout.granule_count - self.layout.min_wave_granules;
        let is_last_pass = tuning.limits.is_last_pass(len, 0);
        let large_oversample_count = (len / 256)
            .clamp(MIN_OVERSAMPLES_PER_BUCKET * bucket_count, MAX_OVERSAMPLES_PER_BUCKET * bucket_count);
        // If the region takes at most half the scratch, the next pass still fits in one wave.
        let is_small = 2 * count_region_granules(sample_count) <= self.layout.granule_count;
        let can_skip_oversampling = (is_last_pass || is_small)
            && !tuning.is_host_fitted
            && sample_count >= MIN_SAMPLES_PER_BUCKET_FOR_CAPACITY * bucket_count;
        // The candidates for `oversample_count`, cheapest first. The last resort is to count every record.
        let (oversample_count, region_granules) = [
            (can_skip_oversampling, 0),
            (is_last_pass, SAMPLES_PER_BUCKET * bucket_count),
            (true, large_oversample_count),
            (true, 4 * large_oversample_count),
        ]
        .into_iter()
        .filter(|&(is_allowed, count)| is_allowed && count < len)
        .map(|(_, count)| (count, count_region_granules(if count == 0 { sample_count } else { count })))
        .find(|&(_, region_granules)| region_granules <= max_granules)
        .unwrap_or((len, count_region_granules(len)));
        Node {
            span: create_root_span(tuning, len),
            oversample_count: oversample_count as u64,
            region_granules: region_granules as u32,
            bucket_count: bucket_count as u32,
            block_count: block_count as u32,
            sample_count: sample_count as u32,
            seed: sample::derive_node_seed(tuning.options.seed, 0, 0),
            ..Node::default()
        }
    }
}
