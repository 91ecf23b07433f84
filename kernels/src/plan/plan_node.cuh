// Plans the pass over one pending span: its fan-out, its sample, its blocks and the size of its region.
//
// Macros from the host: MIN_FANOUT, from cdfsort-model; OVERSAMPLES_PER_BUCKET, MIN_SAMPLES_PER_BUCKET_FOR_CAPACITY and
// RECORDS_PER_REMAINDER_RECORD, from `policy.rs`.
#pragma once
#include "train/bucket_regions.cuh"
#include "train/sampler.cuh"

// What the launches that follow a plan can run, and what the scratch holds. The host's schedule fixes these.
struct BatchLimits {
  u64 expected_wave_len;  // the records of a full wave
  u64 max_tile_states;
  u32 max_nodes;
  u32 max_buckets;

  u32 wave_count;
  u32 stream_count;  // waves alternate between this many consecutive areas
  u32 area_offset;   // of the first area, in granules
  u32 wave_granules;
  u32 wave_blocks;
  u32 wave_buckets;

  u32 tile_records;
  u32 max_node_blocks;
  u32 max_fanout;
  u32 target_leaf_len;
  u32 max_mean_leaf_len;  // a node whose leaves would be longer takes two passes
  u32 samples_per_bucket;
  u32 max_sample_count;
  u32 top_bits_depth;  // a span of this depth is split by its top bits, which ends on any input
  u32 seed;

  u32 has_oversampling_pass;
  u32 is_recovery;  // every node is counted exactly, and the device fits its model
  u32 padding;
};

DEVICE u32 choose_fanout(const KernelParams& params, const BatchLimits& limits, const Span& span) {
  if (span.fitted_node != NO_FITTED_NODE) return params.fitted_nodes[span.fitted_node].state.bucket_count;
  // If two passes are needed, the second gets the maximum fan-out, which minimises the number of nodes.
  const bool is_last_pass = span.len <= u64(limits.max_fanout) * limits.max_mean_leaf_len;
  const u64 bucket_len = u64(limits.target_leaf_len) * (is_last_pass ? 1 : limits.max_fanout);
  return u32(max(min(divide_rounding_up(span.len, bucket_len), u64(limits.max_fanout)), u64(MIN_FANOUT)));
}

// Returns the granules of the region of `node`, if its buckets are sized from `counted_records` of its records.
DEVICE u64 count_region_granules(const KernelParams& params, const Node& node, u64 counted_records) {
  u64 capacity = node.span.len;
  if (counted_records < node.span.len) {
    // The estimate is concave, so equal buckets give the greatest sum. The additions cover rounding.
    const u64 bucket_capacity = estimate_bucket_capacity(params, float(counted_records) / node.bucket_count,
                                                         float(node.span.len) / float(counted_records));
    capacity = node.bucket_count * (bucket_capacity + 1 + (bucket_capacity >> 16));
  }
  return capacity / GRANULE_RECORDS + node.bucket_count * (1 + count_remainder_granules(node.block_count));
}

// Plans `node`, whose span is set, for a wave of about `wave_len` records. Its block count is an upper bound. Returns
// false if the batch cannot partition it.
DEVICE bool plan_node(const KernelParams& params, const BatchLimits& limits, u64 wave_len, Node& node) {
  const Span& span = node.span;
  const bool is_host_fitted = span.fitted_node != NO_FITTED_NODE;
  if (params.fitted_node_count && !is_host_fitted && !limits.is_recovery) return false;

  node.bucket_count = choose_fanout(params, limits, span);
  const u32 sample_count = min(node.bucket_count * limits.samples_per_bucket, limits.max_sample_count);
  node.sample_count = u32(min(u64(sample_count), span.len));
  node.seed = hash_u32(hash_u32(limits.seed + span.depth) ^ u32(span.output_offset ^ span.output_offset >> 32));
  node.splits_by_top_bits = span.depth >= limits.top_bits_depth;

  // The factor of two lets the nodes of a wave that turns out short still fill the device.
  u64 block_count = 2 * divide_rounding_up(limits.wave_blocks * span.len, wave_len);
  block_count = min(block_count, divide_rounding_up(span.len, u64(limits.tile_records)));
  if (!IS_PAIR) {
    block_count = min(block_count, span.len / (RECORDS_PER_REMAINDER_RECORD * GRANULE_RECORDS * node.bucket_count));
  }
  node.block_count = u32(max(min(block_count, u64(limits.max_node_blocks)), u64(1)));

  // Size the buckets by the cheapest method whose region fits: from the sample, from a second sample, or exactly. Exact
  // counts are also worth their read if they let a node share its wave.
  auto try_size_region = [&](u64 oversample_count, u32 max_granules) {
    const u64 granules = count_region_granules(params, node, oversample_count ? oversample_count : node.sample_count);
    node.oversample_count = oversample_count;
    node.region_granules = u32(granules);
    return granules <= max_granules;
  };
  const bool can_estimate = !limits.is_recovery && !span.needs_exact_counts && !node.splits_by_top_bits;
  if (!limits.has_oversampling_pass) return can_estimate && try_size_region(0, limits.wave_granules);
  const bool has_enough_samples =
      !is_host_fitted && node.sample_count >= MIN_SAMPLES_PER_BUCKET_FOR_CAPACITY * node.bucket_count;
  const u64 oversample_count = has_enough_samples ? 0 : min(u64(OVERSAMPLES_PER_BUCKET * node.bucket_count), span.len);
  return (can_estimate && try_size_region(oversample_count, limits.wave_granules / 2)) ||
         try_size_region(span.len, limits.wave_granules);
}
