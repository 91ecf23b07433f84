//! The launches that train a batch, and that partition its waves and sort their leaves.

use super::{Schedule, create_leaf_config};
use crate::{
    pipeline::{
        arguments::{Argument, TrainPlan},
        descriptors::WAVE_BYTES,
        kernels::KernelId,
        policy::TRAIN_ITEMS_PER_THREAD,
        tuning::{MAX_TASK_RECORDS, WARP_THREADS, count_block_sort_threads},
    },
    queue::{LaunchConfig, MAIN_STREAM, SIDE_STREAM},
};
use cdfsort_model::Stage;

/// The size of CUDA's `uint4`.
const VECTOR_BYTES: usize = 16;

/// The largest wave that a set of launches can run.
pub(super) struct WaveShape {
    pub block_count: usize,
    pub bucket_count: usize,
    pub record_count: usize,
    pub max_fanout: usize,
    /// The length for which `sort_regular_leaves` is sized. Without one, `sort_large_leaves` takes every leaf.
    pub mean_leaf_len: Option<usize>,
    /// Whether `sort_large_leaves` runs in its variant with half the capacity.
    pub has_short_leaves: bool,
    pub has_oversampling_pass: bool,
}

impl Schedule<'_> {
    /// The three counts are upper bounds for the nodes of `plan`.
    pub(super) fn add_training(
        &mut self,
        plan: TrainPlan,
        sample_count: usize,
        fanout: usize,
        tile_state_count: usize,
    ) {
        let tuning = self.tuning;
        let sort_threads = count_block_sort_threads(sample_count, TRAIN_ITEMS_PER_THREAD);
        // `load_shared_node` needs a thread for each 32 bits of a node.
        let block_threads = sort_threads.max(fanout.next_multiple_of(WARP_THREADS)).max(2 * WARP_THREADS);
        let tile_state_vectors = (tile_state_count * tuning.tile_state_bytes).div_ceil(VECTOR_BYTES);
        let clearing_blocks =
            tile_state_vectors.div_ceil(block_threads).min(tuning.device.multiprocessor_count);
        let shared_bytes = tuning.compute_train_shared_bytes(sort_threads);
        let config =
            LaunchConfig::new(plan.max_node_count as usize + clearing_blocks, block_threads, shared_bytes);
        self.add_launch(KernelId::TrainNodes, config, Stage::Train, Argument::Train(plan));
    }

    /// Adds `wave_count` waves, which alternate between `stream_count` streams.
    pub(super) fn add_waves(&mut self, shape: &WaveShape, wave_count: usize, stream_count: usize) {
        // A single wave is bound by launch latency. With several, blocks launched early would occupy multiprocessors
        // that the other stream could use.
        let is_dependent = wave_count == 1 && self.tuning.device.has_dependent_launch();
        let first_launch = self.launches.len();
        for wave_index in 0..wave_count {
            let wave_start = self.launches.len();
            self.add_wave(shape, is_dependent);
            for launch in &mut self.launches[wave_start..] {
                launch.config.is_dependent = is_dependent;
                launch.stream_index = wave_index % stream_count;
                launch.params.wave += (wave_index * WAVE_BYTES) as u64;
            }
        }
        if stream_count > 1 {
            // The side stream's first wave goes first, so that it waits for the training alone.
            let launches_per_wave = (self.launches.len() - first_launch) / wave_count;
            let first_two_waves = &mut self.launches[first_launch..][..2 * launches_per_wave];
            first_two_waves.rotate_left(launches_per_wave);
            first_two_waves[0].awaited_stream = Some(MAIN_STREAM);
            self.awaited_stream = Some(SIDE_STREAM);
        }
    }

    fn add_wave(&mut self, shape: &WaveShape, is_dependent: bool) {
        let (tuning, shared_params) = (self.tuning, self.params);
        let regular_leaf_threads = shape.mean_leaf_len.map(|len| {
            tuning
                .count_leaf_threads(len * tuning.policy.leaf_headroom_percent / 100)
                .min(tuning.policy.leaf_max_block_threads)
                .min(tuning.large_leaf_threads)
        });
        let (large_kernel, large_tuning) = if shape.has_short_leaves {
            (KernelId::SortFewLeaves, tuning.for_merge_sort())
        } else {
            (KernelId::SortLargeLeaves, *tuning)
        };
        self.params.regular_leaf_capacity =
            regular_leaf_threads.map_or(0, |threads| tuning.compute_leaf_capacity(threads)) as u32;
        self.params.max_leaf_capacity = large_tuning.limits.leaf_capacity as u32;

        let mut config = LaunchConfig::new(shape.block_count, tuning.policy.partition_block_threads, 0);
        if shape.has_oversampling_pass {
            self.add_launch(KernelId::OversampleNodes, config, Stage::Train, Argument::None);
        }
        config.shared_bytes = tuning.compute_partition_shared_bytes(shape.max_fanout);
        self.add_launch(KernelId::PartitionNodes, config, Stage::Partition, Argument::None);

        let max_large_tasks = shape.bucket_count + shape.record_count / MAX_TASK_RECORDS;
        let large_blocks = tuning.device.multiprocessor_count.min(max_large_tasks);
        let config = create_leaf_config(&large_tuning, large_blocks, large_tuning.large_leaf_threads);
        self.add_launch(large_kernel, config, Stage::Leaves, Argument::None);
        if let Some(threads) = regular_leaf_threads {
            let config = create_leaf_config(tuning, shape.bucket_count + 1, threads);
            let launch = self.add_launch(KernelId::SortRegularLeaves, config, Stage::Leaves, Argument::None);
            // If it is launched early, it waits for the start signal of `sort_large_leaves`. Otherwise it goes first,
            // because each large leaf waits for a whole multiprocessor, which would delay the regular leaves.
            launch.params.is_launched_early = is_dependent.into();
            if !is_dependent {
                let launch_count = self.launches.len();
                self.launches.swap(launch_count - 2, launch_count - 1);
            }
        }
        self.params = shared_params;
    }
}
