//! The code that `pgm` and `radix-spline` share: the points to approximate, the error bound, and an exact
//! orientation test.

use crate::{Cdf, Knot, Parameter, Training};

pub(super) const EPSILON: Parameter = Parameter {
    name: "epsilon",
    summary: "largest error, in sample ranks; by default a quarter of a bucket",
    min: 0,
    max: 1 << 24,
};

/// A point of the empirical CDF.
#[derive(Clone, Copy, Debug)]
pub(super) struct Point {
    pub key: u64,
    /// Twice the rank, so that the middle rank of a run of equal keys is an integer.
    pub height: i64,
}

impl Point {
    /// Returns this point with `delta` added to its height.
    pub fn add_height(self, delta: i64) -> Self {
        Self { height: self.height + delta, ..self }
    }

    /// Whether this point is strictly above the line from `origin` through `other`. Neither this point's key nor
    /// `other.key` may be less than `origin.key`.
    pub fn is_above(self, origin: Self, other: Self) -> bool {
        // Cross-multiplication compares the two slopes exactly.
        let self_rise = i128::from(self.height - origin.height);
        let other_rise = i128::from(other.height - origin.height);
        self_rise * i128::from(other.key - origin.key) > other_rise * i128::from(self.key - origin.key)
    }
}

/// A knot of an approximation, in the units of [`Point`].
pub(super) struct Breakpoint {
    pub key: u64,
    pub height: f64,
}

/// Returns the knots of `approximate_points(points, max_error)`. The error bound starts at `epsilon` ranks, and
/// doubles until the result has at most [`Cdf::MAX_SEGMENTS`] segments. `max_error` has the unit of [`Point::height`].
pub(super) fn fit_knots(
    node: &Training,
    epsilon: Option<usize>,
    approximate_points: impl Fn(&[Point], i64) -> Vec<Breakpoint>,
) -> Vec<Knot> {
    let points = compute_cdf_points(node);
    let default_epsilon = (node.sample.len() / node.buckets / 4).max(1);
    let mut max_error = 2 * epsilon.unwrap_or(default_epsilon) as i64;
    loop {
        let breakpoints = approximate_points(&points, max_error);
        let segment_count = breakpoints.windows(2).filter(|pair| pair[0].key < pair[1].key).count();
        if segment_count <= Cdf::MAX_SEGMENTS {
            let max_height = 2.0 * node.sample.len() as f64;
            return breakpoints
                .into_iter()
                .map(|Breakpoint { key, height }| Knot::new(key, height / max_height))
                .collect();
        }
        max_error = (2 * max_error).max(1);
    }
}

/// Returns a point for each distinct sampled key, at the middle of its ranks. A repeated key also gets points at
/// `key - 1` and `key + 1`, the two ends of its step, so that a frequent key gets an equality bucket.
fn compute_cdf_points(node: &Training) -> Vec<Point> {
    let mut points: Vec<Point> = Vec::with_capacity(node.sample.len());
    let mut start_rank = 0;
    for run in node.sample.chunk_by(|a, b| a == b) {
        let key = run[0];
        let end_rank = start_rank + run.len();
        let is_repeated = run.len() > 1;
        if is_repeated && key > node.lo && points.last().is_none_or(|last| last.key < key - 1) {
            points.push(Point { key: key - 1, height: 2 * start_rank as i64 });
        }
        points.push(Point { key, height: (start_rank + end_rank) as i64 });
        if is_repeated && key < node.hi && node.sample.get(end_rank) != Some(&(key + 1)) {
            points.push(Point { key: key + 1, height: 2 * end_rank as i64 });
        }
        start_rank = end_rank;
    }
    points
}
