//! Statistics of an input's distribution and order, which make generated keys and files comparable on one plot.

use crate::keys::BLOCK_LEN;
use crate::random::hash_u64;
use crate::{Key, KeyType, Keys, with_key_width};
use cdfsort_model::{Codec, FloatOrder, Order};
use half::{bf16, f16};
use rayon::prelude::*;
use std::ops::RangeInclusive;

/// The sample size of the sampled statistics. They are exact for an input of at most this length.
const MAX_SAMPLE_LEN: usize = 1 << 19;
/// The HyperLogLog sketch has 2^14 registers, for a standard error of 0.8%.
const REGISTER_INDEX_BITS: u32 = 14;
/// The number of keys in one parallel task. It is constant, so that floating-point sums do not depend on the
/// thread count.
const CHUNK_LEN: usize = 256 * BLOCK_LEN;

/// Summary statistics of an input. Keys are equal if their bits are equal. `skew` and `distance_from_uniform`
/// exclude NaNs and infinities.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ShapeStatistics {
    /// The number of distinct keys divided by the number of keys. Above 2^19 keys it is a HyperLogLog estimate,
    /// with a standard error of 0.8%.
    pub distinct_share: f64,
    /// The fraction of the keys that equal the most frequent key. Above 2^19 keys it is estimated from a sample
    /// of that size.
    pub top_share: f64,
    /// The skewness of the values, their third standardised moment: 0 if symmetric, positive for a long right tail.
    pub skew: f64,
    /// The Kolmogorov-Smirnov distance, from 0 to 1, from the uniform distribution between the minimum and maximum
    /// value. Above 2^19 keys it is estimated from the sample, to within about 0.002.
    pub distance_from_uniform: f64,
    /// The fraction of unequal adjacent pairs that ascend: 1 if sorted, about 0.5 if shuffled, 0 if reversed.
    pub presortedness: f64,
}

impl ShapeStatistics {
    /// Computes the statistics of `keys` from two parallel passes and one sample. All are zero if `keys` is empty.
    pub fn from_keys(keys: &Keys) -> Self {
        if keys.is_empty() {
            return Self::default();
        }
        let input = EncodedInput::new(keys);
        let chunk_summaries = input.map_chunks(|chunk_start| input.summarize_chunk(chunk_start));
        let summary = chunk_summaries.into_iter().reduce(Summary::merge).expect("`keys` is not empty");

        let sample = input.draw_sorted_sample();
        let run_lengths = sample.chunk_by(u64::eq).map(<[u64]>::len);
        let distinct_count = if sample.len() == keys.len() {
            run_lengths.clone().count() as f64
        } else {
            summary.estimate_distinct_count()
        };
        let spread = input.compute_spread(&sample, summary.min_word, summary.max_word);
        let unequal_pair_count = summary.ascent_count + summary.descent_count;
        Self {
            distinct_share: (distinct_count / keys.len() as f64).min(1.0),
            top_share: run_lengths.max().unwrap_or(0) as f64 / sample.len() as f64,
            skew: spread.skew,
            distance_from_uniform: spread.distance_from_uniform,
            presortedness: 1.0 - summary.descent_count as f64 / unequal_pair_count.max(1) as f64,
        }
    }
}

/// The statistics that depend on the keys' numeric values.
struct Spread {
    skew: f64,
    distance_from_uniform: f64,
}

impl Spread {
    /// The statistics of an input with fewer than two distinct finite values.
    const DEGENERATE: Self = Self { skew: 0.0, distance_from_uniform: 1.0 };
}

/// The result of the first pass over a range of keys.
struct Summary {
    /// The number of keys that are greater than their predecessor.
    ascent_count: usize,
    /// The number of keys that are less than their predecessor.
    descent_count: usize,
    /// The smallest finite key, encoded; `u64::MAX` if there is none.
    min_word: u64,
    /// The largest finite key, encoded; 0 if there is none.
    max_word: u64,
    /// The HyperLogLog sketch.
    registers: Vec<u8>,
}

impl Summary {
    fn merge(mut self, other: Self) -> Self {
        for (register, other_register) in self.registers.iter_mut().zip(other.registers) {
            *register = other_register.max(*register);
        }
        Self {
            ascent_count: self.ascent_count + other.ascent_count,
            descent_count: self.descent_count + other.descent_count,
            min_word: self.min_word.min(other.min_word),
            max_word: self.max_word.max(other.max_word),
            registers: self.registers,
        }
    }

    fn estimate_distinct_count(&self) -> f64 {
        let register_count = self.registers.len() as f64;
        // HyperLogLog's harmonic mean is biased for small counts, so those use linear counting.
        let zero_count = self.registers.iter().filter(|&&register| register == 0).count() as f64;
        let linear_counting_estimate = register_count * (register_count / zero_count).ln();
        if linear_counting_estimate < 3.0 * register_count {
            return linear_counting_estimate;
        }
        let harmonic_sum: f64 = self.registers.iter().map(|&register| 0.5f64.powi(register.into())).sum();
        register_count * register_count / (2.0 * std::f64::consts::LN_2 * harmonic_sum)
    }
}

/// A view of keys as words in ascending order of value.
struct EncodedInput<'a> {
    keys: &'a Keys,
    codec: Codec,
    /// The words of the keys that are neither infinite nor NaN.
    finite_words: RangeInclusive<u64>,
}

impl<'a> EncodedInput<'a> {
    fn new(keys: &'a Keys) -> Self {
        let codec = Codec::new(keys.key_type(), Order::Ascending, FloatOrder::Total);
        // Each end of a float's encoded range has one infinity and 2^mantissa_bits - 1 NaNs.
        let non_finite_count = keys.key_type().mantissa_bits().map_or(0, |mantissa_bits| 1 << mantissa_bits);
        Self { keys, codec, finite_words: non_finite_count..=codec.max_word() - non_finite_count }
    }

    /// Calls `process_chunk` in parallel with the start index of each chunk, and returns the results in order.
    fn map_chunks<T: Send>(&self, process_chunk: impl Fn(usize) -> T + Send + Sync) -> Vec<T> {
        let chunk_count = self.keys.len().div_ceil(CHUNK_LEN);
        (0..chunk_count).into_par_iter().map(|chunk_index| process_chunk(chunk_index * CHUNK_LEN)).collect()
    }

    /// Calls `visit_word` with each word of the chunk that starts at index `chunk_start`.
    fn for_each_word(&self, chunk_start: usize, mut visit_word: impl FnMut(u64)) {
        let range = chunk_start..self.keys.len().min(chunk_start + CHUNK_LEN);
        with_key_width!(self.keys.key_type(), W => {
            self.keys.as_slice::<W>()[range].iter().for_each(|key| visit_word(self.codec.encode(key.to_word())));
        });
    }

    fn summarize_chunk(&self, chunk_start: usize) -> Summary {
        let mut ascent_count = 0;
        let mut descent_count = 0;
        let mut min_word = u64::MAX;
        let mut max_word = 0;
        let mut registers = vec![0; 1 << REGISTER_INDEX_BITS];
        let mut previous_word = self.codec.encode(self.keys.get_word(chunk_start.saturating_sub(1)));
        self.for_each_word(chunk_start, |word| {
            ascent_count += usize::from(previous_word < word);
            descent_count += usize::from(previous_word > word);
            previous_word = word;
            if self.finite_words.contains(&word) {
                min_word = min_word.min(word);
                max_word = max_word.max(word);
            }
            let hash = hash_u64(word);
            let register = &mut registers[(hash >> (64 - REGISTER_INDEX_BITS)) as usize];
            *register = (hash.trailing_zeros() as u8 + 1).max(*register);
        });
        Summary { ascent_count, descent_count, min_word, max_word, registers }
    }

    /// Returns a stratified sample of the words, in ascending order.
    fn draw_sorted_sample(&self) -> Vec<u64> {
        let key_count = self.keys.len() as u128;
        let sample_len = self.keys.len().min(MAX_SAMPLE_LEN) as u128;
        // Strata have the exact, fractional length key_count / sample_len, so every key is equally likely.
        let draw_word = |stratum: u128| {
            let scaled_offset = u128::from(hash_u64(stratum as u64)) % key_count;
            let index = (stratum * key_count + scaled_offset) / sample_len;
            self.codec.encode(self.keys.get_word(index as usize))
        };
        let mut sample: Vec<u64> = (0..sample_len).map(draw_word).collect();
        sample.sort_unstable();
        sample
    }

    /// Returns half the numeric value of `word`, minus a constant. Halving keeps the difference of two floats
    /// finite. Integers have `min_word` subtracted before conversion, so that large adjacent keys stay distinct.
    #[inline]
    fn decode_half_value(&self, word: u64, min_word: u64) -> f64 {
        let bits = self.codec.decode(word);
        0.5 * match self.keys.key_type() {
            KeyType::F16 => f16::from_word(bits).into(),
            KeyType::Bf16 => bf16::from_word(bits).into(),
            KeyType::F32 => f32::from_word(bits).into(),
            KeyType::F64 => f64::from_word(bits),
            _ => (word - min_word) as f64,
        }
    }

    /// Computes the spread of the finite keys, whose words are in `min_word..=max_word`.
    fn compute_spread(&self, sorted_sample: &[u64], min_word: u64, max_word: u64) -> Spread {
        if min_word >= max_word {
            return Spread::DEGENERATE;
        }
        let origin = self.decode_half_value(min_word, min_word);
        let width = self.decode_half_value(max_word, min_word) - origin;
        // Maps the finite values linearly onto [0, 1].
        let normalize_word = |word| (self.decode_half_value(word, min_word) - origin) / width;
        let sample_values: Vec<f64> = sorted_sample
            .iter()
            .copied()
            .filter(|word| self.finite_words.contains(word))
            .map(normalize_word)
            .collect();
        // `width` is zero if the only values are -0 and +0.
        if width == 0.0 || sample_values.is_empty() {
            return Spread::DEGENERATE;
        }
        // Taking the moments about the median avoids cancellation.
        let median = sample_values[sample_values.len() / 2];
        Spread {
            skew: self.compute_skewness(|word| normalize_word(word) - median),
            distance_from_uniform: compute_distance_from_uniform(&sample_values),
        }
    }

    /// Returns the skewness of `to_value(word)` over all finite keys. A sample would not do, because a few
    /// outliers can dominate the moments.
    fn compute_skewness(&self, to_value: impl Fn(u64) -> f64 + Sync) -> f64 {
        let chunk_sums = self.map_chunks(|chunk_start| {
            // `power_sums[p]` is the sum of `value^p`.
            let mut power_sums = [0.0; 4];
            self.for_each_word(chunk_start, |word| {
                if self.finite_words.contains(&word) {
                    let value = to_value(word);
                    power_sums[0] += 1.0;
                    power_sums[1] += value;
                    power_sums[2] += value * value;
                    power_sums[3] += value * value * value;
                }
            });
            power_sums
        });
        let sum_power = |power: usize| chunk_sums.iter().map(|power_sums| power_sums[power]).sum::<f64>();
        let [mean, second_moment, third_moment] = [1, 2, 3].map(|power| sum_power(power) / sum_power(0));
        let variance = second_moment - mean * mean;
        let third_central_moment = third_moment - 3.0 * mean * second_moment + 2.0 * mean.powi(3);
        third_central_moment / variance.powf(1.5)
    }
}

/// Returns the Kolmogorov-Smirnov distance between `sorted_values` and the uniform distribution on [0, 1].
fn compute_distance_from_uniform(sorted_values: &[f64]) -> f64 {
    let step_height = 1.0 / sorted_values.len() as f64;
    let compute_deviation = |(rank, value): (usize, &f64)| {
        let cdf_below = rank as f64 * step_height;
        let cdf_above = (rank + 1) as f64 * step_height;
        (value - cdf_below).max(cdf_above - value)
    };
    sorted_values.iter().enumerate().map(compute_deviation).fold(0.0, f64::max)
}
