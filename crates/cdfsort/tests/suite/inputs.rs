//! Inputs that break sorts, for keys of any type.

use crate::case::total_cmp;
use cdfsort::{
    Key, KeyType,
    half::{bf16, f16},
    sample,
};
use fastrand::Rng;

macro_rules! define_patterns {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum Pattern { $($(#[$doc])* $name),* }

        impl Pattern {
            pub const ALL: &[Self] = &[$(Self::$name),*];
        }
    };
}

define_patterns! {
    /// Random bits, so floats include NaNs and subnormals of both signs.
    Uniform,
    Sorted,
    Reversed,
    Constant,
    /// i mod 16.
    Cycle,
    HalfOneValue,
    NearlyOneValue,
    /// A frequent value and its two neighbours.
    HeavyNeighbours,
    /// All equal but one key, which the sample misses at most lengths.
    OneDistinctKey,
    /// Small keys, and a few at the far ends of the type, outside the sample's range.
    Outliers,
    /// Only the ends of the signed and unsigned ranges, and their neighbours.
    Extremes,
    /// Zeros, subnormals, infinities and NaNs of both signs.
    FloatEdges,
    /// 2^(w-1) + i, shuffled by a multiplier.
    HighAndDense,
    /// The nanoseconds of one minute.
    Timestamps,
    /// Close to normal(1000, 1).
    NarrowNormal,
    /// Columns of very different ranges, at a period of 2^k.
    Interleaved,
    /// The AND of three words: clusters at every scale.
    SparseBits,
    /// Every bit length equally often.
    LogUniform,
    /// The number of distinct values is about the square root of the length.
    ManyDuplicates,
    /// A few whole numbers of both signs, which leave a float's low bits unused.
    WholeNumbers,
}

impl Pattern {
    /// The bits of `len` keys.
    pub fn generate_words(self, key: KeyType, len: usize, seed: u64) -> Vec<u64> {
        let rng = &mut Rng::with_seed(seed);
        let max_word = u64::MAX >> (64 - key.bits());
        let sign_bit = max_word ^ max_word >> 1;
        let mantissa_mask = (1 << key.mantissa_bits().unwrap_or(3)) - 1;
        let infinity = max_word >> 1 ^ mantissa_mask;
        let (frequent_key, outlier_index, period) =
            (rng.u64(..), rng.usize(..len.max(1)) as u64, 2 << rng.u32(..8));
        let word = |i: u64| match self {
            Self::Uniform | Self::Sorted | Self::Reversed => rng.u64(..),
            Self::Cycle => i % 16,
            Self::HalfOneValue if rng.bool() => rng.u64(..),
            Self::NearlyOneValue if rng.u32(..100) == 0 => rng.u64(..),
            Self::HeavyNeighbours if rng.u32(..10) == 0 => frequent_key.wrapping_add_signed(rng.i64(-1..=1)),
            Self::OneDistinctKey if i == outlier_index => rng.u64(..),
            Self::Constant | Self::HalfOneValue | Self::NearlyOneValue | Self::HeavyNeighbours | Self::OneDistinctKey => frequent_key,
            Self::Outliers if i == outlier_index || rng.u32(..2000) == 0 => sign_bit | rng.u64(..),
            Self::Outliers => rng.u64(..1 << (key.bits() / 2)),
            Self::Extremes => [0, 1, sign_bit - 1, sign_bit, max_word - 1, max_word][rng.usize(..6)],
            Self::FloatEdges => rng.u64(..) & sign_bit | [0, infinity][rng.usize(..2)] | [0, 1, rng.u64(..=mantissa_mask)][rng.usize(..3)],
            Self::HighAndDense => sign_bit + i * 7919 % len as u64,
            Self::Timestamps => 1_700_000_000_000_000_000 + rng.u64(..60_000_000_000),
            Self::NarrowNormal => from_f64(key, 994.0 + (0..12).map(|_| rng.f64()).sum::<f64>()),
            Self::Interleaved if i.is_multiple_of(period) => rng.u64(..100),
            Self::Interleaved => (rng.u64(..) & max_word) >> (i % period * 5 % u64::from(key.bits())),
            Self::SparseBits => rng.u64(..) & rng.u64(..) & rng.u64(..),
            Self::LogUniform => (rng.u64(..) & max_word) >> rng.u32(..key.bits()),
            Self::ManyDuplicates => rng.u64(..=len.isqrt() as u64).wrapping_mul(frequent_key | 1),
            Self::WholeNumbers => from_f64(key, (rng.u64(..=len as u64 / 256) as f64) - (len / 1024) as f64),
        } & max_word;
        let mut words: Vec<u64> = (0..len as u64).map(word).collect();
        match self {
            Self::Sorted => words.sort_by(|&a, &b| total_cmp(key, a, b)),
            Self::Reversed => words.sort_by(|&a, &b| total_cmp(key, b, a)),
            _ => {}
        }
        words
    }
}

pub fn from_f64(key: KeyType, value: f64) -> u64 {
    match key {
        KeyType::F16 => f16::from_f64(value).to_word(),
        KeyType::Bf16 => bf16::from_f64(value).to_word(),
        KeyType::F32 => (value as f32).to_word(),
        KeyType::F64 => value.to_word(),
        _ => (value * 100.0) as u64,
    }
}

/// Random keys from `value_count` consecutive values. One of them also recurs every `frequent_key_period` keys.
pub fn generate_dense_words(value_count: u64, len: usize, frequent_key_period: usize) -> Vec<u64> {
    let rng = &mut Rng::with_seed(value_count);
    (1..=len)
        .map(|i| 1_000 + if i % frequent_key_period == 0 { value_count / 3 } else { rng.u64(..value_count) })
        .collect()
}

/// Uniform keys, except for tiny ones at every index that the root samples under `seed`. That holds for each
/// sample length that is a power of two up to `len / 8`.
pub fn generate_adversarial_words(key: KeyType, len: usize, seed: u64) -> Vec<u64> {
    generate_words_against_samples(key, len, seed, (0..=(len / 8).ilog2()).map(|bits| 1 << bits))
}

/// The same against a gather pass, or a partition pass, of `bucket_count` buckets.
pub fn generate_words_against_fanout(key: KeyType, len: usize, bucket_count: u64) -> Vec<u64> {
    generate_words_against_samples(key, len, 0, [8, 16, 32].map(|samples| samples * bucket_count as u32))
}

fn generate_words_against_samples(
    key: KeyType,
    len: usize,
    seed: u64,
    sample_lens: impl IntoIterator<Item = u32>,
) -> Vec<u64> {
    let mut words = Pattern::Uniform.generate_words(key, len, seed);
    let node_seed = sample::derive_node_seed(seed, 0, 0);
    for sample_len in sample_lens {
        for i in 0..sample_len {
            words[sample::select_key_index(i, sample_len, len as u64, node_seed) as usize] = i.into();
        }
    }
    words
}
