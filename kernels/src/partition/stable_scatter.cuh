// Writes a staged tile of a stable pass to its buckets.
//
// Atomics from the lanes of a warp to one counter usually execute in ascending lane order, which saves a vote on that
// order. CUDA does not guarantee it, so each tile is checked, and written again at corrected indices if the check
// fails.
// For the check, each staged record has a label: `bucket * 4 << 16 | index in the input tile`. The tile is in stable
// order if and only if its labels ascend.
#pragma once
#include "partition/input_tiles.cuh"
#include "partition/look_back.cuh"
#include "primitives/shared_memory.cuh"

static_assert(BLOCK_THREADS % (4 * WARP_THREADS) == 0, "has_label_inversion needs whole warps in its last iteration");

// A bucket's scatter offset is the index of a record in the scratch minus its index in the staging buffer, biased by
// TILE_ITEMS so that it never equals INVALID_OFFSET. The host limits the scratch so that the offset fits this type.
using ScatterOffset = TileState;
constexpr ScatterOffset INVALID_OFFSET = 0;

// Records are copied in fragments: the widest aligned unit that divides a record.
using Fragment = Item<Record::SORT_KEY_LIMBS <= alignof(Record) / 4 ? Record::SORT_KEY_LIMBS : 1, alignof(Record) / 4>;
constexpr u32 RECORD_FRAGMENTS = sizeof(Record) / sizeof(Fragment);

// The items [begin, end) of a tile that lie within the node. The items before and after them are assigned to the first
// and the last bucket, so the range also holds for the staging buffer.
struct ValidRange {
  u32 begin;
  u32 end;

  DEVICE ValidRange(const InputTiles& tiles, u32 tile)
      : begin(tile ? 0 : tiles.head_padding), end(min(begin + tiles.get_indices(tile).len, TILE_ITEMS)) {}
};

// Whether any label that this thread checks is less than its predecessor.
DEVICE bool has_label_inversion(const u32* labels) {
  bool has_inversion = false;
  UNROLL for (u32 first = 0; first < TILE_ITEMS; first += 4 * BLOCK_THREADS) {
    const u32 index = first + 4 * get_thread_id();
    if (TILE_ITEMS % (4 * BLOCK_THREADS) && index >= TILE_ITEMS) break;
    const uint4 vector = *(const uint4*)(labels + index);
    u32 previous = __shfl_up_sync(FULL_WARP_MASK, vector.w, 1);
    if (get_lane_id() == 0) previous = index ? labels[index - 1] : 0;
    has_inversion |= vector.x < previous || vector.y < vector.x || vector.z < vector.y || vector.w < vector.z;
  }
  return has_inversion;
}

// Returns the index that the record staged at `index` has in stable order. Only records of the same bucket and the same
// row of a warp can be out of order, and their labels differ only in the lane.
DEVICE u32 find_stable_index(const u32* labels, u32 index) {
  const u32 label = labels[index];
  u32 stable_index = index;
  NO_UNROLL for (u32 i = index - 1; i < TILE_ITEMS && (labels[i] ^ label) < WARP_THREADS; i--) {
    stable_index -= labels[i] > label;
  }
  NO_UNROLL for (u32 i = index + 1; i < TILE_ITEMS && (labels[i] ^ label) < WARP_THREADS; i++) {
    stable_index += labels[i] < label;
  }
  return stable_index;
}

// Copies one fragment of the staging buffer to its bucket, as if its record were staged at `record_index`.
DEVICE void scatter_fragment(const KernelParams& params, const u32* labels, const ScatterOffset* scatter_offsets,
                             u32 fragment_index, u32 record_index) {
  const Fragment fragment = ((const Fragment*)shared_memory)[fragment_index];
  const ScatterOffset scatter_offset =
      *(const ScatterOffset*)((const char*)scatter_offsets +
                              (labels[fragment_index / RECORD_FRAGMENTS] >> 16) * (sizeof(ScatterOffset) / 4));
  if (scatter_offset != INVALID_OFFSET) {
    Record* target = params.scratch - TILE_ITEMS + (scatter_offset + record_index);
    ((Fragment*)target)[fragment_index % RECORD_FRAGMENTS] = fragment;
  }
}

// Writes the staged tile, and ends with a barrier. `has_seen_inversion` persists across tiles: after one inversion, the
// block skips the optimistic write.
DEVICE void scatter_tile(const KernelParams& params, const u32* labels, const ScatterOffset* scatter_offsets,
                         ValidRange valid, bool& has_seen_inversion) {
  const u32 thread = get_thread_id();
  if (!has_seen_inversion) {
#pragma unroll 4
    for (u32 i = valid.begin * RECORD_FRAGMENTS + thread; i < valid.end * RECORD_FRAGMENTS; i += BLOCK_THREADS) {
      scatter_fragment(params, labels, scatter_offsets, i, i / RECORD_FRAGMENTS);
    }
    has_seen_inversion = __syncthreads_or(has_label_inversion(labels));
  }
  if (!has_seen_inversion) return;

  NO_UNROLL for (u32 i = thread; i < TILE_ITEMS * RECORD_FRAGMENTS; i += BLOCK_THREADS) {
    const u32 stable_index = find_stable_index(labels, i / RECORD_FRAGMENTS);
    if (valid.begin <= stable_index && stable_index < valid.end) {
      scatter_fragment(params, labels, scatter_offsets, i, stable_index);
    }
  }
  __syncthreads();
}
