//! Seeded distributions of keys.

mod clusters;
mod convert;
mod family;
mod generate;
mod mixture;
mod parse;
mod sorted;
mod zipf;

use crate::{Error, KeyType, Keys, Result};
pub use family::Family;
pub use parse::parse_integer_sweep;
use std::{fmt, str::FromStr};

/// A family with its parameters, in the syntax of `--dist`: `uniform`, `zipf:s=0.99,keys=hashed`.
///
/// `FromStr` gives an omitted parameter its default value; [`Distribution::parse_sweep`] sweeps it instead.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Distribution {
    family: Family,
    /// The value of the shape parameter, within its range. It is zero for a family that has none.
    parameter_value: f64,
    /// Whether Zipf ranks are hashed over the key's bits.
    has_hashed_keys: bool,
}

impl Distribution {
    /// Parses a `--dist` argument, and returns one distribution for each value of the shape parameter.
    ///
    /// | text | values of the shape parameter |
    /// |---|---|
    /// | `zipf`, `zipf:keys=hashed` | the family's default sweep |
    /// | `zipf:s=0.5/0.99/2` | those listed |
    /// | `zipf:s=0.5..2+0.25` | 0.5 to 2 in steps of 0.25 |
    /// | `few-unique:values=2..2^16x4` | 2, 8, 32 and so on, up to 2^16 |
    /// | `zipf:s=0..2` | nine evenly spaced values, rounded if the parameter is an integer |
    pub fn parse_sweep(text: &str) -> Result<Vec<Self>> {
        parse::parse_distributions(text, |parameter| parameter.default_sweep.to_vec())
    }

    /// The family.
    pub fn family(&self) -> Family {
        self.family
    }

    /// The shape parameter's name and value, if the family has one.
    pub fn parameter(&self) -> Option<(&'static str, f64)> {
        self.family.parameter_name().map(|name| (name, self.parameter_value))
    }

    /// The name without the shape parameter, which all distributions of a sweep share, such as `zipf:keys=hashed`.
    pub fn sweep_name(&self) -> String {
        format!("{}{}", self.family, if self.has_hashed_keys { ":keys=hashed" } else { "" })
    }

    /// Generates `key_count` keys on the current rayon pool. The result does not depend on the thread count.
    pub fn generate_keys(&self, key_type: KeyType, key_count: usize, seed: u64) -> Result<Keys> {
        generate::generate_keys(self, key_type, key_count, seed)
    }

    /// Returns this distribution with its ranks hashed over the key's bits, or `None` if it draws no ranks.
    pub(crate) fn with_hashed_keys(self) -> Option<Self> {
        (self.family == Family::Zipf).then_some(Self { has_hashed_keys: true, ..self })
    }
}

impl From<Family> for Distribution {
    fn from(family: Family) -> Self {
        let parameter_value = family.get_parameter().map_or(0.0, |parameter| parameter.default);
        Self { family, parameter_value, has_hashed_keys: false }
    }
}

impl fmt::Display for Distribution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let assignment = self.parameter().map(|(name, value)| format!(":{name}={value}")).unwrap_or_default();
        let suffix = if self.has_hashed_keys { ",keys=hashed" } else { "" };
        f.pad(&format!("{}{assignment}{suffix}", self.family))
    }
}

impl FromStr for Distribution {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match parse::parse_distributions(text, |parameter| vec![parameter.default])?[..] {
            [distribution] => Ok(distribution),
            ref sweep => Err(Error::Parameter {
                text: text.to_owned(),
                cause: format!(
                    "it specifies {} distributions; expected one, such as `{}`",
                    sweep.len(),
                    sweep[0]
                ),
            }),
        }
    }
}
