// The kernel that ends every schedule with a pass. It sorts whatever is still pending, which is usually nothing: it
// repeats plan, train, count, partition and leaves with exact counts, using the code of the other kernels.
//
// Macro from the host: BLOCK_THREADS.
#define MINIMIZES_CODE true
#include "leaf/leaf_task.cuh"
#include "partition/pass.cuh"
#include "plan/pack_waves.cuh"
#include "primitives/dependent_launch.cuh"
#include "recovery/work_queue.cuh"
#include "recovery/write_back.cuh"
#include "train/train_node.cuh"

// The leaves are divided into this many items for each block, so that a slow item delays the phase little.
constexpr u32 LEAF_ITEMS_PER_BLOCK = 4;

struct RecoveryLimits {
  BatchLimits batch;  // for spans in the scratch
  // A longer span is oversized. It is more than a third of the input, so at most two spans are oversized at once.
  u64 max_wave_len;
};

// A copy of the kernel's argument, whose input changes from wave to wave.
__shared__ KernelParams params;

// Plans the next wave, or selects an oversized span to write back. Returns the next phase. Contains barriers.
NO_INLINE Phase plan_recovery(const RecoveryLimits& limits) {
  // The first plan counts the keys that the schedule has left.
  u64& recovered_key_count = params.control->counters.recovered_key_count;
  if (!__syncthreads_or(recovered_key_count != 0)) {
    for (u32 i = threadIdx.x; i < params.control->pending_count; i += blockDim.x) {
      atomicAdd(&recovered_key_count, params.pending_spans[i].len);
    }
  }

  const Span* const span = get_thread_span(params);
  const bool is_in_scratch = span && span->location == Location::Scratch;
  BatchLimits batch = limits.batch;
  Location location = Location::Scratch;
  if (!__syncthreads_or(is_in_scratch && span->len <= limits.max_wave_len)) {
    // The spans that are left are so few that the window holds them all.
    if (is_in_scratch) atomicExch(&params.control->written_back_span, u32(span - params.pending_spans));
    if (__syncthreads_or(is_in_scratch)) return Phase::WriteBack;
    // No span is left in the root's area of the scratch, so new roots can use it.
    location = params.pending_spans[0].location;
    batch.wave_granules = batch.area_offset;
    batch.area_offset = 0;
    batch.expected_wave_len = ~u64(0);
  }
  pack_waves(params, batch, location);
  return Phase::Train;
}

// One thread calls it after the last item of `phase`. `planned_phase` is the result of `plan_recovery`.
DEVICE void start_next_phase(Phase phase, Phase planned_phase) {
  Control& control = *params.control;
  switch (phase) {
    case Phase::Plan:
      return start_phase(control, planned_phase, planned_phase == Phase::Train ? control.node_count : gridDim.x);
    case Phase::WriteBack:
      params.pending_spans[control.written_back_span].location = Location::Output;
      return start_phase(control, Phase::Plan, 1);
    case Phase::Train: return start_phase(control, Phase::Count, params.wave->block_count);
    case Phase::Count: return start_phase(control, Phase::Partition, params.wave->block_count);
    case Phase::Partition:
      return start_phase(control, Phase::Leaves,
                         max(min(params.wave->large_leaf_task_count, LEAF_ITEMS_PER_BLOCK * gridDim.x), 1u));
    case Phase::Leaves: return control.pending_count ? start_phase(control, Phase::Plan, 1) : end_last_phase(control);
  }
}

// Makes `params` read the records of the current wave.
DEVICE void select_input(const UserBuffers& user, Location location) {
  params.reads_user_buffers = location != Location::Scratch;
  params.user.is_written_back = location == Location::Output;
  params.user.input_keys = location == Location::Output && !user.is_argsort() ? user.output_keys : user.input_keys;
}

// As separate functions, the phases compile in half the time, and in parallel.
NO_INLINE void run_train_item(u32 item) { train_node(params, load_shared_node(params.nodes[item]), item); }
NO_INLINE void run_partition_item(u32 item) { partition_block(params, item); }
NO_INLINE void run_leaves_item(u32 item, u32 item_count) { run_large_leaf_tasks(params, item, item_count); }

NO_INLINE void run_count_item(u32 item, u32 item_count) {
  clear_tile_states(params, params.control->tile_state_count, item, item_count);
  oversample_block(params, item);
}

extern "C" __global__ void __launch_bounds__(BLOCK_THREADS)
    finish_sort(const __grid_constant__ KernelParams launch_params, const __grid_constant__ RecoveryLimits limits) {
  __shared__ int item;
  __shared__ u32 item_count;
  __shared__ Phase phase;
  wait_for_previous_kernel();
  Control& control = *launch_params.control;
  // A block that starts late may see the list while it is briefly empty. The other blocks then do its part.
  if (!__syncthreads_or(threadIdx.x == 0 && *(volatile u32*)&control.pending_count)) return;
  if (threadIdx.x == 0) params = launch_params;

  while (true) {
    if (threadIdx.x == 0 && (item = claim_item(control)) >= 0) {
      phase = control.phase;
      item_count = control.item_count;
      select_input(launch_params.user, control.location);
    }
    __syncthreads();
    if (item < 0) return;

    Phase planned_phase = Phase::Plan;
    switch (phase) {
      case Phase::Plan: planned_phase = plan_recovery(limits); break;
      case Phase::WriteBack:
        write_back_span(params, params.pending_spans[control.written_back_span], item, item_count);
        break;
      case Phase::Train: run_train_item(item); break;
      case Phase::Count: run_count_item(item, item_count); break;
      case Phase::Partition: run_partition_item(item); break;
      case Phase::Leaves: run_leaves_item(item, item_count); break;
    }
    if (is_last_block(&control.finished_item_count, item_count) && threadIdx.x == 0) {
      start_next_phase(phase, planned_phase);
    }
  }
}
