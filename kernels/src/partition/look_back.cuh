// Decoupled look-back (Merrill and Garland): a tile finds its offset in a bucket from the counts that earlier tiles
// have published.
//
// Macro from the host: TILE_STATE_BYTES.
#pragma once
#include "primitives/types.cuh"

// One per tile and bucket: zero until published, then one of the two flags and a record count.
using TileState = Unsigned<TILE_STATE_BYTES>;
// The count is that of this tile alone.
constexpr TileState AGGREGATE_FLAG = TileState(1) << (TILE_STATE_BYTES * 8 - 2);
// The count is that of this tile and all earlier ones.
constexpr TileState INCLUSIVE_PREFIX_FLAG = AGGREGATE_FLAG << 1;

// Returns a bucket's record count in all tiles before `tile`. `tile_state` points to its state for `tile`, and its
// states for consecutive tiles are `bucket_count` elements apart.
DEVICE u64 compute_exclusive_prefix(const volatile TileState* tile_state, u32 tile, u32 bucket_count) {
  // Each load has the latency of L2, so several are issued together.
  constexpr int BATCH_SIZE = 2;
  TileState prefix = 0;
  for (bool is_incomplete = tile != 0; is_incomplete;) {
    TileState states[BATCH_SIZE];
    UNROLL for (int i = 0; i < BATCH_SIZE; i++) states[i] = i < tile ? *(tile_state - (i + 1) * bucket_count) : 0;
    UNROLL for (int i = 0; i < BATCH_SIZE; i++) {
      if (!is_incomplete) break;
      while (!states[i]) states[i] = *(tile_state - (i + 1) * bucket_count);
      prefix += states[i] & (AGGREGATE_FLAG - 1);
      is_incomplete = !(states[i] & INCLUSIVE_PREFIX_FLAG);
    }
    tile -= BATCH_SIZE;
    tile_state -= BATCH_SIZE * bucket_count;
  }
  return prefix;
}
