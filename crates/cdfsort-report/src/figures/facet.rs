//! Splits data points into the panels of a chart with one row for each input.

use crate::{
    analysis::{DataPoint, count_datasets},
    plot::RowLabel,
    text::{collect_unique, format_size, join_optional},
};

/// The points of one panel. The key type and size are in `title` if they are common, and otherwise in the labels.
pub struct Facet<'p> {
    pub title: String,
    pub rows: Vec<(RowLabel, &'p DataPoint<'p>)>,
}

impl<'p> Facet<'p> {
    /// `points` must not be empty.
    fn new(points: Vec<&'p DataPoint>) -> Self {
        let first = points[0];
        let has_common_type = points.iter().all(|point| point.key_type == first.key_type);
        let has_common_size = points.iter().all(|point| point.size == first.size);
        let title_parts = [
            has_common_type.then(|| first.key_type.to_owned()),
            has_common_size.then(|| format!("n\u{a0}=\u{a0}{}", format_size(first.size))),
        ];
        let build_row = |point: &'p DataPoint| {
            let detail_parts = [
                (!has_common_type).then(|| point.key_type.to_owned()),
                (!has_common_size).then(|| format_size(point.size)),
            ];
            let details = join_optional(detail_parts, ", ");
            let name = point.format_marked_name();
            (RowLabel::new(if details.is_empty() { name } else { format!("{name} ({details})") }), point)
        };
        Self { title: join_optional(title_parts, ", "), rows: points.into_iter().map(build_row).collect() }
    }

    pub fn collect_points(&self) -> Vec<&'p DataPoint<'p>> {
        self.rows.iter().map(|&(_, point)| point).collect()
    }
}

/// Returns one facet for each key type, or a single facet if no dataset occurs twice, as is typical of files.
pub fn split_into_facets<'p>(points: &[&'p DataPoint]) -> Vec<Facet<'p>> {
    let key_types = collect_unique(points.iter().map(|point| point.key_type));
    if key_types.len() > 1 && count_datasets(points.iter().copied()) == points.len() {
        return vec![Facet::new(points.to_vec())];
    }
    let build_facet =
        |key_type| Facet::new(points.iter().copied().filter(|point| point.key_type == key_type).collect());
    key_types.into_iter().map(build_facet).collect()
}
