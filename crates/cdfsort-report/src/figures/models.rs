//! Figures of the CDF variants: throughput, cost against accuracy, and sample size.

use super::{
    figure::{Figure, MAX_VARIANTS_WITH_PEERS, describe_error_bars, format_inputs, format_type_and_size},
    plotter::GroupPlotter,
};
use crate::{
    analysis::{DataPoint, Measurement, describe_code_paths, format_seed_count},
    plot::{
        Axis, Canvas, Curve, CurveKind, Font, GREY, GridLayout, LegendSymbol, RowContent, RowLabel, RowPanel,
        Style, XyPanel, draw_legend, draw_panel_grid, draw_row_chart, paginate_strips,
    },
    store::ModelQuality,
    text::{collect_unique, format_number, join_slugs},
};

/// An axis title, and the function that extracts that cost.
type CostMetric = (&'static str, fn(&ModelQuality) -> f64);

const PREDICTION_COST: CostMetric = ("CPU prediction (ns per key)", |row| 1e9 / row.predictions_per_second);
const COST_METRICS: [CostMetric; 3] = [
    PREDICTION_COST,
    ("CPU training (µs)", |row| row.train_seconds * 1e6),
    ("Size (bytes)", |row| row.bytes as f64),
];
const PARETO_FRONT_STYLE: Style = Style::from_color(GREY);

/// One variant in a plot of error against cost.
#[derive(Clone, Copy)]
struct CostPoint {
    series_index: usize,
    cost: f64,
    error: f64,
}

struct ParetoPanel {
    title: String,
    cost_title: &'static str,
    points: Vec<CostPoint>,
}

impl<'a> GroupPlotter<'a> {
    /// The throughput of each variant, in a group with too many variants for [`Self::plot_inputs`].
    pub(super) fn plot_variants(&self) -> Option<Figure> {
        let group = self.group;
        if group.count_variants() <= MAX_VARIANTS_WITH_PEERS {
            return None;
        }
        let iter_measurements = |point: &'a DataPoint| {
            point
                .measurements
                .iter()
                .filter(move |measurement| !group.is_sample_size_variation(point, measurement))
        };
        let mut points = self.select_points_outside_sweeps();
        if self.plot_sample_sizes().is_some() {
            points.retain(|point| {
                let variants =
                    iter_measurements(point).filter(|measurement| group.get_series(measurement).is_cdfsort());
                variants.count() > MAX_VARIANTS_WITH_PEERS
            });
        }
        let build_row = |measurement: &Measurement, axis: &Axis| {
            let series = group.get_series(measurement);
            let label = if series.is_cdfsort() {
                series.format_name()
            } else {
                group.format_label(measurement.series_index)
            };
            let estimate = group.get_throughput(measurement);
            let style = self.get_style(measurement.series_index);
            // A bar needs a zero, which a logarithmic axis does not have.
            let content = if axis.is_logarithmic() {
                RowContent::Dots(vec![(style, estimate)])
            } else {
                RowContent::Bar { estimate, style, value_text: format_number(estimate.value) }
            };
            (RowLabel::new(label), content)
        };
        let panels = points.iter().map(|point| {
            let reference_line =
                group.primary_index.and_then(|index| Some(group.find_throughput(point, index)?.value));
            let throughputs = iter_measurements(point).map(|measurement| group.get_throughput(measurement));
            let axis = self.build_throughput_axis(throughputs.flat_map(Axis::compute_extent).collect());
            let rows = iter_measurements(point).map(|measurement| build_row(measurement, &axis)).collect();
            RowPanel { title: format_point_title(point), axis, reference_line, rows }
        });
        let caption = format!(
            "Median end-to-end throughput with each CDF variant, training included, on a separate scale for each \
             input. The line marks {}, and error bars are 95% intervals from {}.{}",
            group.format_primary_label(),
            format_seed_count(points.iter().copied()),
            describe_code_paths(group)
        );
        self.build_figure(
            "variants",
            &caption,
            &Canvas::default(),
            draw_row_chart(&panels.collect::<Vec<_>>()),
        )
    }

    /// The measurements at `point` that have model rows, excluding variations in sample size or leaf sort.
    fn select_model_measurements(&self, point: &'a DataPoint) -> Vec<&'a Measurement<'a>> {
        let is_distinct_model = |measurement: &&Measurement| {
            measurement.has_model_rows()
                && !self.group.is_sample_size_variation(point, measurement)
                && !self.group.get_series(measurement).has_network_leaves
        };
        point.measurements.iter().filter(is_distinct_model).collect()
    }

    /// The points, at each input's largest size, where at least two models were evaluated.
    fn select_model_points(&self) -> Vec<&'a DataPoint<'a>> {
        let mut points = self.group.select_largest_points();
        points.retain(|point| self.select_model_measurements(point).len() > 1);
        points
    }

    /// The mean cost and error over `points` of each model that was evaluated on all of them.
    fn build_pareto_panel(
        &self,
        points: &[&'a DataPoint],
        (cost_title, get_cost): CostMetric,
    ) -> ParetoPanel {
        let (key_type, size) = points[0].get_type_and_size();
        let compute_cost_point = |&Measurement { series_index, .. }: &Measurement| {
            let measurements: Vec<_> =
                points.iter().map(|point| point.find_measurement(series_index)).collect::<Option<_>>()?;
            let cost_sum: f64 =
                measurements.iter().map(|measurement| measurement.compute_model_median(get_cost)).sum();
            let error_sum: f64 =
                measurements.iter().map(|measurement| compute_rank_error(measurement, size)).sum();
            let count = measurements.len() as f64;
            Some(CostPoint { series_index, cost: cost_sum / count, error: error_sum / count })
        };
        ParetoPanel {
            title: format!("{}, {}", format_inputs(points), format_type_and_size(key_type, size)),
            cost_title,
            points: self
                .select_model_measurements(points[0])
                .into_iter()
                .filter_map(compute_cost_point)
                .collect(),
        }
    }

    /// The error against each of [`COST_METRICS`], averaged over the inputs of each key type and size.
    pub(super) fn plot_model_costs(&self) -> Option<Figure> {
        let points = self.select_model_points();
        let mut panels = Vec::new();
        for class in collect_unique(points.iter().map(|point| point.get_type_and_size())) {
            let members: Vec<_> =
                points.iter().copied().filter(|point| point.get_type_and_size() == class).collect();
            panels.extend(COST_METRICS.map(|metric| self.build_pareto_panel(&members, metric)));
        }
        let caption = "Three costs of each variant's root model against its error on keys outside the sample; over \
                       several inputs, their arithmetic means.";
        self.build_pareto_figure(
            "costs",
            caption,
            &panels,
            GridLayout { column_count: 3, plot_height: 110.0 },
        )
    }

    /// The error against the prediction cost for each input, if [`Self::plot_model_costs`] averages any inputs.
    pub(super) fn plot_pareto_fronts(&self) -> Option<Figure> {
        let points = self.select_model_points();
        if collect_unique(points.iter().map(|point| point.get_type_and_size())).len() == points.len() {
            return None;
        }
        let panels: Vec<_> =
            points.iter().map(|&point| self.build_pareto_panel(&[point], PREDICTION_COST)).collect();
        let caption =
            "The root model's prediction cost against its error outside the sample, for each input.";
        let layout = GridLayout { plot_height: 84.0, ..GridLayout::from_panel_count(panels.len()) };
        self.build_pareto_figure("fronts", caption, &panels, layout)
    }

    /// All `panels` share the error axis, and those with the same cost metric share the cost axis.
    fn build_pareto_figure(
        &self,
        name: &str,
        caption: &str,
        panels: &[ParetoPanel],
        layout: GridLayout,
    ) -> Option<Figure> {
        let all_points = panels.iter().flat_map(|panel| &panel.points);
        let y_axis = Axis::new_logarithmic(
            "Mean rank error (fraction\u{a0}of\u{a0}n)",
            all_points.clone().map(|point| point.error),
        );
        let build_panel = |ParetoPanel { title, cost_title, points }: &ParetoPanel| {
            let same_metric = panels.iter().filter(|panel| panel.cost_title == *cost_title);
            let x_axis = Axis::new_logarithmic(
                cost_title,
                same_metric.flat_map(|panel| &panel.points).map(|point| point.cost),
            );
            let mut curves = vec![Curve::from_values(
                PARETO_FRONT_STYLE,
                CurveKind::DashedLine,
                compute_pareto_front(points),
            )];
            for &CostPoint { series_index, cost, error } in points.iter().rev() {
                curves.push(Curve::from_values(
                    self.get_style(series_index),
                    CurveKind::Markers,
                    [(cost, error)],
                ));
            }
            XyPanel::new(title.clone(), x_axis, y_axis.clone(), curves)
        };
        let strips = draw_panel_grid(&panels.iter().map(build_panel).collect::<Vec<_>>(), layout);

        let mut legend_entries = Vec::new();
        for series_index in collect_unique(all_points.map(|point| point.series_index)) {
            let symbol = LegendSymbol::Curve(self.get_style(series_index), CurveKind::Markers);
            legend_entries.push((self.group.series[series_index].format_name(), symbol));
        }
        legend_entries.push((
            "Pareto front".to_owned(),
            LegendSymbol::Curve(PARETO_FRONT_STYLE, CurveKind::DashedLine),
        ));
        let caption = format!(
            "{caption} The dashed line is the Pareto front: no variant is both cheaper and more accurate \
             than one on it. These are not the models that sorted, and their times are those of one CPU thread."
        );
        // The group's setting describes the sorts, so neither the caption nor the file name mentions it.
        let header = Canvas::from_paragraph(
            "Root models, fitted apart from the sort and timed on one CPU thread",
            Font::BOLD,
        )
        .append_below(draw_legend(&legend_entries));
        let section = if self.analysis.has_multiple_groups() { self.group.setting.section } else { "" };
        (!strips.is_empty()).then(|| Figure {
            file_stem: join_slugs(name, section),
            caption,
            pages: paginate_strips(&header, strips),
        })
    }

    /// The name and throughput curve of each variant that ran at `point` with two or more sample sizes.
    fn build_sample_size_curves(&self, point: &'a DataPoint) -> Vec<(&'a str, Curve)> {
        let guided = point
            .measurements
            .iter()
            .filter(|measurement| !self.group.get_series(measurement).has_network_leaves);
        let rows: Vec<_> = guided
            .filter_map(|measurement| {
                Some((*measurement.model_rows.first()?, self.group.get_throughput(measurement)))
            })
            .collect();
        let build_curve = |variant: &'a str| {
            let variant_rows = rows.iter().filter(|(row, _)| row.variant == variant);
            let mut points: Vec<_> =
                variant_rows.map(|&(row, throughput)| (row.samples_per_bucket as f64, throughput)).collect();
            points.sort_by(|(a, _), (b, _)| a.total_cmp(b));
            points.dedup_by_key(|&mut (sample_size, _)| sample_size);
            let style = self.palette.get_style(variant, true);
            (points.len() > 1).then_some((variant, Curve { style, kind: CurveKind::LineWithMarkers, points }))
        };
        collect_unique(rows.iter().map(|&(row, _)| &*row.variant))
            .into_iter()
            .filter_map(build_curve)
            .collect()
    }

    pub(super) fn plot_sample_sizes(&self) -> Option<Figure> {
        let points = self.group.select_largest_points().into_iter();
        let mut curves_by_point: Vec<_> =
            points.map(|point| (point, self.build_sample_size_curves(point))).collect();
        curves_by_point.retain(|(_, curves)| !curves.is_empty());
        let all_curves = curves_by_point.iter().flat_map(|(_, curves)| curves);
        let sample_sizes = all_curves
            .clone()
            .flat_map(|(_, curve)| &curve.points)
            .map(|&(sample_size, _)| sample_size as u64);
        let x_axis = Axis::from_counts("Sampled keys per bucket", sample_sizes);

        let panels = curves_by_point.iter().map(|(point, curves)| {
            let curves: Vec<_> = curves.iter().rev().map(|(_, curve)| curve.clone()).collect();
            let y_axis = self.build_throughput_axis(Curve::collect_y_extents(&curves));
            XyPanel::new(format_point_title(point), x_axis.clone(), y_axis, curves)
        });
        let strips =
            draw_panel_grid(&panels.collect::<Vec<_>>(), GridLayout::from_panel_count(curves_by_point.len()));
        let mut legend_entries = Vec::new();
        for variant in collect_unique(all_curves.map(|&(variant, _)| variant)) {
            let symbol =
                LegendSymbol::Curve(self.palette.get_style(variant, true), CurveKind::LineWithMarkers);
            legend_entries.push((variant.to_owned(), symbol));
        }
        let caption = format!(
            "Median end-to-end throughput against the size of the sample. {}{}",
            describe_error_bars(curves_by_point.iter().map(|&(point, _)| point)),
            describe_code_paths(self.group)
        );
        self.build_figure("sample-size", &caption, &draw_legend(&legend_entries), strips)
    }
}

fn format_point_title(point: &DataPoint) -> String {
    format!("{}, {}", point.format_marked_name(), format_type_and_size(point.key_type, point.size))
}

/// The mean rank error as a fraction of `size`, raised to at least half a rank so that its logarithm is finite.
fn compute_rank_error(measurement: &Measurement, size: u64) -> f64 {
    measurement.compute_model_median(|row| row.mean_rank_error).max(0.5 / size as f64)
}

/// The `(cost, error)` vertices of the step line through the non-dominated `points`. Its ends are at infinity,
/// which the axes clamp to the edges of the plot.
fn compute_pareto_front(points: &[CostPoint]) -> Vec<(f64, f64)> {
    let mut points = points.to_vec();
    points.sort_by(|a, b| a.cost.total_cmp(&b.cost).then(a.error.total_cmp(&b.error)));
    let mut vertices = Vec::new();
    let mut min_error = f64::INFINITY;
    for CostPoint { cost, error, .. } in points {
        if error < min_error {
            vertices.extend([(cost, min_error), (cost, error)]);
            min_error = error;
        }
    }
    vertices.push((f64::INFINITY, min_error));
    vertices
}

#[cfg(test)]
mod tests {
    use super::{CostPoint, compute_pareto_front};

    #[test]
    fn pareto_front_excludes_dominated_points() {
        let points = [(3.0, 1.0), (2.0, 9.0), (1.0, 5.0), (3.0, 2.0)].map(|(cost, error)| CostPoint {
            series_index: 0,
            cost,
            error,
        });
        let expected = [(1.0, f64::INFINITY), (1.0, 5.0), (3.0, 5.0), (3.0, 1.0), (f64::INFINITY, 1.0)];
        assert_eq!(compute_pareto_front(&points), expected);
    }
}
