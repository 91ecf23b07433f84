//! The properties of an input that verification compares each output with.

use super::CHUNK_LEN;
use cdfsort_data::{Keys, with_key_width};
use cdfsort_model::{Codec, FloatOrder, Key, KeyType, Order};
use rayon::prelude::*;

/// An order-independent summary of an input.
#[derive(Clone, Copy, Debug, Default)]
pub struct InputSummary {
    /// The wrapping sum of [`hash_key`] over all keys.
    pub multiset_hash: u64,
    /// The keys whose bits equal [`get_float_sign_mask`].
    pub negative_zero_count: u64,
    /// Whether any key is a NaN.
    pub has_nan: bool,
}

impl InputSummary {
    /// Reads `keys` once, on the current thread pool.
    pub fn from_keys(keys: &Keys) -> Self {
        let key_type = keys.key_type();
        let sign_mask = get_float_sign_mask(key_type);
        let numpy_codec = Codec::for_argsort(key_type, Order::Ascending, FloatOrder::NumPy);
        let infinity_bits = numpy_codec.nan_threshold().unwrap_or(u64::MAX);
        let summarize_key = |bits| Self {
            multiset_hash: hash_key(bits),
            negative_zero_count: u64::from(bits == sign_mask),
            has_nan: bits & !sign_mask > infinity_bits,
        };
        let summarize_chunk = |chunk| {
            with_key_width!(key_type, W => bytemuck::cast_slice::<u8, W>(chunk)
                .iter()
                .map(|key| summarize_key(key.to_word()))
                .fold(Self::default(), Self::merge))
        };
        let chunks = keys.as_bytes().par_chunks(CHUNK_LEN * key_type.bytes());
        chunks.map(summarize_chunk).reduce(Self::default, Self::merge)
    }

    fn merge(self, other: Self) -> Self {
        Self {
            multiset_hash: self.multiset_hash.wrapping_add(other.multiset_hash),
            negative_zero_count: self.negative_zero_count + other.negative_zero_count,
            has_nan: self.has_nan | other.has_nan,
        }
    }
}

/// The sign bit of a float type, which is also the bit pattern of its -0; zero for integers.
pub fn get_float_sign_mask(key_type: KeyType) -> u64 {
    u64::from(key_type.is_float()) << (key_type.bits() - 1)
}

/// SplitMix64's output function. `hash_key` in kernels/verify.cu must compute the same value.
pub fn hash_key(bits: u64) -> u64 {
    let hash = bits.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let hash = (hash ^ (hash >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let hash = (hash ^ (hash >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    hash ^ (hash >> 31)
}
