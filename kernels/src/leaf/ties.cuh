// Position prediction for pairs with equal keys. Their tags (see `sort_pairs.cuh`) differ only in the index bits, which
// may be too low for the leaf's line to resolve.
#pragma once
#include "primitives/padded_tile.cuh"

// Returns the number of low bits in a tag that hold an index below `len`.
DEVICE u32 count_index_bits(u32 len) { return (32 - __clz((len - 1) | 1)) & 15; }

// Whether a line over `tag_range` maps so many key values to each of `bin_count` bins that it cannot resolve the index
// bits.
template <class SortKey>
DEVICE bool is_too_coarse_for_ties(SortKey tag_range, u32 bin_count, u32 len) {
  constexpr u32 MAX_KEY_VALUES_PER_BIN = 16;
  return tag_range >> count_index_bits(len) > bin_count * MAX_KEY_VALUES_PER_BIN;
}

// Returns the position of `tag` within its bin, as a fraction of 2^32. The bin is [bin_begin, bin_end) of `tile`, in
// any order. If its first and last tags have the same key, that key probably dominates the bin, and its tags are spread
// over the bin by their indices. Otherwise the result is `line_fraction`.
template <class T, int N>
DEVICE u32 spread_ties(const T& tag, u32 line_fraction, PaddedTile<T, N> tile, u32 bin_begin, u32 bin_end, u32 len) {
  const u32 index_bits = count_index_bits(len);
  if (bin_end - bin_begin <= N / 4) return line_fraction;
  const T first_tag = tile.get_item(bin_begin);
  auto has_first_key = [&](const T& other) {
    return !((other.get_sort_key() ^ first_tag.get_sort_key()) >> index_bits);
  };
  if (!has_first_key(tile.get_item(bin_end - 1))) return line_fraction;
  return has_first_key(tag) ? (tag.limbs[0] & ((1u << index_bits) - 1)) * (~0u / len) : tag < first_tag ? 0 : ~0u;
}
