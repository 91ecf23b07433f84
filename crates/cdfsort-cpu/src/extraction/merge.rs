//! Merges a few keys, or runs of equal keys, into a much longer sorted prefix, in place and from the back.

use crate::kernels::{Kernels, Word};
use crate::parallel::for_each_stripe;
use crate::prefetch::{CACHE_LINE_BYTES, prefetch_behind};

/// The number of keys that move for each comparison.
const CHUNK_LEN: usize = 32;

/// `len` copies of `key`.
#[derive(Clone, Copy)]
pub(crate) struct Run<W> {
    pub key: W,
    pub len: usize,
}

/// Merges `sorted_keys` with the sorted prefix of `keys` that is shorter than `keys` by their number.
pub(crate) fn merge_keys<W: Word>(kernels: &Kernels<W>, keys: &mut [W], sorted_keys: &[W]) {
    let mut prefix_len = keys.len() - sorted_keys.len();
    for (index, &key) in sorted_keys.iter().enumerate().rev() {
        prefix_len = shift_greater_keys(kernels, keys, prefix_len, key, index + 1);
        keys[prefix_len + index] = key;
    }
}

/// Merges the ascending `runs` with the sorted `keys[..prefix_len]`. Together they fill `keys`.
pub(crate) fn merge_runs<W: Word>(
    kernels: &Kernels<W>,
    keys: &mut [W],
    mut prefix_len: usize,
    runs: &[Run<W>],
    thread_count: usize,
) {
    let mut gap_len = keys.len() - prefix_len;
    // One thread fills each run while its lines are in the cache. Several threads fill all of them at the end.
    let mut deferred_runs = Vec::new();
    for &run in runs.iter().rev() {
        prefix_len = shift_greater_keys(kernels, keys, prefix_len, run.key, gap_len);
        gap_len -= run.len;
        let start = prefix_len + gap_len;
        if thread_count == 1 {
            kernels.fill_keys(&mut keys[start..][..run.len], run.key);
        } else {
            deferred_runs.push((start, run));
        }
    }
    for_each_stripe(keys, thread_count, &|stripe_start, stripe| {
        let stripe_len = stripe.len();
        let clamp_to_stripe = |index: usize| index.saturating_sub(stripe_start).min(stripe_len);
        for &(start, run) in deferred_runs.iter().rev() {
            kernels.fill_keys(&mut stripe[clamp_to_stripe(start)..clamp_to_stripe(start + run.len)], run.key);
        }
    });
}

/// Moves those of the sorted `keys[..end]` that exceed `key` up by `distance`, and returns the number of the others.
/// It may overwrite the `distance` keys that follow those others.
#[inline(always)]
fn shift_greater_keys<W: Word>(
    kernels: &Kernels<W>,
    keys: &mut [W],
    mut end: usize,
    key: W,
    distance: usize,
) -> usize {
    let word = kernels.encode(key);
    while let Some(&chunk) = keys[..end].last_chunk::<CHUNK_LEN>() {
        for offset in (0..CHUNK_LEN).step_by(CACHE_LINE_BYTES / size_of::<W>()) {
            prefetch_behind(keys.as_ptr().wrapping_add(end - offset));
        }
        let start = end - CHUNK_LEN;
        if kernels.encode(chunk[0]) <= word {
            // Moving the whole chunk avoids a copy of unpredictable length.
            if distance < CHUNK_LEN {
                break;
            }
            let mut kept_len = start + 1;
            for level in (0..CHUNK_LEN.ilog2()).rev() {
                let step = 1 << level;
                kept_len += std::hint::select_unpredictable(
                    kernels.encode(keys[kept_len + step - 1]) <= word,
                    step,
                    0,
                );
            }
            keys.copy_within(start..end, start + distance);
            return kept_len;
        }
        keys[start + distance..end + distance].copy_from_slice(&chunk);
        end = start;
    }
    while end > 0 && kernels.encode(keys[end - 1]) > word {
        end -= 1;
        keys[end + distance] = keys[end];
    }
    end
}
