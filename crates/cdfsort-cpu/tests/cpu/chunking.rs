//! `partition` and `partition_pairs` give chunks that can be sorted independently.

use crate::checks::{convert_to_bits, convert_to_keys, run_on_pool};
use crate::inputs::generate_all_inputs;
use cdfsort_cpu::CpuSorter;
use cdfsort_model::{Key, Order, Settings};
use std::ops::Range;

/// Asserts that `ranges` cover `0..len` in order, respect `max_chunk_len`, and are on average a third full.
fn check_ranges(ranges: &[Range<usize>], len: usize, max_chunk_len: usize, name: &str) {
    let max_chunk_len = max_chunk_len.max(1);
    assert!(ranges.iter().all(|range| (1..=max_chunk_len).contains(&range.len())), "{name}");
    assert!(ranges.iter().cloned().flatten().eq(0..len), "{name}");
    assert!(ranges.len() <= 3 * len.div_ceil(max_chunk_len), "{name}");
}

fn check_chunks<K: Key>(len: usize, max_chunk_len: usize, settings: &Settings) {
    let mut sorter = CpuSorter::new(settings.clone());
    for input in generate_all_inputs(K::TYPE, len) {
        let (expected_values, expected_bits) = input.sort_reference(settings);

        let mut keys = convert_to_keys::<K>(&input.bits);
        let ranges = sorter.partition(&mut keys, max_chunk_len).unwrap().ranges;
        check_ranges(&ranges, len, max_chunk_len, input.name);
        for range in ranges {
            sorter.sort(&mut keys[range]).unwrap();
        }
        assert!(convert_to_bits(&keys) == expected_bits, "partition: {input}");

        let mut keys = convert_to_keys::<K>(&input.bits);
        let mut values: Vec<usize> = (0..len).collect();
        let ranges = sorter.partition_pairs(&mut keys, &mut values, max_chunk_len).unwrap().ranges;
        check_ranges(&ranges, len, max_chunk_len, input.name);
        for range in ranges {
            sorter.sort_pairs(&mut keys[range.clone()], &mut values[range]).unwrap();
        }
        assert!(
            convert_to_bits(&keys) == expected_bits && values == expected_values,
            "partition_pairs: {input}"
        );
    }
}

#[test]
fn sorting_each_chunk_sorts_the_slice() {
    let descending = Settings { order: Order::Descending, ..Settings::default() };
    let linear = Settings { model: "linear".parse().unwrap(), ..Settings::default() };
    for (len, max_chunk_len) in
        [(0, 5), (5, 5), (6, 5), (900, 0), (900, 2), (5000, 1), (5000, 3), (20_000, 3000)]
    {
        check_chunks::<f64>(len, max_chunk_len, &descending);
        check_chunks::<u32>(len, max_chunk_len, &linear);
        check_chunks::<i8>(len, max_chunk_len, &Settings::default());
    }
    run_on_pool(3, &|| check_chunks::<f32>(140_000, 25_000, &Settings::default()));
}
