// Shared by the runner's kernels. WORD is the unsigned type of the keys, and VALUE that of the payload.
typedef unsigned long long u64;

#define GRID_STRIDE_LOOP(i, count) \
  for (u64 i = (u64)blockIdx.x * blockDim.x + threadIdx.x; i < (count); i += (u64)gridDim.x * blockDim.x)

// The word whose ascending order is the requested key order; see `Codec` in cdfsort-model.
__device__ inline WORD encode_key(WORD bits, u64 negative_flip, u64 flip) {
  bool is_negative = bits >> (sizeof(WORD) * 8 - 1);
  return bits ^ (WORD)(is_negative ? negative_flip : 0) ^ (WORD)flip;
}

extern "C" __global__ void fill_values(VALUE* values, u64 len, u64 multiplier) {
  GRID_STRIDE_LOOP(i, len) values[i] = (VALUE)(i * multiplier);
}
