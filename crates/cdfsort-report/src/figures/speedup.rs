//! Figures of speed-ups: the headline, the heat map and the ablations.

use ndarray::{Array1, Array2};
use plotters::style::RGBColor;

use super::{
    facet::{Facet, split_into_facets},
    figure::{Figure, format_fastest_peers},
    plotter::GroupPlotter,
};
use crate::{
    analysis::{
        Ablation, Analysis, DataPoint, format_absent_contenders, format_seed_count, summarize_speedups,
    },
    plot::{
        Axis, BLUE, Canvas, Color, Font, HeatMapPanel, LegendSymbol, ORANGE, RowContent, RowLabel, RowPanel,
        Style, draw_heat_map, draw_heat_map_legend, draw_legend, draw_row_chart, paginate_strips,
    },
    stats::{Estimate, VERDICT_MARGIN, Verdict},
    text::{collect_unique, format_ratio, format_size, join_optional},
};

const WIN_COLOR: Color = RGBColor(66, 133, 190);
const NEUTRAL_COLOR: Color = RGBColor(205, 205, 205);

/// The first figure of the report. It states its own setting, so that it can be used without its caption.
pub fn plot_headline(analysis: &Analysis) -> Option<Figure> {
    let (group, points) = analysis.select_headline_points()?;
    let setup = &analysis.run.manifest.setup;
    let processor = setup.gpu.as_ref().filter(|_| group.setting.backend == "gpu").unwrap_or(&setup.cpu);
    let title = format!("Speed-up of {} over the fastest other sort", group.format_primary_label());
    let subtitle_parts = [
        Some(format!("{processor}; {}; against {}", group.setting, format_fastest_peers(group, &points))),
        format_absent_contenders(points.iter().map(|&point| (group, point))),
        Some(format!("95% intervals from {}", format_seed_count(points.iter().copied()))),
    ];
    let subtitle = join_optional(subtitle_parts, "; ");
    let (legend, strips) = draw_speedup_bars("Speed-up (×)", &points, |point| point.get_peer_speedup());
    let header = Canvas::from_paragraph(&title, Font { size: 9.5, ..Font::BOLD })
        .append_below(Canvas::from_paragraph(&subtitle, Font::BODY))
        .append_below(legend);
    let caption = format!(
        "{title} on each input, at the largest size. {} Setting: {}.",
        describe_bars(&points),
        group.setting
    );
    Some(Figure { file_stem: "headline".to_owned(), caption, pages: paginate_strips(&header, strips) })
}

fn describe_bars(points: &[&DataPoint]) -> String {
    let seeds = format_seed_count(points.iter().copied());
    format!("The line marks equal speed, and error bars are 95% intervals from {seeds}.")
}

fn create_mean_label() -> RowLabel {
    RowLabel { text: "geometric mean".to_owned(), is_summary: true }
}

/// The legend label and bar colour for the verdict of `speedup`.
fn get_verdict_style(speedup: Estimate) -> (&'static str, Color) {
    match speedup.to_verdict(VERDICT_MARGIN) {
        Verdict::Win => ("faster", WIN_COLOR),
        Verdict::Loss => ("slower", ORANGE),
        Verdict::Tie | Verdict::Unclear => ("tie or unclear", NEUTRAL_COLOR),
    }
}

/// Returns the legend and the strips of a bar chart of speed-ups, with their geometric mean in each panel.
fn draw_speedup_bars(
    axis_title: &str,
    points: &[&DataPoint],
    get_speedup: impl Fn(&DataPoint) -> Option<Estimate>,
) -> (Canvas, Vec<Canvas>) {
    let (points, speedups): (Vec<_>, Vec<_>) =
        points.iter().filter_map(|&point| Some((point, get_speedup(point)?))).unzip();
    let axis = Axis::new_zero_based(
        axis_title,
        speedups.iter().copied().flat_map(Axis::compute_extent).chain([1.0]),
    );
    let build_row = |(label, estimate): (RowLabel, Estimate)| {
        let (_, color) = get_verdict_style(estimate);
        let style = Style::from_color(if label.is_summary && color == WIN_COLOR { BLUE } else { color });
        (label, RowContent::Bar { estimate, style, value_text: format_ratio(estimate.value) })
    };
    let build_panel = |facet: Facet| {
        // A mean is shown only over points that the text also aggregates.
        let has_one_summary = summarize_speedups(&facet.collect_points(), &get_speedup).len() == 1;
        let mut rows: Vec<_> =
            facet.rows.into_iter().filter_map(|(label, point)| Some((label, get_speedup(point)?))).collect();
        if rows.len() > 1 && has_one_summary {
            let row_speedups: Vec<_> = rows.iter().map(|&(_, speedup)| speedup).collect();
            rows.push((create_mean_label(), Estimate::from_geometric_mean(&row_speedups)));
        }
        let rows = rows.into_iter().map(build_row).collect();
        RowPanel { title: facet.title, axis: axis.clone(), reference_line: Some(1.0), rows }
    };
    let strips = draw_row_chart(&split_into_facets(&points).into_iter().map(build_panel).collect::<Vec<_>>());

    let styles = collect_unique(speedups.into_iter().map(get_verdict_style));
    if styles.iter().all(|&(_, color)| color == WIN_COLOR) {
        return (Canvas::default(), strips);
    }
    let entries: Vec<_> =
        styles.iter().map(|&(label, color)| (label.to_owned(), LegendSymbol::Swatch(color))).collect();
    (draw_legend(&entries), strips)
}

impl GroupPlotter<'_> {
    pub(super) fn plot_speedup_heat_map(&self) -> Option<Figure> {
        let key_types = collect_unique(self.group.points.iter().map(|point| point.key_type));
        let panels: Vec<_> =
            key_types.into_iter().filter_map(|key_type| self.build_heat_map_panel(key_type)).collect();
        let points: Vec<_> = self.group.points.iter().filter(|point| point.comparison.is_some()).collect();
        let mut caption = format!(
            "Speed-up of {} over the fastest other contender in each cell, from {}. A cell with a border is a loss, \
             a grey one is a tie, and a question mark means too much noise or too few repetitions for a verdict.{}",
            self.group.format_primary_label(),
            format_seed_count(points.iter().copied()),
            self.group.describe_absent_contenders(&points)
        );
        if panels.iter().any(|panel| !panel.marked_cells.is_empty()) {
            caption += " A black square marks a case in which cdfsort fitted no model.";
        }
        self.build_figure(
            "speedup",
            &caption,
            &draw_heat_map_legend(),
            draw_heat_map(&panels, "Size n (keys)"),
        )
    }

    /// A row for each dataset and a column for each size.
    fn build_heat_map_panel(&self, key_type: &str) -> Option<HeatMapPanel> {
        let points: Vec<_> = self
            .group
            .points
            .iter()
            .filter(|point| point.key_type == key_type && point.comparison.is_some())
            .collect();
        let mut names = collect_unique(points.iter().map(|point| &point.display_name));
        // An input with one size, such as a file, would add a column for a single cell.
        names.retain(|&name| points.iter().filter(|point| point.display_name == *name).count() > 1);
        if names.is_empty() {
            return None;
        }
        let shown_points = points.iter().filter(|point| names.contains(&&point.display_name));
        let sizes = collect_unique(shown_points.map(|point| point.size));
        let cell_points = Array2::from_shape_fn((names.len(), sizes.len()), |(row, column)| {
            points.iter().find(|point| point.display_name == *names[row] && point.size == sizes[column])
        });
        let mut speedups = cell_points.map(|&point| point?.get_peer_speedup());
        let marked_cells = cell_points
            .indexed_iter()
            .filter_map(|(cell, &point)| point?.has_no_model.then_some(cell))
            .collect();
        let mut row_labels: Vec<_> = names.iter().map(|&name| RowLabel::new(name.clone())).collect();
        if names.len() > 1 {
            // A column with a missing cell has no mean.
            let means = speedups.columns().into_iter().map(|column| {
                Some(Estimate::from_geometric_mean(&column.iter().copied().collect::<Option<Vec<_>>>()?))
            });
            let means: Array1<_> = means.collect();
            speedups.push_row(means.view()).expect("there is one mean for each column");
            row_labels.push(create_mean_label());
        }
        let column_labels = sizes.into_iter().map(format_size).collect();
        Some(HeatMapPanel { title: key_type.to_owned(), column_labels, row_labels, speedups, marked_cells })
    }

    pub(super) fn plot_ablations(&self) -> Vec<Figure> {
        let points = self.group.select_largest_points();
        let plot_ablation = |Ablation { feature, scope, enabled_index, disabled_index }| {
            let enabled = self.group.series[enabled_index].format_name();
            let disabled = self.group.series[disabled_index].format_name();
            let axis_title = format!("Speed-up of {enabled} over {disabled} (×)");
            let (legend, strips) = draw_speedup_bars(&axis_title, &points, |point| {
                point.estimate_speedup(enabled_index, disabled_index)
            });
            let caption = format!(
                "Ablation of the {feature}: the speed-up of {enabled} over {disabled}. {scope} {}",
                describe_bars(&points)
            );
            self.build_figure(&format!("ablation-{feature}"), &caption, &legend, strips)
        };
        self.group.find_ablations().into_iter().filter_map(plot_ablation).collect()
    }
}
