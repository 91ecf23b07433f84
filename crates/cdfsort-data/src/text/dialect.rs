//! Selecting the separator between cells.

use super::decimal::{Decimal, Evidence, infer_decimal, is_number};
use super::sample::{Sample, SampleRow};
use crate::column::{ColumnSelector, find_columns};
use crate::error::impl_named_option;
use crate::{Format, ReadOptions};

/// The separator between the cells of a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Separator {
    /// A tab.
    Tab,
    /// `;`
    Semicolon,
    /// `|`
    Pipe,
    /// `,`
    Comma,
    /// One or more spaces.
    Space,
    /// Each line is one cell.
    None,
}

impl Separator {
    /// The separators in order of preference. Commas and spaces come last because they often occur inside cells.
    const DETECTED: [Self; 5] = [Self::Tab, Self::Semicolon, Self::Pipe, Self::Comma, Self::Space];
    const ALL: [Self; 6] = [Self::Tab, Self::Semicolon, Self::Pipe, Self::Comma, Self::Space, Self::None];

    /// The name that `--separator` takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Tab => "tab",
            Self::Semicolon => "semicolon",
            Self::Pipe => "pipe",
            Self::Comma => "comma",
            Self::Space => "space",
            Self::None => "none",
        }
    }

    pub(super) fn to_byte(self) -> u8 {
        match self {
            Self::Tab => b'\t',
            Self::Semicolon => b';',
            Self::Pipe => b'|',
            Self::Comma => b',',
            Self::Space => b' ',
            // This byte never occurs in UTF-8.
            Self::None => 0xff,
        }
    }
}

impl_named_option!(Separator, "separator", Separator::ALL);

/// Samples `text` from `start_offset` with `--separator`, or else with the separator that gives the most rows the
/// same width.
pub(super) fn select_sample(
    text: &[u8],
    start_offset: usize,
    format: Format,
    options: &ReadOptions,
) -> Sample {
    let read_sample = |separator| Sample::read(text, start_offset, separator);
    if let Some(separator) = options.separator {
        return read_sample(separator);
    }
    let has_named_column = |sample: &Sample| {
        let column_count = sample.count_columns();
        let ColumnSelector::Name(name) = ColumnSelector::parse(options.column.as_deref(), column_count)
        else {
            return false;
        };
        let can_be_header = |row: &&SampleRow| row.cells.len() >= column_count.min(2);
        sample.rows.iter().filter(can_be_header).any(|row| !find_columns(&row.cells, name).is_empty())
    };
    let single_column = read_sample(Separator::None);
    let is_plausible = |sample: &Sample| match sample.separator {
        _ if sample.modal_width == 1 => false,
        Separator::Comma if options.decimal == Some(Decimal::Comma) => !can_split_decimal_comma(sample),
        // `price / 1,5 / 2,25` with `--column price`.
        Separator::Comma => !has_named_column(&single_column) || has_named_column(sample),
        // A line that is one value, such as a date and a time, is not split.
        Separator::Space => single_column.get_value_rows().count() < sample.get_value_rows().count(),
        _ => true,
    };
    let compute_score = |sample: &Sample| {
        (
            format == Format::Tsv && sample.separator == Separator::Tab,
            has_named_column(sample),
            sample.get_value_rows().next().is_some(),
            sample.get_regular_rows().count(),
            sample.get_value_rows().filter(|row| row.has_only_values()).count(),
        )
    };
    // `max_by_key` returns the last maximum, so the reversal gives ties to the preferred separator.
    let candidates = Separator::DETECTED.into_iter().rev().map(read_sample).filter(is_plausible);
    candidates.max_by_key(compute_score).unwrap_or(single_column)
}

pub(super) fn has_decimal_comma(sample: &Sample) -> bool {
    let mut cells = sample.rows.iter().flat_map(|row| &row.cells);
    cells.any(|cell| infer_decimal(cell) == Evidence::Only(Decimal::Comma))
}

/// Whether splitting at commas may have cut numbers in two. It has not if numbers with commas are quoted.
fn can_split_decimal_comma(sample: &Sample) -> bool {
    let mut cells = sample.rows.iter().flat_map(|row| &row.cells);
    let has_quoted_number = cells.any(|cell| cell.contains(',') && is_number(cell));
    let has_comma_between_digits = |row: &SampleRow| {
        let is_digit = |c: char| c.is_ascii_digit();
        row.cells.windows(2).any(|pair| pair[0].ends_with(is_digit) && pair[1].starts_with(is_digit))
    };
    !has_quoted_number && sample.get_value_rows().any(has_comma_between_digits)
}

/// Whether every row that was split at commas is also a single number: `12,5`.
pub(super) fn can_be_single_column(sample: &Sample) -> bool {
    let mut rows = sample.get_value_rows().peekable();
    sample.separator == Separator::Comma
        && rows.peek().is_some()
        && rows.all(|row| is_number(&row.cells.join(",")))
}
