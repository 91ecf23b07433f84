//! Horizontal bar and dot charts. Each item has one row, so that long labels need no rotation.

use std::collections::HashMap;

use plotters::style::RGBColor;

use super::{
    Align, Axis, BLACK, Canvas, Color, FIGURE_WIDTH, Font, GREY, LIGHT_GREY, Style, canvas::Position,
};
use crate::{stats::Estimate, text::collect_unique};

pub(super) const ROW_HEIGHT: f64 = 11.0;
const MAX_ROWS_PER_PAGE: usize = 42;
const PANEL_GAP: f64 = 13.0;
/// Including one [`PANEL_GAP`].
const MIN_PANEL_WIDTH: f64 = 76.0;
const MAX_PANELS_PER_STRIP: usize = 4;
/// The background of every second row.
const STRIPE_COLOR: Color = RGBColor(244, 244, 244);

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct RowLabel {
    pub text: String,
    /// Whether the row aggregates the others. Such a row is bold, and comes last.
    pub is_summary: bool,
}

impl RowLabel {
    /// The label of a row that is not a summary.
    pub fn new(text: String) -> Self {
        Self { text, is_summary: false }
    }

    fn get_font(&self) -> Font {
        if self.is_summary { Font::BOLD } else { Font::BODY }
    }
}

pub enum RowContent {
    /// Markers with error bars. Earlier ones are drawn on top.
    Dots(Vec<(Style, Estimate)>),
    /// A bar, filled or hollow according to `style`, with `value_text` at the right edge.
    Bar { estimate: Estimate, style: Style, value_text: String },
    /// A stacked bar of lengths and colours, with an optional thin bar below it.
    StackedBar { segments: Vec<(f64, Color)>, secondary_bar: Option<(f64, Color)> },
}

pub struct RowPanel {
    pub title: String,
    pub axis: Axis,
    /// The value at which a vertical line crosses all rows.
    pub reference_line: Option<f64>,
    pub rows: Vec<(RowLabel, RowContent)>,
}

/// The column of row labels at the left edge of a chart.
pub(super) struct LabelColumn {
    pub width: f64,
}

impl LabelColumn {
    const PADDING: f64 = 9.0;

    pub fn new<'l>(labels: impl Iterator<Item = &'l RowLabel>) -> Self {
        let max_width = labels.map(|label| label.get_font().measure_width(&label.text)).fold(0.0, f64::max);
        Self { width: max_width.min(FIGURE_WIDTH * 0.46) + Self::PADDING }
    }

    /// Draws `labels` downwards from `top`, and returns the y coordinate of each row's centre.
    pub fn draw_labels<'l>(
        &self,
        canvas: &mut Canvas,
        labels: &[&'l RowLabel],
        top: f64,
    ) -> HashMap<&'l RowLabel, f64> {
        let mut row_centers = HashMap::new();
        for (row_index, &label) in labels.iter().enumerate() {
            let y = top + (row_index as f64 + 0.5) * ROW_HEIGHT;
            let font = label.get_font();
            let text = font.truncate_to_width(&label.text, self.width - Self::PADDING);
            canvas.draw_text((self.width - 6.0, y), &text, font, Align::Right);
            row_centers.insert(label, y);
        }
        row_centers
    }
}

/// Splits the distinct `labels`, with summaries last, into chunks that each fit on a page.
pub(super) fn paginate_labels<'l>(labels: impl Iterator<Item = &'l RowLabel>) -> Vec<Vec<&'l RowLabel>> {
    let mut labels = collect_unique(labels);
    labels.sort_by_key(|label| label.is_summary);
    labels.chunks(compute_chunk_size(labels.len(), MAX_ROWS_PER_PAGE)).map(<[_]>::to_vec).collect()
}

/// The smallest chunk size that splits `item_count` items into as few chunks as `max_chunk_size` does.
pub(super) fn compute_chunk_size(item_count: usize, max_chunk_size: usize) -> usize {
    let chunk_count = item_count.div_ceil(max_chunk_size.max(1)).max(1);
    item_count.div_ceil(chunk_count).max(1)
}

/// Draws `panels` side by side. The panels in a strip share their row labels and axis title.
pub fn draw_row_chart(panels: &[RowPanel]) -> Vec<Canvas> {
    fn iter_labels(panels: &[RowPanel]) -> impl Iterator<Item = &RowLabel> {
        panels.iter().flat_map(|panel| &panel.rows).map(|(label, _)| label)
    }

    let label_column = LabelColumn::new(iter_labels(panels));
    let available_width = FIGURE_WIDTH - label_column.width - 7.0 + PANEL_GAP;
    let max_panel_count = ((available_width / MIN_PANEL_WIDTH) as usize).min(MAX_PANELS_PER_STRIP);
    let panels_per_strip = compute_chunk_size(panels.len(), max_panel_count);
    let panel_width = available_width / panels_per_strip as f64 - PANEL_GAP;
    let mut strips = Vec::new();
    for strip_panels in panels.chunks(panels_per_strip) {
        for labels in paginate_labels(iter_labels(strip_panels)) {
            strips.push(draw_strip(strip_panels, &label_column, &labels, panel_width));
        }
    }
    strips
}

fn draw_strip(
    panels: &[RowPanel],
    label_column: &LabelColumn,
    labels: &[&RowLabel],
    panel_width: f64,
) -> Canvas {
    let mut canvas = Canvas::default();
    let titles: Vec<_> =
        panels.iter().map(|panel| Font::BOLD.wrap_text(&panel.title, panel_width + 8.0)).collect();
    let top = 5.0 + Font::BOLD.get_text_height(titles.iter().map(Vec::len).max().unwrap_or(0));
    let bottom = top + labels.len() as f64 * ROW_HEIGHT;
    let row_centers = label_column.draw_labels(&mut canvas, labels, top);
    for (index, (panel, title)) in panels.iter().zip(&titles).enumerate() {
        let left = label_column.width + index as f64 * (panel_width + PANEL_GAP);
        let right = left + panel_width;
        let title_top = top - 2.0 - Font::BOLD.get_text_height(title.len());
        canvas.draw_text_lines((left + panel_width / 2.0, title_top), title, Font::BOLD, Align::Center);
        for row_top in labels.iter().step_by(2).map(|label| row_centers[label] - ROW_HEIGHT / 2.0) {
            canvas.fill_rectangle((left, row_top), (right, row_top + ROW_HEIGHT), STRIPE_COLOR);
        }
        panel.draw_rows(&mut canvas, &row_centers, (left, top), (right, bottom));
    }
    let total_width = panels.len() as f64 * (panel_width + PANEL_GAP) - PANEL_GAP;
    let axis_title = Font::BODY.wrap_text(&panels[0].axis.title, total_width + 8.0);
    canvas.draw_text_lines(
        (label_column.width + total_width / 2.0, bottom + 13.5),
        &axis_title,
        Font::BODY,
        Align::Center,
    );
    canvas.height = bottom + 17.0 + Font::BODY.get_text_height(axis_title.len());
    canvas
}

impl RowPanel {
    /// Draws the grid, the axis and the rows that are in `row_centers`.
    fn draw_rows(
        &self,
        canvas: &mut Canvas,
        row_centers: &HashMap<&RowLabel, f64>,
        (left, top): Position,
        (right, bottom): Position,
    ) {
        // Value texts have their own column, so that no bar or line crosses them.
        let has_value_texts = self.rows.iter().any(|(_, content)| matches!(content, RowContent::Bar { .. }));
        let value_column_width =
            if has_value_texts { Font { is_bold: true, ..Font::SMALL }.measure_width("0.000") } else { 0.0 };
        let axis_length = right - left - value_column_width;
        let to_x = |value: f64| left + self.axis.to_fraction(value) * axis_length;
        for tick in self.axis.select_horizontal_ticks(axis_length) {
            canvas.draw_line(&[(left + tick.offset, top), (left + tick.offset, bottom)], LIGHT_GREY, 0.5);
        }
        for (label, content) in &self.rows {
            let Some(&y) = row_centers.get(label) else { continue };
            let draw_interval = |canvas: &mut Canvas, estimate: Estimate, color| {
                if let Some((low, high)) = estimate.interval {
                    canvas.draw_error_bar(
                        [low, high].map(|bound| ((to_x(bound), y), self.axis.contains(bound))),
                        color,
                    );
                }
            };
            if label.is_summary {
                let row_top = y - ROW_HEIGHT / 2.0;
                canvas.draw_line(&[(left, row_top), (right, row_top)], GREY, 0.5);
            }
            match content {
                RowContent::Dots(dots) => {
                    for &(style, estimate) in dots.iter().rev() {
                        draw_interval(canvas, estimate, style.color);
                        canvas.draw_marker((to_x(estimate.value), y), style);
                    }
                }
                RowContent::Bar { estimate, style, value_text } => {
                    let top_left = (left, y - 3.4);
                    let bottom_right = (to_x(estimate.value), y + 3.4);
                    if style.is_filled {
                        canvas.fill_rectangle(top_left, bottom_right, style.color)
                    } else {
                        canvas.stroke_rectangle(top_left, bottom_right, style.color)
                    }
                    draw_interval(canvas, *estimate, BLACK);
                    let font = Font { is_bold: label.is_summary, ..Font::SMALL };
                    canvas.draw_text((right - 1.0, y), value_text, font, Align::Right);
                }
                RowContent::StackedBar { segments, secondary_bar } => {
                    let bar_bottom = if secondary_bar.is_some() { y + 0.4 } else { y + 3.6 };
                    let mut start = 0.0;
                    for &(length, color) in segments {
                        canvas.fill_rectangle(
                            (to_x(start), y - 4.0),
                            (to_x(start + length), bar_bottom),
                            color,
                        );
                        start += length;
                    }
                    if let Some((length, color)) = *secondary_bar {
                        canvas.fill_rectangle((left, y + 1.4), (to_x(length), y + 4.0), color);
                    }
                }
            }
        }
        if let Some(x) = self.reference_line.map(to_x) {
            canvas.draw_line(&[(x, top), (x, bottom)], BLACK, 0.7);
        }
        self.axis.draw_horizontal(canvas, (left, bottom), axis_length, true);
    }
}
