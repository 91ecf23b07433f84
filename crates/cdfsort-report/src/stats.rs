//! Medians, their confidence intervals, and verdicts on speed-ups.
//!
//! Times and speed-ups are positive and vary multiplicatively, so intervals are computed on logarithms.

use std::collections::{BTreeMap, HashMap};

use statrs::{
    distribution::{Binomial, ContinuousCDF, DiscreteCDF, StudentsT},
    statistics::{Data, Median, Statistics},
};

/// The confidence level of every interval.
pub const CONFIDENCE_LEVEL: f64 = 0.95;
/// The minimum number of independent values for an interval.
pub const MIN_SAMPLE_SIZE: usize = 3;
/// Within one run, a speed-up is a win or a loss only if its whole interval lies beyond this factor.
pub const VERDICT_MARGIN: f64 = 1.02;
/// An interval whose `high / low` exceeds this is too noisy to count as a tie.
pub const MAX_INTERVAL_RATIO: f64 = 1.25;

/// A positive value with its confidence interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// A median, or a value computed from medians.
    pub value: f64,
    /// The lower and upper bound; `None` with fewer than [`MIN_SAMPLE_SIZE`] values.
    pub interval: Option<(f64, f64)>,
}

/// The conclusion that a speed-up's interval supports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Significantly faster.
    Win,
    /// No significant difference, with a narrow interval.
    Tie,
    /// Significantly slower.
    Loss,
    /// No significant difference, with a wide interval or none.
    Unclear,
}

impl Verdict {
    /// The name that reports use.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Win => "win",
            Self::Tie => "tie",
            Self::Loss => "loss",
            Self::Unclear => "unclear",
        }
    }

    /// Whether this is a win or a loss.
    pub fn is_significant(self) -> bool {
        matches!(self, Self::Win | Self::Loss)
    }
}

impl Estimate {
    /// An estimate with no interval.
    pub fn from_value(value: f64) -> Self {
        Self { value, interval: None }
    }

    /// The median of independent positive `values`.
    ///
    /// With six values or more, the interval is a pair of order statistics, which assumes no distribution. With
    /// fewer, no such pair reaches [`CONFIDENCE_LEVEL`], so it is Student's t interval on the logarithms.
    pub fn from_median(values: &[f64]) -> Self {
        let interval = (values.len() >= MIN_SAMPLE_SIZE)
            .then(|| compute_order_statistic_interval(values).or_else(|| compute_t_interval(values)));
        Self { value: compute_median(values.iter().copied()), interval: interval.flatten() }
    }

    /// The geometric mean of independent `estimates`.
    pub fn from_geometric_mean(estimates: &[Self]) -> Self {
        Self::from_product(estimates, 1.0 / estimates.len() as f64)
    }

    /// The product of `factors`, raised to `exponent`. On each side, the logarithmic half-widths add in quadrature.
    fn from_product(factors: &[Self], exponent: f64) -> Self {
        let value = (factors.iter().map(|factor| factor.value.ln()).sum::<f64>() * exponent).exp();
        let squared_widths = factors.iter().try_fold((0.0, 0.0), |(lower_sum, upper_sum), factor| {
            let (low, high) = factor.interval?;
            let lower_width = (factor.value / low).ln();
            let upper_width = (high / factor.value).ln();
            Some((lower_sum + lower_width.powi(2), upper_sum + upper_width.powi(2)))
        });
        let to_ratio = |squared_width: f64| (squared_width.sqrt() * exponent).exp();
        let interval =
            squared_widths.map(|(lower, upper)| (value / to_ratio(lower), value * to_ratio(upper)));
        Self { value, interval }
    }

    /// The quotient of this estimate and an independent `divisor`.
    pub fn divide_by(self, divisor: Self) -> Self {
        Self::from_product(&[self, divisor.to_reciprocal()], 1.0)
    }

    /// The estimate of `1 / value`.
    pub fn to_reciprocal(self) -> Self {
        Self { value: 1.0 / self.value, interval: self.interval.map(|(low, high)| (1.0 / high, 1.0 / low)) }
    }

    /// The estimate multiplied by a positive constant `factor`.
    pub fn scale_by(self, factor: f64) -> Self {
        Self {
            value: self.value * factor,
            interval: self.interval.map(|(low, high)| (low * factor, high * factor)),
        }
    }

    /// Whether the ratio of the interval's bounds exceeds [`MAX_INTERVAL_RATIO`].
    pub fn is_noisy(self) -> bool {
        self.interval.is_some_and(|(low, high)| high / low > MAX_INTERVAL_RATIO)
    }

    /// Classifies a speed-up. A win needs the whole interval above `margin`, and a loss below `1 / margin`.
    pub fn to_verdict(self, margin: f64) -> Verdict {
        match self.interval {
            Some((low, _)) if low > margin => Verdict::Win,
            Some((_, high)) if high < 1.0 / margin => Verdict::Loss,
            Some(_) if !self.is_noisy() => Verdict::Tie,
            _ => Verdict::Unclear,
        }
    }
}

/// The median of `values`, or NaN if there are none.
pub fn compute_median(values: impl IntoIterator<Item = f64>) -> f64 {
    Data::new(values.into_iter().collect::<Vec<_>>()).median()
}

/// The narrowest symmetric pair of order statistics that covers the median at [`CONFIDENCE_LEVEL`], if any does.
fn compute_order_statistic_interval(values: &[f64]) -> Option<(f64, f64)> {
    let count_below_median = Binomial::new(0.5, values.len() as u64).ok()?;
    let is_in_tail = |&rank: &usize| count_below_median.cdf(rank as u64) <= (1.0 - CONFIDENCE_LEVEL) / 2.0;
    let rank = (0..values.len() / 2).take_while(is_in_tail).last()?;
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    Some((sorted[rank], sorted[sorted.len() - 1 - rank]))
}

fn compute_t_interval(values: &[f64]) -> Option<(f64, f64)> {
    let logs: Vec<f64> = values.iter().map(|value| value.ln()).collect();
    let count = logs.len() as f64;
    let critical_value =
        StudentsT::new(0.0, 1.0, count - 1.0).ok()?.inverse_cdf((1.0 + CONFIDENCE_LEVEL) / 2.0);
    let mean = (&logs).mean();
    let half_width = critical_value * (&logs).std_dev() / count.sqrt();
    Some(((mean - half_width).exp(), (mean + half_width).exp()))
}

/// An input seed and a repetition index. Contenders that share a round ran back to back on the same keys.
type Round = (u64, u32);

/// Repeated measurements of one quantity.
#[derive(Clone, Debug, Default)]
pub struct Sample {
    values: Vec<(Round, f64)>,
}

impl Sample {
    /// Adds a positive `value`.
    pub fn push(&mut self, seed: u64, repetition: u32, value: f64) {
        self.values.push(((seed, repetition), value));
    }

    fn group_by_seed(&self) -> BTreeMap<u64, Vec<f64>> {
        let mut values_by_seed = BTreeMap::<_, Vec<_>>::new();
        for &((seed, _), value) in &self.values {
            values_by_seed.entry(seed).or_default().push(value);
        }
        values_by_seed
    }

    /// The number of distinct seeds.
    pub fn count_seeds(&self) -> usize {
        self.group_by_seed().len()
    }

    /// The maximum number of repetitions of any seed.
    pub fn count_repetitions(&self) -> usize {
        self.group_by_seed().values().map(Vec::len).max().unwrap_or(0)
    }

    /// The median and its interval.
    ///
    /// Repetitions of one seed use the same keys, so they are not independent samples of the distribution. With
    /// [`MIN_SAMPLE_SIZE`] seeds or more, each seed therefore contributes one value, its median. With fewer, each
    /// repetition contributes, and the interval holds only for those keys.
    pub fn estimate_median(&self) -> Estimate {
        let values_by_seed = self.group_by_seed();
        let independent_values: Vec<f64> = if values_by_seed.len() >= MIN_SAMPLE_SIZE {
            values_by_seed.into_values().map(compute_median).collect()
        } else {
            values_by_seed.into_values().flatten().collect()
        };
        Estimate::from_median(&independent_values)
    }

    /// The median of `baseline`'s time divided by this sample's time in the same round.
    /// Samples with no round in common are compared unpaired.
    pub fn estimate_speedup_over(&self, baseline: &Self) -> Estimate {
        let baseline_times: HashMap<_, _> = baseline.values.iter().copied().collect();
        let ratios =
            self.values.iter().filter_map(|&(round, time)| Some((round, baseline_times.get(&round)? / time)));
        let ratios = Self { values: ratios.collect() };
        if ratios.values.is_empty() {
            baseline.estimate_median().divide_by(self.estimate_median())
        } else {
            ratios.estimate_median()
        }
    }
}
