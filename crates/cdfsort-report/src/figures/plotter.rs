//! The context and helpers that the figures of one group share.

use super::figure::{Figure, MAX_VARIANTS_WITH_PEERS};
use crate::{
    analysis::{Analysis, DataPoint, Group},
    plot::{Axis, Canvas, CurveKind, LegendEntry, LegendSymbol, Palette, Style, paginate_strips},
};

/// Plots the figures of one group. Sibling modules add its `plot_*` methods.
pub struct GroupPlotter<'a> {
    pub analysis: &'a Analysis<'a>,
    pub group: &'a Group<'a>,
    pub palette: &'a Palette,
}

impl GroupPlotter<'_> {
    pub fn get_style(&self, series_index: usize) -> Style {
        let series = &self.group.series[series_index];
        self.palette.get_style(&series.format_name(), series.is_cdfsort())
    }

    /// The indices of the series that ran on any of `points`, excluding variations in sample size.
    pub fn select_series(&self, points: &[&DataPoint]) -> Vec<usize> {
        let group = self.group;
        let is_shown_at = |point: &DataPoint, index: usize| {
            point.find_measurement(index).is_some_and(|measurement| {
                Some(index) == group.primary_index || !group.is_sample_size_variation(point, measurement)
            })
        };
        (0..group.series.len())
            .filter(|&index| points.iter().any(|point| is_shown_at(point, index)))
            .collect()
    }

    /// Like [`Self::select_series`], but with only the primary variant if cdfsort has too many for one plot.
    pub fn select_main_series(&self, points: &[&DataPoint]) -> Vec<usize> {
        let group = self.group;
        let mut series_indices = self.select_series(points);
        if group.count_variants() > MAX_VARIANTS_WITH_PEERS {
            series_indices
                .retain(|&index| Some(index) == group.primary_index || !group.series[index].is_cdfsort());
        }
        series_indices
    }

    pub fn build_legend_entries(&self, series_indices: &[usize], kind: CurveKind) -> Vec<LegendEntry> {
        let build_entry = |&index: &usize| {
            (self.group.format_label(index), LegendSymbol::Curve(self.get_style(index), kind))
        };
        series_indices.iter().map(build_entry).collect()
    }

    pub fn format_throughput_title(&self) -> String {
        format!("Throughput ({})", self.group.throughput_unit.symbol)
    }

    /// A linear axis from zero, or a logarithmic one if over a third of `values` are below 1/30 of the maximum.
    pub fn build_throughput_axis(&self, values: Vec<f64>) -> Axis {
        let title = self.format_throughput_title();
        let max_value = values.iter().copied().fold(0.0, f64::max);
        let small_value_count = values.iter().filter(|&value| value * 30.0 < max_value).count();
        if small_value_count * 3 > values.len() {
            Axis::new_logarithmic(&title, values)
        } else {
            Axis::new_zero_based(&title, values)
        }
    }

    /// Builds a figure from `strips`, or returns `None` if there are none. The setting is appended to `caption`.
    /// The file stem is `name`, followed by the group's title if the run has several groups.
    pub fn build_figure(
        &self,
        name: &str,
        caption: &str,
        legend: &Canvas,
        strips: Vec<Canvas>,
    ) -> Option<Figure> {
        (!strips.is_empty()).then(|| Figure {
            file_stem: self.analysis.format_group_slug(name, self.group),
            caption: format!("{caption} Setting: {}.", self.group.setting),
            pages: paginate_strips(legend, strips),
        })
    }
}
