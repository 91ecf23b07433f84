//! The properties of a GPU that tuning depends on.

use crate::{Error, Result};
use cudarc::driver::{CudaContext, sys::CUdevice_attribute::*};

/// The compute capability and resource limits of a GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DeviceProperties {
    /// The compute capability, as `10 * major + minor`.
    pub arch: u32,
    /// The number of multiprocessors.
    pub multiprocessor_count: usize,
    /// The maximum shared memory that a block can opt in to.
    pub shared_bytes_per_block: usize,
    /// The shared memory of one multiprocessor.
    pub shared_bytes_per_multiprocessor: usize,
}

impl DeviceProperties {
    /// The shared memory of sm_75, which is the minimum that the kernels support.
    pub const MIN_SHARED_BYTES: usize = 64 << 10;

    /// A T4, an A100, an H100 SXM and an RTX 5090, for planning and compiling without a GPU.
    pub const REFERENCE_DEVICES: [Self; 4] = [
        Self::with_shared_kib(75, 40, 64, 64),
        Self::with_shared_kib(80, 108, 163, 164),
        Self::with_shared_kib(90, 132, 227, 228),
        Self::with_shared_kib(120, 170, 99, 100),
    ];

    const fn with_shared_kib(
        arch: u32,
        multiprocessors: usize,
        kib_per_block: usize,
        kib_per_multiprocessor: usize,
    ) -> Self {
        Self {
            arch,
            multiprocessor_count: multiprocessors,
            shared_bytes_per_block: kib_per_block << 10,
            shared_bytes_per_multiprocessor: kib_per_multiprocessor << 10,
        }
    }

    /// Queries the device of `context`, and rejects one that is older than sm_75.
    pub fn from_context(context: &CudaContext) -> Result<Self> {
        let arch = query_arch(context)?;
        if arch < 75 {
            return Err(Error::OldCard { arch });
        }
        let query = |attribute| context.attribute(attribute).map(|value| value as usize);
        Ok(Self {
            arch,
            multiprocessor_count: query(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            shared_bytes_per_block: query(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?,
            shared_bytes_per_multiprocessor: query(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR)?,
        })
    }

    /// These properties with at most `limit_bytes` of shared memory.
    pub fn with_shared_limit(self, limit_bytes: Option<usize>) -> Result<Self> {
        let limit = limit_bytes.unwrap_or(usize::MAX);
        if limit < Self::MIN_SHARED_BYTES {
            return Err(Error::TooLittleSharedMemory { limit, needed: Self::MIN_SHARED_BYTES });
        }
        Ok(Self {
            shared_bytes_per_block: self.shared_bytes_per_block.min(limit),
            shared_bytes_per_multiprocessor: self.shared_bytes_per_multiprocessor.min(limit),
            ..self
        })
    }

    /// Whether a kernel can start before its predecessor in the stream has ended.
    pub(crate) fn has_dependent_launch(self) -> bool {
        self.arch >= 90
    }

    /// These properties with at most `limit` multiprocessors, as in a green context.
    pub fn with_multiprocessor_limit(self, limit: Option<usize>) -> Self {
        Self { multiprocessor_count: self.multiprocessor_count.min(limit.unwrap_or(usize::MAX)), ..self }
    }
}

/// The compute capability of the device of `context`, as `10 * major + minor`.
pub(crate) fn query_arch(context: &CudaContext) -> Result<u32> {
    let (major, minor) = context.compute_capability()?;
    Ok((10 * major + minor) as u32)
}
