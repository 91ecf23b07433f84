//! Linear interpolation in fixed point. Floating point would merge adjacent 64-bit keys, and its rounding is
//! not always monotone.

/// The number of low bits that are zero in a segment's base position. The packed form stores the shift there.
pub(crate) const SHIFT_BITS: u32 = 6;
/// The largest position whose low [`SHIFT_BITS`] bits are zero, and so also the mask that clears them.
pub(crate) const MAX_BASE_POSITION: u32 = u32::MAX << SHIFT_BITS;

/// Returns the bucket, in `0..bucket_count`, that contains `position`.
#[inline]
pub(crate) fn compute_bucket(position: u32, bucket_count: usize) -> usize {
    ((u64::from(position) * bucket_count as u64) >> 32) as usize
}

/// Returns the smallest position in `bucket`, for `bucket < bucket_count`.
pub(crate) fn compute_first_position(bucket: usize, bucket_count: usize) -> u32 {
    ((bucket as u64) << 32).div_ceil(bucket_count as u64) as u32
}

/// The linear function of one segment: a monotone map from `distance = key - segment_start` to a position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Ramp {
    /// The position at distance 0.
    pub base_position: u32,
    /// The left shift that moves the top bit of the maximum distance to bit 63.
    pub shift: u32,
    /// Half the slope with respect to the top 32 bits of the shifted distance, as a 32-bit fraction.
    pub multiplier: u32,
}

impl Ramp {
    /// Creates the ramp from `base_position` at distance 0 to just below `end_position` at `max_distance`.
    pub fn new(max_distance: u64, base_position: u32, end_position: u32) -> Self {
        let shift = (max_distance | 1).leading_zeros();
        // `normalized_width` exceeds 2^31, so the slope is below 2 and half of it fits a 32-bit fraction.
        let normalized_width = ((max_distance << shift) >> 32).max(1 << 31) + 1;
        let multiplier = ((u64::from(end_position - base_position) << 31) / normalized_width) as u32;
        Self { base_position, shift, multiplier }
    }

    /// Returns the position at `distance`, which must not exceed the ramp's `max_distance`.
    #[inline]
    pub fn compute_position(&self, distance: u64) -> u32 {
        let normalized_distance = (distance << self.shift) >> 32;
        let half_increment = (normalized_distance * u64::from(self.multiplier)) >> 32;
        self.base_position + 2 * half_increment as u32
    }

    /// Returns the smallest distance whose position is at least `position`. The result may exceed the ramp's
    /// `max_distance`, and is `u64::MAX` if there is no such distance.
    pub fn find_min_distance(&self, position: u32) -> u64 {
        let half_increment = u64::from(position.saturating_sub(self.base_position).div_ceil(2));
        if half_increment == 0 {
            return 0;
        }
        if self.multiplier == 0 {
            return u64::MAX;
        }
        let normalized_distance = (half_increment << 32).div_ceil(self.multiplier.into());
        normalized_distance
            .checked_mul(1 << 32)
            .map_or(u64::MAX, |shifted_distance| shifted_distance.div_ceil(1 << self.shift))
    }
}

/// A monotone linear map from the keys `lo..=hi` to the positions `0..2^32`. Other keys are clamped to that range.
///
/// The position is `2 * mulhi32(((key - lo) << shift) >> 32, multiplier)`, where `mulhi32` is the high half of the
/// 64-bit product.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line {
    lo: u64,
    hi: u64,
    ramp: Ramp,
}

impl Line {
    /// Creates the line that maps `lo` to the first bucket and, if `hi > lo`, `hi` to the last.
    #[inline]
    pub fn new(lo: u64, hi: u64) -> Self {
        let hi = hi.max(lo);
        Self { lo, hi, ramp: Ramp::new(hi - lo, 0, MAX_BASE_POSITION) }
    }

    /// The key at which the line starts.
    pub const fn lo(&self) -> u64 {
        self.lo
    }

    /// The key at which the line ends.
    pub const fn hi(&self) -> u64 {
        self.hi
    }

    /// The left shift that moves the top bit of `hi - lo` to bit 63.
    pub const fn shift(&self) -> u32 {
        self.ramp.shift
    }

    /// Half the slope, as a 32-bit fraction.
    pub const fn multiplier(&self) -> u32 {
        self.ramp.multiplier
    }

    /// Returns the predicted fraction of keys below `key`, times 2^32.
    #[inline]
    pub fn predict_position(&self, key: u64) -> u32 {
        self.ramp.compute_position(key.min(self.hi).saturating_sub(self.lo))
    }

    /// Returns the bucket of `key`, in `0..bucket_count`.
    #[inline]
    pub fn predict_bucket(&self, key: u64, bucket_count: usize) -> usize {
        compute_bucket(self.predict_position(key), bucket_count)
    }

    /// Returns the first key of each bucket, for `bucket_count <= 2^24` and `node_lo <= lo < hi`. Element 0 is
    /// `node_lo`, the node's lower bound. An empty bucket starts at the same key as the next one.
    pub fn bucket_starts(&self, node_lo: u64, bucket_count: usize) -> Vec<u64> {
        let find_first_key = |bucket| {
            if bucket == 0 {
                return node_lo;
            }
            let distance = self.ramp.find_min_distance(compute_first_position(bucket, bucket_count));
            self.lo + distance.min(self.hi - self.lo)
        };
        (0..bucket_count).map(find_first_key).collect()
    }
}
