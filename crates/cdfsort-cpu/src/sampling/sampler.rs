//! Draws and sorts the sample of a node.

use crate::base_case::LeafSorter;
use crate::context::{Node, SortContext};
use crate::kernels::{KeyRange, Word};
use cdfsort_model::sample;

/// The number of sample indices that are computed before their keys are loaded.
const INDICES_PER_BATCH: usize = 64;

/// Samples one node into the front of a thread's arena.
pub(crate) struct Sampler<'a, 'keys, W: Word> {
    pub context: &'a SortContext<'a, W>,
    pub node: &'a Node<'keys, W>,
    pub arena: &'a mut [W],
    /// The number of threads that may scan the node.
    pub thread_count: usize,
}

impl<W: Word> Sampler<'_, '_, W> {
    /// Returns a stratified sample of at most `requested_len` keys.
    pub fn draw_unsorted(&mut self, requested_len: usize) -> &mut [W] {
        self.draw_groups::<1>(requested_len).as_flattened_mut()
    }

    /// Returns a stratified sample of at most `requested_len` groups of `LEN` adjacent keys. A group costs about as
    /// much as a single key. The node and half of the arena must each hold a group.
    pub fn draw_groups<const LEN: usize>(&mut self, requested_len: usize) -> &mut [[W; LEN]] {
        let Node { keys, offset, recursion_state } = self.node;
        let keys = keys.as_chunks::<LEN>().0;
        // The other half of the arena is the buffer for sorting the sample.
        let max_len = keys.len().min(self.arena.len() / (2 * LEN));
        let sample_len = self.context.limits.choose_sample_len(max_len, requested_len, 1);
        let seed =
            sample::derive_node_seed(self.context.settings.seed, recursion_state.depth, *offset as u64);
        let sample = &mut self.arena.as_chunks_mut().0[..sample_len];
        // Most loads miss the cache. Computing the indices first lets more of them overlap.
        for (batch_index, batch) in sample.chunks_mut(INDICES_PER_BATCH).enumerate() {
            let key_indices: [usize; INDICES_PER_BATCH] = std::array::from_fn(|index| {
                let sample_index = (INDICES_PER_BATCH * batch_index + index).min(sample_len - 1);
                sample::select_key_index(sample_index as u32, sample_len as u32, keys.len() as u64, seed)
                    as usize
            });
            batch.iter_mut().zip(key_indices).for_each(|(key, key_index)| *key = keys[key_index]);
        }
        sample
    }

    /// Returns the sample of [`Self::draw_unsorted`], sorted.
    pub fn draw_sorted(&mut self, requested_len: usize) -> &[W] {
        let sample_len = self.draw_unsorted(requested_len).len();
        let (sample, buffer) = self.arena.split_at_mut(sample_len);
        LeafSorter { kernels: self.context.kernels, is_guided: true }.sort(sample, &mut buffer[..sample_len]);
        sample
    }

    /// Returns the exact range of the node, from a scan of all its keys.
    pub fn scan_range(&self) -> KeyRange {
        self.context.compute_range(self.node.keys, self.thread_count)
    }
}
