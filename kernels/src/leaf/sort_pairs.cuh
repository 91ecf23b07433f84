// Sorts a leaf of pairs by tags. A tag is `(key - lo) >> common_bit_count << index_bits | index in the leaf`. The index
// keeps equal keys in order and locates the value afterwards. Dropping the common low bits avoids gaps between tags.
#pragma once
#include "leaf/block_sort.cuh"
#include "leaf/leaf_context.cuh"

// Sorts the leaf whose `keys`, in [lo, hi], are loaded and encoded. Returns the result of `sort_block`.
template <Distribution DISTRIBUTION, int TAG_LIMBS>
DEVICE bool sort_by_tags(const LeafContext& leaf, Key (&keys)[ITEMS_PER_THREAD], Key lo, Key hi, u32 common_bit_count,
                         u32 index_bits) {
  using Tag = Item<TAG_LIMBS, TAG_LIMBS>;
  using TagSortKey = typename Tag::SortKey;
  const UserBuffers& user = leaf.params.user;
  const u32 index_mask = (1u << index_bits) - 1;

  // 1. Build and sort the tags.
  auto make_tag = [&](Key key, u32 index) {
    return TagSortKey(Key(key - lo) >> common_bit_count) << index_bits | index;
  };
  Tag tags[ITEMS_PER_THREAD];
  const u32 first_index = leaf.get_input_indices().first;
  UNROLL for (int i = 0; i < ITEMS_PER_THREAD; i++) {
    tags[i].template set_field<0>(make_tag(keys[i], first_index + i * WARP_THREADS));
  }
  const bool needed_fallback = sort_block<DISTRIBUTION>(tags, 0, make_tag(hi, index_mask), leaf.get_input_indices(),
                                                        leaf.task.target_offset, leaf.params.is_guided);

  // 2. Unpack the tags, and store the keys.
  const LeafIndices input_indices = leaf.get_input_indices();
  const LeafIndices output_indices(u32(leaf.task.target_offset) % WARP_THREADS, input_indices.len);
  const u64 thread_offset = leaf.task.target_offset + int(output_indices.first);
  u32 gather_indices[ITEMS_PER_THREAD];
  UNROLL for (int i = 0; i < ITEMS_PER_THREAD; i++) {
    keys[i] = lo + (Key(tags[i].get_sort_key() >> index_bits) << common_bit_count);
    gather_indices[i] = tags[i].limbs[0] & index_mask;
  }
  Record* const scratch_output = leaf.params.scratch + thread_offset;
  if (leaf.writes_scratch) {
    output_indices.for_each_valid([&](int i) { scratch_output[i * WARP_THREADS].set_field<KEY_LIMB>(keys[i]); });
  } else if (!user.is_argsort()) {
    user.codec.decode_keys(keys);
    output_indices.for_each_valid([&](int i) { __stcs(user.output_keys + thread_offset + i * WARP_THREADS, keys[i]); });
  }

  // 3. Load the values, which are still in L2, and permute them through the shared memory that the tags occupied.
  Value values[ITEMS_PER_THREAD];
  Value* const staging = (Value*)shared_memory;
  leaf.load_items(values, [](const Record& record) { return record.get_field<Value, VALUE_LIMB>(); });
  __syncthreads();
  input_indices.for_each_valid([&](int i) { (staging + int(input_indices.first))[i * WARP_THREADS] = values[i]; });
  __syncthreads();
  output_indices.for_each_valid([&](int i) { values[i] = staging[gather_indices[i]]; });

  // 4. Store the values.
  if (leaf.writes_scratch) {
    output_indices.for_each_valid([&](int i) { scratch_output[i * WARP_THREADS].set_field<VALUE_LIMB>(values[i]); });
  } else if (user.has_64_bit_values()) {
    output_indices.for_each_valid([&](int i) { user.store_value<u64>(thread_offset + i * WARP_THREADS, values[i]); });
  } else {
    output_indices.for_each_valid([&](int i) { user.store_value<u32>(thread_offset + i * WARP_THREADS, values[i]); });
  }
  return needed_fallback;
}

// Loads the keys, and sorts by the narrowest tags that hold them. Returns the result of `sort_block`.
template <Distribution DISTRIBUTION>
DEVICE bool sort_leaf(const LeafContext& leaf) {
  constexpr int KEY_LIMBS = KEY_BYTES / 4;
  Key keys[ITEMS_PER_THREAD];
  Key lo = leaf.task.lo;
  Key hi = leaf.task.hi;
  leaf.load_items(keys, [](const Record& record) { return record.get_sort_key(); });
  if (leaf.reads_user_buffers) leaf.params.user.codec.encode_keys(keys);

  const bool is_uniform = DISTRIBUTION == Distribution::Clusters && leaf.is_uniform();
  u32 common_bit_count = 0;
  if (!is_uniform && leaf.is_guided()) {
    auto get_key = [&](int i) { return keys[i]; };
    find_min_max(lo, hi, get_key, leaf.get_input_indices());
    common_bit_count = count_common_low_bits(get_key, leaf.get_input_indices());
  }

  // In most leaves the range is so narrow that a tag is no wider than a key. Wide tags have no uniform instantiation,
  // which saves compile time.
  const u32 index_bits = count_index_bits(leaf.task.len);
  if constexpr (!MINIMIZES_CODE) {
    const bool has_wide_tags = (hi - lo) >> common_bit_count >> (KEY_BYTES * 8 - index_bits);
    if (!has_wide_tags && is_uniform) {
      return sort_by_tags<Distribution::Uniform, KEY_LIMBS>(leaf, keys, lo, hi, common_bit_count, index_bits);
    }
    if (!has_wide_tags) return sort_by_tags<DISTRIBUTION, KEY_LIMBS>(leaf, keys, lo, hi, common_bit_count, index_bits);
  }
  return sort_by_tags<DISTRIBUTION, KEY_LIMBS + 1>(leaf, keys, lo, hi, common_bit_count, index_bits);
}
