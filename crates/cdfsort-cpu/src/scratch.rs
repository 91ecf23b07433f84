//! Fallible allocation, and the buffers that a sorter reuses between calls.

use crate::error::{Error, Result};
use crate::prefetch::CACHE_LINE_BYTES;
use bytemuck::{Pod, Zeroable};

const HUGE_PAGE_BYTES: usize = 2 << 20;

/// Allocates `len` zeros. The pages of a large vector stay unmapped, so their page faults are spread over the
/// threads that first use them.
pub(crate) fn allocate_zeroed<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(len)
        .map_err(|()| Error::OutOfMemory { bytes: len.saturating_mul(size_of::<T>()) })
}

/// A buffer that never shrinks. It is aligned to a cache line, or to a huge page if it spans at least two.
#[derive(Default)]
pub(crate) struct ScratchBuffer {
    storage: Vec<u64>,
    /// The index of the first aligned element of `storage`. The elements before it are never accessed.
    aligned_start: usize,
}

impl ScratchBuffer {
    /// Ensures a capacity of `bytes`. Growing discards the contents.
    pub fn reserve(&mut self, bytes: usize) -> Result<()> {
        if size_of_val(&self.storage[self.aligned_start..]) >= bytes {
            return Ok(());
        }
        // Free the old storage first, so that the two allocations never coexist.
        *self = Self::default();
        let alignment = if bytes < 2 * HUGE_PAGE_BYTES { CACHE_LINE_BYTES } else { HUGE_PAGE_BYTES };
        self.storage = allocate_zeroed(bytes.saturating_add(alignment).div_ceil(size_of::<u64>()))?;
        let padding_bytes = self.storage.as_ptr().addr().wrapping_neg() % alignment;
        self.aligned_start = padding_bytes / size_of::<u64>();
        if alignment == HUGE_PAGE_BYTES {
            advise_huge_pages(&mut self.storage[self.aligned_start..]);
        }
        Ok(())
    }

    /// Returns `len` elements with arbitrary contents, and grows the buffer if necessary.
    pub fn get_slice<T: Pod>(&mut self, len: usize) -> Result<&mut [T]> {
        self.reserve(len.saturating_mul(size_of::<T>()))?;
        Ok(&mut bytemuck::cast_slice_mut(&mut self.storage[self.aligned_start..])[..len])
    }
}

/// Huge pages make first access several times cheaper and reduce TLB misses. The kernel may ignore the advice.
#[cfg(target_os = "linux")]
fn advise_huge_pages(memory: &mut [u64]) {
    let advised_bytes = size_of_val(memory) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
    // SAFETY: the range lies within `memory`, and `MADV_HUGEPAGE` does not change its contents.
    unsafe { libc::madvise(memory.as_mut_ptr().cast(), advised_bytes, libc::MADV_HUGEPAGE) };
}

#[cfg(not(target_os = "linux"))]
fn advise_huge_pages(_memory: &mut [u64]) {}
