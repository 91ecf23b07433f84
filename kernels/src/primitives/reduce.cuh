// Warp-wide reductions of unsigned integers of any width. Every lane receives the result.
#pragma once
#include "primitives/types.cuh"

// A butterfly reduction, for the types and architectures that have no reduction instruction.
template <class T, class ReductionOp>
DEVICE T warp_reduce(T value, ReductionOp reduction_op) {
  UNROLL for (u32 distance = 1; distance < WARP_THREADS; distance *= 2) {
    value = reduction_op(value, __shfl_xor_sync(FULL_WARP_MASK, value, distance));
  }
  return value;
}

template <class T>
DEVICE T warp_reduce_sum(T value) {
  return warp_reduce(value, [](T a, T b) { return a + b; });
}

#if __CUDA_ARCH__ >= 800
DEVICE u32 warp_reduce_sum(u32 value) { return __reduce_add_sync(FULL_WARP_MASK, value); }
DEVICE u32 warp_reduce_min(u32 value) { return __reduce_min_sync(FULL_WARP_MASK, value); }
DEVICE u32 warp_reduce_or(u32 value) { return __reduce_or_sync(FULL_WARP_MASK, value); }
#else
DEVICE u32 warp_reduce_min(u32 value) {
  return warp_reduce(value, [](u32 a, u32 b) { return min(a, b); });
}

DEVICE u32 warp_reduce_or(u32 value) {
  return warp_reduce(value, [](u32 a, u32 b) { return a | b; });
}
#endif

DEVICE u64 warp_reduce_or(u64 value) {
  return u64(warp_reduce_or(u32(value >> 32))) << 32 | warp_reduce_or(u32(value));
}

// Reduces 32 bits at a time, most significant first, over the lanes whose higher bits equal those of the minimum.
template <class T>
DEVICE T warp_reduce_min(T value) {
  T minimum = 0;
  bool is_candidate = true;
  UNROLL for (int shift = sizeof(T) * 8 - 32; shift >= 0; shift -= 32) {
    const u32 lane_bits = u32(value >> shift);
    const u32 min_bits = warp_reduce_min(is_candidate ? lane_bits : ~0u);
    is_candidate = is_candidate && lane_bits == min_bits;
    minimum |= T(min_bits) << shift;
  }
  return minimum;
}

template <class T>
DEVICE T warp_reduce_max(T value) {
  return ~warp_reduce_min(T(~value));
}
