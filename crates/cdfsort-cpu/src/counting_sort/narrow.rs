//! Counting sort of 8- and 16-bit keys without a payload. The histogram is their exact CDF.

use crate::error::Result;
use crate::parallel::{choose_thread_count, compute_stripe_len, for_each_stripe, map_parallel};
use crate::recorder::Recorder;
use crate::scratch::allocate_zeroed;
use cdfsort_model::{Codec, Key, Report, Stage};

/// The number of keys that one iteration of the counting loop handles.
const UNROLL_FACTOR: usize = 4;

/// Whether a counting sort beats the sample sort: `key_count` is at least twice the number of counters.
pub(crate) fn is_profitable(key_count: usize, key_bits: u32) -> bool {
    key_bits <= 16 && key_count >= 2 << key_bits
}

/// Returns a thread count that gives each thread at least eight keys for each possible value.
fn choose_counting_thread_count(key_count: usize, key_bits: u32) -> usize {
    choose_thread_count(key_count).min(key_count >> (key_bits + 3)).max(1)
}

/// A thread alternates between this many histograms, so that consecutive equal keys do not form a dependency
/// chain through one counter.
const fn get_histograms_per_thread(key_bits: u32) -> usize {
    if key_bits <= 8 { UNROLL_FACTOR } else { 1 }
}

/// Returns the total size of the histograms that [`sort_keys`] allocates.
pub(crate) fn compute_scratch_bytes(key_count: usize, key_bits: u32) -> usize {
    let histogram_count =
        choose_counting_thread_count(key_count, key_bits) * get_histograms_per_thread(key_bits);
    (histogram_count << key_bits) * size_of::<usize>()
}

/// Sorts `keys`, of type `u8` or `u16`, in the order of `codec`.
pub(crate) fn sort_keys<K: Key>(keys: &mut [K], codec: &Codec, time_stages: bool) -> Result<Report> {
    let mut recorder = Recorder::new(time_stages);
    let key_bits = K::TYPE.bits();
    let value_count = 1 << key_bits;
    let counters_per_thread = get_histograms_per_thread(key_bits) * value_count;
    let thread_count = choose_counting_thread_count(keys.len(), key_bits);
    let mut counters: Vec<usize> = allocate_zeroed(thread_count * counters_per_thread)?;
    let stripes = keys.chunks(compute_stripe_len(keys.len(), thread_count));
    map_parallel(stripes.zip(counters.chunks_mut(counters_per_thread)), |(stripe, counters)| {
        count_keys(stripe, counters);
    });
    let (totals, other_histograms) = counters.split_at_mut(value_count);
    for histogram in other_histograms.chunks(value_count) {
        totals.iter_mut().zip(histogram).for_each(|(total, count)| *total += count);
    }
    recorder.end_stage(Stage::Train);

    for_each_stripe(keys, thread_count, &|start, stripe| fill_stripe(stripe, start, totals, codec));
    recorder.end_stage(Stage::Leaves);
    Ok(recorder.report)
}

/// Adds `keys` to one thread's histograms, which are consecutive in `counters` and indexed by a key's raw bits.
fn count_keys<K: Key>(keys: &[K], counters: &mut [usize]) {
    let value_count = 1 << K::TYPE.bits();
    let histogram_count = get_histograms_per_thread(K::TYPE.bits());
    // The constant length removes the bounds checks from the loop.
    let counters = &mut counters[..histogram_count * value_count];
    let (groups, remainder) = keys.as_chunks::<UNROLL_FACTOR>();
    for group in groups {
        for (index, key) in group.iter().enumerate() {
            counters[index % histogram_count * value_count + key.to_word() as usize] += 1;
        }
    }
    remainder.iter().for_each(|key| counters[key.to_word() as usize] += 1);
}

/// Fills `stripe` with the keys of the sorted output from index `start` on.
fn fill_stripe<K: Key>(stripe: &mut [K], start: usize, histogram: &[usize], codec: &Codec) {
    let stripe_len = stripe.len();
    let clamp_to_stripe = |output_index: usize| output_index.saturating_sub(start).min(stripe_len);
    let mut run_start = 0;
    for raw_bits in (0..1 << K::TYPE.bits()).map(|word| codec.decode(word)) {
        let run_end = run_start + histogram[raw_bits as usize];
        stripe[clamp_to_stripe(run_start)..clamp_to_stripe(run_end)].fill(K::from_word(raw_bits));
        run_start = run_end;
    }
}
