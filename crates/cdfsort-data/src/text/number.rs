//! Parsing a number in Rust's syntax to a key's bits. Integers never pass through a float.

use crate::{Key, KeyType};
use half::{bf16, f16};

/// The type that a number is parsed to, and how strictly.
#[derive(Clone, Copy)]
pub(super) enum NumberType {
    /// A key of this type. Floats are rounded; integers may have any spelling, such as `12.0`.
    Key(KeyType),
    /// An integer key that is written in digits alone.
    Digits(KeyType),
    /// An `f64`, unless that would round a 64-bit integer.
    ExactFloat,
}

/// Why a cell is not a key.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum CellError {
    Invalid,
    /// The number is not an integer, or the time is not a multiple of the unit.
    NotInteger,
    OutOfRange,
    WouldRound,
}

impl NumberType {
    pub(super) fn key_type(self) -> KeyType {
        match self {
            Self::Key(key_type) | Self::Digits(key_type) => key_type,
            Self::ExactFloat => KeyType::F64,
        }
    }

    /// Returns the key's bits.
    #[inline]
    pub(super) fn parse_word(self, text: &str) -> Result<u64, CellError> {
        match self {
            Self::Key(key_type) if key_type.is_float() => parse_float(text, key_type),
            Self::Key(key_type) => {
                narrow_integer(parse_digits(text).map_or_else(|| parse_exact_integer(text), Ok)?, key_type)
            }
            Self::Digits(key_type) => match parse_digits(text) {
                Some(integer) => narrow_integer(integer, key_type),
                None if text.parse::<f64>().is_err() => Err(CellError::Invalid),
                None if is_digits(text) => Err(CellError::OutOfRange),
                None => Err(CellError::NotInteger),
            },
            Self::ExactFloat => {
                let bits = parse_float(text, KeyType::F64)?;
                let value = f64::from_bits(bits);
                let is_rounded = (2f64.powi(53)..=2f64.powi(64)).contains(&value.abs())
                    && !text.contains(['e', 'E'])
                    && parse_exact_integer(text).is_ok_and(|exact| exact != value as i128);
                if is_rounded { Err(CellError::WouldRound) } else { Ok(bits) }
            }
        }
    }
}

/// Whether `text` is digits after an optional sign, and so does not depend on the decimal mark.
#[inline]
pub(super) fn is_digits(text: &str) -> bool {
    text.strip_prefix(['-', '+']).unwrap_or(text).bytes().all(|byte| byte.is_ascii_digit())
}

#[inline]
fn parse_digits(text: &str) -> Option<i128> {
    if text.starts_with('-') {
        text.parse::<i64>().ok().map(i128::from)
    } else {
        text.parse::<u64>().ok().map(i128::from)
    }
}

/// Returns the exact value of an integer in any spelling, such as `12.0` or `1.2e3`.
fn parse_exact_integer(text: &str) -> Result<i128, CellError> {
    // The float supplies only the syntax check, the sign and a bound that prevents overflow below.
    let approximation: f64 = text.parse().map_err(|_| CellError::Invalid)?;
    if approximation.is_nan() || approximation.abs() > 1e20 {
        return Err(CellError::OutOfRange);
    }
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (integer_digits, fraction_digits) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let integer_digits = integer_digits.trim_start_matches(['-', '+']);
    let exponent = exponent.parse::<i32>().unwrap_or(i32::MIN);
    let point_position = integer_digits.len() as i64 + i64::from(exponent);
    let digits = integer_digits.bytes().chain(fraction_digits.bytes());
    let mut magnitude = 0;
    for (digit, position) in digits.zip(1..).filter(|&(digit, _)| digit != b'0') {
        let power = u32::try_from(point_position - position).map_err(|_| CellError::NotInteger)?;
        magnitude += i128::from(digit - b'0') * 10i128.pow(power);
    }
    Ok(if approximation < 0.0 { -magnitude } else { magnitude })
}

#[inline]
fn narrow_integer(integer: i128, key_type: KeyType) -> Result<u64, CellError> {
    let min = if key_type.is_signed_integer() { -(1 << (key_type.bits() - 1)) } else { 0 };
    if (min..min + (1 << key_type.bits())).contains(&integer) {
        Ok(integer as u64)
    } else {
        Err(CellError::OutOfRange)
    }
}

#[inline]
fn parse_float(text: &str, key_type: KeyType) -> Result<u64, CellError> {
    let (bits, is_infinite) = match key_type {
        KeyType::F16 => text.parse().map(|value: f16| (value.to_word(), value.is_infinite())),
        KeyType::Bf16 => text.parse().map(|value: bf16| (value.to_word(), value.is_infinite())),
        KeyType::F32 => text.parse().map(|value: f32| (value.to_word(), value.is_infinite())),
        _ => text.parse().map(|value: f64| (value.to_word(), value.is_infinite())),
    }
    .map_err(|_| CellError::Invalid)?;
    let has_overflowed = is_infinite && text.contains(|c: char| c.is_ascii_digit());
    if has_overflowed { Err(CellError::OutOfRange) } else { Ok(bits) }
}
