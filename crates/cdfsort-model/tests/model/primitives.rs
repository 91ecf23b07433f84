//! The primitives under the models: the branch selector, the implicit tree, `Line` and splitter selection.

use crate::inputs::{
    Node, create_seeded_config, find_bucket, generate_key, generate_node, generate_words, to_fraction,
};
use cdfsort_model::selector::{build_implicit_tree, descend_to_child, select_branch};
use cdfsort_model::{Line, Training};
use proptest::prelude::*;

proptest! {
    #![proptest_config(create_seeded_config(4000))]

    #[test]
    fn selector_equals_unsigned_comparison(key in generate_key(), pivot in generate_key()) {
        prop_assert_eq!(select_branch(key, pivot), usize::from(key >= pivot));
        prop_assert_eq!(select_branch(key, key), 1);
    }
}

proptest! {
    #![proptest_config(create_seeded_config(256))]

    #[test]
    fn tree_descent_equals_binary_search_of_the_splitters(node in generate_node()) {
        let splitters = node.as_training().select_splitters(node.bucket_count);
        prop_assert!(splitters.is_sorted());
        prop_assert_eq!(splitters[0], node.lo);
        prop_assert!(splitters[node.bucket_count - 1] <= node.hi);
        let tree = build_implicit_tree(&splitters);
        let depth = node.bucket_count.ilog2();
        for key in node.list_probe_keys(&splitters) {
            let leaf_index = (0..depth).fold(1, |index, _| descend_to_child(index, key, tree[index]));
            prop_assert_eq!(leaf_index - node.bucket_count, find_bucket(&splitters, key));
        }
    }

    #[test]
    fn line_is_linear_and_bucket_starts_is_its_exact_inverse(
        lo in generate_key(),
        width in generate_key(),
        bucket_count in 1..600usize,
    ) {
        let lo = lo.min(u64::MAX - 1);
        let hi = lo.saturating_add(width.max(1));
        let line = Line::new(lo, hi);
        let bucket_starts = line.bucket_starts(0, bucket_count);
        for key in Node::from_sample([lo, hi], 4).list_probe_keys(&bucket_starts) {
            prop_assert_eq!(line.predict_bucket(key, bucket_count), find_bucket(&bucket_starts, key));
            let expected_fraction = (key.clamp(lo, hi) - lo) as f64 / (hi - lo) as f64;
            prop_assert!((to_fraction(line.predict_position(key)) - expected_fraction).abs() < 1e-7);
        }
    }
}

/// Returns the splitters of `sample` in the node `0..=hi`.
fn compute_splitters(sample: &[u64], hi: u64, bucket_count: usize) -> Vec<u64> {
    Training { sample, lo: 0, hi, buckets: bucket_count }.select_splitters(bucket_count)
}

#[test]
fn repeated_splitter_gets_an_equality_bucket() {
    assert_eq!(compute_splitters(&[1, 5, 5, 9], 20, 4), [0, 5, 6, 9]);
    assert_eq!(compute_splitters(&[5, 5, 5, 5], 20, 4), [0, 5, 5, 6]);
    assert_eq!(compute_splitters(&[0, 0, 7, 9], 20, 4), [0, 1, 7, 9]);
    assert_eq!(compute_splitters(&[1, 3, 9, 9], 9, 4), [0, 3, 9, 9]);
}

#[test]
fn key_at_one_boundary_goes_to_the_bucket_with_most_of_its_samples() {
    assert_eq!(compute_splitters(&[1, 5, 5, 5, 5, 7, 8, 9], 20, 2), [0, 6]);
    assert_eq!(compute_splitters(&[1, 2, 3, 5, 5, 5, 5, 9], 20, 2), [0, 5]);
}

#[test]
fn line_fit_accepts_only_uniform_samples() {
    let can_fit_line = |seed, to_key: fn(u64) -> u64| {
        Node::from_sample(generate_words(seed, 2048).map(to_key), 64).as_training().try_fit_line().is_some()
    };
    for seed in 0..20 {
        assert!(can_fit_line(seed, |word| word));
        assert!(can_fit_line(seed, |word| (1 << 63) + (word >> 40)));
        assert!(!can_fit_line(seed, |word| (word >> 32).pow(2)));
        assert!(!can_fit_line(seed, |word| if word % 16 == 0 { 1 << 60 } else { word }));
        assert!(!can_fit_line(seed, |word| word % 64));
    }
}
