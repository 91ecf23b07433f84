// Ranks the records of a tile within their buckets, with shared-memory atomics.
//
// A packed rank is `rank << 16 | bucket * 4`. Its low half is the bucket's byte offset in an array of u32. Each counter
// holds the next packed rank of its bucket, so one atomicAdd returns both fields in one register.
#pragma once
#include "primitives/types.cuh"

constexpr u32 RANK_UNIT = 1 << 16;

// Returns the packed rank of the first record of `bucket`.
DEVICE constexpr u32 pack_bucket(u32 bucket) { return bucket * 4; }

// Returns the element of `table` for the bucket in `packed_rank`.
DEVICE u32& get_bucket_entry(u32* table, u32 packed_rank) { return *(u32*)((char*)table + u16(packed_rank)); }

// On entry `ranks` holds each record's bucket, and on return its packed rank. Row i is item i of all lanes of a warp.
// With ORDER_ROWS, each row gets higher ranks than the row before. Within a row, the hardware decides the order.
template <bool ORDER_ROWS, int N>
DEVICE void rank_in_buckets(u32 (&ranks)[N], u32* counters) {
  const u32 lane = get_lane_id();
  // Returns the mask of the lanes that start a run of equal buckets.
  auto find_run_heads = [&](u32 bucket) {
    return __ballot_sync(FULL_WARP_MASK, bucket != __shfl_up_sync(FULL_WARP_MASK, bucket, 1)) | 1;
  };

  // Short runs: one atomic per record.
  const u32 first_row_heads = find_run_heads(ranks[0]);
  if (__popc(first_row_heads) > WARP_THREADS / 8) {
    UNROLL for (int i = 0; i < N; i++) {
      ranks[i] = atomicAdd(counters + ranks[i], RANK_UNIT);
      if (ORDER_ROWS) __syncwarp();
    }
    return;
  }

  // In presorted input, neighbouring lanes would serialise on one counter, so their atomics are aggregated.
  // All records in one bucket: one atomic per warp.
  u32 differing_bits = first_row_heads ^ 1;
  UNROLL for (int i = 1; i < N; i++) differing_bits |= ranks[i] ^ ranks[0];
  if (!__any_sync(FULL_WARP_MASK, differing_bits)) {
    u32 first_rank = lane == 0 ? atomicAdd(counters + ranks[0], WARP_THREADS * N * RANK_UNIT) : 0;
    first_rank = __shfl_sync(FULL_WARP_MASK, first_rank, 0) + lane * RANK_UNIT;
    UNROLL for (int i = 0; i < N; i++) ranks[i] = first_rank + i * WARP_THREADS * RANK_UNIT;
    return;
  }

  // Long runs: one atomic per run, by its last lane.
  UNROLL for (int i = 0; i < N; i++) {
    u32 heads = find_run_heads(ranks[i]);
    u32 inclusive_count = __clz(heads << (WARP_THREADS - 1 - lane)) + 1;
    u32 distance_to_tail = __clz(__brev((heads >> 1 | 1u << (WARP_THREADS - 1)) >> lane));
    u32 first_rank = distance_to_tail ? 0 : atomicAdd(counters + ranks[i], inclusive_count * RANK_UNIT);
    ranks[i] = __shfl_sync(FULL_WARP_MASK, first_rank, lane + distance_to_tail) + (inclusive_count - 1) * RANK_UNIT;
    if (ORDER_ROWS) __syncwarp();
  }
}
