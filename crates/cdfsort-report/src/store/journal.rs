//! `progress.jsonl`: one line for each committed unit of work.
//!
//! A unit's rows are appended to the tables first and its line follows, so a complete line guarantees that the
//! rows it counts were written. Rows beyond the counts in the last line are uncommitted.

use std::{collections::HashSet, fs, path::Path};

use serde::{Deserialize, Serialize};

use super::table::{RowCounts, replace_file_tail};
use crate::{Error, Result};

pub const FILE_NAME: &str = "progress.jsonl";

#[derive(Serialize, Deserialize)]
struct JournalEntry {
    unit: String,
    /// The cumulative row counts after this unit.
    rows: RowCounts,
}

#[derive(Debug, Default)]
pub struct Journal {
    pub committed_units: HashSet<String>,
    pub row_counts: RowCounts,
    /// The file offset after the last complete line.
    end_offset: u64,
}

impl Journal {
    /// Reads the journal in `directory`, ignoring an unterminated last line.
    pub fn load(directory: &Path) -> Result<Self> {
        let path = directory.join(FILE_NAME);
        let bytes = fs::read(&path).map_err(Error::with_path(&path))?;
        let mut journal = Self::default();
        let lines = bytes.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n"));
        for (line_number, line) in (1..).zip(lines) {
            let entry = serde_json::from_slice(line).map_err(|_| {
                Error::from_invalid_file(&path, format!("line {line_number} is not a valid entry"))
            })?;
            journal.apply_entry(entry, line.len());
        }
        Ok(journal)
    }

    /// Durably records that `unit` is complete, and that the tables now have `row_counts` rows.
    pub fn commit_unit(&mut self, directory: &Path, unit: &str, row_counts: RowCounts) -> Result<()> {
        let path = directory.join(FILE_NAME);
        let entry = JournalEntry { unit: unit.to_owned(), rows: row_counts };
        let line =
            serde_json::to_string(&entry).map_err(|cause| Error::from_invalid_file(&path, cause))? + "\n";
        replace_file_tail(&path, self.end_offset, line.as_bytes())?;
        self.apply_entry(entry, line.len());
        Ok(())
    }

    fn apply_entry(&mut self, entry: JournalEntry, line_bytes: usize) {
        self.committed_units.insert(entry.unit);
        self.row_counts = entry.rows;
        self.end_offset += line_bytes as u64;
    }
}
