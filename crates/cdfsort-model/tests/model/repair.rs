//! Whatever a custom fitter returns is repaired into a valid CDF, as the table in `docs/models.md` specifies.

use crate::inputs::{Node, create_seeded_config, generate_key, generate_node, generate_words, to_fraction};
use crate::validity::fit_and_validate;
use cdfsort_model::{Cdf, Fit, Fitter, Knot, Model, Search, Training};
use proptest::prelude::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// A fitter that ignores the node and returns `fit`.
#[derive(Debug)]
struct StubFitter {
    fit: Fit,
    call_count: Arc<AtomicUsize>,
}

impl Fitter for StubFitter {
    fn name(&self) -> String {
        "stub".into()
    }

    fn fit(&self, _: &Training) -> Fit {
        self.call_count.fetch_add(1, Ordering::Relaxed);
        self.fit.clone()
    }
}

fn repair_and_validate(fit: Fit, node: &Node) -> Cdf {
    fit_and_validate(&Model::new(StubFitter { fit, call_count: Arc::default() }), node)
}

/// Generates a search whose parameters may be out of range.
fn generate_search() -> impl Strategy<Value = Search> {
    let cell_count = prop_oneof![0..40usize, any::<usize>()];
    prop_oneof![
        Just(Search::ShiftTree),
        Just(Search::CompareTree),
        Just(Search::Binary),
        (0..70u32).prop_map(|bits| Search::Radix { bits }),
        (generate_key(), generate_key(), cell_count).prop_map(|(lo, hi, cells)| Search::Direct {
            lo,
            hi,
            cells
        }),
    ]
}

/// Generates a fit whose knots are unordered, and whose fractions may be out of range or not finite.
fn generate_fit() -> impl Strategy<Value = Fit> {
    let special_fraction =
        prop::sample::select(&[f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0, 1.0, 1e300][..]);
    let fraction = prop_oneof![6 => -0.2..1.2, 1 => special_fraction];
    let knot = (generate_key(), fraction).prop_map(|(key, fraction)| Knot::new(key, fraction));
    (prop::collection::vec(knot, 0..12), generate_search()).prop_map(|(knots, search)| Fit { knots, search })
}

#[test]
fn arbitrary_fit_is_repaired_into_a_valid_cdf() {
    let call_count = Arc::new(AtomicUsize::new(0));
    let config = create_seeded_config(1000);
    proptest!(config, |(fit in generate_fit(), mut node in generate_node(), covers_all_keys: bool)| {
        if covers_all_keys {
            node.lo = 0;
            node.hi = u64::MAX;
        }
        fit_and_validate(&Model::new(StubFitter { fit, call_count: call_count.clone() }), &node);
    });
    // A node whose sample is constant never reaches the fitter.
    let call_count = call_count.load(Ordering::Relaxed);
    assert!(call_count >= 500, "only {call_count} cases called the fitter");
}

/// Repairs `knots` in the node `100..=500`, and asserts the CDF's value at each key of `expected`.
#[track_caller]
fn assert_repaired_values(knots: &[(u64, f64)], search: Search, expected: &[(u64, f64)]) {
    let node = Node { sample: vec![100, 500], lo: 100, hi: 500, bucket_count: 4 };
    let knots = knots.iter().map(|&(key, fraction)| Knot::new(key, fraction)).collect();
    let cdf = repair_and_validate(Fit { knots, search }, &node);
    for &(key, expected_fraction) in expected {
        let fraction = to_fraction(cdf.predict_position(key));
        assert!(
            (fraction - expected_fraction).abs() < 1e-6,
            "key {key}: {fraction}, expected {expected_fraction}"
        );
    }
}

#[test]
fn knot_with_a_nan_fraction_is_dropped() {
    assert_repaired_values(
        &[(100, 0.0), (200, f64::NAN), (300, 0.8), (500, 1.0)],
        Search::Binary,
        &[(200, 0.4)],
    );
}

#[test]
fn unordered_knots_are_sorted_by_key() {
    assert_repaired_values(&[(500, 1.0), (100, 0.0), (300, 0.8)], Search::Binary, &[(200, 0.4), (400, 0.9)]);
}

#[test]
fn out_of_range_keys_and_fractions_are_clamped() {
    assert_repaired_values(&[(0, -3.0), (300, 0.8), (9000, 7.0)], Search::Binary, &[(200, 0.4), (400, 0.9)]);
}

#[test]
fn decreasing_fraction_is_raised_to_the_running_maximum() {
    let knots = [(100, 0.0), (200, 0.6), (300, 0.2), (500, 1.0)];
    assert_repaired_values(&knots, Search::Binary, &[(250, 0.6), (400, 0.8)]);
}

#[test]
fn fewer_than_two_distinct_keys_become_a_line_over_the_node() {
    for knots in [&[][..], &[(300, 0.9)], &[(300, 0.1), (300, 0.9)], &[(600, 0.0), (700, 1.0)]] {
        assert_repaired_values(knots, Search::Binary, &[(200, 0.25), (400, 0.75)]);
    }
}

#[test]
fn direct_search_resamples_at_the_cell_boundaries() {
    let search = Search::Direct { lo: 100, hi: 500, cells: 1 };
    assert_repaired_values(&[(100, 0.0), (200, 0.9), (500, 1.0)], search, &[(200, 0.25)]);
}

#[test]
fn excess_knots_are_subsampled_evenly() {
    let sample_len = 5000;
    let node = Node::from_sample(generate_words(1, sample_len), 256);
    let knots: Vec<Knot> =
        node.sample.iter().map(|&key| Knot::new(key, node.as_training().share_below(key))).collect();
    // Each remaining segment spans at most five of the original knots.
    let max_error = 5.0 / sample_len as f64;
    for search in [Search::ShiftTree, Search::Binary, Search::Radix { bits: 32 }] {
        let cdf = repair_and_validate(Fit { knots: knots.clone(), search }, &node);
        assert_eq!(cdf.knot_count(), Cdf::MAX_SEGMENTS - 1);
        for knot in &knots {
            assert!((to_fraction(cdf.predict_position(knot.key)) - knot.share).abs() < max_error);
        }
    }
}
