// Step 1 of the gather pass. Each block sorts its own few samples, and finds where every other sample lies among them,
// which gives their ranks in the whole sample. Strata are in input order, so equal keys rank by their input indices.
//
// Macros from the host: ITEMS_PER_THREAD and MAX_RANKS_PER_BLOCK.
#include "gather/gather_plan.cuh"
#include "primitives/dependent_launch.cuh"
#include "primitives/scan.cuh"
#include "train/sampler.cuh"

// Requires `plan.ranks_per_block <= blockDim.x`.
extern "C" __global__ void __launch_bounds__(1024)
    select_knots(const __grid_constant__ KernelParams params, const __grid_constant__ GatherPlan plan) {
  __shared__ Key block_keys[MAX_RANKS_PER_BLOCK];
  __shared__ Key sorted_keys[MAX_RANKS_PER_BLOCK];
  // Element p counts the other blocks' samples directly before `sorted_keys[p]`, and later all those before it.
  __shared__ u32 histogram[MAX_RANKS_PER_BLOCK];
  __shared__ u32 warp_totals[WARP_THREADS];
  wait_for_previous_kernel();
  const u32 thread = threadIdx.x;
  const u32 sample_count = plan.bucket_count * plan.samples_per_bucket;
  const u32 block_begin = blockIdx.x * plan.ranks_per_block;
  const u32 block_len = min(plan.ranks_per_block, sample_count - block_begin);
  const StratifiedSampler sampler(sample_count, plan.root.len, plan.seed);
  Key keys[ITEMS_PER_THREAD] = {};
  auto load_samples = [&](u32 first_stratum) {
    UNROLL for (int i = 0; i < ITEMS_PER_THREAD; i++) {
      const u32 stratum = first_stratum + i * blockDim.x + thread;
      if (stratum < sample_count) keys[i] = params.user.input_keys[sampler.get_sample_index(stratum)];
    }
  };

  // 1. Sort the block's samples by comparing all pairs, while the first of the others load.
  const u32 input_index = u32(sampler.get_sample_index(block_begin + min(thread, block_len - 1)));
  const Key input_key = params.user.input_keys[input_index];
  load_samples(0);
  if (blockIdx.x == 0 && thread == blockDim.x - 1) *params.control = {};
  const Key key = params.user.codec.encode_key(input_key);
  if (thread < block_len) {
    block_keys[thread] = key;
    histogram[thread] = 0;
  }
  __syncthreads();
  u32 block_rank = 0;
  if (thread < block_len) {
    for (u32 i = 0; i < block_len; i++) block_rank += i < thread ? block_keys[i] <= key : block_keys[i] < key;
    sorted_keys[block_rank] = key;
  }
  __syncthreads();

  // 2. Count the block's samples that precede each of the others, by binary search.
  for (u32 first = 0; first < sample_count; first += ITEMS_PER_THREAD * blockDim.x) {
    auto get_stratum = [&](int i) { return first + i * blockDim.x + thread; };
    if (first) load_samples(first);
    params.user.codec.encode_keys(keys);
    u32 positions[ITEMS_PER_THREAD] = {};
    NO_UNROLL for (u32 stride = 1u << (31 - __clz(block_len)); stride; stride /= 2) {
      UNROLL for (int i = 0; i < ITEMS_PER_THREAD; i++) {
        if (first + i * blockDim.x >= sample_count) break;
        const u32 position = min(positions[i] + stride, block_len);
        const Key probe = sorted_keys[position - 1];
        if (get_stratum(i) < block_begin ? probe < keys[i] : probe <= keys[i]) positions[i] = position;
      }
    }
    UNROLL for (int i = 0; i < ITEMS_PER_THREAD; i++) {
      const bool is_other_sample = get_stratum(i) < sample_count && get_stratum(i) - block_begin >= block_len;
      if (is_other_sample && positions[i] < block_len) atomicAdd(histogram + positions[i], 1);
    }
  }
  __syncthreads();
  const u32 count = thread < block_len ? histogram[thread] : 0;
  const u32 inclusive_count = block_exclusive_sum(count, warp_totals) + count;
  if (thread < block_len) histogram[thread] = inclusive_count;
  __syncthreads();

  // 3. Keep the quantiles.
  if (thread >= block_len) return;
  const u32 rank = block_rank + histogram[block_rank];
  if (rank % plan.samples_per_bucket) return;
  const u32 bucket = rank / plan.samples_per_bucket;
  plan.knot_keys[bucket] = key;
  plan.knot_indices[bucket] = input_index;
  plan.bucket_lens[bucket] = 0;
}
