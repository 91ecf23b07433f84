//! Reads and appends to the CSV files.

use std::{
    fs::{self, OpenOptions},
    io::{ErrorKind, Seek, SeekFrom, Write},
    path::Path,
};

use csv::StringRecord;
use serde::{Serialize, de::DeserializeOwned};

use super::rows::{Bandwidth, CurvePoint, Input, Row, Tables};
use crate::{Error, Result};

/// The file of each table, in the order of [`Tables::as_dyn_tables`].
pub const TABLE_FILE_NAMES: [&str; 6] =
    ["runs.csv", "stages.csv", "models.csv", "inputs.csv", "curves.csv", "bandwidth.csv"];

/// The number of rows in each of [`TABLE_FILE_NAMES`].
pub type RowCounts = [usize; TABLE_FILE_NAMES.len()];
/// The byte offset after the last committed row in each of [`TABLE_FILE_NAMES`].
pub type EndOffsets = [u64; TABLE_FILE_NAMES.len()];

trait CsvRow: Sized {
    fn write_to(&self, writer: &mut csv::Writer<&mut Vec<u8>>) -> csv::Result<()>;
    fn from_record(record: &StringRecord, header: &StringRecord) -> csv::Result<Self>;
}

// The csv crate does not support `#[serde(flatten)]`, but it writes a tuple of structs as one row.
impl<T: Serialize + DeserializeOwned> CsvRow for Row<T> {
    fn write_to(&self, writer: &mut csv::Writer<&mut Vec<u8>>) -> csv::Result<()> {
        writer.serialize((&self.case, &self.data))
    }

    fn from_record(record: &StringRecord, header: &StringRecord) -> csv::Result<Self> {
        Ok(Self { case: record.deserialize(Some(header))?, data: record.deserialize(Some(header))? })
    }
}

/// A row type with no nested struct, which the csv crate handles directly.
trait FlatRow: Serialize + DeserializeOwned {}
impl FlatRow for Input {}
impl FlatRow for CurvePoint {}
impl FlatRow for Bandwidth {}

impl<T: FlatRow> CsvRow for T {
    fn write_to(&self, writer: &mut csv::Writer<&mut Vec<u8>>) -> csv::Result<()> {
        writer.serialize(self)
    }

    fn from_record(record: &StringRecord, header: &StringRecord) -> csv::Result<Self> {
        record.deserialize(Some(header))
    }
}

/// The rows of one CSV file, with the row type erased.
pub trait Table {
    fn count_rows(&self) -> usize;

    /// Reads at most `max_rows` rows, and returns the offset at which they end. A missing file has no rows.
    fn read_rows(&mut self, path: &Path, max_rows: usize) -> Result<u64>;

    /// Writes the rows at `end_offset`, discarding any uncommitted bytes after it. Returns the new end offset.
    fn append_rows(&self, path: &Path, end_offset: u64) -> Result<u64>;
}

impl<T: CsvRow> Table for Vec<T> {
    fn count_rows(&self) -> usize {
        self.len()
    }

    fn read_rows(&mut self, path: &Path, max_rows: usize) -> Result<u64> {
        let bytes = match fs::read(path) {
            Ok(_) if max_rows == 0 => return Ok(0),
            Ok(bytes) => bytes,
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(0),
            Err(cause) => return Err(Error::with_path(path)(cause)),
        };
        // An unterminated line is not a row: a truncated number would still parse.
        let complete_bytes = bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |index| index + 1);
        let mut reader = csv::Reader::from_reader(&bytes[..complete_bytes]);
        let to_error = |cause| Error::from_invalid_file(path, cause);
        let header = reader.headers().map_err(to_error)?.clone();
        let mut record = StringRecord::new();
        while self.len() < max_rows && reader.read_record(&mut record).map_err(to_error)? {
            self.push(T::from_record(&record, &header).map_err(to_error)?);
        }
        Ok(reader.position().byte())
    }

    fn append_rows(&self, path: &Path, end_offset: u64) -> Result<u64> {
        let mut bytes = Vec::new();
        let mut writer = csv::WriterBuilder::new().has_headers(end_offset == 0).from_writer(&mut bytes);
        for row in self {
            row.write_to(&mut writer).map_err(|cause| Error::from_invalid_file(path, cause))?;
        }
        drop(writer);
        if !bytes.is_empty() || path.exists() {
            replace_file_tail(path, end_offset, &bytes)?;
        }
        Ok(end_offset + bytes.len() as u64)
    }
}

/// Truncates the file at `path` to `offset`, appends `bytes`, and syncs it to disk.
pub fn replace_file_tail(path: &Path, offset: u64, bytes: &[u8]) -> Result<()> {
    let write = || {
        // Append mode does not permit truncation on Windows.
        let mut file = OpenOptions::new().create(true).truncate(false).write(true).open(path)?;
        if bytes.is_empty() && file.metadata()?.len() == offset {
            return Ok(());
        }
        file.set_len(offset)?;
        file.seek(SeekFrom::End(0))?;
        file.write_all(bytes)?;
        file.sync_data()
    };
    write().map_err(Error::with_path(path))
}

impl Tables {
    pub(super) fn as_dyn_tables(&mut self) -> [&mut dyn Table; TABLE_FILE_NAMES.len()] {
        let Self { runs, stages, models, inputs, curves, bandwidths } = self;
        [runs, stages, models, inputs, curves, bandwidths]
    }
}
