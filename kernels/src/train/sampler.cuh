// Stratified sampling. Mirrors the `sample` module of cdfsort-model.
#pragma once
#include "primitives/types.cuh"

// MurmurHash3's 32-bit finaliser.
DEVICE u32 hash_u32(u32 hash) {
  hash = (hash ^ hash >> 16) * 0x85ebca6bu;
  hash = (hash ^ hash >> 13) * 0xc2b2ae35u;
  return hash ^ hash >> 16;
}

// Divides [0, len) into `sample_count` strata and picks a hashed index in each, because a fixed stride would alias with
// periodic input. If `sample_count` equals `len`, it picks every index.
struct StratifiedSampler {
  u64 stride;
  u32 stride_fraction;  // in units of 2^-32
  u32 seed;

  DEVICE StratifiedSampler(u64 sample_count, u64 len, u32 seed)
      : stride(len / sample_count),
        stride_fraction(u32(((len - stride * sample_count) << 32) / sample_count)),
        seed(seed) {}

  DEVICE u64 get_stratum_start(u64 stratum) const { return stratum * stride + __umulhi(u32(stratum), stride_fraction); }

  DEVICE u64 get_sample_index(u64 stratum) const {
    const u32 hash = hash_u32(u32(stratum) ^ seed);
    return get_stratum_start(stratum) +
           __umul64hi(u64(hash) << 32, get_stratum_start(stratum + 1) - get_stratum_start(stratum));
  }
};
