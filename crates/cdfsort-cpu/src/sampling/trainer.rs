//! Fits a node's classifier to its sample.
//!
//! The quantile models are fitted here and not by [`Model::fit`], which needs a sorted sample of 64-bit words and
//! allocates. The tests of this module hold the two fits equal.

use super::route::{Route, find_route_without_knots};
use super::sampler::Sampler;
use super::uniformity::is_uniform;
use crate::classifier::{CdfClassifier, Classifier};
use crate::context::{Node, SortContext};
use crate::kernels::{KeyRange, Word};
use crate::partition::out_of_place;
use crate::tree::{Grid, Tree};
use crate::tuning::{FALLBACK_SEGMENT_COUNT, MAX_FANOUT};
use cdfsort_model::plan::SplitStrategy;
use cdfsort_model::{Model, Quantiles, Training};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// The default oversampling factor of a tree with a fixed knot count. It is far below the GPU's, because the
/// sorting networks come in many sizes, so uneven buckets cost little.
const TREE_SAMPLES_PER_BUCKET: usize = 4;
/// The default oversampling factor of the models that are not quantile trees.
const CDF_SAMPLES_PER_BUCKET: usize = 8;
/// The segment count of a small tree, each of whose tables fits one two-register permute of AVX-512.
const SMALL_TREE_SEGMENTS: usize = 32;

/// The classifier of one thread's current node. It is reused for each node.
pub(crate) struct Trainer {
    pub tree: Tree,
    /// If set, it is the classifier instead of `tree`.
    cdf_classifier: Option<CdfClassifier>,
}

impl Trainer {
    pub fn new() -> Self {
        Self { tree: Tree::new(), cdf_classifier: None }
    }

    pub fn as_classifier(&self) -> Classifier<'_> {
        self.cdf_classifier.as_ref().map_or(Classifier::Tree(&self.tree), Classifier::Cdf)
    }

    pub fn knot_count(&self) -> usize {
        self.cdf_classifier.as_ref().map_or(self.tree.knot_count(), CdfClassifier::knot_count)
    }

    /// Chooses the route of `node`, whose keys are not all equal, and fits the classifier of a partition pass.
    /// A scan of the node uses `thread_count` threads.
    pub fn fit_node<W: Word>(
        &mut self,
        context: &SortContext<W>,
        node: &Node<W>,
        arena: &mut [W],
        thread_count: usize,
    ) -> Route<W> {
        self.cdf_classifier = None;
        let model = &context.settings.model;
        let fanout = context.limits.choose_fanout(node.keys.len());
        let sampler = &mut Sampler { context, node, arena, thread_count };
        // `Tree` supports only complete binary trees.
        let tree_model = model.quantiles().filter(|quantiles| {
            quantiles.knot_count.is_none_or(|knot_count| (knot_count + 1).is_power_of_two())
        });
        match (node.recursion_state.strategy, tree_model) {
            (SplitStrategy::TopBits, _) => {
                let KeyRange { min, max, .. } = sampler.scan_range();
                self.tree.set_line(Grid::from_range(min, max, context.kernels.max_word()), fanout);
                Route::Partition { is_uniform: false }
            }
            (SplitStrategy::Model, Some(quantiles)) => {
                self.fit_tree(sampler, quantiles, fanout, model.samples_per_bucket())
            }
            (SplitStrategy::Model, None) if self.try_fit_cdf(sampler, model, fanout) => {
                Route::Partition { is_uniform: false }
            }
            // The model has failed to split an ancestor of the node, or its fitter has panicked.
            _ => {
                let default_tree =
                    Model::default().quantiles().expect("the default model is a quantile tree");
                self.fit_tree(sampler, default_tree, fanout, None)
            }
        }
    }

    /// Fits `model` with its own fitter. Returns false if that has panicked, on this node or another; the panic is
    /// deferred until the default tree has finished the sort.
    fn try_fit_cdf<W: Word>(&mut self, sampler: &mut Sampler<W>, model: &Model, fanout: usize) -> bool {
        let context = sampler.context;
        if context.has_deferred_panic() {
            return false;
        }
        let KeyRange { min, max, .. } = sampler.scan_range();
        let samples_per_bucket = model.samples_per_bucket().unwrap_or(CDF_SAMPLES_PER_BUCKET);
        let sample = sampler.draw_sorted(samples_per_bucket.saturating_mul(fanout));
        let words: Vec<u64> = sample.iter().map(|&key| context.kernels.encode(key)).collect();
        let training = Training { sample: &words, lo: min, hi: max, buckets: fanout };
        match catch_unwind(AssertUnwindSafe(|| model.fit(&training))) {
            Ok(cdf) => self.cdf_classifier = Some(CdfClassifier::new(cdf, &training)),
            Err(payload) => context.defer_panic(payload),
        }
        self.cdf_classifier.is_some()
    }

    /// Fits `self.tree`. Unless `model` fixes the knot count, it takes the cheapest form that balances the sample:
    /// a line, a small tree, or a tree with the tuning's maximum segment count.
    fn fit_tree<W: Word>(
        &mut self,
        sampler: &mut Sampler<W>,
        model: Quantiles,
        planned_fanout: usize,
        samples_per_bucket: Option<usize>,
    ) -> Route<W> {
        let kernels = &sampler.context.kernels;
        let key_count = sampler.node.keys.len();
        // Without interpolation, each bucket is a segment.
        let fixed_segment_count = if model.interpolate {
            model.knot_count.map(|knot_count| knot_count + 1)
        } else {
            Some(planned_fanout)
        };
        let is_adaptive = fixed_segment_count.is_none();
        let doubles_fanout = is_adaptive && should_double_fanout(sampler, planned_fanout);
        let fanout = if doubles_fanout { 2 * planned_fanout } else { planned_fanout };
        let requested_sample_len = samples_per_bucket.map(|count| count.saturating_mul(fanout));
        self.tree.search = model.search;
        let min_probe_len = (key_count / 32).clamp(64, 128);
        let probe_len = requested_sample_len.unwrap_or((key_count / 256).clamp(min_probe_len, 2048));
        if is_adaptive
            && let Some(route) = find_route_without_knots(sampler, &mut self.tree, probe_len, fanout)
        {
            return route;
        }

        let is_fallback = sampler.node.recursion_state.strategy != SplitStrategy::Model;
        let adaptive_segment_count =
            if is_fallback { FALLBACK_SEGMENT_COUNT } else { kernels.tuning.max_segments };
        let max_segment_count = fixed_segment_count.unwrap_or(adaptive_segment_count).min(fanout);
        let default_sample_len = if is_adaptive {
            // With a sample for fewer segments, too many keys would lie outside its range, in the outer buckets.
            let sampled_segment_count = max_segment_count.max(SMALL_TREE_SEGMENTS.min(fanout));
            let samples_per_segment = (key_count / (128 * fanout)).clamp(3, 32);
            sampled_segment_count * samples_per_segment
        } else {
            fanout * TREE_SAMPLES_PER_BUCKET
        };
        let sample = sampler.draw_sorted(requested_sample_len.unwrap_or(default_sample_len));

        let encode_sample = |rank: usize| kernels.encode(sample[rank]);
        // Half a bucket of samples is trimmed from each end, because outliers would widen the cells and flatten
        // the outer segments.
        let trim_len = sample.len() / (2 * fanout);
        let trimmed_max = encode_sample(sample.len() - 1 - trim_len);
        let grid = Grid::from_range(encode_sample(trim_len), trimmed_max, kernels.max_word());
        let fit_knots = |tree: &mut Tree, segment_count: usize| {
            let quantile_ranks = (1..segment_count).map(|knot| knot * sample.len() / segment_count);
            tree.set_knots(grid, quantile_ranks.map(|rank| grid.compute_cell(encode_sample(rank))));
            // Repeated keys leave fewer distinct knots, which an adaptive tree holds in fewer levels.
            let min_segment_count = (tree.knot_count() + 1).next_power_of_two();
            tree.build_tables(if is_adaptive { min_segment_count } else { segment_count }, fanout);
        };
        // Interpolation cannot separate equal keys, so a sample with many duplicates skips the small tree.
        let duplicate_count = sample.windows(2).filter(|pair| pair[0] == pair[1]).count();
        if is_adaptive && max_segment_count > SMALL_TREE_SEGMENTS && duplicate_count < sample.len() / 16 {
            fit_knots(&mut self.tree, SMALL_TREE_SEGMENTS);
            if is_uniform(kernels, &self.tree, sample) {
                return Route::Partition { is_uniform: false };
            }
        }
        fit_knots(&mut self.tree, max_segment_count);
        Route::Partition { is_uniform: false }
    }
}

/// Whether twice `fanout` buckets cost less than splitting each leaf in two.
fn should_double_fanout<W: Word>(sampler: &Sampler<W>, fanout: usize) -> bool {
    let kernels = &sampler.context.kernels;
    let key_count = sampler.node.keys.len();
    kernels.tuning.double_fanout
        && fanout == MAX_FANOUT
        && key_count > fanout * kernels.window_len()
        && sampler.thread_count == 1
        && out_of_place::can_partition(key_count, size_of::<W>(), sampler.arena.len())
}
