//! The error type of the CPU back end.

/// Why a sort on the CPU failed. The slice still holds every key, each paired with its value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// Scratch could not be allocated.
    #[error("out of host memory: {bytes} bytes of scratch could not be allocated")]
    OutOfMemory {
        /// The size of the allocation that failed.
        bytes: usize,
    },
    /// The keys and their values or indices differ in length.
    #[error("length mismatch: {keys} keys, but {others} values or indices")]
    LengthMismatch {
        /// The number of keys.
        keys: usize,
        /// The number of values or indices.
        others: usize,
    },
    /// The index type cannot represent every index.
    #[error("the indices of {keys} keys do not fit the index type; use 64-bit indices")]
    IndexTooNarrow {
        /// The number of keys.
        keys: usize,
    },
}

/// A result with this crate's [`Error`].
pub type Result<T> = std::result::Result<T, Error>;
