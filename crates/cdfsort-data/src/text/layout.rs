//! Locating the header, the first data row and the key column.
//!
//! A row with a value in the key column is never skipped on a guess: it is data, or it is named in an error.

use super::cell::CellKind;
use super::decimal::is_number;
use super::dialect::{Separator, can_be_single_column, has_decimal_comma, select_sample};
use super::records::{find_next_line, get_line_number, make_line_error};
use super::sample::{Sample, SampleRow};
use crate::column::{ColumnSelector, find_columns};
use crate::{Error, Format, ReadOptions, Result};
use std::ops::{Range, RangeInclusive};

/// The numbers that are plausible as years, and so as column names.
const YEARS: RangeInclusive<u32> = 1900..=2100;

pub(super) struct Layout {
    pub separator: Separator,
    /// The offset of the table, after any title and notes.
    pub table_offset: usize,
    /// The byte range of the table's first non-blank row, which is the header if there is one.
    pub first_row: Range<usize>,
    /// The column names, or nothing if the first row is data.
    pub names: Vec<String>,
    pub column_count: usize,
    /// The index of the key column.
    pub key_index: usize,
    /// The most cells that a row may have, not counting trailing empty ones.
    pub max_width: usize,
    /// Whether `1.234` may be an integer, because the text has semicolons between cells or decimal commas.
    pub may_group_with_points: bool,
    pub notes: Vec<String>,
}

impl Layout {
    pub(super) fn detect(text: &[u8], format: Format, options: &ReadOptions) -> Result<Self> {
        let mut start_offset = 0;
        for _ in 0..options.skip_lines.unwrap_or(0).min(text.len()) {
            start_offset = find_next_line(text, start_offset);
        }
        let sample = select_sample(text, start_offset, format, options);
        if sample.rows.is_empty() {
            let cause = if start_offset == 0 { "the file is empty" } else { "no rows follow --skip-lines" };
            return Err(Error::Unsuitable(cause.to_owned()));
        }
        let detector = Detector { text, sample: &sample, options, column_count: sample.count_columns() };
        detector.detect_layout(start_offset)
    }

    pub(super) fn has_header(&self) -> bool {
        !self.names.is_empty()
    }

    /// Returns the offset from which data rows are read.
    pub(super) fn get_data_offset(&self) -> usize {
        if self.has_header() { self.first_row.end } else { self.table_offset }
    }
}

struct Detector<'a> {
    text: &'a [u8],
    sample: &'a Sample,
    options: &'a ReadOptions,
    column_count: usize,
}

impl Detector<'_> {
    fn detect_layout(&self, start_offset: usize) -> Result<Layout> {
        let rows = &self.sample.rows;
        let selector = ColumnSelector::parse(self.options.column.as_deref(), self.column_count);
        let candidates = self.find_columns_with_digits();
        let named_header = match selector {
            ColumnSelector::Name(name) if self.options.header != Some(false) => {
                self.find_named_header(name)?
            }
            _ => None,
        };
        // If the selector does not resolve, any column with values locates the header for the error message.
        let probe_index =
            selector.resolve_index(&[], self.column_count, &candidates).ok().unwrap_or_else(|| {
                let count_values = |&index: &usize| rows.iter().filter(|row| row.has_value_at(index)).count();
                (0..self.column_count).max_by_key(count_values).unwrap_or(0)
            });
        let first_index = named_header.unwrap_or_else(|| self.find_first_row(probe_index));
        let first_row = &rows[first_index];
        let header_decision = self
            .options
            .header
            .or(named_header.map(|_| true))
            .or_else(|| self.infer_header(first_index, probe_index));
        let has_header = header_decision.unwrap_or(true);
        self.check_comma_ambiguity(first_index, has_header)?;

        let names = if has_header { first_row.trim_empty_cells().to_vec() } else { Vec::new() };
        let column_count = self.column_count.max(names.len());
        let selector = ColumnSelector::parse(self.options.column.as_deref(), column_count);
        // A line such as `5 GB` or `Jan 2004` is one value, so a detected space does not imply a key column.
        let is_split_at_detected_spaces =
            self.sample.separator == Separator::Space && self.options.separator.is_none();
        let candidates = if is_split_at_detected_spaces { Vec::new() } else { candidates };
        let key_index = selector.resolve_index(&names, column_count, &candidates);
        if header_decision.is_none()
            && (key_index.is_ok() || matches!(selector, ColumnSelector::Index { .. }))
        {
            let cause = "this row may be column names or data; give --header yes or --header no";
            return Err(self.make_error(first_row, cause));
        }
        let key_index = key_index.map_err(|cause| self.make_error(first_row, cause))?;
        if named_header.is_some() {
            self.check_numeric_name(first_index, key_index)?;
        }
        let data_width = if has_header { 0 } else { self.sample.modal_width };
        Ok(Layout {
            separator: self.sample.separator,
            // Blank rows at the top of a table without a header may be rows of nulls.
            table_offset: if has_header || first_index > 0 { first_row.range.start } else { start_offset },
            first_row: first_row.range.clone(),
            names,
            column_count,
            key_index,
            max_width: first_row.cells.len().max(data_width).max(key_index + 1),
            may_group_with_points: self.sample.separator == Separator::Semicolon
                || has_decimal_comma(self.sample),
            notes: self.make_notes(first_index, has_header),
        })
    }

    /// Refuses a `--column` number that is out of range, such as 0, and merely equals a cell of a data row.
    fn check_numeric_name(&self, header_index: usize, key_index: usize) -> Result<()> {
        match self.options.column.as_deref().map(|column| column.trim().parse::<u32>()) {
            Some(Ok(number))
                if !YEARS.contains(&number)
                    && self.options.header.is_none()
                    && self.infer_header(header_index, key_index) == Some(false) =>
            {
                let cause = format!(
                    "the columns are numbered from 1 to {}; give --header yes if `{number}` in this row is a column name",
                    self.column_count
                );
                Err(self.make_error(&self.sample.rows[header_index], cause))
            }
            _ => Ok(()),
        }
    }

    fn find_columns_with_digits(&self) -> Vec<usize> {
        let value_rows: Vec<&SampleRow> = self.sample.get_value_rows().collect();
        let has_digits = |&index: &usize| {
            let mut cells = value_rows.iter().filter_map(|row| row.cells.get(index));
            cells.any(|cell| cell.contains(|c: char| c.is_ascii_digit()))
        };
        (0..self.column_count).filter(has_digits).collect()
    }

    /// Returns the index of the first row that has a cell called `name` and is not a title.
    fn find_named_header(&self, name: &str) -> Result<Option<usize>> {
        let rows = &self.sample.rows;
        let find_key_index = |row: &SampleRow| {
            let is_wide_enough = row.cells.len() >= self.column_count.min(2);
            find_columns(&row.cells, name).first().copied().filter(|_| is_wide_enough)
        };
        if self.options.skip_lines.is_some() {
            return Ok(find_key_index(&rows[0]).map(|_| 0));
        }
        let mut matches =
            rows.iter().enumerate().filter_map(|(index, row)| Some((index, find_key_index(row)?)));
        let Some(mut best_match) = matches.next() else {
            return Ok(None);
        };
        // A title may be the column's name, padded with empty cells.
        if let Some(next_match) = matches.next()
            && rows[best_match.0..next_match.0].iter().all(|row| self.is_title(row, &rows[next_match.0]))
            && !rows[best_match.0..next_match.0].iter().any(SampleRow::has_any_value)
        {
            best_match = next_match;
        }
        let (header_index, key_index) = best_match;
        let header = &rows[header_index];
        let is_data = |row: &&SampleRow| {
            row.has_value_at(key_index)
                && row.count_nonempty_cells() >= header.count_nonempty_cells()
                && row.preceding_blank_count == header.preceding_blank_count
        };
        match rows[..header_index].iter().find(is_data) {
            None => Ok(Some(header_index)),
            Some(row) => {
                let header_line = get_line_number(self.text, header.range.start);
                let cause = format!(
                    "this row looks like data, but the header is at line {header_line}; move the header up, or give \
                     --skip-lines {} if the lines above it are notes",
                    header_line - 1
                );
                Err(self.make_error(row, cause))
            }
        }
    }

    /// Returns the index of the table's first row. No row above it has a value in column `key_index`.
    fn find_first_row(&self, key_index: usize) -> usize {
        let rows = &self.sample.rows;
        if self.options.skip_lines.is_some() {
            return 0;
        }
        let first_value_index = rows.iter().position(|row| row.has_value_at(key_index)).unwrap_or(rows.len());
        let is_header = |&index: &usize| {
            let row = &rows[index];
            row.get_kind(key_index) == CellKind::Label
                && !row.has_any_value()
                && (!row.is_comment || self.is_commented_header(index))
                && rows[..index].iter().all(|above| self.is_title(above, row))
        };
        if self.options.header != Some(false)
            && let Some(header_index) = (0..first_value_index).rev().find(is_header)
        {
            return header_index;
        }
        // With no row of labels to confirm it, a title must be a single cell that is set apart from the table.
        let is_preamble = |index: usize| {
            let (row, next_row) = (&rows[index], &rows[index + 1]);
            let is_single_cell = row.trim_empty_cells().len() == 1 && self.column_count > 1;
            let is_unpadded = row.cells.len() == 1;
            let is_set_apart =
                row.preceding_blank_count < rows[first_value_index.min(rows.len() - 1)].preceding_blank_count;
            let is_above_header = self.options.header == Some(true) && next_row.cells.len() > 1;
            row.is_comment
                || (is_single_cell && is_unpadded && (is_set_apart || is_above_header))
                || (is_single_cell && is_set_apart && is_above_header)
        };
        let last_candidate = first_value_index.min(rows.len() - 1);
        (0..last_candidate).find(|&index| !is_preamble(index)).unwrap_or(last_candidate)
    }

    /// Whether the comment at `index` names the columns, as `numpy.savetxt` writes a header.
    fn is_commented_header(&self, index: usize) -> bool {
        let rows = &self.sample.rows;
        rows[index].cells.len() == self.sample.modal_width
            && !rows[index].cells[0].starts_with("sep=")
            && rows.get(index + 1).is_some_and(|next_row| next_row.has_any_value())
    }

    /// Whether `row` is a title or a note above `header`, rather than the real header above a malformed row.
    fn is_title(&self, row: &SampleRow, header: &SampleRow) -> bool {
        let is_set_apart = row.preceding_blank_count < header.preceding_blank_count;
        let (cell_count, header_cell_count) = (row.count_nonempty_cells(), header.count_nonempty_cells());
        if row.is_comment {
            true
        } else if self.column_count == 1 {
            let is_sentence = row.cells[0].contains(' ') && !header.cells[0].split(' ').any(is_number);
            is_set_apart || is_sentence
        } else {
            let has_other_shape = cell_count < header_cell_count || row.cells.len() != header.cells.len();
            // A header whose first cell is empty is not a title: pandas leaves its index unnamed.
            !row.cells[0].is_empty()
                && (2 * cell_count <= header_cell_count || (is_set_apart && has_other_shape))
        }
    }

    /// Returns whether the row at `index` is a header, or `None` if it could be either.
    fn infer_header(&self, index: usize, key_index: usize) -> Option<bool> {
        let row = &self.sample.rows[index];
        let rows_below = &self.sample.rows[index + 1..];
        let is_label_above_values = |column: usize| {
            let kinds = || rows_below.iter().map(|below| below.get_kind(column));
            row.get_kind(column) == CellKind::Label
                && kinds().any(|kind| kind == CellKind::Value)
                && kinds().all(|kind| matches!(kind, CellKind::Value | CellKind::Missing))
        };
        let has_label_above_values = (0..row.cells.len()).any(is_label_above_values);
        let has_any_label = (0..row.cells.len()).any(|column| row.get_kind(column) == CellKind::Label);
        match (row.get_kind(key_index), row.has_any_value()) {
            (CellKind::Label, false) => Some(true),
            (CellKind::Label, true) => None,
            (_, false) if has_any_label => None,
            _ if has_label_above_values || (!rows_below.is_empty() && has_consecutive_names(row)) => None,
            _ => Some(false),
        }
    }

    /// Refuses lines such as `1,5`, unless an option or a header says whether the comma separates columns.
    fn check_comma_ambiguity(&self, first_index: usize, has_header: bool) -> Result<()> {
        let rows = &self.sample.rows[first_index..];
        let is_table = if has_header {
            rows[0].cells.len() > 1
        } else {
            self.options.column.is_some() && rows.iter().all(|row| row.cells.len() > 1)
        };
        let is_specified = self.options.decimal.is_some() || self.options.separator.is_some();
        if is_table || is_specified || !can_be_single_column(self.sample) {
            return Ok(());
        }
        let cause = "these lines may be one number each or several; give --decimal comma if the comma is a decimal \
                     mark, or --decimal point and --column if it separates columns";
        Err(self.make_error(&rows[usize::from(has_header).min(rows.len() - 1)], cause))
    }

    fn make_notes(&self, first_index: usize, has_header: bool) -> Vec<String> {
        let first_row = &self.sample.rows[first_index];
        let line = get_line_number(self.text, first_row.range.start);
        let mut notes = Vec::new();
        if first_index > 0 {
            notes.push(format!(
                "The table starts at line {line}; the lines above it were read as a title or notes."
            ));
        }
        // pandas writes an unnamed Series under the header `0`.
        if !has_header && self.options.header.is_none() && first_row.cells == ["0"] {
            notes.push(format!(
                "Found no header; if the `0` at line {line} is a column name, give --header yes."
            ));
        }
        notes
    }

    fn make_error(&self, row: &SampleRow, cause: impl Into<String>) -> Error {
        make_line_error(self.text, row.range.start, cause)
    }
}

/// Whether `row` ends in consecutive years, or consists of the column numbers that pandas writes: `0,1,2` or `,0`.
fn has_consecutive_names(row: &SampleRow) -> bool {
    let cells = row.trim_empty_cells();
    let label_count = (0..cells.len()).take_while(|&index| row.get_kind(index) != CellKind::Value).count();
    let Ok(numbers) = cells[label_count..].iter().map(|cell| cell.parse()).collect::<Result<Vec<u32>, _>>()
    else {
        return false;
    };
    let has_names = match numbers[..] {
        [0, ..] => cells.len() > 1 && cells[..label_count].iter().all(String::is_empty),
        [first, _, ..] => YEARS.contains(&first),
        _ => false,
    };
    has_names && numbers.iter().zip(numbers[0]..).all(|(&number, expected)| number == expected)
}
