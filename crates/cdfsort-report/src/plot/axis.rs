//! Axis ranges, and tick selection that keeps labels from overlapping.

use super::{Align, Canvas, Font, GREY, canvas::Position};
use crate::{
    stats::Estimate,
    text::{format_integer, format_power, format_size},
};

/// The padding at each end of an axis, as a fraction of the data's range.
const PADDING_FRACTION: f64 = 0.06;
/// An axis extends to cover an interval only up to this factor from its estimate.
const MAX_INTERVAL_FACTOR: f64 = 1.3;
/// The maximum distance by which a tick label may extend past the end of a horizontal axis.
const MAX_LABEL_OVERHANG: f64 = 6.0;

pub struct Tick {
    /// The distance from the start of the axis.
    pub offset: f64,
    pub label: String,
}

/// The data value and label of each tick in one candidate set.
type TickCandidates = Vec<(f64, String)>;

#[derive(Clone, Debug, PartialEq)]
pub struct Axis {
    pub title: String,
    min: f64,
    max: f64,
    is_logarithmic: bool,
    /// The only values that may get a tick, in ascending order. If empty, ticks are at round numbers.
    fixed_ticks: Vec<u64>,
}

/// The minimum and maximum of the finite `values`.
fn compute_bounds(values: impl IntoIterator<Item = f64>) -> Option<(f64, f64)> {
    let ranges = values.into_iter().filter(|value| value.is_finite()).map(|value| (value, value));
    ranges.reduce(|(min, max), (value, _)| (min.min(value), max.max(value)))
}

impl Axis {
    /// A linear axis that covers `values`.
    pub fn new_linear(title: &str, values: impl IntoIterator<Item = f64>) -> Self {
        let (min, max) = compute_bounds(values).unwrap_or((0.0, 1.0));
        let padding = if max > min { (max - min) * PADDING_FRACTION } else { min.abs().max(1.0) * 0.1 };
        Self {
            title: title.to_owned(),
            min: min - padding,
            max: max + padding,
            is_logarithmic: false,
            fixed_ticks: Vec::new(),
        }
    }

    /// A linear axis that starts at zero and covers `values`.
    pub fn new_zero_based(title: &str, values: impl IntoIterator<Item = f64>) -> Self {
        Self { min: 0.0, ..Self::new_linear(title, values.into_iter().chain([0.0])) }
    }

    /// A logarithmic axis that covers the positive `values`.
    pub fn new_logarithmic(title: &str, values: impl IntoIterator<Item = f64>) -> Self {
        let (min, max) =
            compute_bounds(values.into_iter().filter(|&value| value > 0.0)).unwrap_or((1.0, 1.0));
        let padding = (max / min).powf(PADDING_FRACTION).max(1.08);
        Self {
            title: title.to_owned(),
            min: min / padding,
            max: max * padding,
            is_logarithmic: true,
            fixed_ticks: Vec::new(),
        }
    }

    /// A logarithmic axis with ticks only at `counts`.
    pub fn from_counts(title: &str, counts: impl IntoIterator<Item = u64>) -> Self {
        let mut fixed_ticks: Vec<u64> = counts.into_iter().collect();
        fixed_ticks.sort_unstable();
        fixed_ticks.dedup();
        let axis = Self::new_logarithmic(title, fixed_ticks.iter().map(|&count| count as f64));
        Self { fixed_ticks, ..axis }
    }

    /// The range that an axis must cover to show `estimate`. A very wide interval is clipped, so that it does
    /// not compress the other data.
    pub fn compute_extent(estimate: Estimate) -> [f64; 2] {
        let (low, high) = estimate.interval.unwrap_or((estimate.value, estimate.value));
        [low.max(estimate.value / MAX_INTERVAL_FACTOR), high.min(estimate.value * MAX_INTERVAL_FACTOR)]
    }

    pub fn is_logarithmic(&self) -> bool {
        self.is_logarithmic
    }

    pub(super) fn contains(&self, value: f64) -> bool {
        (self.min..=self.max).contains(&value)
    }

    /// The position of `value` as a fraction of the axis length, clamped to 0..=1.
    pub fn to_fraction(&self, value: f64) -> f64 {
        // Halving keeps the difference of two extreme values finite.
        let transform = |value: f64| if self.is_logarithmic { value.max(self.min).ln() } else { value / 2.0 };
        ((transform(value) - transform(self.min)) / (transform(self.max) - transform(self.min)))
            .clamp(0.0, 1.0)
    }

    pub(super) fn select_vertical_ticks(&self, length: f64) -> Vec<Tick> {
        self.select_ticks(length, |_| (length / 7.0).clamp(10.0, 15.0))
    }

    pub(super) fn select_horizontal_ticks(&self, length: f64) -> Vec<Tick> {
        let mut ticks =
            self.select_ticks(length, |label| (Font::SMALL.measure_width(label) + 5.0).max(length / 11.0));
        ticks.retain(|Tick { offset, label }| {
            offset.min(length - offset) + MAX_LABEL_OVERHANG >= Font::SMALL.measure_width(label) / 2.0
        });
        ticks
    }

    /// The densest set of ticks in which each label has `get_label_spacing(label)` points along the axis.
    fn select_ticks(&self, length: f64, get_label_spacing: impl Fn(&str) -> f64) -> Vec<Tick> {
        let are_separated = |a: &Tick, b: &Tick| {
            (b.offset - a.offset).abs() >= (get_label_spacing(&a.label) + get_label_spacing(&b.label)) / 2.0
        };
        let to_tick =
            |(value, label): (f64, String)| Tick { offset: self.to_fraction(value) * length, label };
        if !self.fixed_ticks.is_empty() {
            // Descending, so that the largest value always gets a tick.
            let mut ticks: Vec<Tick> = Vec::new();
            for tick in
                self.fixed_ticks.iter().rev().map(|&count| to_tick((count as f64, format_size(count))))
            {
                if ticks.last().is_none_or(|previous| are_separated(previous, &tick)) {
                    ticks.push(tick);
                }
            }
            return ticks;
        }
        let logarithmic_sets =
            self.is_logarithmic.then(|| self.generate_logarithmic_ticks()).into_iter().flatten();
        let sets = logarithmic_sets.filter(|set| set.len() > 1).chain(self.generate_linear_ticks());
        let mut sets = sets.map(|set| set.into_iter().map(to_tick).collect::<Vec<_>>());
        sets.find(|set| set.windows(2).all(|pair| are_separated(&pair[0], &pair[1]))).unwrap_or_default()
    }

    /// Tick sets with steps of 1, 2 or 5 times a power of ten, densest first.
    fn generate_linear_ticks(&self) -> impl Iterator<Item = TickCandidates> {
        let min_exponent = (self.max / 2.0 - self.min / 2.0).log10().floor().clamp(-300.0, 300.0) as i32 - 1;
        let steps = (min_exponent..min_exponent + 4)
            .flat_map(|exponent| [1.0, 2.0, 5.0].map(|mantissa| (mantissa, exponent)));
        steps.map(|(mantissa, exponent)| {
            let step = mantissa * 10f64.powi(exponent);
            let multiples = (self.min / step).ceil() as i64..=(self.max / step).floor() as i64;
            multiples
                .take(200)
                .map(|i| (i as f64 * step, format_tick_label(i as f64 * mantissa, exponent)))
                .collect()
        })
    }

    /// Tick sets with 3, 2 or 1 ticks per decade, and then with one every few decades.
    fn generate_logarithmic_ticks(&self) -> impl Iterator<Item = TickCandidates> {
        let decades = self.min.log10().floor().max(-300.0) as i32..=self.max.log10().ceil().min(300.0) as i32;
        let has_decimal_labels = self.min >= 1e-4 && self.max < 1e5;
        // Each pattern is the mantissas within a decade, and the stride between decades.
        let mut patterns: Vec<(&[f64], i32)> = Vec::new();
        if has_decimal_labels || decades.clone().count() < 4 {
            patterns.push((&[1.0, 2.0, 5.0], 1));
            patterns.push((&[1.0, 3.0], 1));
        }
        for stride in [1, 2, 3, 5, 10, 20, 50] {
            patterns.push((&[1.0], stride));
        }
        patterns.into_iter().map(move |(mantissas, stride)| {
            let exponents = decades.clone().filter(|exponent| exponent % stride == 0);
            let values =
                exponents.flat_map(|exponent| mantissas.iter().map(move |&mantissa| (mantissa, exponent)));
            let ticks = values.map(|(mantissa, exponent)| {
                let label = if has_decimal_labels || mantissas.len() > 1 {
                    format_tick_label(mantissa, exponent)
                } else {
                    format_power(10, exponent)
                };
                (mantissa * 10f64.powi(exponent), label)
            });
            ticks.filter(|&(value, _)| self.contains(value)).collect()
        })
    }

    /// Draws the axis line and its ticks, from `(left, y)` to the right.
    pub(super) fn draw_horizontal(
        &self,
        canvas: &mut Canvas,
        (left, y): Position,
        length: f64,
        has_labels: bool,
    ) {
        canvas.draw_line(&[(left, y), (left + length, y)], GREY, 0.6);
        for Tick { offset, label } in self.select_horizontal_ticks(length) {
            let x = left + offset;
            canvas.draw_line(&[(x, y), (x, y + 2.2)], GREY, 0.6);
            if has_labels {
                canvas.draw_text((x, y + 8.0), &label, Font::SMALL, Align::Center);
            }
        }
    }
}

/// Formats `mantissa` × 10^`exponent` exactly: as a decimal if `exponent` is in -5..=5.
fn format_tick_label(mantissa: f64, exponent: i32) -> String {
    let value = mantissa * 10f64.powi(exponent);
    let label = match exponent {
        _ if mantissa == 0.0 => "0".to_owned(),
        0..=5 if value > 0.0 => format_integer(value as u64),
        -5..=5 => format!("{value:.*}", (-exponent).max(0) as usize),
        _ => format!("{mantissa}×{}", format_power(10, exponent)),
    };
    label.replace('-', "−")
}
