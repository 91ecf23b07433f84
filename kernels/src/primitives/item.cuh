// Fixed-size items that are ordered by a sort key of up to 128 bits.
#pragma once
#include "primitives/types.cuh"

using u128 = unsigned __int128;

template <int LIMBS>
struct SortKeyOfSize {
  using Type = u128;
};
template <>
struct SortKeyOfSize<1> {
  using Type = u32;
};
template <>
struct SortKeyOfSize<2> {
  using Type = u64;
};

// An array of 32-bit limbs. The first SORT_KEY_LIMBS form the sort key, a little-endian unsigned integer.
template <int SORT_KEY_LIMBS_, int LIMBS>
struct alignas(LIMBS % 4 == 0 ? 16 : LIMBS % 2 == 0 ? 8 : 4) Item {
  static constexpr int SORT_KEY_LIMBS = SORT_KEY_LIMBS_;
  using SortKey = typename SortKeyOfSize<SORT_KEY_LIMBS>::Type;
  u32 limbs[LIMBS];

  template <class T, int FIRST_LIMB, int FIELD_LIMBS = sizeof(T) / 4>
  DEVICE T get_field() const {
    T field = 0;
    UNROLL for (int i = 0; i < FIELD_LIMBS; i++) field |= T(limbs[FIRST_LIMB + i]) << (32 * i);
    return field;
  }

  // Drops the limbs of `field` that would lie past the end of the item.
  template <int FIRST_LIMB, class T>
  DEVICE void set_field(T field) {
    constexpr int FIELD_LIMBS = FIRST_LIMB + sizeof(T) / 4 > LIMBS ? LIMBS - FIRST_LIMB : sizeof(T) / 4;
    UNROLL for (int i = 0; i < FIELD_LIMBS; i++) limbs[FIRST_LIMB + i] = u32(field >> (32 * i));
  }

  DEVICE SortKey get_sort_key() const { return get_field<SortKey, 0, SORT_KEY_LIMBS>(); }
  DEVICE bool operator<(const Item& other) const { return get_sort_key() < other.get_sort_key(); }

  // Returns the item of the next lane.
  DEVICE Item shuffle_down() const {
    Item item;
    UNROLL for (int i = 0; i < LIMBS; i++) item.limbs[i] = __shfl_down_sync(FULL_WARP_MASK, limbs[i], 1);
    return item;
  }

  // Returns the maximum item, which is used as padding. It may tie with a valid item, but the two then have the same
  // bits, because the items that a block sorts consist of their sort key alone.
  DEVICE static Item make_sentinel() {
    Item item;
    UNROLL for (int i = 0; i < LIMBS; i++) item.limbs[i] = ~0u;
    return item;
  }
};
