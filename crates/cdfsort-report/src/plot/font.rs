//! Text measurement, truncation and wrapping.

use std::sync::Once;

use plotters::style::{FontDesc, FontFamily, FontStyle, register_font};

use super::{BLACK, Color};
use crate::text::{escape_control_chars, truncate_middle};

/// PDF and PNG use the embedded DejaVu Sans, whose licence is `assets/DejaVu-LICENSE.txt`.
/// An SVG viewer without it falls back to fonts that are no wider.
pub const FONT_FAMILY: &str = "DejaVu Sans, Verdana, sans-serif";

/// The point of a text that is anchored at its position.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Align {
    Left,
    Center,
    Right,
    /// Centred, and rotated to read from bottom to top.
    CenterRotated,
}

#[derive(Clone, Copy, Debug)]
pub struct Font {
    pub size: f64,
    pub is_bold: bool,
    pub color: Color,
}

impl Font {
    pub const BODY: Self = Self { size: 7.5, is_bold: false, color: BLACK };
    pub const SMALL: Self = Self { size: 6.8, ..Self::BODY };
    pub const BOLD: Self = Self { is_bold: true, ..Self::BODY };

    pub fn get_line_height(self) -> f64 {
        self.size * 1.3
    }

    pub fn get_text_height(self, line_count: usize) -> f64 {
        line_count as f64 * self.get_line_height()
    }

    /// The plotters font with this weight, at `size` in plotters' units.
    pub(super) fn to_font_desc(self, size: f64) -> FontDesc<'static> {
        static REGISTER_FONTS: Once = Once::new();
        REGISTER_FONTS.call_once(|| {
            for (style, data) in
                [(FontStyle::Normal, dejavu::sans::regular()), (FontStyle::Bold, dejavu::sans::bold())]
            {
                assert!(register_font(FONT_FAMILY, style, data).is_ok(), "the embedded font must be valid");
            }
        });
        let style = if self.is_bold { FontStyle::Bold } else { FontStyle::Normal };
        FontDesc::new(FontFamily::Name(FONT_FAMILY), size, style)
    }

    pub fn measure_width(self, text: &str) -> f64 {
        // Plotters' size is a line height, which is 1.164 em in DejaVu, so a size of 1164 measures in 1/1000 em.
        let (width_milli_em, _) =
            self.to_font_desc(1164.0).box_size(&escape_control_chars(text)).unwrap_or_default();
        // East Asian characters and emoji come from fallback fonts, and are wider than DejaVu's missing-glyph box.
        let wide_char_count = text.chars().filter(|&c| c >= '\u{2e80}').count();
        (f64::from(width_milli_em) / 1000.0 + 0.65 * wide_char_count as f64) * self.size
    }

    pub fn measure_max_width<T: AsRef<str>>(self, texts: impl IntoIterator<Item = T>) -> f64 {
        texts.into_iter().map(|text| self.measure_width(text.as_ref())).fold(0.0, f64::max)
    }

    /// Truncates `text` in the middle until it is no wider than `max_width`.
    pub fn truncate_to_width(self, text: &str, max_width: f64) -> String {
        let max_chars = text.chars().count().min(max_width as usize);
        let mut candidates = (1..=max_chars).rev().map(|char_count| truncate_middle(text, char_count));
        candidates.find(|candidate| self.measure_width(candidate) <= max_width + 1e-6).unwrap_or_default()
    }

    /// Wraps `text` at spaces into lines no wider than `max_width`. A word that is too wide is split after its
    /// commas if it has at most three, and truncated otherwise.
    pub fn wrap_text(self, text: &str, max_width: f64) -> Vec<String> {
        let mut lines: Vec<String> = Vec::new();
        for word in text.split(' ').filter(|word| !word.is_empty()) {
            match lines.last_mut() {
                Some(line) if self.measure_width(&format!("{line} {word}")) <= max_width => {
                    *line = format!("{line} {word}")
                }
                _ if self.measure_width(word) <= max_width || word.matches(',').count() > 3 => {
                    lines.push(self.truncate_to_width(word, max_width))
                }
                _ => lines
                    .extend(word.split_inclusive(',').map(|part| self.truncate_to_width(part, max_width))),
            }
        }
        lines
    }
}
