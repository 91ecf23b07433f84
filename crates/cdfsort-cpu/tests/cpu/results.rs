//! The output is exact for every length, key type, order and thread count.

use crate::checks::{Input, SMALL_LIMITS, check_sort, check_stable_sorts, run_on_pool};
use crate::inputs::{compute_hash, generate_all_inputs};
use cdfsort_cpu::{CpuSorter, Error};
use cdfsort_model::{Codec, FloatOrder, KeyType, LeafSort, Order, Payload, Settings, Shape};

/// Returns the default settings, a descending order, and small limits.
fn list_settings() -> [Settings; 3] {
    [
        Settings::default(),
        Settings { order: Order::Descending, floats: FloatOrder::NumPy, ..Settings::default() },
        Settings { floats: FloatOrder::NumPy, shrink: SMALL_LIMITS, ..Settings::default() },
    ]
}

fn check_all_patterns(key_type: KeyType, len: usize, settings: &Settings) {
    for input in generate_all_inputs(key_type, len) {
        check_sort(&input, settings);
        check_stable_sorts(&input, settings);
    }
}

#[test]
fn every_length_up_to_300_sorts() {
    for settings in list_settings() {
        for len in 0..=300 {
            check_all_patterns(KeyType::F32, len, &settings);
            check_all_patterns(KeyType::I64, len, &settings);
        }
    }
}

#[test]
fn every_key_type_sorts_around_the_length_thresholds() {
    for settings in list_settings() {
        for len in [511, 512, 2048, 2049, 4096, 4097, 9001] {
            for key_type in KeyType::ALL {
                check_all_patterns(key_type, len, &settings);
            }
        }
    }
}

/// Checks windows whose keys share their three high bits, and windows in which exactly one key does not.
fn check_common_prefixes(key_type: KeyType, settings: &Settings) {
    let suffix_bits = key_type.bits() - 3;
    let suffix_mask = (1u64 << suffix_bits) - 1;
    for prefix in 0..8 {
        for len in 1..=130 {
            let compute_key = |index: u64| {
                let random = compute_hash(index + 1000 * len);
                let suffix = [random >> 8, random >> 60, !(random >> 60), 0, u64::MAX][random as usize % 5];
                prefix << suffix_bits | suffix & suffix_mask
            };
            let input = Input::new("common prefix", key_type, (0..len).map(compute_key).collect());
            check_sort(&input, settings);
            for prefix_bit in 0..3 {
                let mut input = Input { name: "one key with another prefix", ..input.clone() };
                let index = compute_hash(len + u64::from(prefix_bit)) % len;
                input.bits[index as usize] ^= 1 << (suffix_bits + prefix_bit);
                check_sort(&input, settings);
            }
        }
    }
}

/// With AVX2, such windows take a cheaper encoding, under which 64-bit keys are compared as floats.
#[test]
fn keys_with_a_common_prefix_sort() {
    for order in [Order::Ascending, Order::Descending] {
        for floats in [FloatOrder::Total, FloatOrder::NumPy] {
            for key_type in KeyType::ALL.into_iter().filter(|key_type| key_type.bits() >= 32) {
                check_common_prefixes(key_type, &Settings { order, floats, ..Settings::default() });
            }
        }
    }
}

/// With AVX2, half of a split leaf is compared as floats if its range is no wider than the positive normal floats.
#[test]
fn leaf_halves_at_the_width_limit_of_float_comparison_sort() {
    let max_half_width = f64::MAX.to_bits() - f64::MIN_POSITIVE.to_bits();
    for settings in &list_settings()[..2] {
        for width in 2 * max_half_width - 4..2 * max_half_width + 8 {
            for min in [0, u64::MAX - width] {
                let random_offsets = (0..85).map(|index| compute_hash(index) % width);
                let edge_offsets =
                    [0, width / 2 - 2, width - 4].into_iter().flat_map(|start| start..=start + 4);
                let words: Vec<u64> = random_offsets.chain(edge_offsets).map(|offset| min + offset).collect();
                let codec = Codec::new(KeyType::F64, settings.order, settings.floats);
                let float_bits = words.iter().map(|&word| codec.decode(word)).collect();
                check_sort(&Input::new("wide leaf", KeyType::U64, words), settings);
                check_sort(&Input::new("wide leaf", KeyType::F64, float_bits), settings);
            }
        }
    }
}

/// `memory::large_nodes_are_partitioned_in_place` proves that these sizes take the in-place pass.
#[test]
fn large_inputs_sort_on_one_two_and_seven_threads() {
    let [ascending, descending, small_limits] = list_settings();
    run_on_pool(1, &|| check_all_patterns(KeyType::U64, 140_001, &ascending));
    run_on_pool(2, &|| check_all_patterns(KeyType::F64, 131_072, &small_limits));
    run_on_pool(7, &|| check_all_patterns(KeyType::F32, 270_003, &descending));
}

#[test]
fn network_leaf_sort_sorts_every_pattern() {
    let settings = Settings { leaf_sort: LeafSort::Network, order: Order::Descending, ..Settings::default() };
    for len in [257, 511, 513, 1000, 3000, 4096, 20_000] {
        check_all_patterns(KeyType::F64, len, &settings);
        check_all_patterns(KeyType::U32, len, &settings);
    }
}

#[test]
fn invalid_calls_return_typed_errors_and_leave_the_sorter_usable() {
    let mut sorter = CpuSorter::default();
    let huge_shape = Shape { len: usize::MAX / 4, key: KeyType::U64, payload: Payload::Value64 };
    assert!(matches!(sorter.reserve(huge_shape), Err(Error::OutOfMemory { .. })));
    let mismatch = Err(Error::LengthMismatch { keys: 2, others: 1 });
    assert_eq!(sorter.argsort(&[2u8, 1], &mut [0u32]), mismatch);
    assert_eq!(sorter.sort_pairs(&mut [2u8, 1], &mut [0u32]), mismatch);

    let mut keys = [2u8, 1];
    let mut values = [0.5f32, 1.5];
    sorter.sort_pairs(&mut keys, &mut values).unwrap();
    assert_eq!((keys, values), ([1, 2], [1.5, 0.5]));
}

#[test]
#[ignore = "needs 18 GB of memory"]
fn more_than_2_pow_32_keys_sort() {
    use rayon::prelude::*;
    let key_count = (1usize << 32) + 5;
    let mut keys: Vec<u32> =
        (0..key_count).into_par_iter().map(|index| compute_hash(index as u64) as u32).collect();
    let compute_checksum =
        |keys: &[u32]| keys.par_iter().map(|&key| compute_hash(key.into())).reduce(|| 0, u64::wrapping_add);
    let expected_checksum = compute_checksum(&keys);
    CpuSorter::default().sort(&mut keys).unwrap();
    assert!(keys.is_sorted() && compute_checksum(&keys) == expected_checksum);
}
