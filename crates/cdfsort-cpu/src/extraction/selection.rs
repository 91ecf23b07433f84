//! Decides from a sample whether a node has frequent keys, the steps of its CDF, that are worth counting.

use super::slot_table::SlotTable;
use crate::kernels::{MAX_COMPARED_KEYS, SlotHash, Word};
use crate::sampling::Sampler;
use crate::tuning::{MAX_COUNTED_SLOTS, MAX_MERGE_THREADS, MAX_OUT_OF_PLACE_BYTES};

/// The number of adjacent keys that the sample for a table takes together.
const GROUP_LEN: usize = 4;
/// A shorter node does not amortise a table.
const MIN_HASHED_LEN: usize = 4096;

/// The keys of a node that are counted instead of partitioned.
pub(crate) enum FrequentKeys<W> {
    /// At most [`MAX_COMPARED_KEYS`] distinct keys, ascending. Every key of the node is compared with each of them.
    Compared(Vec<W>),
    /// The keys of the [`SlotTable`] in the first arena.
    Hashed(SlotHash),
}

/// How often the keys of a sorted sample repeat.
pub(crate) struct Repeats<W> {
    sample_len: usize,
    distinct_count: usize,
    /// The numbers of keys that occur exactly once and exactly twice.
    singleton_count: usize,
    doubleton_count: usize,
    /// The keys that are worth a comparison with every key of the node, ascending.
    compared_keys: Vec<W>,
    /// The fraction of the sample that consists of `compared_keys`.
    compared_fraction: f32,
}

impl<W: Word> Repeats<W> {
    /// Returns `None` if `sorted_sample` has too few repeats for any counting to pay.
    pub fn from_sample(sorted_sample: &[W], lane_count: usize) -> Option<Self> {
        let sample_len = sorted_sample.len();
        let duplicate_count = sorted_sample.iter().zip(&sorted_sample[1..]).filter(|(a, b)| a == b).count();
        if duplicate_count < (sample_len / 16).max(4) {
            return None;
        }
        let iter_runs = || sorted_sample.chunk_by(W::eq);
        let (mut singleton_count, mut doubleton_count) = (0, 0);
        for run in iter_runs() {
            singleton_count += usize::from(run.len() == 1);
            doubleton_count += usize::from(run.len() == 2);
        }
        let distinct_count = sample_len - duplicate_count;
        // Beyond four keys for each lane, the comparisons cost more than hashing.
        let max_key_count = (4 * lane_count).min(MAX_COMPARED_KEYS);
        let has_every_key = distinct_count <= max_key_count && singleton_count <= distinct_count / 4;
        let min_run_len = if has_every_key { 1 } else { sample_len.div_ceil(max_key_count).max(3) };
        let mut compared_keys = Vec::new();
        let mut compared_count = 0;
        for run in iter_runs().filter(|run| run.len() >= min_run_len) {
            compared_keys.push(run[0]);
            compared_count += run.len();
        }
        let compared_fraction = compared_count as f32 / sample_len as f32;
        Some(Self {
            sample_len,
            distinct_count,
            singleton_count,
            doubleton_count,
            compared_keys,
            compared_fraction,
        })
    }

    /// Returns the keys to compare, if they make up at least `min_fraction` of the sample.
    pub fn select_compared(&self, min_fraction: f32) -> Option<FrequentKeys<W>> {
        (self.compared_fraction >= min_fraction).then(|| FrequentKeys::Compared(self.compared_keys.clone()))
    }

    /// Fills a table in the arena from a larger sample, and returns it if it holds enough of the node's keys.
    pub fn select_hashed(&self, sampler: &mut Sampler<W>) -> Option<FrequentKeys<W>> {
        let key_count = sampler.node.keys.len();
        // The fraction at which the partition passes that are saved cost as much as the table.
        let is_in_cache = size_of_val(sampler.node.keys) <= MAX_OUT_OF_PLACE_BYTES;
        let min_fraction = match (is_in_cache, size_of::<W>()) {
            (true, 4) => 0.6,
            (true, _) => 0.5,
            (false, 4) => 0.3,
            (false, _) => 0.25,
        };
        let min_fraction = adjust_for_threads(min_fraction, sampler.thread_count);
        // Chao's estimate of the node's distinct keys.
        let distinct_count =
            self.distinct_count + self.singleton_count.pow(2) / (2 * self.doubleton_count + 1);
        let max_slot_count = MAX_COUNTED_SLOTS.min(key_count / 8).min(sampler.arena.len() / 4);
        let slot_count: usize = 1 << (8 * distinct_count).min(max_slot_count).max(2).ilog2();
        // The Good-Turing estimate of the fraction of the node whose keys are in the sample.
        let sampled_fraction = 1.0 - self.singleton_count as f32 / self.sample_len as f32;
        let sample_len = (16 * distinct_count).min(key_count / 24);
        let can_hold_all = 2 * distinct_count <= slot_count.min(sample_len);
        let is_promising = can_hold_all || sampled_fraction >= min_fraction;
        if !is_promising || key_count < MIN_HASHED_LEN || u32::try_from(key_count).is_err() {
            return None;
        }

        let hash = SlotHash::new(slot_count as u32, sampler.node.recursion_state.depth);
        // The sample follows the table in the arena.
        let (table_words, arena) = sampler.arena.split_at_mut(2 * slot_count);
        let mut sampler = Sampler { arena, ..*sampler };
        let groups = &*sampler.draw_groups::<GROUP_LEN>(sample_len / GROUP_LEN);
        let mut table = SlotTable::from_arena(hash, table_words);
        table.reset(|_| W::zeroed());
        // One group in eight tests the table before it votes.
        groups.chunks(8).for_each(|groups| table.vote(groups[1..].as_flattened()));
        let test_keys = groups.iter().step_by(8).flatten();
        let hit_count = test_keys.clone().filter(|&&key| table.contains(key)).count();
        groups.iter().step_by(8).for_each(|group| table.vote(group));
        (hit_count as f32 > min_fraction * test_keys.count() as f32).then_some(FrequentKeys::Hashed(hash))
    }
}

/// One thread moves the keys that are not counted, so with many threads there must be few of them.
pub(crate) fn adjust_for_threads(min_fraction: f32, thread_count: usize) -> f32 {
    if thread_count > MAX_MERGE_THREADS { min_fraction.max(0.75) } else { min_fraction }
}
