//! Holds the tree that [`Trainer`] fits equal to the one that `cdfsort_model` fits to the same sample.
//!
//! These tests use only the portable kernels, so that the unit test binary compiles no SIMD kernel.

use super::{Route, Trainer};
use crate::context::SortContext;
use crate::kernels::InstructionSet;
use cdfsort_model::{Codec, FloatOrder, KeyType, Model, Order, Settings, Training};

const KEY_COUNT: u64 = 8000;
/// The fan-out that the plan chooses for [`KEY_COUNT`] keys.
const FANOUT: usize = 1024;
const SAMPLES_PER_BUCKET: usize = 4;

/// The CPU's classifier for one node, and the sample that it was fitted to.
struct Fixture {
    model: Model,
    trainer: Trainer,
    route: Route<u64>,
    /// Each key of the node with its bucket.
    classified_keys: Vec<(u64, usize)>,
    sorted_sample: Vec<u64>,
}

impl Fixture {
    /// Fits `model_name` to the keys `compute_key(0..KEY_COUNT)`. Their range must be below 2^31, so that each has its
    /// own cell.
    fn new(model_name: &str, compute_key: impl Fn(u64) -> u64) -> Self {
        let model = model_name.parse::<Model>().unwrap().with_samples_per_bucket(SAMPLES_PER_BUCKET);
        let settings = Settings { model: model.clone(), ..Settings::default() };
        let codec = Codec::new(KeyType::U64, Order::Ascending, FloatOrder::Total);
        let context = SortContext::new(&settings, InstructionSet::PORTABLE, codec);
        let mut keys: Vec<u64> = (0..KEY_COUNT).map(compute_key).collect();
        let mut arena = vec![0; 2 * keys.len()];
        let mut trainer = Trainer::new();
        let route = trainer.fit_node(&context, &context.create_root(&mut keys, 0), &mut arena, 1);
        assert_eq!((trainer.tree.bucket_count(), trainer.tree.grid().shift), (FANOUT, 0));

        let mut buckets = vec![0; keys.len()];
        context.kernels.classify(&trainer.tree, &keys, &mut buckets);
        let classified_keys = keys.into_iter().zip(buckets.into_iter().map(usize::from)).collect();
        // The sampler leaves the sample at the front of the arena.
        let mut sorted_sample = arena[..SAMPLES_PER_BUCKET * FANOUT].to_vec();
        sorted_sample.sort_unstable();
        Self { model, trainer, route, classified_keys, sorted_sample }
    }

    fn as_training(&self) -> Training<'_> {
        Training { sample: &self.sorted_sample, lo: 0, hi: u64::MAX, buckets: FANOUT }
    }

    /// Returns the knots of the CPU's tree, as keys.
    fn get_cpu_knots(&self) -> Vec<u64> {
        let tree = &self.trainer.tree;
        let cells = &tree.segment_starts()[1..=tree.knot_count()];
        cells.iter().map(|&cell| tree.grid().min + u64::from(cell)).collect()
    }

    /// Returns the distinct knots of the model crate's tree with `segment_count` segments.
    fn compute_model_knots(&self, segment_count: usize) -> Vec<u64> {
        let mut knots = self.as_training().select_splitters(segment_count).split_off(1);
        knots.dedup();
        knots
    }

    /// Returns the largest difference between a key's buckets in the two fits.
    fn find_max_bucket_difference(&self) -> usize {
        let cdf = self.model.fit(&self.as_training());
        self.classified_keys
            .iter()
            .map(|&(key, bucket)| bucket.abs_diff(cdf.predict_bucket(key, FANOUT)))
            .max()
            .unwrap()
    }
}

/// Distinct keys with a convex distribution, which no line fits.
fn compute_skewed_key(index: u64) -> u64 {
    1000 + index * 1000 + index.pow(3) / 400
}

#[test]
fn step_tree_gives_the_same_buckets_as_the_model_crate() {
    let fixture = Fixture::new("tree-step", compute_skewed_key);
    assert_eq!(fixture.get_cpu_knots(), fixture.compute_model_knots(FANOUT));
    assert_eq!(fixture.find_max_bucket_difference(), 0);
}

#[test]
fn interpolated_tree_matches_the_model_crate_up_to_rounding() {
    for (model_name, segment_count) in
        [("tree", 8), ("tree:knots=31", 32), ("tree-compare:knots=255", 256), ("binary-search:knots=7", 8)]
    {
        let fixture = Fixture::new(model_name, compute_skewed_key);
        assert_eq!(fixture.get_cpu_knots(), fixture.compute_model_knots(segment_count), "{model_name}");
        // The model crate's default tree has a knot at every bucket edge, so give it the CPU's knot count.
        let model = format!("tree:knots={}", segment_count - 1).parse().unwrap();
        assert!(Fixture { model, ..fixture }.find_max_bucket_difference() <= 1, "{model_name}");
    }
}

#[test]
fn repeated_quantile_gets_the_same_equality_bucket_as_in_the_model_crate() {
    let repeated_key = compute_skewed_key(3000);
    let compute_key =
        |index| if (3000..5000).contains(&index) { repeated_key } else { compute_skewed_key(index) };
    let fixture = Fixture::new("tree:knots=31", compute_key);
    let cpu_knots = fixture.get_cpu_knots();
    assert!(cpu_knots.windows(2).any(|pair| pair == [repeated_key, repeated_key + 1]));
    assert_eq!(cpu_knots, fixture.compute_model_knots(32));
}

/// This is the one rule of `Training::select_splitters` that the CPU omits.
#[test]
fn key_that_ends_at_a_single_quantile_starts_its_bucket_only_on_the_cpu() {
    // Knot 16 of 32 is at index 4000, and the knots are 250 indices apart.
    let repeated_key = compute_skewed_key(3830);
    let compute_key =
        |index| if (3830..4050).contains(&index) { repeated_key } else { compute_skewed_key(index) };
    let fixture = Fixture::new("tree:knots=31", compute_key);
    let mut model_knots = fixture.compute_model_knots(32);
    assert_eq!(model_knots[15], repeated_key + 1);
    model_knots[15] = repeated_key;
    assert_eq!(fixture.get_cpu_knots(), model_knots);
}

#[test]
fn uniform_keys_get_a_line_as_in_the_model_crate() {
    let fixture = Fixture::new("tree", |index| (1 << 40) + index * 100_000);
    assert!(
        matches!(fixture.route, Route::Partition { is_uniform: true }) && fixture.trainer.knot_count() == 0
    );
    let line = cdfsort_model::Line::new(fixture.as_training().min(), fixture.as_training().max());
    // The CPU's line extends 6 sample gaps, which is 1.5 buckets, beyond each end of the sample.
    assert!(
        fixture
            .classified_keys
            .iter()
            .all(|&(key, bucket)| bucket.abs_diff(line.predict_bucket(key, FANOUT)) <= 2)
    );
}
