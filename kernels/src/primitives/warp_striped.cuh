// The warp-striped arrangement: each warp owns WARP_THREADS * N consecutive items, and item i of a thread has the index
// `first + i * WARP_THREADS`. Accesses to global memory in this arrangement are coalesced.
#pragma once
#include "primitives/types.cuh"

// The indices of one thread's N items in a range of `len` items.
template <int N>
struct WarpStriped {
  u32 first;  // the index of the thread's item 0; wraps below zero in the head padding
  u32 len;
  bool is_full;  // all N items of every thread in the warp are valid

  // The block's first index is `-head_padding`, which lets the caller align each warp's accesses.
  DEVICE WarpStriped(u32 head_padding, u32 len) : len(len) {
    u32 warp_first = get_warp_id() * (WARP_THREADS * N) - head_padding;
    first = warp_first + get_lane_id();
    is_full = warp_first < len && warp_first + WARP_THREADS * N <= len;
  }

  DEVICE bool is_valid(int i) const { return first + i * WARP_THREADS < len; }

  // Calls `visit(i)` for each valid item. A full warp skips the bounds checks, so that its accesses overlap.
  template <class Visit>
  DEVICE void for_each_valid(Visit visit) const {
    if (is_full) {
      UNROLL for (int i = 0; i < N; i++) visit(i);
    } else {
      UNROLL for (int i = 0; i < N; i++) {
        if (is_valid(i)) visit(i);
      }
    }
  }
};
