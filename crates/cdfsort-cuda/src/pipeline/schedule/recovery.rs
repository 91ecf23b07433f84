//! Schedules `finish_sort`, which sorts whatever the earlier launches have left.

use super::Schedule;
use crate::{
    pipeline::{
        arguments::{Argument, BatchLimits, RecoveryLimits},
        kernels::KernelId,
        policy::SINGLE_WAVE_OVERSUBSCRIPTION,
        scratch::{count_max_buckets, count_recovery_slack_granules},
    },
    queue::LaunchConfig,
};
use cdfsort_model::Stage;

impl Schedule<'_> {
    /// Roots use the first `root_granules` of the record area, and the other nodes the rest.
    pub(super) fn add_recovery(&mut self, root_granules: usize) {
        let tuning = &self.tuning.for_recovery();
        let block_count = tuning.count_resident_blocks();
        let wave_granules = self.layout.granule_count - root_granules;
        let max_wave_len = (wave_granules - count_recovery_slack_granules(tuning, self.len))
            * tuning.record.get_granule_records();
        let batch = BatchLimits {
            expected_wave_len: max_wave_len as u64,
            max_nodes: self.layout.max_nodes as u32,
            wave_count: 1,
            stream_count: 1,
            area_offset: root_granules as u32,
            wave_granules: wave_granules as u32,
            wave_blocks: (SINGLE_WAVE_OVERSUBSCRIPTION * block_count) as u32,
            wave_buckets: self.layout.max_buckets as u32,
            max_fanout: count_max_buckets(tuning, self.len) as u32,
            max_sample_count: tuning.limits.max_sample_len as u32,
            has_oversampling_pass: 1,
            is_recovery: 1,
            ..self.create_common_limits(tuning)
        };
        let limits = Argument::Recovery(RecoveryLimits { batch, max_wave_len: max_wave_len as u64 });
        let config = LaunchConfig::new(
            block_count,
            tuning.policy.partition_block_threads,
            tuning.compute_recovery_shared_bytes(),
        );
        self.add_launch(KernelId::FinishSort, config, Stage::Partition, limits).params.max_leaf_capacity =
            tuning.limits.leaf_capacity as u32;
    }
}
