// Where a leaf's records come from and go to.
#pragma once
#include "common/params.cuh"
#include "leaf/key_range.cuh"
#include "leaf/run_table.cuh"

// A leaf normally goes from the scratch to the user buffers. `short_input/merge_sort.cu` sets the two flags,
// and `gather/gather_leaves.cu` sets `runs`.
struct LeafContext {
  const KernelParams& params;
  const LeafTask& task;
  const bool reads_user_buffers = false;
  const bool writes_scratch = false;
  const RunTable* const runs = nullptr;

  DEVICE LeafIndices get_input_indices() const { return {u32(task.source_offset) % WARP_THREADS, task.len}; }

  DEVICE bool is_guided() const { return !USE_FULL_NETWORK && params.is_guided; }
  DEVICE bool is_uniform() const { return !USE_FULL_NETWORK && task.kind == LeafTask::SORT_UNIFORM; }

  // Loads `extract(record)` for each of this thread's records. Invalid items are zero.
  template <class T, class Extract>
  DEVICE void load_items(T (&items)[ITEMS_PER_THREAD], Extract extract) const {
    const LeafIndices indices = get_input_indices();
    if (!indices.is_full) {
      UNROLL for (int i = 0; i < ITEMS_PER_THREAD; i++) items[i] = {};
    }
    if (reads_user_buffers) {
      UNROLL for (int i = 0; i < ITEMS_PER_THREAD; i++) {
        if (indices.is_valid(i)) {
          items[i] = extract(params.user.load_input_record(u32(task.source_offset) + indices.first + i * WARP_THREADS));
        }
      }
    } else if (runs) {
      runs->for_each_source(indices, [&](int i, u32 source) { items[i] = extract(params.scratch[source]); });
    } else {
      const Record* source = params.scratch + (task.source_offset + int(indices.first));
      indices.for_each_valid([&](int i) { items[i] = extract(source[i * WARP_THREADS]); });
    }
  }
};
