// Evaluates a CDF that the host has fitted and serialised with `Cdf::pack_into`. Mirrors the `cdf` and `search` modules
// of cdfsort-model. The packed form holds, in this order:   a PackedCdfHeader;   a LinearSegment for each segment;
// the first key of each segment, in level order for the trees and ascending otherwise;   for the radix search, the u16
// index of the segment that holds the first key of each prefix.
#pragma once
#include "partition/search_tree.cuh"
#include "primitives/types.cuh"

struct alignas(16) PackedCdfHeader {
  Search search;
  u32 segment_count;    // a power of two for the trees and the binary search
  u32 shift;            // of the radix prefix, or of the root line of the direct search
  u32 root_multiplier;  // of the root line
  u64 min_key;          // keys are clamped to [min_key, max_key]
  u64 max_key;          // maps to the maximum position
  u64 root_lo;          // the root line spans [root_lo, root_hi]
  u64 root_hi;
};

// `Ramp` in cdfsort-model: a monotone map from a key's distance from the start of its segment to a position in [0,
// 2^32).
struct alignas(8) LinearSegment {
  u32 base_and_shift;  // the low 6 bits are the left shift that normalises a 64-bit distance
  u32 multiplier;

  template <class Word>
  DEVICE u32 predict_position(Word distance) const {
    constexpr u32 WORD_BITS = sizeof(Word) * 8;
    const u32 top_bits = u32(Word(distance << (base_and_shift & (WORD_BITS - 1))) >> (WORD_BITS - 32));
    return (base_and_shift & ~63u) + 2 * __umulhi(top_bits, multiplier);
  }
};

// A view of a packed CDF over u32 or u64 keys.
template <class Word>
struct PackedCdf {
  // `packed_model` must be aligned to 16 bytes.
  DEVICE explicit PackedCdf(const u32* packed_model)
      : header(reinterpret_cast<const PackedCdfHeader*>(packed_model)),
        segments(reinterpret_cast<const LinearSegment*>(header + 1)),
        segment_starts(reinterpret_cast<const Word*>(segments + header->segment_count)) {}

  // Computes the bucket of each key, for 1 <= log_bucket_count <= 32. The switch does not diverge.
  template <int N>
  DEVICE void predict_buckets(const Word (&keys)[N], u32 log_bucket_count, u32 (&buckets)[N]) const {
    switch (header->search) {
      case Search::ShiftTree: return predict_with_search<Search::ShiftTree>(keys, log_bucket_count, buckets);
      case Search::CompareTree: return predict_with_search<Search::CompareTree>(keys, log_bucket_count, buckets);
      case Search::Binary: return predict_with_search<Search::Binary>(keys, log_bucket_count, buckets);
      case Search::Radix: return predict_with_search<Search::Radix>(keys, log_bucket_count, buckets);
      default: return predict_with_search<Search::Direct>(keys, log_bucket_count, buckets);
    }
  }

 private:
  const PackedCdfHeader* header;
  const LinearSegment* segments;
  const Word* segment_starts;

  static DEVICE Word clamp_key(Word key, Word lo, Word hi) { return key < lo ? lo : key > hi ? hi : key; }

  // To save registers, `indices` holds each key's tree node or segment during the search, and its bucket afterwards.
  template <Search SEARCH, int N>
  DEVICE void predict_with_search(const Word (&keys)[N], u32 log_bucket_count, u32 (&indices)[N]) const {
    constexpr bool IS_TREE = SEARCH == Search::ShiftTree || SEARCH == Search::CompareTree;
    const Word min_key = Word(header->min_key);
    const Word max_key = Word(header->max_key);
    const u32 segment_count = header->segment_count;

    // 1. Find each key's segment.
    UNROLL for (int i = 0; i < N; i++) {
      if constexpr (SEARCH == Search::Radix) {
        indices[i] = find_segment_by_radix(clamp_key(keys[i], min_key, max_key));
      } else if constexpr (SEARCH == Search::Direct) {
        indices[i] = find_segment_by_line(keys[i]);
      } else {
        indices[i] = IS_TREE ? 1 : 0;
      }
    }
    // These searches need no clamping. They advance all keys by one level at a time, so that their loads overlap.
    if constexpr (IS_TREE || SEARCH == Search::Binary) {
      NO_UNROLL for (u32 stride = segment_count / 2; stride > 0; stride /= 2) {
        UNROLL for (int i = 0; i < N; i++) {
          if constexpr (IS_TREE) {
            indices[i] = descend_to_child<SEARCH>(indices[i], keys[i], segment_starts[indices[i]]);
          } else {
            indices[i] += segment_starts[indices[i] + stride] <= keys[i] ? stride : 0;
          }
        }
      }
    }

    // 2. Interpolate within the segment.
    UNROLL for (int i = 0; i < N; i++) {
      // In a tree, the first key of a segment is the knot at the last right turn on the path to it.
      const Word start = segment_starts[IS_TREE ? indices[i] >> __ffs(indices[i]) : indices[i]];
      const LinearSegment segment = segments[IS_TREE ? indices[i] - segment_count : indices[i]];
      const u32 position =
          keys[i] >= max_key ? ~0u : segment.predict_position(Word(clamp_key(keys[i], min_key, max_key) - start));
      indices[i] = position >> (32 - log_bucket_count);
    }
  }

  DEVICE u32 find_segment_by_radix(Word key) const {
    const u16* radix_table = reinterpret_cast<const u16*>(segment_starts + header->segment_count);
    const u32 prefix = u32(Word(key - Word(header->min_key)) >> header->shift);
    u32 low = radix_table[prefix];
    u32 high = radix_table[prefix + 1];
    while (low < high) {
      const u32 middle = (low + high + 1) / 2;
      if (segment_starts[middle] <= key) {
        low = middle;
      } else {
        high = middle - 1;
      }
    }
    return low;
  }

  DEVICE u32 find_segment_by_line(Word key) const {
    const Word lo = Word(header->root_lo);
    const Word hi = Word(header->root_hi);
    const LinearSegment root_line{header->shift, header->root_multiplier};
    return __umulhi(root_line.predict_position(Word(clamp_key(key, lo, hi) - lo)), header->segment_count);
  }
};
