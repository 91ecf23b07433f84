//! Chooses a node's route from a small sorted sample, if the node needs no knots.

use super::sampler::Sampler;
use super::uniformity::is_uniform;
use crate::counting_sort::dense;
use crate::extraction::selection::{FrequentKeys, Repeats, adjust_for_threads};
use crate::kernels::Word;
use crate::tree::{Grid, Tree};
use cdfsort_model::plan::SplitStrategy;
use std::cell::LazyCell;

/// A histogram is short if the node has this many keys for each counter. It then costs less than a hash table.
const KEYS_PER_SHORT_COUNTER: usize = 6;
/// The minimum fraction of a node's keys in a dense core.
const MIN_CORE_FRACTION: f32 = 1.0 / 3.0;
/// Compared keys that make up this fraction of a node are counted before any other route is tried. In a histogram,
/// they would form dependency chains: 10^7 u32 `lognormal:sigma=4` takes twice as long there.
const DOMINANT_FRACTION: f32 = 0.5;
/// The minimum fraction for which compared keys are counted instead of partitioned.
const MIN_COMPARED_FRACTION: f32 = 1.0 / 6.0;

/// How a node is sorted.
pub(crate) enum Route<W> {
    /// A partition pass. If `is_uniform`, the sample predicts buckets of about equal lengths.
    Partition { is_uniform: bool },
    /// A counting sort with a bucket for each value of this grid; see [`dense`].
    Dense(Grid),
    /// Counting these keys, and sorting only the others.
    Extraction(FrequentKeys<W>),
    /// The leaf sort, because the node is too short for a partition pass to pay.
    Leaf,
}

/// Returns the cheapest route that a sample of `probe_len` keys supports without knots. For a partition pass, it makes
/// `tree` a line with `fanout` buckets.
pub(super) fn find_route_without_knots<W: Word>(
    sampler: &mut Sampler<W>,
    tree: &mut Tree,
    probe_len: usize,
    fanout: usize,
) -> Option<Route<W>> {
    let Sampler { context, node, thread_count, .. } = *sampler;
    let kernels = &context.kernels;
    let key_count = node.keys.len();
    let max_value_count = dense::compute_max_value_count(key_count, size_of_val(sampler.arena), thread_count);
    let short_value_count = max_value_count.min(key_count / (KEYS_PER_SHORT_COUNTER * thread_count));
    // A route that leaves a remainder may make no progress, so a fallback strategy does not take one.
    let allows_remainder = node.recursion_state.strategy == SplitStrategy::Model;

    // Everything that reads the probe comes first, because the sample for a hash table overwrites it.
    let probe = sampler.draw_sorted(probe_len);
    let probe_range = kernels.compute_range(probe);
    tree.set_line(Grid::from_sample_range(probe_range, probe.len(), kernels.max_word()), fanout);
    let [max_uniform_leaf_len, max_skewed_leaf_len] = context.max_probed_leaf_lens;
    let is_line_uniform = key_count > max_uniform_leaf_len && is_uniform(kernels, tree, probe);
    let repeats = Repeats::from_sample(probe, kernels.lane_count()).filter(|_| allows_remainder);
    let probe_grid =
        dense::find_grid(probe_range, max_value_count).filter(|_| probe_range.min < probe_range.max);
    let find_core = |max_value_count, min_fraction| {
        dense::find_core(kernels, probe, max_value_count, min_fraction).filter(|_| allows_remainder)
    };
    let short_core = find_core(short_value_count, adjust_for_threads(MIN_CORE_FRACTION, thread_count));
    let whole_core = probe_grid.and_then(|_| find_core(max_value_count, 1.0));

    // A grid with a step above 1 needs a scan of the node, because a key between two cells would go unnoticed.
    let needs_scan = probe_grid.is_some_and(|grid| grid.shift > 0 || !allows_remainder);
    let whole_grid = LazyCell::new(|| {
        let scan_node = || dense::find_grid(context.compute_range(node.keys, thread_count), max_value_count);
        needs_scan.then(scan_node).flatten().or(whole_core)
    });
    let is_whole_grid_short = dense::find_grid(probe_range, short_value_count).is_some();
    let select_compared =
        |min_fraction| repeats.as_ref()?.select_compared(min_fraction).map(Route::Extraction);
    // In ascending order of their cost for each key.
    select_compared(DOMINANT_FRACTION)
        .or_else(|| is_whole_grid_short.then(|| *whole_grid)?.map(Route::Dense))
        .or_else(|| short_core.filter(|_| whole_core.is_none()).map(Route::Dense))
        .or_else(|| repeats.as_ref()?.select_hashed(sampler).map(Route::Extraction))
        .or_else(|| whole_grid.map(Route::Dense))
        .or_else(|| select_compared(adjust_for_threads(MIN_COMPARED_FRACTION, thread_count)))
        .or_else(|| is_line_uniform.then_some(Route::Partition { is_uniform: true }))
        .or_else(|| (key_count <= max_skewed_leaf_len).then_some(Route::Leaf))
}
