// The textbook bitonic network over a whole tile, for the leaf sort `network`. This file has the levels that are wider
// than one window. Up to three steps run in registers between round trips through shared memory.
#pragma once
#include "leaf/bitonic_network.cuh"
#include "primitives/padded_tile.cuh"

// Runs STEP_COUNT steps of a bitonic merge, the last of which compares items 2^log_distance apart. IS_MIRRORED marks
// the first steps of a level. Indices from `len` on hold implicit sentinels. Ends with a barrier.
template <int STEP_COUNT, bool IS_MIRRORED, class T, int N>
DEVICE void run_merge_steps(PaddedTile<T, N> tile, u32 len, u32 log_distance, u32 thread_count) {
  constexpr int WIDTH = 1 << STEP_COUNT;
  const u32 low_mask = (1u << log_distance) - 1;
  for (u32 group = threadIdx.x; threadIdx.x < thread_count; group += thread_count) {
    const u32 base = (group >> log_distance << (log_distance + STEP_COUNT)) | (group & low_mask);
    if (base >= len) break;
    auto get_index = [&](int i) {
      return (IS_MIRRORED && i >= WIDTH / 2 ? base ^ low_mask : base) + (i << log_distance);
    };
    T items[WIDTH];
    UNROLL for (int i = 0; i < WIDTH; i++) {
      items[i] = get_index(i) < len ? tile.get_item(get_index(i)) : T::make_sentinel();
    }
    if constexpr (IS_MIRRORED) {
      merge_sorted_halves<WIDTH>(items);
    } else {
      merge_bitonic<WIDTH>(items);
    }
    UNROLL for (int i = 0; i < WIDTH; i++) {
      if (get_index(i) < len) tile.get_item(get_index(i)) = items[i];
    }
  }
  __syncthreads();
}

// Sorts a tile that holds `window_count` sorted windows. A barrier must follow.
template <class T, int N>
DEVICE void run_full_network(PaddedTile<T, N> tile, T (&items)[N], u32 window_count) {
  constexpr u32 LOG_WINDOW_ITEMS = N == 16 ? 4 : 3;
  const u32 len = window_count * N;
  NO_UNROLL for (u32 level = LOG_WINDOW_ITEMS + 1; 1u << (level - 1) < len; level++) {
    // 1. The steps between windows: one to three at first, so that the others form groups of three.
    u32 first_step_count = (level - LOG_WINDOW_ITEMS - 1) % 3 + 1;
    u32 log_distance = level - first_step_count;
    __syncthreads();
    if (first_step_count == 1) run_merge_steps<1, true>(tile, len, log_distance, window_count);
    if (first_step_count == 2) run_merge_steps<2, true>(tile, len, log_distance, window_count);
    if (first_step_count == 3) run_merge_steps<3, true>(tile, len, log_distance, window_count);
    NO_UNROLL while (log_distance > LOG_WINDOW_ITEMS) {
      log_distance -= 3;
      run_merge_steps<3, false>(tile, len, log_distance, window_count);
    }

    // 2. The steps within a window.
    if (threadIdx.x < window_count) {
      tile.load_window(threadIdx.x * N, items);
      merge_bitonic<N>(items);
      tile.store_window(threadIdx.x * N, items);
    }
  }
}
