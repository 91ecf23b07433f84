// Writes sorted 8- and 16-bit keys from the scanned histogram.
//
// Macro from the host: FILL_VECTORS_PER_THREAD.
#pragma once
#include "counting_sort/keys.cuh"

// The output index at which the keys of each word start.
struct WordOffsets {
  const u64* offsets;
  u32 stride;

  DEVICE u64 get_offset(u32 word) const { return offsets[word * stride]; }

  // Returns the word at output `index`, which must lie in [lo, hi].
  DEVICE u32 find_word(u64 index, u32 lo, u32 hi) const {
    while (lo < hi) {
      u32 middle = (lo + hi + 1) / 2;
      if (get_offset(middle) <= index) {
        lo = middle;
      } else {
        hi = middle - 1;
      }
    }
    return lo;
  }
};

// Word w starts at `offsets[w * stride]`. Each block writes one tile. An aligned index counts keys from the 16-byte
// boundary at or below `keys`.
extern "C" __global__ void __launch_bounds__(BLOCK_THREADS)
    fill_keys(Key* keys, u64 len, Codec codec, const u64* offsets, u32 stride) {
  constexpr u64 TILE_KEYS = u64(BLOCK_THREADS) * FILL_VECTORS_PER_THREAD * VECTOR_KEYS;
  constexpr Key MAX_WORD = Key(~0u);
  WordOffsets word_offsets{offsets, stride};
  u32 misalignment = get_misalignment(keys);
  auto to_output_index = [&](u64 aligned_index) {
    return min(len, aligned_index - min(aligned_index, u64(misalignment)));
  };

  // 1. Find the first and the last word of the tile, which bound the searches below.
  u64 tile_begin = blockIdx.x * TILE_KEYS;
  if (to_output_index(tile_begin) == len) return;
  u32 word = word_offsets.find_word(to_output_index(tile_begin), 0, MAX_WORD);
  u32 last_word = word_offsets.find_word(to_output_index(tile_begin + TILE_KEYS) - 1, word, MAX_WORD);

  // 2. Write each vector with one store if it is whole and has a single word, and otherwise key by key.
  for (u64 aligned_index = tile_begin + threadIdx.x * VECTOR_KEYS; aligned_index < tile_begin + TILE_KEYS;
       aligned_index += BLOCK_THREADS * VECTOR_KEYS) {
    u64 begin = to_output_index(aligned_index);
    u64 end = to_output_index(aligned_index + VECTOR_KEYS);
    word = word_offsets.find_word(begin, word, last_word);
    if (end - begin == VECTOR_KEYS && (word == last_word || word_offsets.get_offset(word + 1) >= end)) {
      u32 repeated_key = codec.decode_key(Key(word)) * (~0u / MAX_WORD);
      *reinterpret_cast<uint4*>(keys + begin) = make_uint4(repeated_key, repeated_key, repeated_key, repeated_key);
    } else {
      for (u64 index = begin; index < end; index++) {
        word = word_offsets.find_word(index, word, last_word);
        keys[index] = codec.decode_key(Key(word));
      }
    }
  }
}
