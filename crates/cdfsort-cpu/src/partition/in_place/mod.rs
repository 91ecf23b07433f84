//! The partition pass for a node that exceeds the cache: in place and by blocks, in the three phases of IPS4o.
//!
//! 1. [`local_classification`]: each thread distributes a stripe of the node into one buffer block for each bucket,
//!    and writes each full block back over keys that it has already read.
//! 2. [`block_permutation`]: the blocks move to their buckets, whose boundaries [`layout`] computes.
//! 3. [`cleanup`]: the keys that remain in buffers fill the gaps at both ends of each bucket.
//!
//! The pass needs no separate counting scan, cannot overflow, and writes no newly allocated pages of keys.

mod block_permutation;
mod cleanup;
mod layout;
mod local_classification;

use crate::classifier::Classifier;
use crate::error::Result;
use crate::kernels::{Kernels, Word};
use crate::parallel::{compute_stripe_len, map_parallel};
use crate::scratch::allocate_zeroed;
use crate::tuning::{MAX_BLOCK_BYTES, MAX_BUFFER_BYTES};
use layout::Bucket;

/// The size of a block's entries in the two tables: its bucket index and its source slot.
pub(crate) const METADATA_BYTES_PER_BLOCK: usize = size_of::<u16>() + size_of::<usize>();

/// Returns the number of keys in a block: a power of two for which an arena holds a buffer block and an overflow
/// block for each bucket.
pub(crate) fn compute_block_len(word_bytes: usize, arena_len: usize, bucket_count: usize) -> usize {
    let max_buffer_len = (MAX_BUFFER_BYTES / word_bytes).min(arena_len / 2) / bucket_count;
    1 << max_buffer_len.min(MAX_BLOCK_BYTES / word_bytes).ilog2()
}

/// Partitions `keys` with one thread for each arena. On error, no key has moved.
pub(crate) fn partition_keys<W: Word>(
    kernels: &Kernels<W>,
    classifier: Classifier,
    keys: &mut [W],
    arenas: &mut [&mut [W]],
) -> Result<Vec<Bucket>> {
    let thread_count = arenas.len();
    let bucket_count = classifier.bucket_count();
    let block_len = compute_block_len(size_of::<W>(), arenas[0].len(), bucket_count);
    let buffers_len = bucket_count * block_len;
    let slot_count = keys.len().div_ceil(block_len);
    let mut block_buckets = allocate_zeroed(slot_count)?;
    let mut source_slots = allocate_zeroed(slot_count)?;
    let [first_arena, other_arenas @ ..] = arenas else { unreachable!("`arenas[0]` exists") };
    let (first_buffers, overflow_blocks) = first_arena[..2 * buffers_len].split_at_mut(buffers_len);
    let other_buffers = other_arenas.iter_mut().map(|arena| &mut arena[..buffers_len]);

    let slots_per_stripe = compute_stripe_len(slot_count, thread_count);
    let tasks = keys
        .chunks_mut(slots_per_stripe * block_len)
        .zip(block_buckets.chunks_mut(slots_per_stripe))
        .zip(std::iter::once(first_buffers).chain(other_buffers));
    let stripes = map_parallel(tasks.enumerate(), |(stripe_index, ((keys, block_buckets), buffers))| {
        local_classification::classify_stripe(
            kernels,
            classifier,
            keys,
            stripe_index * slots_per_stripe,
            block_buckets,
            buffers,
        )
    });

    let mut buckets = layout::compute_buckets(&stripes, bucket_count, block_len);
    // SAFETY: `stripes` are the consecutive stripes of `keys`, `buckets` was computed from them with the same
    // `block_len`, and `source_slots` is still zeroed.
    unsafe {
        block_permutation::permute_blocks(
            keys,
            &stripes,
            &buckets,
            &mut source_slots,
            overflow_blocks,
            block_len,
        );
    }
    cleanup::fill_all_gaps(keys, &mut buckets, &stripes, overflow_blocks, thread_count);
    Ok(buckets)
}
