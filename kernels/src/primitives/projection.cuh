// Models work on words: unsigned integers of 32 or 64 bits. A projection maps the sort keys in [lo, hi] to words
// monotonically. It is the identity for sort keys of up to 64 bits. For wider ones it subtracts `lo` and drops the low
// bits that do not fit.
#pragma once
#include "primitives/item.cuh"

template <int SORT_KEY_LIMBS>
struct Projection {
  using SortKey = typename SortKeyOfSize<SORT_KEY_LIMBS>::Type;
  using Word = Unsigned<SORT_KEY_LIMBS == 1 ? 4 : 8>;
  static constexpr bool IS_WIDE = SORT_KEY_LIMBS > 2;
  SortKey lo;
  u32 shift;

  Projection() = default;
  DEVICE Projection(SortKey lo, SortKey hi) : lo(lo), shift(0) {
    if constexpr (IS_WIDE) shift = 64 - __clzll(u64(u128(hi - lo) >> 64));
  }

  DEVICE Word operator()(SortKey sort_key) const {
    if constexpr (SORT_KEY_LIMBS == 3) {
      u128 offset = sort_key - lo;
      u32 low = u32(offset);
      u32 middle = u32(offset >> 32);
      u32 high = u32(offset >> 64);
      return u64(__funnelshift_rc(middle, high, shift)) << 32 | __funnelshift_rc(low, middle, shift);
    } else {
      return Word(IS_WIDE ? (sort_key - lo) >> shift : sort_key);
    }
  }

  // Returns the minimum sort key that maps to `word`.
  DEVICE SortKey get_min_sort_key(Word word) const { return IS_WIDE ? lo + (SortKey(word) << shift) : SortKey(word); }
};
