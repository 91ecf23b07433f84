//! Counting sort of a dense node: one that has about as many keys as possible values, or more.
//!
//! The classifier gets one bucket for each value, so the sorted keys can be generated from the histogram. A node with a
//! dense core and sparse tails has only its core counted.

use crate::kernels::{Kernels, KeyRange, Word};
use crate::parallel::{compute_stripe_len, for_each_stripe, join_stripes, map_parallel};
use crate::partition::batch::count_buckets;
use crate::tree::{Grid, Tree};

/// The maximum number of values: bucket indices have 16 bits, with one for outliers, and this many counters fit L2.
const MAX_VALUE_COUNT: usize = u16::MAX as usize;
/// The number of keys that are split, classified and counted together.
const SCAN_LEN: usize = 512;

/// Returns the most values that are worth counting for `key_count` keys, if each thread has `arena_bytes` of counters.
pub(crate) fn compute_max_value_count(key_count: usize, arena_bytes: usize, thread_count: usize) -> usize {
    let fits_counters = u32::try_from(key_count).is_ok();
    let max_value_count = (key_count / thread_count * 3 / 2).min(arena_bytes / size_of::<u32>() - 1);
    if fits_counters { max_value_count.min(MAX_VALUE_COUNT) } else { 0 }
}

/// Returns a grid with one cell for each possible value in `range`, if they are at most `max_value_count`. Low bits
/// that are equal in all keys are omitted, so evenly spaced values qualify too, such as integers stored as floats.
pub(crate) fn find_grid(range: KeyRange, max_value_count: usize) -> Option<Grid> {
    let shift = if range.min < range.max { range.differing_bits.trailing_zeros() } else { 0 };
    let has_few_values = (range.max - range.min) >> shift < max_value_count as u64;
    has_few_values.then_some(Grid { min: range.min, max: range.max, shift })
}

/// Returns a grid of at most `max_value_count` consecutive values that hold at least `min_fraction` of `sorted_sample`.
pub(crate) fn find_core<W: Word>(
    kernels: &Kernels<W>,
    sorted_sample: &[W],
    max_value_count: usize,
    min_fraction: f32,
) -> Option<Grid> {
    let max_width = max_value_count.checked_sub(1)? as u64;
    let min_len = ((sorted_sample.len() as f32 * min_fraction) as usize).max(1);
    let (len, min, max) = (0..=sorted_sample.len() - min_len)
        .step_by(sorted_sample.len().div_ceil(16))
        .filter_map(|start| {
            let keys = &sorted_sample[start..];
            let min = kernels.encode(keys[0]);
            let is_in_core = |&key: &W| kernels.encode(key) - min <= max_width;
            let len = is_in_core(&keys[min_len - 1]).then(|| keys.partition_point(is_in_core))?;
            Some((len, min, kernels.encode(keys[len - 1])))
        })
        .max()?;
    // The margins are 6 mean gaps of the sample, or more for a short histogram, and take the keys just beyond it.
    let margin = (6 * (max - min) / len as u64 + max_width / 64).min((max_width - (max - min)) / 2);
    Some(Grid {
        min: min.saturating_sub(margin),
        max: max.saturating_add(margin).min(kernels.max_word()),
        shift: 0,
    })
}

/// Returns the histogram of `keys` on `grid`, in the first arena. Keys outside the grid move to the front instead, and
/// their number is returned too. The others must be multiples of the grid's step above its minimum.
///
/// It uses one thread for each arena, and overwrites `tree`.
pub(crate) fn count_keys<'a, W: Word>(
    kernels: &Kernels<W>,
    grid: Grid,
    tree: &mut Tree,
    keys: &mut [W],
    arenas: &'a mut [&mut [W]],
) -> (usize, &'a [u32]) {
    // In the order that starts at the grid's minimum, all outliers follow the grid, and share one more cell.
    let kernels = kernels.to_rotated(grid.min);
    let width = grid.max - grid.min;
    let outlier_cell = (width >> grid.shift) as usize + 1;
    assert!(outlier_cell <= MAX_VALUE_COUNT);
    let outlier_word = width.saturating_add(1 << grid.shift).min(kernels.max_word());
    tree.set_identity(Grid { min: 0, max: outlier_word, shift: grid.shift });
    let stripe_len = compute_stripe_len(keys.len(), arenas.len());
    let results = map_parallel(keys.chunks_mut(stripe_len).zip(arenas), |(stripe, arena)| {
        let histogram = &mut bytemuck::cast_slice_mut::<W, u32>(arena)[..=outlier_cell];
        histogram.fill(0);
        let cells = &mut [0; SCAN_LEN];
        let split_buffer = &mut [W::zeroed(); SCAN_LEN];
        let mut outlier_count = 0;
        // Many outliers would form a dependency chain through their counter, so they are split off first.
        let mut expects_outliers = false;
        for start in (0..stripe.len()).step_by(SCAN_LEN) {
            let batch = &stripe[start..stripe.len().min(start + SCAN_LEN)];
            let buffer = &mut split_buffer[..batch.len()];
            let mut core_len =
                if expects_outliers { kernels.split_by_pivot(batch, buffer, width) } else { batch.len() };
            let cells = &mut cells[..core_len];
            kernels.classify(tree, if expects_outliers { &buffer[..core_len] } else { batch }, cells);
            // SAFETY: the identity tree clamps each word to `outlier_word`, whose cell is at most `outlier_cell`.
            unsafe { count_buckets(batch.as_ptr(), cells, histogram) };
            if std::mem::take(&mut histogram[outlier_cell]) > 0 {
                core_len = kernels.split_by_pivot(batch, buffer, width);
            }
            let outliers = &buffer[core_len..];
            stripe[outlier_count..][..outliers.len()].copy_from_slice(outliers);
            outlier_count += outliers.len();
            expects_outliers = !outliers.is_empty();
        }
        (outlier_count, &mut histogram[..outlier_cell])
    });
    let outlier_count = join_stripes(keys, stripe_len, results.iter().map(|result| result.0));
    let mut histograms = results.into_iter().map(|result| result.1);
    let totals = histograms.next().expect("a node is not empty");
    for histogram in histograms {
        totals.iter_mut().zip(&*histogram).for_each(|(total, count)| *total += count);
    }
    (outlier_count, totals)
}

/// Fills `keys` with the keys that `histogram` counts on `grid`, in order.
pub(crate) fn write_keys<W: Word>(
    kernels: &Kernels<W>,
    grid: Grid,
    histogram: &[u32],
    keys: &mut [W],
    thread_count: usize,
) {
    if keys.is_empty() {
        return;
    }
    for_each_stripe(keys, thread_count, &|start, stripe| {
        // Find the run of equal keys that contains index `start` of the output.
        let mut first_cell = 0;
        let mut offset_in_run = start as u32;
        while offset_in_run >= histogram[first_cell] {
            offset_in_run -= histogram[first_cell];
            first_cell += 1;
        }
        let first_run_len = stripe.len().min((histogram[first_cell] - offset_in_run) as usize);
        let (first_run, later_runs) = stripe.split_at_mut(first_run_len);
        let first_word = grid.min + ((first_cell as u64) << grid.shift);
        let step = 1 << grid.shift;
        kernels.fill_keys(first_run, kernels.decode(first_word));
        kernels.fill_runs(later_runs, &histogram[first_cell + 1..], first_word.wrapping_add(step), step);
    });
}
