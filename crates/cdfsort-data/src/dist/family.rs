//! The families of distributions, with their names, suites and shape parameters.

use crate::Suite;
use std::{fmt, ops::RangeInclusive};

/// A family's shape parameter.
pub(super) struct Parameter {
    pub name: &'static str,
    pub default: f64,
    pub min: f64,
    pub max: f64,
    /// Whether the value must be an integer.
    pub is_integer: bool,
    /// The values that a benchmark sweeps if none is specified.
    pub default_sweep: &'static [f64],
}

impl Parameter {
    fn new_real(
        name: &'static str,
        default: f64,
        range: RangeInclusive<f64>,
        default_sweep: &'static [f64],
    ) -> Self {
        let (min, max) = range.into_inner();
        Self { name, default, min, max, is_integer: false, default_sweep }
    }

    fn new_integer(
        name: &'static str,
        default: f64,
        range: RangeInclusive<f64>,
        default_sweep: &'static [f64],
    ) -> Self {
        Self { is_integer: true, ..Self::new_real(name, default, range, default_sweep) }
    }
}

/// Defines `Family` from rows of a variant, its name, its suite and its description.
macro_rules! define_families {
    ($($variant:ident $name:literal $suite:ident $description:literal,)*) => {
        /// A family of distributions. w is the key's width in bits, n the number of keys and i a key's index.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Family {
            $(#[doc = $description] $variant),*
        }

        impl Family {
            /// Every family.
            pub const ALL: [Self; [$($name),*].len()] = [$(Self::$variant),*];

            /// The name that `--dist` accepts.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),* }
            }

            /// The definition, in one line.
            pub fn description(self) -> &'static str {
                match self { $(Self::$variant => $description),* }
            }

            /// The suite that the family belongs to.
            pub fn suite(self) -> Suite {
                match self { $(Self::$variant => Suite::$suite),* }
            }
        }
    };
}

define_families! {
    Uniform "uniform" Standard "All w bits random; floats from -1 up to 1.",
    Normal "normal" Standard "N(0, 1).",
    Lognormal "lognormal" Standard "exp(N(0, sigma)).",
    Exponential "exponential" Standard "Exponential with rate 2.",
    Mixture "mixture" Standard "Normals with means U(-500, 500), sigmas U(0, 100) and weights U(0, 1).",
    Zipf "zipf" Standard "Rank r in 1..n with probability proportional to r^-s.",
    Entropy "entropy" Standard "The AND of several uniform words.",
    RootDups "root-dups" Standard "i mod floor(sqrt(n)).",
    Outliers "outliers" Standard "Uniform below 2^(5w/8), with a few keys in the top 1% of the range.",
    Clusters "clusters" Standard "Each bit is biased towards a value hashed from the bits above it.",
    AlmostSorted "almost-sorted" Standard "Sorted uniform keys after floor(sqrt(n)) random swaps.",
    Constant "constant" Degenerate "One uniform key, repeated.",
    Sorted "sorted" Degenerate "Uniform keys, ascending.",
    Reversed "reversed" Degenerate "Uniform keys, descending.",
    FewUnique "few-unique" Degenerate "A few equally likely values, spread over the range.",
    TwoDups "two-dups" Classic "(i^2 + n/2) mod n.",
    EightDups "eight-dups" Classic "(i^8 + n/2) mod n.",
    Gaussian4 "gaussian4" Classic "The mean of four uniform words.",
    BucketSorted "bucket-sorted" Classic "256 blocks of 256 runs, run j from slice j of the range.",
    Staggered "staggered" Classic "256 blocks, from the odd slices of the range and then the even ones.",
    ChiSquared "chi-squared" Classic "Chi-squared with 4 degrees of freedom.",
    PipeOrgan "pipe-organ" Classic "min(i, n - 1 - i): ascending, then descending.",
}

impl Family {
    /// The name of the shape parameter, if the family has one.
    pub fn parameter_name(self) -> Option<&'static str> {
        self.get_parameter().map(|parameter| parameter.name)
    }

    pub(super) fn get_parameter(self) -> Option<Parameter> {
        Some(match self {
            Self::Lognormal => {
                Parameter::new_real("sigma", 1.0, 0.001..=100.0, &[0.25, 0.5, 1.0, 2.0, 3.0, 4.0])
            }
            Self::Mixture => {
                Parameter::new_integer("modes", 5.0, 1.0..=1e4, &[1.0, 2.0, 5.0, 10.0, 20.0, 50.0])
            }
            Self::Zipf => {
                Parameter::new_real("s", 0.99, 0.0..=100.0, &[0.0, 0.25, 0.5, 0.75, 0.99, 1.25, 1.5, 2.0])
            }
            Self::Entropy => {
                Parameter::new_integer("words", 3.0, 1.0..=64.0, &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0])
            }
            Self::Outliers => {
                Parameter::new_integer("count", 100.0, 0.0..=1e15, &[1.0, 10.0, 100.0, 1e3, 1e4])
            }
            Self::Clusters => Parameter::new_real("bias", 0.7, 0.0..=1.0, &[0.5, 0.6, 0.7, 0.8, 0.9, 0.95]),
            Self::FewUnique => {
                Parameter::new_integer("values", 16.0, 1.0..=1e15, &[2.0, 4.0, 16.0, 256.0, 4096.0, 65536.0])
            }
            _ => return None,
        })
    }
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
