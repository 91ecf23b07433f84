// How a leaf's items are assigned to threads, and block-wide reductions over their keys.
//
// Macro from the host: ITEMS_PER_THREAD, which is also the size of a window and the width of the register networks.
#pragma once
#include "common/record.cuh"
#include "primitives/reduce.cuh"
#include "primitives/warp_striped.cuh"

using LeafIndices = WarpStriped<ITEMS_PER_THREAD>;

// Returns the number of threads, in whole warps, that sort `len` items with any head padding below WARP_THREADS.
DEVICE u32 count_active_threads(u32 len) {
  constexpr u32 WARP_ITEMS = WARP_THREADS * ITEMS_PER_THREAD;
  return (len + WARP_THREADS - 1 + WARP_ITEMS - 1) / WARP_ITEMS * WARP_THREADS;
}

// Sets `lo` and `hi` to the minimum and maximum of `get_key(i)` over the block's valid items. A leaf's knots can lie
// far from its keys, if those cluster or the leaf is outermost. Contains one barrier.
template <class T, class GetKey>
DEVICE void find_min_max(T& lo, T& hi, GetKey get_key, const LeafIndices& indices) {
  __shared__ T warp_minima[WARP_THREADS];
  __shared__ T warp_maxima[WARP_THREADS];
  T minimum = ~T(0);
  T maximum = 0;
  UNROLL for (int i = 0; i < ITEMS_PER_THREAD; i++) {
    T key = get_key(i);
    if (indices.is_valid(i)) {
      minimum = key < minimum ? key : minimum;
      maximum = key > maximum ? key : maximum;
    }
  }
  minimum = warp_reduce_min(minimum);
  maximum = warp_reduce_max(maximum);
  if (get_lane_id() == 0) {
    warp_minima[get_warp_id()] = minimum;
    warp_maxima[get_warp_id()] = maximum;
  }
  __syncthreads();
  const u32 warp = min(get_lane_id(), count_active_threads(indices.len) / WARP_THREADS - 1);
  lo = warp_reduce_min(warp_minima[warp]);
  hi = warp_reduce_max(warp_maxima[warp]);
}

// Returns the number of low bits that are equal in `get_key(i)` for all of the block's valid items, or 0 if all keys
// are equal. Integers stored as floats have many such bits. Contains one barrier.
template <class GetKey>
DEVICE u32 count_common_low_bits(GetKey get_key, const LeafIndices& indices) {
  __shared__ Key warp_set_bits[WARP_THREADS];
  __shared__ Key warp_clear_bits[WARP_THREADS];
  Key set_bits = 0;
  Key clear_bits = 0;
  indices.for_each_valid([&](int i) {
    set_bits |= get_key(i);
    clear_bits |= ~get_key(i);
  });
  set_bits = warp_reduce_or(set_bits);
  clear_bits = warp_reduce_or(clear_bits);
  if (get_lane_id() == 0) {
    warp_set_bits[get_warp_id()] = set_bits;
    warp_clear_bits[get_warp_id()] = clear_bits;
  }
  __syncthreads();
  const u32 warp = min(get_lane_id(), count_active_threads(indices.len) / WARP_THREADS - 1);
  const Key differing_bits = warp_reduce_or(warp_set_bits[warp]) & warp_reduce_or(warp_clear_bits[warp]);
  return differing_bits ? __ffsll(differing_bits) - 1 : 0;
}
