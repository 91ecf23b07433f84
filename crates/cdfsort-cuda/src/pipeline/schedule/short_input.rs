//! Schedules the rank sort or the merge sort.

use super::{Schedule, create_leaf_config};
use crate::{
    pipeline::{
        arguments::{Argument, RankLayout, RunLayout},
        kernels::KernelId,
        policy,
        tuning::{MAX_BLOCK_THREADS, WARP_THREADS},
    },
    queue::LaunchConfig,
};
use cdfsort_model::Stage;

const COPY_BLOCK_THREADS: usize = 256;

impl Schedule<'_> {
    pub(super) fn add_short_input_sort(&mut self) {
        let (tuning, len) = (self.tuning, self.len);
        let ranks_per_block =
            len.div_ceil(tuning.device.multiprocessor_count).max(policy::RANK_SORT_MIN_BLOCK_RECORDS);
        let is_short_enough = len <= policy::RANK_SORT_ITEMS_PER_THREAD * MAX_BLOCK_THREADS
            && ranks_per_block * len <= policy::RANK_SORT_MAX_BLOCK_COMPARISONS;
        if is_short_enough && tuning.options.allows_short_input_sorts && !tuning.uses_full_network {
            self.add_rank_sort(ranks_per_block);
        } else {
            self.add_merge_sort();
        }
    }

    fn add_rank_sort(&mut self, ranks_per_block: usize) {
        let (len, user) = (self.len, self.params.user);
        let is_argsort = user.output_index_bytes != 0;
        let is_in_place =
            !is_argsort && (user.input_keys == user.output_keys || self.tuning.record.is_pair());
        let layout = Argument::Rank(RankLayout {
            len: len as u32,
            ranks_per_block: ranks_per_block as u32,
            is_in_place: is_in_place.into(),
        });
        self.counter_count = 0;
        let config = LaunchConfig::new(
            len.div_ceil(ranks_per_block),
            len.div_ceil(policy::RANK_SORT_ITEMS_PER_THREAD)
                .max(ranks_per_block)
                .next_multiple_of(WARP_THREADS),
            (len + WARP_THREADS) * self.tuning.record.key_bytes,
        );
        self.add_launch(KernelId::SortByRank, config, Stage::Leaves, layout);
        if is_in_place {
            let config = LaunchConfig::new(len.div_ceil(COPY_BLOCK_THREADS), COPY_BLOCK_THREADS, 0);
            self.add_launch(KernelId::CopyRankedRecords, config, Stage::Leaves, layout);
        }
    }

    fn add_merge_sort(&mut self) {
        let (tuning, len) = (self.tuning.for_merge_sort(), self.len);
        let run_len = if tuning.options.allows_short_input_sorts {
            len.div_ceil(policy::MAX_RUNS).next_multiple_of(WARP_THREADS).max(policy::MIN_RUN_LEN)
        } else {
            len
        };
        let run_count = len.div_ceil(run_len);
        let layout = Argument::Runs(RunLayout { len: len as u32, run_len: run_len as u32 });
        self.counter_count = run_count;
        let config = create_leaf_config(&tuning, run_count, tuning.count_leaf_threads(run_len));
        self.add_launch(KernelId::SortRuns, config, Stage::Leaves, layout);
        if run_count > 1 {
            let config = LaunchConfig::new(len.div_ceil(WARP_THREADS), run_count * WARP_THREADS, 0);
            self.add_launch(KernelId::MergeRuns, config, Stage::Leaves, layout);
        }
    }
}
