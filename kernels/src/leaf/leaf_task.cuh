// Runs one `LeafTask` on one block: a sort, a fill or a spill.
#pragma once
#if VALUE_BYTES
#include "leaf/sort_pairs.cuh"
#else
#include "leaf/sort_records.cuh"
#endif

// Writes a bucket whose keys all equal `task.lo`. The values of pairs are copied in order.
DEVICE void fill_bucket(const KernelParams& params, const LeafTask& task) {
  const Key key = params.user.codec.decode_key(Key(task.lo));
  const u32 head_padding = u32(task.target_offset) % WARP_THREADS;
  // Pairs are loaded in batches, to keep enough bytes in flight.
  constexpr int BATCH_SIZE = IS_PAIR ? 8 : 1;
  for (u32 first = threadIdx.x - head_padding; int(first) < int(task.len); first += BATCH_SIZE * blockDim.x) {
    Record records[BATCH_SIZE] = {};
    UNROLL for (int i = 0; i < BATCH_SIZE; i++) {
      const u32 index = first + i * blockDim.x;
      if (IS_PAIR && index < task.len) records[i] = params.scratch[task.source_offset + index];
    }
    UNROLL for (int i = 0; i < BATCH_SIZE; i++) {
      const u32 index = first + i * blockDim.x;
      records[i].set_field<KEY_LIMB>(key);
      if (index < task.len) params.user.store_record(task.target_offset + index, records[i]);
    }
  }
}

// Copies a bucket that needs another pass out of the region that the next wave reuses.
DEVICE void spill_bucket(const KernelParams& params, const LeafTask& task) {
  for (u32 i = threadIdx.x; i < task.len; i += blockDim.x) {
    params.scratch[task.target_offset + i] = params.scratch[task.source_offset + i];
  }
}

// Regular leaves of a uniform node have their own instantiation, which is 8% faster. With IS_LARGE the block has a
// whole multiprocessor, and one instantiation handles all distributions.
template <bool IS_LARGE>
DEVICE void run_leaf_task(const KernelParams& params, const LeafTask& task) {
  if (task.kind == LeafTask::SPILL) return spill_bucket(params, task);
  if (!IS_INDEXED && task.kind == LeafTask::FILL) return fill_bucket(params, task);

  constexpr Distribution DISTRIBUTION = IS_LARGE && !MINIMIZES_CODE ? Distribution::Outliers : Distribution::Clusters;
  const LeafContext leaf{params, task};
  // For pairs, `sort_leaf` makes this choice itself, after it has chosen the tag width.
  const bool is_uniform = !IS_LARGE && !IS_PAIR && leaf.is_uniform();
  const bool needed_fallback = is_uniform ? sort_leaf<Distribution::Uniform>(leaf) : sort_leaf<DISTRIBUTION>(leaf);
  if (needed_fallback && threadIdx.x == 0) count_fallback_leaf(params, task.len);
}

// Block `block` of `block_count` runs its part of the wave's queue of large leaf tasks. Contains barriers.
DEVICE void run_large_leaf_tasks(const KernelParams& params, u32 block, u32 block_count) {
  for (u32 i = block; i < params.wave->large_leaf_task_count; i += block_count) {
    const LeafTask task = params.large_leaf_tasks[params.wave->first_large_leaf_task + i];
    run_leaf_task</*IS_LARGE=*/true>(params, task);
    __syncthreads();
  }
}
