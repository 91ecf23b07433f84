//! RadixSpline (Kipf et al., 2020): an error-bounded spline, indexed by a radix table.

use super::error_bounded::{self, Breakpoint, EPSILON, Point};
use crate::{Fit, Fitter, Model, Parameter, Search, Training, Variant};

const NAME: &str = "radix-spline";
const BITS: Parameter = Parameter {
    name: "bits",
    summary: "key bits that index the radix table; by default 10",
    min: 1,
    max: Search::MAX_RADIX_BITS as usize,
};

pub(super) const VARIANTS: &[Variant] = &[Variant {
    name: NAME,
    summary: "an error-bounded spline, found by a radix table and then binary search",
    parameters: &[EPSILON, BITS],
    build: |arguments| {
        let radix_bits = arguments.get(&BITS).unwrap_or(10) as u32;
        Model::new(RadixSpline { epsilon: arguments.get(&EPSILON), radix_bits })
    },
}];

#[derive(Debug)]
struct RadixSpline {
    epsilon: Option<usize>,
    radix_bits: u32,
}

impl Fitter for RadixSpline {
    fn name(&self) -> String {
        NAME.into()
    }

    fn fit(&self, node: &Training) -> Fit {
        let knots = error_bounded::fit_knots(node, self.epsilon, fit_greedy_spline);
        Fit { knots, search: Search::Radix { bits: self.radix_bits } }
    }
}

/// The greedy spline corridor algorithm. The corridor is the range of slopes from the latest knot that pass within
/// `max_error` of every later point. When a point lies outside it, the previous point becomes the next knot.
fn fit_greedy_spline(points: &[Point], max_error: i64) -> Vec<Breakpoint> {
    let mut latest_knot = points[0];
    let mut knots = vec![latest_knot];
    // The lines from `latest_knot` through these two points are the corridor's lower and upper limits.
    let mut corridor: Option<(Point, Point)> = None;
    for pair in points.windows(2) {
        let (previous, point) = (pair[0], pair[1]);
        let mut lower = point.add_height(-max_error);
        let mut upper = point.add_height(max_error);
        if let Some((corridor_lower, corridor_upper)) = corridor {
            if point.is_above(latest_knot, corridor_upper) || corridor_lower.is_above(latest_knot, point) {
                latest_knot = previous;
                knots.push(latest_knot);
            } else {
                if corridor_lower.is_above(latest_knot, lower) {
                    lower = corridor_lower;
                }
                if upper.is_above(latest_knot, corridor_upper) {
                    upper = corridor_upper;
                }
            }
        }
        corridor = Some((lower, upper));
    }
    knots.push(points[points.len() - 1]);
    knots.into_iter().map(|knot| Breakpoint { key: knot.key, height: knot.height as f64 }).collect()
}
