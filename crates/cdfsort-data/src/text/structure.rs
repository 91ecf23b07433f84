//! Iterating over a table's data rows, with the checks that do not depend on the key type.

use super::Separator;
use super::cell::decode_cell;
use super::layout::Layout;
use super::records::{RecordReader, find_next_line, has_unbalanced_quote, make_line_error};
use crate::error::quote_text;
use crate::{Error, Result};
use std::ops::Range;

/// The labels of a row that sums the other rows.
const TOTAL_LABELS: [&str; 6] = ["total", "totals", "grand total", "sum", "summe", "gesamt"];
/// The labels of summary rows that may follow a total.
const STATISTIC_LABELS: [&str; 12] =
    ["mean", "average", "avg", "median", "min", "minimum", "max", "maximum", "count", "n", "std", "stdev"];
/// The most trailing rows that are searched for a total.
const FOOTER_ROW_COUNT: usize = 8;

/// The rows that have only empty cells. They have no key, but may be how a program wrote a row of nulls.
#[derive(Default)]
pub(super) struct BlankRows {
    /// Their byte ranges, which are empty for empty lines.
    pub ranges: Vec<Range<usize>>,
    /// The number of them that precede a data row, and so would change its index.
    pub interior_count: usize,
}

/// A cursor over the data rows of a table.
pub(super) struct RowReader<'a> {
    text: &'a [u8],
    layout: &'a Layout,
    records: RecordReader<'a>,
    has_quotes: bool,
    previous_end: usize,
    row_count: usize,
    /// A ring buffer of the last rows' offsets, indexed by row.
    recent_offsets: [usize; FOOTER_ROW_COUNT],
    blank_rows: BlankRows,
}

impl<'a> RowReader<'a> {
    pub(super) fn new(text: &'a [u8], layout: &'a Layout) -> Result<Self> {
        let mut reader = Self {
            text,
            layout,
            records: RecordReader::new(text, layout.table_offset, layout.separator),
            has_quotes: memchr::memchr(b'"', text).is_some(),
            previous_end: layout.get_data_offset(),
            row_count: 0,
            recent_offsets: [0; FOOTER_ROW_COUNT],
            blank_rows: BlankRows::default(),
        };
        if layout.has_header()
            && let Some(range) = reader.records.read_record()
        {
            reader.check_quotes(&range)?;
        }
        Ok(reader)
    }

    /// Returns the next data row's byte range and its key cell.
    #[inline]
    pub(super) fn read_row(&mut self) -> Result<Option<(Range<usize>, &[u8])>> {
        loop {
            let Some(range) = self.records.read_record() else {
                self.record_empty_lines(self.text.len());
                return Ok(None);
            };
            self.record_empty_lines(range.start);
            self.previous_end = range.end;
            if self.records.is_blank() {
                if self.layout.column_count == 1 || self.records.record.len() > 1 {
                    self.blank_rows.ranges.push(range);
                }
                continue;
            }
            self.check_quotes(&range)?;
            if self.records.record.len() != self.layout.max_width {
                self.check_width(range.start)?;
            }
            self.blank_rows.interior_count = self.blank_rows.ranges.len();
            self.recent_offsets[self.row_count % FOOTER_ROW_COUNT] = range.start;
            self.row_count += 1;
            return Ok(Some((range, &self.records.record[self.layout.key_index])));
        }
    }

    /// Checks the end of the table, after the last row has been read.
    pub(super) fn finish(self) -> Result<BlankRows> {
        if self.row_count == 0 {
            return Err(Error::Unsuitable("the file has no rows of data".to_owned()));
        }
        self.check_footer()?;
        Ok(self.blank_rows)
    }

    /// Records the empty lines between the previous record and `end`. They can be rows only in a single column.
    #[inline]
    fn record_empty_lines(&mut self, end: usize) {
        let mut offset = self.previous_end;
        if self.layout.column_count > 1 || offset == end {
            return;
        }
        // Except at the start of the table, the first terminator ends the previous record.
        if offset > self.layout.table_offset {
            offset += if self.text[offset..].starts_with(b"\r\n") { 2 } else { 1 };
        }
        while offset < end {
            self.blank_rows.ranges.push(offset..offset);
            offset = find_next_line(self.text, offset);
        }
    }

    #[inline]
    fn check_quotes(&self, range: &Range<usize>) -> Result<()> {
        if self.has_quotes && has_unbalanced_quote(&self.text[range.clone()], self.layout.separator) {
            let cause = "a quote is never closed at the end of its cell, so later cells or rows would be merged into \
                         that cell; close the quote or remove it";
            return Err(make_line_error(self.text, range.start, cause));
        }
        Ok(())
    }

    /// Accepts a short row that reaches the key column, and a long row whose extra cells are empty.
    fn check_width(&self, offset: usize) -> Result<()> {
        let record = &self.records.record;
        let (width, max_width) = (record.len(), self.layout.max_width);
        // Between spaces an empty cell is invisible, so a short row could have shifted the key column.
        let min_width =
            if self.layout.separator == Separator::Space { max_width } else { self.layout.key_index + 1 };
        let cause = if width < min_width {
            let first_cell = quote_text(&decode_cell(&record[0]));
            format!(
                "the row that starts {first_cell} has {width} of {max_width} cells; complete it or remove it"
            )
        } else if record.iter().skip(max_width).all(|cell| cell.trim_ascii().is_empty()) {
            return Ok(());
        } else {
            format!(
                "the row has {width} cells, not {max_width}; put quotes around a cell that holds the separator \
                 ({}), or see --separator and --skip-lines",
                self.layout.separator
            )
        };
        Err(make_line_error(self.text, offset, cause))
    }

    /// Refuses a total among the summary rows that end the table, unless its label recurs and so is a category.
    fn check_footer(&self) -> Result<()> {
        let first_footer_row = self.row_count.saturating_sub(FOOTER_ROW_COUNT).max(1);
        for row in (first_footer_row..self.row_count).rev() {
            let offset = self.recent_offsets[row % FOOTER_ROW_COUNT];
            let mut records = RecordReader::new(self.text, offset, self.layout.separator);
            records.read_record();
            let is_in_row = |label: &&str| records.record.iter().any(|cell| has_label(cell, label));
            match TOTAL_LABELS.into_iter().find(is_in_row) {
                Some(label) if !self.has_repeated_label(label) => {
                    let cause = format!(
                        "the row labelled `{label}` looks like a total, not data; remove it and any other summary \
                         rows, or relabel it if it is data"
                    );
                    return Err(make_line_error(self.text, offset, cause));
                }
                None if STATISTIC_LABELS.iter().any(is_in_row) => {}
                _ => break,
            }
        }
        Ok(())
    }

    fn has_repeated_label(&self, label: &str) -> bool {
        let mut records = RecordReader::new(self.text, self.layout.get_data_offset(), self.layout.separator);
        let mut match_count = 0;
        while match_count < 2 && records.read_record().is_some() {
            match_count += usize::from(records.record.iter().any(|cell| has_label(cell, label)));
        }
        match_count == 2
    }
}

fn has_label(cell: &[u8], label: &str) -> bool {
    let cell = cell.trim_ascii();
    cell.strip_suffix(b":").unwrap_or(cell).eq_ignore_ascii_case(label.as_bytes())
}
