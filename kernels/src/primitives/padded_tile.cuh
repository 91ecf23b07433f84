// An array of items in shared memory. A window is the N consecutive items that one thread holds in registers. Each row
// is followed by 16 bytes of padding, so that threads load and store their windows without bank conflicts.
#pragma once
#include "primitives/shared_memory.cuh"
#include "primitives/types.cuh"

template <class T, int N>
struct PaddedTile {
  // A row is one window, or 128 bytes if windows are shorter than that.
  static constexpr u32 ROW_ITEMS = sizeof(T) * N < 128 && 128 % sizeof(T) == 0 ? 128 / sizeof(T) : N;
  static constexpr u32 VECTORS_PER_HALF_WINDOW = sizeof(T) * N / 32;
  char* bytes;

  // Returns item `index + offset`. `offset` is a multiple of WARP_THREADS. `index` may be negative, provided that
  // `index + offset >= 0`.
  DEVICE T& get_item(int index, int offset = 0) const {
    constexpr int ITEM_BYTES = sizeof(T);
    constexpr int LOG_ROW_ITEMS = ROW_ITEMS == 32 ? 5 : ROW_ITEMS == 16 ? 4 : 3;
    return *(T*)(bytes + (index * ITEM_BYTES + (index >> LOG_ROW_ITEMS) * 16) +
                 (offset * ITEM_BYTES + offset / int(ROW_ITEMS) * 16));
  }

  // Loads the low (HALF = 0) or high (HALF = 1) half of `items` from `index`, a multiple of N / 2.
  template <int HALF>
  DEVICE void load_half_window(u32 index, T (&items)[N]) const {
    UNROLL for (int i = 0; i < VECTORS_PER_HALF_WINDOW; i++) {
      const uint4 vector = ((const uint4*)&get_item(index))[i];
      const int first_limb = (HALF * VECTORS_PER_HALF_WINDOW + i) * 4;
      get_limb(items, first_limb) = vector.x;
      get_limb(items, first_limb + 1) = vector.y;
      get_limb(items, first_limb + 2) = vector.z;
      get_limb(items, first_limb + 3) = vector.w;
    }
  }

  template <int HALF>
  DEVICE void store_half_window(u32 index, T (&items)[N]) const {
    UNROLL for (int i = 0; i < VECTORS_PER_HALF_WINDOW; i++) {
      const int first_limb = (HALF * VECTORS_PER_HALF_WINDOW + i) * 4;
      ((uint4*)&get_item(index))[i] = {get_limb(items, first_limb), get_limb(items, first_limb + 1),
                                       get_limb(items, first_limb + 2), get_limb(items, first_limb + 3)};
    }
  }

  DEVICE void load_window(u32 index, T (&items)[N]) const {
    load_half_window<0>(index, items);
    load_half_window<1>(index + N / 2, items);
  }

  DEVICE void store_window(u32 index, T (&items)[N]) const {
    store_half_window<0>(index, items);
    store_half_window<1>(index + N / 2, items);
  }

 private:
  // Indexes `items` as a flat array of 32-bit limbs.
  DEVICE static u32& get_limb(T (&items)[N], int i) { return items[i / (sizeof(T) / 4)].limbs[i % (sizeof(T) / 4)]; }
};
