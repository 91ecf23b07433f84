// The oversampling pass: sizes a node's buckets from a second, larger sample, or from all of its records. It evaluates
// the model as the partition kernel does, so it is compiled with that kernel and launched on the same grid.
//
// Macro from the host: BLOCK_THREADS.
#pragma once
#include "partition/predict_bucket.cuh"
#include "primitives/last_block.cuh"
#include "train/bucket_regions.cuh"
#include "train/sampler.cuh"

// Does the work of block `block` of the wave. Contains barriers.
DEVICE void oversample_block(const KernelParams& params, u32 block) {
  constexpr int BATCH_SIZE = 4;
  __shared__ u32 histogram[MAX_BUCKETS];
  __shared__ Classifier classifier;
  const u32 thread = threadIdx.x;
  const u32 node_index = find_block_node(params, block);
  const Node& node = params.nodes[node_index];
  NodeState& state = params.node_states[node_index];
  const u64 sample_count = node.oversample_count;
  if (!sample_count) return;

  // 1. Load the model.
  classifier.load_model(params, node, state);
  const StratifiedSampler sampler(sample_count, node.span.len, ~node.seed);
  if (thread < state.bucket_count) histogram[thread] = 0;
  __syncthreads();

  // 2. Count this block's samples by bucket.
  const u64 stride = u64(node.block_count) * BLOCK_THREADS;
  for (u64 first = u64(block - node.first_block) * BLOCK_THREADS + thread; first < sample_count;
       first += stride * BATCH_SIZE) {
    Record records[BATCH_SIZE];
    u32 buckets[BATCH_SIZE];
    u64 indices[BATCH_SIZE];
    UNROLL for (int i = 0; i < BATCH_SIZE; i++) indices[i] = min(first + i * stride, sample_count - 1);
    if (sample_count < node.span.len) {
      UNROLL for (int i = 0; i < BATCH_SIZE; i++) indices[i] = sampler.get_sample_index(indices[i]);
    }
    UNROLL for (int i = 0; i < BATCH_SIZE; i++) records[i] = load_span_record(params, node.span, indices[i]);
    if (params.reads_user_buffers) params.user.encode_records(records);
    classifier.classify_records(records, buckets);
    UNROLL for (int i = 0; i < BATCH_SIZE; i++) {
      if (first + i * stride < sample_count) atomicAdd(histogram + buckets[i], 1);
    }
  }
  __syncthreads();

  // 3. Add the histogram to the node's counts. A total may exceed 32 bits, so it is split over the two counters.
  u32* granule_count = params.granule_counts + node.first_bucket + thread;
  u32* remainder_count = params.remainder_counts + node.first_bucket + thread;
  if (thread < state.bucket_count) {
    atomicAdd(granule_count, histogram[thread] / GRANULE_RECORDS);
    atomicAdd(remainder_count, histogram[thread] % GRANULE_RECORDS);
  }

  // 4. The last block allocates the buckets.
  if (is_last_block(&state.finished_block_count, node.block_count)) {
    allocate_bucket_regions(
        params, node, state.bucket_count,
        thread < state.bucket_count ? u64(__ldcg(granule_count)) * GRANULE_RECORDS + __ldcg(remainder_count) : 0,
        sample_count);
  }
}
