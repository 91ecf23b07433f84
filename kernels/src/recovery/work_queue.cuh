// Orders the phases of `finish_sort` without a grid barrier. Blocks claim the items of the current phase, and the block
// that finishes the last item starts the next phase. Any one block can do all the work, so the grid need not be
// resident at once, as it must for a cooperative launch: a sort does not wait for a long kernel on another stream.
#pragma once
#include "common/descriptors.cuh"

// `Control::unclaimed_item_count` after the last phase. Failed claims lower a count by at most one for each block.
constexpr int NO_MORE_PHASES = -(1 << 30);

// One thread calls it. Returns the index of an item of `control.phase`, or -1 after the last phase. The writes of all
// earlier phases are then visible.
DEVICE int claim_item(Control& control) {
  constexpr u32 POLL_INTERVAL_NANOSECONDS = 100;
  while (true) {
    const int unclaimed_count = *(volatile int*)&control.unclaimed_item_count;
    if (unclaimed_count <= NO_MORE_PHASES) return -1;
    const int item = unclaimed_count > 0 ? atomicSub(&control.unclaimed_item_count, 1) - 1 : -1;
    if (item >= 0) {
      __threadfence();
      return item;
    }
    __nanosleep(POLL_INTERVAL_NANOSECONDS);
  }
}

// One thread of the block that has finished the previous phase calls it.
DEVICE void start_phase(Control& control, Phase phase, u32 item_count) {
  // With no item, no block would start the next phase, and all would poll for ever.
  if (!item_count) __trap();
  control.phase = phase;
  control.item_count = item_count;
  __threadfence();
  atomicExch(&control.unclaimed_item_count, int(item_count));
}

DEVICE void end_last_phase(Control& control) { atomicExch(&control.unclaimed_item_count, NO_MORE_PHASES); }
