//! Classification of a single cell.

use super::{datetime, decimal::is_number};

/// The spellings of a missing value, compared without case. `nan` is not one of them: it is a float.
const MISSING_MARKERS: [&str; 11] = ["", "na", "n/a", "#n/a", "<na>", "nat", "null", "none", "-", "?", "\\n"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum CellKind {
    /// A number, a date or a time.
    Value,
    Missing,
    /// Text that could be a column name.
    Label,
    /// Anything else, usually a malformed value such as `12x` or `#DIV/0!`.
    Other,
}

impl CellKind {
    pub(super) fn classify(cell: &str) -> Self {
        let is_spreadsheet_error = cell.starts_with('#') && cell.ends_with(['!', '?']);
        let starts_with_letter = cell.chars().find(|c| c.is_alphanumeric()).is_some_and(char::is_alphabetic);
        if is_missing(cell) {
            Self::Missing
        } else if is_number(cell) || datetime::is_temporal(cell) {
            Self::Value
        } else if cell == "#" || (starts_with_letter && !is_spreadsheet_error) {
            Self::Label
        } else {
            Self::Other
        }
    }
}

pub(super) fn is_missing(cell: &str) -> bool {
    MISSING_MARKERS.iter().any(|marker| cell.eq_ignore_ascii_case(marker))
}

/// Removes surrounding whitespace, and quotes that the CSV reader kept because a space preceded them.
#[inline]
pub(super) fn trim_cell(cell: &str) -> &str {
    if let [b'-' | b'0'..=b'9', .., b'0'..=b'9'] | [b'0'..=b'9'] = cell.as_bytes() {
        return cell;
    }
    let cell = cell.trim();
    cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"')).map_or(cell, str::trim)
}

/// Decodes and trims a cell. Bytes that are not UTF-8 become U+FFFD.
pub(super) fn decode_cell(cell: &[u8]) -> String {
    trim_cell(&String::from_utf8_lossy(cell)).to_owned()
}
