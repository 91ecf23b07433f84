//! Loads a run directory, and checks its tables against the journal.

use std::path::Path;

use super::{
    Manifest, Tables,
    journal::{self, Journal},
    table::{EndOffsets, TABLE_FILE_NAMES},
};
use crate::{Error, Result, text::format_count};

/// A stored run, loaded into memory.
#[derive(Clone, Debug)]
pub struct Run {
    /// The contents of `manifest.json`.
    pub manifest: Manifest,
    /// The rows of every table.
    pub tables: Tables,
}

impl Run {
    /// Reads the run in `directory`. If it was killed or is still running, this reads the committed units.
    ///
    /// It is an error if a table lacks rows that `progress.jsonl` records.
    pub fn load(directory: &Path) -> Result<Self> {
        let manifest = Manifest::load(directory)?;
        let (tables, _) = read_tables(directory, &manifest, &Journal::load(directory)?)?;
        Ok(Self { manifest, tables })
    }
}

/// Reads the rows that `journal` records, and returns them with the offset at which they end in each file.
pub fn read_tables(directory: &Path, manifest: &Manifest, journal: &Journal) -> Result<(Tables, EndOffsets)> {
    let mut tables = Tables::default();
    let mut end_offsets = EndOffsets::default();
    for (index, table) in tables.as_dyn_tables().into_iter().enumerate() {
        let path = directory.join(TABLE_FILE_NAMES[index]);
        let expected_count = journal.row_counts[index];
        // An unfinished run may have uncommitted rows. In a finished one, extra rows mean a truncated journal.
        let max_rows = if manifest.finished.is_some() { usize::MAX } else { expected_count };
        end_offsets[index] = table.read_rows(&path, max_rows)?;
        check_row_count(&path, table.count_rows(), expected_count)?;
    }
    Ok((tables, end_offsets))
}

fn check_row_count(path: &Path, actual_count: usize, expected_count: usize) -> Result<()> {
    if actual_count == expected_count {
        return Ok(());
    }
    let actual_rows = format_count(actual_count, "row");
    let problem = if !path.exists() {
        "is missing".to_owned()
    } else if actual_count < expected_count {
        format!("is truncated to {actual_rows}")
    } else {
        format!("has {actual_rows}")
    };
    let expected_rows = format_count(expected_count, "row");
    let cause = format!("the file {problem}, but {} records {expected_rows}", journal::FILE_NAME);
    Err(Error::from_invalid_file(path, cause))
}
