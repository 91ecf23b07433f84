//! The inner loop of both partition passes: writes each key of a classified batch at its bucket's cursor.

use super::batch::{Runs, for_each_key};
use crate::prefetch::prefetch_ahead;
use crate::tuning::MAX_BUCKETS;
use std::sync::atomic::{Ordering, compiler_fence};

/// The number of keys whose destination indices [`Distributor::move_group`] computes together.
const GROUP_LEN: usize = 8;

/// The destination of a pass. All methods are inlined, so tests of `block_len` are resolved at compile time.
pub(super) struct Distributor<'a, W, F> {
    /// For each bucket, the index in `destination` of its next key.
    pub cursors: &'a mut [u32; MAX_BUCKETS],
    pub destination: &'a mut [W],
    /// If set, `destination` consists of buffer blocks of this length. A cursor that reaches the end of its block
    /// returns to the start, and the block is passed to `flush`.
    pub block_len: Option<u32>,
    /// Receives a bucket index and that bucket's full buffer block.
    pub flush: F,
}

impl<W: Copy, F: FnMut(u16, &[W])> Distributor<'_, W, F> {
    /// Moves key `i` to bucket `buckets[i]`. Keys keep their order within a bucket.
    ///
    /// # Safety
    /// - `keys` is valid for reads of `buckets.len()` keys, which do not overlap `destination` or `cursors`.
    /// - `flush` does not overwrite a key of the batch that has not been moved yet.
    /// - Each `bucket` in `buckets` is less than [`MAX_BUCKETS`], and:
    ///   - without a `block_len`, `cursors[bucket]` plus the number of occurrences of `bucket` is at most
    ///     `destination.len()`;
    ///   - with a `block_len`, that length is a power of two, and the whole aligned block that contains
    ///     `cursors[bucket]` lies within `destination` and ends at most at index 2^31.
    #[inline(always)]
    pub unsafe fn distribute_batch(mut self, keys: *const W, buckets: &[u16], group_stores: bool) {
        // SAFETY: each branch passes every key of the batch once, in order and with its own bucket, so the
        // caller's guarantees carry over.
        unsafe {
            if let Some(runs) = Runs::from_buckets(buckets) {
                runs.for_each(keys, |run, bucket| self.move_run(keys.add(run.start), run.len(), bucket));
            } else if group_stores && self.block_len.is_none() {
                let moved_count = scatter_pipelined(keys, buckets, self.cursors, self.destination);
                self.move_keys(keys.add(moved_count), &buckets[moved_count..]);
            } else if group_stores {
                let (groups, remainder) = buckets.as_chunks();
                for (group_index, group) in groups.iter().enumerate() {
                    self.move_group(keys.add(GROUP_LEN * group_index), group);
                }
                self.move_keys(keys.add(GROUP_LEN * groups.len()), remainder);
            } else {
                for_each_key(
                    keys,
                    buckets,
                    #[inline(always)]
                    |index, bucket| self.move_key(*keys.add(index), bucket),
                );
            }
        }
    }

    /// # Safety
    /// `bucket` and its cursor meet the conditions of [`Self::distribute_batch`].
    #[inline(always)]
    unsafe fn move_key(&mut self, key: W, bucket: u16) {
        // SAFETY: the caller guarantees that `bucket` indexes `cursors`, and that its cursor indexes `destination`.
        // If `next_index` is a multiple of `block_len`, it ends the cursor's block, which lies in `destination`.
        unsafe {
            let cursor = self.cursors.get_unchecked_mut(usize::from(bucket));
            let index = *cursor;
            let next_index = index + 1;
            *cursor = next_index;
            *self.destination.get_unchecked_mut(index as usize) = key;
            if let Some(block_len) = self.block_len.filter(|block_len| next_index & (block_len - 1) == 0) {
                std::hint::cold_path();
                *cursor = next_index - block_len;
                (self.flush)(bucket, self.destination.get_unchecked(*cursor as usize..next_index as usize));
            }
        }
    }

    /// Moves keys one by one. The loop is not unrolled, which keeps the cold paths that use it small.
    ///
    /// # Safety
    /// `keys` and `buckets` meet the conditions of [`Self::distribute_batch`].
    #[inline(always)]
    unsafe fn move_keys(&mut self, keys: *const W, buckets: &[u16]) {
        for (index, &bucket) in buckets.iter().enumerate() {
            // SAFETY: the caller guarantees a readable key for each index, and a valid cursor for each bucket.
            unsafe { self.move_key(*keys.add(index), bucket) };
        }
    }

    /// Advances all cursors before it stores any key, so that no cursor load follows a store to an unresolved
    /// address. If a block would fill, it moves the keys one by one instead.
    ///
    /// # Safety
    /// `keys` and `buckets` meet the conditions of [`Self::distribute_batch`].
    #[inline(always)]
    unsafe fn move_group(&mut self, keys: *const W, buckets: &[u16; GROUP_LEN]) {
        prefetch_ahead(keys);
        // SAFETY: the caller guarantees `GROUP_LEN` readable keys, and a valid cursor for each bucket. A cursor
        // may leave its block here, but its `block_len` bit then changes, and the increments are undone before
        // any index is used.
        unsafe {
            let mut indices = [0; GROUP_LEN];
            let mut changed_bits = 0;
            for (index, &bucket) in indices.iter_mut().zip(buckets) {
                let cursor = self.cursors.get_unchecked_mut(usize::from(bucket));
                *index = *cursor;
                *cursor += 1;
                changed_bits |= *index ^ *cursor;
            }
            if self.block_len.is_some_and(|block_len| changed_bits & block_len != 0) {
                std::hint::cold_path();
                // Without `black_box`, `buckets` stays in registers for this path, and `indices` is spilled.
                let buckets = std::hint::black_box(buckets);
                buckets.iter().for_each(|&bucket| *self.cursors.get_unchecked_mut(usize::from(bucket)) -= 1);
                return self.move_keys(keys, buckets);
            }
            // Prevents the compiler from interleaving the stores with the cursor updates.
            compiler_fence(Ordering::SeqCst);
            for (key_index, index) in indices.into_iter().enumerate() {
                *self.destination.get_unchecked_mut(index as usize) = *keys.add(key_index);
            }
        }
    }

    /// Copies `key_count` consecutive keys to `bucket`, in segments that end at block boundaries.
    ///
    /// # Safety
    /// `keys` is valid for reads of `key_count` keys outside `destination`, and `flush` overwrites none of them
    /// before it has been moved.
    #[inline(always)]
    unsafe fn move_run(&mut self, mut keys: *const W, mut key_count: usize, bucket: u16) {
        let cursor = &mut self.cursors[usize::from(bucket)];
        while key_count > 0 {
            let start = *cursor as usize;
            let segment_len = match self.block_len {
                Some(block_len) => key_count.min((block_len - (*cursor & (block_len - 1))) as usize),
                None => key_count,
            };
            // SAFETY: the caller guarantees that these keys are readable. The slice is last used before `flush`
            // can overwrite them.
            let segment = unsafe { std::slice::from_raw_parts(keys, segment_len) };
            self.destination[start..][..segment_len].copy_from_slice(segment);
            *cursor += segment_len as u32;
            keys = keys.wrapping_add(segment_len);
            key_count -= segment_len;
            if let Some(block_len) = self.block_len.filter(|block_len| *cursor & (block_len - 1) == 0) {
                *cursor -= block_len;
                (self.flush)(bucket, &self.destination[*cursor as usize..start + segment_len]);
            }
        }
    }
}

/// Moves all but the last few keys of a batch without blocks, and returns their number. It has the effect of
/// [`Distributor::move_group`] through a software pipeline: each index is computed a few keys before its store.
///
/// # Safety
/// As for [`Distributor::distribute_batch`] without a `block_len`.
#[inline(never)]
unsafe fn scatter_pipelined<W: Copy>(
    keys: *const W,
    buckets: &[u16],
    cursors: &mut [u32; MAX_BUCKETS],
    destination: &mut [W],
) -> usize {
    const DEPTH: usize = 4;
    let [first_group, second_group, later_groups @ ..] = buckets.as_chunks::<DEPTH>().0 else { return 0 };
    // SAFETY: each bucket advances its cursor once, in order, and its key is stored at the cursor's old value. The
    // caller guarantees that both indices are in bounds, and that the keys are readable.
    unsafe {
        let mut advance_cursor = |bucket: usize| {
            let cursor = cursors.get_unchecked_mut(bucket);
            std::mem::replace(cursor, *cursor + 1) as usize
        };
        let mut indices = first_group.map(|bucket| advance_cursor(bucket.into()));
        let mut next_buckets = second_group.map(usize::from);
        let mut next_key = keys;
        for group in later_groups {
            prefetch_ahead(next_key);
            for offset in 0..DEPTH {
                *destination.get_unchecked_mut(indices[offset]) = *next_key.add(offset);
                indices[offset] = advance_cursor(next_buckets[offset]);
                next_buckets[offset] = group[offset].into();
                compiler_fence(Ordering::SeqCst);
            }
            next_key = next_key.add(DEPTH);
        }
        for (offset, index) in indices.into_iter().enumerate() {
            *destination.get_unchecked_mut(index) = *next_key.add(offset);
        }
    }
    DEPTH * (later_groups.len() + 1)
}
