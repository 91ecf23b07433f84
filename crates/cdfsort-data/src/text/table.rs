//! A text file's rows, kept as they were written so that they can be written again in another order.

use super::layout::Layout;
use super::records::{RecordReader, find_next_line, is_line_terminator, make_line_error};
use super::scan::{Scan, Scanner};
use super::structure::BlankRows;
use super::{Separator, Text, WRITE_BUFFER_BYTES};
use crate::{Column, Format, ReadOptions, Result};
use std::io::{self, BufWriter, Write};
use std::ops::Range;

pub(crate) struct TextTable {
    text: Text,
    format: Format,
    layout: Layout,
    row_ranges: Vec<Range<usize>>,
    blank_rows: BlankRows,
}

impl TextTable {
    /// Reads the file whose contents are `bytes`. [`Self::write_rows`] requires `keeps_row_ranges`.
    pub(crate) fn read(
        bytes: Vec<u8>,
        format: Format,
        options: &ReadOptions,
        keeps_row_ranges: bool,
    ) -> Result<(Self, Column)> {
        let text = Text::decode(bytes)?;
        let layout = Layout::detect(&text.bytes, format, options)?;
        let Scan { column, row_ranges, blank_rows } =
            Scanner::new(&text.bytes, &layout, options, keeps_row_ranges).scan()?;
        Ok((Self { text, format, layout, row_ranges, blank_rows }, column))
    }

    pub(crate) fn column_count(&self) -> usize {
        self.layout.column_count
    }

    pub(crate) fn has_header(&self) -> bool {
        self.layout.has_header()
    }

    /// Refuses a blank row above a data row: readers disagree on whether it counts, so later indices are ambiguous.
    pub(crate) fn check_row_indices(&self) -> Result<()> {
        if self.blank_rows.interior_count == 0 {
            return Ok(());
        }
        let cause = "this blank line may be a missing key, which would shift the indices of the later rows; write NA \
                     in its key column if it is one, or remove it";
        Err(make_line_error(&self.text.bytes, self.blank_rows.ranges[0].start, cause))
    }

    /// Writes the title and the header, the data rows in the order of `row_indices`, and then the blank rows.
    pub(crate) fn write_rows(
        &self,
        output: &mut dyn Write,
        format: Format,
        is_format_explicit: bool,
        row_indices: &[u64],
    ) -> io::Result<()> {
        let mut output = BufWriter::with_capacity(WRITE_BUFFER_BYTES, output);
        if self.text.has_byte_order_mark {
            output.write_all("\u{feff}".as_bytes())?;
        }
        let header = Some(&self.layout.first_row).filter(|_| self.has_header());
        // In a list without a header, empty lines are spacing rather than nulls.
        let keeps_blank_rows = self.has_header() || self.column_count() > 1;
        let blank_rows = self.blank_rows.ranges.iter().filter(|_| keeps_blank_rows);
        let data_rows = row_indices.iter().map(|&row| &self.row_ranges[row as usize]);
        let rows = header.into_iter().chain(data_rows).chain(blank_rows);

        let preamble = &self.text.bytes[..self.layout.table_offset];
        let terminator = self.detect_line_terminator();
        if let Some(separator) = self.select_output_separator(format, is_format_explicit) {
            // Excel's `sep=;` line would be wrong after the conversion.
            let skipped_bytes = if preamble.starts_with(b"sep=") { find_next_line(preamble, 0) } else { 0 };
            output.write_all(&preamble[skipped_bytes..])?;
            return self.write_converted_rows(output, rows, separator, terminator);
        }
        output.write_all(preamble)?;
        for range in rows {
            output.write_all(&self.text.bytes[range.clone()])?;
            output.write_all(terminator)?;
        }
        output.flush()
    }

    /// Returns the terminator of the table's first row. Line breaks inside quoted cells do not count.
    fn detect_line_terminator(&self) -> &'static [u8] {
        let rest = &self.text.bytes[self.layout.first_row.end..];
        let mut gap = rest.iter().take_while(|&&byte| is_line_terminator(byte));
        if gap.next() == Some(&b'\r') && gap.any(|&byte| byte == b'\n') { b"\r\n" } else { b"\n" }
    }

    /// Returns the separator that `format` needs, if the input does not have it. A misnamed file keeps its
    /// separator unless `--output-format` is given.
    fn select_output_separator(&self, format: Format, is_format_explicit: bool) -> Option<Separator> {
        match (format, self.layout.separator) {
            _ if format == self.format && !is_format_explicit => None,
            (_, Separator::None) | (Format::Tsv, Separator::Tab) => None,
            (Format::Tsv, _) => Some(Separator::Tab),
            (Format::Csv, Separator::Tab | Separator::Space) => Some(Separator::Comma),
            _ => None,
        }
    }

    fn write_converted_rows<'a>(
        &self,
        output: impl Write,
        rows: impl Iterator<Item = &'a Range<usize>>,
        separator: Separator,
        terminator: &[u8],
    ) -> io::Result<()> {
        let terminator =
            if terminator == b"\n" { csv::Terminator::Any(b'\n') } else { csv::Terminator::CRLF };
        let mut writer = csv::WriterBuilder::new()
            .flexible(true)
            .delimiter(separator.to_byte())
            .terminator(terminator)
            .from_writer(output);
        // Creating a reader is expensive, so rows are copied into batches that share one.
        let mut rows = rows.peekable();
        let mut batch = Vec::new();
        while rows.peek().is_some() {
            batch.clear();
            while batch.len() < WRITE_BUFFER_BYTES
                && let Some(range) = rows.next()
            {
                let row = &self.text.bytes[range.clone()];
                // Between spaces, the header's comment marker would become a cell.
                let strips_marker = self.layout.separator == Separator::Space
                    && self.has_header()
                    && *range == self.layout.first_row;
                batch.extend_from_slice(row.strip_prefix(b"# ").filter(|_| strips_marker).unwrap_or(row));
                batch.push(b'\n');
            }
            let mut reader = RecordReader::new(&batch, 0, self.layout.separator);
            while reader.read_record().is_some() {
                writer.write_byte_record(&reader.record)?;
            }
        }
        writer.flush()
    }
}
