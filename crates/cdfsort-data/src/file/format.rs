//! The formats of key files, and what a file's name says about them.

use crate::error::impl_named_option;
use crate::{Error, KeyType, Result};
use std::path::Path;

/// The format of a key file. Any of them may be compressed with gzip or zstd.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    /// NumPy's `.npy`, in either byte order.
    Npy,
    /// A little-endian `u64` count, then little-endian keys of the type in the file's name.
    Sosd,
    /// Little-endian keys and nothing else.
    Raw,
    /// One value per line, or a table whose separator is detected from its rows.
    Text,
    /// Read like [`Format::Text`], because a `.csv` file may use any separator.
    Csv,
    /// Read like [`Format::Text`], but tabs take precedence over other separators.
    Tsv,
    /// Apache Parquet.
    Parquet,
    /// The Arrow IPC file format, which is also Feather version 2.
    Arrow,
    /// The Arrow IPC streaming format.
    ArrowStream,
}

impl Format {
    /// Every format.
    pub const ALL: [Self; 9] = [
        Self::Npy,
        Self::Sosd,
        Self::Raw,
        Self::Text,
        Self::Csv,
        Self::Tsv,
        Self::Parquet,
        Self::Arrow,
        Self::ArrowStream,
    ];

    /// The name that `--format` takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Npy => "npy",
            Self::Sosd => "sosd",
            Self::Raw => "raw",
            Self::Text => "text",
            Self::Csv => "csv",
            Self::Tsv => "tsv",
            Self::Parquet => "parquet",
            Self::Arrow => "arrow",
            Self::ArrowStream => "arrows",
        }
    }

    /// Whether it is text, CSV or TSV.
    pub fn is_text(self) -> bool {
        matches!(self, Self::Text | Self::Csv | Self::Tsv)
    }

    /// Whether it is Parquet or Arrow.
    pub fn is_columnar(self) -> bool {
        matches!(self, Self::Parquet | Self::Arrow | Self::ArrowStream)
    }

    /// Whether the file records neither a signature nor its key type.
    pub(super) fn is_untyped(self) -> bool {
        matches!(self, Self::Sosd | Self::Raw)
    }
}

impl_named_option!(Format, "format", Format::ALL);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Compression {
    Gzip,
    Zstd,
}

impl Compression {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Zstd => "zstd",
        }
    }
}

/// Extensions of unsupported containers, whose bytes would otherwise be read as raw keys.
const UNSUPPORTED_EXTENSIONS: [&str; 14] =
    ["bz2", "xz", "lz4", "zip", "7z", "tar", "tgz", "gz", "npz", "xls", "xlsx", "ods", "h5", "pt"];

/// The parts of a file's name that describe its contents.
pub(super) struct FileName {
    /// The lowercase extension, before any compression suffix.
    extension: String,
    /// The type in a name such as `books_200M_uint32`.
    pub key_type: Option<KeyType>,
    pub compression: Option<Compression>,
}

impl FileName {
    pub(super) fn from_path(path: &Path) -> Self {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let (stem, compression) = match name.rsplit_once('.') {
            Some((stem, "zst" | "zstd")) => (stem, Some(Compression::Zstd)),
            Some((stem, "gz" | "gzip")) => (stem, Some(Compression::Gzip)),
            _ => (name.as_str(), None),
        };
        let key_type = stem
            .rsplit(|c: char| !c.is_ascii_alphanumeric())
            .find_map(|token| KeyType::ALL.into_iter().find(|&key_type| get_dtype_name(key_type) == token));
        let extension = stem.rsplit_once('.').map_or("", |(_, extension)| extension).to_owned();
        Self { extension, key_type, compression }
    }

    /// Returns the format that the name implies, if any.
    pub(super) fn get_format(&self) -> Result<Option<Format>> {
        Ok(match self.extension.as_str() {
            "txt" => Some(Format::Text),
            "bin" => Some(Format::Raw),
            "tab" => Some(Format::Tsv),
            "pq" => Some(Format::Parquet),
            "feather" | "ipc" => Some(Format::Arrow),
            extension if UNSUPPORTED_EXTENSIONS.contains(&extension) => {
                return Err(make_unsupported_error(&format!(".{extension}")));
            }
            extension => extension.parse().ok().or(self.key_type.map(|_| Format::Sosd)),
        })
    }
}

pub(super) fn make_unsupported_error(container: &str) -> Error {
    Error::Unsuitable(format!(
        "{container} is not a key format; use .npy, .csv, .txt, .parquet, .arrow, .bin or SOSD, or .gz or .zst of one"
    ))
}

/// Returns the type's name in NumPy and in SOSD's file names, such as `uint32`.
pub(super) fn get_dtype_name(key_type: KeyType) -> String {
    let kind = match key_type {
        KeyType::Bf16 => "bfloat",
        _ if key_type.is_float() => "float",
        _ if key_type.is_signed_integer() => "int",
        _ => "uint",
    };
    format!("{kind}{}", key_type.bits())
}
