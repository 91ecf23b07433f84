//! Errors in generating, reading and writing keys.

use crate::{KeyType, memory::ByteSize};
use std::{
    io,
    path::{Path, PathBuf},
};

/// The result of this crate's functions.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why keys could not be generated, read or written. Each message names the cause and, where there is one, the fix.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A name is not one of the valid ones.
    #[error("unknown {kind} `{name}`; choose from {}", valid.join(", "))]
    UnknownName {
        /// The kind of item, such as `format`.
        kind: &'static str,
        /// The name given.
        name: String,
        /// The valid names.
        valid: Vec<&'static str>,
    },
    /// A distribution's parameters are malformed or out of range.
    #[error("distribution `{text}`: {cause}")]
    Parameter {
        /// The distribution as it was given.
        text: String,
        /// What is wrong with it.
        cause: String,
    },
    /// The keys do not fit in memory.
    #[error(
        "{purpose} would take {} of memory, and {} is available",
        ByteSize(*required_bytes),
        ByteSize((*available_bytes).into())
    )]
    Memory {
        /// The purpose of the allocation.
        purpose: String,
        /// The bytes needed.
        required_bytes: u128,
        /// The bytes available.
        available_bytes: u64,
    },
    /// An empty input was to be resampled.
    #[error("an input with no keys cannot be resampled")]
    NothingToResample,
    /// Any of the errors below, or a lack of memory, in a file.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// The underlying error.
        cause: Box<Error>,
    },
    /// An operating system error.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// A binary file is shorter or longer than its header says.
    #[error(
        "the header declares {key_count} {key_type} keys, which is {} bytes, but {actual_bytes} bytes follow it; {}",
        key_count * key_type.bytes() as u128,
        if key_count * key_type.bytes() as u128 > u128::from(*actual_bytes) {
            "the file is truncated, or of another type or format (see --key and --format)"
        } else {
            "the file is of another type or format (see --key and --format), or has more appended"
        }
    )]
    Length {
        /// The type of the keys.
        key_type: KeyType,
        /// The number of keys in the header.
        key_count: u128,
        /// The bytes after the header.
        actual_bytes: u64,
    },
    /// A line of text is invalid or ambiguous.
    #[error("line {line}: {cause}")]
    Line {
        /// The line, from 1.
        line: usize,
        /// What is wrong with it, and the fix.
        cause: String,
    },
    /// A file is incompatible with its format or with the given options.
    #[error("{0}")]
    Unsuitable(String),
}

impl Error {
    /// Whether the reader of the output closed its pipe, as `head` does.
    pub fn is_broken_pipe(&self) -> bool {
        match self {
            Self::File { cause, .. } => cause.is_broken_pipe(),
            Self::Io(error) => error.kind() == io::ErrorKind::BrokenPipe,
            _ => false,
        }
    }

    /// Adds `path` to the message.
    pub(crate) fn in_file(self, path: &Path) -> Self {
        Self::File { path: path.to_owned(), cause: Box::new(self) }
    }
}

/// Returns the item of `items` that is called `name`.
pub(crate) fn find_by_name<T: Copy>(
    kind: &'static str,
    name: &str,
    items: &[T],
    get_name: fn(T) -> &'static str,
) -> Result<T> {
    items.iter().copied().find(|&item| get_name(item) == name).ok_or_else(|| Error::UnknownName {
        kind,
        name: name.to_owned(),
        valid: items.iter().copied().map(get_name).collect(),
    })
}

/// Implements `Display` and `FromStr` for an option's enum through its `name` method.
macro_rules! impl_named_option {
    ($type:ty, $kind:literal, $variants:expr) => {
        impl std::fmt::Display for $type {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.pad(self.name())
            }
        }

        impl std::str::FromStr for $type {
            type Err = $crate::Error;

            fn from_str(name: &str) -> $crate::Result<Self> {
                $crate::error::find_by_name($kind, name, &$variants, Self::name)
            }
        }
    };
}
pub(crate) use impl_named_option;

/// Formats a cell or a name for a message: in backticks, truncated, and without control characters.
pub(crate) fn quote_text(text: &str) -> String {
    const MAX_CHARS: usize = 40;
    let prefix: String =
        text.chars().take(MAX_CHARS).map(|c| if c.is_control() { '\u{fffd}' } else { c }).collect();
    format!("`{prefix}{}`", if text.chars().nth(MAX_CHARS).is_some() { "..." } else { "" })
}
