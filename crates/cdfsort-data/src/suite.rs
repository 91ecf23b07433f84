//! The named sets of inputs.

use crate::error::find_by_name;
use crate::{Distribution, Error, Family, Result};
use std::{fmt, str::FromStr};

/// A named set of inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Suite {
    /// Twelve distributions that represent practical workloads.
    Standard,
    /// Inputs that are fully sorted or reversed, or have very few distinct keys.
    Degenerate,
    /// Inputs from the sorting literature.
    Classic,
    /// The [`RealColumn`](crate::RealColumn)s, each with a fixed key type and length.
    Real,
}

impl Suite {
    /// Every suite.
    pub const ALL: [Self; 4] = [Self::Standard, Self::Degenerate, Self::Classic, Self::Real];

    /// The name that `--suite` accepts.
    pub fn name(self) -> &'static str {
        match self {
            Self::Standard => "standard",
            Self::Degenerate => "degenerate",
            Self::Classic => "classic",
            Self::Real => "real",
        }
    }

    /// The suite's distributions. [`Suite::Real`] has none.
    pub fn distributions(self) -> Vec<Distribution> {
        Family::ALL
            .into_iter()
            .filter(|family| family.suite() == self)
            .map(Distribution::from)
            .flat_map(|distribution| [Some(distribution), distribution.with_hashed_keys()])
            .flatten()
            .collect()
    }
}

impl fmt::Display for Suite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Suite {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        find_by_name("suite", name, &Self::ALL, Self::name)
    }
}
