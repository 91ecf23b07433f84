//! NumPy's `.npy` format.
//!
//! The header is a Python dictionary. Only flat values describe an array of keys, so they are extracted in one linear
//! scan. A parser for all Python literals can take exponential time on nested brackets.

use super::source::{ByteOrder, Source};
use crate::column::check_key_type;
use crate::error::quote_text;
use crate::time::{NOT_A_TIME, TimeKind, TimeType};
use crate::{Column, Error, KeyType, Result};
use std::io::{self, Read, Write};

pub(super) const SIGNATURE: &[u8] = b"\x93NUMPY";
/// The header is padded so that the data starts at a multiple of this.
const DATA_ALIGNMENT_BYTES: usize = 64;
/// The most that version 1 can express. Only structured types need more.
const MAX_HEADER_BYTES: u64 = u16::MAX as u64;

/// Reads an array of one dimension, or a single row or column. NaT is a missing value.
pub(super) fn read_array(mut source: Source, requested_type: Option<KeyType>) -> Result<Column> {
    let header = read_header(&mut source).map_err(|error| make_header_error(&error.to_string()))?;
    let descriptor = find_value(&header, "descr").ok_or_else(|| make_header_error("no `descr`"))?;
    let descriptor = descriptor.strip_prefix(['\'', '"']).and_then(|rest| rest.split(['\'', '"']).next());
    let Some((key_type, order, time_type)) = descriptor.and_then(parse_descriptor) else {
        return Err(Error::Unsuitable(format!(
            "the array's type is {}; save it as integers or floats of at most 64 bits, datetime64 or timedelta64",
            descriptor.map_or("structured".to_owned(), quote_text)
        )));
    };
    check_key_type(key_type, requested_type)?;
    let shape = find_value(&header, "shape").and_then(parse_shape);
    let shape = shape.ok_or_else(|| make_header_error("`shape` is not a tuple of integers"))?;
    let key_count = match shape.iter().filter(|&&extent| extent != 1).collect::<Vec<_>>()[..] {
        [] => 1,
        [&extent] => extent,
        _ => {
            let cause =
                format!("the array has the shape {shape:?}; save one column of it, or `array.ravel()`");
            return Err(Error::Unsuitable(cause));
        }
    };
    let keys = source.read_keys(key_type, key_count.into(), order)?;
    if time_type.is_none() {
        return Ok(keys.into());
    }
    Ok(Column { time_type, ..Column::from_nullable(keys, |_, word| word as i64 == NOT_A_TIME) })
}

/// Writes the header of a little-endian array with one element per row of `column`.
pub(super) fn write_header(output: &mut dyn Write, column: &Column) -> io::Result<()> {
    let key_type = column.keys.key_type();
    let descriptor = match &column.time_type {
        Some(TimeType { kind, unit, .. }) => {
            let code = if *kind == TimeKind::Timestamp { "<M8" } else { "<m8" };
            if unit.is_empty() { code.to_owned() } else { format!("{code}[{unit}]") }
        }
        None if key_type.bytes() == 1 => format!("|{}", get_type_code(key_type)),
        None => format!("<{}", get_type_code(key_type)),
    };
    let row_count = column.row_count();
    let dictionary = format!("{{'descr': '{descriptor}', 'fortran_order': False, 'shape': ({row_count},)}}");
    // The signature is followed by two version bytes and a two-byte length, and the header ends in a newline.
    let preamble_bytes = SIGNATURE.len() + 4;
    let header_bytes =
        (preamble_bytes + dictionary.len() + 1).next_multiple_of(DATA_ALIGNMENT_BYTES) - preamble_bytes;
    let header = format!("{dictionary:width$}\n", width = header_bytes - 1);
    output.write_all(&[SIGNATURE, &[1, 0], &(header_bytes as u16).to_le_bytes(), header.as_bytes()].concat())
}

fn read_header(source: &mut Source) -> io::Result<String> {
    let mut signature_and_version = [0; 8];
    source.read_exact(&mut signature_and_version)?;
    let length_field_bytes = match signature_and_version.strip_prefix(SIGNATURE) {
        Some([1, 0]) => 2,
        Some([2 | 3, 0]) => 4,
        _ => return Err(io::Error::other("unknown signature or version")),
    };
    let mut length_field = [0; 8];
    source.read_exact(&mut length_field[..length_field_bytes])?;
    let header_bytes = u64::from_le_bytes(length_field);
    if header_bytes > MAX_HEADER_BYTES {
        return Err(io::Error::other(format!("{header_bytes} bytes long")));
    }
    let mut header = vec![0; header_bytes as usize];
    source.read_exact(&mut header)?;
    Ok(String::from_utf8_lossy(&header).into_owned())
}

fn make_header_error(cause: &str) -> Error {
    Error::Unsuitable(format!("this is not a .npy file, or its header is truncated or damaged ({cause})"))
}

/// Returns the rest of `header`, starting at the value of the dictionary key `key`.
fn find_value<'a>(header: &'a str, key: &str) -> Option<&'a str> {
    let (_, rest) =
        header.split_once(&format!("'{key}'")).or_else(|| header.split_once(&format!("\"{key}\"")))?;
    Some(rest.trim_start().strip_prefix(':')?.trim_start())
}

/// Parses the tuple at the start of `text`. Python 2 wrote its integers with the suffix `L`.
fn parse_shape(text: &str) -> Option<Vec<u64>> {
    let (extents, _) = text.strip_prefix('(')?.split_once(')')?;
    extents
        .trim()
        .split_terminator(',')
        .map(|extent| extent.trim().trim_end_matches('L').parse().ok())
        .collect()
}

fn parse_descriptor(descriptor: &str) -> Option<(KeyType, ByteOrder, Option<TimeType>)> {
    let code = descriptor.trim_start_matches(['<', '>', '|', '=']);
    let order = match descriptor.chars().next()? {
        '<' => ByteOrder::Little,
        '>' => ByteOrder::Big,
        _ => ByteOrder::NATIVE,
    };
    let (kind, suffix) = match code.split_at_checked(2)? {
        ("M8", suffix) => (TimeKind::Timestamp, suffix),
        ("m8", suffix) => (TimeKind::Duration, suffix),
        _ => {
            return Some((
                KeyType::ALL.into_iter().find(|&key_type| get_type_code(key_type) == code)?,
                order,
                None,
            ));
        }
    };
    let unit = if suffix.is_empty() { "" } else { suffix.strip_prefix('[')?.strip_suffix(']')? };
    let is_valid_unit = unit.len() <= 16 && unit.bytes().all(|byte| byte.is_ascii_alphanumeric());
    is_valid_unit
        .then(|| (KeyType::I64, order, Some(TimeType { kind, unit: unit.to_owned(), is_utc: false })))
}

/// Returns NumPy's code for a type, without the byte order. NumPy has no bf16, which is stored as two opaque bytes.
fn get_type_code(key_type: KeyType) -> String {
    let kind = match key_type {
        KeyType::Bf16 => 'V',
        _ if key_type.is_float() => 'f',
        _ if key_type.is_signed_integer() => 'i',
        _ => 'u',
    };
    format!("{kind}{}", key_type.bytes())
}
