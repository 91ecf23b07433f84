//! The routes that sort a node without a partition pass over all of its keys. Each may leave a shorter remainder.

use super::Worker;
use crate::context::Node;
use crate::counting_sort::dense;
use crate::error::Result;
use crate::extraction::selection::FrequentKeys;
use crate::extraction::{counting, merge, nearly_sorted};
use crate::kernels::Word;
use crate::monotone::sort_if_monotone;
use crate::scheduler;
use crate::tree::Grid;
use crate::tuning::MAX_MERGE_THREADS;
use cdfsort_model::Stage;
use std::ops::Range;

// After an error in the remainder, each route still writes back the keys that it has only counted.
impl<W: Word> Worker<'_, W> {
    /// Sorts `node` and returns true if it is monotone, or sorted except for a few keys.
    pub(super) fn sort_if_nearly_sorted(
        &mut self,
        node: &mut Node<W>,
        arenas: &mut [&mut [W]],
    ) -> Result<bool> {
        let kernels = &self.context.kernels;
        let key_count = node.keys.len();
        let sorted_len = sort_if_monotone(kernels, node.keys, arenas.len());
        if sorted_len == key_count {
            return Ok(true);
        }
        if arenas.len() > MAX_MERGE_THREADS {
            return Ok(false);
        }
        let Some(kept_len) = nearly_sorted::extract_displaced_keys(kernels, node.keys, sorted_len, arenas[0])
        else {
            return Ok(false);
        };
        self.recorder.end_stage(Stage::Partition);
        self.sort_remainder(node, kept_len..key_count, arenas)?;
        let displaced_keys = &mut arenas[0][..key_count - kept_len];
        displaced_keys.copy_from_slice(&node.keys[kept_len..]);
        merge::merge_keys(kernels, node.keys, displaced_keys);
        Ok(true)
    }

    /// Counts the keys of `node` that lie on `grid`, and sorts the others.
    pub(super) fn sort_dense(
        &mut self,
        node: &mut Node<W>,
        grid: Grid,
        arenas: &mut [&mut [W]],
    ) -> Result<()> {
        let kernels = &self.context.kernels;
        let thread_count = arenas.len();
        let (outlier_count, histogram) =
            dense::count_keys(kernels, grid, &mut self.trainer.tree, node.keys, arenas);
        if outlier_count == 0 {
            dense::write_keys(kernels, grid, histogram, node.keys, thread_count);
            return Ok(());
        }
        // The sort of the outliers overwrites the arenas.
        let histogram = histogram.to_vec();
        self.recorder.end_stage(Stage::Leaves);
        let result = self.sort_remainder(node, 0..outlier_count, arenas);
        let low_count = node.keys[..outlier_count].partition_point(|&key| kernels.encode(key) < grid.min);
        let core_end = node.keys.len() - (outlier_count - low_count);
        node.keys.copy_within(low_count..outlier_count, core_end);
        dense::write_keys(kernels, grid, &histogram, &mut node.keys[low_count..core_end], thread_count);
        result
    }

    /// Counts the copies of `frequent_keys` in `node`, and sorts its other keys.
    pub(super) fn sort_with_frequent_keys(
        &mut self,
        node: &mut Node<W>,
        frequent_keys: &FrequentKeys<W>,
        arenas: &mut [&mut [W]],
    ) -> Result<()> {
        let kernels = &self.context.kernels;
        let (kept_len, runs) = counting::extract_keys(kernels, frequent_keys, node.keys, arenas);
        self.recorder.end_stage(Stage::Partition);
        let result = self.sort_remainder(node, 0..kept_len, arenas);
        merge::merge_runs(kernels, node.keys, kept_len, &runs, arenas.len());
        result
    }

    /// Sorts the keys of `node` that a route has left in `range`.
    fn sort_remainder(
        &mut self,
        node: &mut Node<W>,
        range: Range<usize>,
        arenas: &mut [&mut [W]],
    ) -> Result<()> {
        if range.len() <= 1 {
            return Ok(());
        }
        let key_count = node.keys.len();
        let mut recursion_state = node.recursion_state;
        if range.len() <= key_count - key_count.div_ceil(8) {
            // The lengths fall geometrically, which bounds the recursion without using up the plan's passes.
            recursion_state.depth += 1;
        } else {
            recursion_state = recursion_state.for_child(&self.context.limits, key_count, range.len());
        }
        let remainder =
            Node { offset: node.offset + range.start, keys: &mut node.keys[range], recursion_state };
        scheduler::sort_with_worker(self, vec![remainder], arenas)
    }
}
