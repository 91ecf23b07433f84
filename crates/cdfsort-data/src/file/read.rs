//! Reading the key column of a file of any format.

use super::detect::Input;
use super::format::Format;
use super::source::{ByteOrder, Source};
use super::{columnar, npy};
use crate::{Column, DateOrder, Decimal, Error, KeyType, Keys, Result, Separator, text};
use std::io::Read;
use std::path::Path;

/// The size of the key count that starts an SOSD file.
const SOSD_HEADER_BYTES: usize = 8;

/// Options that override what is detected in a file. Errors name each field by its command-line option.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ReadOptions {
    /// `--key`: the type of the keys. Without it, text is `i64`, `u64` or `f64`, whichever holds it.
    pub key: Option<KeyType>,
    /// `--column`: a table's column, by name or by number from 1. The prefix `name=` or `number=` says which.
    pub column: Option<String>,
    /// `--format`: overrides the file's name and contents.
    pub format: Option<Format>,
    /// `--decimal`: the decimal mark in text.
    pub decimal: Option<Decimal>,
    /// `--header`: whether the first row of a text table holds names.
    pub header: Option<bool>,
    /// `--date-order`: the order of day and month in text.
    pub date_order: Option<DateOrder>,
    /// `--separator`: the separator between the cells of a text table.
    pub separator: Option<Separator>,
    /// `--skip-lines`: the number of lines above a text table.
    pub skip_lines: Option<usize>,
}

/// Reads the key column of a file, or of standard input if `path` is `-`. Every error is an [`Error::File`].
pub fn read_column(path: &Path, options: &ReadOptions) -> Result<Column> {
    Input::open(path, options)
        .and_then(|input| decode_column(input, options))
        .map_err(|error| error.in_file(path))
}

pub(crate) fn read_npy_bytes(bytes: &'static [u8]) -> Result<Keys> {
    Ok(npy::read_array(Source::new(Box::new(bytes), Some(bytes.len() as u64))?, None)?.keys)
}

pub(super) fn decode_column(input: Input, options: &ReadOptions) -> Result<Column> {
    match input.format {
        Format::Npy => npy::read_array(input.source, options.key),
        Format::Sosd => Ok(read_sosd(resolve_key_type(&input, options)?, input.source)?.into()),
        Format::Raw => Ok(read_raw(resolve_key_type(&input, options)?, input.source, options)?.into()),
        Format::Text | Format::Csv | Format::Tsv => {
            text::read_column(input.source.into_bytes()?, input.format, options)
        }
        Format::Parquet | Format::Arrow | Format::ArrowStream => {
            Ok(columnar::ColumnarTable::read(input, options, false)?.1)
        }
    }
}

/// Returns the key type of a raw or SOSD file, from `--key` or from the file's name.
fn resolve_key_type(input: &Input, options: &ReadOptions) -> Result<KeyType> {
    let format = input.format;
    match (options.key, input.name.key_type) {
        (Some(requested), Some(named)) if requested != named && options.format.is_none() => {
            Err(Error::Unsuitable(format!(
                "its name says {named} and --key says {requested}; leave out --key, or add --format {format} to \
                 override the name"
            )))
        }
        (requested, named) => requested.or(named).ok_or_else(|| {
            Error::Unsuitable(format!(
                "read as {format} binary, it does not record its key type; give --key, or --format"
            ))
        }),
    }
}

fn read_sosd(key_type: KeyType, mut source: Source) -> Result<Keys> {
    let byte_count = source.prefix().len();
    if byte_count < SOSD_HEADER_BYTES {
        let cause = format!("it has {byte_count} bytes, and an SOSD file starts with an 8-byte count");
        return Err(Error::Unsuitable(cause));
    }
    let mut header = [0; SOSD_HEADER_BYTES];
    source.read_exact(&mut header)?;
    source.read_keys(key_type, u64::from_le_bytes(header).into(), ByteOrder::Little)
}

fn read_raw(key_type: KeyType, source: Source, options: &ReadOptions) -> Result<Keys> {
    let (source, byte_count) = source.into_sized()?;
    if options.format.is_none() && has_sosd_header(source.prefix(), byte_count) {
        let cause =
            "its first 8 bytes count the keys after them, as in SOSD; give --format sosd or --format raw";
        return Err(Error::Unsuitable(cause.to_owned()));
    }
    let key_bytes = key_type.bytes() as u64;
    if byte_count % key_bytes != 0 {
        return Err(Error::Unsuitable(format!(
            "its {byte_count} bytes are not a whole number of {key_bytes}-byte {key_type} keys; it is truncated, or \
             of another type"
        )));
    }
    source.read_keys(key_type, (byte_count / key_bytes).into(), ByteOrder::Little)
}

/// Whether a file of `byte_count` bytes starts with the number of keys that follow. Every key width is tried,
/// because `--key` may be wrong.
fn has_sosd_header(prefix: &[u8], byte_count: u64) -> bool {
    let Some(&header) = prefix.first_chunk::<SOSD_HEADER_BYTES>() else {
        return false;
    };
    let key_count = u64::from_le_bytes(header);
    let data_bytes = byte_count.saturating_sub(SOSD_HEADER_BYTES as u64);
    key_count > 0
        && [1, 2, 4, 8].iter().any(|&key_bytes| key_count.checked_mul(key_bytes) == Some(data_bytes))
}
