//! Tests of what a sorted output does not show: which kernels run, and whether they compute the intended buckets.

use super::{InstructionSet, Kernels, Word};
use crate::tree::{Grid, Tree};
use crate::tuning::{MAX_BUCKETS, MAX_FANOUT};
use cdfsort_model::{Codec, FloatOrder, Order, Search};

#[cfg(all(target_arch = "aarch64", target_endian = "little"))]
#[test]
fn neon_is_the_default_on_aarch64() {
    let names: Vec<_> = InstructionSet::iter_available().map(InstructionSet::name).collect();
    assert_eq!(names, ["neon", "portable"]);
    let default_set = InstructionSet::default();
    assert_eq!(default_set.name(), "neon");
    assert_eq!(u32::get_kernel_table(default_set).lane_count, 4);
    assert_eq!(u64::get_kernel_table(default_set).lane_count, 2);
}

/// Compares each instruction set's classifier with the portable one, for every search and tree depth.
fn check_classifiers<W: Word>() {
    let codec = Codec::new(W::TYPE, Order::Descending, FloatOrder::Total);
    let hashes = (1..=4099u64).map(|index| index.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let keys: Vec<W> = hashes.map(W::from_word).collect();
    let classify_keys = |instruction_set, tree: &Tree| {
        let mut buckets = vec![0; keys.len()];
        Kernels::new(instruction_set, codec).classify(tree, &keys, &mut buckets);
        buckets
    };
    // The grid excludes keys at both ends, and the knots are unevenly spaced, so that the slopes differ.
    let grid = Grid::from_range(codec.max_word() / 16, codec.max_word() / 16 * 15, codec.max_word());
    let max_cell = grid.compute_cell(grid.max);
    let mut tree = Tree::new();
    for depth in 0..=MAX_FANOUT.ilog2() {
        let segment_count = 1u32 << depth;
        tree.set_knots(grid, (1..segment_count).map(|knot| max_cell / segment_count.pow(2) * knot.pow(2)));
        tree.build_tables(segment_count as usize, MAX_BUCKETS);
        for search in [Search::ShiftTree, Search::CompareTree, Search::Binary] {
            tree.search = search;
            let expected = classify_keys(InstructionSet::PORTABLE, &tree);
            for instruction_set in InstructionSet::iter_available() {
                let actual = classify_keys(instruction_set, &tree);
                assert!(actual == expected, "{instruction_set:?}, {}, {search:?}, depth {depth}", W::TYPE);
            }
        }
    }
}

/// A wrong bucket that is still monotone in the key would only slow the sort down.
#[test]
fn every_instruction_set_computes_the_same_buckets() {
    check_classifiers::<u32>();
    check_classifiers::<u64>();
}
