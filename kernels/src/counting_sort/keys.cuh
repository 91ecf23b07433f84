// The key type of the counting sort, and how its keys are assigned to vectors and blocks. A digit is one byte of an
// encoded key.
//
// Macros from the host: KEY_BYTES and BLOCK_THREADS.
#pragma once
#include "common/codec.cuh"

using Key = Unsigned<KEY_BYTES>;
constexpr u32 RADIX_DIGITS = 256;
static_assert(BLOCK_THREADS == RADIX_DIGITS, "thread d owns digit d");

// The keys of one aligned 16-byte access.
constexpr u32 VECTOR_KEYS = 16 / KEY_BYTES;
struct alignas(16) KeyVector {
  Key keys[VECTOR_KEYS];
};

// Returns the number of keys between `keys` and the 16-byte boundary at or below it.
DEVICE u32 get_misalignment(const Key* keys) { return u64(keys) / KEY_BYTES % VECTOR_KEYS; }

// The keys [begin, end) of this block.
struct BlockRange {
  u64 begin;
  u64 end;

  DEVICE BlockRange(u64 len, u64 keys_per_block)
      : begin(min(len, blockIdx.x * keys_per_block)), end(min(len, begin + keys_per_block)) {}
};
