// Divides a node's records into tiles, and loads them in the warp-striped arrangement.
//
// Macros from the host: BLOCK_THREADS and ITEMS_PER_THREAD.
#pragma once
#include "common/params.cuh"
#include "primitives/warp_striped.cuh"

constexpr u32 TILE_ITEMS = BLOCK_THREADS * ITEMS_PER_THREAD;
using TileIndices = WarpStriped<ITEMS_PER_THREAD>;

// Tiles are aligned to cache lines, so the first starts `head_padding` items before the node, and the last may extend
// past its end. Declare it `__shared__`.
struct InputTiles {
  Span span;
  u32 head_padding;
  u32 tile_count;
  u32 block_count;
  u32 first_bucket;

  // One thread calls it, and a barrier must follow.
  DEVICE void initialize(const KernelParams& params, const Node& node) {
    span = node.span;
    block_count = node.block_count;
    first_bucket = node.first_bucket;
    head_padding =
        (params.reads_user_buffers ? u64(get_span_records(params, span)) / sizeof(Key) : span.scratch_offset) %
        WARP_THREADS;
    tile_count = u32((head_padding + span.len + TILE_ITEMS - 1) / TILE_ITEMS);
  }

  // Returns the index, within the node, of the first valid record of `tile`.
  DEVICE u64 get_tile_offset(u32 tile) const { return tile ? u64(tile) * TILE_ITEMS - head_padding : 0; }

  DEVICE TileIndices get_indices(u32 tile) const {
    return {tile ? 0 : head_padding, u32(min(span.len - get_tile_offset(tile), u64(TILE_ITEMS)))};
  }

  // Records outside the node are zero. Keys from the user buffers are not yet encoded.
  DEVICE void load_tile(const KernelParams& params, u32 tile, Record (&records)[ITEMS_PER_THREAD]) const {
    const TileIndices indices = get_indices(tile);
    const u64 first = get_tile_offset(tile) + int(indices.first);
    if (!indices.is_full) {
      UNROLL for (int i = 0; i < ITEMS_PER_THREAD; i++) records[i] = {};
    }
    if (IS_KEYS_ONLY || !params.reads_user_buffers) {
      const Record* source = get_span_records(params, span) + first;
      indices.for_each_valid([&](int i) { records[i] = source[i * WARP_THREADS]; });
    } else if (!params.user.is_argsort()) {
      indices.for_each_valid([&](int i) {
        records[i] = params.user.load_input_record<false>(span.output_offset + first + i * WARP_THREADS);
      });
    } else if (!params.user.is_written_back) {
      indices.for_each_valid([&](int i) {
        records[i] = params.user.load_input_record<true>(span.output_offset + first + i * WARP_THREADS);
      });
    } else {
      UNROLL for (int i = 0; i < ITEMS_PER_THREAD; i++) {
        if (indices.is_valid(i)) records[i] = load_span_record(params, span, first + i * WARP_THREADS);
      }
    }
  }
};
