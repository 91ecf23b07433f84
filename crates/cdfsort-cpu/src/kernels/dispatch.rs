//! Safe wrappers that check each kernel's preconditions and call it through the [`KernelTable`].

use super::copies::MAX_COMPARED_KEYS;
use super::hashing::SlotHash;
use super::instruction_set::{InstructionSet, KernelTable, Word};
use super::network::MAX_ROWS;
use super::scan::KeyRange;
use crate::tree::Tree;
use crate::tuning::Tuning;
use crate::vector::Bounds;
use cdfsort_model::Codec;

/// The kernels of one sort. Keys keep their raw bits in memory, and each kernel encodes them in registers.
#[derive(Clone, Copy)]
pub(crate) struct Kernels<W: 'static> {
    /// Comes from an [`InstructionSet`], which proves that the processor supports these kernels.
    table: &'static KernelTable<W>,
    /// Has the width of `W`, at which [`Codec`] guarantees that `encode` inverts `decode`.
    codec: Codec,
    pub tuning: &'static Tuning,
}

impl<W: Word> Kernels<W> {
    pub fn new(instruction_set: InstructionSet, codec: Codec) -> Self {
        assert!(codec.key_bits() == W::TYPE.bits());
        Self { table: W::get_kernel_table(instruction_set), codec, tuning: instruction_set.tuning }
    }

    /// Returns the kernels for the opposite order.
    pub fn to_reversed(self) -> Self {
        Self { codec: self.codec.to_reversed(), ..self }
    }

    /// Returns the kernels for the order that starts at `word`, and wraps around to the lower words.
    pub fn to_rotated(self, word: u64) -> Self {
        Self { codec: self.codec.with_offset(self.codec.offset().wrapping_sub(word)), ..self }
    }

    #[inline]
    pub fn encode(&self, key: W) -> u64 {
        self.codec.encode(key.to_word())
    }

    #[inline]
    pub fn decode(&self, word: u64) -> W {
        W::from_word(self.codec.decode(word))
    }

    pub fn lane_count(&self) -> usize {
        self.table.lane_count
    }

    pub fn is_scalar(&self) -> bool {
        self.table.lane_count == 1
    }

    /// The largest encoded key.
    pub fn max_word(&self) -> u64 {
        self.codec.max_word()
    }

    /// The length of a window: the most keys that one network sorts in registers.
    #[inline]
    pub fn window_len(&self) -> usize {
        MAX_ROWS * self.table.lane_count
    }

    /// Sorts at most one window of `keys` in place. The encoded keys must lie within `bounds`.
    #[inline]
    pub fn sort_window(&self, keys: &mut [W], bounds: Bounds) {
        let key_count = keys.len();
        assert!(key_count <= self.window_len());
        let start = keys.as_mut_ptr();
        // SAFETY: the processor supports `table`, the keys fit a window, and source may equal destination.
        unsafe { (self.table.sort_window)(start, start, key_count, bounds, &self.codec) }
    }

    /// Like [`Self::sort_window`], but out of place.
    #[inline]
    pub fn sort_window_into(&self, source: &[W], destination: &mut [W], bounds: Bounds) {
        let key_count = destination.len();
        assert!(source.len() == key_count && key_count <= self.window_len());
        // SAFETY: the processor supports `table`, and both slices have `key_count` keys, which fit a window.
        unsafe {
            (self.table.sort_window)(
                source.as_ptr(),
                destination.as_mut_ptr(),
                key_count,
                bounds,
                &self.codec,
            )
        }
    }

    /// See [`super::network::compare_exchange`].
    pub fn compare_exchange(&self, low: &mut [W], high: &mut [W], is_mirrored: bool) {
        assert!(low.len() >= high.len() && low.len().is_multiple_of(self.table.lane_count));
        // SAFETY: the processor supports `table`, and `low` consists of whole registers that cover `high`.
        unsafe { (self.table.compare_exchange)(low, high, is_mirrored, &self.codec) }
    }

    /// See [`super::scan::compute_range`].
    pub fn compute_range(&self, keys: &[W]) -> KeyRange {
        // SAFETY: the processor supports `table`.
        unsafe { (self.table.compute_range)(keys, &self.codec) }
    }

    /// See [`super::scan::fill_runs`].
    pub fn fill_runs(&self, keys: &mut [W], run_lens: &[u32], first_word: u64, step: u64) {
        // SAFETY: the processor supports `table`.
        unsafe { (self.table.fill_runs)(keys, run_lens, first_word, step, &self.codec) }
    }

    /// See [`super::scan::find_sorted_len`].
    pub fn find_sorted_len(&self, keys: &[W]) -> usize {
        // SAFETY: the processor supports `table`.
        unsafe { (self.table.find_sorted_len)(keys, &self.codec) }
    }

    pub fn is_sorted(&self, keys: &[W]) -> bool {
        self.find_sorted_len(keys) == keys.len()
    }

    /// See [`super::split::split_by_pivot`].
    pub fn split_by_pivot(&self, source: &[W], destination: &mut [W], pivot: u64) -> usize {
        assert!(source.len() == destination.len());
        if source.len() < 2 * self.table.lane_count {
            destination.copy_from_slice(source);
            self.sort_window(destination, Bounds::FULL);
            return destination.partition_point(|&key| self.encode(key) <= pivot);
        }
        // SAFETY: the processor supports `table`, `codec` has the width of `W`, and the slices have the same length
        // of at least two registers.
        unsafe { (self.table.split_by_pivot)(source, destination, pivot, &self.codec) }
    }

    /// See [`super::copies::extract_copies`].
    pub fn extract_copies(
        &self,
        keys: &mut [W],
        compared_keys: &[W],
        counts: &mut [usize; MAX_COMPARED_KEYS],
    ) -> usize {
        assert!(compared_keys.len() <= counts.len());
        // SAFETY: the processor supports `table`.
        unsafe { (self.table.extract_copies)(keys, compared_keys, counts, &self.codec) }
    }

    /// See [`super::hashing::extract_hashed`].
    pub fn extract_hashed(&self, keys: &mut [W], slots: &mut [[W; 2]], hash: SlotHash) -> usize {
        assert!(slots.len() == hash.slot_count());
        // SAFETY: the processor supports `table`, and `slots` has the length that `hash` needs.
        unsafe { (self.table.extract_hashed)(keys, slots, hash, &self.codec) }
    }

    /// See [`super::copies::fill_keys`].
    pub fn fill_keys(&self, keys: &mut [W], key: W) {
        // SAFETY: the processor supports `table`.
        unsafe { (self.table.fill_keys)(keys, key, &self.codec) }
    }

    /// See [`super::classify::classify_keys`].
    #[inline]
    pub fn classify(&self, tree: &Tree, keys: &[W], buckets: &mut [u16]) {
        assert!(keys.len() == buckets.len());
        // SAFETY: the processor supports `table`, and the slices have the same length.
        unsafe { (self.table.classify_keys)(tree, keys, buckets, &self.codec) }
    }
}
