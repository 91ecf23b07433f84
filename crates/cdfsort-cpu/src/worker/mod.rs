//! One thread's depth-first traversal of the recursion tree: train, partition, and recurse or sort the leaves.

mod remainder_routes;

use crate::context::{Node, SortContext};
use crate::error::Result;
use crate::kernels::Word;
use crate::partition::in_place;
use crate::partition::out_of_place::{self, BucketTable};
use crate::prefetch::CACHE_LINE_BYTES;
use crate::recorder::Recorder;
use crate::sampling::{Route, Trainer};
use cdfsort_model::plan::SplitStrategy;
use cdfsort_model::{Report, Stage};

/// The number of nodes that are counted exactly after a bucket has exceeded its predicted capacity. Adjacent nodes
/// have similar distributions, so their predictions are likely to fail too.
const PREDICTION_BACKOFF_NODES: u32 = 4;

/// The per-thread state of a sort.
pub(crate) struct Worker<'a, W: Word> {
    pub context: &'a SortContext<'a, W>,
    trainer: Trainer,
    /// Created on first use, because that takes as long as counting a few thousand keys.
    bucket_table: Option<BucketTable>,
    /// The number of out-of-place nodes to count exactly before capacities are predicted again.
    remaining_backoff: u32,
    pub recorder: Recorder,
}

impl<'a, W: Word> Worker<'a, W> {
    pub fn new(context: &'a SortContext<'a, W>) -> Self {
        // Created first: a call that can unwind after `Trainer::new` makes the compiler copy the tree's 12 KB.
        let recorder = Recorder::new(context.settings.time_stages);
        Self { context, trainer: Trainer::new(), bucket_table: None, remaining_backoff: 0, recorder }
    }

    /// Takes the report. It borrows `self`, because moving a worker would copy its tables.
    pub fn take_report(&mut self) -> Report {
        std::mem::take(&mut self.recorder.report)
    }

    /// Sorts each node of `stack` on this thread, starting with the last.
    pub fn sort_nodes(&mut self, mut stack: Vec<Node<W>>, arena: &mut [W]) -> Result<()> {
        while let Some(node) = stack.pop() {
            let key_count = node.keys.len();
            if key_count <= self.context.max_leaf_len {
                self.sort_leaf(node.keys, arena);
                self.recorder.end_stage(Stage::Leaves);
                continue;
            }
            let first_child = stack.len();
            if out_of_place::can_partition(key_count, size_of::<W>(), arena.len()) {
                self.partition_out_of_place(node, arena, &mut stack)?;
            } else {
                self.partition_in_place(node, &mut [arena], &mut stack)?;
            }
            // Pop the children in ascending address order, which the hardware prefetcher follows.
            stack[first_child..].reverse();
        }
        Ok(())
    }

    fn sort_leaf(&mut self, keys: &mut [W], arena: &mut [W]) {
        let used_full_network = self.context.leaf_sorter.sort(keys, &mut arena[..keys.len()]);
        self.recorder.record_leaf(keys.len(), used_full_network);
    }

    /// Fits a model to `node`. If the node then needs a partition pass, returns whether its sample was uniform. On any
    /// other route, the node is sorted here.
    fn train_or_sort(&mut self, node: &mut Node<W>, arenas: &mut [&mut [W]]) -> Result<Option<bool>> {
        if !self.sort_if_nearly_sorted(node, arenas)? {
            let thread_count = arenas.len();
            let route = self.trainer.fit_node(self.context, node, arenas[0], thread_count);
            if !matches!(route, Route::Leaf) {
                let report = &mut self.recorder.report;
                report.nodes += 1;
                report.knots += self.trainer.knot_count() as u64;
                report.passes = report.passes.max(node.recursion_state.depth + 1);
            }
            self.recorder.end_stage(Stage::Train);
            match route {
                Route::Partition { is_uniform } => return Ok(Some(is_uniform)),
                Route::Dense(grid) => self.sort_dense(node, grid, arenas)?,
                Route::Extraction(frequent_keys) => {
                    self.sort_with_frequent_keys(node, &frequent_keys, arenas)?
                }
                Route::Leaf => self.sort_leaf(node.keys, arenas[0]),
            }
        }
        self.recorder.end_stage(Stage::Leaves);
        Ok(None)
    }

    /// Returns the node for the bucket `keys`, which starts at index `start` of a parent with `parent_len` keys.
    fn create_child<'keys>(
        &mut self,
        parent: &Node<W>,
        parent_len: usize,
        start: usize,
        keys: &'keys mut [W],
    ) -> Node<'keys, W> {
        let context = self.context;
        let recursion_state = parent.recursion_state.for_child(&context.limits, parent_len, keys.len());
        let starts_fallback = parent.recursion_state.strategy == SplitStrategy::Model
            && recursion_state.strategy != SplitStrategy::Model;
        // A leaf or a sorted bucket is never partitioned, so it does not reach the fallback.
        if starts_fallback && keys.len() > context.max_leaf_len && !context.kernels.is_sorted(keys) {
            self.recorder.report.rescued_keys += keys.len() as u64;
        }
        Node { keys, offset: parent.offset + start, recursion_state }
    }

    /// Partitions `node` with one thread for each arena, and appends its unsorted buckets to `children`.
    pub fn partition_in_place<'keys>(
        &mut self,
        mut node: Node<'keys, W>,
        arenas: &mut [&mut [W]],
        children: &mut Vec<Node<'keys, W>>,
    ) -> Result<()> {
        if self.train_or_sort(&mut node, arenas)?.is_none() {
            return Ok(());
        }
        let key_count = node.keys.len();
        let mut remaining_keys = std::mem::take(&mut node.keys);
        let buckets = in_place::partition_keys(
            &self.context.kernels,
            self.trainer.as_classifier(),
            remaining_keys,
            arenas,
        )?;
        for bucket in buckets {
            let (keys, tail) = remaining_keys.split_at_mut(bucket.range.len());
            remaining_keys = tail;
            if keys.len() > 1 && !bucket.is_constant {
                children.push(self.create_child(&node, key_count, bucket.range.start, keys));
            }
        }
        self.recorder.end_stage(Stage::Partition);
        Ok(())
    }

    /// Partitions `node` into `arena`, and sorts each leaf from there back into the node. Longer buckets are
    /// copied back and appended to `children`.
    fn partition_out_of_place<'keys>(
        &mut self,
        mut node: Node<'keys, W>,
        arena: &mut [W],
        children: &mut Vec<Node<'keys, W>>,
    ) -> Result<()> {
        let Some(is_uniform) = self.train_or_sort(&mut node, &mut [arena])? else { return Ok(()) };
        self.scatter_to_arena(node.keys, arena, is_uniform);
        self.recorder.end_stage(Stage::Partition);

        let window_len = self.context.kernels.window_len();
        let max_leaf_len = self.context.max_leaf_len.max(window_len);
        let key_count = node.keys.len();
        let mut remaining_keys = std::mem::take(&mut node.keys);
        let mut oversized_buckets = Vec::new();
        let bucket_table = self.bucket_table.as_ref().expect("the scatter has created the table");
        let mut ranges = bucket_table.iter_ranges().filter(|range| !range.is_empty()).peekable();
        while let Some(mut range) = ranges.next() {
            // Contiguous buckets that fit one window together are sorted as one leaf.
            while let Some(next) =
                ranges.next_if(|next| next.start == range.end && next.end - range.start <= window_len)
            {
                range.end = next.end;
            }
            let start = key_count - remaining_keys.len();
            let source = &mut arena[range];
            let (destination, tail) = remaining_keys.split_at_mut(source.len());
            remaining_keys = tail;
            if source.len() <= max_leaf_len {
                let used_full_network = self.context.leaf_sorter.sort_into(source, destination);
                self.recorder.record_leaf(source.len(), used_full_network);
            } else {
                destination.copy_from_slice(source);
                oversized_buckets.push((start, destination));
            }
        }
        drop(ranges);
        for (start, keys) in oversized_buckets {
            children.push(self.create_child(&node, key_count, start, keys));
        }
        self.recorder.end_stage(Stage::Leaves);
        Ok(())
    }

    /// Scatters `keys` to their buckets in `arena`: into regions of predicted capacity if the sample was uniform,
    /// and otherwise after counting them.
    fn scatter_to_arena(&mut self, keys: &[W], arena: &mut [W], is_uniform: bool) {
        let SortContext { kernels, limits, .. } = self.context;
        let classifier = self.trainer.as_classifier();
        let bucket_count = classifier.bucket_count();
        // A model that passes the uniformity test may still underestimate a bucket by a factor of 1.5.
        let min_capacity =
            limits.estimate_bucket_capacity(1.5 * keys.len() as f64 / bucket_count as f64, 1.0);
        // An odd number of cache lines spreads the regions over the cache sets.
        let keys_per_line = CACHE_LINE_BYTES / size_of::<W>();
        let capacity = ((min_capacity / keys_per_line) | 1) * keys_per_line;

        let bucket_table = self.bucket_table.get_or_insert_with(BucketTable::new);
        let can_predict = is_uniform
            && self.remaining_backoff == 0
            && out_of_place::can_fit_regions(keys.len(), bucket_count, capacity, arena.len());
        if can_predict {
            let has_overflowed = bucket_table.scatter_predicted(kernels, classifier, keys, arena, capacity);
            if has_overflowed {
                self.recorder.report.overflows += 1;
                self.recorder.report.overflowed_keys += keys.len() as u64;
                self.remaining_backoff = PREDICTION_BACKOFF_NODES;
            }
        } else {
            bucket_table.scatter_counted(kernels, classifier, keys, arena);
            self.remaining_backoff = if bucket_table.find_max_bucket_len() > capacity {
                PREDICTION_BACKOFF_NODES
            } else {
                self.remaining_backoff.saturating_sub(1)
            };
        }
    }
}
