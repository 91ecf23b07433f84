// The end of a pass: computes each bucket's output offset, and schedules it as a leaf, a fill or a new node.
//
// Macro from the host: MAX_TASK_RECORDS.
#pragma once
#include "train/bucket_regions.cuh"

// Queues `len` records for `sort_large_leaves` in tasks of up to MAX_TASK_RECORDS, so that several blocks share a long
// fill or spill. A leaf to sort always fits in one task.
DEVICE void enqueue_large_leaf_tasks(const KernelParams& params, LeafTask task, u64 len) {
  u32 task_count = u32((len + MAX_TASK_RECORDS - 1) / MAX_TASK_RECORDS);
  LeafTask* queue_entry = params.large_leaf_tasks + params.wave->first_large_leaf_task +
                          atomicAdd(&params.wave->large_leaf_task_count, task_count);
  NO_UNROLL for (u64 offset = 0; offset < len; offset += MAX_TASK_RECORDS) {
    u32 task_len = u32(min(len - offset, u64(MAX_TASK_RECORDS)));
    *queue_entry++ = {task.lo, task.hi, task.source_offset + offset, task.target_offset + offset, task_len, task.kind};
  }
}

// Appends `span`, this thread's bucket of `parent`, to the pending spans. Sets the fields that follow from `parent`.
DEVICE void append_pending_span(const KernelParams& params, const Span& parent, Span span) {
  // A pass that leaves nearly all of a node in one bucket has stalled.
  const bool has_stalled = span.len > parent.len - parent.len / 16;
  const u32 fitted_node = 1 + threadIdx.x;
  const bool has_fitted_model = parent.fitted_node == 0 && !has_stalled && fitted_node < params.fitted_node_count &&
                                params.fitted_nodes[fitted_node].state.bucket_count;
  span.location = Location::Scratch;
  span.depth = parent.depth + 1;
  span.fitted_node = has_fitted_model ? fitted_node : NO_FITTED_NODE;
  span.is_rescued = parent.is_rescued || has_stalled || span.depth >= params.max_model_depth;
  span.dense_state = IS_KEYS_ONLY ? DenseState::Untried : DenseState::Ineligible;
  if (span.is_rescued && !parent.is_rescued) atomicAdd(&params.control->counters.rescued_key_count, span.len);
  params.pending_spans[atomicAdd(&params.control->pending_count, 1)] = span;
}

// One thread calls it, after the pass over `node`.
DEVICE void record_pass(const KernelParams& params, const Node& node, const NodeState& state, u32 leaf_count,
                        bool has_overflowed) {
  Counters& counters = params.control->counters;
  u32 knot_count = state.model_kind == ModelKind::Line ? 0 : state.bucket_count - 1;
  if (state.model_kind == ModelKind::HostFitted) knot_count = params.fitted_nodes[node.span.fitted_node].knot_count;
  atomicAdd(&counters.node_count, u64(1));
  atomicAdd(&counters.knot_count, u64(knot_count));
  atomicAdd(&counters.leaf_count, u64(leaf_count));
  atomicMax(&counters.pass_count, node.span.depth + 1);
  if (!has_overflowed) return;
  if (node.oversample_count == node.span.len) {
    counters.have_keys_changed = true;
  } else {
    retry_overflowed_span(params, node.span);
  }
}

// The node's last block calls it, and thread b owns bucket b. If any bucket overflowed, nothing is scheduled, so the
// node's input stays intact for the retry. Contains barriers.
DEVICE void schedule_buckets(const KernelParams& params, u32 node_index) {
  __shared__ u64 warp_record_totals[WARP_THREADS];
  const Node& node = params.nodes[node_index];
  const NodeState& state = params.node_states[node_index];
  const u32 bucket = node.first_bucket + threadIdx.x;
  const BucketRange range(params, node, state.bucket_count);

  // 1. Read the bucket's length, and check for overflow.
  u32 granule_count = 0;
  u32 remainder_count = 0;
  BucketRegion region = {};
  if (threadIdx.x < state.bucket_count) {
    granule_count = __ldcg(params.granule_counts + bucket);
    remainder_count = __ldcg(params.remainder_counts + bucket);
    region = params.bucket_regions[bucket];
  }
  u64 len = u64(granule_count) * GRANULE_RECORDS + remainder_count;
  const u32 records_below_base = IS_PAIR ? 0 : remainder_count;
  const bool is_within_capacity = region.capacity && len - records_below_base <= u64(region.capacity) * GRANULE_RECORDS;
  const bool has_overflowed = __syncthreads_or(len && range.is_stored() && !is_within_capacity);
  if (has_overflowed) len = 0;

  // 2. Scan for the bucket's offset in the node.
  const u64 offset = block_exclusive_sum(len, warp_record_totals);
  const bool is_pending = len > params.max_leaf_capacity && !range.is_single_key();

  // 3. Schedule the bucket. `sort_regular_leaves` skips a task whose `len` stays 0.
  LeafTask task = {range.lo,
                   range.hi,
                   u64(region.base) * GRANULE_RECORDS - records_below_base,
                   node.span.output_offset + offset,
                   /*len=*/0,
                   state.is_uniform ? LeafTask::SORT_UNIFORM : LeafTask::SORT};
  // Outliers fall in the first and the last leaf, and only `sort_large_leaves` handles them efficiently.
  const bool is_outermost = len && (range.lo == 0 || range.hi == Record::make_sentinel().get_sort_key());
  if (range.is_single_key()) {
    task.kind = LeafTask::FILL;
    if (len <= MAX_TASK_RECORDS && params.regular_leaf_capacity) {
      task.len = u32(len);
    } else {
      enqueue_large_leaf_tasks(params, task, len);
    }
  } else if (is_pending) {
    // The next wave reuses this region, so the bucket is spilled to its parent's input. No wave reuses a root's region.
    u64 scratch_offset = params.reads_user_buffers ? task.source_offset : node.span.scratch_offset + offset;
    if (!params.reads_user_buffers) {
      enqueue_large_leaf_tasks(params, {0, 0, task.source_offset, scratch_offset, 0, LeafTask::SPILL}, len);
    }
    append_pending_span(params, node.span,
                        {StoredSortKey::from(range.lo), StoredSortKey::from(range.hi), scratch_offset,
                         task.target_offset, len, params.common_low_bits[bucket]});
  } else if (len > params.regular_leaf_capacity || (is_outermost && !state.is_uniform)) {
    enqueue_large_leaf_tasks(params, task, len);
  } else {
    task.len = u32(len);
  }
  if (threadIdx.x < node.bucket_count) params.leaf_tasks[bucket] = task;

  const u32 leaf_count = __syncthreads_count(len && !is_pending && !range.is_single_key());
  if (threadIdx.x == 0) record_pass(params, node, state, leaf_count, has_overflowed);
}
