//! Seeded key patterns that reach each form of the model and each recovery path.

use crate::checks::Input;
use cdfsort_model::KeyType;

/// Computes a key's bits from its index, the input's length, and 64 random bits.
type Pattern = fn(u64, u64, u64) -> u64;

const PATTERNS: &[(&str, Pattern)] = &[
    ("uniform", |_, _, random| random),
    ("heavy tail", |_, _, random| random >> (compute_hash(random) % 64)),
    ("sparse bits", |_, _, random| random & compute_hash(random) & compute_hash(!random)),
    ("few values", |_, _, random| compute_hash(random % 16)),
    ("hashed power law", |_, _, random| compute_hash(random >> 44 >> (random % 20))),
    ("extremes", |_, _, random| [0, 1, !0, !1, 1 << 63, !0 >> 1, 1 << 31, !0 >> 33][random as usize % 8]),
    ("one frequent value", |_, _, random| if random % 100 == 0 { compute_hash(random) } else { 77 }),
    (
        "adjacent frequent values",
        |_, _, random| if random % 8 == 0 { compute_hash(random) } else { 999 + random % 3 },
    ),
    ("all but one equal", |index, len, _| 5 + u64::from(index == len / 3)),
    ("two distant clusters", |_, _, random| (random % 2).wrapping_neg() ^ (random >> 50)),
    ("outliers", |index, _, random| if index % 1000 == 0 { random } else { random >> 44 }),
    ("sorted", |index, _, _| index / 3),
    ("reversed", |index, len, _| (len - index) / 3),
    ("almost sorted", |index, len, random| if random % 500 == 0 { random % len } else { index }),
    (
        "appended",
        |index, len, random| if index < len - len / 50 { index * 999 } else { random % (len * 999) },
    ),
    ("two runs", |index, len, _| index % len.div_ceil(2) / 3),
    (
        "reversed and appended",
        |index, len, random| if index < len / 2 { (len - index) / 3 } else { random % len / 3 },
    ),
    ("categories", |_, _, random| compute_hash(random % 200)),
    (
        "dense core",
        |_, _, random| if random % 3 == 0 { compute_hash(random) } else { (1 << 30) + random % 500 },
    ),
    (
        "dense with outliers",
        |_, _, random| if random % 700 == 0 { random } else { (1 << 30) + (random >> 20) % 5000 },
    ),
    ("rotated", |index, len, _| (index + len / 2) % len),
    ("hashed sawtooth", |index, _, _| compute_hash(index / 20 % 500)),
    ("dense", |_, len, random| (random % (len / 2 + 1)) << 7),
    ("sawtooth", |index, len, _| index % len.isqrt()),
];

/// SplitMix64.
pub fn compute_hash(seed: u64) -> u64 {
    let state = seed.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let state = (state ^ (state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let state = (state ^ (state >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    state ^ (state >> 31)
}

/// Generates `len` keys of the pattern `name`.
pub fn generate_input(name: &str, key_type: KeyType, len: usize) -> Input {
    let &(name, pattern) = PATTERNS.iter().find(|(pattern_name, _)| *pattern_name == name).unwrap();
    let len = len as u64;
    let bits = (0..len).map(|index| pattern(index, len, compute_hash(index + (len << 32))));
    Input::new(name, key_type, bits.collect())
}

/// Generates `len` keys of each pattern.
pub fn generate_all_inputs(key_type: KeyType, len: usize) -> impl Iterator<Item = Input> {
    PATTERNS.iter().map(move |(name, _)| generate_input(name, key_type, len))
}
