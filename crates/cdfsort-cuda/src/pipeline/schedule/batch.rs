//! Schedules the passes below the root. The device plans their nodes, within limits that fix the launches' grids.

use super::{Schedule, wave::WaveShape};
use crate::{
    pipeline::{
        arguments::{Argument, BatchLimits, DenseLimits, TrainPlan},
        kernels::KernelId,
        policy,
        scratch::{MAX_WAVES, count_bucket_slack_granules, count_max_buckets},
        tuning::{MAX_BLOCK_THREADS, Tuning, WARP_THREADS, WINDOW_SPANS},
    },
    queue::LaunchConfig,
};
use cdfsort_model::{Stage, plan::MIN_FANOUT, sample};

/// More than any input with the usual capacities needs. Lowered capacities leave the rest to `finish_sort`.
const MAX_BATCHES: usize = 32;

/// The nodes that a batch has if the models split the keys evenly.
#[derive(Clone, Copy)]
struct ExpectedBatch {
    node_count: usize,
    node_len: usize,
    fanout: usize,
    is_last_pass: bool,
}

impl Schedule<'_> {
    /// The root has `root_fanout` buckets, in the first `root_granules` of the record area.
    pub(super) fn add_batches(&mut self, root_fanout: usize, root_granules: usize) {
        for batch in self.list_expected_batches(root_fanout) {
            self.add_dense_sort(batch.node_len);
            self.add_batch(batch, root_granules);
        }
    }

    fn list_expected_batches(&self, root_fanout: usize) -> Vec<ExpectedBatch> {
        let (tuning, limits) = (self.tuning, &self.tuning.limits);
        let mut batches = Vec::new();
        let mut level_nodes = root_fanout;
        let mut is_last_pass = limits.is_last_pass(self.len, 0);
        while !is_last_pass && batches.len() < MAX_BATCHES {
            // The fan-out is that of `plan/plan_node.cuh`.
            let node_len = self.len.div_ceil(level_nodes);
            is_last_pass = node_len <= limits.max_fanout * get_max_mean_leaf_len(tuning);
            let bucket_len = limits.target_leaf_len * if is_last_pass { 1 } else { limits.max_fanout };
            let fanout = node_len.div_ceil(bucket_len).clamp(MIN_FANOUT, limits.max_fanout);
            // Below the second level, the number of nodes depends on the samples.
            let max_level_nodes =
                if batches.is_empty() { level_nodes } else { level_nodes + level_nodes / 8 };
            let node_count = max_level_nodes.min(self.layout.max_nodes).min(self.layout.max_buckets / fanout);
            let batch = ExpectedBatch { node_count, node_len, fanout, is_last_pass };
            batches.extend(std::iter::repeat_n(batch, max_level_nodes.div_ceil(node_count).min(MAX_BATCHES)));
            level_nodes *= fanout;
        }
        if tuning.is_host_fitted {
            // The host fits two levels.
            batches.truncate(1);
        } else if has_projected_root(tuning) {
            // Frequent keys are usually a small part of the input, and every sort pays for these launches.
            let last_batch = batches.last().copied();
            batches.extend(
                last_batch.map(|batch| ExpectedBatch { node_count: batch.node_count.div_ceil(4), ..batch }),
            );
        }
        batches.truncate(MAX_BATCHES);
        batches
    }

    fn add_dense_sort(&mut self, expected_bucket_len: usize) {
        let tuning = self.tuning;
        let min_len = tuning.limits.max_fanout.pow(2) * policy::DENSE_MIN_KEYS_PER_POTENTIAL_LEAF;
        if !tuning.record.is_keys_only() || !tuning.options.is_guided || self.len < min_len {
            return;
        }
        // The counters are whole rows, of one 32-bit pack for each lane.
        const ROW_BYTES: usize = WARP_THREADS * size_of::<u32>();
        let shared_bytes =
            tuning.get_max_shared_bytes().min(policy::DENSE_COUNTER_BYTES) / ROW_BYTES * ROW_BYTES;
        let max_bucket_len = (expected_bucket_len * policy::DENSE_MAX_BUCKET_LEN_FACTOR)
            .clamp(policy::DENSE_SMALL_BUCKET_LEN, i32::MAX as usize);
        let limits = DenseLimits {
            pack_count: (shared_bytes / size_of::<u32>()) as u32,
            max_bucket_len: max_bucket_len as u32,
        };
        let config = LaunchConfig::new(tuning.device.multiprocessor_count, MAX_BLOCK_THREADS, shared_bytes);
        self.add_launch(KernelId::SortDenseSlices, config, Stage::Leaves, Argument::Dense(limits));
    }

    fn add_batch(&mut self, expected: ExpectedBatch, root_granules: usize) {
        let tuning = self.tuning;
        let limits = self.compute_batch_limits(expected, root_granules);
        let config = LaunchConfig::new(1, WINDOW_SPANS, 0);
        self.add_launch(KernelId::PlanBatch, config, Stage::Train, Argument::Batch(limits));

        let plan = TrainPlan { max_node_count: limits.max_nodes, ..TrainPlan::default() };
        let max_fanout = limits.max_fanout as usize;
        self.add_training(plan, limits.max_sample_count as usize, max_fanout, self.layout.max_tile_states);

        // Rounding a host-fitted fan-out down to a power of two lengthens the leaves.
        let fanout = if tuning.is_host_fitted {
            tuning.choose_fitted_fanout(expected.node_len)
        } else {
            expected.fanout
        };
        let wave = WaveShape {
            block_count: limits.wave_blocks as usize,
            bucket_count: limits.wave_buckets as usize,
            record_count: limits.expected_wave_len as usize,
            max_fanout,
            mean_leaf_len: expected
                .is_last_pass
                .then(|| (expected.node_len / fanout).max(tuning.limits.target_leaf_len)),
            has_short_leaves: false,
            has_oversampling_pass: limits.has_oversampling_pass != 0,
        };
        self.add_waves(&wave, limits.wave_count as usize, limits.stream_count as usize);
    }

    fn compute_batch_limits(&self, expected: ExpectedBatch, root_granules: usize) -> BatchLimits {
        let (tuning, limits) = (self.tuning, &self.tuning.limits);
        let ExpectedBatch { node_count, node_len, fanout, is_last_pass } = expected;
        let may_be_uneven = tuning.is_host_fitted || has_projected_root(tuning);
        let max_fanout = count_max_buckets(tuning, self.len).min(if is_last_pass && !may_be_uneven {
            fanout * policy::FANOUT_HEADROOM_PERCENT / 100
        } else {
            usize::MAX
        });
        let max_sample_count =
            limits.choose_sample_len(self.len, max_fanout, tuning.options.samples_per_bucket);
        let samples_per_bucket = tuning.options.samples_per_bucket.min(max_sample_count / fanout);
        let is_sample_too_small = samples_per_bucket < policy::MIN_SAMPLES_PER_BUCKET_FOR_CAPACITY;

        // Estimate the regions, with a margin for the nodes that have fewer samples per bucket than expected.
        let counted_per_bucket = if is_sample_too_small || tuning.is_host_fitted {
            policy::SAMPLES_PER_BUCKET
        } else {
            samples_per_bucket
        };
        let node_capacity = limits
            .estimate_bucket_capacity(counted_per_bucket as f64, node_len as f64 / counted_per_bucket as f64);
        let count_node_granules = |block_count: usize| {
            let block_count = block_count.min(node_len.div_ceil(tuning.get_tile_records()));
            let granules = node_capacity / tuning.record.get_granule_records()
                + (fanout + 1) * count_bucket_slack_granules(tuning, block_count);
            granules + granules / 64
        };

        // A single wave launches more blocks than are resident, because no other wave overlaps its tail.
        let area_granules = self.layout.granule_count - root_granules;
        let resident_blocks = tuning.count_resident_blocks();
        let single_wave_blocks = policy::SINGLE_WAVE_OVERSUBSCRIPTION * resident_blocks;
        let is_single_wave =
            node_count * count_node_granules(2 * single_wave_blocks.div_ceil(node_count)) <= area_granules;
        let (stream_count, wave_blocks, wave_nodes, wave_count) = if is_single_wave {
            (1, single_wave_blocks, node_count, 1)
        } else {
            let wave_granules = area_granules / policy::WAVE_STREAMS;
            let max_wave_nodes = (wave_granules / count_node_granules(1)).max(1);
            // A wave ends before the first node that does not fit, which leaves about one node's region unused.
            let min_wave_nodes = (wave_granules
                / count_node_granules(2 * resident_blocks.div_ceil(max_wave_nodes)))
            .saturating_sub(1)
            .max(1);
            let wave_count = node_count.div_ceil(min_wave_nodes).clamp(policy::WAVE_STREAMS, MAX_WAVES);
            (policy::WAVE_STREAMS, resident_blocks, max_wave_nodes.min(node_count), wave_count)
        };

        // Each node rounds its fan-out up, and a host-fitted one by up to a third.
        let max_wave_nodes = node_count.min(wave_nodes + 2);
        let node_buckets = fanout + 2 + if tuning.is_host_fitted { fanout / 3 } else { 0 };
        let max_node_buckets = if is_last_pass { node_buckets } else { 2 * node_buckets };
        BatchLimits {
            expected_wave_len: (wave_nodes * node_len) as u64,
            max_nodes: if has_projected_root(tuning) { self.layout.max_nodes } else { node_count } as u32,
            wave_count: wave_count as u32,
            stream_count: stream_count as u32,
            area_offset: root_granules as u32,
            wave_granules: (area_granules / stream_count) as u32,
            wave_blocks: wave_blocks.max(2 * wave_nodes) as u32,
            wave_buckets: (max_wave_nodes * max_node_buckets).max(max_fanout) as u32,
            max_fanout: max_fanout as u32,
            max_sample_count: max_sample_count as u32,
            has_oversampling_pass: (may_be_uneven || is_sample_too_small).into(),
            ..self.create_common_limits(tuning)
        }
    }

    /// The limits that follow from `tuning` and the scratch alone.
    pub(super) fn create_common_limits(&self, tuning: &Tuning) -> BatchLimits {
        let max_sample_len = tuning.limits.max_sample_len;
        BatchLimits {
            max_tile_states: self.layout.max_tile_states as u64,
            max_buckets: self.layout.max_buckets as u32,
            tile_records: tuning.get_tile_records() as u32,
            max_node_blocks: tuning.count_resident_blocks() as u32,
            target_leaf_len: tuning.limits.target_leaf_len as u32,
            max_mean_leaf_len: get_max_mean_leaf_len(tuning) as u32,
            samples_per_bucket: tuning.options.samples_per_bucket.min(max_sample_len) as u32,
            // The selected model and then the default one each get the planned passes, and some more.
            top_bits_depth: 2 * self.params.max_model_depth,
            seed: sample::derive_node_seed(tuning.options.seed, 1, 0),
            ..BatchLimits::default()
        }
    }
}

/// A node that is larger than planned fills its leaves up to this length rather than take another pass.
fn get_max_mean_leaf_len(tuning: &Tuning) -> usize {
    tuning.limits.leaf_capacity / 4 * 3
}

/// Whether the root's model sees only a part of each sort key. All records of a frequent key then share one bucket,
/// which needs exact counts to fit in a wave, and often one more pass.
fn has_projected_root(tuning: &Tuning) -> bool {
    tuning.record.get_sort_key_bytes() > tuning.record.get_word_bytes()
}
