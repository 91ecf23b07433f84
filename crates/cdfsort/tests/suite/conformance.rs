//! Inputs that have broken other sorts, or that are hard for a learned sort, on every back end.

use crate::{
    case::{Case, FANOUT_4, KEY_TYPE_PER_WIDTH, OVERFLOWING_BUCKETS, SMALL_CAPACITIES, SMALL_WITH_OVERFLOWS},
    fixture::{Fixture, Target},
    inputs::{Pattern, from_f64, generate_dense_words},
};
use cdfsort::{FloatOrder, KeyType, LeafSort, Order, Payload, Report, Shrink};
use std::{collections::BTreeSet, thread};

test_on_every_target!(
    every_short_length,
    lengths_around_powers_of_two,
    lengths_around_thresholds,
    every_type_payload_and_order,
    every_pattern,
    every_pattern_through_several_passes,
    every_pattern_with_overflowing_buckets,
    special_floats,
    numpy_order,
    leaves_around_their_capacity,
    periodic_input_is_split_evenly,
    dense_keys_need_no_recovery,
    small_after_large,
    every_alignment,
    min_shared_memory,
    dense_buckets,
    dense_buckets_with_common_low_bits,
    several_threads,
);

pub const ORDERS: [Order; 2] = [Order::Ascending, Order::Descending];

/// Each width in both orders, keys-only and with a payload. The type and the payload vary with the length.
fn check_length(fixture: &mut Fixture, len: usize) {
    for bytes in [1, 2, 4, 8] {
        let types: Vec<_> = KeyType::ALL.into_iter().filter(|key| key.bytes() == bytes).collect();
        let case = Case::new(Pattern::Uniform, types[len / 3 % types.len()], len);
        for payload in [Payload::None, Payload::ALL[1 + len % 3]] {
            for order in ORDERS {
                fixture
                    .check(&case.clone().with_payload(payload).with_options(|options| options.order(order)));
            }
        }
    }
}

fn every_short_length(fixture: &mut Fixture) {
    (0..=300).for_each(|len| check_length(fixture, len));
}

fn lengths_around_powers_of_two(fixture: &mut Fixture) {
    for len in (9..=18).flat_map(|bits| [(1 << bits) - 1, 1 << bits, (1 << bits) + 1]).chain([29_468]) {
        check_length(fixture, len);
    }
}

/// Tiles and leaf classes are multiples of 512. A binary search on the reports finds the lengths at which
/// a pass is added.
fn lengths_around_thresholds(fixture: &mut Fixture) {
    (3..=48).flat_map(|k| [512 * k, 512 * k + 1]).for_each(|len| check_length(fixture, len));
    for (key, payload) in [(KeyType::U32, Payload::None), (KeyType::F64, Payload::Index)] {
        for passes in 0..3 {
            let (mut low, mut high) = (1, 1 << 15);
            while low + 1 < high {
                let len = (low + high) / 2;
                let case = Case::new(Pattern::Uniform, key, len)
                    .with_payload(payload)
                    .with_options(|options| options.shrink(SMALL_CAPACITIES));
                *if fixture.check(&case).passes > passes { &mut high } else { &mut low } = len;
            }
        }
    }
}

fn every_type_payload_and_order(fixture: &mut Fixture) {
    for key in KeyType::ALL {
        for payload in Payload::ALL {
            for (order, len) in ORDERS.into_iter().zip([40_000, 40_001]) {
                fixture.check(
                    &Case::new(Pattern::HalfOneValue, key, len)
                        .with_payload(payload)
                        .with_options(|options| options.order(order)),
                );
            }
        }
    }
}

/// Every pattern at every width, keys-only and with a payload. Returns each case with its report.
fn check_patterns(fixture: &mut Fixture, len: usize, shrink: Shrink) -> Vec<(Case, Report)> {
    let mut results = Vec::new();
    for (i, &pattern) in Pattern::ALL.iter().enumerate() {
        for key in KEY_TYPE_PER_WIDTH.into_iter().chain([KeyType::U32, KeyType::I64, KeyType::F64]) {
            let rotation = i + key as usize;
            let variants =
                [(Payload::None, rotation % 2), (Payload::ALL[1 + rotation % 3], 1 - rotation % 2)];
            for (payload, order_index) in variants {
                let case = Case::new(pattern, key, len + i).with_payload(payload);
                let case = case.with_options(|options| options.shrink(shrink).order(ORDERS[order_index]));
                let report = fixture.check(&case);
                results.push((case, report));
            }
        }
    }
    results
}

fn every_pattern(fixture: &mut Fixture) {
    check_patterns(fixture, 3_000, Shrink::default());
    check_patterns(fixture, 70_000, Shrink::default());
    for &pattern in Pattern::ALL {
        fixture.check(&Case::new(pattern, KeyType::Bf16, 300_001));
    }
}

fn every_pattern_through_several_passes(fixture: &mut Fixture) {
    let one_pass_capacity = SMALL_CAPACITIES.leaf_capacity.unwrap() * SMALL_CAPACITIES.max_fanout.unwrap();
    let mut multi_pass_count = 0;
    for (case, report) in check_patterns(fixture, 5_000, SMALL_CAPACITIES) {
        let distinct_words: BTreeSet<_> = case.words.iter().collect();
        if case.key.bytes() <= 2 || distinct_words.len() <= one_pass_capacity {
            continue;
        }
        // The CPU detects monotone keys, and counts keys that have about as many possible values.
        let range = *distinct_words.last().unwrap() - *distinct_words.first().unwrap();
        let is_countable = case.payload == Payload::None && range < 2 * case.words.len() as u64;
        let is_monotone = ["Sorted", "Reversed"].contains(&case.name.as_str());
        if fixture.target != Target::Cpu || !(is_countable || is_monotone) {
            assert!(report.passes >= 2, "{case}: {report:?}");
            multi_pass_count += 1;
        }
    }
    assert!(multi_pass_count >= 80, "only {multi_pass_count} cases took several passes");
}

fn every_pattern_with_overflowing_buckets(fixture: &mut Fixture) {
    check_patterns(fixture, 5_000, SMALL_WITH_OVERFLOWS);
    for (key, payload) in [KeyType::U32, KeyType::F64].repeat(2).into_iter().zip(Payload::ALL) {
        let case = Case::new(Pattern::Uniform, key, 200_000).with_payload(payload);
        assert!(
            fixture.check(&case.with_options(|options| options.shrink(OVERFLOWING_BUCKETS))).overflows > 0,
            "{key}, {payload:?}"
        );
    }
}

fn special_floats(fixture: &mut Fixture) {
    let subnormals: Vec<f32> = (1..200).map(|i| f32::from_bits(i * 7919 % 1000)).collect();
    let mut cases = vec![
        Case::from_keys(&[0.8, f32::NAN, 0.5]),
        Case::from_keys(&[1e-45f32, 0.0, -0.0]),
        Case::from_keys(&subnormals),
    ];
    cases.extend([Case::from_keys(&[f32::INFINITY; 5]), Case::from_keys(&[f64::NAN, f64::INFINITY, 1.0])]);
    for key in KeyType::ALL.into_iter().filter(|key| key.is_float()) {
        cases.extend([32, 129, 30_000].map(|len| Case::new(Pattern::FloatEdges, key, len)));
    }
    for case in cases {
        for payload in Payload::ALL {
            for order in ORDERS {
                fixture
                    .check(&case.clone().with_payload(payload).with_options(|options| options.order(order)));
            }
        }
    }
}

fn numpy_order(fixture: &mut Fixture) {
    for key in [KeyType::F16, KeyType::Bf16, KeyType::F32, KeyType::F64, KeyType::I32] {
        for (pattern, len) in
            [(Pattern::FloatEdges, 100), (Pattern::FloatEdges, 30_001), (Pattern::Uniform, 30_000)]
        {
            for payload in Payload::ALL {
                for order in ORDERS {
                    let case = Case::new(pattern, key, len).with_payload(payload);
                    fixture
                        .check(&case.with_options(|options| options.order(order).floats(FloatOrder::NumPy)));
                }
            }
        }
        let indexed_case = Case::new(Pattern::FloatEdges, key, 5_000).with_payload(Payload::Index);
        fixture.check(
            &indexed_case.with_options(|options| options.shrink(SMALL_CAPACITIES).floats(FloatOrder::NumPy)),
        );
    }
}

/// A line over the whole range makes each quarter of it a bucket. The four get `capacity`, `leaf_len`, 0 and
/// `2 * capacity` keys.
fn leaves_around_their_capacity(fixture: &mut Fixture) {
    for capacity in [32, 64, 1000] {
        let shrink = Shrink { leaf_capacity: Some(capacity), max_fanout: Some(4), room_percent: None };
        for leaf_len in [0, 1, capacity - 1, capacity, capacity + 1] {
            let generate_quarter =
                |index: u64, len: usize| (0..len as u64).map(move |i| (index << 62) + i * 7919 % 4093);
            let last = generate_quarter(3, 2 * capacity).map(|word| word | u64::MAX << 12);
            let words =
                generate_quarter(0, capacity).chain(generate_quarter(1, leaf_len)).chain(last).collect();
            let crafted = Case::from_words(format!("a leaf of {leaf_len}"), KeyType::U64, words);
            for case in [crafted, Case::new(Pattern::Uniform, KeyType::U32, leaf_len)] {
                for (payload, leaf_sort) in [Payload::None, Payload::Index].into_iter().zip(LeafSort::ALL) {
                    let case = case.clone().with_payload(payload);
                    fixture.check(&case.with_options(|options| {
                        options.shrink(shrink).leaf_sort(leaf_sort).model("linear".parse().unwrap())
                    }));
                }
            }
        }
    }
}

fn periodic_input_is_split_evenly(fixture: &mut Fixture) {
    let uniform = Case::new(Pattern::Uniform, KeyType::U64, 1 << 18);
    let baseline = fixture.check(&uniform).passes;
    for period in [2, 8, 64, 512, 4096] {
        let column = |(i, word): (usize, &u64)| if i % period == 0 { word >> 40 } else { word | 1 << 63 };
        let words = uniform.words.iter().enumerate().map(column).collect();
        let report = fixture.check(&Case::from_words(format!("period {period}"), KeyType::U64, words));
        assert!(report.passes <= baseline + 1 && report.rescued_keys == 0, "{period}: {report:?}");
    }
}

/// These lose their order, or their spread, in a model that predicts in floating point.
fn dense_keys_need_no_recovery(fixture: &mut Fixture) {
    use {KeyType::*, Pattern::*};
    for (pattern, key) in [(HighAndDense, U64), (Timestamps, I64), (NarrowNormal, F32)] {
        let case = Case::new(pattern, key, 1 << 18);
        let mut baseline = fixture.check(&Case::new(Uniform, key, 1 << 18)).passes;
        if fixture.target == Target::Cpu {
            // With narrow vectors, a distribution's tails take one more pass whatever its offset and scale.
            baseline = baseline.max(fixture.check(&scale_to_full_range(&case)).passes);
        }
        let report = fixture.check(&case);
        let recovery_count = report.overflows + report.rescued_keys;
        assert!(report.passes <= baseline && recovery_count == 0, "{pattern:?}: {report:?}");
        assert!(report.full_network_keys < 1 << 15, "{pattern:?}: {report:?}");
    }
}

/// Unsigned keys with the distribution of `case`, shifted and scaled to span the type's range. The keys of `case` all have one sign.
fn scale_to_full_range(case: &Case) -> Case {
    let key = if case.key.bits() == 32 { KeyType::U32 } else { KeyType::U64 };
    let (lo, hi) = (case.words.iter().min().unwrap(), case.words.iter().max().unwrap());
    let shift = key.bits() - 1 - (hi - lo).ilog2();
    Case::from_words("scaled", key, case.words.iter().map(|word| (word - lo) << shift).collect())
}

fn small_after_large(fixture: &mut Fixture) {
    for (key, payload) in
        KEY_TYPE_PER_WIDTH.into_iter().zip([Payload::Value64, Payload::None, Payload::Index, Payload::None])
    {
        for len in [2_500_003, 5, 20_000, 0] {
            fixture.check(&Case::new(Pattern::SparseBits, key, len).with_payload(payload));
        }
    }
}

fn every_alignment(fixture: &mut Fixture) {
    for key in KEY_TYPE_PER_WIDTH {
        for offset in 0..16 / key.bytes().min(4) {
            for (len, payload) in
                [(7, Payload::None), (20_011, Payload::ALL[offset % 4]), (1 << 18, Payload::None)]
            {
                fixture.check(&Case { offset, payload, ..Case::new(Pattern::ManyDuplicates, key, len) });
            }
        }
    }
}

fn min_shared_memory(fixture: &mut Fixture) {
    for key in KEY_TYPE_PER_WIDTH {
        for payload in Payload::ALL {
            for (pattern, len) in [(Pattern::Uniform, 6_000), (Pattern::SparseBits, 270_001)] {
                fixture.check(
                    &Case::new(pattern, key, len)
                        .with_payload(payload)
                        .with_options(|options| options.shared_memory_limit(64 << 10)),
                );
            }
        }
    }
}

/// Checks `case`, and that it takes far fewer leaves than keys of the same distribution that are too sparse to count.
pub fn assert_counting_saves_leaves(fixture: &mut Fixture, case: &Case) {
    let sparse_words = case.words.iter().map(|word| word * 1021).collect();
    let sparse = fixture.check(&Case { words: sparse_words, ..case.clone() });
    let dense = fixture.check(case);
    // The CPU also counts sparse keys if they have few values.
    let saves_leaves =
        (fixture.target == Target::Cpu && dense.leaves == 0) || 4 * dense.leaves < 3 * sparse.leaves;
    assert!(saves_leaves, "{case}: {dense:?}, and for sparse keys {sparse:?}");
}

/// Buckets that are counted value by value: in counters of each width, in slices, and with a counter that overflows.
fn dense_buckets(fixture: &mut Fixture) {
    for (key, order) in [(KeyType::F32, Order::Descending), (KeyType::I64, Order::Ascending)] {
        for value_count in [3_000, 100_000, 200_000, 350_000] {
            for frequent_key_period in [usize::MAX, 1_000, 50] {
                let case = build_dense_case(key, value_count, frequent_key_period);
                assert_counting_saves_leaves(fixture, &case.with_options(|options| options.order(order)));
            }
        }
    }
    // With this many values the GPU's counters have 8 bits. A frequent key overflows its counter, so its bucket
    // becomes one more node. The other nodes vary with the sample, so the counts of several sorts are added.
    if fixture.target != Target::Cpu {
        let [even_nodes, skewed_nodes] = [usize::MAX, 50].map(|frequent_key_period| {
            let case = build_dense_case(KeyType::I64, 350_000, frequent_key_period);
            (0..8).map(|_| fixture.check(&case).nodes).sum::<u64>()
        });
        assert!(
            skewed_nodes > even_nodes,
            "{skewed_nodes} nodes with a frequent key, and {even_nodes} without"
        );
    }
}

fn build_dense_case(key: KeyType, value_count: u64, frequent_key_period: usize) -> Case {
    Case::from_words("dense keys", key, generate_dense_words(value_count, 450_001, frequent_key_period))
        .with_options(|options| options.shrink(FANOUT_4).shared_memory_limit(64 << 10))
}

/// Whole numbers leave a float's low bits unused, but a key that the sample misses may use them.
fn dense_buckets_with_common_low_bits(fixture: &mut Fixture) {
    let shrink = Shrink { max_fanout: Some(16), ..FANOUT_4 };
    let words = generate_dense_words(30_000, 450_001, 99);
    for order in ORDERS {
        for key in [KeyType::F64, KeyType::F32] {
            let [whole, fractional] = [12_000.0, 12_000.25].map(|unsampled_key| {
                let mut keys: Vec<f64> = words.iter().map(|&word| word as f64 - 9_000.0).collect();
                keys[400_123] = unsampled_key;
                let case =
                    Case::from_words("whole numbers", key, keys.iter().map(|&x| from_f64(key, x)).collect());
                fixture.check(&case.with_options(|options| options.order(order).shrink(shrink)))
            });
            // Without counting, there would be over 100 leaves.
            assert!(whole.leaves < 80, "{key}, {order:?}: {whole:?}");
            if fixture.target != Target::Cpu {
                assert!(fractional.leaves > whole.leaves, "{key}, {order:?}: {fractional:?}, and {whole:?}");
            }
        }
    }
}

fn several_threads(fixture: &mut Fixture) {
    let target = fixture.target;
    thread::scope(|scope| {
        for key in KEY_TYPE_PER_WIDTH {
            // Created on this thread and used on another.
            let mut fixture = Fixture::new(target);
            scope.spawn(move || {
                for (&pattern, payload) in Pattern::ALL.iter().zip(Payload::ALL.into_iter().cycle()) {
                    fixture.check(&Case::new(pattern, key, 50_000).with_payload(payload));
                }
            });
        }
    });
}
