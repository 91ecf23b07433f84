//! Counts keys in a direct-mapped hash table. A key whose slot holds another key is not counted.

use crate::prefetch::prefetch_ahead;
use crate::vector::{MAX_LANES, Vector};
use cdfsort_model::{Codec, Key};

/// The number of keys that pass through each step of [`extract_hashed`] together.
const BATCH_LEN: usize = 128;
/// The number of keys or registers that one iteration handles.
const UNROLL_FACTOR: usize = 4;

/// Maps keys to slots by multiplicative hashing of their 32-bit halves.
#[derive(Clone, Copy)]
pub(crate) struct SlotHash {
    /// One odd multiplier for each half.
    multipliers: u64,
    /// In `1..32`.
    shift: u32,
}

impl SlotHash {
    /// `slot_count` is a power of two above 1. Each `depth` has its own hash, so that keys that collide in one pass
    /// are separated in the next.
    pub fn new(slot_count: u32, depth: u32) -> Self {
        assert!(slot_count > 1 && slot_count.is_power_of_two());
        let [low, high] = [0x9e37_79b1u32, 0x85eb_ca6b].map(|base| u64::from(base.wrapping_pow(depth + 1)));
        Self { multipliers: high << 32 | low, shift: u32::BITS - slot_count.ilog2() }
    }

    pub fn slot_count(self) -> usize {
        1 << (u32::BITS - self.shift)
    }

    #[inline(always)]
    pub fn compute_slot(self, key: impl Key) -> usize {
        let multiply_half =
            |shift: u32| ((key.to_word() >> shift) as u32).wrapping_mul((self.multipliers >> shift) as u32);
        (multiply_half(0).wrapping_add(multiply_half(32)) >> self.shift) as usize
    }

    /// [`Self::compute_slot`] for each lane.
    #[inline(always)]
    fn compute_slots<V: Vector>(self, keys: V) -> V {
        // SAFETY: `keys` exists, which proves that the processor supports its instruction set.
        unsafe {
            let mut products = keys.multiply_halves(V::splat(self.multipliers));
            if const { size_of::<V::Word>() == 8 } {
                products = products.add(products.shift_right(V::splat(32))).and(V::splat(u32::MAX.into()));
            }
            products.shift_right(V::splat(self.shift.into()))
        }
    }
}

/// Counts the `keys` that `table` holds, moves the others to the front, and returns their number. Each entry of `table`
/// is a key and its count.
///
/// Each step is its own loop over a batch, so that no load waits for the address of a store that depends on the table.
///
/// # Safety
/// The processor supports the instruction set of `V`, and `table` has `hash.slot_count()` entries.
#[inline(always)]
pub(super) unsafe fn extract_hashed<V: Vector>(
    keys: &mut [V::Word],
    table: &mut [[V::Word; 2]],
    hash: SlotHash,
    _codec: &Codec,
) -> usize {
    let zero = V::Word::from_word(0);
    let batches_end = keys.len() / BATCH_LEN * BATCH_LEN;
    let slots = &mut [zero; BATCH_LEN];
    // The key in each slot, and then all ones where that is the key of the batch.
    let matches = &mut [zero; BATCH_LEN];
    let mut discarded = [zero; MAX_LANES];
    let discarded_end = discarded.as_mut_ptr_range().end;
    let mut kept_count = 0;
    for batch_start in (0..batches_end).step_by(BATCH_LEN) {
        // SAFETY: the batch lies within `keys`, and is a whole number of groups of registers. Each slot is below
        // `hash.slot_count()`. `kept_count` is at most the index of the row that is being stored, so that store
        // overwrites only keys that have been loaded. `discarded` holds any register.
        unsafe {
            let keys = keys.as_mut_ptr();
            let batch = keys.add(batch_start);
            for start in (0..BATCH_LEN).step_by(V::LANES) {
                prefetch_ahead(batch.add(start));
                hash.compute_slots(V::load(batch.add(start))).store(slots.as_mut_ptr().add(start));
            }
            for (slot, slot_key) in slots.iter().zip(&mut *matches) {
                // A volatile load keeps the compiler from packing the keys into a register one by one.
                *slot_key = table.as_ptr().add(slot.to_word() as usize).cast::<V::Word>().read_volatile();
            }
            let biased_zero = V::splat(V::BIAS);
            for group_start in (0..BATCH_LEN).step_by(UNROLL_FACTOR * V::LANES) {
                let mut rows = [(biased_zero, biased_zero); UNROLL_FACTOR];
                for (index, (row, is_match)) in rows.iter_mut().enumerate() {
                    let address = matches.as_mut_ptr().add(group_start + index * V::LANES);
                    *row = V::load(batch.add(group_start + index * V::LANES));
                    *is_match = row.compare_equal(V::load(address));
                    is_match.store(address);
                }
                for (row, is_match) in rows {
                    kept_count += row.store_partitioned(
                        is_match.xor(biased_zero),
                        biased_zero,
                        keys.add(kept_count),
                        discarded_end,
                    );
                }
            }
            for (slot, is_match) in slots.iter().zip(&*matches) {
                let count = &mut table.get_unchecked_mut(slot.to_word() as usize)[1];
                *count = V::Word::from_word(count.to_word().wrapping_sub(is_match.to_word()));
            }
        }
    }
    for index in batches_end..keys.len() {
        let key = keys[index];
        let [slot_key, count] = &mut table[hash.compute_slot(key)];
        *count = V::Word::from_word(count.to_word() + u64::from(*slot_key == key));
        keys[kept_count] = key;
        kept_count += usize::from(*slot_key != key);
    }
    kept_count
}
