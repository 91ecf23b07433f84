//! Legends.

use super::{Align, Canvas, Color, CurveKind, FIGURE_WIDTH, Font, Style};

const SYMBOL_WIDTH: f64 = 14.0;
/// The space between a symbol and its label.
const LABEL_GAP: f64 = 3.0;
/// The space between two entries.
const ENTRY_GAP: f64 = 10.0;
const LINE_HEIGHT: f64 = 11.0;
const VERTICAL_PADDING: f64 = 2.0;

/// The symbol beside a legend label.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LegendSymbol {
    Curve(Style, CurveKind),
    Swatch(Color),
}

/// A label and its symbol.
pub type LegendEntry = (String, LegendSymbol);

struct LegendLine {
    width: f64,
    /// Each entry with its offset from the start of the line.
    entries: Vec<(f64, LegendEntry)>,
}

/// Draws a centred legend, wrapped to as many lines as it needs.
pub fn draw_legend(entries: &[LegendEntry]) -> Canvas {
    let font = Font::BODY;
    let mut lines: Vec<LegendLine> = Vec::new();
    for (label, symbol) in entries {
        let label = font.truncate_to_width(label, FIGURE_WIDTH - 40.0);
        let width = SYMBOL_WIDTH + LABEL_GAP + font.measure_width(&label) + ENTRY_GAP;
        match lines.last_mut() {
            Some(line) if line.width + width <= FIGURE_WIDTH => {
                line.entries.push((line.width, (label, *symbol)));
                line.width += width;
            }
            _ => lines.push(LegendLine { width, entries: vec![(0.0, (label, *symbol))] }),
        }
    }

    let mut canvas = Canvas::with_height(VERTICAL_PADDING);
    for line in lines {
        let y = canvas.height + LINE_HEIGHT / 2.0;
        for (offset, (label, symbol)) in line.entries {
            let x = (FIGURE_WIDTH - line.width + ENTRY_GAP) / 2.0 + offset;
            match symbol {
                LegendSymbol::Swatch(color) => {
                    canvas.fill_rectangle((x + 4.0, y - 3.5), (x + SYMBOL_WIDTH, y + 3.0), color)
                }
                LegendSymbol::Curve(style, kind) => {
                    kind.draw_line(&mut canvas, &[(x, y), (x + SYMBOL_WIDTH, y)], style);
                    kind.draw_marker(&mut canvas, (x + SYMBOL_WIDTH / 2.0, y), style);
                }
            }
            canvas.draw_text((x + SYMBOL_WIDTH + LABEL_GAP, y), &label, font, Align::Left);
        }
        canvas.height += LINE_HEIGHT;
    }
    canvas.height += VERTICAL_PADDING;
    canvas
}
