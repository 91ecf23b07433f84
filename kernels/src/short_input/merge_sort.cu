// Merge sort, for inputs too short for a partition pass to pay off. Each of a few blocks sorts one range of the input
// as a leaf, which gives a run. Each record then finds its output index by a binary search in every run.
#include "leaf/leaf_task.cuh"
#include "primitives/dependent_launch.cuh"

static_assert(!IS_INDEXED, "the leaf sort of indexed records modifies their keys, so its runs cannot be merged");

// `len` records in runs of `run_len`. The last run may be shorter.
struct RunLayout {
  u32 len;
  u32 run_len;

  DEVICE u32 get_run_len(u32 run) const { return min(len - run * run_len, run_len); }
};

// One block per run. Runs go to the scratch, except that a single run goes directly to the user buffers.
extern "C" __global__ void __launch_bounds__(1024)
    sort_runs(const __grid_constant__ KernelParams params, RunLayout layout) {
  // Frequent keys have not been separated into buckets of their own, so pairs may have many ties.
  constexpr Distribution DISTRIBUTION = IS_PAIR ? Distribution::Ties : Distribution::Outliers;
  wait_for_previous_kernel();
  const u32 run_offset = blockIdx.x * layout.run_len;
  const u32 run_len = layout.get_run_len(blockIdx.x);
  const LeafTask task = {0, Record::make_sentinel().get_sort_key(), run_offset, run_offset, run_len, LeafTask::SORT};
  const bool needed_fallback =
      sort_leaf<DISTRIBUTION>({params, task, /*reads_user_buffers=*/true, /*writes_scratch=*/gridDim.x > 1});
  // Each run has its own counters, because no earlier kernel could clear shared ones.
  if (threadIdx.x == 0) {
    ((Counters*)params.control)[blockIdx.x] = {/*leaf_count=*/1, /*fallback_leaf_count=*/needed_fallback,
                                               /*fallback_key_count=*/needed_fallback ? run_len : 0};
  }
}

// Each block ranks WARP_THREADS consecutive records, one per lane, and warp r searches run r. Neighbouring lanes follow
// nearly the same search path, so their loads coalesce.
extern "C" __global__ void __launch_bounds__(1024)
    merge_runs(const __grid_constant__ KernelParams params, RunLayout layout) {
  __shared__ u32 ranks[WARP_THREADS];
  if (get_warp_id() == 0) ranks[get_lane_id()] = 0;
  __syncthreads();
  wait_for_previous_kernel();

  // 1. Count the records of this warp's run that precede the lane's record.
  const u32 record_index = blockIdx.x * WARP_THREADS + get_lane_id();
  const u32 run_offset = get_warp_id() * layout.run_len;
  const u32 run_len = layout.get_run_len(get_warp_id());
  Record records[] = {params.scratch[min(record_index, layout.len - 1)]};
  const Record* const run = params.scratch + run_offset;
  u32 rank_in_run = 0;
  NO_UNROLL for (u32 stride = 1u << (31 - __clz(run_len)); stride; stride /= 2) {
    const u32 probe_rank = min(rank_in_run + stride, run_len);
    const Record other = run[probe_rank - 1];
    // For stability, an equal key precedes the record only if its index is lower.
    if (run_offset + probe_rank <= record_index ? !(records[0] < other) : other < records[0]) rank_in_run = probe_rank;
  }
  atomicAdd(ranks + get_lane_id(), rank_in_run);
  __syncthreads();

  // 2. The first warp stores the records at their total ranks.
  if (get_warp_id() || record_index >= layout.len) return;
  params.user.decode_records(records);
  params.user.store_record(ranks[get_lane_id()], records[0]);
}
