// Sorts the regular leaves of a wave, with one block per bucket. The grid has the maximum buckets of a wave.
//
// Macros from the host: MAX_BLOCK_THREADS and MIN_BLOCKS_PER_SM, the launch bounds.
#include "leaf/leaf_task.cuh"
#include "primitives/dependent_launch.cuh"

// In blocks. It is large enough for the records to arrive in time, and small enough for them to stay in L2.
constexpr u32 PREFETCH_DISTANCE = 200;

// One warp prefetches the records of `task` into L2.
DEVICE void prefetch_leaf(const KernelParams& params, const LeafTask& task) {
#ifdef __CUDA_ARCH__
  constexpr u32 CACHE_LINE_BYTES = 128;
  const char* records = (const char*)(params.scratch + task.source_offset);
  const u32 leaf_bytes = task.is_sort() ? task.len * sizeof(Record) : 0;
  NO_UNROLL for (u32 i = get_lane_id() * CACHE_LINE_BYTES; i < leaf_bytes; i += WARP_THREADS * CACHE_LINE_BYTES) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(records + i));
  }
#endif
}

extern "C" __global__ void __launch_bounds__(MAX_BLOCK_THREADS, MIN_BLOCKS_PER_SM)
    sort_regular_leaves(const __grid_constant__ KernelParams params) {
  // If launched early, this kernel runs concurrently with `sort_large_leaves`. One extra block waits for that kernel to
  // end, so that the next kernel waits for both.
  if (blockIdx.x == gridDim.x - 1) return wait_for_previous_kernel();
  if (params.is_launched_early) wait_for_start_signal(params.wave->start_signal);

  const u32 task_count = params.wave->bucket_count;
  const LeafTask* const tasks = params.leaf_tasks + params.wave->first_bucket;
  if (blockIdx.x >= task_count) return;
  const LeafTask task = tasks[blockIdx.x];
  if (get_warp_id() == blockDim.x / WARP_THREADS - 1 && blockIdx.x + PREFETCH_DISTANCE < task_count) {
    prefetch_leaf(params, tasks[blockIdx.x + PREFETCH_DISTANCE]);
  }
  // Unused warps exit immediately, which frees their registers for the next block.
  if (!task.len || (task.is_sort() && threadIdx.x >= count_active_threads(task.len))) return;
  run_leaf_task</*IS_LARGE=*/false>(params, task);
}
