//! cdfsort's time by pipeline stage.

use plotters::style::RGBColor;

use super::{
    facet::{Facet, split_into_facets},
    figure::Figure,
    plotter::GroupPlotter,
};
use crate::{
    analysis::DataPoint,
    plot::{
        Axis, BLACK, BLUE, Color, LegendSymbol, RowContent, RowLabel, RowPanel, draw_legend, draw_row_chart,
    },
    stats::compute_median,
    store::Stages,
    text::{Unit, collect_unique},
};

struct Stage {
    label: &'static str,
    get_seconds: fn(&Stages) -> f64,
    color: Color,
}

/// The stacked stages. Adjacent colours differ in lightness, so that they are distinct in greyscale.
const SORT_STAGES: [Stage; 3] = [
    Stage { label: "train", get_seconds: |row| row.train_seconds, color: BLACK },
    Stage { label: "partition", get_seconds: |row| row.partition_seconds, color: RGBColor(158, 199, 228) },
    Stage { label: "leaves", get_seconds: |row| row.leaves_seconds, color: BLUE },
];
const TRANSFER_STAGE: Stage = Stage {
    label: "transfer (separate bar)",
    get_seconds: |row| row.transfer_seconds,
    color: RGBColor(150, 150, 150),
};

impl GroupPlotter<'_> {
    pub(super) fn plot_stages(&self) -> Option<Figure> {
        let primary_index = self.group.primary_index?;
        let mut points = self.group.select_largest_points();
        points.retain(|point| {
            point
                .find_measurement(primary_index)
                .is_some_and(|measurement| !measurement.stage_rows.is_empty())
        });
        // Different sizes are comparable only by time per key.
        let is_per_key = collect_unique(points.iter().map(|point| point.size)).len() > 1;
        let compute_seconds = |point: &DataPoint, stage: &Stage| {
            let rows = point
                .find_measurement(primary_index)
                .into_iter()
                .flat_map(|measurement| &measurement.stage_rows);
            let seconds = compute_median(rows.map(|row| (stage.get_seconds)(row)));
            if is_per_key { seconds / point.size as f64 } else { seconds }
        };
        let bar_lengths = points.iter().map(|point| {
            let sort_seconds = SORT_STAGES.iter().map(|stage| compute_seconds(point, stage)).sum();
            compute_seconds(point, &TRANSFER_STAGE).max(sort_seconds)
        });
        let max_seconds = bar_lengths.reduce(f64::max).filter(|&seconds| seconds > 0.0)?;
        let has_transfers = points.iter().any(|point| compute_seconds(point, &TRANSFER_STAGE) > 0.0);
        let transfer_stage = has_transfers.then_some(&TRANSFER_STAGE);

        let unit = Unit::from_max_duration(max_seconds);
        let axis_title = format!("Time ({}{})", unit.symbol, if is_per_key { " per key" } else { "" });
        let axis = Axis::new_zero_based(&axis_title, [max_seconds / unit.scale]);
        let build_row = |(label, point): (RowLabel, &DataPoint)| {
            let to_segment = |stage: &Stage| (compute_seconds(point, stage) / unit.scale, stage.color);
            let segments = SORT_STAGES.iter().map(to_segment).collect();
            (label, RowContent::StackedBar { segments, secondary_bar: transfer_stage.map(to_segment) })
        };
        let build_panel = |Facet { title, rows }| RowPanel {
            title,
            axis: axis.clone(),
            reference_line: None,
            rows: rows.into_iter().map(build_row).collect(),
        };
        let strips =
            draw_row_chart(&split_into_facets(&points).into_iter().map(build_panel).collect::<Vec<_>>());

        let stages = SORT_STAGES.iter().chain(transfer_stage);
        let legend_entries: Vec<_> =
            stages.map(|stage| (stage.label.to_owned(), LegendSymbol::Swatch(stage.color))).collect();
        let mut caption = format!(
            "Time of {} by stage, as the median of separate sorts with stage timing enabled.",
            self.group.format_primary_label()
        );
        if has_transfers {
            caption += " Transfers between host and device are the thin bar below each stack.";
        }
        self.build_figure("stages", &caption, &draw_legend(&legend_entries), strips)
    }
}
