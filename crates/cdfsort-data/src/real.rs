//! The real-world key columns that are embedded in the runner.

use crate::error::find_by_name;
use crate::{Error, Keys, Result, file};
use cdfsort_columns::COLUMNS;
use std::{fmt, str::FromStr};

/// One of the columns of [`Suite::Real`](crate::Suite::Real).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RealColumn {
    /// The index in `COLUMNS`.
    index: usize,
}

impl RealColumn {
    /// Every column.
    pub fn all() -> Vec<Self> {
        (0..COLUMNS.len()).map(|index| Self { index }).collect()
    }

    /// The name of the column's file, such as `flight_times_uint32.npy`.
    pub fn name(self) -> &'static str {
        COLUMNS[self.index].name
    }

    /// Decodes the column's keys, in the row order of its source.
    pub fn read_keys(self) -> Result<Keys> {
        file::read_npy_bytes(COLUMNS[self.index].npy_bytes)
    }
}

impl fmt::Display for RealColumn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for RealColumn {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        find_by_name("real column", name, &Self::all(), Self::name)
    }
}
