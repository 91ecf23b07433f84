//! Grids of line and scatter plots.

use super::{
    Align, Axis, BLACK, Canvas, FIGURE_WIDTH, Font, GREY, LIGHT_GREY, Style, axis::Tick, canvas::Position,
};
use crate::stats::Estimate;

/// The height of [`XyPanel::lower_plot`] as a fraction of the main plot's.
const LOWER_PLOT_FRACTION: f64 = 0.62;
/// The space between the main plot and the lower plot.
const PLOT_GAP: f64 = 10.0;

/// How a curve is drawn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CurveKind {
    LineWithMarkers,
    Markers,
    Line,
    DashedLine,
    /// A line that stays visible under another curve.
    ThickLine,
    /// Circles that highlight the markers of another curve.
    Rings,
}

impl CurveKind {
    pub(super) fn draw_line(self, canvas: &mut Canvas, points: &[Position], style: Style) {
        match self {
            Self::LineWithMarkers | Self::Line => {
                canvas.draw_line(points, style.color, if style.is_filled { 1.0 } else { 0.7 })
            }
            Self::DashedLine => canvas.draw_dashed_line(points, style.color, 0.8),
            Self::ThickLine => canvas.draw_line(points, style.color, 3.0),
            Self::Markers | Self::Rings => {}
        }
    }

    pub(super) fn draw_marker(self, canvas: &mut Canvas, position: Position, style: Style) {
        match self {
            Self::LineWithMarkers | Self::Markers => canvas.draw_marker(position, style),
            Self::Rings => canvas.stroke_circle(position, 3.9, BLACK),
            Self::Line | Self::DashedLine | Self::ThickLine => {}
        }
    }
}

#[derive(Clone, Debug)]
pub struct Curve {
    pub style: Style,
    pub kind: CurveKind,
    /// `(x, y)` in data coordinates.
    pub points: Vec<(f64, Estimate)>,
}

impl Curve {
    /// A curve with no error bars.
    pub fn from_values(style: Style, kind: CurveKind, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self { style, kind, points: points.into_iter().map(|(x, y)| (x, Estimate::from_value(y))).collect() }
    }

    /// The y values that an axis must cover to show `curves`.
    pub fn collect_y_extents<'c>(curves: impl IntoIterator<Item = &'c Self>) -> Vec<f64> {
        let points = curves.into_iter().flat_map(|curve| &curve.points);
        points
            .flat_map(|&(_, y)| if y.interval.is_some() { Axis::compute_extent(y) } else { [y.value; 2] })
            .collect()
    }
}

pub struct XyPanel {
    pub title: String,
    pub x_axis: Axis,
    pub y_axis: Axis,
    /// Later curves are drawn on top.
    pub curves: Vec<Curve>,
    /// The y axis and curves of a second plot, below the main one, that shares `x_axis`.
    pub lower_plot: Option<(Axis, Vec<Curve>)>,
}

impl XyPanel {
    /// A panel with no lower plot.
    pub fn new(title: String, x_axis: Axis, y_axis: Axis, curves: Vec<Curve>) -> Self {
        Self { title, x_axis, y_axis, curves, lower_plot: None }
    }

    /// Iterates over the y axis, curves and height of each plot, from top to bottom.
    fn iter_plots(&self, main_height: f64) -> impl Iterator<Item = (&Axis, &[Curve], f64)> {
        let lower_plot = self
            .lower_plot
            .iter()
            .map(move |(axis, curves)| (axis, &curves[..], main_height * LOWER_PLOT_FRACTION));
        [(&self.y_axis, &self.curves[..], main_height)].into_iter().chain(lower_plot)
    }
}

#[derive(Clone, Copy)]
pub struct GridLayout {
    pub column_count: usize,
    /// The height of each panel's main plot.
    pub plot_height: f64,
}

impl GridLayout {
    /// The default layout for `panel_count` panels.
    pub fn from_panel_count(panel_count: usize) -> Self {
        match panel_count {
            1 => Self { column_count: 1, plot_height: 170.0 },
            2 | 4 => Self { column_count: 2, plot_height: 115.0 },
            _ => Self { column_count: 3, plot_height: 95.0 },
        }
    }
}

/// Draws one strip for each row of the grid. Only the first panel in a row shows the title of its y axis.
pub fn draw_panel_grid(
    panels: &[XyPanel],
    GridLayout { column_count, plot_height }: GridLayout,
) -> Vec<Canvas> {
    let plots = || panels.iter().flat_map(|panel| panel.iter_plots(plot_height));
    let y_title_line_count =
        plots().map(|(axis, _, height)| wrap_y_title(axis, height).len()).max().unwrap_or(0);
    let y_ticks = plots().flat_map(|(axis, _, height)| axis.select_vertical_ticks(height));
    let tick_label_width = Font::SMALL.measure_max_width(y_ticks.map(|tick| tick.label)) + 4.0;
    let has_shared_y_axis = panels
        .chunks(column_count)
        .all(|row| row.iter().all(|panel| panel.y_axis == row[0].y_axis && panel.lower_plot.is_none()));
    let left_margin = 4.0 + Font::BODY.get_text_height(y_title_line_count) + tick_label_width;
    let panel_gap = if has_shared_y_axis { 14.0 } else { tick_label_width + 8.0 };
    let width =
        (FIGURE_WIDTH - left_margin - 7.0 - panel_gap * (column_count - 1) as f64) / column_count as f64;

    let draw_strip = |row: &[XyPanel]| {
        let mut canvas = Canvas::default();
        let titles: Vec<_> =
            row.iter().map(|panel| Font::BOLD.wrap_text(&panel.title, width + 6.0)).collect();
        let top = 6.0 + Font::BOLD.get_text_height(titles.iter().map(Vec::len).max().unwrap_or(0));
        for (column, (panel, title)) in row.iter().zip(&titles).enumerate() {
            let left = left_margin + column as f64 * (width + panel_gap);
            let center_x = left + width / 2.0;
            let title_top = top - 3.0 - Font::BOLD.get_text_height(title.len());
            canvas.draw_text_lines((center_x, title_top), title, Font::BOLD, Align::Center);
            let mut y = top;
            for (plot_index, (y_axis, curves, height)) in panel.iter_plots(plot_height).enumerate() {
                let is_lower_plot = plot_index > 0;
                if is_lower_plot {
                    y += PLOT_GAP;
                }
                let area =
                    PlotArea { x_axis: &panel.x_axis, y_axis, left, bottom: y + height, width, height };
                let has_x_labels = is_lower_plot || panel.lower_plot.is_none();
                let has_y_labels = column == 0 || !has_shared_y_axis;
                area.draw_axes(&mut canvas, has_x_labels, has_y_labels);
                for curve in curves {
                    area.draw_curve(&mut canvas, curve);
                }
                if column == 0 {
                    for (line_index, line) in wrap_y_title(y_axis, height).iter().enumerate() {
                        let position = (7.0 + Font::BODY.get_text_height(line_index), y + height / 2.0);
                        canvas.draw_text(position, line, Font::BODY, Align::CenterRotated);
                    }
                }
                y += height;
            }
            let x_title = Font::BODY.wrap_text(&panel.x_axis.title, width + 8.0);
            canvas.draw_text_lines((center_x, y + 13.5), &x_title, Font::BODY, Align::Center);
            canvas.height = canvas.height.max(y + 17.0 + Font::BODY.get_text_height(x_title.len()));
        }
        canvas
    };
    panels.chunks(column_count).map(draw_strip).collect()
}

fn wrap_y_title(axis: &Axis, plot_height: f64) -> Vec<String> {
    Font::BODY.wrap_text(&axis.title, plot_height + 6.0)
}

/// The rectangle of one plot on the canvas, and its axes.
struct PlotArea<'a> {
    x_axis: &'a Axis,
    y_axis: &'a Axis,
    left: f64,
    bottom: f64,
    width: f64,
    height: f64,
}

impl PlotArea<'_> {
    /// Converts data coordinates to a position on the canvas.
    fn to_position(&self, x: f64, y: f64) -> Position {
        (
            self.left + self.x_axis.to_fraction(x) * self.width,
            self.bottom - self.y_axis.to_fraction(y) * self.height,
        )
    }

    fn draw_axes(&self, canvas: &mut Canvas, has_x_labels: bool, has_y_labels: bool) {
        let Self { left, bottom, width, height, .. } = *self;
        for Tick { offset, label } in self.y_axis.select_vertical_ticks(height) {
            let y = bottom - offset;
            canvas.draw_line(&[(left, y), (left + width, y)], LIGHT_GREY, 0.5);
            if has_y_labels {
                canvas.draw_text((left - 3.0, y - 0.5), &label, Font::SMALL, Align::Right);
            }
        }
        canvas.draw_line(&[(left, bottom), (left, bottom - height)], GREY, 0.6);
        self.x_axis.draw_horizontal(canvas, (left, bottom), width, has_x_labels);
    }

    fn draw_curve(&self, canvas: &mut Canvas, curve: &Curve) {
        let points = curve.points.iter().filter(|(x, y)| !x.is_nan() && !y.value.is_nan());
        let path: Vec<_> = points.clone().map(|&(x, y)| self.to_position(x, y.value)).collect();
        curve.kind.draw_line(canvas, &path, curve.style);
        for (&(x, y), &position) in points.zip(&path) {
            if let Some((low, high)) = y.interval {
                let ends = [low, high].map(|bound| (self.to_position(x, bound), self.y_axis.contains(bound)));
                canvas.draw_error_bar(ends, curve.style.color);
            }
            curve.kind.draw_marker(canvas, position, curve.style);
        }
    }
}
