//! Phase 2 of the in-place pass: moves each block to its bucket, with one copy and no locks.
//!
//! A table records the source slot of each destination slot. Filling an empty slot vacates its source, which may
//! itself be a destination, so the moves form chains that start at the empty slots. The chains are disjoint, and
//! each stripe ends in hundreds of empty slots, so threads follow them independently. IPS4o instead swaps blocks
//! through atomic read and write pointers.

use super::layout::Bucket;
use super::local_classification::Stripe;
use crate::kernels::Word;
use crate::parallel::{SharedSlice, map_parallel};
use crate::prefetch::{prefetch_element, prefetch_range};
use crate::tuning::BLOCKS_IN_FLIGHT;
use std::collections::VecDeque;

/// The entry of a slot that awaits no block. Other entries are the source slot plus one, so a zeroed table is empty.
const NO_SOURCE: usize = 0;

/// Moves the blocks of `stripes` to the slots of `buckets`, or to their bucket's block in `overflow_blocks`.
///
/// # Safety
/// The threads access disjoint blocks only if the moves form a partial permutation. So:
/// - `stripes` are disjoint stripes of `keys`, classified with `block_len`;
/// - `buckets` is the result of `compute_buckets` for these `stripes` and `block_len`;
/// - every entry of `source_slots` is zero.
pub(super) unsafe fn permute_blocks<W: Word>(
    keys: &mut [W],
    stripes: &[Stripe<W>],
    buckets: &[Bucket],
    source_slots: &mut [usize],
    overflow_blocks: &mut [W],
    block_len: usize,
) {
    let permutation =
        Permutation { keys: SharedSlice::new(keys), source_slots: SharedSlice::new(source_slots), block_len };
    let overflow_blocks = SharedSlice::new(overflow_blocks);
    let vacated_slots = map_parallel(0..stripes.len(), |stripe_index| {
        // SAFETY: the caller guarantees that `buckets` matches `stripes`, and each stripe index is passed once.
        unsafe { permutation.assign_destinations(stripes, stripe_index, buckets, &overflow_blocks) }
    });
    map_parallel(stripes.iter().zip(vacated_slots), |(stripe, vacated_slots)| {
        let empty_slots = stripe.slots.clone().skip(stripe.block_buckets.len()).chain(vacated_slots);
        // SAFETY: these slots are distinct and empty, so none is a source. Every other slot is the source of at
        // most one move, so the chains are disjoint.
        unsafe { permutation.follow_chains(empty_slots) };
    });

    // The remaining moves form cycles. They are few, because a cycle must avoid every empty slot.
    let cycle_slots = map_parallel(stripes, |stripe| {
        // SAFETY: the caller guarantees that the slots of different stripes are disjoint.
        let entries =
            unsafe { permutation.source_slots.get_range_mut(stripe.slots.start, stripe.slots.len()) };
        let slots = stripe.slots.clone().zip(entries);
        slots.filter_map(|(slot, entry)| (*entry != NO_SOURCE).then_some(slot)).collect::<Vec<_>>()
    });
    let mut swap_buffer = Vec::new();
    for slot in cycle_slots.into_iter().flatten() {
        // SAFETY: all other threads have finished.
        unsafe { permutation.rotate_cycle(slot, &mut swap_buffer) };
    }
}

/// A copy of one block between two different slots.
#[derive(Clone, Copy)]
struct BlockMove {
    source: usize,
    destination: usize,
}

struct Permutation<'a, W> {
    keys: SharedSlice<'a, W>,
    /// One entry for each slot; see [`NO_SOURCE`].
    source_slots: SharedSlice<'a, usize>,
    block_len: usize,
}

impl<W: Word> Permutation<'_, W> {
    /// Records a move for each block of `stripes[stripe_index]`. Overflow blocks are copied at once; their slots
    /// are returned.
    ///
    /// # Safety
    /// `buckets` was computed from `stripes`. Other threads run only this method, with other stripe indices.
    unsafe fn assign_destinations(
        &self,
        stripes: &[Stripe<W>],
        stripe_index: usize,
        buckets: &[Bucket],
        overflow_blocks: &SharedSlice<W>,
    ) -> Vec<usize> {
        // Within a bucket, the blocks of earlier stripes take the earlier slots.
        let mut next_slots: Vec<_> = buckets.iter().map(|bucket| bucket.slots.start).collect();
        for earlier_stripe in &stripes[..stripe_index] {
            for (bucket, next_slot) in next_slots.iter_mut().enumerate() {
                *next_slot += earlier_stripe.get_block_count(bucket);
            }
        }
        let stripe = &stripes[stripe_index];
        let mut vacated_slots = Vec::new();
        for (slot, &bucket) in stripe.slots.clone().zip(stripe.block_buckets) {
            let bucket = usize::from(bucket);
            let destination = next_slots[bucket];
            next_slots[bucket] += 1;
            // SAFETY: the prefix sums give each block of a bucket a different `destination`, so at most one is its
            // overflow block, and different buckets have disjoint slots. Only this thread reads this stripe.
            unsafe {
                if destination == buckets[bucket].slots.end {
                    let overflow_block =
                        overflow_blocks.get_range_mut(bucket * self.block_len, self.block_len);
                    overflow_block.copy_from_slice(self.get_block(slot));
                    vacated_slots.push(slot);
                } else if destination != slot {
                    self.source_slots.get_range_mut(destination, 1)[0] = slot + 1;
                }
            }
        }
        vacated_slots
    }

    /// Runs the chain that starts at each of `empty_slots`. It interleaves [`BLOCKS_IN_FLIGHT`] chains, so that
    /// their cache misses overlap.
    ///
    /// # Safety
    /// No other thread accesses a slot of these chains, or its table entry.
    unsafe fn follow_chains(&self, empty_slots: impl Iterator<Item = usize>) {
        // SAFETY: every slot accessed here is in one of the chains, to which the caller guarantees exclusive access.
        unsafe {
            let mut first_moves = empty_slots.filter_map(|slot| self.take_move(slot));
            let mut queue: VecDeque<_> = first_moves.by_ref().take(BLOCKS_IN_FLIGHT).collect();
            while let Some(block_move) = queue.pop_front() {
                if let Some(next_move) = self.take_move(block_move.source).or_else(|| first_moves.next()) {
                    queue.push_back(next_move);
                }
                self.copy_block(block_move);
            }
        }
    }

    /// Runs the cycle through `first_slot`, unless it has already run.
    ///
    /// # Safety
    /// No other thread accesses `self`.
    unsafe fn rotate_cycle(&self, first_slot: usize, swap_buffer: &mut Vec<W>) {
        // SAFETY: the caller guarantees exclusive access to all slots.
        unsafe {
            let Some(mut block_move) = self.take_move(first_slot) else { return };
            swap_buffer.clear();
            swap_buffer.extend_from_slice(self.get_block(first_slot));
            while let Some(next_move) = self.take_move(block_move.source) {
                self.copy_block(block_move);
                block_move = next_move;
            }
            self.get_block(block_move.destination).copy_from_slice(swap_buffer);
        }
    }

    /// Removes and returns the move that fills `slot`. Prefetches its source block and that slot's table entry.
    ///
    /// # Safety
    /// No other thread accesses the table entry of `slot`.
    unsafe fn take_move(&self, slot: usize) -> Option<BlockMove> {
        // SAFETY: the caller guarantees exclusive access to this entry.
        let entry = unsafe { &mut self.source_slots.get_range_mut(slot, 1)[0] };
        let source = std::mem::replace(entry, NO_SOURCE).checked_sub(1)?;
        prefetch_element(self.source_slots.get_address(source));
        // One extra key, because a block that is not aligned to a cache line spans one more line.
        prefetch_range(self.keys.get_address(source * self.block_len), self.block_len + 1);
        Some(BlockMove { source, destination: slot })
    }

    /// # Safety
    /// No other thread accesses either slot of `block_move`.
    unsafe fn copy_block(&self, block_move: BlockMove) {
        // SAFETY: the caller guarantees exclusive access to both slots, and the slots of a move differ.
        unsafe { self.get_block(block_move.destination).copy_from_slice(self.get_block(block_move.source)) }
    }

    /// # Safety
    /// No other reference to the keys of `slot` may be used while the result is live.
    #[expect(clippy::mut_from_ref, reason = "the caller guarantees exclusive access")]
    unsafe fn get_block(&self, slot: usize) -> &mut [W] {
        // SAFETY: the caller guarantees exclusive access to this slot.
        unsafe { self.keys.get_range_mut(slot * self.block_len, self.block_len) }
    }
}
