//! Partitions a host slice that exceeds GPU memory into chunks that can be sorted independently.
//!
//! The model proposes splitters, and a scan counts the keys in each range between them. Oversized ranges get more
//! splitters and are counted again. The keys move once, when all ranges are final.

use crate::arenas::Arenas;
use crate::classifier::{Classifier, search_splitters};
use crate::context::SortContext;
use crate::error::Result;
use crate::kernels::{InstructionSet, Kernels, Word};
use crate::parallel::{choose_thread_count, compute_stripe_len, copy_parallel, map_parallel};
use crate::partition::in_place;
use crate::scheduler;
use crate::scratch::ScratchBuffer;
use crate::tuning::{MAX_BUCKETS, MAX_FANOUT};
use crate::unsigned_slice::{UnsignedSlice, match_width};
use crate::vector::Bounds;
use cdfsort_model::plan::MIN_FANOUT;
use cdfsort_model::{Codec, Key, Report, Training, sample};
use std::ops::Range;

/// Ranges are this many times finer than chunks, so that merging them fills each chunk almost to its limit.
const RANGES_PER_CHUNK: usize = 8;
/// The oversampling factor, unless the model sets one.
const SAMPLES_PER_RANGE: usize = 32;
/// The bounds of no keys: the identity of `min` and `max`.
const EMPTY_BOUNDS: Bounds = Bounds { min: u64::MAX, max: 0 };

/// Ranges of encoded keys, each of which fits one chunk or holds copies of a single key.
pub(crate) struct ChunkPlan {
    codec: Codec,
    /// The first word of each range except the first range.
    splitters: Vec<u64>,
    /// For each stripe of the input, the key count of each range.
    histograms: Vec<Vec<usize>>,
}

impl ChunkPlan {
    /// Plans the chunks of more than `max_chunk_len` keys. `context` supplies the model and sorts the sample.
    pub fn new(
        context: &SortContext<u64>,
        keys: UnsignedSlice,
        codec: Codec,
        max_chunk_len: usize,
        arenas: &mut Arenas,
        report: &mut Report,
    ) -> Result<Self> {
        let choose_range_count = |key_count: usize| {
            let chunk_count = key_count.div_ceil(max_chunk_len);
            (chunk_count * RANGES_PER_CHUNK).next_power_of_two().clamp(MIN_FANOUT, MAX_FANOUT)
        };
        let range_count = choose_range_count(keys.len());
        let mut sample = draw_sample(context, keys, &codec, range_count);
        scheduler::sort_keys(context, &mut sample, arenas)?;
        let training = Training { sample: &sample, lo: 0, hi: codec.max_word(), buckets: range_count };
        let cdf = context.settings.model.fit(&training);
        report.passes = 1;
        report.nodes = 1;
        report.knots = cdf.knot_count() as u64;

        let splitters = cdf.bucket_starts(training.lo, training.hi, range_count);
        let mut plan = Self { codec, splitters, histograms: Vec::new() };
        loop {
            plan.splitters.sort_unstable();
            plan.splitters.dedup();
            let range_bounds = plan.count_ranges(keys);
            let mut extra_splitters = Vec::new();
            for (key_count, Bounds { min, max }) in plan.iter_range_lens().zip(range_bounds) {
                if key_count <= max_chunk_len || min >= max {
                    continue;
                }
                // Equal-width steps and the midpoint narrow any range, which guarantees termination.
                let step_count = choose_range_count(key_count) as u64;
                extra_splitters.extend((1..step_count).map(|step| max - (max - min) / step_count * step));
                extra_splitters.push(min + (max - min).div_ceil(2));
                // An equality range for the sample median isolates a frequent key.
                if let Some(&median) = sample.get((training.rank(min) + training.rank(max)) / 2) {
                    extra_splitters.extend([median, median.saturating_add(1)]);
                }
            }
            if extra_splitters.is_empty() {
                plan.merge_ranges(max_chunk_len);
                return Ok(plan);
            }
            plan.splitters.append(&mut extra_splitters);
        }
    }

    /// Recomputes `histograms`, and returns the bounds of the encoded keys in each range.
    fn count_ranges(&mut self, keys: UnsignedSlice) -> Vec<Bounds> {
        let stripes = keys.split_into_stripes(choose_thread_count(keys.len()));
        let stripe_results = map_parallel(stripes, |stripe| {
            match_width!(UnsignedSlice, stripe, |stripe| self.count_stripe(stripe))
        });
        let mut range_bounds = vec![EMPTY_BOUNDS; self.splitters.len() + 1];
        self.histograms.clear();
        for (histogram, stripe_bounds) in stripe_results {
            self.histograms.push(histogram);
            for (bounds, other) in range_bounds.iter_mut().zip(stripe_bounds) {
                *bounds = bounds.union(other);
            }
        }
        range_bounds
    }

    /// Returns the key count and the bounds of each range, for one stripe.
    fn count_stripe<K: Key>(&self, stripe: &[K]) -> (Vec<usize>, Vec<Bounds>) {
        let range_count = self.splitters.len() + 1;
        let mut histogram = vec![0; range_count];
        let mut bounds = vec![EMPTY_BOUNDS; range_count];
        for key in stripe {
            let word = self.codec.encode(key.to_word());
            let range_index = search_splitters(&self.splitters, word);
            histogram[range_index] += 1;
            bounds[range_index] = bounds[range_index].union(Bounds { min: word, max: word });
        }
        (histogram, bounds)
    }

    /// Yields the key count of each range, summed over the stripes.
    fn iter_range_lens(&self) -> impl Iterator<Item = usize> {
        (0..=self.splitters.len()).map(|index| self.histograms.iter().map(|histogram| histogram[index]).sum())
    }

    /// Greedily merges adjacent ranges while they hold at most `max_chunk_len` keys together.
    fn merge_ranges(&mut self, max_chunk_len: usize) {
        // Merged range `i` consists of the ranges `boundaries[i]..boundaries[i + 1]`.
        let mut boundaries = vec![0];
        let mut merged_splitters = Vec::new();
        let mut merged_len = 0;
        for (range_index, range_len) in self.iter_range_lens().enumerate() {
            if merged_len > 0 && range_len > 0 && merged_len + range_len > max_chunk_len {
                boundaries.push(range_index);
                merged_splitters.push(self.splitters[range_index - 1]);
                merged_len = 0;
            }
            merged_len += range_len;
        }
        boundaries.push(self.splitters.len() + 1);
        self.splitters = merged_splitters;
        for histogram in &mut self.histograms {
            *histogram = boundaries.windows(2).map(|pair| histogram[pair[0]..pair[1]].iter().sum()).collect();
        }
    }

    /// Returns the index range of each chunk in the partitioned slice. A key range longer than `max_chunk_len`
    /// holds equal keys, so it can be divided at any index.
    pub fn compute_chunk_ranges(&self, max_chunk_len: usize) -> Vec<Range<usize>> {
        let mut chunk_ranges = Vec::new();
        let mut range_start = 0;
        for range_len in self.iter_range_lens() {
            let range_end = range_start + range_len;
            for start in (range_start..range_end).step_by(max_chunk_len) {
                chunk_ranges.push(start..range_end.min(start + max_chunk_len));
            }
            range_start = range_end;
        }
        chunk_ranges
    }

    /// Whether an in-place pass over `key_count` keys has a cursor and a buffer block for every range.
    pub fn can_partition_in_place(&self, key_count: usize) -> bool {
        self.splitters.len() < MAX_BUCKETS.min(key_count / 2)
    }

    /// Moves each key to its range, unstably. Requires [`Self::can_partition_in_place`].
    pub fn partition_in_place<W: Word>(
        &self,
        instruction_set: InstructionSet,
        keys: &mut [W],
        arenas: &mut Arenas,
    ) -> Result<()> {
        let kernels = Kernels::new(instruction_set, self.codec);
        let mut arenas = arenas.get_slices(keys.len())?;
        in_place::partition_keys(&kernels, Classifier::Splitters(&self.splitters), keys, &mut arenas)?;
        Ok(())
    }

    /// Moves each of `values` to the range of its key, stably, through `buffer`.
    pub fn move_values<K: Key, V: Key>(
        &self,
        keys: &[K],
        values: &mut [V],
        buffer: &mut ScratchBuffer,
    ) -> Result<()> {
        let buffer = buffer.get_slice(values.len())?;
        self.scatter_stably(keys, values, buffer);
        copy_parallel(buffer, values);
        Ok(())
    }

    /// Copies `elements[i]` to the range of `keys[i]` in `destination`, in input order. `keys` must be the keys
    /// that the plan was built for.
    pub fn scatter_stably<K: Key, T: Key>(&self, keys: &[K], elements: &[T], destination: &mut [T]) {
        let stripe_len = compute_stripe_len(keys.len(), choose_thread_count(keys.len()));
        let stripe_cursors = self.split_destination(destination);
        map_parallel(stripe_cursors.into_iter().enumerate(), |(stripe_index, mut cursors)| {
            let start = stripe_index * stripe_len;
            for (key, &element) in keys[start..].iter().zip(&elements[start..]).take(stripe_len) {
                let range_index = search_splitters(&self.splitters, self.codec.encode(key.to_word()));
                *cursors[range_index].next().expect("the histogram counted this key") = element;
            }
        });
    }

    /// Divides `destination` by range and then by stripe. Returns, for each stripe, a cursor for each range.
    fn split_destination<'a, T>(&self, mut destination: &'a mut [T]) -> Vec<Vec<std::slice::IterMut<'a, T>>> {
        let mut stripe_cursors = Vec::new();
        stripe_cursors.resize_with(self.histograms.len(), Vec::new);
        for range_index in 0..=self.splitters.len() {
            for (cursors, histogram) in stripe_cursors.iter_mut().zip(&self.histograms) {
                let (region, tail) = destination.split_at_mut(histogram[range_index]);
                cursors.push(region.iter_mut());
                destination = tail;
            }
        }
        stripe_cursors
    }
}

/// Returns an unsorted sample of the encoded `keys`, large enough to fit `range_count` ranges.
fn draw_sample(
    context: &SortContext<u64>,
    keys: UnsignedSlice,
    codec: &Codec,
    range_count: usize,
) -> Vec<u64> {
    let samples_per_range = context.settings.model.samples_per_bucket().unwrap_or(SAMPLES_PER_RANGE);
    let sample_len = context.limits.choose_sample_len(keys.len(), range_count, samples_per_range) as u32;
    let seed = sample::derive_node_seed(context.settings.seed, 0, 0);
    let draw_word = |sample_index| {
        let key_index = sample::select_key_index(sample_index, sample_len, keys.len() as u64, seed) as usize;
        codec.encode(match_width!(UnsignedSlice, keys, |keys| keys[key_index].to_word()))
    };
    (0..sample_len).map(draw_word).collect()
}
