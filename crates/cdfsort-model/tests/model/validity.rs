//! The properties that the sort's correctness depends on: a fitted CDF is monotone, and its inverse is exact.

use crate::inputs::{Node, create_seeded_config, find_bucket, generate_key, generate_node, generate_words};
use cdfsort_model::{Cdf, Model};
use proptest::prelude::*;

/// Fits `model` to `node`, asserts the properties that back ends rely on, and returns the CDF.
pub fn fit_and_validate(model: &Model, node: &Node) -> Cdf {
    let cdf = model.fit(&node.as_training());
    let bucket_starts = cdf.bucket_starts(node.lo, node.hi, node.bucket_count);
    assert_eq!(bucket_starts.len(), node.bucket_count, "{model}");
    assert_eq!(bucket_starts[0], node.lo, "{model}");
    assert!(bucket_starts.is_sorted(), "{model}");
    assert!(bucket_starts[node.bucket_count - 1] <= node.hi, "{model}");

    let keys = node.list_probe_keys(&bucket_starts);
    let keys_with_extremes = [0].iter().chain(&keys).chain(&[u64::MAX]);
    assert!(keys_with_extremes.map(|&key| cdf.predict_position(key)).is_sorted(), "{model} is not monotone");

    let mut batched_buckets = vec![0; keys.len()];
    cdf.buckets(&keys, node.bucket_count, &mut batched_buckets);
    for (&key, &batched_bucket) in keys.iter().zip(&batched_buckets) {
        let expected_bucket = find_bucket(&bucket_starts, key);
        assert_eq!(cdf.predict_bucket(key, node.bucket_count), expected_bucket, "{model} at key {key}");
        assert_eq!(usize::from(batched_bucket), expected_bucket, "{model} at key {key}, batched");
    }

    assert!(cdf.knot_count() < Cdf::MAX_SEGMENTS, "{model}");
    assert!(cdf.compute_packed_bytes() <= 4 * Cdf::MAX_PACKED_WORDS, "{model}");
    assert!(cdf.compute_packed_bytes().is_multiple_of(16), "{model}");
    cdf
}

/// Returns every variant with its defaults, and several with extreme or non-power-of-two parameters.
fn list_models() -> Vec<Model> {
    let parameterized_models = [
        "tree:knots=0",
        "tree:knots=100",
        "tree:knots=1023",
        "histogram:segments=7",
        "rmi:segments=1000",
        "radix-spline:epsilon=0,bits=1",
        "radix-spline:epsilon=0,bits=11",
        "pgm:epsilon=0",
    ];
    Model::variants().into_iter().chain(parameterized_models.map(|text| text.parse().unwrap())).collect()
}

proptest! {
    #![proptest_config(create_seeded_config(128))]

    #[test]
    fn every_variant_is_valid(node in generate_node()) {
        for model in list_models() {
            fit_and_validate(&model, &node);
        }
    }

    #[test]
    fn constant_sample_gets_an_equality_bucket(key in generate_key(), bucket_bits in 2..10u32) {
        let node = Node::from_sample([key; 40], 1 << bucket_bits);
        for model in Model::variants() {
            let cdf = fit_and_validate(&model, &node);
            let key_bucket = cdf.predict_bucket(key, node.bucket_count);
            for adjacent_key in [key.checked_sub(1), key.checked_add(1)].into_iter().flatten() {
                prop_assert_ne!(cdf.predict_bucket(adjacent_key, node.bucket_count), key_bucket, "{}", model);
            }
        }
    }
}

#[test]
fn node_with_more_buckets_than_max_segments_is_valid() {
    let keys = generate_words(2, 10_000).map(|word| word >> (word % 40));
    let node = Node::from_sample(keys, 2 * Cdf::MAX_SEGMENTS);
    for model in list_models() {
        fit_and_validate(&model, &node);
    }
    // These variants default to one segment for each bucket, so the limit applied to them.
    for name in ["tree", "tree-step", "histogram", "rmi"] {
        assert_eq!(node.fit_model(name).knot_count(), Cdf::MAX_SEGMENTS - 1, "{name}");
    }
}
