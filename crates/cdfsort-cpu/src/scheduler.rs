//! The top level of a sort: all threads partition each large node together, then take small nodes from a queue.

use crate::arenas::Arenas;
use crate::context::{Node, SortContext};
use crate::error::Result;
use crate::kernels::Word;
use crate::parallel::{choose_thread_count, map_parallel};
use crate::recorder::Recorder;
use crate::short_input::sort_single_leaf;
use crate::tuning::{MAX_SINGLE_LEAF_LEN, MIN_KEYS_PER_THREAD, MIN_PARALLEL_LEN, compute_single_leaf_limit};
use crate::worker::Worker;
use cdfsort_model::plan::Shrink;
use cdfsort_model::{Report, Stage};
use std::cmp::Reverse;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

/// Sorts `keys` in place, in the order of the context's codec.
pub(crate) fn sort_keys<W: Word>(
    context: &SortContext<W>,
    keys: &mut [W],
    arenas: &mut Arenas,
) -> Result<Report> {
    let kernels = &context.kernels;
    let mut recorder = Recorder::new(context.settings.time_stages);
    let has_default_limits = context.settings.shrink == Shrink::default();
    let can_use_std = kernels.is_scalar() && context.leaf_sorter.is_guided && has_default_limits;
    if can_use_std && keys.len() <= MAX_SINGLE_LEAF_LEN {
        // On short inputs, `sort_unstable` is about twice as fast as the scalar kernels.
        keys.iter_mut().for_each(|key| *key = W::from_word(kernels.encode(*key)));
        keys.sort_unstable();
        keys.iter_mut().for_each(|word| *word = kernels.decode(word.to_word()));
        recorder.record_leaf(keys.len(), false);
    } else if keys.len() <= compute_single_leaf_limit(&context.limits) {
        let used_full_network = sort_single_leaf(&context.leaf_sorter, keys);
        recorder.record_leaf(keys.len(), used_full_network);
    } else if keys.len() < MIN_PARALLEL_LEN && keys[0] == keys[keys.len() - 1] && kernels.is_sorted(keys) {
        // Creating a worker takes longer than the scan of a few thousand equal keys.
    } else {
        return sort_nodes(context, vec![context.create_root(keys, 0)], arenas);
    }
    recorder.end_stage(Stage::Leaves);
    Ok(recorder.report)
}

/// Sorts each of `nodes`.
pub(crate) fn sort_nodes<W: Word>(
    context: &SortContext<W>,
    nodes: Vec<Node<W>>,
    arenas: &mut Arenas,
) -> Result<Report> {
    let mut arenas = arenas.get_slices::<W>(count_keys(&nodes))?;
    let mut worker = Worker::new(context);
    sort_with_worker(&mut worker, nodes, &mut arenas)?;
    Ok(worker.take_report())
}

/// Sorts each of `nodes` with up to one thread for each arena, and records the result in `worker`.
pub(crate) fn sort_with_worker<W: Word>(
    worker: &mut Worker<W>,
    mut nodes: Vec<Node<W>>,
    arenas: &mut [&mut [W]],
) -> Result<()> {
    let key_count = count_keys(&nodes);
    let thread_count = if arenas.len() == 1 { 1 } else { choose_thread_count(key_count).min(arenas.len()) };
    if thread_count == 1 {
        return worker.sort_nodes(nodes, arenas[0]);
    }

    // A thread that sorted a longer node by itself would finish after the others have run out of work.
    let max_sequential_len = (key_count / (2 * thread_count)).max(MIN_KEYS_PER_THREAD);
    let mut small_nodes = Vec::new();
    while let Some(node) = nodes.pop() {
        if node.keys.len() > max_sequential_len {
            let node_thread_count = choose_thread_count(node.keys.len()).clamp(2, thread_count);
            worker.partition_in_place(node, &mut arenas[..node_thread_count], &mut nodes)?;
        } else {
            small_nodes.push(node);
        }
    }
    let report = sort_small_nodes(worker.context, small_nodes, &mut arenas[..thread_count])?;
    worker.recorder.merge_report(&report);
    Ok(())
}

fn count_keys<W>(nodes: &[Node<W>]) -> usize {
    nodes.iter().map(|node| node.keys.len()).sum()
}

/// Sorts each of `nodes` sequentially, with up to one thread for each arena.
fn sort_small_nodes<W: Word>(
    context: &SortContext<W>,
    nodes: Vec<Node<W>>,
    arenas: &mut [&mut [W]],
) -> Result<Report> {
    let start = Instant::now();
    let thread_count = arenas.len().min(nodes.len());
    let queue = Mutex::new(NodeQueue::new(nodes));
    let pop_batch = || queue.lock().unwrap_or_else(PoisonError::into_inner).pop_batch(thread_count);
    let thread_reports = map_parallel(arenas.iter_mut().take(thread_count), |arena| {
        let mut worker = Worker::new(context);
        while let Some(batch) = pop_batch() {
            worker.sort_nodes(batch, arena)?;
        }
        Ok(worker.take_report())
    });
    let mut report = Report::default();
    for thread_report in thread_reports {
        report.merge(&thread_report?);
    }
    // The threads ran concurrently, so scale their summed stage times to the elapsed wall-clock time.
    let summed_time: Duration = report.stage_times.iter().sum();
    if !summed_time.is_zero() {
        let scale = start.elapsed().div_duration_f64(summed_time);
        report.stage_times = report.stage_times.map(|time| time.mul_f64(scale));
    }
    Ok(report)
}

/// The nodes that no thread has taken yet. The next one is last.
struct NodeQueue<'keys, W> {
    nodes: Vec<Node<'keys, W>>,
    key_count: usize,
}

impl<'keys, W> NodeQueue<'keys, W> {
    fn new(mut nodes: Vec<Node<'keys, W>>) -> Self {
        // The largest are popped first, to balance the load. Nodes of similar length stay in address order.
        nodes.sort_unstable_by_key(|node| (node.keys.len().ilog2(), Reverse(node.offset)));
        Self { key_count: count_keys(&nodes), nodes }
    }

    /// Removes nodes that hold at least `1 / (3 * thread_count)` of the remaining keys. Popping them one by one
    /// would make the threads contend for the lock when nodes are tiny.
    fn pop_batch(&mut self, thread_count: usize) -> Option<Vec<Node<'keys, W>>> {
        let target_key_count = self.key_count - self.key_count.div_ceil(3 * thread_count);
        let mut batch_start = self.nodes.len();
        while batch_start > 0 && self.key_count > target_key_count {
            batch_start -= 1;
            self.key_count -= self.nodes[batch_start].keys.len();
        }
        (batch_start < self.nodes.len()).then(|| self.nodes.split_off(batch_start))
    }
}

#[cfg(test)]
mod tests {
    use super::{Arenas, SortContext, sort_keys};
    use crate::kernels::InstructionSet;
    use crate::tuning::Tuning;
    use cdfsort_model::{Codec, FloatOrder, KeyType, Order, Report, Settings};

    /// Sorts `key_count` transformed hashes with the portable kernels and `tuning`, and checks the output.
    fn check_sort(tuning: &'static Tuning, key_count: u64, transform: fn(u64) -> u64) -> Report {
        let mut instruction_set = InstructionSet::PORTABLE;
        instruction_set.tuning = tuning;
        let settings = Settings::default();
        let codec = Codec::new(KeyType::U64, Order::Ascending, FloatOrder::Total);
        let hashes = (1..=key_count).map(|index| index.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let mut keys: Vec<u64> = hashes.map(transform).collect();
        let mut expected = keys.clone();
        expected.sort_unstable();
        let context = SortContext::new(&settings, instruction_set, codec);
        let report = sort_keys(&context, &mut keys, &mut Arenas::default()).unwrap();
        assert!(keys == expected, "{key_count} keys, max_segments {}", tuning.max_segments);
        report
    }

    /// The portable kernels use the baseline tuning, so only this test runs the other one without AVX-512.
    #[test]
    fn avx512_tuning_sorts_with_each_tree_size_on_any_processor() {
        let uniform: fn(u64) -> u64 = |hash| hash;
        let smooth: fn(u64) -> u64 = |hash| (hash >> 32).pow(2);
        let heavy_tailed: fn(u64) -> u64 = |hash| hash >> (hash % 48);
        let few_values: fn(u64) -> u64 = |hash| (hash >> 58).pow(7);
        for transform in [uniform, smooth, heavy_tailed, few_values] {
            for key_count in [131_072, 400_000] {
                check_sort(&Tuning::AVX512, key_count, transform);
            }
        }
        let count_knots = |transform| check_sort(&Tuning::AVX512, 5_000, transform).knots;
        assert_eq!(count_knots(uniform), 0);
        assert_eq!(count_knots(smooth), 31);
        assert!(count_knots(heavy_tailed) > 31);
    }
}
