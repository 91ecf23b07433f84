// The branchless search tree. Knots are stored in level order (the Eytzinger layout) from index 1, and a word descends
// by `node = 2 * node + (word >= knot)`. Mirrors the `selector` module of cdfsort-model.
#pragma once
#include "primitives/types.cuh"

// How a word finds its segment. `Cdf::pack_into` in cdfsort-model writes these values.
enum class Search : u32 { ShiftTree = 0, CompareTree = 1, Binary = 2, Radix = 3, Direct = 4 };

// Returns `2 * node + (word >= knot)`, for u32 and u64 words.
template <Search SEARCH, class Word>
DEVICE u32 descend_to_child(u32 node, Word word, Word knot) {
  if constexpr (SEARCH == Search::ShiftTree) {
    // The top bit of `no_borrow` is the complement of the borrow of `word - knot`. The top bit of the difference itself
    // would be wrong whenever the operands are half the range or more apart.
    constexpr int LOW_BITS = sizeof(Word) * 8 - 32;
    const u32 word_high = u32(word >> LOW_BITS);
    const u32 knot_high = u32(knot >> LOW_BITS);
    const u32 difference_high = u32(Word(word - knot) >> LOW_BITS);
    u32 no_borrow = ~((~word_high & knot_high) | (~(word_high ^ knot_high) & difference_high));
#ifdef __CUDA_ARCH__
    // The same truth table in one instruction. The compiler emits two for the expression above.
    asm("lop3.b32 %0, %1, %2, %3, 0x71;" : "=r"(no_borrow) : "r"(word_high), "r"(knot_high), "r"(difference_high));
#endif
    return __funnelshift_l(no_borrow, node, 1);
  } else {
    return 2 * node + (word >= knot);
  }
}

// Takes each of `words` down a complete tree of `level_count` >= 2 levels, and sets `nodes` to the nodes reached, which
// lie in [2^level_count, 2^(level_count + 1)). It advances all words by one level at a time, so that N loads overlap.
template <Search SEARCH, class Word, int N>
DEVICE void descend_tree(const Word (&words)[N], const Word* tree, const u32& level_count, u32 (&nodes)[N]) {
  // Shared-memory bandwidth is the bottleneck, so the knot of the second level is computed instead of loaded: each
  // 32-bit half of it is a linear function of the node, which is 2 or 3.
  const Word root_knot = tree[1];
  const Word left_knot = tree[2];
  const Word right_knot = tree[3];
  auto compute_knot_half = [&](u32 node, int shift) {
    u32 slope = u32(right_knot >> shift) - u32(left_knot >> shift);
    return Word(node * slope + (u32(left_knot >> shift) - 2 * slope)) << shift;
  };
  UNROLL for (int i = 0; i < N; i++) {
    u32 node = descend_to_child<SEARCH>(1, words[i], root_knot);
    const Word knot = compute_knot_half(node, 0) | compute_knot_half(node, sizeof(Word) * 8 - 32);
    nodes[i] = descend_to_child<SEARCH>(node, words[i], knot);
  }
  NO_UNROLL for (u32 level = 2; level < level_count; level++) {
    UNROLL for (int i = 0; i < N; i++) nodes[i] = descend_to_child<SEARCH>(nodes[i], words[i], tree[nodes[i]]);
  }
}
