// The device form of measure/verify.rs: it computes `OutputTotals` without copying the output to the host.
// `totals` is {misordered_count, mismatch_count, multiset_hash}.

// SplitMix64's output function, as `hash_key` in measure/summary.rs.
__device__ inline u64 hash_key(u64 bits) {
  bits += 0x9e3779b97f4a7c15ull;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9ull;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebull;
  return bits ^ (bits >> 31);
}

__device__ inline WORD normalize_zero(WORD bits, u64 tied_zero_bits) { return bits == tied_zero_bits ? 0 : bits; }

// Sums `partial_sum` over the warp, and adds the sum to `total` with one atomic.
__device__ inline void add_warp_sum(u64* total, u64 partial_sum) {
  for (int lane_mask = 16; lane_mask > 0; lane_mask /= 2) {
    partial_sum += __shfl_xor_sync(0xffffffffu, partial_sum, lane_mask);
  }
  if (threadIdx.x % 32 == 0) atomicAdd(total, partial_sum);
}

extern "C" __global__ void verify_keys(const WORD* keys, u64 len, u64 negative_flip, u64 flip, u64 tied_zero_bits,
                                       u64* totals) {
  u64 misordered_count = 0;
  u64 multiset_hash = 0;
  GRID_STRIDE_LOOP(i, len) {
    WORD key = normalize_zero(keys[i], tied_zero_bits);
    WORD previous_key = normalize_zero(keys[i - (i > 0)], tied_zero_bits);
    misordered_count += encode_key(key, negative_flip, flip) < encode_key(previous_key, negative_flip, flip);
    multiset_hash += hash_key(key);
  }
  add_warp_sum(totals + 0, misordered_count);
  add_warp_sum(totals + 2, multiset_hash);
}

// `keys` is null after an argsort. `values[i] * index_multiplier` is the input index of record `i`.
extern "C" __global__ void verify_records(const WORD* input_keys, const WORD* keys, const VALUE* values, u64 len,
                                          u64 negative_flip, u64 flip, u64 tied_zero_bits, u64 index_multiplier,
                                          u64* totals) {
  u64 misordered_count = 0;
  u64 mismatch_count = 0;
  GRID_STRIDE_LOOP(i, len) {
    u64 input_index = (VALUE)(values[i] * index_multiplier);
    u64 previous_index = (VALUE)(values[i - (i > 0)] * index_multiplier);
    if (input_index >= len || (keys && keys[i] != input_keys[input_index])) {
      mismatch_count++;
    } else if (i > 0 && previous_index < len) {
      WORD word = encode_key(normalize_zero(input_keys[input_index], tied_zero_bits), negative_flip, flip);
      WORD previous_word = encode_key(normalize_zero(input_keys[previous_index], tied_zero_bits), negative_flip, flip);
      misordered_count += word < previous_word || (word == previous_word && input_index <= previous_index);
    }
  }
  add_warp_sum(totals + 0, misordered_count);
  add_warp_sum(totals + 1, mismatch_count);
}
