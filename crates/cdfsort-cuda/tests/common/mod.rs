//! The key distributions of the GPU tests.

use cdfsort_model::sample;

/// Maps a uniform random word and the maximum key to a key.
type Distribution = fn(u64, u64) -> u64;

const DISTRIBUTIONS: [(&str, Distribution); 8] = [
    ("uniform", |word, _| word),
    ("skewed", |word, _| word >> (word % 24)),
    ("1000 consecutive values", |word, max_key| max_key / 2 + word % 1000),
    ("minimum or maximum", |word, max_key| word % 2 * max_key),
    ("16 consecutive values", |word, _| word % 16),
    ("half one value", |word, max_key| if word % 2 == 0 { word } else { max_key / 3 }),
    ("constant", |_, max_key| max_key / 3),
    ("constant maximum", |_, max_key| max_key),
];

/// The name of each distribution, with `key_count` unsorted keys from it. `max_key` is 2^32 - 1 or 2^64 - 1.
pub fn generate_inputs(key_count: u64, max_key: u64) -> impl Iterator<Item = (&'static str, Vec<u64>)> {
    let hash_index = |index| {
        u64::from(sample::derive_node_seed(1, 0, index)) << 32
            | u64::from(sample::derive_node_seed(2, 0, index))
    };
    DISTRIBUTIONS.into_iter().map(move |(name, distribution)| {
        (name, (0..key_count).map(|index| distribution(hash_index(index) & max_key, max_key)).collect())
    })
}
