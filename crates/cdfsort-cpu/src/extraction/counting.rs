//! Counts the copies of a node's frequent keys, and moves its other keys to the front.

use super::merge::Run;
use super::selection::FrequentKeys;
use super::slot_table::SlotTable;
use crate::base_case::LeafSorter;
use crate::kernels::{Kernels, MAX_COMPARED_KEYS, SlotHash, Word};
use crate::parallel::{compute_stripe_len, join_stripes, map_parallel};

/// A hashed key with fewer copies returns to the node, because sorting them costs less than merging a run.
const MIN_RUN_LEN: usize = 12;

/// Returns the number of keys that remain at the front of `keys`, and the ascending runs of the counted keys. It uses
/// one thread for each arena.
pub(crate) fn extract_keys<W: Word>(
    kernels: &Kernels<W>,
    frequent_keys: &FrequentKeys<W>,
    keys: &mut [W],
    arenas: &mut [&mut [W]],
) -> (usize, Vec<Run<W>>) {
    match frequent_keys {
        FrequentKeys::Compared(compared_keys) => extract_compared(kernels, compared_keys, keys, arenas.len()),
        FrequentKeys::Hashed(hash) => extract_hashed(kernels, *hash, keys, arenas),
    }
}

fn extract_compared<W: Word>(
    kernels: &Kernels<W>,
    compared_keys: &[W],
    keys: &mut [W],
    thread_count: usize,
) -> (usize, Vec<Run<W>>) {
    let stripe_len = compute_stripe_len(keys.len(), thread_count);
    let results = map_parallel(keys.chunks_mut(stripe_len), |stripe| {
        let mut counts = [0; MAX_COMPARED_KEYS];
        (kernels.extract_copies(stripe, compared_keys, &mut counts), counts)
    });
    let sum_counts = |index: usize| results.iter().map(|(_, counts)| counts[index]).sum();
    let runs = compared_keys.iter().enumerate().map(|(index, &key)| Run { key, len: sum_counts(index) });
    (join_stripes(keys, stripe_len, results.iter().map(|result| result.0)), runs.collect())
}

fn extract_hashed<W: Word>(
    kernels: &Kernels<W>,
    hash: SlotHash,
    keys: &mut [W],
    arenas: &mut [&mut [W]],
) -> (usize, Vec<Run<W>>) {
    let stripe_len = compute_stripe_len(keys.len(), arenas.len());
    let mut tables: Vec<_> = arenas.iter_mut().map(|arena| SlotTable::from_arena(hash, arena)).collect();
    let [first_table, other_tables @ ..] = &mut tables[..] else {
        unreachable!("a node has at least one thread")
    };
    first_table.clear_counts();
    other_tables.iter_mut().for_each(|table| table.reset(|slot| first_table.get_key(slot)));
    let tasks = keys.chunks_mut(stripe_len).zip(&mut tables);
    let kept_counts = map_parallel(tasks, |(stripe, table)| table.extract_keys(kernels, stripe));
    let mut kept_count = join_stripes(keys, stripe_len, kept_counts.into_iter());

    let sum_counts = |slot| tables.iter().map(|table| table.get_count(slot)).sum::<usize>();
    let mut run_keys = Vec::new();
    for slot in 0..hash.slot_count() {
        match (tables[0].get_key(slot), sum_counts(slot)) {
            (_, 0) => {}
            (key, MIN_RUN_LEN..) => run_keys.push(key),
            (key, count) => {
                keys[kept_count..][..count].fill(key);
                kept_count += count;
            }
        }
    }
    // The counted keys have vacated enough of `keys` for the buffer.
    let buffer = &mut keys[kept_count..][..run_keys.len()];
    LeafSorter { kernels: *kernels, is_guided: true }.sort(&mut run_keys, buffer);
    (kept_count, run_keys.iter().map(|&key| Run { key, len: sum_counts(hash.compute_slot(key)) }).collect())
}
