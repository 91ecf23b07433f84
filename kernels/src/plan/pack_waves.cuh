// Plans a batch on one block: takes pending spans, plans a node for each, and packs the nodes into waves. A span that
// does not fit stays pending. Thread t owns span t of the window.
//
// Macro from the host: MAX_TASK_RECORDS.
#pragma once
#include "plan/pending_window.cuh"
#include "plan/plan_node.cuh"

// What a sequence of nodes occupies.
struct Extent {
  u64 records;
  u64 granules;
  u32 nodes;
  u32 buckets;

  DEVICE Extent operator+(const Extent& other) const {
    return {records + other.records, granules + other.granules, nodes + other.nodes, buckets + other.buckets};
  }
  DEVICE Extent operator-(const Extent& other) const {
    return {records - other.records, granules - other.granules, nodes - other.nodes, buckets - other.buckets};
  }
};

// Returns the sum of `value` over all lower threads. Contains two barriers.
DEVICE u64 sum_lower_threads(u64 value) {
  u64 total;
  return block_exclusive_sum_with_total(value, total);
}

// The wave of one node.
struct WaveAssignment {
  bool is_assigned;
  u32 wave_index;
  Extent begin;  // of all nodes before the wave
  Extent end;
};

// Fills each wave in turn with as many of the next nodes as fit, and writes all its fields but `block_count`. `end` is
// the extent of the nodes up to and including this thread's. Contains barriers.
DEVICE WaveAssignment assign_waves(const KernelParams& params, const BatchLimits& limits, bool has_node, Extent end) {
  __shared__ Extent shared_wave_end;
  // At least half of the blocks are distributed by length, or a long node among many short ones would get one block.
  const u32 max_wave_nodes = max(limits.wave_blocks / 2, 1u);
  WaveAssignment assignment = {};
  Extent wave_begin = {};
  NO_UNROLL for (u32 wave_index = 0; wave_index < limits.wave_count; wave_index++) {
    const Extent used = end - wave_begin;
    const bool is_in_wave = has_node && !assignment.is_assigned && used.granules <= limits.wave_granules &&
                            used.buckets <= limits.wave_buckets && used.nodes <= max_wave_nodes;
    const u32 node_count = __syncthreads_count(is_in_wave);
    if (is_in_wave && used.nodes == node_count) shared_wave_end = end;
    __syncthreads();
    const Extent wave_end = node_count ? shared_wave_end : wave_begin;
    if (is_in_wave) assignment = {true, wave_index, wave_begin, wave_end};
    if (threadIdx.x == 0) {
      // A bucket queues at most one large leaf task, and one more for each MAX_TASK_RECORDS of its records.
      const u32 first_large_leaf_task = wave_begin.buckets + u32(wave_begin.records / MAX_TASK_RECORDS);
      const u32 bucket_count = wave_end.buckets - wave_begin.buckets;
      params.wave[wave_index] = {wave_begin.nodes, node_count,        wave_begin.buckets,
                                 bucket_count,     /*block_count=*/0, first_large_leaf_task};
    }
    wave_begin = wave_end;
  }
  return assignment;
}

// Gives each node one block, and a part of the wave's other blocks in proportion to its records. `begin` is the extent
// of the nodes before this thread's. Contains barriers.
DEVICE void distribute_blocks(const KernelParams& params, const BatchLimits& limits, const WaveAssignment& wave,
                              Extent begin, Node& node) {
  __shared__ u32 first_blocks[WINDOW_SPANS];
  if (wave.is_assigned) {
    const Extent total = wave.end - wave.begin;
    auto count_blocks = [&](u64 records) { return u32((limits.wave_blocks - total.nodes) * records / total.records); };
    const u64 lower_records = begin.records - wave.begin.records;
    node.block_count =
        min(node.block_count, 1 + count_blocks(lower_records + node.span.len) - count_blocks(lower_records));
  }
  const u32 lower_blocks = u32(sum_lower_threads(wave.is_assigned ? node.block_count : 0));
  if (wave.is_assigned) first_blocks[begin.nodes] = lower_blocks;
  __syncthreads();
  if (!wave.is_assigned) return;
  node.first_block = lower_blocks - first_blocks[wave.begin.nodes];
  if (begin.nodes + 1 == wave.end.nodes) params.wave[wave.wave_index].block_count = node.first_block + node.block_count;
}

// Plans the spans of the window that are at `location`. Contains barriers.
DEVICE void pack_waves(const KernelParams& params, const BatchLimits& limits, Location location) {
  Control& control = *params.control;

  // 1. Load the window, and drop the spans that `sort_dense_slices` has sorted.
  const u32 window_start = get_window_start(params);
  const Span* const thread_span = get_thread_span(params);
  Node node = {thread_span ? *thread_span : Span{}};
  const bool is_sorted = node.span.dense_state == DenseState::Sorted;
  const bool has_span = thread_span && !is_sorted;
  if (is_sorted) atomicAdd(&control.counters.leaf_count, u64(1));
  node.span.dense_state = DenseState::Ineligible;
  if (has_span && limits.is_recovery && params.fitted_node_count && !node.span.is_rescued) {
    atomicAdd(&control.counters.rescued_key_count, node.span.len);
    node.span.is_rescued = true;
    node.span.fitted_node = NO_FITTED_NODE;
  }

  // 2. Plan each node.
  const bool is_candidate = has_span && node.span.location == location;
  u64 total_len;
  block_exclusive_sum_with_total(is_candidate ? node.span.len : 0, total_len);
  bool has_node = is_candidate && plan_node(params, limits, min(total_len, limits.expected_wave_len), node);

  // 3. Lay out the nodes in the arrays of the scratch, as far as those reach.
  const Extent extent = has_node ? Extent{node.span.len, node.region_granules, 1, node.bucket_count} : Extent{};
  const u64 packed_counts = sum_lower_threads(u64(extent.nodes) << 32 | extent.buckets);
  const Extent begin = {sum_lower_threads(extent.records), sum_lower_threads(extent.granules), u32(packed_counts >> 32),
                        u32(packed_counts)};
  const Extent end = begin + extent;
  u64 tile_state_count = 0;
  if constexpr (IS_PAIR) {
    tile_state_count = divide_rounding_up(extent.records + WARP_THREADS, u64(limits.tile_records)) * extent.buckets;
    node.first_tile_state = sum_lower_threads(tile_state_count);
  }
  const u64 end_tile_state = node.first_tile_state + tile_state_count;
  has_node = has_node && end.nodes <= limits.max_nodes && end.buckets <= limits.max_buckets &&
             end_tile_state <= limits.max_tile_states;

  // 4. Pack them into waves.
  const WaveAssignment wave = assign_waves(params, limits, has_node, end);
  distribute_blocks(params, limits, wave, begin, node);
  if (wave.is_assigned) {
    node.first_bucket = begin.buckets;
    node.region_offset = limits.area_offset + wave.wave_index % limits.stream_count * limits.wave_granules +
                         u32(begin.granules - wave.begin.granules);
    params.nodes[begin.nodes] = node;
  }

  // 5. Keep the other spans pending.
  const bool stays_pending = has_span && !wave.is_assigned;
  const u32 node_count = __syncthreads_count(wave.is_assigned);
  u64 remaining_count;
  const u64 remaining_index = block_exclusive_sum_with_total(u64(stays_pending), remaining_count);
  if (stays_pending) params.pending_spans[window_start + remaining_index] = node.span;
  if (node_count ? wave.is_assigned && end.nodes == node_count : threadIdx.x == 0) {
    control.pending_count = window_start + u32(remaining_count);
    control.claimed_slice_count = 0;
    control.tile_state_count = node_count ? end_tile_state : 0;
    control.node_count = node_count;
    control.location = location;
  }
}
