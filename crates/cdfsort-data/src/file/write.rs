//! Writing a column of keys in any format.

use super::format::{FileName, Format, get_dtype_name};
use super::sink::{Writer, create_replacement, is_stream, write_file};
use super::source::ByteOrder;
use super::{columnar, npy};
use crate::{Column, Error, KeyType, Keys, Result, text};
use std::path::Path;

/// The size of one write: a multiple of every key width, and small enough to stay in the cache.
const WRITE_CHUNK_BYTES: usize = 1 << 18;

/// Writes `keys` in `format`, or else in the format that the name implies. `-` is standard output. Every error is an
/// [`Error::File`].
///
/// The file is replaced atomically. It keeps its permissions, and a symbolic link is followed.
pub fn write_keys(path: &Path, keys: Keys, format: Option<Format>) -> Result<()> {
    let write = || {
        let format = resolve_output_format(path, format, Format::Text)?;
        check_named_type(path, format, keys.key_type())?;
        let column = Column::from(keys);
        write_file(path, FileName::from_path(path).compression, &|output| {
            encode_column(output, &column, format)
        })
    };
    write().map_err(|error| error.in_file(path))
}

/// Checks, before keys of `key_type` are generated, that [`write_keys`] will accept `path`. It changes nothing.
pub fn check_output(path: &Path, key_type: KeyType, format: Option<Format>) -> Result<()> {
    check_writable(path)
        .and_then(|()| check_named_type(path, resolve_output_format(path, format, Format::Text)?, key_type))
        .map_err(|error| error.in_file(path))
}

pub(super) fn check_writable(path: &Path) -> Result<()> {
    if !is_stream(path) {
        create_replacement(path)?.discard()?;
    }
    Ok(())
}

/// Returns `explicit_format`, or the format that the name implies, or `stream_format` for a stream.
pub(super) fn resolve_output_format(
    path: &Path,
    explicit_format: Option<Format>,
    stream_format: Format,
) -> Result<Format> {
    if let Some(format) = explicit_format {
        return Ok(format);
    }
    let format = FileName::from_path(path).get_format()?.or(is_stream(path).then_some(stream_format));
    format.ok_or_else(|| {
        let cause = "the name gives no format; end it in .npy, .bin, .txt, .csv, .parquet, .arrow or .sosd, or give \
                     --output-format";
        Error::Unsuitable(cause.to_owned())
    })
}

/// Refuses a raw or SOSD name that would make the keys be read back as another type.
pub(super) fn check_named_type(path: &Path, format: Format, key_type: KeyType) -> Result<()> {
    match FileName::from_path(path).key_type {
        Some(named_type) if named_type != key_type && format.is_untyped() => Err(Error::Unsuitable(format!(
            "the keys are {key_type}, and this name would have them read as {named_type}; put {} in it",
            get_dtype_name(key_type)
        ))),
        _ => Ok(()),
    }
}

/// Writes the keys of `column`, and then one missing value for each of its missing rows.
pub(super) fn encode_column(output: &mut Writer, column: &Column, format: Format) -> Result<()> {
    if format.is_text() {
        return Ok(text::write_column(output, column)?);
    }
    if format.is_columnar() {
        return columnar::write_column(output, column, format);
    }
    let keys = column.pad_keys(column.get_missing_word()?)?;
    if format == Format::Npy {
        npy::write_header(output, column)?;
    } else if format == Format::Sosd {
        output.write_all(&(keys.len() as u64).to_le_bytes())?;
    }
    let mut buffer = Vec::new();
    for chunk in keys.as_bytes().chunks(WRITE_CHUNK_BYTES) {
        chunk.clone_into(&mut buffer);
        ByteOrder::Little.convert_keys(keys.key_type(), &mut buffer);
        output.write_all(&buffer)?;
    }
    Ok(())
}
