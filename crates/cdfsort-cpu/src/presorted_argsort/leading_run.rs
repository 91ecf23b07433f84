//! Finds the monotone run at the start of the keys, and generates its indices in stable order.

use crate::kernels::{InstructionSet, Kernels};
use crate::prefetch::{CACHE_LINE_BYTES, SCAN_DISTANCE_BYTES, prefetch_ahead, prefetch_behind};
use crate::unsigned_slice::{UnsignedSlice, match_width};
use cdfsort_model::{Codec, Key};
use std::ops::Range;

/// A run is used if it holds at least one key in this many. Each run costs a merge of all keys after it.
const MAX_KEYS_PER_RUN_KEY: usize = 4;
/// Shorter runs occur by chance, and save nothing.
const MIN_RUN_LEN: usize = 32;
/// The number of keys of a descending run that are tested for ties together.
const CHUNK_LEN: usize = 32;

/// The first `len` keys of a slice, which are monotone.
#[derive(Clone, Copy)]
pub(crate) struct LeadingRun {
    pub len: usize,
    is_descending: bool,
}

impl LeadingRun {
    /// Returns the leading run of `keys` in the order of `codec`, if it is long enough to use.
    pub fn find(instruction_set: InstructionSet, keys: UnsignedSlice, codec: Codec) -> Option<Self> {
        let min_len = (keys.len() / MAX_KEYS_PER_RUN_KEY).max(MIN_RUN_LEN);
        if keys.len() < min_len {
            return None;
        }
        let mut run = Self { len: find_sorted_len(instruction_set, keys, codec), is_descending: false };
        if run.len < keys.len() {
            let descending_len = find_sorted_len(instruction_set, keys, codec.to_reversed());
            if descending_len > run.len {
                run = Self { len: descending_len, is_descending: true };
            }
        }
        (run.len >= min_len).then_some(run)
    }
}

/// Returns the length of the longest sorted prefix of `keys`, which are not empty.
fn find_sorted_len(instruction_set: InstructionSet, keys: UnsignedSlice, codec: Codec) -> usize {
    // The kernels do not tie zeros or NaNs as `codec` may, so their prefix is sorted, but may not be the longest.
    let min_len = match keys {
        UnsignedSlice::U32(keys) => Kernels::new(instruction_set, codec).find_sorted_len(keys),
        UnsignedSlice::U64(keys) => Kernels::new(instruction_set, codec).find_sorted_len(keys),
        _ => 1,
    };
    match_width!(UnsignedSlice, keys, |keys| {
        let is_sorted =
            |pair: &&[_]| codec.encode(Key::to_word(pair[0])) <= codec.encode(Key::to_word(pair[1]));
        min_len + keys[min_len - 1..].windows(2).take_while(is_sorted).count()
    })
}

/// Generates the indices of a run's keys, in the order of a stable sort.
pub(super) struct RunCursor<'a, K> {
    keys: &'a [K],
    codec: &'a Codec,
    is_descending: bool,
    /// The number of indices generated so far.
    pub rank: usize,
    /// In a descending run, the indices of the current group of equal keys that are still to be generated.
    tied_indices: Range<usize>,
}

impl<'a, K: Key> RunCursor<'a, K> {
    pub fn new(run: LeadingRun, keys: &'a [K], codec: &'a Codec) -> Self {
        Self { keys: &keys[..run.len], codec, is_descending: run.is_descending, rank: 0, tied_indices: 0..0 }
    }

    /// Returns the encoding of key number `rank` in sorted order.
    #[inline(always)]
    pub fn get_word(&self, rank: usize) -> u64 {
        self.codec
            .encode(self.keys[if self.is_descending { self.keys.len() - 1 - rank } else { rank }].to_word())
    }

    /// Prefetches the next `key_count` keys, or a page of them, one page ahead. A search does not read keys in order, so
    /// the hardware does not.
    pub fn prefetch_keys(&self, key_count: usize) {
        let start = self.keys.as_ptr();
        for rank in (self.rank..self.rank + key_count.min(SCAN_DISTANCE_BYTES / size_of::<K>()))
            .step_by(CACHE_LINE_BYTES / size_of::<K>())
        {
            if self.is_descending {
                prefetch_behind(start.wrapping_add(self.keys.len()).wrapping_sub(rank));
            } else {
                prefetch_ahead(start.wrapping_add(rank));
            }
        }
    }

    /// Fills `indices` with the next indices.
    pub fn write_indices(&mut self, indices: &mut [u64]) {
        if !self.is_descending {
            indices.iter_mut().zip(self.rank as u64..).for_each(|(element, index)| *element = index);
            self.rank += indices.len();
            return;
        }
        for chunk in indices.chunks_mut(CHUNK_LEN) {
            let end = self.keys.len() - self.rank;
            let start = end - chunk.len();
            if self.tied_indices.is_empty() && !self.may_have_ties(&self.keys[start.saturating_sub(1)..end]) {
                chunk.iter_mut().zip(1..).for_each(|(element, offset)| *element = end as u64 - offset);
                self.rank += chunk.len();
            } else {
                chunk.fill_with(|| self.take_tied_index() as u64);
            }
        }
    }

    /// Whether two of the monotone `keys` may have the same encoding.
    #[inline(always)]
    fn may_have_ties(&self, keys: &[K]) -> bool {
        let is_equal = |(key, next_key): (&K, &K)| key.to_word() == next_key.to_word();
        let has_copies =
            keys.iter().zip(&keys[1..]).map(is_equal).fold(false, |any, is_equal| any | is_equal);
        // Only zeros and NaNs tie without having the same bits. There are none between two other keys of one sign.
        has_copies
            || self.codec.nan_threshold().is_some_and(|infinity_bits| {
                let [first, last] = [keys[0], keys[keys.len() - 1]].map(K::to_word);
                let magnitude_mask = self.codec.negative_flip();
                let is_ordinary = |bits: u64| (1..=infinity_bits).contains(&(bits & magnitude_mask));
                first ^ last > magnitude_mask || !is_ordinary(first) || !is_ordinary(last)
            })
    }

    /// Returns the next index of a descending run. Equal keys keep their input order.
    #[inline(always)]
    fn take_tied_index(&mut self) -> usize {
        if self.tied_indices.is_empty() {
            let end = self.keys.len() - self.rank;
            let word = self.get_word(self.rank);
            let is_tied = |key: &&K| self.codec.encode(key.to_word()) == word;
            self.tied_indices = end - 1 - self.keys[..end - 1].iter().rev().take_while(is_tied).count()..end;
        }
        self.rank += 1;
        self.tied_indices.start += 1;
        self.tied_indices.start - 1
    }
}
