// Generates and verifies inputs that are too large to copy to the host.
//
// Macro from the host: KEY_BYTES.
#include "primitives/types.cuh"

using Key = Unsigned<KEY_BYTES>;

// SplitMix64's finaliser.
DEVICE u64 hash_word(u64 word) {
  word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9ull;
  word = (word ^ word >> 27) * 0x94d049bb133111ebull;
  return word ^ word >> 31;
}

// Returns input key `index`. On average, `duplicates_per_16` of every 16 keys have one value, and the rest are uniform.
DEVICE Key compute_input_key(u64 index, u32 duplicates_per_16) {
  return hash_word(~index) % 16 < duplicates_per_16 ? Key(77) : Key(hash_word(index + 1));
}

#define GRID_STRIDE_LOOP(i, len) \
  for (u64 i = u64(blockIdx.x) * blockDim.x + threadIdx.x; i < len; i += gridDim.x * blockDim.x)

// Writes the input keys and, unless `indices` is null, the indices 0, 1, 2, ...
extern "C" __global__ void generate_keys(Key* keys, u64* indices, u64 len, u32 duplicates_per_16) {
  GRID_STRIDE_LOOP(i, len) {
    keys[i] = compute_input_key(i, duplicates_per_16);
    if (indices) indices[i] = i;
  }
}

// Adds the number of incorrect records to `totals[0]`. Adds to `totals[1]` a checksum that is zero if `keys` is a
// permutation of the input. `indices` is the stable permutation if all are below `len` and the pairs (input key, index)
// strictly ascend. `are_keys_sorted` is 0 for argsort, which must leave `keys` unchanged.
extern "C" __global__ void verify_output(const Key* keys, const u64* indices, u64 len, u32 duplicates_per_16,
                                  u32 are_keys_sorted, u64* totals) {
  u64 error_count = 0;
  u64 checksum = 0;
  GRID_STRIDE_LOOP(i, len) {
    checksum += hash_word(keys[i] + 1ull) - hash_word(compute_input_key(i, duplicates_per_16) + 1ull);
    if (!indices) {
      error_count += i > 0 && keys[i - 1] > keys[i];
      continue;
    }
    Key key = compute_input_key(indices[i], duplicates_per_16);
    error_count += indices[i] >= len || keys[i] != (are_keys_sorted ? key : compute_input_key(i, duplicates_per_16));
    if (i > 0) {
      Key previous_key = compute_input_key(indices[i - 1], duplicates_per_16);
      error_count += previous_key > key || (previous_key == key && indices[i - 1] >= indices[i]);
    }
  }
  atomicAdd(&totals[0], error_count);
  atomicAdd(&totals[1], checksum);
}
