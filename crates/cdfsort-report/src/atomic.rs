//! Atomic file replacement.

use std::{io::Write, path::Path};

use atomic_write_file::AtomicWriteFile;

use crate::{Error, Result};

/// Replaces the file at `path` with `bytes`. If the process is killed, the file has its old or its new contents.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        let mut file = AtomicWriteFile::open(path)?;
        file.write_all(bytes)?;
        file.commit()
    };
    write().map_err(Error::with_path(path))
}
