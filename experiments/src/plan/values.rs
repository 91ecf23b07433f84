//! The values of options, parsed from the same text on the command line and in a study file.

pub use crate::measure::job::Memory;

use crate::contenders::Contender;
use cdfsort_data::Distribution;
use cdfsort_model::Payload;
use clap::ValueEnum;
use std::{fmt, str::FromStr};

/// Above what any machine can sort, and low enough that sizes in bytes cannot overflow.
const MAX_KEY_COUNT: u128 = 1 << 48;

/// A number of keys: `29468`, `1e7`, `2.5e6` or `2^28`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KeyCount(pub usize);

impl FromStr for KeyCount {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let digits = text.trim().replace('_', "");
        let value = match digits.split_once('^') {
            Some((base, power)) => base
                .parse::<u32>()
                .ok()
                .zip(power.parse::<u32>().ok())
                .map(|(base, power)| u128::from(base).saturating_pow(power)),
            None => digits.parse::<f64>().ok().filter(|n| *n >= 0.0 && n.fract() == 0.0).map(|n| n as u128),
        };
        match value {
            Some(count) if count <= MAX_KEY_COUNT => Ok(Self(count as usize)),
            Some(_) => Err(format!("{text} keys are more than the limit of 2^{}", MAX_KEY_COUNT.ilog2())),
            None => Err(format!("`{text}` is not an integer number of keys; write it as 29468, 1e7 or 2^28")),
        }
    }
}

/// An integer from 1 to `MAX`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BoundedCount<const MAX: usize>(pub usize);

impl<const MAX: usize> FromStr for BoundedCount<MAX> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = text.trim().parse().ok().filter(|number| (1..=MAX).contains(number));
        number.map(Self).ok_or_else(|| format!("`{text}` is not an integer from 1 to {MAX}"))
    }
}

/// A number of samples per bucket.
pub type SampleCount = BoundedCount<65536>;

/// A number of threads.
pub type ThreadCount = BoundedCount<4096>;

/// Splits a list whose items can contain commas: a `name=value` with no `:` continues the preceding item.
pub(super) fn split_items(text: &str) -> Vec<String> {
    let mut items: Vec<String> = Vec::new();
    for field in text.split(',').map(str::trim) {
        match items.last_mut() {
            Some(item) if item.contains(':') && field.contains('=') && !field.contains(':') => {
                *item += &format!(",{field}");
            }
            _ => items.push(field.into()),
        }
    }
    items
}

/// A list of distributions, with each parameter sweep expanded.
#[derive(Clone, Debug)]
pub struct DistributionList(pub Vec<Distribution>);

impl FromStr for DistributionList {
    type Err = cdfsort_data::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let sweeps = split_items(text)
            .iter()
            .map(|item| Distribution::parse_sweep(item))
            .collect::<Result<Vec<_>, _>>()?;
        Ok(Self(sweeps.concat()))
    }
}

/// The largest input on which a slow contender is timed, such as `bitonic-global=2^24`.
#[derive(Clone, Debug)]
pub struct SizeLimit {
    /// The contender's name. It may be a plugin's, so the plan validates it.
    pub contender_name: String,
    /// Larger inputs skip the contender.
    pub max_key_count: usize,
}

impl FromStr for SizeLimit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, count) =
            text.split_once('=').ok_or_else(|| format!("`{text}` is not CONTENDER=N, such as std=1e7"))?;
        Ok(Self { contender_name: name.into(), max_key_count: count.parse::<KeyCount>()?.0 })
    }
}

/// The payload of each key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum PayloadChoice {
    /// Keys only
    None,
    /// A stable argsort
    Index,
    /// Stable pairs with 4-byte values
    U32,
    /// Stable pairs with 8-byte values
    U64,
}

impl From<PayloadChoice> for Payload {
    fn from(choice: PayloadChoice) -> Self {
        match choice {
            PayloadChoice::None => Self::None,
            PayloadChoice::Index => Self::Index,
            PayloadChoice::U32 => Self::Value32,
            PayloadChoice::U64 => Self::Value64,
        }
    }
}

/// The value of an option such as `--header yes`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum YesOrNo {
    /// Yes
    #[value(alias = "true")]
    Yes,
    /// No
    #[value(alias = "false")]
    No,
}

/// Implements `FromStr` with clap's names, so that study files match the command line.
macro_rules! impl_clap_from_str {
    ($($choice:ty),*) => {$(
        impl FromStr for $choice {
            type Err = String;

            fn from_str(name: &str) -> Result<Self, String> {
                ValueEnum::from_str(name, false).map_err(|_| {
                    let valid_names: Vec<_> = Self::value_variants().iter().map(Self::to_string).collect();
                    format!("unknown name `{name}`; the choices are {}", valid_names.join(", "))
                })
            }
        }
    )*};
}

/// Implements `Display` with clap's names, so that rows match the command line.
macro_rules! impl_clap_display {
    ($($choice:ty),*) => {$(
        impl fmt::Display for $choice {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.to_possible_value().ok_or(fmt::Error)?.get_name())
            }
        }
    )*};
}

impl_clap_from_str!(Contender, PayloadChoice, Memory, YesOrNo);
impl_clap_display!(PayloadChoice, Memory, YesOrNo);

/// `list`, or only `default` if `list` is empty.
pub fn get_list_or_default<T: Clone>(list: &[T], default: T) -> Vec<T> {
    if list.is_empty() { vec![default] } else { list.to_vec() }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::plan::ModelList;
    use cdfsort_model::Model;

    #[test]
    fn key_count_parses_integer_scientific_and_power_notation() {
        let parse = |text: &str| text.parse::<KeyCount>().map(|count| count.0);
        assert_eq!(
            ["29468", "1e7", "2.5e3", "2^33", "1_000"].map(parse),
            [29468, 10_000_000, 2500, 1 << 33, 1000].map(Ok)
        );
        for invalid_text in ["", "-1", "1.5", "2^", "2^-1", "ten", "nan", "inf", "1e30", "2^200"] {
            assert!(parse(invalid_text).is_err(), "{invalid_text}");
        }
    }

    #[test]
    fn commas_between_parameters_do_not_split_an_item() {
        let ModelList(models) = "tree,pgm:epsilon=8,sample=64,linear,rmi:sample=4".parse().unwrap();
        let names: Vec<_> = models.iter().map(Model::to_string).collect();
        assert_eq!(names, ["tree", "pgm:epsilon=8,sample=64", "linear", "rmi:sample=4"]);
        assert_eq!("zipf:s=0.99,keys=hashed,uniform".parse::<DistributionList>().unwrap().0.len(), 2);
    }
}
