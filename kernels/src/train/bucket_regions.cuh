// The key range of each bucket, and the allocation of its scratch region. Thread b owns bucket b.
//
// Macros from the host: CAPACITY_SIGMAS and CAPACITY_SLACK, from cdfsort-model.
#pragma once
#include "common/params.cuh"
#include "primitives/scan.cuh"

// The sort keys [lo, hi] of this thread's bucket.
struct BucketRange {
  SortKey lo = 0;
  SortKey hi = 0;
  bool is_empty = true;

  DEVICE BucketRange(const KernelParams& params, const Node& node, u32 bucket_count) {
    u32 bucket = threadIdx.x;
    if (bucket >= bucket_count) return;
    NodeProjection projection(node.span.lo, node.span.hi);
    const Word* starts = params.bucket_starts + node.first_bucket + bucket;
    bool is_last = bucket + 1 == bucket_count;
    lo = projection.get_min_sort_key(starts[0]);
    hi = is_last ? SortKey(node.span.hi) : projection.get_min_sort_key(starts[1]) - 1;
    is_empty = !is_last && starts[0] == starts[1];
  }

  // A bucket of equal keys needs no sorting.
  DEVICE bool is_single_key() const { return !IS_INDEXED && lo == hi; }

  // A keys-only bucket of equal keys is counted and later filled in, so its records are never stored.
  DEVICE bool is_stored() const { return !is_empty && !(IS_KEYS_ONLY && lo == hi); }
};

// Returns the records to allow for in a bucket that has received `sample_count` samples.
DEVICE u64 estimate_bucket_capacity(const KernelParams& params, float sample_count, float records_per_sample) {
  const float max_samples = sample_count + CAPACITY_SIGMAS * sqrtf(sample_count) + CAPACITY_SLACK;
  return u64(max_samples * params.capacity_scale * records_per_sample);
}

// Each block of an unstable pass may write up to GRANULE_RECORDS - 1 records below the base of a bucket's region.
DEVICE u32 count_remainder_granules(u32 block_count) {
  return IS_PAIR ? 0 : block_count - block_count / GRANULE_RECORDS;
}

// Divides the node's region among its buckets, given that `bucket_sample_count` of `sample_count` records fell in this
// thread's bucket. A bucket that does not fit in the region gets capacity 0. Contains one barrier.
DEVICE void allocate_bucket_regions(const KernelParams& params, const Node& node, u32 bucket_count,
                                    u64 bucket_sample_count, u64 sample_count) {
  __shared__ u64 warp_totals[WARP_THREADS];
  BucketRange range(params, node, bucket_count);
  u64 max_records = bucket_sample_count;
  if (sample_count < node.span.len) {
    const float records_per_sample = float(node.span.len) / float(sample_count);
    max_records = min(estimate_bucket_capacity(params, float(bucket_sample_count), records_per_sample), node.span.len);
  }
  bool is_stored = range.is_stored();
  u64 capacity = is_stored ? max_records / GRANULE_RECORDS + 1 : 0;
  u64 remainder_granules = is_stored ? count_remainder_granules(node.block_count) : 0;
  u64 base = block_exclusive_sum(remainder_granules + capacity, warp_totals) + remainder_granules;
  if (threadIdx.x < bucket_count) {
    u32 bucket = node.first_bucket + threadIdx.x;
    params.bucket_regions[bucket] = {u32(node.region_offset + base),
                                     base + capacity <= node.region_granules ? u32(capacity) : 0};
    params.remainder_counts[bucket] = 0;
    params.granule_counts[bucket] = 0;
  }
}
