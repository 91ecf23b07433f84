//! Pass planning: the number of passes, their fan-out, bucket capacity, and the fallback when a model fails.
//! Each back end supplies its [`Limits`]. The GPU plans only its root here, and the nodes below on the device.

/// The capacities of a back end, for one partition pass and for one leaf.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The number of keys that a leaf should have on average.
    pub target_leaf_len: usize,
    /// The maximum number of keys in a leaf. A larger bucket is partitioned again.
    pub leaf_capacity: usize,
    /// The maximum number of buckets in one pass, a power of two.
    pub max_fanout: usize,
    /// The maximum number of samples for one node.
    pub max_sample_len: usize,
    /// The capacity allocated to a bucket, as a percentage of the estimate from the sample.
    pub capacity_percent: u32,
}

/// Upper bounds on a back end's [`Limits`], so that small test inputs reach every recovery path.
///
/// Any values are accepted: they can only lower a limit, and never below what the back ends support.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Shrink {
    /// The maximum number of keys in a leaf. A value below 32 is raised to 32.
    pub leaf_capacity: Option<usize>,
    /// The maximum number of buckets in one pass. It is rounded down to a power of two, and raised to at least 4.
    pub max_fanout: Option<usize>,
    /// Bucket capacity as a percentage of the estimate from the sample. Well below 100, buckets overflow.
    pub room_percent: Option<u32>,
}

/// The minimum number of buckets in a pass: three, for keys below, equal to and above a repeated key, rounded up
/// to a power of two.
pub const MIN_FANOUT: usize = 4;
/// The lowest leaf capacity that a [`Shrink`] can set.
const MIN_LEAF_CAPACITY: usize = 32;
/// The passes beyond the planned number that one split strategy may use before the next one takes over.
pub const MAX_EXTRA_PASSES: u32 = 2;

/// The safety margin of a bucket's capacity, in standard deviations of its sample count. With the additive slack
/// and Poisson counts, about one bucket in 10^8 overflows.
pub const CAPACITY_SIGMAS: f64 = 5.5;
/// The additive slack of a bucket's capacity, in samples. It covers the long tail of small sample counts.
pub const CAPACITY_SLACK: f64 = 13.0;

impl Limits {
    /// Returns these limits, lowered to the upper bounds in `shrink`.
    pub fn apply_shrink(self, shrink: Shrink) -> Self {
        let lower_limit = |limit: usize, upper_bound: Option<usize>, min: usize| {
            upper_bound.map_or(limit, |upper_bound| limit.min(upper_bound.max(min)))
        };
        let leaf_capacity = lower_limit(self.leaf_capacity, shrink.leaf_capacity, MIN_LEAF_CAPACITY);
        Self {
            target_leaf_len: self.target_leaf_len.min(leaf_capacity / 2),
            leaf_capacity,
            max_fanout: 1 << lower_limit(self.max_fanout, shrink.max_fanout, MIN_FANOUT).ilog2(),
            max_sample_len: self.max_sample_len,
            capacity_percent: self.capacity_percent.min(shrink.room_percent.unwrap_or(u32::MAX)),
        }
    }

    /// Returns the number of partition passes that `key_count` keys need if the model splits them evenly.
    pub fn count_passes(&self, key_count: usize) -> u32 {
        if key_count <= self.leaf_capacity {
            return 0;
        }
        // Leaves may exceed the target length, up to about half the capacity: that is cheaper than another pass.
        let leaf_len = self.target_leaf_len.max(self.leaf_capacity.next_power_of_two() / 2);
        let leaf_count = key_count.div_ceil(leaf_len);
        leaf_count.next_power_of_two().ilog2().div_ceil(self.max_fanout.ilog2())
    }

    /// Returns the number of buckets in the next pass over `key_count` keys: the power of two that best reaches
    /// the target leaf length if every remaining pass uses it.
    pub fn choose_fanout(&self, key_count: usize) -> usize {
        let leaf_count = key_count as f64 / self.target_leaf_len as f64;
        let pass_count = self.count_passes(key_count).max(1);
        let fanout_bits = (leaf_count.log2() / f64::from(pass_count)).round() as u32;
        (1usize << fanout_bits).clamp(MIN_FANOUT, self.max_fanout)
    }

    /// Whether the next pass over a node of `key_count` keys at `depth` should produce leaves. Below the root, a
    /// node larger than planned fills its leaves up to 3/4 of their capacity rather than take an extra pass.
    pub fn is_last_pass(&self, key_count: usize, depth: u32) -> bool {
        let fits_in_leaves = key_count / self.max_fanout <= self.leaf_capacity / 4 * 3;
        (depth > 0 && fits_in_leaves) || self.count_passes(key_count) <= 1
    }

    /// Returns the number of buckets in the last pass over `key_count` keys. It need not be a power of two.
    pub fn choose_last_pass_fanout(&self, key_count: usize) -> usize {
        key_count.div_ceil(self.target_leaf_len).clamp(MIN_FANOUT, self.max_fanout)
    }

    /// Returns the number of samples to draw from `key_count` keys: `samples_per_bucket` for each of `fanout`
    /// buckets, within the limits.
    pub fn choose_sample_len(&self, key_count: usize, fanout: usize, samples_per_bucket: usize) -> usize {
        fanout.saturating_mul(samples_per_bucket).min(self.max_sample_len).min(key_count).max(1)
    }

    /// Returns the capacity, in keys, of a bucket that received `sample_count` samples, where each sample
    /// represents `keys_per_sample` keys.
    pub fn estimate_bucket_capacity(&self, sample_count: f64, keys_per_sample: f64) -> usize {
        let upper_bound = sample_count + CAPACITY_SIGMAS * sample_count.sqrt() + CAPACITY_SLACK;
        (upper_bound * keys_per_sample * f64::from(self.capacity_percent) / 100.0) as usize
    }
}

/// The method that partitions a node. Each is the fallback for the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SplitStrategy {
    /// The model that the caller selected.
    Model,
    /// The default quantile tree, fitted to a new sample.
    Quantiles,
    /// A radix pass on the top bits of the key range, with exact counts. It uses no sample and narrows the range
    /// in every pass, so it terminates on any input.
    TopBits,
}

/// A node's depth and split strategy, with the state that decides when to fall back to the next strategy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RecursionState {
    /// The number of passes that the node's keys have been through.
    pub depth: u32,
    /// The method that partitions the node.
    pub strategy: SplitStrategy,
    /// The number of passes left before the next strategy takes over.
    remaining_passes: u32,
}

impl RecursionState {
    /// Returns the state of the root node, which holds all `key_count` input keys.
    pub fn for_root(limits: &Limits, key_count: usize) -> Self {
        Self {
            depth: 0,
            strategy: SplitStrategy::Model,
            remaining_passes: limits.count_passes(key_count) + MAX_EXTRA_PASSES,
        }
    }

    /// Returns the state of a bucket that received `child_len` of this node's `parent_len` keys.
    ///
    /// A pass that leaves more than 15/16 of the keys in one bucket has stalled. That ends the caller's model at
    /// once, and counts as two passes for the quantile tree.
    pub fn for_child(self, limits: &Limits, parent_len: usize, child_len: usize) -> Self {
        let depth = self.depth + 1;
        let has_stalled = child_len > parent_len - parent_len / 16;
        let remaining_passes = self.remaining_passes.saturating_sub(if has_stalled { 2 } else { 1 });
        match self.strategy {
            SplitStrategy::Model if has_stalled || remaining_passes == 0 => Self {
                depth,
                strategy: SplitStrategy::Quantiles,
                remaining_passes: limits.count_passes(child_len) + MAX_EXTRA_PASSES,
            },
            SplitStrategy::Quantiles if remaining_passes == 0 => {
                Self { depth, strategy: SplitStrategy::TopBits, remaining_passes }
            }
            _ => Self { depth, remaining_passes, ..self },
        }
    }
}
