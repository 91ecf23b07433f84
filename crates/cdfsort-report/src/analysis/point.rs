//! The measurements of every contender on one dataset, key type and size.

use super::NO_MODEL_MARKER;
use crate::{
    stats::{Estimate, Sample, Verdict, compute_median},
    store::{Input, ModelQuality, Stages},
    text::collect_unique,
};

/// The results of one series at one [`DataPoint`], over all seeds and repetitions.
pub struct Measurement<'a> {
    /// The index in [`Group::series`](super::Group::series).
    pub series_index: usize,
    /// Elapsed times in seconds.
    pub times: Sample,
    pub keys_per_second: Estimate,
    pub stage_rows: Vec<&'a Stages>,
    pub model_rows: Vec<&'a ModelQuality>,
}

impl Measurement<'_> {
    pub fn has_model_rows(&self) -> bool {
        !self.model_rows.is_empty()
    }

    /// The median over seeds of one statistic of `model_rows`.
    pub fn compute_model_median(&self, get_statistic: impl Fn(&ModelQuality) -> f64) -> f64 {
        compute_median(self.model_rows.iter().map(|row| get_statistic(row)))
    }
}

/// cdfsort's result against the fastest peer, which is any contender other than cdfsort.
#[derive(Clone, Copy)]
pub struct PeerComparison {
    /// The peer's index in [`Group::series`](super::Group::series).
    pub peer_index: usize,
    pub speedup: Estimate,
    pub verdict: Verdict,
}

/// One dataset, key type and size within a group. Reports call it a case.
pub struct DataPoint<'a> {
    pub dataset: &'a str,
    /// `dataset`, escaped and truncated.
    pub display_name: String,
    pub key_type: &'a str,
    /// The number of keys.
    pub size: u64,
    /// One row for each seed.
    pub input_rows: Vec<&'a Input>,
    /// In ascending order of series index.
    pub measurements: Vec<Measurement<'a>>,
    /// `None` unless both cdfsort and a peer ran.
    pub comparison: Option<PeerComparison>,
    /// Whether the stage rows show that cdfsort's primary variant fitted no model, for any seed.
    pub has_no_model: bool,
}

impl<'a> DataPoint<'a> {
    pub fn find_measurement(&self, series_index: usize) -> Option<&Measurement<'a>> {
        self.measurements.iter().find(|measurement| measurement.series_index == series_index)
    }

    /// The speed-up of one series over another, if both ran.
    pub fn estimate_speedup(&self, series_index: usize, baseline_index: usize) -> Option<Estimate> {
        let times = &self.find_measurement(series_index)?.times;
        Some(times.estimate_speedup_over(&self.find_measurement(baseline_index)?.times))
    }

    /// cdfsort's speed-up over the fastest peer.
    pub fn get_peer_speedup(&self) -> Option<Estimate> {
        Some(self.comparison?.speedup)
    }

    /// `display_name`, with [`NO_MODEL_MARKER`] if cdfsort fitted no model.
    pub fn format_marked_name(&self) -> String {
        format!("{}{}", self.display_name, if self.has_no_model { NO_MODEL_MARKER } else { "" })
    }

    /// The smallest number of seeds of any measurement.
    pub fn count_seeds(&self) -> usize {
        self.measurements.iter().map(|measurement| measurement.times.count_seeds()).min().unwrap_or(0)
    }

    pub fn get_type_and_size(&self) -> (&'a str, u64) {
        (self.key_type, self.size)
    }

    pub fn is_in_standard_suite(&self) -> bool {
        self.input_rows.iter().any(|input| input.suite == "standard")
    }

    pub fn is_file(&self) -> bool {
        self.input_rows.iter().any(|input| input.is_file())
    }

    /// The median over seeds of one statistic of `input_rows`, or NaN if no finite value is stored.
    pub fn compute_input_median(&self, get_statistic: fn(&Input) -> f64) -> f64 {
        compute_median(
            self.input_rows.iter().map(|input| get_statistic(input)).filter(|value| value.is_finite()),
        )
    }
}

/// The number of distinct datasets in `points`.
pub fn count_datasets<'p>(points: impl IntoIterator<Item = &'p DataPoint<'p>>) -> usize {
    collect_unique(points.into_iter().map(|point| point.dataset)).len()
}
