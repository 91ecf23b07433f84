//! Schedules a gather pass. See `gather/gather_plan.cuh`.

use super::{Schedule, create_leaf_config, create_root_span};
use crate::{
    driver::align_up,
    pipeline::{
        arguments::{Argument, GatherPlan},
        kernels::KernelId,
        policy::{GATHER_ITEMS_PER_THREAD, GATHER_MIN_TILE_LEN, GATHER_SAMPLING},
        route::{GatherLimits, compute_group_shared_bytes},
        tuning::{MAX_BLOCK_THREADS, MAX_RANKS_PER_BLOCK, WARP_THREADS},
    },
    queue::LaunchConfig,
};
use cdfsort_model::{Stage, plan::MIN_FANOUT, sample};

impl Schedule<'_> {
    pub(super) fn add_gather_pass(&mut self) {
        let (tuning, len) = (self.tuning, self.len);
        let limits = GatherLimits::new(tuning);

        // Each kernel gives every multiprocessor the same number of blocks, and as few as its capacity allows.
        let multiprocessor_count = tuning.device.multiprocessor_count;
        let count_blocks = |capacity| len.div_ceil(capacity).next_multiple_of(multiprocessor_count);
        let bucket_count = count_blocks(limits.max_mean_leaf_len).clamp(MIN_FANOUT, limits.max_buckets);
        let max_tile_count =
            count_blocks(limits.group_threads * GATHER_ITEMS_PER_THREAD).min(limits.max_tiles);
        let tile_len = len.div_ceil(max_tile_count).next_multiple_of(WARP_THREADS).max(GATHER_MIN_TILE_LEN);
        let tile_count = len.div_ceil(tile_len);

        // Prefer the narrower networks, and then the smallest sample for which the leaves have enough capacity.
        let leaf_variants = [
            (KernelId::SortShortGatheredLeaves, tuning.for_merge_sort()),
            (KernelId::SortGatheredLeaves, *tuning),
        ];
        let (leaf_kernel, leaf_tuning, samples_per_bucket, leaf_capacity) = leaf_variants
            .into_iter()
            .flat_map(|(kernel, tuning)| {
                GATHER_SAMPLING.map(|(samples, percent)| {
                    (kernel, tuning, samples, len.div_ceil(bucket_count) * percent / 100)
                })
            })
            .find(|(_, tuning, _, capacity)| *capacity <= tuning.limits.leaf_capacity)
            .expect("the route's threshold keeps the mean leaf within the last variant's capacity");
        let leaf_threads = leaf_tuning
            .count_leaf_threads(2 * leaf_capacity)
            .max(bucket_count.max(tile_count).next_multiple_of(WARP_THREADS))
            .min(leaf_tuning.large_leaf_threads);

        let sample_count = bucket_count * samples_per_bucket;
        let ranks_per_block = sample_count.div_ceil(multiprocessor_count).min(MAX_RANKS_PER_BLOCK);
        // These arrays follow the records, in the part of the record area that only `finish_sort` uses.
        let mut next_address = self.params.scratch + align_up(len * tuning.record.get_total_bytes()) as u64;
        let [knot_keys, knot_indices, bucket_lens, run_starts] =
            [tuning.record.key_bytes, size_of::<u32>(), size_of::<u32>(), 0].map(|element_bytes| {
                let address = next_address;
                next_address += align_up(bucket_count * element_bytes) as u64;
                address
            });
        let plan = Argument::Gather(GatherPlan {
            root: create_root_span(tuning, len),
            knot_keys,
            knot_indices,
            bucket_lens,
            run_starts,
            bucket_count: bucket_count as u32,
            samples_per_bucket: samples_per_bucket as u32,
            ranks_per_block: ranks_per_block as u32,
            seed: sample::derive_node_seed(tuning.options.seed, 0, 0),
            tile_len: tile_len as u32,
            tile_count: tile_count as u32,
        });

        let block_threads = sample_count.next_multiple_of(WARP_THREADS).min(MAX_BLOCK_THREADS);
        let config = LaunchConfig::new(sample_count.div_ceil(ranks_per_block), block_threads, 0);
        self.add_launch(KernelId::SelectKnots, config, Stage::Train, plan);
        let shared_bytes = compute_group_shared_bytes(tuning, limits.group_threads, tile_len, bucket_count);
        let config = LaunchConfig::new(tile_count, limits.group_threads, shared_bytes);
        self.add_launch(KernelId::GroupTiles, config, Stage::Partition, plan);
        let config = create_leaf_config(&leaf_tuning, bucket_count, leaf_threads);
        self.add_launch(leaf_kernel, config, Stage::Leaves, plan).params.max_leaf_capacity =
            leaf_tuning.compute_leaf_capacity(leaf_threads) as u32;
    }
}
