// Trains one node on one block: draws a sample, learns its CDF, and sizes the node's buckets.
//
// Macro from the host: TILE_STATE_BYTES.
#pragma once
#include "train/bucket_regions.cuh"
#include "train/learn_cdf.cuh"

// `node` is in shared memory. Contains barriers.
DEVICE void train_node(const KernelParams& params, const Node& node, u32 node_index) {
  const u32 thread = threadIdx.x;

  // 1. Reset the buckets.
  if (thread < node.bucket_count) {
    params.remainder_counts[node.first_bucket + thread] = 0;
    params.granule_counts[node.first_bucket + thread] = 0;
    params.common_low_bits[node.first_bucket + thread] = 1;
  }

  // 2. A model that the host has fitted is only copied. The oversampling pass sizes its buckets.
  if (node.span.fitted_node != NO_FITTED_NODE) {
    const FittedNode& fitted = params.fitted_nodes[node.span.fitted_node];
    if (thread == 0) params.node_states[node_index] = fitted.state;
    if (thread < fitted.state.bucket_count) {
      params.bucket_starts[node.first_bucket + thread] =
          params.fitted_bucket_starts[fitted.first_bucket_start + thread];
    }
    return;
  }

  // 3. Draw the sample, and fit a line or, if that is rejected, quantiles.
  Sample samples[ITEMS_PER_THREAD] = {};
  const u32 parity_mask = draw_sample(params, node, samples);
  FitResult fit = fit_line(params, node, samples, parity_mask);
  if (!fit.state.bucket_count) fit = fit_quantiles(params, node, sort_sample(node, samples));
  if (thread == 0) params.node_states[node_index] = fit.state;
  __syncthreads();

  // 4. Size the buckets, unless the oversampling pass will.
  if (!node.oversample_count) {
    allocate_bucket_regions(params, node, fit.state.bucket_count, fit.bucket_sample_count, node.sample_count);
  }
}

// Returns a copy of `source` in shared memory. Contains one barrier.
DEVICE const Node& load_shared_node(const Node& source) {
  __shared__ Node node;
  if (threadIdx.x < sizeof(Node) / 4) ((u32*)&node)[threadIdx.x] = ((const u32*)&source)[threadIdx.x];
  __syncthreads();
  return node;
}

// Block `block` of `block_count` clears its part of the first `tile_state_count` tile states of a stable pass. That
// takes 4 microseconds less than a memset.
DEVICE void clear_tile_states(const KernelParams& params, u64 tile_state_count, u32 block, u32 block_count) {
  const u64 vector_count = divide_rounding_up<u64>(tile_state_count * TILE_STATE_BYTES, sizeof(uint4));
  for (u64 i = block * blockDim.x + threadIdx.x; i < vector_count; i += block_count * blockDim.x) {
    ((uint4*)params.tile_states)[i] = {};
  }
}
