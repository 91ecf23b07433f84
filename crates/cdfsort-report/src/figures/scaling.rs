//! Throughput against input size and against thread count.

use super::{
    figure::{Figure, MIN_SWEEP_LENGTH, describe_error_bars, format_inputs, format_type_and_size},
    plotter::GroupPlotter,
};
use crate::{
    analysis::{DataPoint, Group, Setting},
    plot::{
        Axis, Canvas, Curve, CurveKind, GREY, GridLayout, LegendSymbol, Style, XyPanel, draw_legend,
        draw_panel_grid,
    },
    stats::Estimate,
    text::{collect_unique, format_count, format_list, format_size_range},
};

const CEILING_STYLE: Style = Style::from_color(GREY);

/// The datasets of one key type that ran at the same list of sizes.
pub(super) struct SizeSweep<'a> {
    key_type: &'a str,
    /// Each size in ascending order, with one point for each dataset.
    points_by_size: Vec<(u64, Vec<&'a DataPoint<'a>>)>,
}

/// A panel before its y axis, which depends on all panels, is known.
struct ScalingPanel {
    title: String,
    x_axis: Axis,
    curves: Vec<Curve>,
}

impl<'a> GroupPlotter<'a> {
    /// For each key type, the longest list of sizes that any dataset ran at, if it is long enough to plot.
    pub(super) fn find_size_sweeps(&self) -> Vec<SizeSweep<'a>> {
        let find_sweep = |key_type: &'a str| {
            let points = || self.group.points.iter().filter(|point| point.key_type == key_type);
            let collect_sizes = |dataset| {
                points().filter(|point| point.dataset == dataset).map(|point| point.size).collect::<Vec<_>>()
            };
            let mut datasets = collect_unique(points().map(|point| point.dataset));
            let sizes = datasets.iter().map(|&dataset| collect_sizes(dataset)).max_by_key(Vec::len)?;
            datasets.retain(|&dataset| collect_sizes(dataset) == sizes);
            let collect_points = |size| {
                points().filter(|point| point.size == size && datasets.contains(&point.dataset)).collect()
            };
            let points_by_size = sizes.iter().map(|&size| (size, collect_points(size))).collect();
            (sizes.len() >= MIN_SWEEP_LENGTH).then_some(SizeSweep { key_type, points_by_size })
        };
        collect_unique(self.group.points.iter().map(|point| point.key_type))
            .into_iter()
            .filter_map(find_sweep)
            .collect()
    }

    /// The groups that differ from this one only in thread count, itself included, in ascending order. The
    /// result is empty if they are too few to plot.
    pub(super) fn find_thread_sweep(&self) -> Vec<&'a Group<'a>> {
        let setting = self.group.setting;
        let is_in_sweep = |group: &&Group| Setting { threads: setting.threads, ..group.setting } == setting;
        let mut groups: Vec<_> = self.analysis.groups.iter().filter(is_in_sweep).collect();
        groups.sort_by_key(|group| group.setting.threads);
        if groups.len() >= MIN_SWEEP_LENGTH { groups } else { Vec::new() }
    }

    /// The throughput, in the group's unit, of a sort that is as fast as one copy of the data.
    fn compute_bandwidth_ceiling(&self, key_type: &str) -> Option<f64> {
        let setting = self.group.setting;
        let rows = self.analysis.run.tables.bandwidths.iter().filter(|row| {
            let matches_threads = row.threads == setting.threads || setting.memory == "device";
            row.backend == setting.backend && row.memory == setting.memory && matches_threads
        });
        let max_bandwidth =
            rows.map(|row| row.bytes_per_second).filter(|rate| rate.is_normal()).reduce(f64::max)?;
        Some(max_bandwidth / setting.compute_copy_bytes_per_key(key_type)? / self.group.throughput_unit.scale)
    }

    pub(super) fn plot_sizes(&self) -> Option<Figure> {
        let sweeps = self.find_size_sweeps();
        let all_sizes = sweeps.iter().flat_map(|sweep| &sweep.points_by_size);
        let all_points: Vec<_> = all_sizes.flat_map(|(_, points)| points).copied().collect();
        let series_indices = self.select_main_series(&all_points);
        let build_panel = |SizeSweep { key_type, points_by_size }: &SizeSweep| {
            let sizes: Vec<_> = points_by_size.iter().map(|&(size, _)| size).collect();
            let mut curves = Vec::new();
            if let Some(ceiling) = self.compute_bandwidth_ceiling(key_type) {
                let endpoints = [sizes[0], sizes[sizes.len() - 1]].map(|size| (size as f64, ceiling));
                curves.push(Curve::from_values(CEILING_STYLE, CurveKind::DashedLine, endpoints));
            }
            for &series_index in series_indices.iter().rev() {
                let means = points_by_size.iter().filter_map(|(size, points)| {
                    Some((*size as f64, self.estimate_mean_throughput(points, series_index)?))
                });
                curves.push(Curve {
                    style: self.get_style(series_index),
                    kind: CurveKind::LineWithMarkers,
                    points: means.collect(),
                });
            }
            let (_, first_points) = &points_by_size[0];
            let title = format!("{key_type}, {}", format_inputs(first_points));
            ScalingPanel { title, x_axis: Axis::from_counts("Size n (keys)", sizes), curves }
        };
        let mut legend_entries = self.build_legend_entries(&series_indices, CurveKind::LineWithMarkers);
        let mut caption = format!(
            "Median throughput against size; over several inputs, its geometric mean. {}",
            describe_error_bars(all_points.iter().copied())
        );
        let no_model_sizes: Vec<_> =
            all_points.iter().filter(|point| point.has_no_model).map(|point| point.size).collect();
        if !no_model_sizes.is_empty() {
            caption += &format!(
                " In {}, at n = {}, cdfsort fitted no model.",
                format_count(no_model_sizes.len(), "case"),
                format_size_range(no_model_sizes.iter().copied())
            );
        }
        if sweeps.iter().any(|sweep| self.compute_bandwidth_ceiling(sweep.key_type).is_some()) {
            let symbol = LegendSymbol::Curve(CEILING_STYLE, CurveKind::DashedLine);
            legend_entries.push(("memory-bandwidth ceiling".to_owned(), symbol));
            caption += " The ceiling is the measured speed of one large copy of the same data.";
        }
        let strips = self.draw_scaling_panels(sweeps.iter().map(build_panel).collect());
        self.build_figure("sizes", &caption, &draw_legend(&legend_entries), strips)
    }

    /// `thread_groups` is the result of [`Self::find_thread_sweep`].
    pub(super) fn plot_threads(&self, thread_groups: &[&Group]) -> Option<Figure> {
        if thread_groups.is_empty() {
            return None;
        }
        let points = self.group.select_largest_points();
        let series_indices = self.select_main_series(&points);
        let thread_counts = thread_groups.iter().map(|group| group.setting.threads as u64);
        let build_panel = |class @ (key_type, size): (&str, u64)| {
            let members: Vec<_> =
                points.iter().copied().filter(|point| point.get_type_and_size() == class).collect();
            let curves = series_indices.iter().rev().map(|&series_index| {
                let means = thread_groups.iter().filter_map(|group| {
                    Some((
                        group.setting.threads as f64,
                        self.estimate_mean_in_group(group, &members, series_index)?,
                    ))
                });
                Curve {
                    style: self.get_style(series_index),
                    kind: CurveKind::LineWithMarkers,
                    points: means.collect(),
                }
            });
            ScalingPanel {
                title: format!("{}, {}", format_type_and_size(key_type, size), format_inputs(&members)),
                x_axis: Axis::from_counts("Threads", thread_counts.clone()),
                curves: curves.collect(),
            }
        };
        let classes = collect_unique(points.iter().map(|point| point.get_type_and_size()));
        let strips = self.draw_scaling_panels(classes.into_iter().map(build_panel).collect());
        let caption = format!(
            "Median throughput with {} threads; over several inputs, its geometric mean. {}",
            format_list(thread_counts.map(|count| count.to_string())),
            describe_error_bars(points.iter().copied())
        );
        let legend = draw_legend(&self.build_legend_entries(&series_indices, CurveKind::LineWithMarkers));
        self.build_figure("threads", &caption, &legend, strips)
    }

    /// The geometric mean of a series' throughput in this group's unit, if it ran on all of `points`.
    fn estimate_mean_throughput(&self, points: &[&DataPoint], series_index: usize) -> Option<Estimate> {
        let throughputs = points.iter().map(|point| self.group.find_throughput(point, series_index));
        Some(Estimate::from_geometric_mean(&throughputs.collect::<Option<Vec<_>>>()?))
    }

    /// [`Self::estimate_mean_throughput`] for the points and series of `other_group` that correspond to this
    /// group's `points` and `series_index`.
    fn estimate_mean_in_group(
        &self,
        other_group: &Group,
        points: &[&DataPoint],
        series_index: usize,
    ) -> Option<Estimate> {
        let find_counterpart = |point: &&DataPoint| {
            other_group.points.iter().find(|other| {
                other.dataset == point.dataset && other.get_type_and_size() == point.get_type_and_size()
            })
        };
        let other_points: Vec<_> = points.iter().map(find_counterpart).collect::<Option<_>>()?;
        let other_index =
            other_group.series.iter().position(|series| *series == self.group.series[series_index])?;
        self.estimate_mean_throughput(&other_points, other_index)
    }

    /// Draws `panels` with a shared logarithmic throughput axis.
    fn draw_scaling_panels(&self, panels: Vec<ScalingPanel>) -> Vec<Canvas> {
        let extents = Curve::collect_y_extents(panels.iter().flat_map(|panel| &panel.curves));
        let y_axis = Axis::new_logarithmic(&self.format_throughput_title(), extents);
        let layout = GridLayout::from_panel_count(panels.len());
        let panels = panels
            .into_iter()
            .map(|panel| XyPanel::new(panel.title, panel.x_axis, y_axis.clone(), panel.curves));
        draw_panel_grid(&panels.collect::<Vec<_>>(), layout)
    }
}
