//! The prediction accuracy of the built-in variants.

use crate::inputs::{Node, generate_normal_keys, generate_words, to_fraction};
use cdfsort_model::Cdf;

/// Listed explicitly, because a newly registered model need not be accurate on these inputs.
const VARIANTS: [&str; 7] = ["tree", "tree-step", "linear", "histogram", "rmi", "radix-spline", "pgm"];

/// Returns the maximum prediction error, in ranks, on a sample of distinct keys.
fn compute_max_rank_error(cdf: &Cdf, node: &Node) -> f64 {
    let predict_rank = |key| to_fraction(cdf.predict_position(key)) * node.sample.len() as f64;
    let errors =
        node.sample.iter().enumerate().map(|(rank, &key)| (predict_rank(key) - rank as f64 - 0.5).abs());
    errors.fold(0.0, f64::max)
}

/// Returns the size of the largest bucket divided by the mean bucket size.
fn compute_imbalance(cdf: &Cdf, keys: &[u64], bucket_count: usize) -> f64 {
    let mut histogram = vec![0u32; bucket_count];
    for &key in keys {
        histogram[cdf.predict_bucket(key, bucket_count)] += 1;
    }
    f64::from(histogram.into_iter().max().unwrap()) * bucket_count as f64 / keys.len() as f64
}

#[test]
fn every_variant_balances_consecutive_large_keys() {
    let keys: Vec<u64> = (0..1 << 14).map(|i| (1 << 63) + i).collect();
    let node = Node::from_sample(keys.iter().copied().step_by(4), 64);
    for name in VARIANTS {
        let imbalance = compute_imbalance(&node.fit_model(name), &keys, 64);
        assert!(imbalance < 1.3, "{name}: imbalance {imbalance}");
    }
}

#[test]
fn every_variant_except_linear_balances_unsampled_normal_keys() {
    let node = Node::from_sample(generate_normal_keys(1, 8192), 32);
    let keys = generate_normal_keys(2, 20_000);
    for name in VARIANTS {
        let imbalance = compute_imbalance(&node.fit_model(name), &keys, 32);
        assert_eq!(imbalance < 1.7, name != "linear", "{name}: imbalance {imbalance}");
    }
}

#[test]
fn rank_error_on_the_sample_is_at_most_epsilon() {
    let uniform_keys = generate_words(1, 4096).collect();
    let heavy_tailed_keys = generate_words(3, 4096).map(|word| word >> (word % 30)).collect();
    let clustered_keys = generate_words(4, 4096).map(|word| word & 0xf000_00ff_ffff_ffff).collect();
    for keys in [uniform_keys, generate_normal_keys(2, 4096), heavy_tailed_keys, clustered_keys] {
        let node = Node::from_sample(keys, 128);
        for name in ["pgm", "radix-spline"] {
            let knot_counts = [2, 8, 64].map(|epsilon| {
                let cdf = node.fit_model(&format!("{name}:epsilon={epsilon}"));
                let error = compute_max_rank_error(&cdf, &node);
                assert!(error < f64::from(epsilon) + 0.01, "{name}: error {error} exceeds epsilon {epsilon}");
                cdf.knot_count()
            });
            assert!(knot_counts.is_sorted_by(|a, b| a > b), "{name}: knot counts {knot_counts:?}");
        }
    }
}

#[test]
fn epsilon_doubles_until_the_segments_fit_the_limit() {
    // With epsilon = 0, almost every one of these keys needs its own segment.
    let node = Node::from_sample(generate_words(1, 20_000), 256);
    for name in ["pgm", "radix-spline"] {
        let fit_with_epsilon = |epsilon: u32| node.fit_model(&format!("{name}:epsilon={epsilon}"));
        let cdf = fit_with_epsilon(0);
        // Subsampling the knots, as the repair would, gives exactly MAX_SEGMENTS segments and no error bound.
        assert!(cdf.knot_count() < Cdf::MAX_SEGMENTS - 1, "{name}: {} knots", cdf.knot_count());
        let final_epsilon = (compute_max_rank_error(&cdf, &node).round() as u32).next_power_of_two();
        assert!((2..=8).contains(&final_epsilon), "{name}: epsilon {final_epsilon}");
        assert_eq!(cdf.knot_count(), fit_with_epsilon(final_epsilon).knot_count(), "{name}");
    }
}

#[test]
fn variants_with_adaptive_knots_give_a_frequent_key_an_equality_bucket() {
    let frequent_key = 1 << 62;
    let node = Node::from_sample(generate_words(1, 2048).chain([frequent_key; 2048]), 128);
    for name in ["tree", "tree-step", "radix-spline", "pgm"] {
        let cdf = node.fit_model(name);
        let buckets =
            [frequent_key - 1, frequent_key, frequent_key + 1].map(|key| cdf.predict_bucket(key, 128));
        assert!(buckets.is_sorted_by(|a, b| a < b), "{name}: buckets {buckets:?}");
    }
}

#[test]
fn tree_has_no_knots_only_on_a_uniform_sample_without_a_fixed_knot_count() {
    let uniform_node = Node::from_sample(generate_words(1, 8192), 256);
    assert_eq!(uniform_node.fit_model("tree").knot_count(), 0);
    assert_eq!(uniform_node.fit_model("tree:knots=255").knot_count(), 255);
    assert_eq!(uniform_node.fit_model("tree-step").knot_count(), 255);

    let normal_node = Node::from_sample(generate_normal_keys(1, 8192), 256);
    assert_eq!(normal_node.fit_model("tree").knot_count(), 255);
    assert_eq!(normal_node.fit_model("tree:knots=15").knot_count(), 15);
}

#[test]
fn tree_step_is_constant_between_knots_and_tree_interpolates() {
    let node = Node::from_sample(generate_normal_keys(1, 1024), 16);
    let count_distinct_positions = |name| {
        let cdf = node.fit_model(name);
        node.sample.chunk_by(|&a, &b| cdf.predict_position(a) == cdf.predict_position(b)).count()
    };
    assert_eq!(count_distinct_positions("tree-step"), 16);
    assert!(count_distinct_positions("tree") > 1000);
}

#[test]
fn rank_error_decreases_with_the_segment_count() {
    let node = Node::from_sample(generate_normal_keys(1, 8192), 256);
    for name in ["histogram", "rmi"] {
        let errors = [4, 32, 512].map(|segment_count| {
            let cdf = node.fit_model(&format!("{name}:segments={segment_count}"));
            assert_eq!(cdf.knot_count(), segment_count - 1);
            compute_max_rank_error(&cdf, &node)
        });
        assert!(errors.is_sorted_by(|a, b| a > b), "{name}: errors {errors:?}");
    }
}
