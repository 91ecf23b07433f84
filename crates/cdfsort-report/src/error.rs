//! The crate's error type.

use std::{
    io,
    path::{Path, PathBuf},
};

/// The result of this crate's fallible functions.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a run could not be stored, read or reported.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read or written.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file or directory.
        path: PathBuf,
        /// The operating system's error.
        cause: io::Error,
    },
    /// A stored file is malformed, truncated or missing, or has an unsupported format version.
    #[error("{}: {cause}", path.display())]
    InvalidFile {
        /// The file.
        path: PathBuf,
        /// A description of the defect.
        cause: String,
    },
    /// The directory has no manifest.
    #[error("{} is not a run directory: it has no manifest.json", .0.display())]
    MissingManifest(PathBuf),
    /// The directory for a new run is not empty.
    #[error("{} is not empty, and earlier results are never overwritten; specify another directory", .0.display())]
    DirectoryNotEmpty(PathBuf),
    /// Another process holds the directory's lock.
    #[error("another process is writing to {}; wait for it, or specify another directory", .0.display())]
    Locked(PathBuf),
    /// The run in the directory cannot be resumed, because its [`Setup`](crate::store::Setup) differs.
    #[error(
        "cannot resume {}: it has a run with a different {property}; specify another directory",
        directory.display()
    )]
    SetupMismatch {
        /// The run directory.
        directory: PathBuf,
        /// The first property that differs, such as `study file`.
        property: &'static str,
    },
    /// The run already has an input with this dataset name, key type, size and seed, but with another hash.
    #[error("the keys of {0:?} differ from those stored under that name in this run")]
    InputChanged(String),
    /// Two runs have no measurement in common.
    #[error(
        "the runs have no measurement in common: none has the same input, key type, size, settings and contender"
    )]
    NoCommonMeasurement,
    /// A figure or document could not be rendered.
    #[error("cannot render {target}: {cause}")]
    Render {
        /// The figure or document.
        target: String,
        /// A description of the failure.
        cause: String,
    },
}

impl Error {
    /// Returns a `map_err` callback that attaches `path` to an I/O error.
    pub(crate) fn with_path(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { path: path.to_owned(), cause }
    }

    pub(crate) fn from_invalid_file(path: &Path, cause: impl ToString) -> Self {
        Self::InvalidFile { path: path.to_owned(), cause: cause.to_string() }
    }
}
