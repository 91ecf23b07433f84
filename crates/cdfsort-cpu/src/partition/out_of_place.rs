//! The partition pass for a node that fits the cache: scatters each key directly to its bucket in the arena.

use super::batch::count_buckets;
use super::distribute::Distributor;
use crate::classifier::Classifier;
use crate::kernels::{Kernels, Word};
use crate::tuning::{BATCH_LEN, MAX_BUCKETS, MAX_OUT_OF_PLACE_BYTES};
use std::ops::Range;

/// Whether a node of `key_count` keys is small enough for this pass, with an arena of `arena_len` words.
pub(crate) fn can_partition(key_count: usize, word_bytes: usize, arena_len: usize) -> bool {
    key_count <= arena_len.min(MAX_OUT_OF_PLACE_BYTES / word_bytes)
}

/// Whether an arena holds `bucket_count` regions of `capacity` keys, even if all keys go to the last bucket.
pub(crate) fn can_fit_regions(
    key_count: usize,
    bucket_count: usize,
    capacity: usize,
    arena_len: usize,
) -> bool {
    bucket_count * capacity + key_count <= arena_len
}

/// The index range of each bucket in the arena.
pub(crate) struct BucketTable {
    bucket_count: usize,
    starts: [u32; MAX_BUCKETS],
    /// During a scatter, the write cursors. Before [`Self::compute_starts`], the bucket lengths.
    ends: [u32; MAX_BUCKETS],
}

impl BucketTable {
    pub fn new() -> Self {
        Self { bucket_count: 0, starts: [0; _], ends: [0; _] }
    }

    pub fn iter_ranges(&self) -> impl Iterator<Item = Range<usize>> {
        let bounds = self.starts.iter().zip(&self.ends).take(self.bucket_count);
        bounds.map(|(&start, &end)| start as usize..end as usize)
    }

    pub fn find_max_bucket_len(&self) -> usize {
        self.iter_ranges().map(|range| range.len()).max().unwrap_or(0)
    }

    /// Scatters `keys` into regions of `capacity` keys each, without a counting pass. Returns whether a region
    /// overflowed, in which case the scatter was repeated with the exact counts that the cursors gave.
    pub fn scatter_predicted<W: Word>(
        &mut self,
        kernels: &Kernels<W>,
        classifier: Classifier,
        keys: &[W],
        arena: &mut [W],
        capacity: usize,
    ) -> bool {
        self.bucket_count = classifier.bucket_count();
        assert!(can_fit_regions(keys.len(), self.bucket_count, capacity, arena.len()));
        for (bucket, start) in self.starts[..self.bucket_count].iter_mut().enumerate() {
            *start = (bucket * capacity) as u32;
        }
        // SAFETY: as asserted, each bucket starts at least `keys.len()` words before the end of `arena`.
        unsafe { self.scatter_keys(kernels, classifier, keys, None, arena) };
        let has_overflowed = self.find_max_bucket_len() > capacity;
        if has_overflowed {
            (0..self.bucket_count).for_each(|bucket| self.ends[bucket] -= self.starts[bucket]);
            self.compute_starts();
            // SAFETY: `classifier` is deterministic, so the buckets get the lengths of the first scatter again.
            // These sum to `keys.len()`, which is at most `arena.len()`.
            unsafe { self.scatter_keys(kernels, classifier, keys, None, arena) };
        }
        has_overflowed
    }

    /// Counts the keys of each bucket, and then scatters `keys` into contiguous buckets.
    pub fn scatter_counted<W: Word>(
        &mut self,
        kernels: &Kernels<W>,
        classifier: Classifier,
        keys: &[W],
        arena: &mut [W],
    ) {
        self.bucket_count = classifier.bucket_count();
        self.ends[..self.bucket_count].fill(0);
        let (destination, unused) = arena.split_at_mut(keys.len());
        // The oracle stores each key's bucket. If it does not fit the arena, the keys are classified twice.
        let mut oracle = bytemuck::cast_slice_mut::<W, u16>(unused).get_mut(..keys.len());
        let batch_buckets = &mut [0; BATCH_LEN];
        for (batch_index, batch) in keys.chunks(BATCH_LEN).enumerate() {
            let buckets = match &mut oracle {
                Some(oracle) => &mut oracle[batch_index * BATCH_LEN..][..batch.len()],
                None => &mut batch_buckets[..batch.len()],
            };
            classifier.classify(kernels, batch, buckets);
            // SAFETY: `buckets` comes from `classifier`, so each is below `bucket_count <= MAX_BUCKETS`.
            unsafe { count_buckets(batch.as_ptr(), buckets, &mut self.ends) };
        }
        self.compute_starts();
        // SAFETY: `classifier` is deterministic and filled `oracle`, so the buckets get the lengths just counted.
        // These sum to `keys.len()`, which is `destination.len()`.
        unsafe { self.scatter_keys(kernels, classifier, keys, oracle.as_deref(), destination) };
    }

    /// Sets `starts` to the exclusive prefix sum of the bucket lengths in `ends`.
    fn compute_starts(&mut self) {
        let mut prefix_sum = 0;
        for (start, bucket_len) in self.starts.iter_mut().zip(&self.ends[..self.bucket_count]) {
            *start = prefix_sum;
            prefix_sum += bucket_len;
        }
    }

    /// Writes the keys of each bucket from its start on, and sets `ends`.
    ///
    /// # Safety
    /// `self.bucket_count` is that of `classifier`, and `oracle`, if given, holds its results for `keys`. For each
    /// bucket, `starts[bucket]` plus its key count is at most `destination.len()`.
    unsafe fn scatter_keys<W: Word>(
        &mut self,
        kernels: &Kernels<W>,
        classifier: Classifier,
        keys: &[W],
        oracle: Option<&[u16]>,
        destination: &mut [W],
    ) {
        self.ends[..self.bucket_count].copy_from_slice(&self.starts[..self.bucket_count]);
        let batch_buckets = &mut [0; BATCH_LEN];
        for (batch_index, batch) in keys.chunks(BATCH_LEN).enumerate() {
            let buckets = match oracle {
                Some(oracle) => &oracle[batch_index * BATCH_LEN..][..batch.len()],
                None => {
                    classifier.classify(kernels, batch, &mut batch_buckets[..batch.len()]);
                    &batch_buckets[..batch.len()]
                }
            };
            // SAFETY: `buckets` comes from `classifier`, so each is below `bucket_count <= MAX_BUCKETS`. The caller
            // guarantees that each bucket's keys fit after its start, where its cursor began.
            unsafe {
                scatter_batch(batch, buckets, &mut self.ends, destination, kernels.tuning.group_stores)
            };
        }
    }
}

/// # Safety
/// Each `bucket` in `buckets` is less than [`MAX_BUCKETS`], and `cursors[bucket]` plus its number of occurrences is
/// at most `destination.len()`.
#[inline(never)]
unsafe fn scatter_batch<W: Word>(
    keys: &[W],
    buckets: &[u16],
    cursors: &mut [u32; MAX_BUCKETS],
    destination: &mut [W],
    group_stores: bool,
) {
    let distributor = Distributor { cursors, destination, block_len: None, flush: |_, _: &[W]| {} };
    // SAFETY: `keys` is a separate slice with a key for each bucket index, `flush` writes nothing, and the caller
    // guarantees the conditions on the cursors.
    unsafe { distributor.distribute_batch(keys.as_ptr(), &buckets[..keys.len()], group_stores) }
}
