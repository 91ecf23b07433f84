//! The fitter that puts knots at sample quantiles, which the default model uses.

use crate::{Cdf, Fit, Fitter, Knot, Search, Training};

/// A model whose knots are sample quantiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Quantiles {
    /// [`Search::ShiftTree`], [`Search::CompareTree`] or [`Search::Binary`].
    pub search: Search,
    /// The number of inner knots, if it is fixed. `None` selects one knot at each bucket boundary, or, if
    /// `interpolate` is set and the sample is close to uniform, one line with no inner knots.
    pub knot_count: Option<usize>,
    /// Whether keys between knots are interpolated; `false` for `tree-step`.
    pub interpolate: bool,
}

impl Fitter for Quantiles {
    fn name(&self) -> String {
        let name = match self.search {
            _ if !self.interpolate => "tree-step",
            Search::CompareTree => "tree-compare",
            Search::Binary => "binary-search",
            _ => "tree",
        };
        name.into()
    }

    fn fit(&self, node: &Training) -> Fit {
        if self.interpolate && self.knot_count.is_none() && node.try_fit_line().is_some() {
            return Fit::from_sample_range(node);
        }
        let segment_count = self
            .knot_count
            .map_or(node.buckets, |knot_count| knot_count.saturating_add(1))
            .min(Cdf::MAX_SEGMENTS);
        let mut boundaries = node.select_splitters(segment_count);
        // The node's range may be far wider than its keys, so the outer segments end just outside the sample.
        boundaries[0] = node.min().saturating_sub(1);
        boundaries.push(node.max().saturating_add(1));
        // Each segment covers 1 / segment_count of the CDF. Without interpolation it is constant at the middle.
        let (start_offset, end_offset) = if self.interpolate { (0.0, 1.0) } else { (0.5, 0.5) };
        let knots = boundaries.windows(2).enumerate().flat_map(|(segment, bounds)| {
            let create_knot = |key, offset| Knot::new(key, (segment as f64 + offset) / segment_count as f64);
            [create_knot(bounds[0], start_offset), create_knot(bounds[1], end_offset)]
        });
        Fit { knots: knots.collect(), search: self.search }
    }
}
