//! The input of a fitter, and the sample statistics that fitters share.

use crate::Line;

/// One node of the sort: a key range to partition, and a sample of its keys.
#[derive(Clone, Copy, Debug)]
pub struct Training<'a> {
    /// Encoded keys in `lo..=hi`, in ascending order. It is never empty.
    pub sample: &'a [u64],
    /// The inclusive lower bound of the node's keys.
    pub lo: u64,
    /// The inclusive upper bound of the node's keys, greater than `lo`.
    pub hi: u64,
    /// The number of buckets that the node will be partitioned into: a power of two, at least 4.
    pub buckets: usize,
}

impl Training<'_> {
    /// The minimum samples per bucket for the chi-squared test of a line. The GPU's training kernel also uses it.
    pub const LINE_MIN_SAMPLES_PER_BUCKET: usize = 8;
    /// The minimum keys per bucket for that test on the host, so that rounding does not bias the buckets' widths.
    pub const LINE_MIN_BUCKET_WIDTH: u64 = 16;
    /// The standard deviations by which the statistic may exceed its mean, on the host and on the GPU.
    pub const LINE_SIGMAS: f64 = 4.0;
    /// A further allowance per sample, on the host and on the GPU. It admits a true imbalance of about 4.5%.
    pub const LINE_SLACK: f64 = 0.002;

    /// The smallest sampled key.
    pub fn min(&self) -> u64 {
        self.sample[0]
    }

    /// The largest sampled key.
    pub fn max(&self) -> u64 {
        self.sample[self.sample.len() - 1]
    }

    /// Returns the number of sampled keys below `key`.
    pub fn rank(&self, key: u64) -> usize {
        self.sample.partition_point(|&sampled_key| sampled_key < key)
    }

    /// Returns the fraction of the sample below `key`, which is the empirical CDF.
    pub fn share_below(&self, key: u64) -> f64 {
        self.rank(key) as f64 / self.sample.len() as f64
    }

    /// Returns the first key of each of `bucket_count` buckets that divide the sample equally. Element 0 is `lo`.
    ///
    /// A key belongs to the last bucket that starts at or below it. A key `v` at several bucket boundaries gets
    /// the equality bucket `[v, v + 1)`. A key at one boundary goes to the preceding bucket if its samples fill
    /// at least half of that bucket and less than half of the following one.
    pub fn select_splitters(&self, bucket_count: usize) -> Vec<u64> {
        // Quantiles are indexed in half buckets: even indices are boundaries, and odd ones are bucket medians.
        let get_quantile = |half_buckets: usize| match half_buckets {
            0 => self.lo,
            _ => self.sample[half_buckets * self.sample.len() / (2 * bucket_count)],
        };
        let select_splitter = |bucket: usize| {
            let boundary = 2 * bucket;
            let key = get_quantile(boundary);
            if bucket == 0 || key == self.hi || get_quantile(boundary - 1) != key {
                return key;
            }
            // `key` fills at least half of the preceding bucket.
            let is_at_next_boundary = bucket + 1 < bucket_count && get_quantile(boundary + 2) == key;
            let is_at_previous_boundary = get_quantile(boundary - 2) == key;
            let fills_half_of_bucket = get_quantile(boundary + 1) == key;
            let joins_previous_bucket =
                !is_at_next_boundary && (is_at_previous_boundary || !fills_half_of_bucket);
            key + u64::from(joins_previous_bucket)
        };
        (0..bucket_count).map(select_splitter).collect()
    }

    /// Returns the line from the smallest sampled key to the largest, if a chi-squared test finds that it
    /// distributes the sample evenly over the buckets.
    pub fn try_fit_line(&self) -> Option<Line> {
        if self.sample.len() < Self::LINE_MIN_SAMPLES_PER_BUCKET * self.buckets
            || self.max() - self.min() < Self::LINE_MIN_BUCKET_WIDTH * self.buckets as u64
        {
            return None;
        }
        let line = Line::new(self.min(), self.max());
        let sample_count = self.sample.len() as f64;
        let bucket_count = self.buckets as f64;
        let expected_count = sample_count / bucket_count;
        let mut squared_error_sum = 0.0;
        let mut end_rank = self.sample.len();
        for bucket_start in line.bucket_starts(self.lo, self.buckets).into_iter().rev() {
            let start_rank = self.rank(bucket_start);
            squared_error_sum += ((end_rank - start_rank) as f64 - expected_count).powi(2);
            end_rank = start_rank;
        }
        let chi_squared = squared_error_sum / expected_count;
        // The statistic's mean is about `bucket_count`, and its variance twice that.
        let threshold =
            bucket_count + Self::LINE_SIGMAS * (2.0 * bucket_count).sqrt() + Self::LINE_SLACK * sample_count;
        (chi_squared < threshold).then_some(line)
    }
}
