//! The hash table in which frequent keys are elected and then counted.

use crate::kernels::{Kernels, SlotHash, Word};

/// A table at the start of an arena.
pub(super) struct SlotTable<'a, W> {
    hash: SlotHash,
    /// A key and its count, for each of the slots of `hash`.
    slots: &'a mut [[W; 2]],
}

impl<'a, W: Word> SlotTable<'a, W> {
    /// Returns the table that `arena` holds, whatever its contents.
    pub fn from_arena(hash: SlotHash, arena: &'a mut [W]) -> Self {
        Self { hash, slots: &mut arena.as_chunks_mut().0[..hash.slot_count()] }
    }

    pub fn get_key(&self, slot: usize) -> W {
        self.slots[slot][0]
    }

    pub fn get_count(&self, slot: usize) -> usize {
        self.slots[slot][1].to_word() as usize
    }

    /// Sets each slot to `get_key(slot)`, with a count of zero.
    pub fn reset(&mut self, get_key: impl Fn(usize) -> W) {
        self.slots.iter_mut().enumerate().for_each(|(slot, entry)| *entry = [get_key(slot), W::zeroed()]);
    }

    pub fn clear_counts(&mut self) {
        self.slots.iter_mut().for_each(|[_, count]| *count = W::zeroed());
    }

    /// Runs the Boyer-Moore majority vote in each slot, so that it tends to hold its most frequent key.
    pub fn vote(&mut self, sample: &[W]) {
        for &key in sample {
            let [slot_key, count] = &mut self.slots[self.hash.compute_slot(key)];
            *slot_key = std::hint::select_unpredictable(count.to_word() == 0, key, *slot_key);
            *count = W::from_word(count.to_word() + 2 * u64::from(*slot_key == key) - 1);
        }
    }

    pub fn contains(&self, key: W) -> bool {
        self.get_key(self.hash.compute_slot(key)) == key
    }

    /// Counts the `keys` that are in the table, moves the others to the front, and returns their number. No count may
    /// exceed the maximum of `W`.
    pub fn extract_keys(&mut self, kernels: &Kernels<W>, keys: &mut [W]) -> usize {
        kernels.extract_hashed(keys, self.slots, self.hash)
    }
}
