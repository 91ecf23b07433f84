//! Collects the counters and stage times of a [`Report`].

use cdfsort_model::{Report, Stage};
use std::time::Instant;

/// One thread's report and stage timer.
pub(crate) struct Recorder {
    pub report: Report,
    /// When the current stage started; `None` unless stages are timed.
    stage_start: Option<Instant>,
}

impl Recorder {
    pub fn new(time_stages: bool) -> Self {
        Self { report: Report::default(), stage_start: time_stages.then(Instant::now) }
    }

    /// Adds the time since the previous call, or since `new`, to `stage`.
    pub fn end_stage(&mut self, stage: Stage) {
        if let Some(start) = &mut self.stage_start {
            let now = Instant::now();
            self.report.add_time(stage, now - *start);
            *start = now;
        }
    }

    /// Adds `report`, which accounts for the time since the previous stage ended.
    pub fn merge_report(&mut self, report: &Report) {
        self.report.merge(report);
        self.stage_start = self.stage_start.map(|_| Instant::now());
    }

    /// Counts one sorted leaf of `key_count` keys.
    #[inline]
    pub fn record_leaf(&mut self, key_count: usize, used_full_network: bool) {
        self.report.leaves += 1;
        if used_full_network {
            self.report.full_network_leaves += 1;
            self.report.full_network_keys += key_count as u64;
        }
    }
}
