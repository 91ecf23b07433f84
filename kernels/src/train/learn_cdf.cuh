// Learns the CDF of a node's sample: one line if that fills the buckets evenly, and otherwise a knot at each quantile.
// Thread b computes the start of bucket b. `Training` in cdfsort-model fits the same models on the host.
//
// Macros from the host: MAX_BUCKETS, and LINE_MIN_SAMPLES_PER_BUCKET, LINE_SIGMAS and LINE_SLACK from cdfsort-model.
#pragma once
#include "primitives/line.cuh"
#include "train/sample.cuh"

struct FitResult {
  NodeState state;
  u32 bucket_sample_count;  // the samples in this thread's bucket
};

// Returns the number of samples that `line` maps to this thread's bucket. Contains two barriers.
DEVICE u32 count_bucket_samples(const BucketLine<Word>& line, const Sample (&samples)[ITEMS_PER_THREAD],
                                const LeafIndices& indices) {
  __shared__ u32 histogram[MAX_BUCKETS];
  if (threadIdx.x < MAX_BUCKETS) histogram[threadIdx.x] = 0;
  __syncthreads();
  indices.for_each_valid([&](int i) { atomicAdd(histogram + line(samples[i].get_sort_key()), 1); });
  __syncthreads();
  return threadIdx.x < MAX_BUCKETS ? histogram[threadIdx.x] : 0;
}

// Pearson's chi-squared test for equal bucket sizes. LINE_SLACK admits a slight imbalance, which costs less than the
// noise in sample quantiles. Contains two barriers.
DEVICE bool is_histogram_uniform(u32 bucket_sample_count, u32 bucket_count, u32 sample_count) {
  __shared__ u32 sum_of_squares;
  if (threadIdx.x == 0) sum_of_squares = 0;
  __syncthreads();
  u32 warp_sum_of_squares = warp_reduce_sum(bucket_sample_count * bucket_sample_count);
  if (get_lane_id() == 0) atomicAdd(&sum_of_squares, warp_sum_of_squares);
  __syncthreads();
  float chi_squared = float(sum_of_squares) * bucket_count / sample_count - sample_count;
  return chi_squared < bucket_count + LINE_SIGMAS * sqrtf(2.f * bucket_count) + LINE_SLACK * sample_count;
}

// Tries one line over the node's range, which needs no sorted sample. If it is rejected, `state.bucket_count` is 0.
DEVICE FitResult fit_line(const KernelParams& params, const Node& node, const Sample (&samples)[ITEMS_PER_THREAD],
                          u32 parity_mask) {
  const WordRange range(node);
  const LeafIndices indices(0, node.sample_count);
  // If the range has fewer words than there are buckets, a line gives each word its own bucket, which is optimal.
  const bool is_forced = node.splits_by_top_bits || (params.tries_line && range.hi - range.lo < node.bucket_count - 1);
  if (!is_forced && !(params.tries_line && node.sample_count >= LINE_MIN_SAMPLES_PER_BUCKET * node.bucket_count)) {
    return {};
  }
  const BucketLine<Word> line(range.lo, range.hi, node.bucket_count);
  const u32 bucket_sample_count = count_bucket_samples(line, samples, indices);
  if (!is_forced && !is_histogram_uniform(bucket_sample_count, node.bucket_count, node.sample_count)) return {};

  // Where a leaf orders equal keys by index, its sort keys are uniform only if the keys skip no values.
  const bool is_uniform =
      IS_KEYS_ONLY || (__syncthreads_or(parity_mask & HAS_EVEN_KEY) && __syncthreads_or(parity_mask & HAS_ODD_KEY));
  const NodeState state = {ModelKind::Line, line(range.hi) + 1, /*has_32_bit_knots=*/false, is_uniform};
  if (threadIdx.x < state.bucket_count) {
    params.bucket_starts[node.first_bucket + threadIdx.x] = line.get_bucket_start(threadIdx.x);
  }
  return {state, bucket_sample_count};
}

// Returns the minimum word of `bucket`, normally the sample quantile v at its lower edge. It is v + 1 instead where
// that closes the bucket [v, v+1) of a repeated knot, or keeps a frequent v from doubling the size of a bucket.
DEVICE Word compute_knot(SampleTile sorted_sample, const Node& node, const WordRange& range, u32 bucket) {
  if (!bucket) return range.lo;
  auto get_quantile = [&](u32 half_buckets) {
    return half_buckets
               ? sorted_sample.get_item(half_buckets * node.sample_count / (2 * node.bucket_count)).get_sort_key()
               : range.lo;
  };
  const u32 edge = 2 * bucket;
  const Word knot = get_quantile(edge);
  if (knot == range.hi || get_quantile(edge - 1) != knot) return knot;
  const bool is_last_repeat = bucket + 1 == node.bucket_count || get_quantile(edge + 2) != knot;
  return knot + (is_last_repeat && (get_quantile(edge - 2) == knot || get_quantile(edge + 1) != knot));
}

// Puts a knot at each bucket edge. Contains barriers.
DEVICE FitResult fit_quantiles(const KernelParams& params, const Node& node, SampleTile sorted_sample) {
  __shared__ u32 first_samples[MAX_BUCKETS];
  const u32 bucket = get_thread_id();
  const u32 bucket_count = node.bucket_count;
  const WordRange range(node);
  Word knot = bucket < bucket_count ? compute_knot(sorted_sample, node, range, bucket) : range.lo;

  // Searching 32-bit knots costs half as much, so round 64-bit knots unless two of them would nearly coincide.
  bool has_32_bit_knots = false;
  if constexpr (sizeof(Word) > 4) {
    const Line<Word> line = BucketLine<Word>(range.lo, range.hi, bucket_count).line;
    const u32 top_bits = line.get_top_bits(knot);
    const bool is_too_close = bucket && bucket < bucket_count &&
                              top_bits - line.get_top_bits(compute_knot(sorted_sample, node, range, bucket - 1)) < 4;
    has_32_bit_knots = !__syncthreads_or(is_too_close) || line.shift >= 32;
    if (has_32_bit_knots) knot = line.invert_top_bits(top_bits);
  }

  if (bucket < bucket_count) {
    const u32 sample_count = node.sample_count;
    params.bucket_starts[node.first_bucket + bucket] = knot;
    first_samples[bucket] = find_lower_bound(sorted_sample, sample_count, knot);
  }
  __syncthreads();

  const NodeState state = {params.model_kind, bucket_count, has_32_bit_knots};
  if (bucket >= bucket_count) return {state};
  // Only a keys-only bucket that is larger than a leaf can be sorted as a dense bucket.
  if (IS_KEYS_ONLY && node.span.len > u64(bucket_count) * params.max_leaf_capacity) {
    params.common_low_bits[node.first_bucket + bucket] =
        find_common_low_bits(sorted_sample, node.sample_count, min(first_samples[bucket], node.sample_count - 1));
  }
  const u32 end_sample = bucket + 1 < bucket_count ? first_samples[bucket + 1] : node.sample_count;
  return {state, end_sample - first_samples[bucket]};
}
