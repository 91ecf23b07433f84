//! Phase 1 of the in-place pass: one thread groups the keys of its stripe into blocks of one bucket each.
//!
//! Unlike in IPS4o, a block of equal keys is counted instead of written.

use crate::classifier::Classifier;
use crate::kernels::{Kernels, Word};
use crate::partition::distribute::Distributor;
use crate::tuning::{BATCH_LEN, MAX_BUCKETS};
use std::ops::Range;

/// A classified stripe. It starts with full blocks; its other keys are in buffer blocks, or only counted.
pub(super) struct Stripe<'a, W> {
    /// The slots of the node that the stripe covers.
    pub slots: Range<usize>,
    /// The bucket of each full block, in slot order.
    pub block_buckets: &'a [u16],
    block_len: usize,
    /// One buffer block for each bucket.
    buffers: &'a [W],
    bucket_counts: Vec<BucketCounts<W>>,
}

impl<W: Word> Stripe<'_, W> {
    pub fn get_block_count(&self, bucket: usize) -> usize {
        self.bucket_counts[bucket].block_count
    }

    pub fn get_key_count(&self, bucket: usize) -> usize {
        let counts = &self.bucket_counts[bucket];
        counts.block_count * self.block_len + counts.copy_count + counts.buffered_count
    }

    pub fn get_buffered_keys(&self, bucket: usize) -> &[W] {
        &self.buffers[bucket * self.block_len..][..self.bucket_counts[bucket].buffered_count]
    }

    /// Returns the key of `bucket` that was counted instead of written, and its number of copies.
    pub fn get_counted_key(&self, bucket: usize) -> Option<(W, usize)> {
        let counts = &self.bucket_counts[bucket];
        (counts.copy_count > 0).then_some((counts.counted_key, counts.copy_count))
    }
}

/// The keys of one bucket in one stripe.
#[derive(Clone, Copy)]
struct BucketCounts<W> {
    /// The full blocks that were written to the stripe.
    block_count: usize,
    /// The keys that remain in the buffer block at the end of the stripe.
    buffered_count: usize,
    /// The copies of `counted_key` that were counted instead of written.
    copy_count: usize,
    counted_key: W,
}

impl<W: Word> BucketCounts<W> {
    /// Only one distinct key is counted for each bucket.
    fn can_count(&self, key: W) -> bool {
        self.copy_count == 0 || self.counted_key == key
    }

    fn add_copies(&mut self, key: W, copy_count: usize) {
        self.counted_key = key;
        self.copy_count += copy_count;
    }
}

/// Writes full buffer blocks back to the front of the stripe.
struct BlockWriter<'a, W> {
    /// The address of the next block in the stripe.
    write_pointer: *mut W,
    block_buckets: &'a mut [u16],
    block_count: usize,
    bucket_counts: Vec<BucketCounts<W>>,
}

impl<W: Word> BlockWriter<'_, W> {
    /// Appends `block` to the stripe, or only counts it if its keys are equal.
    ///
    /// # Safety
    /// `block` lies outside the stripe, and holds keys that were read from the stripe and not flushed before.
    #[inline(never)]
    unsafe fn flush_block(&mut self, bucket: u16, block: &[W]) {
        let counts = &mut self.bucket_counts[usize::from(bucket)];
        let first_key = block[0];
        let last_index = block.len() - 1;
        if first_key == block[last_index] && counts.can_count(first_key) && block[1..] == block[..last_index]
        {
            return counts.add_copies(first_key, block.len());
        }
        // SAFETY: the caller guarantees that no more keys are flushed than were read. Reads and writes both advance
        // from the start of the stripe, so this overwrites only keys of the stripe that were already read.
        unsafe {
            self.write_pointer.copy_from_nonoverlapping(block.as_ptr(), block.len());
            self.write_pointer = self.write_pointer.add(block.len());
        }
        self.block_buckets[self.block_count] = bucket;
        self.block_count += 1;
        counts.block_count += 1;
    }
}

/// Classifies the stripe `keys`, which starts at slot `first_slot` of its node.
///
/// `block_buckets` has an entry for each slot of the stripe, and `buffers` has one block for each bucket.
pub(super) fn classify_stripe<'a, W: Word>(
    kernels: &Kernels<W>,
    classifier: Classifier,
    keys: &mut [W],
    first_slot: usize,
    block_buckets: &'a mut [u16],
    buffers: &'a mut [W],
) -> Stripe<'a, W> {
    let bucket_count = classifier.bucket_count();
    let block_len = buffers.len() / bucket_count;
    assert!(block_len.is_power_of_two() && buffers.len() <= 1 << 31);
    let slots = first_slot..first_slot + block_buckets.len();
    // The stripe is read and overwritten in the same loop, so all accesses go through this pointer.
    let key_count = keys.len();
    let stripe_start = keys.as_mut_ptr();
    let no_keys = BucketCounts { block_count: 0, buffered_count: 0, copy_count: 0, counted_key: W::zeroed() };
    let bucket_counts = vec![no_keys; bucket_count];
    let mut writer =
        BlockWriter { write_pointer: stripe_start, block_buckets, block_count: 0, bucket_counts };
    let cursors = &mut [0; MAX_BUCKETS];
    (0..bucket_count).for_each(|bucket| cursors[bucket] = (bucket * block_len) as u32);
    let batch_buckets = &mut [0; BATCH_LEN];

    for batch_start in (0..key_count).step_by(BATCH_LEN) {
        let batch_len = BATCH_LEN.min(key_count - batch_start);
        let source = stripe_start.wrapping_add(batch_start).cast_const();
        // SAFETY: the batch lies within `keys`. The slice is last used before `buffer_batch` can overwrite it.
        let batch = unsafe { std::slice::from_raw_parts(source, batch_len) };
        let buckets = &mut batch_buckets[..batch.len()];
        classifier.classify(kernels, batch, buckets);
        let group_stores = kernels.tuning.group_stores;
        // SAFETY: `source` points to the stripe's next unread keys. `buckets` comes from
        // `classifier`, so each is below `bucket_count <= MAX_BUCKETS`. Each cursor starts in its own block of
        // `buffers` and wraps within it, and both lengths were asserted above.
        unsafe {
            buffer_batch(source, buckets, cursors, buffers, block_len as u32, &mut writer, group_stores)
        };
    }

    let BlockWriter { block_buckets, block_count, mut bucket_counts, .. } = writer;
    for (counts, cursor) in bucket_counts.iter_mut().zip(cursors) {
        counts.buffered_count = *cursor as usize % block_len;
    }
    Stripe { slots, block_buckets: &block_buckets[..block_count], block_len, buffers, bucket_counts }
}

/// Moves a batch into the buffer blocks, and passes each block that fills to `writer`.
///
/// # Safety
/// - `keys` points to the next `buckets.len()` unread keys of the stripe of `writer`.
/// - `block_len` is a power of two, and `buffers` has at most 2^31 keys.
/// - Each `bucket` in `buckets` is less than [`MAX_BUCKETS`]. `buffers` contains the whole block number `bucket`,
///   `cursors[bucket]` lies in that block, and the keys before the cursor came from the stripe.
#[inline(never)]
unsafe fn buffer_batch<W: Word>(
    keys: *const W,
    buckets: &[u16],
    cursors: &mut [u32; MAX_BUCKETS],
    buffers: &mut [W],
    block_len: u32,
    writer: &mut BlockWriter<W>,
    group_stores: bool,
) {
    // SAFETY: the caller guarantees the conditions on `keys` and the cursors. A block is flushed once each time it
    // fills with moved keys, as `flush_block` requires, and `flush_block` then overwrites only moved keys.
    unsafe {
        let flush = |bucket, block: &[W]| writer.flush_block(bucket, block);
        let distributor = Distributor { cursors, destination: buffers, block_len: Some(block_len), flush };
        distributor.distribute_batch(keys, buckets, group_stores);
    }
}
