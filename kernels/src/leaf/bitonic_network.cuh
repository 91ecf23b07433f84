// Bitonic sorting networks on the registers of one thread.
#pragma once
#include "primitives/item.cuh"

// Leaves the lesser item in `a` and the greater in `b`, without a branch.
template <class T>
DEVICE void compare_exchange(T& a, T& b) {
  if constexpr (sizeof(T) == 4) {
    u32 min_limb = min(a.limbs[0], b.limbs[0]);
    b.limbs[0] = max(a.limbs[0], b.limbs[0]);
    a.limbs[0] = min_limb;
  } else {
    bool is_inverted = b < a;
    UNROLL for (int i = 0; i < int(sizeof(T)) / 4; i++) {
      u32 min_limb = is_inverted ? b.limbs[i] : a.limbs[i];
      b.limbs[i] = is_inverted ? a.limbs[i] : b.limbs[i];
      a.limbs[i] = min_limb;
    }
  }
}

// Sorts each group of WIDTH items, which must be a bitonic sequence.
template <int WIDTH, class T, int N>
DEVICE void merge_bitonic(T (&items)[N]) {
  UNROLL for (int distance = WIDTH / 2; distance > 0; distance /= 2) {
    UNROLL for (int i = 0; i < N; i++) {
      if (!(i & distance)) compare_exchange(items[i], items[i | distance]);
    }
  }
}

// Merges the two sorted halves of each group of WIDTH items. The first step compares mirrored positions, so that every
// comparator is ascending.
template <int WIDTH, class T, int N>
DEVICE void merge_sorted_halves(T (&items)[N]) {
  UNROLL for (int i = 0; i < N; i++) {
    if (!(i & WIDTH / 2)) compare_exchange(items[i], items[i ^ (WIDTH - 1)]);
  }
  merge_bitonic<WIDTH / 2>(items);
}

// Sorts each group of WIDTH items.
template <int WIDTH, class T, int N>
DEVICE void sort_groups(T (&items)[N]) {
  if constexpr (WIDTH > 2) sort_groups<WIDTH / 2>(items);
  merge_sorted_halves<WIDTH>(items);
}
