// Locates the records of a leaf that is not contiguous, but a concatenation of runs in the scratch.
#pragma once
#include "leaf/key_range.cuh"

// Declare it `__shared__`.
struct RunTable {
  static constexpr u32 MAX_RUNS = 512;
  u32 first_stride;       // half of the least power of two that is at least the number of runs
  u32 starts[MAX_RUNS];   // each run's first index in the leaf; past the last run, at least the leaf's length
  u32 offsets[MAX_RUNS];  // a record's index in the scratch minus its index in the leaf

  // Calls `visit(i, index in the scratch)` for each valid item. Several binary searches advance together, so that their
  // loads overlap.
  template <class Visit>
  DEVICE void for_each_source(const LeafIndices& indices, Visit visit) const {
    constexpr int GROUP_SIZE = 8;
    UNROLL for (int first = 0; first < ITEMS_PER_THREAD; first += GROUP_SIZE) {
      auto get_index = [&](int i) { return indices.first + (first + i) * WARP_THREADS; };
      u32 runs[GROUP_SIZE] = {};
      NO_UNROLL for (u32 stride = first_stride; stride; stride /= 2) {
        UNROLL for (int i = 0; i < GROUP_SIZE; i++) runs[i] += starts[runs[i] + stride] <= get_index(i) ? stride : 0;
      }
      UNROLL for (int i = 0; i < GROUP_SIZE; i++) {
        if (indices.is_valid(first + i)) visit(first + i, offsets[runs[i]] + get_index(i));
      }
    }
  }
};
