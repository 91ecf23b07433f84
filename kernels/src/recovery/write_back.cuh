// Copies an oversized span, one that is too large for a wave, from the scratch back to the user buffers. It is still
// unsorted, and becomes a root.
#pragma once
#include "common/params.cuh"

// Block `block` of `block_count` copies its part of `span`.
DEVICE void write_back_span(const KernelParams& params, const Span span, u32 block, u32 block_count) {
  constexpr int BATCH_SIZE = 4;
  const u64 stride = u64(block_count) * blockDim.x;
  for (u64 first = u64(block) * blockDim.x + threadIdx.x; first < span.len; first += BATCH_SIZE * stride) {
    Record records[BATCH_SIZE];
    UNROLL for (int i = 0; i < BATCH_SIZE; i++) {
      records[i] = params.scratch[span.scratch_offset + min(first + i * stride, span.len - 1)];
    }
    params.user.decode_records(records);
    UNROLL for (int i = 0; i < BATCH_SIZE; i++) {
      if (first + i * stride < span.len) params.user.store_record(span.output_offset + first + i * stride, records[i]);
    }
  }
}
