//! Splitting text into records with the `csv` crate, and locating them by byte range and line.

use super::Separator;
use crate::Error;
use csv::ByteRecord;
use std::ops::Range;

/// A cursor over the records of a text. Empty lines are not records.
pub(super) struct RecordReader<'a> {
    text: &'a [u8],
    reader: csv::Reader<&'a [u8]>,
    start_offset: usize,
    separator: Separator,
    /// The cells of the current record.
    pub record: ByteRecord,
    /// The current record before the empty cells between spaces are removed.
    unmerged_record: ByteRecord,
}

impl<'a> RecordReader<'a> {
    pub(super) fn new(text: &'a [u8], start_offset: usize, separator: Separator) -> Self {
        let mut builder = csv::ReaderBuilder::new();
        builder.has_headers(false).flexible(true).delimiter(separator.to_byte());
        Self {
            text,
            reader: builder.from_reader(&text[start_offset..]),
            start_offset,
            separator,
            record: ByteRecord::new(),
            unmerged_record: ByteRecord::new(),
        }
    }

    /// Reads the next record, and returns its byte range without the line terminator.
    #[inline]
    pub(super) fn read_record(&mut self) -> Option<Range<usize>> {
        let mut start = self.get_offset();
        let merges_separators = self.separator == Separator::Space;
        let record = if merges_separators { &mut self.unmerged_record } else { &mut self.record };
        if !self.reader.read_byte_record(record).expect("a flexible reader cannot fail on a byte slice") {
            return None;
        }
        if merges_separators {
            self.record.clear();
            self.record.extend(self.unmerged_record.iter().filter(|cell| !cell.is_empty()));
        }
        let mut end = self.get_offset();
        while start < end && is_line_terminator(self.text[start]) {
            start += 1;
        }
        while start < end && is_line_terminator(self.text[end - 1]) {
            end -= 1;
        }
        Some(start..end)
    }

    #[inline]
    fn get_offset(&self) -> usize {
        self.start_offset + self.reader.position().byte() as usize
    }

    /// Whether every cell of the current record is empty or whitespace. The line `""` is not blank: it is how pandas
    /// writes a missing value in a single column.
    #[inline]
    pub(super) fn is_blank(&self) -> bool {
        let record = &self.record;
        record.as_slice().iter().all(u8::is_ascii_whitespace) && !(record.len() == 1 && record[0].is_empty())
    }
}

/// Whether the source text of a record has a quoted cell that is never closed, or that spans separators or lines and
/// has more text after its closing quote. The `csv` crate accepts both, and the merged rows would be lost.
pub(super) fn has_unbalanced_quote(source: &[u8], separator: Separator) -> bool {
    let separator = separator.to_byte();
    let mut quote_indices = memchr::memchr_iter(b'"', source);
    // A quote that does not start a cell is an ordinary character.
    while let Some(opening) = quote_indices.find(|&index| index == 0 || source[index - 1] == separator) {
        let closing = loop {
            match quote_indices.next() {
                None => return true,
                // A doubled quote is an escaped one.
                Some(index) if source.get(index + 1) == Some(&b'"') => quote_indices.next(),
                Some(index) => break index,
            };
        };
        let mut rest_of_cell = source[closing + 1..].iter().take_while(|&&byte| byte != separator);
        if rest_of_cell.any(|byte| !byte.is_ascii_whitespace())
            && source[opening..closing].iter().any(|&byte| byte == separator || is_line_terminator(byte))
        {
            return true;
        }
    }
    false
}

#[inline]
pub(super) fn is_line_terminator(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}

/// Counts the line terminators in `text`: LF, CRLF or CR.
pub(super) fn count_line_terminators(text: &[u8]) -> usize {
    let lone_carriage_returns = memchr::memchr_iter(b'\r', text).filter(|&i| text.get(i + 1) != Some(&b'\n'));
    memchr::memchr_iter(b'\n', text).count() + lone_carriage_returns.count()
}

/// Returns the offset of the line after the one that contains `offset`, or the length of `text`.
pub(super) fn find_next_line(text: &[u8], offset: usize) -> usize {
    let rest = &text[offset..];
    match memchr::memchr2(b'\r', b'\n', rest) {
        Some(index) if rest[index..].starts_with(b"\r\n") => offset + index + 2,
        Some(index) => offset + index + 1,
        None => text.len(),
    }
}

/// Returns the number, from 1, of the line that starts at `offset`.
pub(super) fn get_line_number(text: &[u8], offset: usize) -> usize {
    1 + count_line_terminators(&text[..offset])
}

pub(super) fn make_line_error(text: &[u8], offset: usize, cause: impl Into<String>) -> Error {
    Error::Line { line: get_line_number(text, offset), cause: cause.into() }
}
