//! Opening an input, and determining its format from `--format`, its name and its first bytes.
//!
//! Any bytes are valid raw keys, so reading another format as raw would scramble it without an error. The checks
//! here therefore look for evidence against raw.

use super::format::{Compression, FileName, Format, make_unsupported_error};
use super::npy;
use super::source::Source;
use crate::{Error, ReadOptions, Result};
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use std::path::Path;

const ARROW_FILE_SIGNATURE: &[u8] = b"ARROW1";
const FORMAT_SIGNATURES: [(&[u8], Format); 3] =
    [(npy::SIGNATURE, Format::Npy), (b"PAR1\x15", Format::Parquet), (ARROW_FILE_SIGNATURE, Format::Arrow)];
const COMPRESSION_SIGNATURES: [(&[u8], Compression); 2] =
    [(b"\x1f\x8b\x08", Compression::Gzip), (b"\x28\xb5\x2f\xfd", Compression::Zstd)];
const UNSUPPORTED_SIGNATURES: [(&[u8], &str); 9] = [
    (b"PK\x03\x04", "a zip archive (.zip, .npz, .xlsx)"),
    (b"BZh", "bzip2"),
    (b"\xfd7zXZ", "xz"),
    (b"7z\xbc\xaf", "7-Zip"),
    (b"\x04\x22\x4d\x18", "LZ4"),
    (b"\x89HDF", "HDF5"),
    (b"\xd0\xcf\x11\xe0", "an Excel workbook"),
    (b"SQLite format", "SQLite"),
    (b"FEA1\0", "Feather version 1"),
];

/// An open input, positioned at the start of its decompressed contents.
pub(super) struct Input {
    pub source: Source,
    pub name: FileName,
    pub format: Format,
    pub compression: Option<Compression>,
    /// Whether `format` is raw only because nothing identified the file.
    pub is_format_guessed: bool,
}

impl Input {
    pub(super) fn open(path: &Path, options: &ReadOptions) -> Result<Self> {
        let explicit_format = options.format;
        let name = FileName::from_path(path);
        let mut source = Source::open(path)?;
        // Raw keys may start with any signature, so a declared raw file is decompressed only by its suffix.
        let declared_format = explicit_format.or(name.get_format().unwrap_or(None));
        let is_declared_untyped = declared_format.is_some_and(Format::is_untyped);
        let detected_compression = match_signature(&COMPRESSION_SIGNATURES, source.prefix());
        let compression = detected_compression
            .filter(|_| name.compression.is_some() || !is_declared_untyped)
            .or(name.compression);
        if let Some(compression) = compression {
            source = source.decompress(compression)?;
        }

        let prefix = source.prefix();
        let identified_format =
            explicit_format.map_or_else(|| identify_format(&name, prefix), |f| Ok(Some(f)))?;
        // Only a table has columns, and the binary table formats have signatures.
        let is_table = options.column.is_some();
        // An empty input is reported as such by the text reader, unless `--key` makes it zero raw keys.
        let is_empty = prefix.is_empty() && options.key.is_none();
        let identified_format = identified_format.or((is_table || is_empty).then_some(Format::Text));
        let format = match identified_format.unwrap_or(Format::Raw) {
            // Both Arrow formats are saved under the same extensions.
            Format::Arrow if !prefix.starts_with(ARROW_FILE_SIGNATURE) => Format::ArrowStream,
            format => format,
        };
        Ok(Self { source, name, format, compression, is_format_guessed: identified_format.is_none() })
    }
}

/// Returns the format that a signature, the name or textual contents show, in that order.
fn identify_format(name: &FileName, prefix: &[u8]) -> Result<Option<Format>> {
    if let Some(format) = match_signature(&FORMAT_SIGNATURES, prefix) {
        return Ok(Some(format));
    }
    let named_format = name.get_format()?;
    if let Some(container) = match_signature(&UNSUPPORTED_SIGNATURES, prefix) {
        return Err(make_unsupported_error(container));
    }
    let make_conflict_error = |cause: &str| {
        Error::Unsuitable(format!(
            "its name says raw binary, but {cause}; give --format raw if it does hold raw keys"
        ))
    };
    match (named_format, match_signature(&COMPRESSION_SIGNATURES, prefix)) {
        (Some(Format::Raw) | None, Some(compression)) => Err(make_conflict_error(&format!(
            "it holds {} data, which needs the suffix .gz or .zst",
            compression.name()
        ))),
        (Some(Format::Raw), None) if is_text(prefix) => {
            Err(make_conflict_error("it looks like text, which needs --format text"))
        }
        (Some(Format::Raw), None) if is_arrow_stream(prefix) => {
            Err(make_conflict_error("it looks like an Arrow stream, which needs the extension .arrows"))
        }
        (None, None) if is_text(prefix) => Ok(Some(Format::Text)),
        _ => Ok(named_format),
    }
}

fn match_signature<T: Copy>(signatures: &[(&[u8], T)], prefix: &[u8]) -> Option<T> {
    signatures.iter().find(|(signature, _)| prefix.starts_with(signature)).map(|&(_, value)| value)
}

/// An Arrow stream has no signature. It starts with a continuation marker, the padded length of its schema message,
/// and the offset of that message's root table.
fn is_arrow_stream(prefix: &[u8]) -> bool {
    let [marker, length, root_offset, ..] = *prefix.as_chunks().0 else { return false };
    let [marker, length, root_offset] = [marker, length, root_offset].map(u32::from_le_bytes);
    marker == u32::MAX && (32..1 << 24).contains(&length) && length % 8 == 0 && (4..32).contains(&root_offset)
}

/// Whether a file that starts with `prefix` is text that may hold keys. UTF-32, and UTF-16 without a byte-order mark,
/// cannot be read, but they must not pass for raw keys either.
fn is_text(prefix: &[u8]) -> bool {
    let is_printable = |text: &str| {
        let has_lines = text.contains(['\n', '\r']);
        // DOS's end-of-file mark and terminal escape sequences occur in text.
        let is_text_control = |c: char| c.is_ascii_whitespace() || matches!(c, '\x1a' | '\x1b');
        let has_control_code = text.contains(|c: char| c.is_ascii_control() && !is_text_control(c));
        !has_control_code && (has_lines || text.is_ascii()) && text.contains(|c: char| c.is_ascii_digit())
    };
    if let Some(utf32) = prefix.strip_prefix(b"\xff\xfe\0\0") {
        let decode_unit = |unit: &[u8; 4]| char::from_u32(u32::from_le_bytes(*unit)).unwrap_or('\0');
        return is_printable(&utf32.as_chunks().0.iter().map(decode_unit).collect::<String>());
    }
    if let Some((encoding, _)) = Encoding::for_bom(prefix) {
        return is_printable(&encoding.decode(prefix).0);
    }
    let is_ascii_utf16 = |encoding: &'static Encoding| {
        let text = encoding.decode(prefix).0;
        text.is_ascii() && text.contains('\n') && is_printable(&text)
    };
    is_printable(&String::from_utf8_lossy(prefix)) || is_ascii_utf16(UTF_16LE) || is_ascii_utf16(UTF_16BE)
}
