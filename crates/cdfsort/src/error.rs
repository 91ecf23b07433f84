//! The error type, and the argument checks that return it.

use crate::GpuError;

/// The result of a call. `Ok` means sorted or, from an `enqueue_` call, enqueued.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. After any error but [`LostInCopyBack`](Self::LostInCopyBack), a host slice still
/// holds all of its keys, each beside its value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is no usable GPU, or it failed.
    #[error(transparent)]
    Gpu(GpuError),
    /// The GPU failed while the result was being copied over the caller's slice, whose keys are lost.
    #[error("the GPU was lost while the result was copied back, so the slice is partly overwritten: {0}")]
    LostInCopyBack(GpuError),
    /// Scratch in host memory could not be allocated.
    #[error("out of host memory: {bytes} bytes of scratch could not be allocated")]
    OutOfHostMemory {
        /// The size of the allocation.
        bytes: usize,
    },
    /// The number of values or indices differs from the number of keys.
    #[error("there are {keys} keys but {values} values or indices")]
    LengthMismatch {
        /// The number of keys.
        keys: usize,
        /// The number of values or indices.
        values: usize,
    },
    /// `argsort`'s index type cannot hold every index.
    #[error("the indices of {keys} keys do not fit in the index type; use 8-byte indices")]
    IndexTooNarrow {
        /// The number of keys.
        keys: usize,
    },
    /// A device buffer belongs to another context than the sorter's stream.
    #[error(
        "the buffer belongs to another CUDA context than the sorter's stream; create a sorter on its stream"
    )]
    WrongContext,
    /// An address or a size in a [`RawSort`](crate::RawSort) is invalid. The text names the buffer and its values.
    #[error("invalid device buffer: {0}")]
    InvalidBuffer(String),
    /// [`DeviceSorter::wait`](crate::DeviceSorter::wait) has no sort to report on.
    #[error(
        "there is no sort to wait for; call `wait` after an `enqueue_` call, and before any other sort, or a change of the scratch"
    )]
    NoEnqueuedSort,
}

impl From<GpuError> for Error {
    fn from(error: GpuError) -> Self {
        match error {
            GpuError::CopyBack(cause) => Self::LostInCopyBack(*cause),
            other => Self::Gpu(other),
        }
    }
}

impl From<cudarc::driver::DriverError> for Error {
    fn from(error: cudarc::driver::DriverError) -> Self {
        Self::Gpu(error.into())
    }
}

impl From<cdfsort_cpu::Error> for Error {
    fn from(error: cdfsort_cpu::Error) -> Self {
        match error {
            cdfsort_cpu::Error::OutOfMemory { bytes } => Self::OutOfHostMemory { bytes },
            cdfsort_cpu::Error::LengthMismatch { keys, others } => {
                Self::LengthMismatch { keys, values: others }
            }
            cdfsort_cpu::Error::IndexTooNarrow { keys } => Self::IndexTooNarrow { keys },
        }
    }
}

pub(crate) fn check_lengths(key_count: usize, value_count: usize) -> Result<()> {
    if key_count == value_count {
        Ok(())
    } else {
        Err(Error::LengthMismatch { keys: key_count, values: value_count })
    }
}

pub(crate) fn check_index_range(key_count: usize, max_key_count: u64) -> Result<()> {
    if key_count as u64 <= max_key_count { Ok(()) } else { Err(Error::IndexTooNarrow { keys: key_count }) }
}

/// `len` zeros, or an error where `Vec` would abort.
pub(crate) fn allocate_zeroed<T: bytemuck::Zeroable>(len: usize) -> Result<Vec<T>> {
    let bytes = len.saturating_mul(size_of::<T>());
    bytemuck::allocation::try_zeroed_vec(len).map_err(|()| Error::OutOfHostMemory { bytes })
}
