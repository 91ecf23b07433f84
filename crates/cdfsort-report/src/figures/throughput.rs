//! Throughput by input, by distribution parameter and by shape statistic.

use super::{
    facet::{Facet, split_into_facets},
    figure::{Figure, MAX_VARIANTS_WITH_PEERS, MIN_SWEEP_LENGTH, describe_error_bars, format_type_and_size},
    plotter::GroupPlotter,
};
use crate::{
    analysis::{DataPoint, count_datasets},
    plot::{
        Axis, BLACK, Canvas, Curve, CurveKind, Font, GridLayout, LegendSymbol, RowContent, RowLabel,
        RowPanel, Style, XyPanel, draw_legend, draw_panel_grid, draw_row_chart,
    },
    store::Input,
    text::collect_unique,
};

struct ShapeStatistic {
    title: &'static str,
    get_value: fn(&Input) -> f64,
    /// If false, the axis is linear from 0 to 1.
    is_logarithmic: bool,
}

const SHAPE_STATISTICS: [ShapeStatistic; 4] = [
    ShapeStatistic {
        title: "Fraction of distinct keys",
        get_value: |input| input.distinct_share,
        is_logarithmic: true,
    },
    ShapeStatistic { title: "1 + |skew|", get_value: |input| 1.0 + input.skew.abs(), is_logarithmic: true },
    ShapeStatistic {
        title: "Distance from uniform",
        get_value: |input| input.uniform_distance,
        is_logarithmic: false,
    },
    ShapeStatistic { title: "Presortedness", get_value: |input| input.presortedness, is_logarithmic: false },
];

/// The points of one distribution family, key type and size.
struct ParameterSweep<'p> {
    /// The input row of one of the points, for the fields that they all share.
    input: &'p Input,
    /// Each point with its parameter value, in ascending order of that value.
    points: Vec<(f64, &'p DataPoint<'p>)>,
}

impl ParameterSweep<'_> {
    /// A logarithmic axis if the values are spaced roughly geometrically, and otherwise a linear one.
    fn build_parameter_axis(&self) -> Axis {
        let title = format!("Shape parameter: {}", self.input.parameter);
        let values: Vec<_> = self.points.iter().map(|&(value, _)| value).collect();
        let min = values[0];
        let median = values[(values.len() - 1) / 2];
        let max = values[values.len() - 1];
        let is_geometric = min > 0.0 && max >= 16.0 * min && median < 0.3 * max;
        if !is_geometric {
            Axis::new_linear(&title, values)
        } else if values.iter().all(|value| value.fract() == 0.0) {
            Axis::from_counts(&title, values.into_iter().map(|value| value as u64))
        } else {
            Axis::new_logarithmic(&title, values)
        }
    }
}

impl<'a> GroupPlotter<'a> {
    /// One throughput curve for each series over `points`, which are paired with their x values. The curves are
    /// in reverse order, so that cdfsort's is drawn on top.
    fn build_curves(
        &self,
        series_indices: &[usize],
        kind: CurveKind,
        points: &[(f64, &DataPoint)],
    ) -> Vec<Curve> {
        let build_curve = |&series_index: &usize| {
            let throughputs = points
                .iter()
                .filter_map(|&(x, point)| Some((x, self.group.find_throughput(point, series_index)?)));
            Curve { style: self.get_style(series_index), kind, points: throughputs.collect() }
        };
        series_indices.iter().rev().map(build_curve).collect()
    }

    /// A throughput axis that covers every one of `series_indices` at every one of `points`.
    fn build_shared_axis(&self, series_indices: &[usize], points: &[&DataPoint]) -> Axis {
        let throughputs = points.iter().flat_map(|point| {
            series_indices.iter().filter_map(|&index| self.group.find_throughput(point, index))
        });
        self.build_throughput_axis(throughputs.flat_map(Axis::compute_extent).collect())
    }

    /// The sweeps that are long enough to plot, ordered by family.
    fn find_parameter_sweeps(&self) -> Vec<ParameterSweep<'a>> {
        let get_sweep_key = |input: &'a Input| (&input.family, &input.key, input.n);
        let mut sweeps: Vec<ParameterSweep> = Vec::new();
        for point in self.group.select_largest_points() {
            let Some(&input) = point.input_rows.first() else { continue };
            let Some(value) = input.value else { continue };
            match sweeps.iter_mut().find(|sweep| get_sweep_key(sweep.input) == get_sweep_key(input)) {
                Some(sweep) => sweep.points.push((value, point)),
                None => sweeps.push(ParameterSweep { input, points: vec![(value, point)] }),
            }
        }
        let families = collect_unique(sweeps.iter().map(|sweep| &sweep.input.family));
        sweeps.sort_by_key(|sweep| families.iter().position(|&family| *family == sweep.input.family));
        sweeps.retain(|sweep| sweep.points.len() >= MIN_SWEEP_LENGTH);
        for sweep in &mut sweeps {
            sweep.points.sort_by(|(a, _), (b, _)| a.total_cmp(b));
        }
        sweeps
    }

    /// The points at each input's largest size that [`Self::plot_parameter_sweeps`] does not show.
    pub(super) fn select_points_outside_sweeps(&self) -> Vec<&'a DataPoint<'a>> {
        let sweep_points = collect_sweep_points(&self.find_parameter_sweeps());
        let mut points = self.group.select_largest_points();
        points.retain(|&point| !sweep_points.iter().any(|&other| std::ptr::eq(other, point)));
        points
    }

    pub(super) fn plot_parameter_sweeps(&self) -> Option<Figure> {
        let sweeps = self.find_parameter_sweeps();
        let points = collect_sweep_points(&sweeps);
        let series_indices = self.select_series(&points);
        let y_axis = self.build_shared_axis(&series_indices, &points);
        let build_panel = |sweep @ ParameterSweep { input, points }: &ParameterSweep| {
            let title = format!("{}, {}", input.family, format_type_and_size(&input.key, input.n));
            let curves = self.build_curves(&series_indices, CurveKind::LineWithMarkers, points);
            XyPanel::new(title, sweep.build_parameter_axis(), y_axis.clone(), curves)
        };
        let panels: Vec<_> = sweeps.iter().map(build_panel).collect();
        let strips = draw_panel_grid(&panels, GridLayout::from_panel_count(panels.len()));
        let caption = format!(
            "Median throughput against the distribution's shape parameter. {}",
            describe_error_bars(points)
        );
        let legend = draw_legend(&self.build_legend_entries(&series_indices, CurveKind::LineWithMarkers));
        self.build_figure("sweep", &caption, &legend, strips)
    }

    pub(super) fn plot_inputs(&self) -> Option<Figure> {
        let points = self.select_points_outside_sweeps();
        let is_covered_by_size_figure =
            count_datasets(points.iter().copied()) == 1 && !self.find_size_sweeps().is_empty();
        if is_covered_by_size_figure || self.group.count_variants() > MAX_VARIANTS_WITH_PEERS {
            return None;
        }
        let series_indices = self.select_main_series(&points);
        let axis = self.build_shared_axis(&series_indices, &points);
        let build_row = |(label, point): (RowLabel, &DataPoint)| {
            let dots = series_indices.iter().filter_map(|&index| {
                Some((self.get_style(index), self.group.find_throughput(point, index)?))
            });
            (label, RowContent::Dots(dots.collect()))
        };
        let panels = split_into_facets(&points).into_iter().map(|facet| {
            let rows = facet.rows.into_iter().map(build_row).collect();
            RowPanel { title: facet.title, axis: axis.clone(), reference_line: None, rows }
        });
        let strips = draw_row_chart(&panels.collect::<Vec<_>>());
        let caption =
            format!("Median throughput on each input, at its largest size. {}", describe_error_bars(points));
        let legend = draw_legend(&self.build_legend_entries(&series_indices, CurveKind::Markers));
        self.build_figure("inputs", &caption, &legend, strips)
    }

    pub(super) fn plot_shape_statistics(&self) -> Option<Figure> {
        let mut points = self.group.select_largest_points();
        points.retain(|point| !point.input_rows.is_empty());
        if count_datasets(points.iter().copied()) < 3 {
            return None;
        }
        let series_indices = self.select_main_series(&points);
        let y_axis = self.build_shared_axis(&series_indices, &points);
        let facets = split_into_facets(&points);
        let mut panels = Vec::new();
        for facet in &facets {
            for ShapeStatistic { title, get_value, is_logarithmic } in SHAPE_STATISTICS {
                let x_axis = if is_logarithmic {
                    Axis::new_logarithmic(
                        title,
                        points.iter().map(|point| point.compute_input_median(get_value)),
                    )
                } else {
                    Axis::new_linear(title, [0.0, 1.0])
                };
                let facet_points: Vec<_> = facet
                    .rows
                    .iter()
                    .map(|&(_, point)| (point.compute_input_median(get_value), point))
                    .collect();
                let mut curves = self.build_curves(&series_indices, CurveKind::Markers, &facet_points);
                let file_points: Vec<_> =
                    facet_points.into_iter().filter(|(_, point)| point.is_file()).collect();
                curves.extend(self.build_curves(&series_indices[..1], CurveKind::Rings, &file_points));
                panels.push(XyPanel::new(String::new(), x_axis, y_axis.clone(), curves));
            }
        }
        let layout = match facets.len() {
            1 => GridLayout { column_count: 2, plot_height: 105.0 },
            _ => GridLayout { column_count: SHAPE_STATISTICS.len(), plot_height: 84.0 },
        };
        let mut strips = draw_panel_grid(&panels, layout);
        for (strip, facet) in strips.iter_mut().zip(&facets) {
            *strip = Canvas::from_paragraph(&facet.title, Font::BOLD).append_below(std::mem::take(strip));
        }

        let mut legend_entries = self.build_legend_entries(&series_indices, CurveKind::Markers);
        if points.iter().any(|point| point.is_file()) {
            legend_entries.push((
                "key file".to_owned(),
                LegendSymbol::Curve(Style::from_color(BLACK), CurveKind::Rings),
            ));
        }
        let mut caption = format!(
            "Median throughput against four shape statistics, with one marker for each input and contender. {}",
            describe_error_bars(points.iter().copied())
        );
        let has_mixed_inputs = |facet: &Facet| {
            collect_unique(facet.rows.iter().map(|(_, point)| point.get_type_and_size())).len() > 1
        };
        if facets.iter().any(has_mixed_inputs) {
            caption += " The inputs differ in size or key type, which also affects throughput.";
        }
        self.build_figure("shape", &caption, &draw_legend(&legend_entries), strips)
    }
}

fn collect_sweep_points<'p>(sweeps: &[ParameterSweep<'p>]) -> Vec<&'p DataPoint<'p>> {
    sweeps.iter().flat_map(|sweep| &sweep.points).map(|&(_, point)| point).collect()
}
