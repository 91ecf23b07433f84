//! Device memory and pinned host memory that cdfsort owns.

use super::ContextGuard;
use crate::{Error, Result};
use cudarc::driver::{
    CudaContext, result,
    sys::{CU_MEMHOSTALLOC_DEVICEMAP, CUdeviceptr},
};
use std::{mem, sync::Arc};

/// The alignment of each array in a sort's scratch, which is also that of the driver's allocations.
pub(crate) const ALIGNMENT_BYTES: usize = 256;

/// Rounds `bytes` up to a multiple of [`ALIGNMENT_BYTES`].
pub(crate) fn align_up(bytes: usize) -> usize {
    bytes.next_multiple_of(ALIGNMENT_BYTES)
}

/// One untyped device allocation. It bypasses the driver's memory pool, so other libraries can allocate what it
/// frees.
#[derive(Debug)]
pub struct DeviceBuffer {
    context: Arc<CudaContext>,
    pointer: CUdeviceptr,
    bytes: usize,
}

impl DeviceBuffer {
    /// An empty buffer.
    pub fn new(context: Arc<CudaContext>) -> Self {
        Self { context, pointer: 0, bytes: 0 }
    }

    /// The device address; zero while the buffer is empty.
    pub fn pointer(&self) -> CUdeviceptr {
        self.pointer
    }

    /// The size of the allocation.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Whether the size is from `required_bytes` to `budget_bytes`.
    pub fn is_sized_for(&self, required_bytes: usize, budget_bytes: usize) -> bool {
        (required_bytes..=budget_bytes).contains(&self.bytes)
    }

    /// Reallocates unless the size is from `required_bytes` to `budget_bytes`. Reallocating discards the contents.
    pub fn reserve(&mut self, required_bytes: usize, budget_bytes: usize) -> Result<()> {
        if required_bytes > budget_bytes {
            return Err(Error::OutOfMemory { needed: required_bytes, available: budget_bytes });
        }
        if self.is_sized_for(required_bytes, budget_bytes) {
            return Ok(());
        }
        self.release();
        if required_bytes > 0 {
            let _guard = ContextGuard::enter(&self.context)?;
            // SAFETY: the memory is uninitialised, and only its address is exposed.
            self.pointer = match unsafe { result::malloc_sync(required_bytes) }.map_err(Error::from) {
                Err(Error::DriverOutOfMemory) => {
                    Err(Error::OutOfMemory { needed: required_bytes, available: result::mem_get_info()?.0 })
                }
                other => other,
            }?;
            self.bytes = required_bytes;
        }
        Ok(())
    }

    /// Frees the allocation.
    pub fn release(&mut self) {
        if mem::take(&mut self.bytes) > 0 {
            let _guard = ContextGuard::enter(&self.context);
            // SAFETY: the pointer came from `malloc_sync`, and whoever enqueues work on it waits for that work first.
            let _ = unsafe { result::free_sync(mem::take(&mut self.pointer)) };
        }
    }
}

impl Drop for DeviceBuffer {
    fn drop(&mut self) {
        self.release();
    }
}

/// Zero-initialised pinned host memory.
pub(crate) struct PinnedBuffer {
    context: Arc<CudaContext>,
    pointer: *mut u8,
}

// SAFETY: the buffer is the only owner of its allocation, which belongs to a context and not to a thread.
unsafe impl Send for PinnedBuffer {}

impl PinnedBuffer {
    /// Allocates `bytes`, which is not zero. The memory is cached, not write-combined, as the host reads it.
    pub fn new(context: &Arc<CudaContext>, bytes: usize) -> Result<Self> {
        let _guard = ContextGuard::enter(context)?;
        // SAFETY: allocating has no precondition, and the allocation holds the `bytes` that are cleared.
        unsafe {
            let pointer = result::malloc_host(bytes, CU_MEMHOSTALLOC_DEVICEMAP)?.cast::<u8>();
            pointer.write_bytes(0, bytes);
            Ok(Self { context: context.clone(), pointer })
        }
    }

    /// The start of the allocation, which is aligned for any type.
    pub fn as_ptr(&self) -> *mut u8 {
        self.pointer
    }
}

impl Drop for PinnedBuffer {
    fn drop(&mut self) {
        let _guard = ContextGuard::enter(&self.context);
        // SAFETY: the pointer came from `malloc_host`, and every copy through it is waited for.
        let _ = unsafe { result::free_host(self.pointer.cast()) };
    }
}
