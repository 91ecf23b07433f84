//! The first rows of a text, split at one separator and classified.

use super::Separator;
use super::cell::{CellKind, decode_cell};
use super::records::{RecordReader, count_line_terminators};
use std::ops::Range;

/// Enough rows for the data to outnumber any title and notes.
const MAX_SAMPLE_ROWS: usize = 500;

pub(super) struct SampleRow {
    pub range: Range<usize>,
    /// The trimmed cells, without a comment's `#`.
    pub cells: Vec<String>,
    kinds: Vec<CellKind>,
    /// Whether the row is a comment that starts with `# `, or is Excel's `sep=;`.
    pub is_comment: bool,
    /// The number of blank lines or rows above this row. Rows with the same count are contiguous.
    pub preceding_blank_count: usize,
}

impl SampleRow {
    /// Returns the kind of the cell at `index`. A cell past the end of the row is missing.
    pub(super) fn get_kind(&self, index: usize) -> CellKind {
        self.kinds.get(index).copied().unwrap_or(CellKind::Missing)
    }

    pub(super) fn has_value_at(&self, index: usize) -> bool {
        !self.is_comment && self.get_kind(index) == CellKind::Value
    }

    pub(super) fn has_any_value(&self) -> bool {
        !self.is_comment && self.kinds.contains(&CellKind::Value)
    }

    pub(super) fn has_only_values(&self) -> bool {
        self.kinds.iter().all(|kind| matches!(kind, CellKind::Value | CellKind::Missing))
    }

    pub(super) fn count_nonempty_cells(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    /// Returns the cells up to the last one that is not empty.
    pub(super) fn trim_empty_cells(&self) -> &[String] {
        &self.cells[..self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)]
    }
}

pub(super) struct Sample {
    pub separator: Separator,
    /// The rows that are not blank.
    pub rows: Vec<SampleRow>,
    /// The most common number of cells in a row that has a value.
    pub modal_width: usize,
}

impl Sample {
    pub(super) fn read(text: &[u8], start_offset: usize, separator: Separator) -> Self {
        let mut reader = RecordReader::new(text, start_offset, separator);
        let mut rows = Vec::new();
        let mut blank_count = 0;
        let mut previous_end = start_offset;
        while rows.len() < MAX_SAMPLE_ROWS
            && let Some(range) = reader.read_record()
        {
            blank_count += count_line_terminators(&text[previous_end..range.start]).saturating_sub(1);
            previous_end = range.end;
            if reader.is_blank() {
                blank_count += 1;
                continue;
            }
            let line = &text[range.clone()];
            let mut cells: Vec<String> = reader.record.iter().map(decode_cell).collect();
            // In a delimited row such as `# 1,5`, the `#` belongs to the first cell.
            let is_delimited_data = || {
                separator != Separator::Space
                    && cells.iter().skip(1).any(|cell| CellKind::classify(cell) == CellKind::Value)
            };
            let has_comment_marker = line.starts_with(b"# ") && !is_delimited_data();
            if has_comment_marker {
                strip_comment_marker(&mut cells, separator);
            }
            rows.push(SampleRow {
                range,
                kinds: cells.iter().map(|cell| CellKind::classify(cell)).collect(),
                cells,
                is_comment: has_comment_marker || line.starts_with(b"sep="),
                preceding_blank_count: blank_count,
            });
        }
        let get_width = |row: &SampleRow| row.cells.len();
        let modal_width = find_mode(rows.iter().filter(|row| row.has_any_value()).map(get_width))
            .or_else(|| find_mode(rows.iter().map(get_width)))
            .unwrap_or(1);
        Self { separator, rows, modal_width }
    }

    /// Returns the rows of the modal width.
    pub(super) fn get_regular_rows(&self) -> impl Iterator<Item = &SampleRow> {
        self.rows.iter().filter(|row| row.cells.len() == self.modal_width)
    }

    /// Returns the rows of the modal width that have a value.
    pub(super) fn get_value_rows(&self) -> impl Iterator<Item = &SampleRow> {
        self.get_regular_rows().filter(|row| row.has_any_value())
    }

    /// Counts the columns, without trailing ones that are empty in every row.
    pub(super) fn count_columns(&self) -> usize {
        let is_table_row = |row: &&SampleRow| row.cells.len() == self.modal_width || row.has_any_value();
        let widths = self.rows.iter().filter(is_table_row).map(|row| row.trim_empty_cells().len());
        widths.max().unwrap_or(1).max(1)
    }
}

/// Removes the `#` that `numpy.savetxt` writes before a header.
fn strip_comment_marker(cells: &mut Vec<String>, separator: Separator) {
    if separator == Separator::Space && cells.len() > 1 {
        cells.remove(0);
    } else if let Some(name) = cells[0].strip_prefix("# ") {
        cells[0] = name.trim().to_owned();
    }
}

/// Returns the most common value, or the largest of those that tie.
fn find_mode(values: impl Iterator<Item = usize>) -> Option<usize> {
    let mut values: Vec<usize> = values.collect();
    values.sort_unstable();
    values.chunk_by(usize::eq).max_by_key(|run| run.len()).map(|run| run[0])
}
