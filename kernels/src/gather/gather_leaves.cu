// Step 3 of the gather pass, with one block per bucket. A block has a thread for each bucket and for each tile.
#include "gather/gather_plan.cuh"
#include "leaf/leaf_task.cuh"
#include "primitives/dependent_launch.cuh"

// One thread calls it.
DEVICE void record_gather_pass(const KernelParams& params, const GatherPlan& plan, bool has_overflowed) {
  Counters& counters = params.control->counters;
  counters.pass_count = 1;
  counters.node_count = 1;
  counters.knot_count = plan.bucket_count - 1;
  if (has_overflowed) {
    retry_overflowed_span(params, plan.root);
  } else {
    counters.leaf_count = plan.bucket_count;
  }
}

extern "C" __global__ void __launch_bounds__(1024)
    sort_gathered_leaves(const __grid_constant__ KernelParams params, const __grid_constant__ GatherPlan plan) {
  // A frequent key shares its first and last buckets with other keys, so pairs may have many ties.
  constexpr Distribution DISTRIBUTION = IS_PAIR ? Distribution::Ties : Distribution::Outliers;
  __shared__ RunTable runs;
  wait_for_previous_kernel();
  const u32 thread = threadIdx.x;
  const u32 bucket = blockIdx.x;

  // 1. Load the length of bucket `thread`, and this bucket's run in tile `thread`.
  const u32 bucket_len = thread < plan.bucket_count ? plan.bucket_lens[thread] : 0;
  u32 run_start = 0;
  u32 run_len = 0;
  if (thread < plan.tile_count) {
    run_start = plan.run_starts[bucket * plan.tile_count + thread];
    run_len = plan.run_starts[(bucket + 1) * plan.tile_count + thread] - run_start;
  }
  const bool has_overflowed = __syncthreads_or(bucket_len > params.max_leaf_capacity);
  if (bucket == 0 && thread == 0) record_gather_pass(params, plan, has_overflowed);
  if (has_overflowed) return;

  // 2. Scan the runs. The sum of their starts is the number of records in lower buckets.
  u64 totals;
  const u32 start_in_leaf = u32(block_exclusive_sum_with_total(u64(run_start) << 32 | run_len, totals));
  const u32 len = u32(totals);
  for (u32 run = thread; run < RunTable::MAX_RUNS; run += blockDim.x) {
    runs.starts[run] = run < plan.tile_count ? start_in_leaf : len;
    runs.offsets[run] = run * plan.tile_len + run_start - start_in_leaf;
  }
  if (thread == 0) runs.first_stride = 1u << (31 - __clz((plan.tile_count - 1) | 1));
  __syncthreads();

  // 3. Sort. Unused warps exit, so that barriers do not wait for them.
  if (!len || thread >= count_active_threads(len)) return;
  const LeafTask task = {0, Record::make_sentinel().get_sort_key(), 0, totals >> 32, len, LeafTask::SORT};
  const bool needed_fallback =
      sort_leaf<DISTRIBUTION>({params, task, /*reads_user_buffers=*/false, /*writes_scratch=*/false, &runs});
  if (needed_fallback && thread == 0) count_fallback_leaf(params, len);
}
