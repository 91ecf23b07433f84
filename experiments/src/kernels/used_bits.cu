// Finds the bits in which any two keys differ, in one pass over the keys with 16-byte loads.

constexpr int KEYS_PER_VECTOR = 16 / sizeof(WORD);

struct alignas(16) KeyVector {
  WORD words[KEYS_PER_VECTOR];
};

// CUB ties -0 with +0 by replacing one with the other, which changes the sign bit. So any float zero makes the
// sign a used bit.
__device__ inline WORD get_differing_bits(WORD key, WORD first_key, WORD float_sign_mask) {
  return (key ^ first_key) | ((WORD)(key & ~float_sign_mask) == 0 ? float_sign_mask : 0);
}

extern "C" __global__ void find_used_bits(const WORD* keys, u64 len, u64 float_sign_mask, u64* used_bits) {
  WORD first_key = keys[0];
  u64 bits = 0;
  GRID_STRIDE_LOOP(i, len / KEYS_PER_VECTOR) {
    KeyVector vector = ((const KeyVector*)keys)[i];
    for (int k = 0; k < KEYS_PER_VECTOR; k++) {
      bits |= get_differing_bits(vector.words[k], first_key, (WORD)float_sign_mask);
    }
  }
  GRID_STRIDE_LOOP(i, len % KEYS_PER_VECTOR) {
    bits |= get_differing_bits(keys[len - 1 - i], first_key, (WORD)float_sign_mask);
  }
  for (int lane_mask = 16; lane_mask > 0; lane_mask /= 2) bits |= __shfl_xor_sync(0xffffffffu, bits, lane_mask);
  if (threadIdx.x % 32 == 0) atomicOr(used_bits, bits);
}
