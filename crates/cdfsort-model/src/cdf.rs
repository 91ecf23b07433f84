//! The fixed-point representation that every fitted model is converted to.

use crate::Search;
use crate::line::{Ramp, compute_bucket, compute_first_position};
use crate::search::SegmentIndex;
use std::hint::select_unpredictable;

/// The keys that are searched in lockstep: enough to hide load latency, few enough to stay in registers.
const BATCH_LEN: usize = 8;
/// The length of the packed form's header, in `u32`s.
const HEADER_LEN: usize = 12;
/// The packed form is padded to a multiple of this many `u32`s, because the GPU reads it 16-byte aligned.
const PACKED_ALIGNMENT: usize = 4;

/// A fitted CDF: a monotone piecewise-linear function of encoded keys, evaluated in integer arithmetic.
///
/// Only [`Model::fit`](crate::Model::fit) constructs one, so back ends can rely on its monotonicity.
#[derive(Clone, Debug)]
pub struct Cdf {
    /// The first key of each segment. Fixed-depth searches pad it to a power of two with the last segment.
    segment_starts: Vec<u64>,
    /// The linear function of each entry of `segment_starts`.
    ramps: Vec<Ramp>,
    /// The number of segments, without the padding.
    segment_count: usize,
    /// Keys at or above this one get position `u32::MAX`, so every bucket starts at a key inside the node.
    last_key: u64,
    segment_index: SegmentIndex,
}

impl Cdf {
    /// The maximum number of segments, chosen so that any model fits in GPU shared memory.
    pub const MAX_SEGMENTS: usize = 1024;
    /// The maximum length of the packed form in `u32`s, a multiple of four: the header, a ramp and a 64-bit
    /// key for each segment, and the radix table of `u16`s with its end entry and padding.
    pub const MAX_PACKED_WORDS: usize =
        HEADER_LEN + 4 * Self::MAX_SEGMENTS + (1 << Search::MAX_RADIX_BITS) / 2 + PACKED_ALIGNMENT;

    pub(crate) fn new(
        mut segment_starts: Vec<u64>,
        mut ramps: Vec<Ramp>,
        last_key: u64,
        search: Search,
    ) -> Self {
        let segment_count = segment_starts.len();
        // A binary search over one segment takes no steps, so it is the cheapest search there.
        let search = if segment_count == 1 { Search::Binary } else { search };
        if matches!(search, Search::ShiftTree | Search::CompareTree | Search::Binary) {
            let padded_count = segment_count.next_power_of_two();
            segment_starts.resize(padded_count, segment_starts[segment_count - 1]);
            ramps.resize(padded_count, ramps[segment_count - 1]);
        }
        let segment_index = SegmentIndex::new(search, &segment_starts, last_key);
        Self { segment_starts, ramps, segment_count, last_key, segment_index }
    }

    /// Returns the predicted fraction of the node's keys below `key`, times 2^32. It is non-decreasing in `key`.
    pub fn predict_position(&self, key: u64) -> u32 {
        self.predict_positions([key])[0]
    }

    /// Returns the bucket of `key`, in `0..bucket_count`.
    pub fn predict_bucket(&self, key: u64, bucket_count: usize) -> usize {
        compute_bucket(self.predict_position(key), bucket_count)
    }

    /// Writes the bucket of `keys[i]` to `output[i]`. It searches several keys in lockstep, which is faster
    /// than one call for each key.
    ///
    /// # Panics
    /// If `keys` and `output` differ in length, or `bucket_count` exceeds 2^16.
    pub fn buckets<W: Copy + Into<u64>>(&self, keys: &[W], bucket_count: usize, output: &mut [u16]) {
        assert_eq!(keys.len(), output.len(), "`keys` and `output` differ in length");
        assert!(bucket_count <= 1 << 16, "bucket_count is {bucket_count}, but a u16 indexes at most 65536");
        let (key_batches, remaining_keys) = keys.as_chunks::<BATCH_LEN>();
        let (output_batches, remaining_output) = output.as_chunks_mut();
        for (key_batch, output_batch) in key_batches.iter().zip(output_batches) {
            let positions = self.predict_positions(key_batch.map(W::into));
            *output_batch = positions.map(|position| compute_bucket(position, bucket_count) as u16);
        }
        for (&key, bucket) in remaining_keys.iter().zip(remaining_output) {
            *bucket = self.predict_bucket(key.into(), bucket_count) as u16;
        }
    }

    #[inline(always)]
    fn predict_positions<const N: usize>(&self, keys: [u64; N]) -> [u32; N] {
        let keys = keys.map(|key| key.min(self.last_key).max(self.segment_starts[0]));
        let segments = self.segment_index.find_segments(&self.segment_starts, &keys);
        std::array::from_fn(|i| {
            let segment = segments[i];
            let position = self.ramps[segment].compute_position(keys[i] - self.segment_starts[segment]);
            select_unpredictable(keys[i] == self.last_key, u32::MAX, position)
        })
    }

    /// Returns the first key of each bucket of the node `lo..=hi` that this CDF was fitted to. Element 0 is `lo`.
    ///
    /// A key of the node belongs to the last bucket that starts at or below it, so `hi` is in the last bucket.
    pub fn bucket_starts(&self, lo: u64, hi: u64, bucket_count: usize) -> Vec<u64> {
        // Positions are requested in ascending order, so `segment` only advances.
        let mut segment = 0;
        let mut find_first_key = |position| {
            if position <= self.ramps[0].base_position {
                return lo;
            }
            // The key lies in the last segment whose base is below `position`, or is that segment's end.
            while segment + 1 < self.segment_count && self.ramps[segment + 1].base_position < position {
                segment += 1;
            }
            let segment_end =
                self.segment_starts[..self.segment_count].get(segment + 1).unwrap_or(&self.last_key);
            let distance = self.ramps[segment].find_min_distance(position);
            self.segment_starts[segment].saturating_add(distance).min(*segment_end)
        };
        (0..bucket_count)
            .map(|bucket| find_first_key(compute_first_position(bucket, bucket_count)).min(hi).max(lo))
            .collect()
    }

    /// The number of inner knots, which is one less than the number of segments.
    pub fn knot_count(&self) -> usize {
        self.segment_count - 1
    }

    /// Returns the size in bytes of the packed form for 64-bit keys, including the search structure.
    pub fn compute_packed_bytes(&self) -> usize {
        let mut packed = Vec::new();
        self.pack_into(64, &mut packed);
        size_of_val(&packed[..])
    }

    /// Appends to `output` the packed form that the CUDA kernels evaluate, a multiple of four `u32`s long.
    /// Segment starts take one `u32` if `key_bits` is at most 32, and two otherwise.
    pub fn pack_into(&self, key_bits: u32, output: &mut Vec<u32>) {
        let split_key = |key: u64| [key as u32, (key >> 32) as u32];
        // `search_id` is the value of the kernels' `Search` enum.
        let (search_id, search_keys, shift, radix_table, root_line) = match &self.segment_index {
            SegmentIndex::ShiftTree(tree) => (0, tree, 0, &[][..], None),
            SegmentIndex::CompareTree(tree) => (1, tree, 0, &[][..], None),
            SegmentIndex::Binary => (2, &self.segment_starts, 0, &[][..], None),
            SegmentIndex::Radix { shift, table } => (3, &self.segment_starts, *shift, &table[..], None),
            SegmentIndex::Direct(line) => (4, &self.segment_starts, line.shift(), &[][..], Some(line)),
        };
        let start_len = output.len();

        // The header, HEADER_LEN long.
        let root_multiplier = root_line.map_or(0, |line| line.multiplier());
        let (root_lo, root_hi) = root_line.map_or((0, 0), |line| (line.lo(), line.hi()));
        output.extend([search_id, search_keys.len() as u32, shift, root_multiplier]);
        output.extend(
            [self.segment_starts[0], self.last_key, root_lo, root_hi].into_iter().flat_map(split_key),
        );

        output.extend(self.ramps.iter().flat_map(|ramp| [ramp.base_position | ramp.shift, ramp.multiplier]));
        let u32s_per_key = key_bits.div_ceil(32) as usize;
        output.extend(search_keys.iter().flat_map(|&key| split_key(key).into_iter().take(u32s_per_key)));
        // Two table entries fill a `u32`; an odd last entry is repeated.
        output.extend(
            radix_table.chunks(2).map(|pair| u32::from(pair[0]) | u32::from(pair[pair.len() - 1]) << 16),
        );

        let padded_len = (output.len() - start_len).next_multiple_of(PACKED_ALIGNMENT);
        output.resize(start_len + padded_len, 0);
    }
}
