//! Iteration over a classified batch: key by key, or by runs of keys with the same bucket.

use crate::prefetch::{CACHE_LINE_BYTES, prefetch_ahead};
use crate::tuning::BATCH_LEN;
use std::ops::Range;

/// The minimum mean run length at which copying runs is faster than moving single keys.
const MIN_MEAN_RUN_LEN: usize = 6;

/// Calls `visit(index, bucket)` for each of `buckets`, unrolled by 8. Each group of 8 prefetches ahead of its
/// keys; `keys` is used for nothing else.
#[inline(always)]
pub(super) fn for_each_key<W>(keys: *const W, buckets: &[u16], mut visit: impl FnMut(usize, u16)) {
    let (groups, remainder) = buckets.as_chunks::<8>();
    for (group_index, group) in groups.iter().enumerate() {
        let group_start = 8 * group_index;
        prefetch_ahead(keys.wrapping_add(group_start));
        macro_rules! unroll {
            ($($offset:literal)*) => { $(visit(group_start + $offset, group[$offset]);)* };
        }
        unroll!(0 1 2 3 4 5 6 7);
    }
    remainder.iter().zip(8 * groups.len()..).for_each(|(&bucket, index)| visit(index, bucket));
}

/// Adds each of `buckets` to `histogram`. `keys` is used only to prefetch ahead of it.
///
/// # Safety
/// Each of `buckets` is less than `histogram.len()`.
#[inline(never)]
pub(crate) unsafe fn count_buckets<W>(keys: *const W, buckets: &[u16], histogram: &mut [u32]) {
    // SAFETY: the caller guarantees the index.
    for_each_key(keys, buckets, |_, bucket| unsafe {
        *histogram.get_unchecked_mut(usize::from(bucket)) += 1
    });
}

/// A batch in which most adjacent keys have the same bucket, as in nearly sorted input. Moving them one by one
/// would form a dependency chain through the bucket's cursor.
pub(crate) struct Runs<'a> {
    buckets: &'a [u16; BATCH_LEN],
    /// A bit set with one bit for each key, which is 1 for the last key of a run.
    run_end_bits: [u64; BATCH_LEN / 64],
}

impl<'a> Runs<'a> {
    /// Returns the runs of `buckets` if it is a full batch and their mean length is at least [`MIN_MEAN_RUN_LEN`].
    #[inline]
    pub fn from_buckets(buckets: &'a [u16]) -> Option<Self> {
        let buckets: &[u16; BATCH_LEN] = buckets.try_into().ok()?;
        // The first 8 pairs reject most batches cheaply.
        let equal_pair_count = (0..8).filter(|&index| buckets[index] == buckets[index + 1]).count();
        if equal_pair_count < 6 { None } else { Self::scan_batch(buckets) }
    }

    fn scan_batch(buckets: &'a [u16; BATCH_LEN]) -> Option<Self> {
        let mut is_run_end = [1u8; BATCH_LEN];
        (0..BATCH_LEN - 1)
            .for_each(|index| is_run_end[index] = u8::from(buckets[index] != buckets[index + 1]));
        // The multiplication collects the low bit of each of 8 bytes in the top byte.
        let pack_bits =
            |flags: [u8; 8]| (u64::from_le_bytes(flags).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8;
        let packed = bytemuck::cast::<_, [[u8; 8]; BATCH_LEN / 8]>(is_run_end).map(pack_bits);
        let run_end_bits = bytemuck::cast::<_, [[u8; 8]; BATCH_LEN / 64]>(packed).map(u64::from_le_bytes);
        let run_count: u32 = run_end_bits.iter().map(|bits| bits.count_ones()).sum();
        (run_count as usize <= BATCH_LEN / MIN_MEAN_RUN_LEN).then_some(Self { buckets, run_end_bits })
    }

    /// Calls `visit(index_range, bucket)` for each run in order. `keys` is used only to prefetch ahead of it.
    #[inline(always)]
    pub fn for_each<W>(self, keys: *const W, mut visit: impl FnMut(Range<usize>, u16)) {
        let mut run_start = 0;
        for (group_start, mut end_bits) in (0..).step_by(64).zip(self.run_end_bits) {
            (group_start..group_start + 64)
                .step_by(CACHE_LINE_BYTES / size_of::<W>())
                .for_each(|index| prefetch_ahead(keys.wrapping_add(index)));
            while end_bits != 0 {
                let run_end = group_start + end_bits.trailing_zeros() as usize + 1;
                visit(run_start..run_end, self.buckets[run_start]);
                run_start = run_end;
                end_bits &= end_bits - 1;
            }
        }
    }
}
