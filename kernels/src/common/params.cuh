// The first argument of every pipeline kernel, and the accessors that all stages use.
#pragma once
#include "common/descriptors.cuh"
#include "common/user_buffers.cuh"

struct KernelParams {
  UserBuffers user;
  Record* scratch;

  Control* control;
  Span* pending_spans;  // the buckets that need another pass; each is larger than a leaf
  Wave* wave;           // the wave of this launch, or the batch's first

  // One element per node.
  Node* nodes;
  NodeState* node_states;

  // One element per bucket.
  Word* bucket_starts;   // the minimum word of the bucket
  u64* common_low_bits;  // see `Span::common_low_bits`
  BucketRegion* bucket_regions;
  u32* granule_counts;    // the whole granules assigned to the bucket so far
  u32* remainder_counts;  // its records outside those granules
  LeafTask* leaf_tasks;

  LeafTask* large_leaf_tasks;  // the waves' queues for `sort_large_leaves`
  void* tile_states;           // for the decoupled look-back of a stable pass

  // The models that the host has fitted.
  const FittedNode* fitted_nodes;
  const Word* fitted_bucket_starts;
  const u32* packed_models;
  u32 fitted_node_count;  // 0 if the device fits the models

  u32 max_model_depth;  // a span of this depth counts as rescued
  u32 reads_user_buffers;  // the nodes' records are in the user buffers, not in the scratch
  u32 is_launched_early;   // `sort_regular_leaves` runs concurrently with `sort_large_leaves`
  ModelKind model_kind;    // for the nodes that do not get a line
  u32 tries_line;
  u32 is_guided;              // leaves predict the positions of their records
  u32 is_shrunk;              // the limits are lowered to test the recovery paths
  u32 regular_leaf_capacity;  // 0 if `sort_large_leaves` takes every leaf
  u32 max_leaf_capacity;
  float capacity_scale;  // scales the estimated capacity of each bucket region
};

// Returns the address of a span's records. If the span is in the user buffers, it is the address of its keys.
DEVICE const Record* get_span_records(const KernelParams& params, const Span& span) {
  return params.reads_user_buffers ? (const Record*)(params.user.input_keys + span.output_offset)
                                   : params.scratch + span.scratch_offset;
}

// Returns record `index` of `span`. If it comes from the user buffers, its key is not yet encoded.
DEVICE Record load_span_record(const KernelParams& params, const Span& span, u64 index) {
  if constexpr (IS_KEYS_ONLY) return get_span_records(params, span)[index];
  return params.reads_user_buffers ? params.user.load_record(span.output_offset + index)
                                   : params.scratch[span.scratch_offset + index];
}

// Returns the index of the node to which block `block` of the wave belongs. Contains barriers.
DEVICE u32 find_block_node(const KernelParams& params, u32 block) {
  const u32 first_node = params.wave->first_node;
  const u32 node_count = params.wave->node_count;
  if (node_count == 1) return first_node;
  u32 started_node_count = 0;
  for (u32 first = 0; first < node_count; first += blockDim.x) {
    u32 i = first + threadIdx.x;
    started_node_count += __syncthreads_count(i < node_count && params.nodes[first_node + i].first_block <= block);
  }
  return first_node + started_node_count - 1;
}

// Appends `span` to the pending spans after a bucket has overflowed, so that it is partitioned with exact counts.
DEVICE void retry_overflowed_span(const KernelParams& params, Span span) {
  Control& control = *params.control;
  atomicAdd(&control.counters.overflow_count, u64(1));
  atomicAdd(&control.counters.overflowed_key_count, span.len);
  span.needs_exact_counts = true;
  params.pending_spans[atomicAdd(&control.pending_count, 1)] = span;
}

// Counts a leaf of `len` records that needed the merge fallback.
DEVICE void count_fallback_leaf(const KernelParams& params, u32 len) {
  atomicAdd(&params.control->counters.fallback_leaf_count, u64(1));
  atomicAdd(&params.control->counters.fallback_key_count, u64(len));
}
