//! Per-thread scratch memory.

use crate::error::Result;
use crate::kernels::Word;
use crate::parallel::choose_thread_count;
use crate::partition::{in_place, out_of_place};
use crate::scratch::ScratchBuffer;
use crate::tuning::{MAX_ARENA_BYTES, MAX_FANOUT};

/// One arena for each thread of a sort. Apart from rounding, they take at most 1.5 times the size of the keys.
#[derive(Default)]
pub(crate) struct Arenas(ScratchBuffer);

impl Arenas {
    /// Returns the thread count for `key_count` keys, and the length of each arena in words.
    fn compute_layout(key_count: usize, word_bytes: usize) -> (usize, usize) {
        let thread_count = choose_thread_count(key_count);
        let mut arena_len = (key_count / thread_count).clamp(1, MAX_ARENA_BYTES / word_bytes);
        if out_of_place::can_partition(key_count, word_bytes, arena_len) {
            // The pass stores a bucket index for each key, to classify it only once.
            arena_len += (key_count * size_of::<u16>()).div_ceil(word_bytes);
        }
        (thread_count, arena_len.next_multiple_of(64))
    }

    /// Returns the peak memory of a sort of `key_count` keys: the arenas, and the in-place pass's block tables.
    pub fn compute_peak_bytes(key_count: usize, word_bytes: usize) -> usize {
        let (thread_count, arena_len) = Self::compute_layout(key_count, word_bytes);
        let block_count = if out_of_place::can_partition(key_count, word_bytes, arena_len) {
            0
        } else {
            key_count / in_place::compute_block_len(word_bytes, arena_len, MAX_FANOUT)
        };
        thread_count * arena_len * word_bytes + block_count * in_place::METADATA_BYTES_PER_BLOCK
    }

    /// Allocates the arenas for `key_count` keys.
    pub fn reserve(&mut self, key_count: usize, word_bytes: usize) -> Result<()> {
        let (thread_count, arena_len) = Self::compute_layout(key_count, word_bytes);
        self.0.reserve(thread_count * arena_len * word_bytes)
    }

    /// Returns one arena for each thread that `key_count` keys use, and allocates them if necessary.
    pub fn get_slices<W: Word>(&mut self, key_count: usize) -> Result<Vec<&mut [W]>> {
        let (thread_count, arena_len) = Self::compute_layout(key_count, size_of::<W>());
        Ok(self.0.get_slice(thread_count * arena_len)?.chunks_mut(arena_len).collect())
    }
}
