// The window: the last spans of the pending list, which a block that plans examines with one thread each.
//
// Macro from the host: WINDOW_SPANS, which is at most the block's threads.
#pragma once
#include "common/params.cuh"

// Returns the index of the window's first span in the list.
DEVICE u32 get_window_start(const KernelParams& params) {
  return max(params.control->pending_count, u32(WINDOW_SPANS)) - WINDOW_SPANS;
}

// Returns this thread's span in the window, or null.
DEVICE Span* get_thread_span(const KernelParams& params) {
  const u32 index = get_window_start(params) + threadIdx.x;
  return index < params.control->pending_count ? params.pending_spans + index : nullptr;
}
