//! The errors of this crate. Creating and formatting one needs no GIL, so XLA's threads use them too.

use pyo3::{
    PyErr, create_exception,
    exceptions::{PyMemoryError, PyRuntimeError, PyValueError},
};

create_exception!(cdfsort, GpuError, PyRuntimeError, "The GPU cannot be used, or it failed.");

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("{0}")]
    InvalidArgument(String),
    #[error(transparent)]
    Sort(#[from] cdfsort::Error),
}

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        let message = error.to_string();
        match error {
            Error::Sort(cdfsort::Error::Gpu(_)) => GpuError::new_err(message),
            Error::Sort(cdfsort::Error::OutOfHostMemory { .. }) => PyMemoryError::new_err(message),
            _ => PyValueError::new_err(message),
        }
    }
}
