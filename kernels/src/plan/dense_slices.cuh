// Selects the dense buckets, which span so few values that counting each value beats another pass, and divides them
// into slices.
#pragma once
#include "plan/pending_window.cuh"

// Each slice reads its whole bucket from L2. This many such reads cost about as much as a pass and its leaves.
constexpr u32 MAX_SLICES_PER_BUCKET = 8;
// A counter must hold this multiple of the mean count.
constexpr u32 COUNTER_HEADROOM_FACTOR = 6;
// Clearing, summing and writing out a counter costs about as much as reading this many keys.
constexpr u32 KEY_READS_PER_COUNTER = 4;

struct DenseLimits {
  u32 pack_count;  // the 32-bit packs of counters that fit in a block's shared memory
  u32 max_bucket_len;
};

// The part of a dense bucket that one block sorts by counting: the keys `lo + (i << log_spacing)` for i below
// `value_count`. The offsets and `len` are those of the whole bucket.
struct DenseSlice {
  Span* span;
  u64 lo;
  u64 scratch_offset;
  u64 output_offset;
  u32 len;
  u32 value_count;
  u16 log_spacing;
  u16 counter_bits;  // the width of each value's counter
  u32 slice_count;   // of the whole bucket; 0 if another pass would be faster
};

// Returns slice `index` of `span`, which may be null. A span gets the fewest slices, and then the widest counters.
DEVICE DenseSlice create_slice(Span* span, DenseLimits limits, u32 index) {
  if (!span || span->dense_state == DenseState::Ineligible || span->len > limits.max_bucket_len) return {};

  // 1. Count the values that have the common low bits.
  const u32 log_spacing = 63 - __clzll(span->common_low_bits);
  const u64 lo_to_first_value = (span->common_low_bits - span->lo.low) & ((u64(1) << log_spacing) - 1);
  const u64 range = span->hi.low - span->lo.low;
  const u64 last_value = (range - lo_to_first_value) >> log_spacing;
  if (lo_to_first_value > range || last_value >= MAX_SLICES_PER_BUCKET * 4 * limits.pack_count) return {};
  const u32 value_count = u32(last_value) + 1;

  // 2. Choose the counters.
  u32 counter_bits = 32;
  u32 slice_count = ~0u;
  for (u32 bits = 32; bits >= 8; bits /= 2) {
    const u32 count = divide_rounding_up(value_count, limits.pack_count * (32 / bits));
    if (count < slice_count && COUNTER_HEADROOM_FACTOR * span->len < u64(value_count) << bits) {
      counter_bits = bits;
      slice_count = count;
    }
  }
  if (slice_count * span->len + KEY_READS_PER_COUNTER * value_count > MAX_SLICES_PER_BUCKET * span->len) return {};

  const u32 first_value = value_count * index / slice_count;
  const u32 end_value = value_count * (index + 1) / slice_count;
  return {span,
          span->lo.low + lo_to_first_value + (u64(first_value) << log_spacing),
          span->scratch_offset,
          span->output_offset,
          u32(span->len),
          end_value - first_value,
          u16(log_spacing),
          u16(counter_bits),
          slice_count};
}

struct SliceRange {
  u32 first;
  u32 count;
};

// Numbers the slices of all spans in the window, and returns those of this thread's span. The slices with the most work
// come first, which shortens the tail of the launch. `packed_weights` is shared memory with WINDOW_SPANS elements.
// Contains one barrier, and another must follow.
DEVICE SliceRange assign_slice_indices(const KernelParams& params, DenseLimits limits, u32* packed_weights) {
  constexpr u32 COUNT_BITS = 4;
  constexpr u32 KEYS_PER_WEIGHT_UNIT = 64;
  const DenseSlice slice = create_slice(get_thread_span(params), limits, 0);
  // A slice reads its whole bucket, and writing a key costs twice as much as reading it.
  const u32 read_weight = slice.len / KEYS_PER_WEIGHT_UNIT;
  const u32 weight = slice.slice_count ? read_weight + 2 * read_weight / slice.slice_count : 0;
  const u32 packed_weight = weight << COUNT_BITS | slice.slice_count;
  if (threadIdx.x < WINDOW_SPANS) packed_weights[threadIdx.x] = packed_weight;
  __syncthreads();
  SliceRange slices = {0, slice.slice_count};
  const u32 span_count = slices.count ? min(params.control->pending_count, u32(WINDOW_SPANS)) : 0;
  for (u32 i = 0; i < span_count; i++) {
    if (packed_weights[i] + (i < threadIdx.x) > packed_weight) slices.first += packed_weights[i] % (1 << COUNT_BITS);
  }
  return slices;
}
