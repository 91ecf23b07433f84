// The merge fallback: a block-wide merge sort of sorted windows, for tiles whose predicted positions were too far off.
//
// A merge-path search finds the two ranges that make up each thread's output window. With the second range reversed,
// they form a bitonic sequence, which the register network merges. That takes one round trip through shared memory per
// level, where the full network takes up to four.
#pragma once
#include "leaf/bitonic_network.cuh"
#include "primitives/padded_tile.cuh"

// Merges sorted runs of `input_width` windows into runs of `output_width` windows. Thread t has stored window t, and
// still holds it in `items`. `merge_paths` is shared memory with one element per window.
template <class T, int N>
DEVICE void merge_window_runs(PaddedTile<T, N> tile, T (&items)[N], u32 window_count, u32 input_width, u32 output_width,
                              u32* merge_paths) {
  const u32 window = threadIdx.x;
  NO_UNROLL for (u32 width = input_width; width < min(window_count, output_width); width *= 2) {
    const bool is_warp_local = width < WARP_THREADS;
    auto sync_merging_threads = [&] { is_warp_local ? __syncwarp() : __syncthreads(); };
    // This thread helps to merge the windows [left_window, right_window) with [right_window, end_window).
    const u32 left_window = window & ~(2 * width - 1);
    const u32 right_window = left_window + width;
    const u32 end_window = min(right_window + width, window_count);
    const u32 left_begin = left_window * N;
    const u32 right_begin = right_window * N;
    const u32 left_len = width * N;
    const u32 diagonal = (window - left_window) * N;
    sync_merging_threads();

    // 1. A window that does not overlap the other run is already final, so the work shrinks with the model's error.
    bool has_overlap = window < window_count && right_window < window_count;
    if (has_overlap) {
      T nearest_item = tile.get_item(window < right_window ? right_begin : right_begin - 1);
      has_overlap = window < right_window ? nearest_item < items[N - 1] : items[0] < nearest_item;
    }

    // 2. Search the merge path: how many of the first `diagonal` merged items come from the left run.
    u32 path = min(diagonal, left_len);
    if (has_overlap) {
      u32 right_len = (end_window - right_window) * N;
      u32 min_path = diagonal - min(diagonal, right_len);
      while (min_path < path) {
        u32 middle = (min_path + path) / 2;
        if (tile.get_item(right_begin + diagonal - 1 - middle) < tile.get_item(left_begin + middle)) {
          path = middle;
        } else {
          min_path = middle + 1;
        }
      }
    }
    u32 next_path;
    if (is_warp_local) {
      next_path = __shfl_down_sync(FULL_WARP_MASK, path, 1);
    } else {
      if (window < window_count) merge_paths[window] = path;
      if (!__syncthreads_or(has_overlap)) continue;
      next_path = merge_paths[min(window + 1, window_count - 1)];
    }

    // 3. Load the left range ascending and the right range descending.
    if (has_overlap) {
      u32 left_count = (window + 1 == end_window ? left_len : next_path) - path;
      u32 ascending_base = left_begin + path;
      u32 descending_base = right_begin + diagonal - path + N - 1;
      UNROLL for (u32 i = 0; i < N; i++) {
        items[i] = tile.get_item(i < left_count ? ascending_base + i : descending_base - i);
      }
    }
    sync_merging_threads();

    // 4. Merge them in registers.
    if (has_overlap) {
      merge_bitonic<N>(items);
      tile.store_window(window * N, items);
    }
  }
}

// Sorts a tile of sorted windows, under the preconditions of `merge_window_runs`. A barrier must follow.
template <class T, int N>
DEVICE void run_merge_fallback(PaddedTile<T, N> tile, T (&items)[N], u32 window_count, u32* merge_paths) {
  constexpr u32 HALF_WARP_THREADS = WARP_THREADS / 2;
  constexpr u32 HALF_WARP_ITEMS = HALF_WARP_THREADS * N;
  const u32 window = threadIdx.x;
  const u32 window_begin = window * N;
  u32 input_width = 1;
  u32 output_width = WARP_THREADS;
  // The first iteration merges within warps and the second across them. As a loop, the merge is compiled only once.
  NO_UNROLL while (true) {
    merge_window_runs(tile, items, window_count, input_width, output_width, merge_paths);
    if (input_width > 1 || window_count <= WARP_THREADS) return;
    __syncthreads();

    // If no warp's run overlaps more than half of its neighbour's, one merge across each boundary completes the sort.
    bool has_long_overlap = get_lane_id() == 0 && window && window < window_count &&
                            (items[0] < tile.get_item(window_begin - HALF_WARP_ITEMS) ||
                             (window + HALF_WARP_THREADS < window_count &&
                              tile.get_item(window_begin + HALF_WARP_ITEMS - 1) < tile.get_item(window_begin - 1)));
    if (__syncthreads_or(has_long_overlap)) {
      input_width = WARP_THREADS;
      output_width = window_count;
    } else {
      // Shift the tile by half a warp's items, which puts each boundary in the middle of a warp.
      tile.bytes = (char*)&tile.get_item(HALF_WARP_ITEMS);
      window_count -= HALF_WARP_THREADS;
      input_width = HALF_WARP_THREADS;
      if (window < window_count) tile.load_window(window_begin, items);
    }
  }
}
