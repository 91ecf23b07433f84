//! Sorting one file into another: reading the input, selecting what the output holds, and writing it.

use super::STANDARD_STREAM;
use super::columnar::ColumnarTable;
use super::detect::Input;
use super::format::{Compression, FileName, Format};
use super::read::{ReadOptions, decode_column};
use super::sink::{Writer, is_stream, write_file};
use super::write::{check_named_type, check_writable, encode_column, resolve_output_format};
use crate::text::{self, TextTable};
use crate::{Column, Error, KeyType, Keys, Result};
use same_file::Handle;
use std::path::{Path, PathBuf};

/// What the output of a sort holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutputContent {
    /// The header and whole rows, if the input and the output are both tables, and otherwise the keys.
    Rows,
    /// `--keys-only`: the sorted keys.
    Keys,
    /// `--argsort`: the stable permutation, as `i64` row indices.
    Indices,
}

enum Table {
    Text(Box<TextTable>),
    Columnar(ColumnarTable),
}

/// The resolved destination of a sort.
struct Output {
    path: PathBuf,
    format: Format,
    /// Whether `--output-format` gave `format`.
    is_format_explicit: bool,
    compression: Option<Compression>,
    content: OutputContent,
    is_in_place: bool,
}

/// A file that has been read for sorting. The caller sorts [`Self::get_buffers`], then calls [`Self::write_output`].
///
/// Rows whose key is missing are not in the buffers. They are written last, in input order.
pub struct SortTask {
    column: Column,
    /// The input's rows, if the output keeps them.
    table: Option<Table>,
    /// One index per row, if the output needs the permutation.
    row_indices: Option<Keys>,
    output: Output,
    /// Whether a header is written above the keys, for a single Parquet or Arrow column saved as CSV.
    writes_name: bool,
}

impl SortTask {
    /// Reads `input_path`, and checks that `output_path` can be written. Either may be `-`. Every error is an
    /// [`Error::File`].
    pub fn prepare(
        input_path: &Path,
        options: &ReadOptions,
        output_path: &Path,
        output_format: Option<Format>,
        content: OutputContent,
    ) -> Result<Self> {
        let input = Input::open(input_path, options).map_err(|error| error.in_file(input_path))?;
        let is_in_place = is_same_file(input_path, output_path);
        let output = Output::resolve(&input, output_path, output_format, content, is_in_place)
            .map_err(|error| error.in_file(output_path))?;
        let task = Self::read_input(input, options, output).map_err(|error| error.in_file(input_path))?;
        task.check_output_type().map_err(|error| error.in_file(output_path))?;
        Ok(task)
    }

    fn read_input(input: Input, options: &ReadOptions, output: Output) -> Result<Self> {
        let input_format = input.format;
        let can_keep_rows = output.can_keep_rows(input_format);
        let (table, mut column, column_count) = if input_format.is_text() {
            let (table, column) =
                TextTable::read(input.source.into_bytes()?, input_format, options, can_keep_rows)?;
            if output.content == OutputContent::Indices {
                table.check_row_indices()?;
            }
            let column_count = table.column_count();
            // A plain list of numbers is not a table, so it is converted like binary keys.
            let is_number_list = column_count == 1 && !table.has_header() && column.time_type.is_none();
            let keeps_rows = can_keep_rows && (output.is_in_place || !is_number_list);
            (keeps_rows.then(|| Table::Text(Box::new(table))), column, column_count)
        } else if input_format.is_columnar() {
            let (mut table, mut column) = ColumnarTable::read(input, options, can_keep_rows)?;
            if can_keep_rows {
                for loss in table.prepare_conversion(input_format, output.format)? {
                    if output.is_in_place {
                        return Err(Error::Unsuitable(format!(
                            "it is not overwritten: {loss}; give another --output"
                        )));
                    }
                    column.notes.push(format!("In the output, {loss}."));
                }
            }
            let column_count = table.column_count;
            (can_keep_rows.then_some(Table::Columnar(table)), column, column_count)
        } else {
            (None, decode_column(input, options)?, 1)
        };

        let drops_rows = table.is_none() && output.content == OutputContent::Rows;
        let is_delimited = matches!(output.format, Format::Csv | Format::Tsv);
        if drops_rows && column_count > 1 {
            if is_delimited || output.format.is_columnar() {
                return Err(Error::Unsuitable(format!(
                    "whole rows cannot be converted from {input_format} to {}; write {input_format} to keep all \
                     {column_count} columns, or give --keys-only",
                    output.format
                )));
            }
            let table_format = if input_format.is_text() { Format::Csv } else { input_format };
            column.notes.push(format!(
                "The output holds only the key column; write {table_format} to keep whole rows."
            ));
        }
        let needs_permutation = table.is_some() || output.content == OutputContent::Indices;
        let row_indices =
            needs_permutation.then(|| Keys::zeroed(KeyType::I64, column.row_count())).transpose()?;
        Ok(Self { column, table, row_indices, writes_name: drops_rows && is_delimited, output })
    }

    /// Checks, before the sort, that the output format can hold the result.
    fn check_output_type(&self) -> Result<()> {
        let Output { path, format, .. } = &self.output;
        if self.row_indices.is_none() && self.column.is_scaled_decimal {
            let cause =
                "decimal keys cannot be written alone; write a Parquet or Arrow table, or give --argsort";
            return Err(Error::Unsuitable(cause.to_owned()));
        }
        if self.row_indices.is_none() && !format.is_text() && !format.is_columnar() {
            self.column.get_missing_word()?;
        }
        check_named_type(path, *format, self.row_indices.as_ref().unwrap_or(&self.column.keys).key_type())
    }

    /// The key column of the input.
    pub fn column(&self) -> &Column {
        &self.column
    }

    /// Returns the keys and, if the output needs it, a buffer of the same length for their stable permutation.
    /// Without that buffer, the keys must be sorted in place.
    pub fn get_buffers(&mut self) -> (&mut Keys, Option<&mut [u64]>) {
        let key_count = self.column.keys.len();
        let permutation = self.row_indices.as_mut().map(|indices| &mut indices.as_mut_slice()[..key_count]);
        (&mut self.column.keys, permutation)
    }

    /// Writes the output as [`write_keys`](crate::write_keys) does. Every error is an [`Error::File`].
    ///
    /// # Panics
    /// If the permutation holds an index that is out of range. A file is then left unchanged.
    pub fn write_output(mut self) -> Result<()> {
        if let Some(mut row_indices) = self.row_indices.take() {
            insert_missing_rows(row_indices.as_mut_slice(), &self.column.missing_rows);
            self.column = Column { name: Some("index".to_owned()), ..row_indices.into() };
        }
        let Output { path, compression, .. } = &self.output;
        write_file(path, *compression, &|writer| self.encode_output(writer))
            .map_err(|error| error.in_file(path))
    }

    /// If there is a table, `self.column` holds its row indices by now.
    fn encode_output(&self, writer: &mut Writer) -> Result<()> {
        let Output { format, is_format_explicit, .. } = self.output;
        match &self.table {
            Some(Table::Text(table)) => {
                Ok(table.write_rows(writer, format, is_format_explicit, self.column.keys.as_slice())?)
            }
            Some(Table::Columnar(table)) => table.write_rows(writer, format, self.column.keys.as_slice()),
            None => {
                if let Some(name) = self.column.name.as_deref().filter(|_| self.writes_name) {
                    text::write_header(writer, name)?;
                }
                encode_column(writer, &self.column, format)
            }
        }
    }
}

impl Output {
    fn resolve(
        input: &Input,
        path: &Path,
        explicit_format: Option<Format>,
        content: OutputContent,
        is_in_place: bool,
    ) -> Result<Self> {
        check_writable(path)?;
        // A file that is sorted in place keeps its actual format and compression, whatever its name implies.
        let (format, compression) = if is_in_place {
            (explicit_format.unwrap_or(input.format), input.compression)
        } else {
            let stream_format = if input.format.is_text() { input.format } else { Format::Text };
            (
                resolve_output_format(path, explicit_format, stream_format)?,
                FileName::from_path(path).compression,
            )
        };
        let is_format_explicit = explicit_format.is_some();
        let output =
            Self { path: path.to_owned(), format, is_format_explicit, compression, content, is_in_place };
        if is_in_place {
            output.check_in_place(input)?;
        }
        Ok(output)
    }

    /// Refuses to replace the input with something that holds less, or on a guess about its format.
    fn check_in_place(&self, input: &Input) -> Result<()> {
        let is_table = input.format.is_text() || input.format.is_columnar();
        let cause = match self.content {
            OutputContent::Indices => "the permutation would replace the keys; give another --output",
            _ if input.is_format_guessed => {
                "nothing in its name or contents shows its format, so it is not overwritten; give --format raw or \
                 --format sosd, or another --output"
            }
            _ if !is_table || self.can_keep_rows(input.format) => return Ok(()),
            _ if input.format.is_text() => "the keys alone would replace the text; give another --output",
            _ => "the keys alone would replace the table; give another --output",
        };
        Err(Error::Unsuitable(cause.to_owned()))
    }

    /// Whether whole rows of `input_format` are written. A `.txt` file made from CSV or TSV is a list of keys.
    fn can_keep_rows(&self, input_format: Format) -> bool {
        self.content == OutputContent::Rows
            && match self.format {
                Format::Csv | Format::Tsv => input_format.is_text(),
                Format::Text => input_format == Format::Text || (input_format.is_text() && self.is_in_place),
                format => format.is_columnar() && input_format.is_columnar(),
            }
    }
}

/// Whether `output_path` is the regular file that is read as `input_path`, or is redirected to standard input.
fn is_same_file(input_path: &Path, output_path: &Path) -> bool {
    if is_stream(output_path) {
        return false;
    }
    if input_path.as_os_str() == STANDARD_STREAM {
        return matches!((Handle::stdin(), Handle::from_path(output_path)), (Ok(input), Ok(output)) if input == output);
    }
    input_path.is_file() && same_file::is_same_file(input_path, output_path).unwrap_or(false)
}

/// Converts a permutation of the present keys, at the start of `row_indices`, to a permutation of all rows that ends
/// in `missing_rows`.
fn insert_missing_rows(row_indices: &mut [u64], missing_rows: &[u64]) {
    if missing_rows.is_empty() {
        return;
    }
    let mut remaining_missing = missing_rows.iter().peekable();
    let present_rows: Vec<u64> =
        (0..row_indices.len() as u64).filter(|row| remaining_missing.next_if_eq(&row).is_none()).collect();
    let (present_indices, missing_indices) = row_indices.split_at_mut(present_rows.len());
    for index in present_indices {
        *index = present_rows[*index as usize];
    }
    missing_indices.copy_from_slice(missing_rows);
}
