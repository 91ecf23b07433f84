//! The names and hashes that identify a user's plugins and models in a stored run.

use anyhow::{Result, ensure};
use std::{fs, io, path::Path};

/// Checks that `name` needs no quoting in a list of options, in a CSV cell or in a shell.
pub fn validate_name(name: &str) -> Result<()> {
    let is_valid = name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(|character| character.is_ascii_alphanumeric() || "-_".contains(character));
    ensure!(is_valid, "the name {name:?} must be an ASCII letter followed by letters, digits, `-` and `_`");
    Ok(())
}

/// The XXH3 hash of the contents of the file at `path`.
pub fn hash_file(path: &Path) -> io::Result<u64> {
    Ok(xxhash_rust::xxh3::xxh3_64(&fs::read(path)?))
}
