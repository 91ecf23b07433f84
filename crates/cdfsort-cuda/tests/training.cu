// Samples and fits one node of encoded keys with the steps of `train_nodes`, and returns the model to the host.
#include "train/learn_cdf.cuh"

// One block. `bucket_starts` and `bucket_sample_counts` have `bucket_count` elements. `summary` receives whether the
// model is a line, the buckets in use, and whether the knots are rounded to 32 bits.
extern "C" __global__ void __launch_bounds__(MAX_BUCKETS)
    fit_node(Key* keys, u64 key_count, u64 lo, u64 hi, u32 sample_count, u32 bucket_count, u32 seed, u32 tries_line,
             Word* bucket_starts, u32* bucket_sample_counts, u32* summary) {
  KernelParams params = {};
  params.scratch = (Record*)keys;
  params.bucket_starts = bucket_starts;
  params.model_kind = ModelKind::ShiftTree;
  params.tries_line = tries_line;
  params.max_leaf_capacity = ~0u;  // no bucket can be dense, so `common_low_bits` is not written

  Node node = {};
  node.span.lo = StoredSortKey::from(SortKey(lo));
  node.span.hi = StoredSortKey::from(SortKey(hi));
  node.span.len = key_count;
  node.sample_count = sample_count;
  node.bucket_count = bucket_count;
  node.seed = seed;

  Sample samples[ITEMS_PER_THREAD] = {};
  const u32 parity_mask = draw_sample(params, node, samples);
  FitResult fit = fit_line(params, node, samples, parity_mask);
  if (!fit.state.bucket_count) fit = fit_quantiles(params, node, sort_sample(node, samples));

  if (threadIdx.x < bucket_count) bucket_sample_counts[threadIdx.x] = fit.bucket_sample_count;
  if (threadIdx.x == 0) {
    summary[0] = fit.state.model_kind == ModelKind::Line;
    summary[1] = fit.state.bucket_count;
    summary[2] = fit.state.has_32_bit_knots;
  }
}
