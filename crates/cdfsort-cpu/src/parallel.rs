//! Fork-join helpers over the current rayon pool. Work for a single thread never accesses the pool.
//!
//! Closures are passed as trait objects, so that this code is not instantiated again for each call site.

use crate::tuning::{MIN_KEYS_PER_THREAD, MIN_PARALLEL_LEN};
use rayon::prelude::*;
use std::marker::PhantomData;

/// Returns the number of threads to use for `key_count` keys.
pub(crate) fn choose_thread_count(key_count: usize) -> usize {
    if key_count < MIN_PARALLEL_LEN {
        return 1;
    }
    (key_count / MIN_KEYS_PER_THREAD).min(rayon::current_num_threads())
}

/// Returns the chunk length that divides `len` elements into at most `stripe_count` stripes. A stripe is the
/// contiguous range that one thread processes.
pub(crate) fn compute_stripe_len(len: usize, stripe_count: usize) -> usize {
    len.div_ceil(stripe_count).max(1)
}

/// Applies `operation` to each task in parallel, and returns the results in task order.
pub(crate) fn map_parallel<T: Send, R: Send>(
    tasks: impl IntoIterator<Item = T>,
    operation: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    map_type_erased(&mut tasks.into_iter(), &operation)
}

fn map_type_erased<T: Send, R: Send>(
    tasks: &mut dyn Iterator<Item = T>,
    operation: &(dyn Fn(T) -> R + Sync),
) -> Vec<R> {
    // Plain loops, because each `collect` instantiates several large functions for each `T` and `R`.
    let mut slots = Vec::new();
    for task in tasks {
        slots.push((Some(task), None));
    }
    let slot_count = slots.len();
    let shared_slots = SharedSlice::new(&mut slots);
    for_each_index(slot_count, &|index| {
        // SAFETY: `for_each_index` passes each index once, so no other thread accesses this slot.
        let (task, result) = unsafe { &mut shared_slots.get_range_mut(index, 1)[0] };
        *result = task.take().map(operation);
    });
    let mut results = Vec::with_capacity(slot_count);
    for (_, result) in &mut slots {
        results.push(result.take().expect("every task has stored its result"));
    }
    results
}

/// Calls `operation` once for each index in `0..count`, in parallel.
fn for_each_index(count: usize, operation: &(dyn Fn(usize) + Sync)) {
    match count {
        0 => {}
        1 => operation(0),
        _ => (0..count).into_par_iter().with_max_len(1).for_each(operation),
    }
}

/// Divides `elements` into a stripe for each thread, and calls `operation(start_index, stripe)` in parallel.
pub(crate) fn for_each_stripe<T: Send>(
    elements: &mut [T],
    thread_count: usize,
    operation: &(dyn Fn(usize, &mut [T]) + Sync),
) {
    if thread_count == 1 {
        return operation(0, elements);
    }
    let len = elements.len();
    let stripe_len = compute_stripe_len(len, thread_count);
    let elements = SharedSlice::new(elements);
    for_each_index(len.div_ceil(stripe_len), &|stripe_index| {
        let start = stripe_index * stripe_len;
        // SAFETY: `for_each_index` passes each index once, and different stripes are disjoint.
        let stripe = unsafe { elements.get_range_mut(start, stripe_len.min(len - start)) };
        operation(start, stripe);
    });
}

/// Moves the first `kept_counts[i]` keys of each stripe `i` to the front of `keys`, and returns their total number.
pub(crate) fn join_stripes<W: Copy>(
    keys: &mut [W],
    stripe_len: usize,
    kept_counts: impl Iterator<Item = usize>,
) -> usize {
    let mut total_count = 0;
    for (start, kept_count) in (0..).step_by(stripe_len).zip(kept_counts) {
        // The order is irrelevant, so only as many keys move as the gap before the stripe holds.
        let moved_count = kept_count.min(start - total_count);
        keys.copy_within(start + kept_count - moved_count..start + kept_count, total_count);
        total_count += kept_count;
    }
    total_count
}

/// A parallel `destination.copy_from_slice(source)`.
pub(crate) fn copy_parallel<T: Copy + Send + Sync>(source: &[T], destination: &mut [T]) {
    for_each_stripe(destination, choose_thread_count(source.len()), &|start, stripe| {
        stripe.copy_from_slice(&source[start..][..stripe.len()]);
    });
}

/// A mutable slice of which several threads access disjoint ranges.
pub(crate) struct SharedSlice<'a, T> {
    start: *mut T,
    len: usize,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: elements are reachable only through `get_range_mut`, whose caller guarantees exclusive access. Sharing
// this type therefore amounts to sending `&mut T` between threads, which `T: Send` permits.
unsafe impl<T: Send> Sync for SharedSlice<'_, T> {}

impl<'a, T> SharedSlice<'a, T> {
    pub fn new(elements: &'a mut [T]) -> Self {
        Self { start: elements.as_mut_ptr(), len: elements.len(), borrow: PhantomData }
    }

    /// Returns the elements `start..start + len`, and panics if they are out of bounds.
    ///
    /// # Safety
    /// No other reference to these elements may be used, on any thread, while the result is live.
    #[inline]
    #[expect(clippy::mut_from_ref, reason = "the caller guarantees exclusive access")]
    pub unsafe fn get_range_mut(&self, start: usize, len: usize) -> &mut [T] {
        assert!(start <= self.len && len <= self.len - start);
        // SAFETY: the range is in bounds, as asserted, and the caller guarantees exclusive access to it.
        unsafe { std::slice::from_raw_parts_mut(self.start.add(start), len) }
    }

    /// Returns the address of element `index`, for prefetching. `index` may be out of bounds.
    #[inline]
    pub fn get_address(&self, index: usize) -> *const T {
        self.start.wrapping_add(index)
    }
}
