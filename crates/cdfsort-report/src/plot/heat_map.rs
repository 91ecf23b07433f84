//! Heat maps of speed-ups. Every cell shows its value, so no information depends on colour.

use std::ops::Range;

use ndarray::Array2;
use plotters::style::RGBColor;

use super::{
    Align, BLACK, Canvas, Color, FIGURE_WIDTH, Font, LegendSymbol, RowLabel, WHITE,
    canvas::Position,
    draw_legend,
    row_chart::{LabelColumn, ROW_HEIGHT, compute_chunk_size, paginate_labels},
};
use crate::{
    stats::{Estimate, VERDICT_MARGIN, Verdict},
    text::format_ratio,
};

const PANEL_GAP: f64 = 8.0;
const TITLE_HEIGHT: f64 = 15.0;
const MARK_SIZE: f64 = 2.2;
/// The colour of a tie or an unclear result.
const NEUTRAL_COLOR: Color = RGBColor(240, 240, 240);
/// The lower bound, label and colour of each range of speed-ups.
const COLOR_BINS: [(f64, &str, Color); 6] = [
    (0.0, "below 0.67", RGBColor(240, 150, 60)),
    (0.67, "0.67 to 1", RGBColor(253, 212, 160)),
    (1.0, "1 to 1.5", RGBColor(214, 230, 244)),
    (1.5, "1.5 to 2", RGBColor(158, 199, 228)),
    (2.0, "2 to 3", RGBColor(48, 120, 184)),
    (3.0, "3 and more", RGBColor(8, 64, 128)),
];

pub struct HeatMapPanel {
    pub title: String,
    pub column_labels: Vec<String>,
    pub row_labels: Vec<RowLabel>,
    /// Indexed by row and column; `None` where there is no measurement.
    pub speedups: Array2<Option<Estimate>>,
    /// The row and column of each cell that gets a square in its corner.
    pub marked_cells: Vec<(usize, usize)>,
}

/// A panel and a range of its columns that fits in one strip.
type PanelSlice<'a> = (&'a HeatMapPanel, Range<usize>);

pub fn draw_heat_map_legend() -> Canvas {
    let mut entries =
        COLOR_BINS.map(|(_, label, color)| (label.to_owned(), LegendSymbol::Swatch(color))).to_vec();
    entries.insert(2, ("undecided".to_owned(), LegendSymbol::Swatch(NEUTRAL_COLOR)));
    draw_legend(&entries)
}

/// Draws `panels` side by side with shared row labels. A panel with too many columns continues in the next strip.
pub fn draw_heat_map(panels: &[HeatMapPanel], axis_title: &str) -> Vec<Canvas> {
    let label_column = LabelColumn::new(panels.iter().flat_map(|panel| &panel.row_labels));
    let available_width = FIGURE_WIDTH - label_column.width - 3.0 + PANEL_GAP;
    let column_labels = panels.iter().flat_map(|panel| &panel.column_labels);
    let min_cell_width = (Font::SMALL.measure_max_width(column_labels) + 4.0).max(19.0);
    let max_column_count = panels.iter().map(|panel| panel.column_labels.len()).max().unwrap_or(1);
    let columns_per_slice =
        compute_chunk_size(max_column_count, ((available_width - PANEL_GAP) / min_cell_width) as usize);
    let slices = panels.iter().flat_map(|panel| {
        let column_count = panel.column_labels.len();
        let starts = (0..column_count).step_by(columns_per_slice);
        starts.map(move |start| (panel, start..column_count.min(start + columns_per_slice)))
    });
    let slices: Vec<PanelSlice> = slices.collect();
    let min_slice_width = columns_per_slice as f64 * min_cell_width + PANEL_GAP;
    let slices_per_strip = compute_chunk_size(slices.len(), (available_width / min_slice_width) as usize);
    let cell_width =
        ((available_width / slices_per_strip as f64 - PANEL_GAP) / columns_per_slice as f64).min(70.0);

    let mut strips = Vec::new();
    for strip_slices in slices.chunks(slices_per_strip) {
        for labels in paginate_labels(strip_slices.iter().flat_map(|(panel, _)| &panel.row_labels)) {
            strips.push(draw_strip(strip_slices, &label_column, &labels, cell_width, axis_title));
        }
    }
    strips
}

fn draw_strip(
    slices: &[PanelSlice],
    label_column: &LabelColumn,
    labels: &[&RowLabel],
    cell_width: f64,
    axis_title: &str,
) -> Canvas {
    let bottom = TITLE_HEIGHT + labels.len() as f64 * ROW_HEIGHT;
    let mut canvas = Canvas::with_height(bottom + 25.0);
    let row_centers = label_column.draw_labels(&mut canvas, labels, TITLE_HEIGHT);
    let mut left = label_column.width;
    for (panel, columns) in slices {
        let width = columns.len() as f64 * cell_width;
        let title = Font::BOLD.truncate_to_width(&panel.title, width + PANEL_GAP - 2.0);
        canvas.draw_text((left + width / 2.0, 8.0), &title, Font::BOLD, Align::Center);
        for column in columns.clone() {
            let x = left + ((column - columns.start) as f64 + 0.5) * cell_width;
            canvas.draw_text((x, bottom + 6.5), &panel.column_labels[column], Font::SMALL, Align::Center);
            for (row, (label, &speedup)) in
                panel.row_labels.iter().zip(panel.speedups.column(column)).enumerate()
            {
                if let Some((&y, speedup)) = row_centers.get(label).zip(speedup) {
                    draw_cell(
                        &mut canvas,
                        (x, y),
                        cell_width,
                        speedup,
                        panel.marked_cells.contains(&(row, column)),
                    );
                }
            }
        }
        left += width + PANEL_GAP;
    }
    let center_x = (label_column.width + left - PANEL_GAP) / 2.0;
    canvas.draw_text((center_x, bottom + 17.0), axis_title, Font::BODY, Align::Center);
    canvas
}

fn draw_cell(canvas: &mut Canvas, (x, y): Position, width: f64, speedup: Estimate, is_marked: bool) {
    let verdict = speedup.to_verdict(VERDICT_MARGIN);
    let bin_index =
        COLOR_BINS.iter().rposition(|&(lower_bound, ..)| speedup.value >= lower_bound).unwrap_or(0);
    let (.., bin_color) = COLOR_BINS[bin_index];
    let color = if verdict.is_significant() { bin_color } else { NEUTRAL_COLOR };
    let dx = width / 2.0 - 0.4;
    let dy = ROW_HEIGHT / 2.0 - 0.4;
    canvas.fill_rectangle((x - dx, y - dy), (x + dx, y + dy), color);
    if verdict == Verdict::Loss {
        // The border distinguishes a loss from a win in greyscale.
        canvas.stroke_rectangle((x - dx + 0.3, y - dy + 0.3), (x + dx - 0.3, y + dy - 0.3), BLACK);
    }
    let is_dark = verdict.is_significant() && speedup.value >= 2.0;
    let font = Font { color: if is_dark { WHITE } else { BLACK }, ..Font::SMALL };
    if is_marked {
        canvas.fill_rectangle((x + dx - MARK_SIZE, y - dy), (x + dx, y - dy + MARK_SIZE), BLACK);
    }
    let text = match verdict {
        Verdict::Unclear if speedup.value < 10.0 => format!("{:.1}?", speedup.value),
        Verdict::Unclear => format!("{:.0}?", speedup.value),
        _ if speedup.value < 0.1 => format!("{:.2}", speedup.value),
        _ => format_ratio(speedup.value),
    };
    canvas.draw_text((x, y), &text, font, Align::Center);
}
