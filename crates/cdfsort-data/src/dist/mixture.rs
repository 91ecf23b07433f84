//! A mixture of normal distributions with random parameters.

use crate::random::PortableRng;
use rand::RngExt;
use rand_distr::{OpenClosed01, StandardNormal};
use statrs::distribution::{ContinuousCDF, Normal};

/// One normal distribution of a [`Mixture`].
struct Component {
    mean: f64,
    sigma: f64,
    weight: f64,
    /// The inclusive prefix sum of the components' weights.
    cumulative_weight: f64,
}

pub(super) struct Mixture {
    components: Vec<Component>,
    total_weight: f64,
}

impl Mixture {
    /// A bound on the magnitude of drawn values: the maximum mean, 500, plus ten times the maximum sigma, 100.
    pub(super) const BOUND: f64 = 1500.0;

    pub(super) fn new(component_count: usize, rng: &mut PortableRng) -> Self {
        let mut draw_fraction = || rng.sample::<f64, _>(OpenClosed01);
        let mut components = Vec::with_capacity(component_count);
        let mut total_weight = 0.0;
        for _ in 0..component_count {
            let mean = draw_fraction() * 1000.0 - 500.0;
            let sigma = draw_fraction() * 100.0;
            let weight = draw_fraction();
            total_weight += weight;
            components.push(Component { mean, sigma, weight, cumulative_weight: total_weight });
        }
        Self { components, total_weight }
    }

    pub(super) fn evaluate_cdf(&self, value: f64) -> f64 {
        let compute_weight_below = |component: &Component| {
            component.weight * Normal::standard().cdf((value - component.mean) / component.sigma)
        };
        self.components.iter().map(compute_weight_below).sum::<f64>() / self.total_weight
    }

    #[inline]
    pub(super) fn draw_value(&self, rng: &mut PortableRng) -> f64 {
        let target_weight = rng.random::<f64>() * self.total_weight;
        let index = self.components.partition_point(|component| component.cumulative_weight < target_weight);
        let component = &self.components[index];
        component.mean + component.sigma * rng.sample::<f64, _>(StandardNormal)
    }
}

#[cfg(test)]
mod tests {
    use super::Mixture;
    use crate::random::{StreamId, create_rng};
    use crate::{Distribution, Family, KeyType};

    #[test]
    fn generated_keys_follow_the_mixture_cdf() {
        const KEY_COUNT: usize = 50_000;
        const SEED: u64 = 3;
        let mixture = Mixture::new(5, &mut create_rng(SEED, StreamId::Shared));
        let keys = Distribution::from(Family::Mixture).generate_keys(KeyType::F64, KEY_COUNT, SEED).unwrap();
        for value in (-700..700).step_by(25).map(f64::from) {
            let rank = keys.as_slice::<f64>().iter().filter(|&&key| key <= value).count();
            let error = rank as f64 / KEY_COUNT as f64 - mixture.evaluate_cdf(value);
            assert!(error.abs() < 0.01, "the empirical CDF differs by {error} at {value}");
        }
    }
}
