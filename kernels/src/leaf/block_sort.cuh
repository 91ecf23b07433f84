// Sorts the items in a block's registers: scatters them to their predicted positions in shared memory, corrects the
// errors with bitonic networks one window wide, and falls back to merging if that is not enough.
//
// Macro from the host: USE_FULL_NETWORK, which is 1 to sort with the textbook bitonic network alone.
#pragma once
#include "leaf/full_network.cuh"
#include "leaf/merge_fallback.cuh"
#include "leaf/predict_position.cuh"

// A few inversions between windows are worth another round of the networks. More of them suggest a cluster.
constexpr u32 MAX_NETWORK_ROUNDS = 3;
constexpr u32 MAX_INVERSIONS_TO_RETRY = 3;

// Returns the tile in which `sort_block` leaves `len` sorted items. It follows the bins in shared memory.
template <class T>
DEVICE PaddedTile<T, ITEMS_PER_THREAD> get_block_tile(u32 len) {
  return {(char*)(shared_memory + count_bin_vectors(count_active_threads(len)))};
}

// Sorts the aligned windows and then, if `may_be_nearly_sorted`, the windows shifted by N / 2. That corrects any item
// within N / 2 of its final position. Returns whether the tile is sorted. If it is not, each aligned window is sorted,
// stored in the tile, and held in `items`. Contains barriers.
template <class T, int N>
DEVICE bool sort_windows(PaddedTile<T, N> tile, T (&items)[N], u32 thread_count, bool may_be_nearly_sorted) {
  const u32 thread = threadIdx.x;
  const u32 aligned_begin = thread * N;
  const u32 shifted_begin = aligned_begin + N / 2;
  const bool is_active = thread < thread_count;
  NO_UNROLL for (u32 round = 1;; round++) {
    // 1. Sort the aligned window. Keep the load next to its use: with guarded loads at the end of the loop instead,
    // NVRTC 13.0 omitted the wait for some of them.
    if (is_active) {
      tile.load_window(aligned_begin, items);
      if (round == 1) sort_groups<N / 2>(items);
      merge_sorted_halves<N>(items);
    }
    if (!may_be_nearly_sorted) break;

    // 2. Replace the low half with that of the next thread, by shuffle within a warp and through the tile between
    // warps, and merge the shifted window.
    if (is_active && get_lane_id() == 0) tile.template store_half_window<0>(aligned_begin, items);
    __syncthreads();
    if (is_active) {
      UNROLL for (int i = 0; i < N / 2; i++) items[i] = items[i].shuffle_down();
      if (thread + 1 == thread_count) {
        UNROLL for (int i = 0; i < N / 2; i++) items[i] = T::make_sentinel();
      } else if (get_lane_id() == WARP_THREADS - 1) {
        tile.template load_half_window<0>(aligned_begin + N, items);
      }
      merge_sorted_halves<N>(items);
      tile.template store_half_window<0>(shifted_begin, items);
      if (thread + 1 < thread_count) tile.template store_half_window<1>(aligned_begin + N, items);
    }
    __syncthreads();

    // 3. Count the inversions between the shifted windows.
    u32 inversion_count = __syncthreads_count(is_active && items[0] < tile.get_item(shifted_begin - 1));
    if (!inversion_count) return true;
    may_be_nearly_sorted = round < MAX_NETWORK_ROUNDS && inversion_count <= MAX_INVERSIONS_TO_RETRY;
  }
  if (is_active) tile.store_window(aligned_begin, items);
  return false;
}

// Sorts `items`, which have `input_indices` and sort keys in [lo, hi]. On return they are warp-striped, with the head
// padding that aligns stores at `target_offset`. `is_guided` enables position prediction. Returns whether the sort
// needed the merge fallback or the full network. Contains barriers.
template <Distribution DISTRIBUTION, class T>
DEVICE bool sort_block(T (&items)[ITEMS_PER_THREAD], typename T::SortKey lo, typename T::SortKey hi,
                       const LeafIndices& input_indices, u64 target_offset, bool is_guided) {
  const u32 len = input_indices.len;
  const u32 thread_count = count_active_threads(len);
  const u32 window_count = (len + ITEMS_PER_THREAD - 1) / ITEMS_PER_THREAD;
  uint4* const bins = shared_memory;
  const PaddedTile<T, ITEMS_PER_THREAD> tile = get_block_tile<T>(len);
  is_guided = is_guided && !USE_FULL_NETWORK;

  // 1. Predict positions. Without prediction, items keep their indices. Invalid items become sentinels at the end.
  u32 positions[ITEMS_PER_THREAD];
  bool is_sorted =
      is_guided && predict_positions<DISTRIBUTION>(lo, hi, items, input_indices, thread_count, bins, tile, positions);
  if (!is_guided || !input_indices.is_full) {
    UNROLL for (int i = 0; i < ITEMS_PER_THREAD; i++) {
      u32 index = input_indices.first + i * WARP_THREADS;
      if (!is_guided || index >= len) positions[i] = int(index) < 0 ? index + thread_count * ITEMS_PER_THREAD : index;
      if (index >= len) items[i] = T::make_sentinel();
    }
  }

  // 2. Scatter the items to shared memory.
  if (threadIdx.x < thread_count) {
    UNROLL for (int i = 0; i < ITEMS_PER_THREAD; i++) tile.get_item(positions[i]) = items[i];
  }
  __syncthreads();

  // 3. Correct the prediction errors.
  is_sorted = is_sorted || sort_windows(tile, items, thread_count, is_guided);
  if (!is_sorted) {
    if constexpr (USE_FULL_NETWORK) {
      run_full_network(tile, items, window_count);
    } else {
      run_merge_fallback(tile, items, window_count, (u32*)bins);
    }
    __syncthreads();
  }

  // 4. Load the sorted items in the output arrangement.
  const LeafIndices output_indices(u32(target_offset) % WARP_THREADS, len);
  output_indices.for_each_valid([&](int i) { items[i] = tile.get_item(output_indices.first, i * WARP_THREADS); });
  return !is_sorted;
}
