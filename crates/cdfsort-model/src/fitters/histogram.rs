//! The cumulative sum of an equal-width histogram.

use crate::{Cdf, Fit, Fitter, Knot, Line, Model, Parameter, Search, Training, Variant};

const NAME: &str = "histogram";
const SEGMENTS: Parameter = Parameter {
    name: "segments",
    summary: "equal-width cells; by default as many as buckets",
    min: 1,
    max: Cdf::MAX_SEGMENTS,
};

pub(super) const VARIANTS: &[Variant] = &[Variant {
    name: NAME,
    summary: "equal-width cells, indexed directly",
    parameters: &[SEGMENTS],
    build: |arguments| Model::new(Histogram { cell_count: arguments.get(&SEGMENTS) }),
}];

#[derive(Debug)]
struct Histogram {
    /// `None` selects one cell for each bucket.
    cell_count: Option<usize>,
}

impl Fitter for Histogram {
    fn name(&self) -> String {
        NAME.into()
    }

    fn fit(&self, node: &Training) -> Fit {
        let (lo, hi) = (node.min(), node.max());
        let cell_count = self.cell_count.unwrap_or(node.buckets).min(Cdf::MAX_SEGMENTS);
        let boundaries = Line::new(lo, hi).bucket_starts(lo, cell_count).into_iter().chain([hi]);
        let knots = boundaries.map(|key| Knot::new(key, node.share_below(key))).collect();
        Fit { knots, search: Search::Direct { lo, hi, cells: cell_count } }
    }
}
