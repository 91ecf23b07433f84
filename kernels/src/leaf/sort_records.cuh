// Sorts a leaf of keys-only or indexed records, which consist of their sort key alone.
#pragma once
#include "leaf/block_sort.cuh"
#include "leaf/leaf_context.cuh"

// Returns the result of `sort_block`.
template <Distribution DISTRIBUTION>
DEVICE bool sort_leaf(const LeafContext& leaf) {
  const UserBuffers& user = leaf.params.user;
  const u32 len = leaf.task.len;
  Record records[ITEMS_PER_THREAD];
  SortKey lo = leaf.task.lo;
  SortKey hi = leaf.task.hi;

  // 1. Load the records.
  leaf.load_items(records, [](Record record) { return record; });
  if (leaf.reads_user_buffers) user.encode_records(records);

  // 2. Narrow the range to that of the records.
  const bool narrows_range = DISTRIBUTION != Distribution::Uniform && leaf.is_guided();
  if (IS_INDEXED && narrows_range) {
    // Common low bits would leave gaps between the sort keys of consecutive keys, and argsort stores no keys.
    auto get_key = [&](int i) { return records[i].get_field<Key, KEY_LIMB>(); };
    const u32 common_bit_count = count_common_low_bits(get_key, leaf.get_input_indices());
    UNROLL for (int i = 0; i < ITEMS_PER_THREAD; i++) {
      records[i].set_field<KEY_LIMB>(Key(get_key(i) >> common_bit_count));
    }
  }
  if (narrows_range) find_min_max(lo, hi, [&](int i) { return records[i].get_sort_key(); }, leaf.get_input_indices());

  // 3. Sort, unless all keys are equal: their atomics would serialise on one bin.
  bool needed_fallback = false;
  if (IS_KEYS_ONLY && narrows_range && lo == hi) {
    UNROLL for (int i = 0; i < ITEMS_PER_THREAD; i++) records[i].set_field<0>(lo);
  } else {
    needed_fallback = sort_block<DISTRIBUTION>(records, lo, hi, leaf.get_input_indices(), leaf.task.target_offset,
                                               leaf.params.is_guided);
  }

  // 4. Store the records.
  const LeafIndices output_indices(u32(leaf.task.target_offset) % WARP_THREADS, len);
  const u64 thread_offset = leaf.task.target_offset + int(output_indices.first);
  if (leaf.writes_scratch) {
    output_indices.for_each_valid([&](int i) { leaf.params.scratch[thread_offset + i * WARP_THREADS] = records[i]; });
  } else {
    user.decode_records(records);
    output_indices.for_each_valid([&](int i) { user.store_record(thread_offset + i * WARP_THREADS, records[i]); });
  }
  return needed_fallback;
}
