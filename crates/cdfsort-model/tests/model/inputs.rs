//! Generators of keys and of nodes that are hard to fit, and the helpers that all tests share.

use cdfsort_model::{Cdf, Model, Training};
use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, RngSeed, TestRng};

/// Returns a configuration that runs the same `case_count` cases every time.
pub fn create_seeded_config(case_count: u32) -> ProptestConfig {
    ProptestConfig {
        cases: case_count,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

/// An owned [`Training`].
#[derive(Clone, Debug)]
pub struct Node {
    pub sample: Vec<u64>,
    pub lo: u64,
    pub hi: u64,
    pub bucket_count: usize,
}

impl Node {
    /// Creates a node that covers all 64-bit keys. `sample` need not be sorted.
    pub fn from_sample(sample: impl IntoIterator<Item = u64>, bucket_count: usize) -> Self {
        let mut sample: Vec<u64> = sample.into_iter().collect();
        sample.sort_unstable();
        Self { sample, lo: 0, hi: u64::MAX, bucket_count }
    }

    pub fn as_training(&self) -> Training<'_> {
        Training { sample: &self.sample, lo: self.lo, hi: self.hi, buckets: self.bucket_count }
    }

    /// Fits the model that `model_text` specifies, such as `tree:knots=3`.
    pub fn fit_model(&self, model_text: &str) -> Cdf {
        model_text.parse::<Model>().unwrap().fit(&self.as_training())
    }

    /// Returns the keys at which to test a model, ascending and within the node: the sampled keys and their
    /// midpoints, `lo`, `hi` and `boundaries`, each with its two adjacent keys.
    pub fn list_probe_keys(&self, boundaries: &[u64]) -> Vec<u64> {
        let mut keys = [&self.sample, boundaries, &[self.lo, self.hi]].concat();
        keys.extend(self.sample.windows(2).map(|pair| pair[0].midpoint(pair[1])));
        let add_adjacent_keys = |key: u64| [key.saturating_sub(1), key, key.saturating_add(1)];
        let mut keys: Vec<u64> = keys.into_iter().flat_map(add_adjacent_keys).collect();
        keys.retain(|key| (self.lo..=self.hi).contains(key));
        keys.sort_unstable();
        keys.dedup();
        keys
    }
}

/// Generates a key of any magnitude, or one within 2 of 0, 2^63 or 2^64.
pub fn generate_key() -> impl Strategy<Value = u64> {
    prop_oneof![
        any::<u64>(),
        (any::<u64>(), 0..64).prop_map(|(word, shift)| word >> shift),
        (0..3u64, -2..3i64).prop_map(|(multiple, delta)| (multiple << 63).wrapping_add_signed(delta)),
    ]
}

/// Functions from a uniform word to a key, one for each kind of sample.
const KEY_PATTERNS: [fn(u64) -> u64; 9] = [
    // Uniform.
    |word| word,
    // Large keys that an f64 cannot distinguish.
    |word| (1 << 63) + word % 1000,
    // Only the two extreme keys.
    |word| if word % 2 == 0 { 0 } else { u64::MAX },
    // Log-uniform.
    |word| word >> (word % 64),
    // Few distinct keys, at the bottom and at the top of the range.
    |word| word % 16,
    |word| u64::MAX - word % 3,
    // One key, with 1% outliers.
    |word| if word % 100 == 0 { word } else { 1 << 40 },
    // Half uniform, half three adjacent keys.
    |word| if word % 2 == 0 { word } else { (1 << 62) + word % 3 },
    // Constant.
    |_| 0,
];

/// Generates a node with 1 to 299 samples and 4 to 2048 buckets, whose range extends the sample's by any margin.
pub fn generate_node() -> impl Strategy<Value = Node> {
    let key_offset = prop_oneof![Just(0), generate_key()];
    let sample_len = prop_oneof![1..4usize, 1..300usize];
    (0..KEY_PATTERNS.len(), key_offset, any::<u64>(), sample_len, 2..12u32, generate_key(), generate_key())
        .prop_map(|(pattern_index, key_offset, seed, sample_len, bucket_bits, lower_margin, upper_margin)| {
            let keys = generate_words(seed, sample_len)
                .map(|word| KEY_PATTERNS[pattern_index](word).wrapping_add(key_offset));
            let mut node = Node::from_sample(keys, 1 << bucket_bits);
            node.lo = node.as_training().min().saturating_sub(lower_margin).min(u64::MAX - 1);
            node.hi = node.as_training().max().saturating_add(upper_margin).max(node.lo + 1);
            node
        })
}

/// Generates `word_count` uniformly distributed words.
pub fn generate_words(seed: u64, word_count: usize) -> impl Iterator<Item = u64> {
    let mut rng = TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4));
    (0..word_count).map(move |_| rng.next_u64())
}

/// Generates approximately normal keys above 2^63, each the sum of four uniform 40-bit values.
pub fn generate_normal_keys(seed: u64, key_count: usize) -> Vec<u64> {
    let words: Vec<u64> = generate_words(seed, 4 * key_count).collect();
    words.chunks(4).map(|terms| terms.iter().fold(1 << 63, |sum, word| sum + (word >> 24))).collect()
}

/// Returns the last bucket that starts at or below `key`.
pub fn find_bucket(bucket_starts: &[u64], key: u64) -> usize {
    bucket_starts.partition_point(|&start| start <= key) - 1
}

/// Converts a fixed-point position to a fraction in `0..1`.
pub fn to_fraction(position: u32) -> f64 {
    f64::from(position) / 2f64.powi(32)
}
