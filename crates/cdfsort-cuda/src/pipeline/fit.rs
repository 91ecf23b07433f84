//! Fits the variants that `train_nodes` does not implement on the host, from one sorted sample of the input: first the
//! root, and then each of its buckets from its slice of the sample.

use super::{
    descriptors::{FittedNode, ModelKind, NodeState},
    schedule::choose_root_fanout,
    tuning::Tuning,
};
use cdfsort_model::{Cdf, Model, Training};
use rayon::prelude::*;

/// A sample for two passes takes at most one key in this many.
const MIN_KEYS_PER_SAMPLE: usize = 8;

/// The arrays of `KernelParams` that hold the models.
#[derive(Default)]
pub(super) struct FittedModels {
    pub nodes: Vec<FittedNode>,
    /// Words, as little-endian 32-bit limbs.
    pub bucket_starts: Vec<u32>,
    pub packed_models: Vec<u32>,
}

/// The length of the sample from which all models for `len` keys are fitted.
pub(super) fn count_fit_samples(tuning: &Tuning, len: usize) -> usize {
    let (limits, samples_per_bucket) = (&tuning.limits, tuning.options.samples_per_bucket);
    let root_fanout = choose_root_fanout(tuning, len);
    let root_sample_count = limits.choose_sample_len(len, root_fanout, samples_per_bucket);
    if limits.is_last_pass(len, 0) {
        return root_sample_count;
    }
    let bucket_len = len / root_fanout;
    let bucket_sample_count =
        limits.choose_sample_len(bucket_len, tuning.choose_fitted_fanout(bucket_len), samples_per_bucket);
    (root_fanout * bucket_sample_count).min(len / MIN_KEYS_PER_SAMPLE).max(root_sample_count)
}

struct NodeModel {
    cdf: Cdf,
    bucket_starts: Vec<u64>,
}

/// Fits `model` for a sort of `len` keys. `sample` holds sorted words of the root. The result has `node_count` nodes.
pub(super) fn fit_models(
    model: &Model,
    tuning: &Tuning,
    len: usize,
    sample: &[u64],
    node_count: usize,
) -> FittedModels {
    let (limits, record) = (&tuning.limits, tuning.record);
    // A node is fitted to evenly spaced elements of its part of the sample.
    let fit_node = |words: &[u64], project: &dyn Fn(u64) -> u64, [lo, hi]: [u64; 2], bucket_count| {
        let count = limits.choose_sample_len(words.len(), bucket_count, tuning.options.samples_per_bucket);
        let sample: Vec<_> =
            (0..count).map(|i| project(words[(2 * i + 1) * words.len() / (2 * count)])).collect();
        let cdf = model.fit(&Training { sample: &sample, lo, hi, buckets: bucket_count });
        NodeModel { bucket_starts: cdf.bucket_starts(lo, hi, bucket_count), cdf }
    };
    let max_word = u64::MAX >> (64 - 8 * record.get_word_bytes());
    let root = fit_node(sample, &|word| word, [0, max_word], choose_root_fanout(tuning, len));

    let fit_bucket = |bucket: usize| {
        let lo = *root.bucket_starts.get(bucket)?;
        let hi = root.bucket_starts.get(bucket + 1).map_or(Some(max_word), |next| next.checked_sub(1))?;
        let words = sample
            .get(sample.partition_point(|&word| word < lo)..sample.partition_point(|&word| word <= hi))?;
        // A bucket of one word needs no model, and one that is this short is almost certainly a leaf.
        let estimated_len = words.len() * len / sample.len();
        if lo >= hi || estimated_len < limits.leaf_capacity / 4 {
            return None;
        }
        let bucket_count = tuning.choose_fitted_fanout(estimated_len);
        if record.get_sort_key_bytes() == record.get_word_bytes() {
            return Some(fit_node(words, &|word| word, [lo, hi], bucket_count));
        }
        // Mirrors `primitives/projection.cuh`. The sample lacks the low bits of each sort key, which count as zeros.
        let low_bits = 8 * (record.get_sort_key_bytes() - record.get_word_bytes());
        let range = u128::from(hi - lo) << low_bits | ((1 << low_bits) - 1);
        let shift = 64u32.saturating_sub(range.leading_zeros());
        let project = |word: u64| (u128::from(word - lo) << low_bits >> shift) as u64;
        Some(fit_node(words, &project, [0, (range >> shift) as u64], bucket_count))
    };
    let bucket_models: Vec<_> = (0..node_count - 1).into_par_iter().map(fit_bucket).collect();

    let mut fitted = FittedModels::default();
    for node in [Some(root)].into_iter().chain(bucket_models) {
        let descriptor =
            node.map(|node| fitted.append_model(&node, record.get_word_bytes() / size_of::<u32>()));
        fitted.nodes.push(descriptor.unwrap_or_default());
    }
    fitted
}

impl FittedModels {
    /// Appends the bucket starts and the packed CDF of `node`, and returns its descriptor.
    fn append_model(&mut self, node: &NodeModel, word_limbs: usize) -> FittedNode {
        let first_model_word = self.packed_models.len();
        let first_bucket_start = self.bucket_starts.len() / word_limbs;
        node.cdf.pack_into(32 * word_limbs as u32, &mut self.packed_models);
        let split_word = |&word: &u64| (0..word_limbs).map(move |limb| (word >> (32 * limb)) as u32);
        self.bucket_starts.extend(node.bucket_starts.iter().flat_map(split_word));
        let bucket_count = node.bucket_starts.len() as u32;
        FittedNode {
            state: NodeState {
                model_kind: ModelKind::HostFitted as u32,
                bucket_count,
                first_model_word: first_model_word as u32,
                model_word_count: (self.packed_models.len() - first_model_word) as u32,
                ..NodeState::default()
            },
            first_bucket_start: first_bucket_start as u32,
            knot_count: node.cdf.knot_count() as u32,
        }
    }
}
