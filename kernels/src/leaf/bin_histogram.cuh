// The histogram and prefix sum of a leaf's counting sort. Bins are 16-bit counters in shared memory, packed in pairs.
//
// Macro from the host: BINS_PER_THREAD.
#pragma once
#include "leaf/key_range.cuh"
#include "primitives/scan.cuh"

constexpr int BIN_VECTORS_PER_THREAD = BINS_PER_THREAD / 8;
// A thread's bins are overfull if they hold at least this many items, at which a second interpolation pays off.
constexpr u32 OVERFULL_THRESHOLD = 8 * ITEMS_PER_THREAD;

// Returns the size of the bins of `thread_count` threads in 16-byte vectors, with a pair of dummy bins for each lane.
DEVICE u32 count_bin_vectors(u32 thread_count) { return thread_count * BIN_VECTORS_PER_THREAD + WARP_THREADS / 4; }

// Replaces each of this thread's bin counts with its block-wide exclusive prefix sum. Returns whether the thread's bins
// are overfull. Contains one barrier.
DEVICE bool scan_bins(uint4* thread_bins, bool is_active) {
  __shared__ u32 warp_totals[WARP_THREADS];
  // Multiplying by this copies a 16-bit value to both halves, or puts the sum of a pair in the high half.
  constexpr u32 BOTH_HALVES = 0x10001;
  u32 pair_sum = 0;
  uint4 counts[BIN_VECTORS_PER_THREAD] = {};
  UNROLL for (int i = 0; i < BIN_VECTORS_PER_THREAD; i++) {
    if (is_active) counts[i] = thread_bins[i];
    pair_sum += counts[i].x + counts[i].y + counts[i].z + counts[i].w;
  }
  u32 prefix = block_exclusive_sum(pair_sum * BOTH_HALVES >> 16, warp_totals);
  auto scan_pair = [&](u32 count_pair) {
    u32 prefix_pair = prefix * BOTH_HALVES + (count_pair << 16);
    prefix += count_pair * BOTH_HALVES >> 16;
    return prefix_pair;
  };
  UNROLL for (int i = 0; i < BIN_VECTORS_PER_THREAD; i++) {
    if (is_active) {
      thread_bins[i] = {scan_pair(counts[i].x), scan_pair(counts[i].y), scan_pair(counts[i].z), scan_pair(counts[i].w)};
    }
  }
  return pair_sum * BOTH_HALVES >> 16 >= OVERFULL_THRESHOLD;
}

// On entry `ranks` holds each item's bin, and `bins` is zero. On return `ranks` holds `rank in bin << 16 | bin`, and
// `bins` holds the start of each bin. Returns whether this thread's bins are overfull. Contains two barriers, and
// another must follow.
DEVICE bool rank_in_bins(u32 (&ranks)[ITEMS_PER_THREAD], const LeafIndices& indices, u32 thread_count, uint4* bins) {
  const bool is_active = threadIdx.x < thread_count;
  // Invalid items go to dummy bins. Guarding the atomics instead would serialise them in the first and the last warp,
  // and the whole block would wait for those.
  if (!indices.is_full) {
    const u32 dummy_bin = thread_count * BINS_PER_THREAD + 2 * get_lane_id();
    UNROLL for (int i = 0; i < ITEMS_PER_THREAD; i++) {
      if (!indices.is_valid(i)) ranks[i] = dummy_bin;
    }
  }
  if (is_active) {
    UNROLL for (int i = 0; i < ITEMS_PER_THREAD; i++) {
      u32 bin = ranks[i];
      u32 shift = bin << 4;  // funnel shifts take it modulo 32, which gives 0 or 16
      u32 count_pair = atomicAdd((u32*)bins + bin / 2, __funnelshift_l(0, 1, shift));
      ranks[i] = __byte_perm(bin, __funnelshift_r(count_pair, 0, shift), 0x5410);
    }
  }
  __syncthreads();
  return scan_bins(bins + threadIdx.x * BIN_VECTORS_PER_THREAD, is_active);
}
