// Warp-wide and block-wide prefix sums.
#pragma once
#include "primitives/reduce.cuh"

template <class T>
DEVICE T warp_inclusive_sum(T value) {
  UNROLL for (u32 distance = 1; distance < WARP_THREADS; distance *= 2) {
    T lower_lane_sum = __shfl_up_sync(FULL_WARP_MASK, value, distance);
    if (get_lane_id() >= distance) value += lower_lane_sum;
  }
  return value;
}

// Returns the sum of `value` over all lower threads. Contains one barrier. `warp_totals` is shared memory with one
// element per warp, and must not be written again before another barrier.
template <class T>
DEVICE T block_exclusive_sum(T value, T* warp_totals) {
  T inclusive_sum = warp_inclusive_sum(value);
  if (get_lane_id() == WARP_THREADS - 1) warp_totals[get_warp_id()] = inclusive_sum;
  __syncthreads();
  return inclusive_sum - value + warp_reduce_sum(get_lane_id() < get_warp_id() ? warp_totals[get_lane_id()] : T(0));
}

// As `block_exclusive_sum`, with its own shared memory. Also sets `total` to the sum over all threads. Contains two
// barriers.
template <class T>
DEVICE T block_exclusive_sum_with_total(T value, T& total) {
  __shared__ T warp_totals[WARP_THREADS];
  const T exclusive_sum = block_exclusive_sum(value, warp_totals);
  total = warp_reduce_sum(get_lane_id() < blockDim.x / WARP_THREADS ? warp_totals[get_lane_id()] : T(0));
  __syncthreads();
  return exclusive_sum;
}
