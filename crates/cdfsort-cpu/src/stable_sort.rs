//! Stable sorting, as an unstable sort of 64-bit words that pack a key's high bits above its index.
//!
//! The index breaks ties, which makes the result stable. If key and index together exceed 64 bits, each run of
//! words with equal key bits is repacked with the next lower bits of its keys and sorted again, in another round.

use crate::arenas::Arenas;
use crate::context::SortContext;
use crate::error::Result;
use crate::kernels::KeyRange;
use crate::parallel::{
    choose_thread_count, compute_stripe_len, copy_parallel, for_each_stripe, map_parallel,
};
use crate::prefetch::prefetch_element;
use crate::presorted_argsort::{LeadingRun, merge_indices};
use crate::recorder::Recorder;
use crate::scheduler;
use crate::short_input::sort_single_leaf;
use crate::tuning::MAX_MERGE_THREADS;
use crate::unsigned_slice::{UnsignedSlice, match_width};
use cdfsort_model::{Codec, Key, Report, Stage};

/// How many words ahead a random access by index is prefetched.
const PREFETCH_DISTANCE: usize = 48;
/// The number of leading keys that decide whether a scan for the key range is worthwhile.
const PROBE_LEN: usize = 64;

/// Returns the mask of the low bits of a packed word, which hold an index below `key_count`.
fn compute_index_mask(key_count: usize) -> u64 {
    key_count.next_power_of_two() as u64 - 1
}

/// The layout of the packed words in one round: `(encoded key - base) >> shift << index_bits | index`.
#[derive(Clone, Copy)]
struct Packing {
    codec: Codec,
    index_bits: u32,
    /// A lower bound of the encoded keys.
    base: u64,
    /// The number of low key bits that this round omits.
    shift: u32,
    /// The number of low bits that are equal in all keys, which no round needs.
    common_low_bits: u32,
}

impl Packing {
    fn for_first_round(keys: UnsignedSlice, codec: Codec, thread_count: usize) -> Self {
        let index_bits = compute_index_mask(keys.len()).count_ones();
        let whole_keys = Self { codec, index_bits, base: 0, shift: 0, common_low_bits: 0 };
        if codec.key_bits() + index_bits <= u64::BITS {
            return whole_keys;
        }
        let scan_range = |keys| match_width!(UnsignedSlice, keys, |keys| compute_range(keys, &codec));
        // If the leading keys already use nearly every bit, a full scan would find no bits to omit.
        let probe = scan_range(keys.get_range(0..keys.len().min(PROBE_LEN)));
        let range = if probe.max - probe.min > codec.max_word() / 16 && probe.differing_bits & 1 == 1 {
            KeyRange { min: 0, max: codec.max_word(), ..probe }
        } else {
            let stripe_ranges = map_parallel(keys.split_into_stripes(thread_count), scan_range);
            stripe_ranges.into_iter().fold(probe, KeyRange::union)
        };
        let range_bits = u64::BITS - (range.max - range.min).leading_zeros();
        let common_low_bits = range.differing_bits.trailing_zeros().min(range_bits);
        Self { base: range.min, shift: range_bits, common_low_bits, ..whole_keys }.to_next_round()
    }

    fn is_last_round(&self) -> bool {
        self.shift == self.common_low_bits
    }

    fn to_next_round(self) -> Self {
        let key_bits_per_round = u64::BITS - self.index_bits;
        Self { shift: self.shift.saturating_sub(key_bits_per_round).max(self.common_low_bits), ..self }
    }

    /// Returns the word for `keys[index]`. Key bits of earlier rounds may remain in it or be shifted out; they
    /// are equal throughout a run, so they do not affect its order.
    #[inline]
    fn pack_word<K: Key>(&self, keys: &[K], index: usize) -> u64 {
        let encoded_key = self.codec.encode(keys[index].to_word());
        (encoded_key - self.base) >> self.shift << self.index_bits | index as u64
    }

    /// Fills `words` with the words of the keys from index `start` on.
    fn pack_words<K: Key>(&self, keys: &[K], start: usize, words: &mut [u64]) {
        words.iter_mut().zip(start..).for_each(|(word, index)| *word = self.pack_word(keys, index));
    }

    /// Repacks each run of tied `words` for this round. In the last round it also sorts the runs that fit a leaf.
    /// Returns the runs that remain unsorted.
    fn repack_runs<'words, K: Key>(
        &self,
        context: &SortContext<u64>,
        keys: &[K],
        mut words: &'words mut [u64],
        recorder: &mut Recorder,
    ) -> Vec<&'words mut [u64]> {
        let index_mask = compute_index_mask(keys.len());
        let is_tied = |word: u64, other: u64| word ^ other <= index_mask;
        let mut unsorted_runs = Vec::new();
        // The first word whose key has not been prefetched.
        let mut prefetch_index = 0;
        while let Some(run_start) = words.windows(2).position(|pair| is_tied(pair[0], pair[1])) {
            let first_word = words[run_start];
            let mut run_end = run_start;
            prefetch_index = prefetch_index.max(run_start + 1);
            while run_end < words.len() && is_tied(words[run_end], first_word) {
                while prefetch_index < words.len().min(run_end + PREFETCH_DISTANCE) {
                    let word = words[prefetch_index];
                    let previous = words[prefetch_index - 1];
                    let next = *words.get(prefetch_index + 1).unwrap_or(&first_word);
                    // A word outside any run prefetches `keys[0]`, which is cheaper than a branch.
                    let is_in_run = is_tied(word, previous) | is_tied(word, next);
                    let key_index = (word & index_mask) as usize * usize::from(is_in_run);
                    prefetch_element(keys.as_ptr().wrapping_add(key_index));
                    prefetch_index += 1;
                }
                words[run_end] = self.pack_word(keys, (words[run_end] & index_mask) as usize);
                run_end += 1;
            }
            let (head, tail) = words.split_at_mut(run_end);
            words = tail;
            prefetch_index = prefetch_index.saturating_sub(run_end);
            match &mut head[run_start..] {
                [left, right] if self.is_last_round() => {
                    (*left, *right) = (*left.min(right), *left.max(right))
                }
                run if run.len() <= context.limits.leaf_capacity && self.is_last_round() => {
                    let used_full_network = sort_single_leaf(&context.leaf_sorter, run);
                    recorder.record_leaf(run.len(), used_full_network);
                }
                run => unsorted_runs.push(run),
            }
        }
        unsorted_runs
    }
}

/// Returns the range of the encoded `keys`, which must not be empty. Unlike the SIMD kernel, it supports every key
/// width, and the canonical zeros and NaNs of [`Codec::for_argsort`].
fn compute_range<K: Key>(keys: &[K], codec: &Codec) -> KeyRange {
    let first_word = codec.encode(keys[0].to_word());
    let mut range = KeyRange { min: first_word, max: first_word, differing_bits: 0 };
    for key in keys {
        let word = codec.encode(key.to_word());
        range.min = range.min.min(word);
        range.max = range.max.max(word);
        range.differing_bits |= word ^ first_word;
    }
    range
}

/// Fills `indices` with the permutation that sorts `keys` stably.
pub(crate) fn sort_indices(
    context: &SortContext<u64>,
    keys: UnsignedSlice,
    codec: Codec,
    indices: &mut [u64],
    arenas: &mut Arenas,
) -> Result<Report> {
    let (mut report, has_key_bits) = sort_words(context, keys, codec, indices, arenas)?;
    if has_key_bits {
        let mut recorder = Recorder::new(context.settings.time_stages);
        let index_mask = compute_index_mask(keys.len());
        let thread_count = choose_thread_count(keys.len());
        for_each_stripe(indices, thread_count, &|_, stripe| {
            stripe.iter_mut().for_each(|word| *word &= index_mask)
        });
        recorder.end_stage(Stage::Leaves);
        report.merge(&recorder.report);
    }
    Ok(report)
}

/// Fills `words` so that their index bits are the permutation that sorts `keys` stably. Also returns whether any other
/// bits may be set.
pub(crate) fn sort_words(
    context: &SortContext<u64>,
    keys: UnsignedSlice,
    codec: Codec,
    words: &mut [u64],
    arenas: &mut Arenas,
) -> Result<(Report, bool)> {
    let mut recorder = Recorder::new(context.settings.time_stages);
    let thread_count = choose_thread_count(keys.len());
    if thread_count <= MAX_MERGE_THREADS
        && let Some(run) = LeadingRun::find(context.instruction_set, keys, codec)
    {
        recorder.end_stage(Stage::Leaves);
        if run.len < keys.len() {
            let later_keys = keys.get_range(run.len..keys.len());
            recorder.merge_report(&sort_indices(context, later_keys, codec, &mut words[run.len..], arenas)?);
        }
        merge_indices(run, keys, codec, words);
        recorder.end_stage(Stage::Leaves);
        return Ok((recorder.report, false));
    }
    let packing = Packing::for_first_round(keys, codec, thread_count);
    for_each_stripe(words, thread_count, &|start, stripe| {
        match_width!(UnsignedSlice, keys, |keys| packing.pack_words(keys, start, stripe));
    });
    recorder.end_stage(Stage::Partition);
    let mut report = recorder.report;
    report.merge(&scheduler::sort_keys(context, words, arenas)?);
    resolve_ties(context, keys, packing, words, arenas, &mut report)?;
    Ok((report, true))
}

/// Runs the rounds after `previous_round` on `words`, which are sorted in that round's packing.
fn resolve_ties(
    context: &SortContext<u64>,
    keys: UnsignedSlice,
    previous_round: Packing,
    words: &mut [u64],
    arenas: &mut Arenas,
    report: &mut Report,
) -> Result<()> {
    if previous_round.is_last_round() {
        return Ok(());
    }
    let mut recorder = Recorder::new(context.settings.time_stages);
    let packing = previous_round.to_next_round();
    let base_address = words.as_ptr().addr();
    let segments = split_between_runs(words, compute_index_mask(keys.len()));
    let segment_results = map_parallel(segments, |segment| {
        let mut recorder = Recorder::new(false);
        let runs = match_width!(UnsignedSlice, keys, |keys| packing.repack_runs(
            context,
            keys,
            segment,
            &mut recorder
        ));
        (runs, recorder.report)
    });
    let mut unsorted_runs = Vec::new();
    for (mut runs, segment_report) in segment_results {
        unsorted_runs.append(&mut runs);
        report.merge(&segment_report);
    }
    recorder.end_stage(Stage::Leaves);
    report.merge(&recorder.report);
    if unsorted_runs.is_empty() {
        return Ok(());
    }

    let mut nodes = Vec::with_capacity(unsorted_runs.len());
    for run in &mut unsorted_runs {
        let offset = (run.as_ptr().addr() - base_address) / size_of::<u64>();
        nodes.push(context.create_root(run, offset));
    }
    report.merge(&scheduler::sort_nodes(context, nodes, arenas)?);
    // Two rounds cover 64 key bits unless there are more than 2^32 keys.
    unsorted_runs.into_iter().try_for_each(|run| resolve_ties(context, keys, packing, run, arenas, report))
}

/// Splits sorted `words` into about four segments for each thread, without dividing a run of tied words.
fn split_between_runs(mut words: &mut [u64], index_mask: u64) -> Vec<&mut [u64]> {
    let thread_count = choose_thread_count(words.len());
    let segment_count = if thread_count == 1 { 1 } else { 4 * thread_count };
    let min_segment_len = compute_stripe_len(words.len(), segment_count);
    let mut segments = Vec::new();
    while !words.is_empty() {
        let max_word = words[min_segment_len.min(words.len()) - 1] | index_mask;
        let (segment, tail) = words.split_at_mut(words.partition_point(|&word| word <= max_word));
        segments.push(segment);
        words = tail;
    }
    segments
}

/// Writes the index bits of `words` to `indices`.
pub(crate) fn extract_indices(words: &[u64], indices: &mut [u32]) {
    let index_mask = compute_index_mask(words.len());
    for_each_stripe(indices, choose_thread_count(words.len()), &|start, stripe| {
        stripe.iter_mut().zip(&words[start..]).for_each(|(index, word)| *index = (word & index_mask) as u32);
    });
}

/// Gathers `elements` by the index bits of `words`, through a `buffer` of the same length.
pub(crate) fn apply_permutation<T: Key>(elements: &mut [T], words: &[u64], buffer: &mut [T]) {
    let index_mask = compute_index_mask(elements.len());
    let source = &*elements;
    for_each_stripe(buffer, choose_thread_count(source.len()), &move |start, stripe| {
        let words = &words[start..][..stripe.len()];
        for (index, (element, word)) in stripe.iter_mut().zip(words).enumerate() {
            let upcoming_word = words.get(index + PREFETCH_DISTANCE).unwrap_or(word);
            prefetch_element(source.as_ptr().wrapping_add((upcoming_word & index_mask) as usize));
            *element = source[(word & index_mask) as usize];
        }
    });
    copy_parallel(buffer, elements);
}
