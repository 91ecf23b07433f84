//! Merges the indices of a leading run with those of the keys after it, the tail. On a tie, the run's key is first.
//!
//! The merge is in place. The run's indices are generated, and the output trails the tail's next index by the number
//! of the run's remaining keys, so it overwrites no unread index.

use super::leading_run::{LeadingRun, RunCursor};
use crate::prefetch::prefetch_element;
use crate::unsigned_slice::{UnsignedSlice, match_width};
use cdfsort_model::{Codec, Key};
use std::hint::select_unpredictable;

/// With this many keys of the run for each key of the tail, searching the run costs less than encoding all of it.
const MIN_SEARCH_RATIO: usize = 12;
/// How many searches ahead a key of the tail is prefetched.
const PREFETCH_DISTANCE: usize = 8;
/// The number of keys of either side that are encoded together.
const BLOCK_LEN: usize = 128;

/// Fills `indices` with the permutation that sorts `keys` stably. On entry, `indices[run.len..]` holds that of the keys
/// after the run, relative to their start.
pub(crate) fn merge_indices(run: LeadingRun, keys: UnsignedSlice, codec: Codec, indices: &mut [u64]) {
    indices[run.len..].iter_mut().for_each(|index| *index += run.len as u64);
    match_width!(UnsignedSlice, keys, |keys| {
        let cursor = RunCursor::new(run, keys, &codec);
        Merge { keys, codec: &codec, cursor, run_len: run.len, next: run.len, indices }.run()
    });
}

struct Merge<'a, K> {
    keys: &'a [K],
    codec: &'a Codec,
    cursor: RunCursor<'a, K>,
    run_len: usize,
    indices: &'a mut [u64],
    /// The position in `indices` of the tail's next unread index.
    next: usize,
}

impl<K: Key> Merge<'_, K> {
    fn run(mut self) {
        let key_count = self.keys.len();
        if self.next < key_count {
            // Keys of either side that precede all of the other side need no comparison.
            self.take_run_until(self.get_word(self.indices[self.next]), self.run_len);
        }
        if self.cursor.rank < self.run_len {
            let run_word = self.cursor.get_word(self.cursor.rank);
            self.take_tail(
                self.indices[self.next..].partition_point(|&index| self.get_word(index) < run_word),
            );
        }
        let keys_per_tail_key = (self.run_len - self.cursor.rank) / (key_count - self.next).max(1);
        if keys_per_tail_key < MIN_SEARCH_RATIO {
            self.merge_blocks();
        }
        while self.next < key_count && self.cursor.rank < self.run_len {
            self.take_run_until(self.get_word(self.indices[self.next]), 2 * keys_per_tail_key);
            self.indices[self.get_output_len()] = self.indices[self.next];
            self.next += 1;
        }
        let output_len = self.get_output_len();
        self.cursor.write_indices(&mut self.indices[output_len..self.next]);
    }

    #[inline(always)]
    fn get_word(&self, index: u64) -> u64 {
        self.codec.encode(self.keys[index as usize].to_word())
    }

    /// The number of indices that have been taken from both sides.
    fn get_output_len(&self) -> usize {
        self.cursor.rank + self.next - self.run_len
    }

    fn take_tail(&mut self, count: usize) {
        let output_len = self.get_output_len();
        self.indices.copy_within(self.next..self.next + count, output_len);
        self.next += count;
    }

    /// Outputs the run's keys up to `word`. It searches in steps of `stride`, and then by bisection.
    fn take_run_until(&mut self, word: u64, stride: usize) {
        if let Some(&index) = self.indices.get(self.next + PREFETCH_DISTANCE) {
            prefetch_element(self.keys.as_ptr().wrapping_add(index as usize));
        }
        let mut end = self.cursor.rank;
        while end + stride < self.run_len && self.cursor.get_word(end + stride) <= word {
            end += stride + 1;
        }
        let mut len = stride.min(self.run_len - end);
        while len > 0 {
            end += select_unpredictable(self.cursor.get_word(end + len / 2) <= word, len.div_ceil(2), 0);
            len /= 2;
        }
        self.cursor.prefetch_keys(end - self.cursor.rank);
        let output_len = self.get_output_len();
        self.cursor.write_indices(&mut self.indices[output_len..][..end - self.cursor.rank]);
    }

    /// Merges until one side is exhausted, and then outputs what remains in the other side's block.
    fn merge_blocks(&mut self) {
        let mut output_len = self.get_output_len();
        let (run, tail) = &mut (Block::EMPTY, Block::EMPTY);
        loop {
            if run.is_empty() {
                (run.start, run.end) = (0, BLOCK_LEN.min(self.run_len - self.cursor.rank));
                self.cursor.write_indices(&mut run.indices[..run.end]);
                self.encode_block(run);
            }
            if tail.is_empty() {
                (tail.start, tail.end) = (0, BLOCK_LEN.min(self.keys.len() - self.next));
                tail.indices[..tail.end].copy_from_slice(&self.indices[self.next..][..tail.end]);
                self.next += tail.end;
                self.encode_block(tail);
            }
            if run.is_empty() || tail.is_empty() {
                let rest = if run.is_empty() { tail } else { run };
                return self.indices[output_len..][..rest.end - rest.start]
                    .copy_from_slice(&rest.indices[rest.start..rest.end]);
            }
            output_len += merge_until_empty(run, tail, &mut self.indices[output_len..]);
        }
    }

    fn encode_block(&self, block: &mut Block) {
        block
            .words
            .iter_mut()
            .zip(&block.indices[..block.end])
            .for_each(|(word, &index)| *word = self.get_word(index));
    }
}

/// Consecutive keys of one side. Encoding them in advance takes their loads out of the merge's dependency chain.
struct Block {
    /// One more than `indices`, because the merge loads one word ahead.
    words: [u64; BLOCK_LEN + 1],
    indices: [u64; BLOCK_LEN],
    /// The keys `start..end` have not been merged yet.
    start: usize,
    end: usize,
}

impl Block {
    const EMPTY: Self = Self { words: [0; _], indices: [0; _], start: 0, end: 0 };

    fn is_empty(&self) -> bool {
        self.start == self.end
    }
}

/// Merges two blocks into `output` until one of them is empty, and returns the number of indices written.
fn merge_until_empty(run: &mut Block, tail: &mut Block, output: &mut [u64]) -> usize {
    let (mut run_start, mut tail_start) = (run.start, tail.start);
    let (run_end, tail_end) = (run.end.min(BLOCK_LEN), tail.end.min(BLOCK_LEN));
    let (mut run_word, mut tail_word) = (run.words[run_start], tail.words[tail_start]);
    let mut output_len = 0;
    while run_start < run_end && tail_start < tail_end {
        let is_from_run = run_word <= tail_word;
        output[output_len] =
            select_unpredictable(is_from_run, run.indices[run_start], tail.indices[tail_start]);
        output_len += 1;
        run_word = select_unpredictable(is_from_run, run.words[run_start + 1], run_word);
        tail_word = select_unpredictable(is_from_run, tail_word, tail.words[tail_start + 1]);
        run_start += usize::from(is_from_run);
        tail_start += usize::from(!is_from_run);
    }
    (run.start, tail.start) = (run_start, tail_start);
    output_len
}
