//! The measurements of one setting.

use std::collections::HashMap;

use super::{
    DataPoint, Measurement, PeerComparison, Setting, case_rows::CaseRows, describe_absent_contenders,
};
use crate::{
    stats::{Estimate, VERDICT_MARGIN},
    store::{CDFSORT_CONTENDER, Case, Input},
    text::{Unit, collect_unique},
};

/// The model that cdfsort uses unless another is named.
pub const DEFAULT_MODEL: &str = "tree";
/// The default model without interpolation, in the partition and in guided leaves.
const CONTROL_MODEL: &str = "tree-step";

/// A peer, or one variant of cdfsort.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Series<'a> {
    pub contender: &'a str,
    pub model: &'a str,
    pub backend: &'a str,
    /// Whether the leaf sort is `network` rather than `guided`.
    pub has_network_leaves: bool,
}

impl<'a> Series<'a> {
    fn from_case(case: &'a Case) -> Self {
        let Case { contender, model, backend, leaf_sort, .. } = case;
        Self { contender, model, backend, has_network_leaves: leaf_sort == "network" }
    }

    pub fn is_cdfsort(&self) -> bool {
        self.contender == CDFSORT_CONTENDER
    }

    /// The variant's name for cdfsort, and the contender's name for a peer.
    pub fn format_name(&self) -> String {
        match (self.is_cdfsort() && !self.model.is_empty(), self.has_network_leaves) {
            (true, true) => format!("{} with network leaves", self.model),
            (true, false) => self.model.to_owned(),
            (false, _) => self.contender.to_owned(),
        }
    }
}

/// Two variants of cdfsort that differ in a known feature.
pub struct Ablation {
    pub feature: &'static str,
    /// A sentence on what differs between the two, and so on what their ratio can show.
    pub scope: &'static str,
    /// The index of the series with the feature.
    pub enabled_index: usize,
    /// The index of the series without it.
    pub disabled_index: usize,
}

/// Everything measured in one setting.
pub struct Group<'a> {
    pub setting: Setting<'a>,
    /// cdfsort's variants come first.
    pub series: Vec<Series<'a>>,
    /// The index of the variant that is compared with the peers: the default if it ran, and otherwise the first.
    /// Selecting the fastest would bias the comparison.
    pub primary_index: Option<usize>,
    /// Ordered by key type, then by ascending size.
    pub points: Vec<DataPoint<'a>>,
    pub throughput_unit: Unit,
}

impl<'a> Group<'a> {
    /// `input_rows` is keyed by dataset, key type and size.
    pub(super) fn new(
        setting: Setting<'a>,
        cases: &[&CaseRows<'a>],
        display_names: &HashMap<&str, String>,
        input_rows: &HashMap<(&'a str, &'a str, u64), Vec<&'a Input>>,
    ) -> Self {
        let mut series = collect_unique(cases.iter().map(|rows| Series::from_case(rows.case)));
        series.sort_by_key(|series| !series.is_cdfsort());
        let default_index =
            series.iter().position(|series| series.is_cdfsort() && series.format_name() == DEFAULT_MODEL);
        let primary_index = default_index.or_else(|| series.iter().position(Series::is_cdfsort));

        let mut point_indices = HashMap::new();
        let mut points = Vec::new();
        for rows in cases {
            let case = rows.case;
            let point_id @ (dataset, key_type, size) = (&*case.dataset, &*case.key, case.n);
            let point_index = *point_indices.entry(point_id).or_insert_with(|| {
                points.push(DataPoint {
                    dataset,
                    display_name: display_names[dataset].clone(),
                    key_type,
                    size,
                    input_rows: input_rows.get(&point_id).cloned().unwrap_or_default(),
                    measurements: Vec::new(),
                    comparison: None,
                    has_no_model: false,
                });
                points.len() - 1
            });
            points[point_index].measurements.push(Measurement {
                series_index: series
                    .iter()
                    .position(|other| *other == Series::from_case(case))
                    .unwrap_or_default(),
                times: rows.times.clone(),
                keys_per_second: rows.times.estimate_median().to_reciprocal().scale_by(size as f64),
                stage_rows: rows.stage_rows.clone(),
                model_rows: rows.model_rows.clone(),
            });
        }
        for point in &mut points {
            point.measurements.sort_by_key(|measurement| measurement.series_index);
            point.comparison =
                primary_index.and_then(|index| compare_with_fastest_peer(point, &series, index));
            let primary = primary_index.and_then(|index| point.find_measurement(index));
            point.has_no_model = primary.is_some_and(|Measurement { stage_rows, .. }| {
                !stage_rows.is_empty() && stage_rows.iter().all(|row| row.nodes == 0)
            });
        }
        let key_types = collect_unique(points.iter().map(|point| point.key_type));
        points.sort_by_key(|point| {
            (key_types.iter().position(|&key_type| key_type == point.key_type), point.size)
        });
        let measurements = points.iter().flat_map(|point| &point.measurements);
        let max_throughput =
            measurements.map(|measurement| measurement.keys_per_second.value).fold(0.0, f64::max);
        Self {
            setting,
            series,
            primary_index,
            points,
            throughput_unit: Unit::from_max_throughput(max_throughput),
        }
    }

    /// The number of cdfsort's variants.
    pub fn count_variants(&self) -> usize {
        self.series.iter().filter(|series| series.is_cdfsort()).count()
    }

    pub fn get_series(&self, measurement: &Measurement) -> &Series<'a> {
        &self.series[measurement.series_index]
    }

    /// The label of a series in legends and tables, such as "cdfsort", "cdfsort rmi" or "std (CPU)".
    pub fn format_label(&self, series_index: usize) -> String {
        let series = &self.series[series_index];
        let name = series.format_name();
        let is_only_default = name == DEFAULT_MODEL && self.count_variants() == 1;
        match series.is_cdfsort() {
            true if name == CDFSORT_CONTENDER || is_only_default => CDFSORT_CONTENDER.to_owned(),
            true => format!("{CDFSORT_CONTENDER} {name}"),
            false if series.backend == self.setting.backend => name,
            false => format!("{name} ({})", series.backend.to_uppercase()),
        }
    }

    /// The label of the series at [`Self::primary_index`].
    pub fn format_primary_label(&self) -> String {
        self.primary_index.map_or_else(|| CDFSORT_CONTENDER.to_owned(), |index| self.format_label(index))
    }

    /// A suffix such as ", cdfsort as rmi" if the primary series is not the default variant; otherwise empty.
    pub fn format_variant_suffix(&self) -> String {
        let name = self.primary_index.map(|index| self.series[index].format_name());
        let non_default = name.filter(|name| name != DEFAULT_MODEL && name != CDFSORT_CONTENDER);
        non_default.map_or_else(String::new, |name| format!(", cdfsort as {name}"))
    }

    /// The throughput of `measurement` in [`Self::throughput_unit`].
    pub fn get_throughput(&self, measurement: &Measurement) -> Estimate {
        measurement.keys_per_second.scale_by(1.0 / self.throughput_unit.scale)
    }

    /// The throughput of a series at `point` in [`Self::throughput_unit`], if it ran there.
    pub fn find_throughput(&self, point: &DataPoint, series_index: usize) -> Option<Estimate> {
        Some(self.get_throughput(point.find_measurement(series_index)?))
    }

    /// [`describe_absent_contenders`] for `points` of this group.
    pub fn describe_absent_contenders(&self, points: &[&DataPoint]) -> String {
        describe_absent_contenders(points.iter().map(|&point| (self, point)))
    }

    /// The point with the largest size for each dataset and key type.
    pub fn select_largest_points(&self) -> Vec<&DataPoint<'a>> {
        // Points are in ascending order of size, so the last insertion for each map key is the maximum.
        let max_sizes: HashMap<_, _> =
            self.points.iter().map(|point| ((point.dataset, point.key_type), point.size)).collect();
        self.points.iter().filter(|point| max_sizes[&(point.dataset, point.key_type)] == point.size).collect()
    }

    /// Whether `measurement` has an explicit sample size, and its variant ran at `point` with another one too.
    pub fn is_sample_size_variation(&self, point: &DataPoint, measurement: &Measurement) -> bool {
        measurement.model_rows.first().is_some_and(|row| {
            let first_rows = point.measurements.iter().filter_map(|other| other.model_rows.first());
            row.variant != self.get_series(measurement).model
                && first_rows.filter(|other| other.variant == row.variant).count() > 1
        })
    }

    /// The ablations for which both series ran on a common input.
    pub fn find_ablations(&self) -> Vec<Ablation> {
        let find_variant = |model: &str, has_network_leaves| {
            self.series.iter().position(|series| {
                series.is_cdfsort()
                    && series.model == model
                    && series.has_network_leaves == has_network_leaves
            })
        };
        let primary_model = self.primary_index.map_or(DEFAULT_MODEL, |index| self.series[index].model);
        let candidates = [
            (
                "partition model",
                "Both sort their leaves with the full network, so only the partition's model differs. That includes \
                 its number of knots, and so its cost of training and search, as well as interpolation.",
                find_variant(DEFAULT_MODEL, true).zip(find_variant(CONTROL_MODEL, true)),
            ),
            (
                "guided leaves",
                "Only the leaf sort differs. The full network is not the fastest sort without prediction, so this \
                 does not measure prediction alone.",
                find_variant(primary_model, false).zip(find_variant(primary_model, true)),
            ),
            (
                "partition model and leaves",
                "The partition's model and the leaf sort both differ, so the ratio cannot be attributed to either.",
                find_variant(DEFAULT_MODEL, false).zip(find_variant(CONTROL_MODEL, false)),
            ),
        ];
        let points = self.select_largest_points();
        let ablations = candidates.into_iter().filter_map(|(feature, scope, indices)| {
            let (enabled_index, disabled_index) = indices?;
            let has_both = |point: &&DataPoint| {
                point.find_measurement(enabled_index).is_some()
                    && point.find_measurement(disabled_index).is_some()
            };
            points.iter().any(has_both).then_some(Ablation { feature, scope, enabled_index, disabled_index })
        });
        ablations.collect()
    }
}

fn compare_with_fastest_peer(
    point: &DataPoint,
    series: &[Series],
    primary_index: usize,
) -> Option<PeerComparison> {
    let peers =
        point.measurements.iter().filter(|measurement| !series[measurement.series_index].is_cdfsort());
    let peer_index =
        peers.max_by(|a, b| a.keys_per_second.value.total_cmp(&b.keys_per_second.value))?.series_index;
    let speedup = point.estimate_speedup(primary_index, peer_index)?;
    Some(PeerComparison { peer_index, speedup, verdict: speedup.to_verdict(VERDICT_MARGIN) })
}
