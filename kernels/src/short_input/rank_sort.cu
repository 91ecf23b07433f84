// Rank sort, for inputs so short that the device can compare every key with every other. Each block holds all keys in
// shared memory, and computes the ranks of `ranks_per_block` of them. Its time does not depend on the keys.
//
// Macros from the host: ITEMS_PER_THREAD and MAX_RANKS_PER_BLOCK.
#include "common/params.cuh"
#include "primitives/dependent_launch.cuh"

constexpr u32 ROW_KEYS = 8;

struct alignas(16) KeyRow {
  Key keys[ROW_KEYS];
};

extern __shared__ KeyRow key_rows[];

// Counts the keys that satisfy `predicate` in every `stride`th row of [row, end_row), and advances `row` past them.
// The count is a float, because the comparisons occupy the integer units and leave the floating-point units idle.
template <class Predicate>
DEVICE u32 count_matching_keys(u32& row, u32 end_row, u32 stride, Predicate predicate) {
  float match_count = 0;
#pragma unroll 2
  for (; row < end_row; row += stride) {
    UNROLL for (Key key : key_rows[row].keys) {
      if (predicate(key)) match_count++;
    }
  }
  return match_count;
}

// Counts the keys that precede key `index` in stable order. `group_count` threads share that work, and this one counts
// part `group`.
DEVICE u32 compute_partial_rank(u32 index, u32 len, u32 group, u32 group_count) {
  const Key* const keys = (const Key*)key_rows;
  const Key key = keys[index];
  u32 row = group;
  // Equal keys count in the rows before that of `index`, and within that row up to `index`.
  u32 rank = count_matching_keys(row, index / ROW_KEYS, group_count, [&](Key other) { return other <= key; });
  const u32 row_count = (len + ROW_KEYS - 1) / ROW_KEYS;
  rank += count_matching_keys(row, row_count, group_count, [&](Key other) { return other < key; });
  for (u32 i = index / ROW_KEYS * ROW_KEYS + group; i < index; i += group_count) rank += keys[i] == key;
  return rank;
}

struct RankLayout {
  u32 len;
  u32 ranks_per_block;
  u32 is_in_place;  // other blocks may still be reading the input, so the records go through the scratch
};

// Requires `ranks_per_block <= blockDim.x` and `len <= ITEMS_PER_THREAD * blockDim.x`.
extern "C" __global__ void __launch_bounds__(1024)
    sort_by_rank(const __grid_constant__ KernelParams params, RankLayout layout) {
  __shared__ u32 ranks[MAX_RANKS_PER_BLOCK];
  wait_for_previous_kernel();
  const UserBuffers& user = params.user;
  const u32 thread = threadIdx.x;
  const u32 len = layout.len;
  const u32 ranks_per_block = layout.ranks_per_block;
  const u32 group_count = blockDim.x / ranks_per_block;
  const u32 record_index = blockIdx.x * ranks_per_block + thread % ranks_per_block;
  auto get_striped_index = [&](int i) { return i * blockDim.x + thread; };

  // 1. Load this thread's record, and all keys into shared memory. The last row is padded with the maximum key.
  const Record record = user.load_input_record(min(record_index, len - 1));
  Key keys[ITEMS_PER_THREAD];
  UNROLL for (int i = 0; i < ITEMS_PER_THREAD; i++) keys[i] = user.input_keys[min(get_striped_index(i), len - 1)];
  user.codec.encode_keys(keys);
  UNROLL for (int i = 0; i < ITEMS_PER_THREAD; i++) {
    if (get_striped_index(i) < len) ((Key*)key_rows)[get_striped_index(i)] = keys[i];
  }
  if (thread < ROW_KEYS) ((Key*)key_rows)[len + thread] = ~Key(0);
  if (thread < ranks_per_block) ranks[thread] = 0;
  __syncthreads();

  // 2. Rank the block's records.
  if (record_index < len && thread < group_count * ranks_per_block) {
    atomicAdd(ranks + thread % ranks_per_block,
              compute_partial_rank(record_index, len, thread / ranks_per_block, group_count));
  }
  __syncthreads();

  // 3. Store them at their ranks.
  if (thread >= ranks_per_block || record_index >= len) return;
  const u32 rank = ranks[thread];
  if (layout.is_in_place) {
    params.scratch[rank] = record;
  } else {
    params.user.store_record(rank, record);
  }
}

// Ends a sort that is in place. One thread per record.
extern "C" __global__ void copy_ranked_records(const __grid_constant__ KernelParams params, RankLayout layout) {
  wait_for_previous_kernel();
  const u32 index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < layout.len) params.user.store_record(index, params.scratch[index]);
}
