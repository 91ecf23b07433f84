//! Software prefetches. They accept invalid addresses, and are no-ops on targets other than x86-64.

pub(crate) const CACHE_LINE_BYTES: usize = 64;

/// How far ahead a sequential scan prefetches: one page, because hardware prefetchers stop at page boundaries.
pub(crate) const SCAN_DISTANCE_BYTES: usize = 4096;

/// Prefetches the cache line at `address`, into L1 if `INTO_L1` and otherwise into L2.
#[inline(always)]
fn prefetch_line<const INTO_L1: bool>(address: *const i8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor supports SSE, and a prefetch never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
        if INTO_L1 { _mm_prefetch::<_MM_HINT_T0>(address) } else { _mm_prefetch::<_MM_HINT_T1>(address) }
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Prefetches the element at `address` into L1.
#[inline(always)]
pub(crate) fn prefetch_element<T>(address: *const T) {
    prefetch_line::<true>(address.cast());
}

/// Prefetches into L1 for a sequential scan that has reached `address`.
#[inline(always)]
pub(crate) fn prefetch_ahead<T>(address: *const T) {
    prefetch_element(address.wrapping_byte_add(SCAN_DISTANCE_BYTES));
}

/// Prefetches into L1 for a scan towards lower addresses that has reached `address`.
#[inline(always)]
pub(crate) fn prefetch_behind<T>(address: *const T) {
    prefetch_element(address.wrapping_byte_sub(SCAN_DISTANCE_BYTES));
}

/// Prefetches `len` elements into L2, since they may not fit L1.
#[inline(always)]
pub(crate) fn prefetch_range<T>(start: *const T, len: usize) {
    for byte_offset in (0..len * size_of::<T>()).step_by(CACHE_LINE_BYTES) {
        prefetch_line::<false>(start.wrapping_byte_add(byte_offset).cast());
    }
}
