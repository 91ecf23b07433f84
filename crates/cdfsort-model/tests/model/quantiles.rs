//! The quantile variants agree with each other and with the sample's quantiles.
//!
//! Each property test counts the cases that reach the code under test, and fails if there are too few.

use crate::inputs::{Node, create_seeded_config, generate_key, generate_node, generate_words};
use cdfsort_model::{Cdf, Line};
use proptest::prelude::*;
use std::cell::Cell;

fn compute_bucket_starts(node: &Node, model_text: &str) -> Vec<u64> {
    node.fit_model(model_text).bucket_starts(node.lo, node.hi, node.bucket_count)
}

/// Returns the first word that [`Cdf::pack_into`] writes, which selects the search.
fn get_search_id(cdf: &Cdf) -> u32 {
    let mut packed = Vec::new();
    cdf.pack_into(64, &mut packed);
    packed[0]
}

#[test]
fn three_different_searches_predict_the_same_positions() {
    let searched_count = Cell::new(0);
    proptest!(create_seeded_config(128), |(node in generate_node(), knot_count in prop::option::of(0..1024))| {
        let arguments = knot_count.map_or(String::new(), |knot_count| format!(":knots={knot_count}"));
        let names = ["tree", "tree-compare", "binary-search"];
        let cdfs = names.map(|name| node.fit_model(&format!("{name}{arguments}")));
        // A single segment needs no search.
        if cdfs[0].knot_count() > 0 {
            prop_assert_eq!(cdfs.each_ref().map(get_search_id), [0, 1, 2]);
            searched_count.update(|count| count + 1);
        }
        for key in node.list_probe_keys(&[]) {
            prop_assert_eq!(cdfs[1].predict_position(key), cdfs[0].predict_position(key));
            prop_assert_eq!(cdfs[2].predict_position(key), cdfs[0].predict_position(key));
        }
    });
    assert!(searched_count.get() >= 64, "only {} cases ran a search", searched_count.get());
}

#[test]
fn buckets_start_at_the_sample_quantiles() {
    let distinct_quantile_count = Cell::new(0);
    let equality_bucket_count = Cell::new(0);
    proptest!(create_seeded_config(128), |(mut node in generate_node())| {
        node.bucket_count = node.bucket_count.min(Cdf::MAX_SEGMENTS);
        let starts = compute_bucket_starts(&node, "tree-step");
        prop_assert_eq!(&starts, &node.as_training().select_splitters(node.bucket_count));
        let fixed_knots_model = format!("tree:knots={}", node.bucket_count - 1);
        prop_assert_eq!(&starts, &compute_bucket_starts(&node, &fixed_knots_model));

        // The fitter itself uses the splitters, so also compare with the sample directly.
        let get_quantile = |bucket: usize| node.sample[bucket * node.sample.len() / node.bucket_count];
        for (bucket, &start) in starts.iter().enumerate().skip(1) {
            let quantile = get_quantile(bucket);
            let is_repeated = bucket + 1 < node.bucket_count && get_quantile(bucket + 1) == quantile;
            if is_repeated && quantile < node.hi {
                prop_assert_eq!(start, quantile);
                prop_assert!(starts.binary_search(&(quantile + 1)).is_ok(), "no bucket follows {}", quantile);
                equality_bucket_count.update(|count| count + 1);
            } else if node.sample[(2 * bucket - 1) * node.sample.len() / (2 * node.bucket_count)] < quantile {
                // The quantile is above the preceding bucket's median, so it does not join that bucket.
                prop_assert_eq!(start, quantile);
                distinct_quantile_count.update(|count| count + 1);
            }
        }
    });
    assert!(
        distinct_quantile_count.get() >= 100,
        "only {} quantiles were distinct",
        distinct_quantile_count.get()
    );
    assert!(
        equality_bucket_count.get() >= 100,
        "only {} quantiles were repeated",
        equality_bucket_count.get()
    );
}

/// Generates a node with 32 samples per bucket, uniform over a range of 2^20 to 2^60 keys.
fn generate_uniform_node() -> impl Strategy<Value = Node> {
    (any::<u64>(), 4..=44u32, generate_key(), 2..7u32).prop_map(|(seed, shift, min_key, bucket_bits)| {
        let keys = generate_words(seed, 32 << bucket_bits).map(|word| min_key / 2 + (word >> shift));
        Node::from_sample(keys, 1 << bucket_bits)
    })
}

#[test]
fn default_tree_uses_a_line_on_uniform_samples_and_quantiles_on_others() {
    let line_count = Cell::new(0);
    let quantile_count = Cell::new(0);
    proptest!(create_seeded_config(128), |(mut node in prop_oneof![generate_node(), generate_uniform_node()])| {
        node.bucket_count = node.bucket_count.min(Cdf::MAX_SEGMENTS);
        let training = node.as_training();
        let starts = compute_bucket_starts(&node, "tree");
        let splitters = training.select_splitters(node.bucket_count);
        if training.try_fit_line().is_some() {
            let line = Line::new(training.min(), training.max());
            prop_assert_eq!(&starts, &line.bucket_starts(node.lo, node.bucket_count));
            prop_assert_eq!(node.fit_model("tree").knot_count(), 0);
            // A case in which the line and the splitters coincide does not show which one was used.
            line_count.update(|count| count + usize::from(starts != splitters));
        } else {
            prop_assert_eq!(starts, splitters);
            quantile_count.update(|count| count + 1);
        }
    });
    assert!(line_count.get() >= 32, "only {} cases used a line", line_count.get());
    assert!(quantile_count.get() >= 32, "only {} cases used quantiles", quantile_count.get());
}
