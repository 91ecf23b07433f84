//! A two-stage recursive model index (Kraska et al., 2018): a linear root model selects a linear leaf model.

use crate::{Cdf, Fit, Fitter, Knot, Line, Model, Parameter, Search, Training, Variant};

const NAME: &str = "rmi";
const SEGMENTS: Parameter = Parameter {
    name: "segments",
    summary: "leaf models; by default as many as buckets",
    min: 1,
    max: Cdf::MAX_SEGMENTS,
};

pub(super) const VARIANTS: &[Variant] = &[Variant {
    name: NAME,
    summary: "a least-squares root that indexes least-squares leaves, clamped to their ranks",
    parameters: &[SEGMENTS],
    build: |arguments| Model::new(Rmi { leaf_model_count: arguments.get(&SEGMENTS) }),
}];

#[derive(Debug)]
struct Rmi {
    /// `None` selects one leaf model for each bucket.
    leaf_model_count: Option<usize>,
}

impl Fitter for Rmi {
    fn name(&self) -> String {
        NAME.into()
    }

    fn fit(&self, node: &Training) -> Fit {
        let leaf_model_count = self.leaf_model_count.unwrap_or(node.buckets).min(Cdf::MAX_SEGMENTS);
        let root = fit_root_model(node);
        let mut boundaries = root.bucket_starts(node.min(), leaf_model_count);
        boundaries.push(node.max());
        let knots =
            boundaries.windows(2).flat_map(|bounds| fit_leaf_model(node, bounds[0], bounds[1])).collect();
        Fit { knots, search: Search::Direct { lo: root.lo(), hi: root.hi(), cells: leaf_model_count } }
    }
}

/// Returns the least-squares line through the sample, between the keys at which it predicts rank 0 and rank
/// `node.sample.len()`. Those keys are clamped to the sample's range.
fn fit_root_model(node: &Training) -> Line {
    let regression = Regression::new(node.sample, node.min());
    let predict_key = |rank: f64| {
        let distance = regression.mean_distance + (rank - regression.mean_rank) / regression.slope;
        node.min() + (distance as u64).min(node.max() - node.min())
    };
    let lo = predict_key(0.0);
    let hi = predict_key(node.sample.len() as f64);
    if lo < hi { Line::new(lo, hi) } else { Line::new(node.min(), node.max()) }
}

/// Returns the two end knots of the least-squares line through the sampled keys in `start_key..end_key`.
fn fit_leaf_model(node: &Training, start_key: u64, end_key: u64) -> [Knot; 2] {
    let start_rank = node.rank(start_key);
    let keys = &node.sample[start_rank..node.rank(end_key)];
    let regression = Regression::new(keys, start_key);
    [start_key, end_key].map(|key| {
        // Without the clamp, the rank ranges of adjacent leaf models overlap and the CDF is not monotone.
        let local_rank = regression.predict_rank((key - start_key) as f64).clamp(0.0, keys.len() as f64);
        Knot::new(key, (start_rank as f64 + local_rank) / node.sample.len() as f64)
    })
}

/// A least-squares fit of rank to `distance = key - origin`. Subtracting the origin keeps large adjacent keys
/// distinct in an `f64`.
struct Regression {
    mean_distance: f64,
    mean_rank: f64,
    slope: f64,
}

impl Regression {
    fn new(keys: &[u64], origin: u64) -> Self {
        let distances = keys.iter().map(|key| (key - origin) as f64);
        let mean_distance = distances.clone().sum::<f64>() / keys.len().max(1) as f64;
        let mean_rank = keys.len() as f64 / 2.0;
        let mut covariance = 0.0;
        let mut variance = 0.0;
        for (rank, distance) in distances.enumerate() {
            let deviation = distance - mean_distance;
            covariance += deviation * (rank as f64 + 0.5 - mean_rank);
            variance += deviation * deviation;
        }
        let slope = if variance > 0.0 { covariance / variance } else { 0.0 };
        Self { mean_distance, mean_rank, slope }
    }

    fn predict_rank(&self, distance: f64) -> f64 {
        self.mean_rank + self.slope * (distance - self.mean_distance)
    }
}
