//! A display list of shapes, which plotters converts to SVG.

use plotters::{
    coord::Shift,
    prelude::{
        Circle, DrawingArea, DrawingAreaErrorKind, FontTransform, IntoDrawingArea, PathElement, Polygon,
        SVGBackend, Text,
    },
    style::{
        Color as _,
        text_anchor::{HPos, Pos, VPos},
    },
};

use super::{Align, Color, Font, Style, WHITE, font::FONT_FAMILY};
use crate::text::escape_control_chars;

/// The width of every figure: 15.2 cm, a typical text width in a thesis.
pub const FIGURE_WIDTH: f64 = 430.0;
/// The maximum height of one page of a figure, which leaves space for a caption.
const MAX_PAGE_HEIGHT: f64 = 570.0;
/// Plotters has integer coordinates, so its unit is a tenth of a point.
const UNITS_PER_POINT: f64 = 10.0;
const MARKER_RADIUS: f64 = 2.2;
/// The approximate length of one dash and one gap.
const DASH_PERIOD: f64 = 6.0;
/// The fraction of each period that is drawn.
const DASH_FRACTION: f64 = 0.62;

/// `(x, y)` in points from the top left corner.
pub(super) type Position = (f64, f64);
type DrawResult = Result<(), DrawingAreaErrorKind<std::io::Error>>;

#[derive(Clone, Debug)]
enum Shape {
    Line {
        points: Vec<Position>,
        color: Color,
        stroke_width: f64,
    },
    Polygon {
        vertices: Vec<Position>,
        color: Color,
    },
    /// Filled if `stroke_width` is `None`.
    Circle {
        center: Position,
        radius: f64,
        color: Color,
        stroke_width: Option<f64>,
    },
    Text {
        position: Position,
        text: String,
        font: Font,
        align: Align,
    },
}

/// A drawing that is [`FIGURE_WIDTH`] wide.
#[derive(Clone, Debug, Default)]
pub struct Canvas {
    /// Each shape with its vertical offset, in drawing order.
    shapes: Vec<(Shape, f64)>,
    pub height: f64,
}

impl Canvas {
    pub fn with_height(height: f64) -> Self {
        Self { shapes: Vec::new(), height }
    }

    /// Whether any label contains `pattern`.
    pub fn contains_text(&self, pattern: &str) -> bool {
        self.shapes
            .iter()
            .any(|(shape, _)| matches!(shape, Shape::Text { text, .. } if text.contains(pattern)))
    }

    /// A canvas that contains `text`, wrapped to the figure's width.
    pub fn from_paragraph(text: &str, font: Font) -> Self {
        let lines = font.wrap_text(text, FIGURE_WIDTH - 8.0);
        let mut canvas = Self::with_height(font.get_text_height(lines.len()) + 3.0);
        canvas.draw_text_lines((3.0, 2.0), &lines, font, Align::Left);
        canvas
    }

    /// Returns this canvas with `lower` stacked below it.
    pub fn append_below(mut self, lower: Self) -> Self {
        self.shapes.extend(lower.shapes.into_iter().map(|(shape, y_offset)| (shape, y_offset + self.height)));
        self.height += lower.height;
        self
    }

    fn push_shape(&mut self, shape: Shape) {
        self.shapes.push((shape, 0.0));
    }

    pub fn draw_line(&mut self, points: &[Position], color: Color, stroke_width: f64) {
        self.push_shape(Shape::Line { points: points.to_vec(), color, stroke_width });
    }

    pub fn draw_dashed_line(&mut self, points: &[Position], color: Color, stroke_width: f64) {
        for &[(start_x, start_y), (end_x, end_y)] in points.array_windows() {
            let dx = end_x - start_x;
            let dy = end_y - start_y;
            let dash_count = (dx.hypot(dy) / DASH_PERIOD).round().max(1.0);
            let interpolate =
                |periods: f64| (start_x + dx * periods / dash_count, start_y + dy * periods / dash_count);
            for dash in (0..dash_count as u32).map(f64::from) {
                self.draw_line(&[interpolate(dash), interpolate(dash + DASH_FRACTION)], color, stroke_width);
            }
        }
    }

    pub fn fill_polygon(&mut self, vertices: &[Position], color: Color) {
        self.push_shape(Shape::Polygon { vertices: vertices.to_vec(), color });
    }

    pub fn fill_rectangle(&mut self, (left, top): Position, (right, bottom): Position, color: Color) {
        self.fill_polygon(&[(left, top), (right, top), (right, bottom), (left, bottom)], color);
    }

    pub fn stroke_rectangle(&mut self, (left, top): Position, (right, bottom): Position, color: Color) {
        self.draw_line(
            &[(left, top), (right, top), (right, bottom), (left, bottom), (left, top)],
            color,
            0.7,
        );
    }

    pub fn stroke_circle(&mut self, center: Position, radius: f64, color: Color) {
        self.push_shape(Shape::Circle { center, radius, color, stroke_width: Some(0.6) });
    }

    pub fn draw_marker(&mut self, center @ (x, y): Position, style: Style) {
        const STROKE_WIDTH: f64 = 0.8;
        let to_canvas = |(dx, dy): Position| (x + dx * MARKER_RADIUS, y + dy * MARKER_RADIUS);
        let mut vertices: Vec<Position> = style.marker.to_vertices().into_iter().map(to_canvas).collect();
        if vertices.is_empty() {
            let stroke_width = (!style.is_filled).then_some(STROKE_WIDTH);
            self.push_shape(Shape::Circle {
                center,
                radius: MARKER_RADIUS,
                color: style.color,
                stroke_width,
            });
        } else if style.is_filled {
            self.fill_polygon(&vertices, style.color);
        } else {
            // Repeating the first edge gives the first vertex a line join.
            vertices.extend_from_within(..2);
            self.draw_line(&vertices, style.color, STROKE_WIDTH);
        }
    }

    /// Draws an error bar, unless a marker would cover it. Each of `ends` is a position and whether it gets a
    /// cap; an end that was clipped to the plot has none.
    pub fn draw_error_bar(&mut self, ends: [(Position, bool); 2], color: Color) {
        const CAP_HALF_LENGTH: f64 = 1.5;
        let [((start_x, start_y), _), ((end_x, end_y), _)] = ends;
        let length = (end_x - start_x).hypot(end_y - start_y);
        if length > MARKER_RADIUS {
            // The bar is horizontal or vertical, so swapping its components gives the perpendicular.
            let dx = (end_y - start_y) / length * CAP_HALF_LENGTH;
            let dy = (end_x - start_x) / length * CAP_HALF_LENGTH;
            let to_cap_path = |((x, y), has_cap): (Position, bool)| {
                if has_cap { [(x, y), (x - dx, y - dy), (x + dx, y + dy), (x, y)] } else { [(x, y); 4] }
            };
            self.draw_line(&ends.map(to_cap_path).concat(), color, 0.5);
        }
    }

    /// Draws one line of text, centred vertically on `position`.
    pub fn draw_text(&mut self, position: Position, text: &str, font: Font, align: Align) {
        if !text.is_empty() {
            self.push_shape(Shape::Text { position, text: escape_control_chars(text), font, align });
        }
    }

    /// Draws `lines` downwards from `top`.
    pub fn draw_text_lines(&mut self, (x, top): Position, lines: &[String], font: Font, align: Align) {
        for (index, line) in lines.iter().enumerate() {
            self.draw_text((x, top + (index as f64 + 0.5) * font.get_line_height()), line, font, align);
        }
    }

    pub(super) fn to_svg(&self) -> Result<String, String> {
        let height = self.height.ceil();
        let width_units = (FIGURE_WIDTH * UNITS_PER_POINT) as u32;
        let height_units = (height * UNITS_PER_POINT) as u32;
        let mut svg = String::new();
        let draw_shapes = |area: DrawingArea<SVGBackend, Shift>| {
            area.fill(&WHITE)?;
            self.shapes.iter().try_for_each(|(shape, y_offset)| shape.draw_on(&area, *y_offset))?;
            area.present()
        };
        draw_shapes(SVGBackend::with_string(&mut svg, (width_units, height_units)).into_drawing_area())
            .map_err(|error| error.to_string())?;
        // Set the size in points, and move the attributes that plotters repeats on every element to the root.
        // These patterns cannot match inside text, because its quotes are escaped.
        let family_attribute = format!(r#" font-family="{FONT_FAMILY}""#);
        let root = format!(
            r#"<svg width="{FIGURE_WIDTH}pt" height="{height}pt" stroke-linejoin="round"{family_attribute}"#
        );
        let svg = svg.replace(&family_attribute, "").replace(r#" opacity="1""#, "");
        Ok(svg.replacen(&format!(r#"<svg width="{width_units}" height="{height_units}""#), &root, 1))
    }
}

impl Shape {
    fn draw_on(&self, area: &DrawingArea<SVGBackend, Shift>, y_offset: f64) -> DrawResult {
        let to_units = |length: f64| (length * UNITS_PER_POINT).round() as i32;
        let to_coordinates = |&(x, y): &Position| (to_units(x), to_units(y + y_offset));
        let to_path = |points: &[Position]| points.iter().map(to_coordinates).collect::<Vec<_>>();
        let to_stroke = |color: &Color, width: f64| color.stroke_width(to_units(width) as u32);
        match self {
            Self::Line { points, color, stroke_width } => {
                area.draw(&PathElement::new(to_path(points), to_stroke(color, *stroke_width)))
            }
            Self::Polygon { vertices, color } => area.draw(&Polygon::new(to_path(vertices), color.filled())),
            Self::Circle { center, radius, color, stroke_width } => {
                let style = stroke_width.map_or(color.filled(), |width| to_stroke(color, width));
                area.draw(&Circle::new(to_coordinates(center), to_units(*radius), style))
            }
            Self::Text { position, text, font, align } => {
                let (anchor, rotation) = match align {
                    Align::Left => (HPos::Left, FontTransform::None),
                    Align::Center => (HPos::Center, FontTransform::None),
                    Align::Right => (HPos::Right, FontTransform::None),
                    Align::CenterRotated => (HPos::Center, FontTransform::Rotate270),
                };
                // Plotters' SVG back end divides font sizes by 1.24.
                let font_desc = font.to_font_desc(f64::from(to_units(font.size)) * 1.24).transform(rotation);
                let style = font_desc.color(&font.color).pos(Pos::new(anchor, VPos::Center));
                area.draw(&Text::new(text.as_str(), to_coordinates(position), style))
            }
        }
    }
}

/// Stacks `strips` into pages that each begin with `header`.
pub fn paginate_strips(header: &Canvas, strips: Vec<Canvas>) -> Vec<Canvas> {
    let mut pages: Vec<Canvas> = Vec::new();
    for strip in strips {
        let current_page = pages.pop_if(|page| page.height + strip.height <= MAX_PAGE_HEIGHT);
        pages.push(current_page.unwrap_or_else(|| header.clone()).append_below(strip));
    }
    pages
}
