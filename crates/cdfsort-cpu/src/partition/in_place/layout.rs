//! The bucket boundaries of an in-place pass, in keys and in slots.
//!
//! A slot is a block-aligned range of the node that holds one block.

use super::local_classification::Stripe;
use crate::kernels::Word;
use std::ops::Range;

/// A bucket of a partitioned node.
pub(crate) struct Bucket {
    /// The indices of its keys in the node.
    pub range: Range<usize>,
    /// Whether its keys are known to be all equal. Set by the cleanup phase.
    pub is_constant: bool,
    /// The slots that its blocks move to.
    pub(super) slots: Range<usize>,
    /// Whether its last block would cross the end of `range`, and therefore moves to the arena instead of a slot.
    pub(super) has_overflow_block: bool,
}

/// Computes each bucket's range and slots from the counts of all `stripes`.
pub(super) fn compute_buckets<W: Word>(
    stripes: &[Stripe<W>],
    bucket_count: usize,
    block_len: usize,
) -> Vec<Bucket> {
    let mut buckets = Vec::with_capacity(bucket_count);
    let mut start = 0usize;
    for bucket in 0..bucket_count {
        let block_count: usize = stripes.iter().map(|stripe| stripe.get_block_count(bucket)).sum();
        let key_count: usize = stripes.iter().map(|stripe| stripe.get_key_count(bucket)).sum();
        let end = start + key_count;
        let first_slot = start.div_ceil(block_len);
        let has_overflow_block = block_count > 0 && (first_slot + block_count) * block_len > end;
        let slots = first_slot..first_slot + block_count - usize::from(has_overflow_block);
        buckets.push(Bucket { range: start..end, is_constant: false, slots, has_overflow_block });
        start = end;
    }
    buckets
}
