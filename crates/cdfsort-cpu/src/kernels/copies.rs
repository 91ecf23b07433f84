//! Kernels on the copies of a few keys: counting them, removing them and writing them.

use crate::prefetch::{CACHE_LINE_BYTES, prefetch_ahead};
use crate::vector::{MAX_LANES, Vector};
use cdfsort_model::{Codec, Key};

/// The maximum number of keys whose copies [`extract_copies`] counts.
pub(crate) const MAX_COMPARED_KEYS: usize = 32;
/// The number of keys that are counted in one loop, and of registers that are filtered together.
const UNROLL_FACTOR: usize = 4;
/// The size of the batch that stays in L1 while it is compared with each key.
const BATCH_BYTES: usize = 4096;

/// Adds the number of copies of `compared_keys[i]` in `keys` to `counts[i]`. Moves the other keys to the front, and
/// returns their number. `compared_keys` must be distinct.
///
/// # Safety
/// The processor supports the instruction set of `V`.
#[inline(always)]
pub(super) unsafe fn extract_copies<V: Vector>(
    keys: &mut [V::Word],
    compared_keys: &[V::Word],
    counts: &mut [usize; MAX_COMPARED_KEYS],
    _codec: &Codec,
) -> usize {
    let batch_len = BATCH_BYTES / size_of::<V::Word>();
    let groups_end = keys.len() - keys.len() % (UNROLL_FACTOR * V::LANES);
    let mut kept_count = 0;
    for start in (0..groups_end).step_by(batch_len) {
        let end = groups_end.min(start + batch_len);
        // SAFETY: the caller guarantees the instruction set. `start..end` is a whole number of groups within `keys`,
        // and at most `start` keys have been kept.
        unsafe {
            if count_copies::<V>(&keys[start..end], compared_keys, counts) < end - start {
                kept_count +=
                    keep_other_keys::<V>(&mut keys[kept_count..end], start - kept_count, compared_keys);
            }
        }
    }
    for index in groups_end..keys.len() {
        match compared_keys.iter().position(|&key| key == keys[index]) {
            Some(position) => counts[position] += 1,
            None => {
                keys[kept_count] = keys[index];
                kept_count += 1;
            }
        }
    }
    kept_count
}

/// Adds the number of copies of `compared_keys[i]` in `batch` to `counts[i]`, and returns the sum of those numbers.
///
/// # Safety
/// The processor supports the instruction set of `V`.
#[inline(always)]
unsafe fn count_copies<V: Vector>(
    batch: &[V::Word],
    compared_keys: &[V::Word],
    counts: &mut [usize],
) -> usize {
    let mut total_count = 0;
    for (group, group_counts) in compared_keys.chunks(UNROLL_FACTOR).zip(counts.chunks_mut(UNROLL_FACTOR)) {
        // SAFETY: the caller guarantees the instruction set, and each chunk is two whole registers.
        unsafe {
            let mut sums = [V::splat(0); UNROLL_FACTOR];
            let mut targets = sums;
            for (target, key) in targets.iter_mut().zip(group) {
                *target = V::splat(key.to_word());
            }
            for chunk in batch.chunks_exact(2 * V::LANES) {
                for offset in [0, V::LANES] {
                    if (offset * size_of::<V::Word>()).is_multiple_of(CACHE_LINE_BYTES) {
                        prefetch_ahead(chunk.as_ptr().add(offset));
                    }
                    let row = V::load(chunk.as_ptr().add(offset));
                    for (sum, target) in sums.iter_mut().zip(targets) {
                        *sum = sum.sub(row.compare_equal(target));
                    }
                }
            }
            for (count, sum) in group_counts[..group.len()].iter_mut().zip(sums) {
                let mut copy_count = 0;
                for lane in &sum.to_array()[..V::LANES] {
                    copy_count += lane.to_word() as usize;
                }
                *count += copy_count;
                total_count += copy_count;
            }
        }
    }
    total_count
}

/// Moves the `keys[start..]` that are not among `compared_keys` to the front of `keys`, and returns their number.
///
/// # Safety
/// The processor supports the instruction set of `V`. `keys.len() - start` is a multiple of `UNROLL_FACTOR` registers.
#[inline(always)]
unsafe fn keep_other_keys<V: Vector>(keys: &mut [V::Word], start: usize, compared_keys: &[V::Word]) -> usize {
    let key_count = keys.len();
    let keys = keys.as_mut_ptr();
    let mut discarded = [V::Word::from_word(0); MAX_LANES];
    let discarded_end = discarded.as_mut_ptr_range().end;
    let mut kept_count = 0;
    // SAFETY: the caller guarantees that each group lies within `keys`. `kept_count` is at most the index of the row
    // that is being stored, so that store overwrites only keys that have been loaded. `discarded` holds any register.
    unsafe {
        let biased_zero = V::splat(V::BIAS);
        for group_start in (start..key_count).step_by(UNROLL_FACTOR * V::LANES) {
            let mut matches = [V::splat(0); UNROLL_FACTOR];
            let mut rows = matches;
            for (index, row) in rows.iter_mut().enumerate() {
                *row = V::load(keys.add(group_start + index * V::LANES));
            }
            for key in compared_keys {
                for (is_match, row) in matches.iter_mut().zip(rows) {
                    *is_match = is_match.or(row.compare_equal(V::splat(key.to_word())));
                }
            }
            for (is_match, row) in matches.into_iter().zip(rows) {
                kept_count += row.store_partitioned(
                    is_match.xor(biased_zero),
                    biased_zero,
                    keys.add(kept_count),
                    discarded_end,
                );
            }
        }
    }
    kept_count
}

/// Fills `keys` with `key`.
///
/// # Safety
/// The processor supports the instruction set of `V`.
#[inline(always)]
pub(super) unsafe fn fill_keys<V: Vector>(keys: &mut [V::Word], key: V::Word, _codec: &Codec) {
    let Some(last_start) = keys.len().checked_sub(V::LANES) else { return keys.fill(key) };
    // Stores that cross cache lines would halve the speed.
    let unaligned_len = keys.as_ptr().align_offset(size_of::<V>()).min(V::LANES);
    // SAFETY: the caller guarantees the instruction set. `keys` holds a register at 0, at `last_start`, and in each
    // chunk.
    unsafe {
        let row = V::splat(key.to_word());
        row.store(keys.as_mut_ptr());
        for chunk in keys[unaligned_len..].chunks_exact_mut(V::LANES) {
            row.store(chunk.as_mut_ptr());
        }
        row.store(keys.as_mut_ptr().add(last_start));
    }
}
