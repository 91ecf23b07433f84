// Elects the last block to finish, so that it can process the results of the others without another launch.
#pragma once
#include "primitives/types.cuh"

// Returns true in the last of `block_count` blocks to call it. That block sees the global writes of all the others.
// `finished_block_count` must initially be 0, and wraps back to 0. Contains two barriers.
DEVICE bool is_last_block(u32* finished_block_count, u32 block_count) {
  bool is_last = false;
  __syncthreads();
  // Between the two barriers, the fences of one thread order the accesses of the whole block.
  if (threadIdx.x == 0) {
    __threadfence();
    is_last = atomicInc(finished_block_count, block_count - 1) == block_count - 1;
    __threadfence();
  }
  return __syncthreads_or(is_last);
}
