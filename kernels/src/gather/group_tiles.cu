// Step 2 of the gather pass, with one block per tile. Row i is item i of all lanes of a warp, and each warp owns
// consecutive rows. Thread b owns bucket b.
//
// Macros from the host: BLOCK_THREADS, ITEMS_PER_THREAD and MAX_BUCKETS.
#include "gather/gather_plan.cuh"
#include "primitives/dependent_launch.cuh"
#include "primitives/match_rank.cuh"
#include "primitives/scan.cuh"
#include "primitives/shared_memory.cuh"

constexpr u32 BLOCK_WARPS = BLOCK_THREADS / WARP_THREADS;

// The knots in level order, padded to a complete tree with knots that no record reaches. Declare it `__shared__`.
struct KnotTree {
  Key keys[MAX_BUCKETS];
  u32 indices[MAX_BUCKETS];

  // A barrier must follow.
  DEVICE void load_knots(const GatherPlan& plan, u32 level_count) {
    const u32 bucket = threadIdx.x;
    if (!bucket || bucket >> level_count) return;
    const u32 height = __ffs(bucket);
    const u32 node = (1u << (level_count - height)) + (bucket >> height);
    keys[node] = bucket < plan.bucket_count ? plan.knot_keys[bucket] : ~Key(0);
    indices[node] = bucket < plan.bucket_count ? plan.knot_indices[bucket] : ~0u;
  }

  // Returns the child of `node` for the record with `key` at input index `index`.
  DEVICE u32 select_child(u32 node, Key key, u32 index) const {
    const Key knot = keys[node];
    return 2 * node + (key == knot ? index >= indices[node] : key > knot);
  }
};

// Replaces each warp's count for this thread's bucket with the sum over the lower warps, and returns the total.
DEVICE u32 scan_warp_counters(u16* counters, u32 bucket_count) {
  u32 total = 0;
  UNROLL for (u32 warp = 0; warp < BLOCK_WARPS; warp++) {
    const u32 count = counters[warp * bucket_count + threadIdx.x];
    counters[warp * bucket_count + threadIdx.x] = u16(total);
    total += count;
  }
  return total;
}

extern "C" __global__ void __launch_bounds__(BLOCK_THREADS)
    group_tiles(const __grid_constant__ KernelParams params, const __grid_constant__ GatherPlan plan) {
  __shared__ KnotTree tree;
  __shared__ u32 bucket_offsets[MAX_BUCKETS];  // first the counts of an unstable grouping
  __shared__ u32 warp_totals[WARP_THREADS];
  Record* const staging = (Record*)shared_memory;
  u16* const counters = (u16*)(staging + plan.tile_len);  // [warp][bucket], for pairs
  u16* const warp_counters = counters + get_warp_id() * plan.bucket_count;
  const u32 thread = threadIdx.x;
  const u32 tile_offset = blockIdx.x * plan.tile_len;
  const u32 tile_len = min(plan.tile_len, u32(plan.root.len) - tile_offset);
  const u32 row_count = divide_rounding_up(tile_len, u32(BLOCK_THREADS));
  const u32 level_count = 32 - __clz(plan.bucket_count - 1);
  const u32 first_index = get_warp_id() * row_count * WARP_THREADS + get_lane_id();
  auto get_index = [&](int i) { return first_index + i * WARP_THREADS; };
  auto is_valid = [&](int i) { return i < row_count && get_index(i) < tile_len; };

  // 1. Load the tile. `select_knots` started after all earlier work had ended, and does not write the input.
  Record records[ITEMS_PER_THREAD] = {};
  UNROLL for (int i = 0; i < ITEMS_PER_THREAD; i++) {
    if (is_valid(i)) records[i] = params.user.load_input_record(tile_offset + get_index(i));
  }
  if (thread < MAX_BUCKETS) bucket_offsets[thread] = 0;
  if constexpr (IS_PAIR) {
    for (u32 i = thread; i < BLOCK_WARPS * plan.bucket_count / 2; i += BLOCK_THREADS) ((u32*)counters)[i] = 0;
  }
  wait_for_previous_kernel();
  tree.load_knots(plan, level_count);
  params.user.encode_records(records);
  __syncthreads();

  // 2. Find each record's bucket.
  u32 buckets[ITEMS_PER_THREAD];
  UNROLL for (int i = 0; i < ITEMS_PER_THREAD; i++) buckets[i] = 1;
  NO_UNROLL for (u32 level = 0; level < level_count; level++) {
    UNROLL for (int i = 0; i < ITEMS_PER_THREAD; i++) {
      if (i >= row_count) break;
      buckets[i] = tree.select_child(buckets[i], records[i].get_sort_key(), tile_offset + get_index(i));
    }
  }

  // 3. Rank the records within their buckets. `buckets` becomes `rank << 16 | bucket`. In a stable grouping, the
  // items past the end of the tile rank last in the last bucket.
  UNROLL for (int i = 0; i < ITEMS_PER_THREAD; i++) {
    if (i >= row_count) break;
    const u32 bucket = is_valid(i) ? buckets[i] - (1u << level_count) : plan.bucket_count - 1;
    if constexpr (IS_PAIR) {
      buckets[i] = rank_by_matching<MAX_BUCKETS>(bucket, warp_counters) << 16 | bucket;
    } else if (is_valid(i)) {
      buckets[i] = atomicAdd(bucket_offsets + bucket, 1) << 16 | bucket;
    }
  }
  __syncthreads();

  // 4. Publish the runs.
  u32 run_len = 0;
  if (thread < plan.bucket_count) {
    run_len = IS_PAIR ? scan_warp_counters(counters, plan.bucket_count) : bucket_offsets[thread];
  }
  if (IS_PAIR && thread == plan.bucket_count - 1) run_len -= row_count * BLOCK_THREADS - tile_len;
  if (run_len) atomicAdd(plan.bucket_lens + thread, run_len);
  const u32 run_start = block_exclusive_sum(run_len, warp_totals);
  if (thread < plan.bucket_count) {
    bucket_offsets[thread] = run_start;
    plan.run_starts[thread * plan.tile_count + blockIdx.x] = u16(run_start);
  }
  if (thread == 0) plan.run_starts[plan.bucket_count * plan.tile_count + blockIdx.x] = u16(tile_len);
  __syncthreads();

  // 5. Group the records in shared memory, and write the tile.
  UNROLL for (int i = 0; i < ITEMS_PER_THREAD; i++) {
    if (!is_valid(i)) continue;
    const u32 bucket = u16(buckets[i]);
    staging[bucket_offsets[bucket] + (IS_PAIR ? warp_counters[bucket] : 0) + (buckets[i] >> 16)] = records[i];
  }
  __syncthreads();
  UNROLL for (int i = 0; i < ITEMS_PER_THREAD; i++) {
    const u32 index = i * BLOCK_THREADS + thread;
    if (index < tile_len) params.scratch[tile_offset + index] = staging[index];
  }
}
