//! Converts the 64-bit values that a distribution draws to the bits of keys.

use crate::{Key, KeyType};
use half::{bf16, f16};

/// The interpretation of the 64-bit values that a distribution draws.
#[derive(Clone, Copy)]
pub(super) enum Domain {
    /// A 64-bit fixed-point fraction of the key range: the whole type for integers, and [-1, 1) for floats.
    Fraction,
    /// An unsigned integer, which saturates at the key's width.
    Unsigned,
    /// The bits of an `f64`. For integer keys, `lo..hi` is scaled to the whole type.
    Real { lo: f64, hi: f64 },
}

/// Returns the largest unsigned integer of the width of `key_type`.
pub(super) fn get_max_unsigned(key_type: KeyType) -> u64 {
    u64::MAX >> (64 - key_type.bits())
}

impl Domain {
    /// Replaces each of `values` with the bits of its key. The conversion is monotone.
    pub(super) fn convert_to_keys(self, key_type: KeyType, values: &mut [u64]) {
        let max_unsigned = get_max_unsigned(key_type);
        // Flipping the sign bit subtracts half the range.
        let sign_bit = if key_type.is_signed_integer() { max_unsigned ^ (max_unsigned >> 1) } else { 0 };
        match (self, key_type.mantissa_bits()) {
            (Self::Fraction, None) => {
                map_in_place(values, |value| (value >> (64 - key_type.bits())) ^ sign_bit)
            }
            (Self::Unsigned, None) => map_in_place(values, |value| value.min(max_unsigned) ^ sign_bit),
            (Self::Real { lo, hi }, None) => {
                let scale = (max_unsigned as f64 + 1.0) / (hi - lo);
                map_in_place(values, |value| {
                    let scaled = (f64::from_bits(value) - lo) * scale;
                    (scaled as u64).min(max_unsigned) ^ sign_bit
                });
            }
            (Self::Fraction, Some(mantissa_bits)) => {
                // The key type's largest value below 1, so that rounding never produces 1.
                let max_float = 1.0 - 0.5f64.powi(mantissa_bits as i32 + 1);
                let scale = 0.5f64.powi(63);
                convert_to_floats(key_type, values, |value| {
                    let centered = (value ^ (1 << 63)) as i64;
                    (centered as f64 * scale).min(max_float)
                });
            }
            (Self::Unsigned, Some(_)) => {
                convert_to_floats(key_type, values, |value| value.min(max_unsigned) as f64)
            }
            (Self::Real { .. }, Some(_)) => convert_to_floats(key_type, values, f64::from_bits),
        }
    }
}

/// Replaces each of `values` with the bits of `to_f64(value)`, rounded to `key_type` and saturated to be finite.
fn convert_to_floats(key_type: KeyType, values: &mut [u64], to_f64: impl Fn(u64) -> f64) {
    let to_finite = |value, max: f64| to_f64(value).clamp(-max, max);
    match key_type {
        KeyType::F16 => {
            map_in_place(values, |value| f16::from_f64_const(to_finite(value, f16::MAX.into())).to_word())
        }
        KeyType::Bf16 => {
            map_in_place(values, |value| bf16::from_f64(to_finite(value, bf16::MAX.into())).to_word())
        }
        KeyType::F32 => map_in_place(values, |value| (to_finite(value, f32::MAX.into()) as f32).to_word()),
        _ => map_in_place(values, |value| to_finite(value, f64::MAX).to_bits()),
    }
}

fn map_in_place(values: &mut [u64], map_value: impl Fn(u64) -> u64) {
    for value in values {
        *value = map_value(*value);
    }
}
