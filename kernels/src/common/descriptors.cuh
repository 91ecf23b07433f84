// The descriptors that the kernels exchange. `pipeline/descriptors.rs` in cdfsort-cuda declares those that
// the host accesses, and asserts their sizes and field offsets whenever a kernel compiles.
//
// A granule is the unit of aligned writes to a bucket: GRANULE_RECORDS records. It is a whole number of 32-byte sectors
// where the record size allows, so that L2 does not have to merge partial sectors.
//
// Macros from the host: GRANULE_RECORDS and LEAF_TASK_BYTES.
#pragma once
#include "common/record.cuh"

// A sort key in a layout that is the same for every record type.
struct StoredSortKey {
  u64 low;
  u64 high;

  DEVICE static StoredSortKey from(SortKey sort_key) { return {u64(sort_key), u64(u128(sort_key) >> 64)}; }
  DEVICE operator SortKey() const { return SortKey(u128(high) << 64 | low); }
};

// Where a span's records are. Recovery moves a span that is too large for a wave to the user's output.
enum class Location : u32 { Input, Scratch, Output };

// The progress of `sort_dense_slices` on a span. Of the results of its slices, the greatest counts.
enum class DenseState : u32 { Ineligible, Untried, Sorted, Failed };

constexpr u32 NO_FITTED_NODE = ~0u;

// `len` unsorted records whose sort keys lie in [lo, hi].
struct Span {
  StoredSortKey lo;
  StoredSortKey hi;
  u64 scratch_offset;  // where the records are, if `location` is `Scratch`
  u64 output_offset;   // where the sorted records belong in the user buffers
  u64 len;
  u64 common_low_bits;  // 2^k + b, where b is the value of the k low bits that are equal in all sampled keys
  Location location;
  u32 depth;        // the passes that the records have been through
  u32 fitted_node;  // the index of its model in `KernelParams::fitted_nodes`, or NO_FITTED_NODE
  u32 is_rescued;   // counted in `Counters::rescued_key_count`
  u32 needs_exact_counts;
  DenseState dense_state;
};

// A span to partition, and the plan for it. Each `first_` field is an index into an array that nodes share.
struct Node {
  Span span;
  u64 oversample_count;  // the records that the oversampling pass counts; 0 if the sample alone sizes the buckets
  u64 first_tile_state;  // in the look-back states of a stable pass
  u32 region_offset;  // the scratch region for the node's buckets, in granules
  u32 region_granules;
  u32 bucket_count;
  u32 first_bucket;
  u32 block_count;
  u32 first_block;
  u32 sample_count;
  u32 seed;
  u32 splits_by_top_bits;  // forces a linear model, whatever the sample
  u32 padding;
};

// How a node's model maps a word to its bucket.
enum class ModelKind : u32 { Line, ShiftTree, CompareTree, BinarySearch, HostFitted };

// A node's trained model and its counters.
struct NodeState {
  ModelKind model_kind;
  u32 bucket_count;      // the buckets in use; at most `Node::bucket_count`
  u16 has_32_bit_knots;  // the knots are rounded so that `Line::get_top_bits` alone decides the bucket
  u16 is_uniform;        // the keys are so uniform that a line also fits each leaf
  u32 first_model_word;  // of a host-fitted model, in `KernelParams::packed_models`
  u32 model_word_count;
  u32 claimed_tile_count;
  u32 finished_block_count;
};

// A model that the host has fitted. Element 0 of the table is the root's, and element 1 + b is that of its bucket b.
struct FittedNode {
  NodeState state;         // its `bucket_count` is 0 if the host has fitted no model
  u32 first_bucket_start;  // in `KernelParams::fitted_bucket_starts`
  u32 knot_count;
};

// Nodes that one launch partitions, and whose leaves are sorted before their regions are reused. It is unrelated to
// CUDA's wave of resident blocks. A wave may be empty.
struct Wave {
  u32 first_node;
  u32 node_count;
  u32 first_bucket;
  u32 bucket_count;
  u32 block_count;
  u32 first_large_leaf_task;
  u32 large_leaf_task_count;
  u32 start_signal;  // set when `sort_large_leaves` starts; an early `sort_regular_leaves` waits for it
};

// A bucket's scratch memory, in granules. The bucket fills upwards from `base`. An unstable pass writes each block's
// remainder, which is less than a granule, downwards from `base`.
struct alignas(8) BucketRegion {
  u32 base;
  u32 capacity;
};

// One block's work in a leaf kernel, on `len` records whose sort keys lie in [lo, hi].
struct LeafTask {
  enum Kind : u32 {
    SORT,
    SORT_UNIFORM,  // as SORT, for a node with `NodeState::is_uniform`
    FILL,          // all keys equal `lo`
    SPILL,         // copies records within the scratch
  };
  SortKey lo;
  SortKey hi;
  u64 source_offset;  // in the scratch
  u64 target_offset;  // in the user buffers, or in the scratch for SPILL
  u32 len;
  Kind kind;

  DEVICE bool is_sort() const { return kind <= SORT_UNIFORM; }
};
static_assert(sizeof(LeafTask) <= LEAF_TASK_BYTES, "LeafTask exceeds the LEAF_TASK_BYTES that the host allocates");

// The counters of a `Report`. They stay on the device until the host asks for them.
struct Counters {
  u64 leaf_count;
  u64 fallback_leaf_count;  // the leaves that needed the merge fallback
  u64 fallback_key_count;
  u64 node_count;
  u64 knot_count;
  u64 overflow_count;
  u64 overflowed_key_count;
  u64 rescued_key_count;
  u64 recovered_key_count;  // the keys that were left to `finish_sort`
  u32 pass_count;
  u32 have_keys_changed;  // a bucket exceeded its exact count, so something else wrote to the keys during the sort
};

// The steps of `finish_sort`.
enum class Phase : u32 { Plan, WriteBack, Train, Count, Partition, Leaves };

// The state that all kernels of a sort share. The first kernel assigns `Control{}`.
struct Control {
  Counters counters = {};
  u32 pending_count = 0;        // the length of `KernelParams::pending_spans`
  u32 claimed_slice_count = 0;  // of `sort_dense_slices`

  // The batch that was planned last.
  u64 tile_state_count = 0;
  u32 node_count = 0;
  Location location = Location::Input;

  // The current phase of `finish_sort`.
  Phase phase = Phase::Plan;
  u32 item_count = 1;
  int unclaimed_item_count = 1;
  u32 finished_item_count = 0;
  u32 written_back_span = 0;  // its index in `KernelParams::pending_spans`
  u32 padding = 0;
};
