//! What a caller asks for, and the arrays that it passes, whichever framework they come from.

use crate::error::{Error, Result};
use cdfsort::{KeyType, Payload, Shape};
use pyo3::prelude::*;
use std::str::FromStr;

/// The function of the Python package that a call implements. It crosses from Python as that function's name.
#[derive(Clone, Copy)]
pub(crate) enum Operation {
    Sort,
    Argsort,
}

impl FromStr for Operation {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "sort" => Ok(Self::Sort),
            "argsort" => Ok(Self::Argsort),
            _ => Err(Error::InvalidArgument(format!("unknown operation `{name}`"))),
        }
    }
}

impl FromPyObject<'_, '_> for Operation {
    type Error = PyErr;

    fn extract(name: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        Ok(name.extract::<&str>()?.parse::<Self>()?)
    }
}

impl Operation {
    pub(crate) fn build_shape(self, key: KeyType, len: usize) -> Shape {
        let payload = match self {
            Self::Sort => Payload::None,
            Self::Argsort => Payload::Index,
        };
        Shape { len, key, payload }
    }
}

/// The arguments that select a sorter's options.
#[derive(Clone, Copy)]
pub(crate) struct SortArguments<'a> {
    pub(crate) descending: bool,
    pub(crate) model: Option<&'a str>,
}

/// A dense one-dimensional array in memory that a framework owns.
#[derive(Clone, Copy)]
pub(crate) struct RawArray {
    pub(crate) element: KeyType,
    pub(crate) len: usize,
    pub(crate) address: usize,
}

impl RawArray {
    pub(crate) const EMPTY: Self = Self { element: KeyType::U8, len: 0, address: 0 };
}

/// One operation with its arrays.
pub(crate) struct Request<'a> {
    pub(crate) operation: Operation,
    pub(crate) arguments: SortArguments<'a>,
    pub(crate) keys: RawArray,
    /// The sorted keys, or their indices.
    pub(crate) output: RawArray,
    /// Only a sort on a GPU uses it.
    pub(crate) scratch: RawArray,
}

impl Request<'_> {
    /// Checks that `output` has the length and the type of the result.
    pub(crate) fn check_output(&self) -> Result<()> {
        let (keys, output) = (self.keys, self.output);
        let is_type_valid = match (self.operation, output.element) {
            (Operation::Sort, element) => element == keys.element,
            (Operation::Argsort, KeyType::I32) => keys.len <= 1 << 31,
            (Operation::Argsort, element) => element == KeyType::I64,
        };
        if is_type_valid && output.len == keys.len {
            return Ok(());
        }
        Err(Error::InvalidArgument(format!(
            "an output of {} {} elements cannot hold the result for {} {} keys",
            output.len, output.element, keys.len, keys.element
        )))
    }
}
