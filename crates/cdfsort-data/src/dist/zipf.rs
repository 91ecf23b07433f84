//! Draws Zipf ranks by Hörmann and Derflinger's rejection-inversion method, which is exact and needs no table.
//!
//! It draws `x` with density proportional to x^-s by inverting the integral of that function. Of the area between
//! r - 1/2 and r + 1/2, the last r^-s is accepted as rank r and the rest is rejected. Nearly every draw costs one
//! logarithm and one exponential, where `rand_distr`'s sampler needs up to three `powf` calls.

use crate::random::PortableRng;
use rand::RngExt;

pub(super) struct ZipfSampler {
    max_rank: u64,
    /// The parameter s.
    exponent: f64,
    /// The integral's value at the start of rank 1's acceptance region.
    min_area: f64,
    /// The integral's value at the end of `max_rank`'s acceptance region.
    max_area: f64,
    /// A draw with `rank - x` at most this is accepted without the exact test.
    squeeze_threshold: f64,
}

impl ZipfSampler {
    pub(super) fn new(max_rank: u64, exponent: f64) -> Self {
        // The acceptance region extends least far below its rank for rank 2.
        let rank_two_min_area = integrate_density(2.5, exponent) - 2f64.powf(-exponent);
        Self {
            max_rank,
            exponent,
            min_area: integrate_density(1.5, exponent) - 1.0,
            max_area: integrate_density(max_rank as f64 + 0.5, exponent),
            squeeze_threshold: 2.0 - invert_integral(rank_two_min_area, exponent),
        }
    }

    /// Returns a rank in `1..=max_rank`.
    #[inline]
    pub(super) fn draw_rank(&self, rng: &mut PortableRng) -> u64 {
        let &Self { max_rank, exponent, min_area, max_area, squeeze_threshold } = self;
        loop {
            let area = min_area + rng.random::<f64>() * (max_area - min_area);
            let x = invert_integral(area, exponent);
            let rank = ((x + 0.5) as i64).clamp(1, max_rank as i64);
            let real_rank = rank as f64;
            let is_accepted = rank == 1
                || real_rank - x <= squeeze_threshold
                || area >= integrate_density(real_rank + 0.5, exponent) - real_rank.powf(-exponent);
            if is_accepted {
                return rank as u64;
            }
        }
    }
}

/// Returns the integral of t^-`exponent` from 1 to `x`.
fn integrate_density(x: f64, exponent: f64) -> f64 {
    let power = 1.0 - exponent;
    if exponent == 1.0 { x.ln() } else { (power * x.ln()).exp_m1() / power }
}

/// Returns the `x` for which `integrate_density(x, exponent)` is `area`.
#[inline]
fn invert_integral(area: f64, exponent: f64) -> f64 {
    let power = 1.0 - exponent;
    match power.abs() {
        0.0 => area.exp(),
        // `ln_1p` is slower than `ln`, and is needed only where adding 1 would lose the digits that separate ranks.
        ..1e-3 => ((area * power).ln_1p() / power).exp(),
        _ => ((1.0 + area * power).ln() / power).exp(),
    }
}
