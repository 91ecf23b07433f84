// One stable partition pass, so that pairs need no index to break ties.
//
// Each warp ranks its records with its own counters. Blocks claim tiles in order, and each tile finds its offset in
// every bucket by decoupled look-back. Thread b owns bucket b.
#pragma once
#include "partition/bucket_ranks.cuh"
#include "partition/predict_bucket.cuh"
#include "partition/schedule_buckets.cuh"
#include "partition/stable_scatter.cuh"
#include "primitives/last_block.cuh"

constexpr u32 BLOCK_WARPS = BLOCK_THREADS / WARP_THREADS;

// As `rank_in_buckets`. `reverses_lanes` ranks the highest lane first, so that tests reach `find_stable_index`.
DEVICE void rank_in_warp(u32 (&ranks)[ITEMS_PER_THREAD], u32* warp_counters, bool reverses_lanes) {
  auto reverse_lanes_if_requested = [&] {
    if (!reverses_lanes) return;
    UNROLL for (int i = 0; i < ITEMS_PER_THREAD; i++) {
      ranks[i] = __shfl_xor_sync(FULL_WARP_MASK, ranks[i], WARP_THREADS - 1);
    }
  };
  reverse_lanes_if_requested();
  rank_in_buckets</*ORDER_ROWS=*/true>(ranks, warp_counters);
  reverse_lanes_if_requested();
}

// Replaces each warp's counter for this thread's bucket with its offset in the staging buffer, and publishes the
// bucket's record count with `flag`. Returns the bucket's run: `first staged index << 16 | record count`. Contains one
// barrier.
DEVICE u32 scan_rank_counters(u32* rank_counters, u32 bucket_count, ValidRange valid, volatile TileState* tile_state,
                              TileState flag) {
  __shared__ u32 warp_totals[WARP_THREADS];
  const u32 bucket = get_thread_id();
  u32 staged_count = 0;  // includes the items outside the node
  u32 record_count = 0;
  if (bucket < bucket_count) {
    UNROLL for (u32 warp = 0; warp < BLOCK_WARPS; warp++) staged_count += rank_counters[warp * bucket_count + bucket];
    staged_count /= RANK_UNIT;
    record_count =
        staged_count - (bucket == 0 ? valid.begin : 0) - (bucket == bucket_count - 1 ? TILE_ITEMS - valid.end : 0);
    *tile_state = flag | record_count;
  }
  const u32 first_index = block_exclusive_sum(staged_count, warp_totals);
  if (bucket < bucket_count) {
    u32 offset = first_index * RANK_UNIT;
    UNROLL for (u32 warp = 0; warp < BLOCK_WARPS; warp++) {
      const u32 counter = rank_counters[warp * bucket_count + bucket];
      rank_counters[warp * bucket_count + bucket] = offset;
      offset += counter - pack_bucket(bucket);
    }
  }
  return max(first_index, valid.begin) << 16 | record_count;
}

// Returns the scatter offset of this thread's bucket for `packed_run` of the staged `tile`, and publishes the bucket's
// inclusive prefix. The last tile also stores the bucket's total.
DEVICE ScatterOffset compute_scatter_offset(const KernelParams& params, const InputTiles& tiles, u32 tile,
                                            u32 packed_run, u32 bucket_count, volatile TileState* tile_state) {
  const u32 bucket = tiles.first_bucket + get_thread_id();
  const BucketRegion region = params.bucket_regions[bucket];
  const u64 exclusive_prefix = compute_exclusive_prefix(tile_state, tile, bucket_count);
  const u64 inclusive_prefix = exclusive_prefix + u16(packed_run);
  *tile_state = INCLUSIVE_PREFIX_FLAG | TileState(inclusive_prefix);
  if (tile + 1 == tiles.tile_count) {
    params.granule_counts[bucket] = u32(inclusive_prefix / GRANULE_RECORDS);
    params.remainder_counts[bucket] = inclusive_prefix % GRANULE_RECORDS;
  }
  return inclusive_prefix <= u64(region.capacity) * GRANULE_RECORDS
             ? ScatterOffset(u64(region.base) * GRANULE_RECORDS + exclusive_prefix + TILE_ITEMS - (packed_run >> 16))
             : INVALID_OFFSET;
}

// Does the work of block `block` of the wave. Contains barriers.
DEVICE void partition_block(const KernelParams& params, u32 block) {
  __shared__ ScatterOffset scatter_offsets[MAX_BUCKETS];
  __shared__ u32 next_tile;
  __shared__ Classifier classifier;
  __shared__ InputTiles tiles;
  const u32 node_index = find_block_node(params, block);
  const Node& node = params.nodes[node_index];
  NodeState& state = params.node_states[node_index];
  const u32 bucket_count = state.bucket_count;

  Record* const staging = (Record*)shared_memory;
  u32* const labels = (u32*)(staging + TILE_ITEMS);
  u32* const rank_counters = labels + TILE_ITEMS;  // [warp][bucket]
  auto get_tile_state = [&](u32 tile) {
    return (TileState*)params.tile_states + node.first_tile_state + u64(tile) * bucket_count + get_thread_id();
  };

  classifier.load_model(params, node, state);
  if (threadIdx.x == BLOCK_THREADS - 1) {
    tiles.initialize(params, node);
    next_tile = atomicAdd(&state.claimed_tile_count, 1);
  }

  // The loop is software-pipelined: one tile stays in the staging buffer while the next is ranked, which gives its
  // predecessors time to publish their states.
  constexpr u32 NO_TILE = ~0u;
  bool has_seen_inversion = false;
  u32 staged_tile = NO_TILE;
  u32 staged_run = 0;
  while (true) {
    __syncthreads();
    const u32 tile = next_tile;
    const bool has_tile = tile < tiles.tile_count;
    u32* const warp_counters = rank_counters + get_warp_id() * bucket_count;
    Record records[ITEMS_PER_THREAD];
    u32 ranks[ITEMS_PER_THREAD];
    u32 packed_run = 0;
    if (has_tile) {
      // 1. Load and classify the new tile, and rank its records within each warp.
      tiles.load_tile(params, tile, records);
      for (u32 i = get_lane_id(); i < bucket_count; i += WARP_THREADS) warp_counters[i] = pack_bucket(i);
      __syncwarp();
      if (params.reads_user_buffers) params.user.encode_records(records);
      classifier.classify_records(records, ranks);
      const TileIndices indices = tiles.get_indices(tile);
      if (!indices.is_full) {
        UNROLL for (int i = 0; i < ITEMS_PER_THREAD; i++) {
          if (!indices.is_valid(i)) ranks[i] = int(indices.first + i * WARP_THREADS) < 0 ? 0 : bucket_count - 1;
        }
      }
      rank_in_warp(ranks, warp_counters, /*reverses_lanes=*/params.is_shrunk && node.seed % 2);
      __syncthreads();

      // 2. Scan the counters, and publish the new tile's counts.
      packed_run = scan_rank_counters(rank_counters, bucket_count, ValidRange(tiles, tile), get_tile_state(tile),
                                      tile ? AGGREGATE_FLAG : INCLUSIVE_PREFIX_FLAG);
    }

    // 3. Look back for the staged tile's offsets, and write it.
    if (staged_tile != NO_TILE && get_thread_id() < bucket_count) {
      scatter_offsets[get_thread_id()] =
          compute_scatter_offset(params, tiles, staged_tile, staged_run, bucket_count, get_tile_state(staged_tile));
    }
    __syncthreads();
    if (staged_tile != NO_TILE) {
      scatter_tile(params, labels, scatter_offsets, ValidRange(tiles, staged_tile), has_seen_inversion);
    }
    if (!has_tile) break;

    // 4. Stage the new tile with its labels, and claim the next.
    const u32 claimed_tile = get_thread_id() == 0 ? atomicAdd(&state.claimed_tile_count, 1) : 0;
    const u32 first_index = get_warp_id() * (WARP_THREADS * ITEMS_PER_THREAD) + get_lane_id();
    UNROLL for (int i = 0; i < ITEMS_PER_THREAD; i++) ranks[i] += get_bucket_entry(warp_counters, ranks[i]);
    UNROLL for (int i = 0; i < ITEMS_PER_THREAD; i++) {
      staging[ranks[i] / RANK_UNIT] = records[i];
      labels[ranks[i] / RANK_UNIT] = (ranks[i] << 16) + (first_index + i * WARP_THREADS);
    }
    if (get_thread_id() == 0) next_tile = claimed_tile;
    staged_tile = tile;
    staged_run = packed_run;
  }

  if (is_last_block(&state.finished_block_count, tiles.block_count)) schedule_buckets(params, node_index);
}
