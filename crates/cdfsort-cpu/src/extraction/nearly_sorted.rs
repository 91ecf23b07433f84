//! Takes the few keys out of a nearly sorted node that keep it from being sorted.
//!
//! At each descent both of its keys are taken out, as in Levcopoulos and Petersson's Splitsort. At least one of the two
//! has to be, so this takes at most twice the minimum.

use crate::kernels::{Kernels, Word};

/// A node with a shorter sorted prefix is not tried. One random node in 120 passes this test.
const MIN_PREFIX_LEN: usize = 5;
/// The attempt ends when it has taken out one key in this many, at which merging costs as much as a partition pass.
const MIN_KEYS_PER_DISPLACED_KEY: usize = 16;
/// The keys that may be taken out beyond that fraction, since a short prefix can have a high rate by chance.
const DISPLACED_SLACK: usize = 32;
/// The number of keys that are scanned and then moved, while they are in L1.
const SCAN_LEN: usize = 2048;

/// Permutes `keys` into a sorted prefix and a short remainder that fits `buffer`, and returns the prefix's length.
/// If there is no such prefix, it returns `None`, and leaves some permutation of `keys`.
///
/// `keys[..sorted_len]` must be sorted, and not empty.
pub(crate) fn extract_displaced_keys<W: Word>(
    kernels: &Kernels<W>,
    keys: &mut [W],
    sorted_len: usize,
    buffer: &mut [W],
) -> Option<usize> {
    if sorted_len < MIN_PREFIX_LEN {
        return None;
    }
    let buffer_len = buffer.len();
    let compute_limit =
        |scanned_len: usize| (scanned_len / MIN_KEYS_PER_DISPLACED_KEY + DISPLACED_SLACK).min(buffer_len);
    // Appended keys need not take as many sorted keys with them.
    if keys.len() - sorted_len <= compute_limit(sorted_len) {
        return Some(sorted_len);
    }
    let mut kept_len = sorted_len;
    let mut next = sorted_len;
    let mut run_end = sorted_len;
    while next < keys.len() {
        if kept_len > 0 && kernels.encode(keys[next]) < kernels.encode(keys[kept_len - 1]) {
            let displaced_count = next - kept_len;
            // A long series of descents is a second run or an unsorted part, so the attempt would fail later.
            let is_series_long = next - run_end > compute_limit(next) / 8 + DISPLACED_SLACK;
            if is_series_long || displaced_count + 2 > compute_limit(next) {
                break;
            }
            buffer[displaced_count..][..2].copy_from_slice(&[keys[kept_len - 1], keys[next]]);
            kept_len -= 1;
            next += 1;
        } else {
            let run_len = kernels.find_sorted_len(&keys[next..keys.len().min(next + SCAN_LEN)]);
            keys.copy_within(next..next + run_len, kept_len);
            kept_len += run_len;
            next += run_len;
            run_end = next;
        }
    }
    keys[kept_len..next].copy_from_slice(&buffer[..next - kept_len]);
    (next == keys.len()).then_some(kept_len)
}
