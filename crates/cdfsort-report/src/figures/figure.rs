//! [`Figure`], and the limits and labels that several figures use.

use crate::{
    analysis::{DataPoint, Group, format_seed_count},
    plot::Canvas,
    text::{collect_unique, format_count, format_size},
};

/// The minimum number of x values for a figure against size, threads or a shape parameter.
pub const MIN_SWEEP_LENGTH: usize = 3;
/// The maximum number of cdfsort variants that are plotted together with the peers.
pub const MAX_VARIANTS_WITH_PEERS: usize = 3;

/// A figure before it is numbered and saved.
pub struct Figure {
    pub file_stem: String,
    pub caption: String,
    pub pages: Vec<Canvas>,
}

/// The caption's sentence on the error bars of `points`.
pub fn describe_error_bars<'p>(points: impl IntoIterator<Item = &'p DataPoint<'p>>) -> String {
    format!(
        "Error bars are 95% intervals from {}; where none is visible, it is narrower than the marker or there were \
         too few repetitions.",
        format_seed_count(points)
    )
}

/// Formats a panel title such as "u64, n = 2²⁸", with non-breaking spaces.
pub fn format_type_and_size(key_type: &str, size: u64) -> String {
    format!("{key_type}, n\u{a0}=\u{a0}{}", format_size(size))
}

/// The name of the only one of `points`, or else their count, such as "12 inputs".
pub fn format_inputs(points: &[&DataPoint]) -> String {
    if let [point] = points { point.display_name.clone() } else { format_count(points.len(), "input") }
}

/// The labels of the peers that were fastest on any of `points`, joined with "or".
pub fn format_fastest_peers(group: &Group, points: &[&DataPoint]) -> String {
    collect_unique(points.iter().filter_map(|point| Some(group.format_label(point.comparison?.peer_index))))
        .join(" or ")
}
