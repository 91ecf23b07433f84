//! Phase 3 of the in-place pass: fills the gaps before and after each bucket's blocks.

use super::layout::Bucket;
use super::local_classification::Stripe;
use crate::kernels::Word;
use crate::parallel::{compute_stripe_len, for_each_stripe, map_parallel};

/// Completes every bucket of the node `keys`. `overflow_blocks` has one block for each bucket.
pub(super) fn fill_all_gaps<W: Word>(
    mut keys: &mut [W],
    buckets: &mut [Bucket],
    stripes: &[Stripe<W>],
    overflow_blocks: &[W],
    thread_count: usize,
) {
    let block_len = overflow_blocks.len() / buckets.len();
    let keys_per_thread = compute_stripe_len(keys.len(), thread_count);
    let mut thread_tasks = Vec::new();
    thread_tasks.resize_with(thread_count, Vec::new);
    for (bucket_index, bucket) in
        buckets.iter_mut().enumerate().filter(|(_, bucket)| !bucket.range.is_empty())
    {
        let (bucket_keys, tail) = keys.split_at_mut(bucket.range.len());
        keys = tail;
        let overflow_block = &overflow_blocks[bucket_index * block_len..][..block_len];
        if bucket_keys.len() > keys_per_thread {
            // Counted copies of one key can make a gap as long as the node, so all threads fill this bucket.
            fill_gaps(bucket_keys, bucket, bucket_index, stripes, overflow_block, thread_count);
        } else {
            let thread_index = bucket.range.start / keys_per_thread;
            thread_tasks[thread_index].push((bucket_keys, bucket, bucket_index, overflow_block));
        }
    }
    map_parallel(thread_tasks, |tasks| {
        for (bucket_keys, bucket, bucket_index, overflow_block) in tasks {
            fill_gaps(bucket_keys, bucket, bucket_index, stripes, overflow_block, 1);
        }
    });
}

/// Writes one bucket's counted keys, buffered keys and overflow block to its gaps, and sets `is_constant`.
fn fill_gaps<W: Word>(
    keys: &mut [W],
    bucket: &mut Bucket,
    bucket_index: usize,
    stripes: &[Stripe<W>],
    overflow_block: &[W],
    thread_count: usize,
) {
    let block_len = overflow_block.len();
    let head_len = (bucket.slots.start * block_len - bucket.range.start).min(keys.len());
    let (head, blocks_and_tail) = keys.split_at_mut(head_len);
    let mut gaps = Gaps([head, &mut blocks_and_tail[bucket.slots.len() * block_len..]]);
    let iter_counted = || stripes.iter().filter_map(|stripe| stripe.get_counted_key(bucket_index));
    let iter_buffered = || stripes.iter().map(|stripe| stripe.get_buffered_keys(bucket_index));
    for (key, copy_count) in iter_counted() {
        for gap in gaps.take_front(copy_count) {
            for_each_stripe(gap, thread_count, &|_, stripe| stripe.fill(key));
        }
    }
    for source in iter_buffered().chain(bucket.has_overflow_block.then_some(overflow_block)) {
        let [head, tail] = gaps.take_front(source.len());
        head.copy_from_slice(&source[..head.len()]);
        tail.copy_from_slice(&source[head.len()..]);
    }
    let has_blocks = !bucket.slots.is_empty() || bucket.has_overflow_block;
    if !has_blocks && let Some((first_key, _)) = iter_counted().next() {
        bucket.is_constant = iter_counted().all(|(key, _)| key == first_key)
            && iter_buffered().flatten().all(|&key| key == first_key);
    }
}

/// The unfilled ranges before and after a bucket's blocks.
struct Gaps<'a, W>([&'a mut [W]; 2]);

impl<'a, W> Gaps<'a, W> {
    /// Removes and returns `len` elements: as many as possible from the first gap, and the rest from the second.
    fn take_front(&mut self, mut len: usize) -> [&'a mut [W]; 2] {
        self.0.each_mut().map(|gap| {
            let taken_len = len.min(gap.len());
            let (taken, remaining) = std::mem::take(gap).split_at_mut(taken_len);
            *gap = remaining;
            len -= taken_len;
            taken
        })
    }
}
