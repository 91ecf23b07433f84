//! Writes a run directory incrementally, one unit of work at a time.

use std::{
    fs::{self, File, OpenOptions, TryLockError},
    io::ErrorKind,
    path::{Path, PathBuf},
    time::SystemTime,
};

use super::{
    FORMAT_VERSION, Input, Manifest, Setup, Tables,
    journal::{self, Journal},
    manifest::{self, InputHashes},
    reader::read_tables,
    table::{EndOffsets, TABLE_FILE_NAMES},
};
use crate::{Error, Result, text::slugify};

const LOCK_FILE_NAME: &str = ".lock";

/// The exclusive writer of a run directory. The operating system releases its lock when the process ends.
#[derive(Debug)]
pub struct Store {
    directory: PathBuf,
    manifest: Manifest,
    journal: Journal,
    /// The file offset after the last committed row of each table.
    end_offsets: EndOffsets,
    resumed_inputs: Vec<Input>,
    /// Holds the lock on [`LOCK_FILE_NAME`] until the store is dropped.
    _lock: File,
}

impl Store {
    /// Starts a run in `directory`, which must be missing or empty.
    pub fn create(directory: &Path, setup: Setup) -> Result<Self> {
        fs::create_dir_all(directory).map_err(Error::with_path(directory))?;
        // The first check keeps a lock file out of an unrelated directory. The second detects a concurrent writer.
        check_directory_empty(directory)?;
        let lock = acquire_lock(directory)?;
        check_directory_empty(directory)?;
        let journal_path = directory.join(journal::FILE_NAME);
        File::create(&journal_path).map_err(Error::with_path(&journal_path))?;
        let manifest = Manifest {
            format_version: FORMAT_VERSION,
            started: format_current_time(),
            finished: None,
            setup,
            input_hashes: InputHashes::new(),
        };
        manifest.save(directory)?;
        Ok(Self {
            directory: directory.to_owned(),
            manifest,
            journal: Journal::default(),
            end_offsets: EndOffsets::default(),
            resumed_inputs: Vec::new(),
            _lock: lock,
        })
    }

    /// Starts a run in a new subdirectory of `parent`, named after the current time and `label`.
    pub fn create_in_subdirectory(parent: &Path, label: &str, setup: Setup) -> Result<Self> {
        fs::create_dir_all(parent).map_err(Error::with_path(parent))?;
        let timestamp = format_current_time().replace('T', "-").replace([':', 'Z'], "");
        let name = slugify(&format!("{timestamp}-{label}"));
        let mut directory = parent.join(&name);
        for suffix in 2.. {
            match fs::create_dir(&directory) {
                Ok(()) => break,
                Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {
                    directory = parent.join(format!("{name}-{suffix}"));
                }
                Err(cause) => return Err(Error::with_path(&directory)(cause)),
            }
        }
        Self::create(&directory, setup)
    }

    /// Resumes the run in `directory`, or starts one if there is none. The study, build and machine in `setup`
    /// must match the stored ones.
    pub fn resume_or_create(directory: &Path, setup: Setup) -> Result<Self> {
        if !directory.join(manifest::FILE_NAME).exists() {
            return Self::create(directory, setup);
        }
        if let Some(property) = Manifest::load(directory)?.setup.find_mismatch(&setup) {
            return Err(Error::SetupMismatch { directory: directory.to_owned(), property });
        }
        let lock = acquire_lock(directory)?;
        let journal = Journal::load(directory)?;
        // Another writer may have updated the manifest before the lock was acquired.
        let mut manifest = Manifest::load(directory)?;
        let (tables, end_offsets) = read_tables(directory, &manifest, &journal)?;
        for input in &tables.inputs {
            insert_hash(&mut manifest.input_hashes, input);
        }
        Ok(Self {
            directory: directory.to_owned(),
            manifest,
            journal,
            end_offsets,
            resumed_inputs: tables.inputs,
            _lock: lock,
        })
    }

    /// The run directory.
    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// The rows that `inputs.csv` had when the run was resumed; empty for a new run.
    pub fn resumed_inputs(&self) -> &[Input] {
        &self.resumed_inputs
    }

    /// Whether `unit` has been saved, by this process or an earlier one.
    pub fn has_unit(&self, unit: &str) -> bool {
        self.journal.committed_units.contains(unit)
    }

    /// Saves the `rows` of one unit of work atomically: if the process is killed, all are committed or none.
    ///
    /// `unit` is any name that is unique in the run. A unit or an input that is already saved is skipped.
    pub fn save_unit(&mut self, unit: &str, mut rows: Tables) -> Result<()> {
        if self.has_unit(unit) {
            return Ok(());
        }
        let mut new_hashes = InputHashes::new();
        for input in std::mem::take(&mut rows.inputs) {
            if is_new_input(&self.manifest.input_hashes, &input)? && is_new_input(&new_hashes, &input)? {
                insert_hash(&mut new_hashes, &input);
                rows.inputs.push(input);
            }
        }
        // Readers tolerate uncommitted rows only in an unfinished run.
        if self.manifest.finished.take().is_some() {
            self.manifest.save(&self.directory)?;
        }
        let mut row_counts = self.journal.row_counts;
        let mut end_offsets = self.end_offsets;
        for (index, table) in rows.as_dyn_tables().into_iter().enumerate() {
            end_offsets[index] =
                table.append_rows(&self.directory.join(TABLE_FILE_NAMES[index]), end_offsets[index])?;
            row_counts[index] += table.count_rows();
        }
        self.journal.commit_unit(&self.directory, unit, row_counts)?;
        self.end_offsets = end_offsets;
        for input in &rows.inputs {
            insert_hash(&mut self.manifest.input_hashes, input);
        }
        Ok(())
    }

    /// Adds `note` to [`Setup::notes`], unless it is already there.
    pub fn add_note(&mut self, note: &str) -> Result<()> {
        if self.manifest.setup.notes.iter().any(|existing| existing == note) {
            return Ok(());
        }
        self.manifest.setup.notes.push(note.to_owned());
        self.manifest.save(&self.directory)
    }

    /// Marks the run as finished, and returns its directory.
    pub fn finish_run(mut self) -> Result<PathBuf> {
        if self.manifest.finished.is_none() {
            // A finished run must have no uncommitted rows. Appending empty tables truncates them.
            for (index, table) in Tables::default().as_dyn_tables().into_iter().enumerate() {
                table.append_rows(&self.directory.join(TABLE_FILE_NAMES[index]), self.end_offsets[index])?;
            }
            self.manifest.finished = Some(format_current_time());
            self.manifest.save(&self.directory)?;
        }
        Ok(self.directory)
    }
}

fn format_current_time() -> String {
    humantime::format_rfc3339_seconds(SystemTime::now()).to_string()
}

/// The key of `input` in the inner map of [`InputHashes`].
fn format_hash_key(input: &Input) -> String {
    format!("{} n={} seed={}", input.key, input.n, input.seed)
}

fn insert_hash(hashes: &mut InputHashes, input: &Input) {
    hashes.entry(input.dataset.clone()).or_default().insert(format_hash_key(input), input.hash.clone());
}

/// Whether `hashes` has no entry for `input`. An entry with a different hash is an error.
fn is_new_input(hashes: &InputHashes, input: &Input) -> Result<bool> {
    match hashes.get(&input.dataset).and_then(|hashes| hashes.get(&format_hash_key(input))) {
        Some(stored_hash) if *stored_hash != input.hash => Err(Error::InputChanged(input.dataset.clone())),
        stored_hash => Ok(stored_hash.is_none()),
    }
}

/// Checks that `directory` is empty, except for the files that an interrupted [`Store::create`] leaves.
fn check_directory_empty(directory: &Path) -> Result<()> {
    for entry in fs::read_dir(directory).map_err(Error::with_path(directory))? {
        let entry = entry.map_err(Error::with_path(directory))?;
        let name = entry.file_name();
        // The temporary names of a manifest before its atomic rename. Format-1 runs may have either.
        let is_temporary =
            name.to_string_lossy().starts_with(".manifest.json.") || name == "manifest.json.part";
        let is_empty = entry.metadata().is_ok_and(|metadata| metadata.len() == 0);
        if !(is_temporary || (is_empty && (name == LOCK_FILE_NAME || name == journal::FILE_NAME))) {
            return Err(Error::DirectoryNotEmpty(directory.to_owned()));
        }
    }
    Ok(())
}

fn acquire_lock(directory: &Path) -> Result<File> {
    let path = directory.join(LOCK_FILE_NAME);
    let file = OpenOptions::new().create(true).truncate(false).write(true).open(&path);
    let file = file.map_err(Error::with_path(&path))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(Error::Locked(directory.to_owned())),
        Err(TryLockError::Error(cause)) => Err(Error::with_path(&path)(cause)),
    }
}
