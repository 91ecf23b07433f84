//! The PGM-index's segmentation (Ferragina and Vinciguerra, 2020): the minimum number of lines within an error
//! bound, found in one pass by O'Rourke's convex hull algorithm.

use super::error_bounded::{self, Breakpoint, EPSILON, Point};
use crate::{Fit, Fitter, Model, Search, Training, Variant};

const NAME: &str = "pgm";

pub(super) const VARIANTS: &[Variant] = &[Variant {
    name: NAME,
    summary: "the fewest error-bounded segments, clamped, in an implicit tree",
    parameters: &[EPSILON],
    build: |arguments| Model::new(Pgm { epsilon: arguments.get(&EPSILON) }),
}];

#[derive(Debug)]
struct Pgm {
    epsilon: Option<usize>,
}

impl Fitter for Pgm {
    fn name(&self) -> String {
        NAME.into()
    }

    fn fit(&self, node: &Training) -> Fit {
        let approximate_points = |points: &[Point], max_error| {
            clamp_segments(&fit_optimal_segments(points, max_error), points[points.len() - 1])
        };
        Fit {
            knots: error_bounded::fit_knots(node, self.epsilon, approximate_points),
            search: Search::ShiftTree,
        }
    }
}

/// The line `height = intercept + slope * (key - start_key)`, valid up to the next segment's `start_key`.
struct Segment {
    start_key: u64,
    intercept: f64,
    slope: f64,
}

/// Extends each segment for as long as some line is within `max_error` of all its points. This greedy choice
/// minimises the number of segments.
fn fit_optimal_segments(mut points: &[Point], max_error: i64) -> Vec<Segment> {
    // The line of minimum slope is the line of maximum slope through the points with negated heights.
    let negate_height = |point: Point| Point { height: -point.height, ..point };
    let mut max_line = MaxSlopeLine::new(max_error);
    let mut negated_min_line = MaxSlopeLine::new(max_error);
    let mut segments = Vec::new();
    while let Some(&Point { key: start_key, .. }) = points.first() {
        let mut point_count = 0;
        for &point in points {
            if !max_line.can_add_point(point) || !negated_min_line.can_add_point(negate_height(point)) {
                break;
            }
            max_line.add_point(point);
            negated_min_line.add_point(negate_height(point));
            point_count += 1;
        }
        // Both extreme lines are within the error bound, so their mean is too, with the largest margin.
        let max_segment = max_line.take_segment(start_key);
        let negated_min_segment = negated_min_line.take_segment(start_key);
        segments.push(Segment {
            start_key,
            intercept: (max_segment.intercept - negated_min_segment.intercept) / 2.0,
            slope: (max_segment.slope - negated_min_segment.slope) / 2.0,
        });
        points = &points[point_count..];
    }
    segments
}

/// Returns the breakpoints of `segments`, with each one's height clamped between zero and the next one's starting
/// height. That makes the function monotone without adding error, but adds a constant segment wherever it clamps.
fn clamp_segments(segments: &[Segment], last_point: Point) -> Vec<Breakpoint> {
    let mut end_key = last_point.key;
    let mut max_height = last_point.height as f64;
    let mut breakpoints = Vec::new();
    for &Segment { start_key, intercept, slope } in segments.iter().rev() {
        let max_distance = end_key - start_key;
        let compute_height = |distance: u64| (intercept + slope * distance as f64).min(max_height).max(0.0);
        let find_distance = |height: f64| (((height - intercept) / slope).round() as u64).min(max_distance);
        for distance in [max_distance, find_distance(max_height), find_distance(0.0), 0] {
            breakpoints.push(Breakpoint { key: start_key + distance, height: compute_height(distance) });
        }
        end_key = start_key;
        max_height = compute_height(0);
    }
    breakpoints.reverse();
    breakpoints
}

/// The line of maximum slope that passes within `max_error` of every point added so far.
///
/// A point's lower and upper bounds are the point with `max_error` subtracted from and added to its height. The
/// line passes through one lower bound, `hull[tangent_index]`, and one upper bound to its right, `upper_support`.
struct MaxSlopeLine {
    max_error: i64,
    /// The upper convex hull of the lower bounds.
    hull: Vec<Point>,
    /// It never decreases within a segment, so adding a point takes amortised constant time.
    tangent_index: usize,
    /// `None` until there are two points.
    upper_support: Option<Point>,
}

impl MaxSlopeLine {
    fn new(max_error: i64) -> Self {
        Self { max_error, hull: Vec::new(), tangent_index: 0, upper_support: None }
    }

    fn tangent_point(&self) -> Point {
        self.hull[self.tangent_index]
    }

    /// Whether the line passes at or above the lower bound of `point`.
    fn can_add_point(&self, point: Point) -> bool {
        let lower_bound = point.add_height(-self.max_error);
        self.upper_support.is_none_or(|support| !lower_bound.is_above(self.tangent_point(), support))
    }

    fn add_point(&mut self, point: Point) {
        // If the line passes above the new upper bound, replace it with the hull's tangent through that bound.
        let upper_bound = point.add_height(self.max_error);
        if !self.hull.is_empty()
            && self.upper_support.is_none_or(|support| support.is_above(self.tangent_point(), upper_bound))
        {
            while let Some(next) = self.hull.get(self.tangent_index + 1)
                && next.is_above(self.tangent_point(), upper_bound)
            {
                self.tangent_index += 1;
            }
            self.upper_support = Some(upper_bound);
        }

        // Append the new lower bound, and remove the vertices that would make the hull non-convex.
        let lower_bound = point.add_height(-self.max_error);
        while let [.., second_last, last] = self.hull[self.tangent_index..]
            && !last.is_above(second_last, lower_bound)
        {
            self.hull.pop();
        }
        self.hull.push(lower_bound);
    }

    /// Returns the line as a segment that starts at `start_key`, and removes all points.
    fn take_segment(&mut self, start_key: u64) -> Segment {
        let tangent_point = self.tangent_point();
        let slope = self.upper_support.take().map_or(0.0, |support| {
            (support.height - tangent_point.height) as f64 / (support.key - tangent_point.key) as f64
        });
        let intercept = tangent_point.height as f64 - slope * (tangent_point.key - start_key) as f64;
        self.hull.clear();
        self.tangent_index = 0;
        Segment { start_key, intercept, slope }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    /// A brute-force oracle. If any line is within `max_error` of all `points`, then so is a line through two of
    /// their lower or upper bounds.
    fn can_fit_one_line(points: &[Point], max_error: i64) -> bool {
        let bounds: Vec<Point> = points
            .iter()
            .flat_map(|point| [point.add_height(-max_error), point.add_height(max_error)])
            .collect();
        let is_within_error = |left: &Point, right: &Point| {
            let run = (right.key - left.key) as i64;
            let rise = right.height - left.height;
            points.iter().all(|point| {
                let scaled_error =
                    (point.height - left.height) * run - rise * (point.key as i64 - left.key as i64);
                scaled_error.abs() <= max_error * run
            })
        };
        points.len() < 2
            || bounds
                .iter()
                .any(|left| bounds.iter().any(|right| left.key < right.key && is_within_error(left, right)))
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn segments_are_within_the_error_bound_and_maximal(
            increments in prop::collection::vec((1..40u64, 1..9i64), 1..40),
            max_error in 0..6i64,
        ) {
            let mut points = Vec::new();
            let mut last_point = Point { key: 0, height: 0 };
            for (run, rise) in increments {
                last_point = Point { key: last_point.key + run, height: last_point.height + rise };
                points.push(last_point);
            }
            let mut remaining = &points[..];
            for segment in fit_optimal_segments(&points, max_error) {
                prop_assert_eq!(segment.start_key, remaining[0].key);
                let max_len = (1..=remaining.len())
                    .take_while(|&len| can_fit_one_line(&remaining[..len], max_error))
                    .count();
                for point in &remaining[..max_len] {
                    let height = segment.intercept + segment.slope * (point.key - segment.start_key) as f64;
                    prop_assert!((height - point.height as f64).abs() <= max_error as f64 + 1e-9);
                }
                remaining = &remaining[max_len..];
            }
            prop_assert!(remaining.is_empty());
        }
    }
}
