// Ranks the items of a warp stably by a small integer, with no atomics.
#pragma once
#include "primitives/types.cuh"

// Returns the mask of the lanes whose digit equals `digit`. Unlike `__match_any_sync`, one ballot for each bit takes
// the same time on any input.
template <u32 DIGIT_COUNT>
DEVICE u32 match_digit(u32 digit) {
  u32 peer_mask = FULL_WARP_MASK;
  UNROLL for (u32 bit = 1; bit < DIGIT_COUNT; bit *= 2) {
    u32 set_mask = __ballot_sync(FULL_WARP_MASK, digit & bit);
    peer_mask &= digit & bit ? set_mask : ~set_mask;
  }
  return peer_mask;
}

// Returns the number of this warp's earlier items that have `digit`, and updates the warp's `digit_counts`.
template <u32 DIGIT_COUNT>
DEVICE u32 rank_by_matching(u32 digit, u16* digit_counts) {
  u32 peer_mask = match_digit<DIGIT_COUNT>(digit);
  u32 lower_peer_count = __popc(peer_mask & ((1u << get_lane_id()) - 1));
  u32 previous_count = digit_counts[digit];
  __syncwarp();
  if (lower_peer_count == 0) digit_counts[digit] = previous_count + __popc(peer_mask);
  __syncwarp();
  return previous_count + lower_peer_count;
}
