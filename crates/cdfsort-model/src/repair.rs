//! Converts any [`Fit`] to a valid [`Cdf`], so that a faulty fitter can make a sort slow but never incorrect.

use crate::line::{MAX_BASE_POSITION, Ramp};
use crate::{Cdf, Fit, Knot, Line, Search, Training};

/// Returns the monotone CDF of `fit`, within the key range of `node` and the limits of [`Cdf`].
pub(crate) fn repair_fit(fit: Fit, node: &Training) -> Cdf {
    let knots = repair_knots(fit.knots, node);
    let first_key = knots[0].key;
    let last_key = knots[knots.len() - 1].key;
    let search = clamp_search(fit.search, first_key, last_key);
    let segment_starts = select_segment_starts(&knots, search);

    // The knots ascend, but floating-point interpolation between them may not, so take a running maximum.
    let mut max_position = 0;
    let mut quantize_fraction = |fraction: f64| {
        let position = (fraction * 2f64.powi(32)) as u32 & MAX_BASE_POSITION;
        max_position = max_position.max(position);
        max_position
    };
    let segment_ends = segment_starts[1..].iter().chain([&last_key]);
    let mut ramps = Vec::with_capacity(segment_starts.len());
    for (&start, &end) in segment_starts.iter().zip(segment_ends) {
        // At a jump, a segment starts at the upper value and ends at the lower one.
        let knot_after_start = knots.partition_point(|knot| knot.key <= start);
        let knot_at_end = knots.partition_point(|knot| knot.key < end);
        let base_position = quantize_fraction(interpolate_fraction(&knots, knot_after_start, start));
        let end_position = quantize_fraction(interpolate_fraction(&knots, knot_at_end, end));
        ramps.push(Ramp::new(end - start, base_position, end_position));
    }
    Cdf::new(segment_starts, ramps, last_key, search)
}

/// Returns the fit for a sample that contains only `key`: a step function that sends keys below, equal to and
/// above `key` to three different buckets.
pub(crate) fn fit_constant_sample(key: u64) -> Fit {
    let knots = vec![
        Knot::new(key.saturating_sub(1), 0.0),
        Knot::new(key, 0.0),
        Knot::new(key, 0.5),
        Knot::new(key.saturating_add(1), 0.5),
    ];
    Fit { knots, search: Search::Binary }
}

/// Returns `knots` with keys in `node.lo..=node.hi` and fractions in `0..=1`, both non-decreasing. If fewer than
/// two distinct keys remain, it returns a line over the node's range instead.
fn repair_knots(mut knots: Vec<Knot>, node: &Training) -> Vec<Knot> {
    knots.retain(|knot| !knot.share.is_nan());
    knots.sort_by_key(|knot| knot.key);
    let mut max_fraction = 0.0;
    for knot in &mut knots {
        max_fraction = knot.share.clamp(max_fraction, 1.0);
        *knot = Knot::new(knot.key.min(node.hi).max(node.lo), max_fraction);
    }
    match knots[..] {
        [first, .., last] if first.key < last.key => knots,
        _ => vec![Knot::new(node.lo, 0.0), Knot::new(node.hi, 1.0)],
    }
}

/// Clamps the parameters of `search` to their limits, and its key range to `first_key..=last_key`.
fn clamp_search(search: Search, first_key: u64, last_key: u64) -> Search {
    match search {
        Search::Radix { bits } => Search::Radix { bits: bits.clamp(1, Search::MAX_RADIX_BITS) },
        Search::Direct { lo, hi, cells } => {
            let lo = lo.max(first_key);
            let hi = hi.min(last_key);
            let (lo, hi) = if lo < hi { (lo, hi) } else { (first_key, last_key) };
            Search::Direct { lo, hi, cells: cells.clamp(1, Cdf::MAX_SEGMENTS) }
        }
        search => search,
    }
}

/// Returns the first key of each segment: the cell boundaries for [`Search::Direct`], and otherwise the knots'
/// distinct keys, subsampled evenly to at most [`Cdf::MAX_SEGMENTS`].
fn select_segment_starts(knots: &[Knot], search: Search) -> Vec<u64> {
    if let Search::Direct { lo, hi, cells } = search {
        return Line::new(lo, hi).bucket_starts(knots[0].key, cells);
    }
    let mut keys: Vec<u64> = knots.iter().map(|knot| knot.key).collect();
    keys.dedup();
    let requested_count = (keys.len() - 1).max(1);
    let segment_count = requested_count.min(Cdf::MAX_SEGMENTS);
    (0..segment_count).map(|segment| keys[segment * requested_count / segment_count]).collect()
}

/// Returns the CDF's value at `key`, interpolated between `knots[right_index - 1]` and `knots[right_index]`.
fn interpolate_fraction(knots: &[Knot], right_index: usize, key: u64) -> f64 {
    let left = knots[right_index.saturating_sub(1)];
    let right = knots[right_index.min(knots.len() - 1)];
    if key == right.key {
        return right.share;
    }
    let weight = (key - left.key) as f64 / (right.key - left.key) as f64;
    left.share + (right.share - left.share) * weight
}
