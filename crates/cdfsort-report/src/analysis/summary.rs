//! Speed-ups aggregated over inputs.

use std::fmt;

use super::{DataPoint, format_seed_count};
use crate::{
    stats::{Estimate, VERDICT_MARGIN, Verdict},
    text::{collect_unique, format_count, format_integer, format_list, format_size_range},
};

/// The number of verdicts of each kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct VerdictCounts {
    pub wins: usize,
    pub ties: usize,
    pub losses: usize,
    pub unclear: usize,
}

impl VerdictCounts {
    pub fn get_total(&self) -> usize {
        self.wins + self.ties + self.losses + self.unclear
    }

    /// Formats the counts as "9/1/2/0".
    pub fn format_compact(&self) -> String {
        format!("{}/{}/{}/{}", self.wins, self.ties, self.losses, self.unclear)
    }
}

impl FromIterator<Verdict> for VerdictCounts {
    fn from_iter<I: IntoIterator<Item = Verdict>>(verdicts: I) -> Self {
        let mut counts = Self::default();
        for verdict in verdicts {
            match verdict {
                Verdict::Win => counts.wins += 1,
                Verdict::Tie => counts.ties += 1,
                Verdict::Loss => counts.losses += 1,
                Verdict::Unclear => counts.unclear += 1,
            }
        }
        counts
    }
}

impl fmt::Display for VerdictCounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let clear = [
            format_count(self.wins, "win"),
            format_count(self.ties, "tie"),
            format_count(self.losses, "loss"),
        ];
        let unclear = (self.unclear > 0).then(|| format!("{} unclear", format_integer(self.unclear as u64)));
        f.write_str(&format_list(clear.into_iter().chain(unclear)))
    }
}

/// The speed-ups of one key type and size, aggregated over datasets.
pub struct SpeedupSummary<'p> {
    pub key_type: &'p str,
    /// The formatted size, or the range of sizes if each dataset has a different one.
    pub size_label: String,
    pub geometric_mean: Estimate,
    pub min_speedup: f64,
    /// The marked name of the dataset with `min_speedup`.
    pub min_speedup_input: String,
    /// The number of seeds of each dataset, such as "3 seeds".
    pub seed_label: String,
    /// The number of datasets on which cdfsort fitted no model.
    pub no_model_count: usize,
    pub verdict_counts: VerdictCounts,
}

/// Returns one summary for each key type and size, over the `points` that `get_speedup` has a value for.
///
/// Within a key type, the points that share neither their size nor their dataset with another point, as is
/// typical of files, are pooled in one summary.
pub fn summarize_speedups<'p>(
    points: &[&'p DataPoint],
    get_speedup: impl Fn(&DataPoint) -> Option<Estimate>,
) -> Vec<SpeedupSummary<'p>> {
    let measured: Vec<_> = points.iter().filter_map(|&point| Some((point, get_speedup(point)?))).collect();
    // The key type and size, with `None` as the size of pooled points.
    let classify_point = |point: &'p DataPoint| {
        let related = measured.iter().filter(|(other, _)| {
            other.key_type == point.key_type && (other.size == point.size || other.dataset == point.dataset)
        });
        (point.key_type, (related.count() > 1).then_some(point.size))
    };
    let classes: Vec<_> = measured.iter().map(|&(point, _)| classify_point(point)).collect();
    let summarize_class = |class @ (key_type, _): (&'p str, Option<u64>)| {
        let members =
            measured.iter().zip(&classes).filter(|(_, other)| **other == class).map(|(member, _)| member);
        let speedups: Vec<_> = members.clone().map(|&(_, speedup)| speedup).collect();
        let (min_point, min_speedup) =
            members.clone().min_by(|(_, a), (_, b)| a.value.total_cmp(&b.value))?;
        Some(SpeedupSummary {
            key_type,
            seed_label: format_seed_count(members.clone().map(|&(point, _)| point)),
            no_model_count: members.clone().filter(|(point, _)| point.has_no_model).count(),
            size_label: format_size_range(members.map(|(point, _)| point.size)),
            geometric_mean: Estimate::from_geometric_mean(&speedups),
            min_speedup: min_speedup.value,
            min_speedup_input: min_point.format_marked_name(),
            verdict_counts: speedups.iter().map(|speedup| speedup.to_verdict(VERDICT_MARGIN)).collect(),
        })
    };
    collect_unique(classes.iter().copied()).into_iter().filter_map(summarize_class).collect()
}
