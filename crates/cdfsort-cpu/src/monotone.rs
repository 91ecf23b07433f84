//! Recognises keys that are already sorted, in either direction.

use crate::kernels::{Kernels, Word};
use crate::parallel::{compute_stripe_len, map_parallel};
use crate::tuning::BATCH_LEN;

/// Reverses `keys` if they are reverse-sorted, and returns the length of their sorted prefix.
#[inline]
pub(crate) fn sort_if_monotone<W: Word>(kernels: &Kernels<W>, keys: &mut [W], thread_count: usize) -> usize {
    let sorted_len = find_sorted_len(kernels, keys, thread_count);
    // In reverse-sorted keys, the sorted prefix is constant.
    let may_be_reversed = sorted_len < keys.len() && keys[0] == keys[sorted_len - 1];
    if may_be_reversed && find_sorted_len(&kernels.to_reversed(), keys, thread_count) == keys.len() {
        reverse_keys(keys, thread_count);
        return keys.len();
    }
    sorted_len
}

/// Returns the length of the longest sorted prefix of `keys`.
#[inline]
fn find_sorted_len<W: Word>(kernels: &Kernels<W>, keys: &[W], thread_count: usize) -> usize {
    // Most unsorted inputs fail on their first keys, before any thread is woken.
    if thread_count == 1 || !kernels.is_sorted(&keys[..keys.len().min(BATCH_LEN)]) {
        return kernels.find_sorted_len(keys);
    }
    // Stripes overlap by one key, so that every adjacent pair is compared.
    let stripe_len = compute_stripe_len(keys.len(), thread_count);
    let first_descents = map_parallel((0..keys.len()).step_by(stripe_len), |start| {
        let stripe = &keys[start..keys.len().min(start + stripe_len + 1)];
        let sorted_len = kernels.find_sorted_len(stripe);
        if sorted_len < stripe.len() { start + sorted_len } else { keys.len() }
    });
    first_descents.into_iter().fold(keys.len(), usize::min)
}

fn reverse_keys<W: Word>(keys: &mut [W], thread_count: usize) {
    if thread_count == 1 {
        return keys.reverse();
    }
    let (front, back) = keys.split_at_mut(keys.len() / 2);
    let stripe_len = compute_stripe_len(front.len(), thread_count);
    let stripe_pairs = front.chunks_mut(stripe_len).zip(back.rchunks_mut(stripe_len));
    map_parallel(stripe_pairs, |(front, back)| {
        front.iter_mut().zip(back.iter_mut().rev()).for_each(|(left, right)| std::mem::swap(left, right));
    });
}
