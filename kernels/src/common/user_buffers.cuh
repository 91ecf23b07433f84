// The user's input and output arrays. Records are encoded after the first load and decoded before the last store.
#pragma once
#include "common/codec.cuh"
#include "common/record.cuh"

struct UserBuffers {
  Codec codec;
  const Key* input_keys;
  Key* output_keys;
  void* values;  // the values, which are sorted in place, or the output indices of argsort
  // Indices are shifted to the top of their field. Otherwise the sort keys of consecutive keys would be separated by a
  // gap, which a linear model fits badly.
  u32 index_shift;
  u32 output_index_bytes;  // 4 or 8 for argsort, otherwise 0
  // Set after `write_back_span`. Argsort then gathers its keys through the indices in `values`.
  u32 is_written_back;

  // A short argsort sorts pairs whose values are the input indices.
  DEVICE bool is_argsort() const { return IS_INDEXED || (VALUE_BYTES == 4 && output_index_bytes); }

  // Whether the elements of `values` have 8 bytes instead of 4.
  DEVICE bool has_64_bit_values() const { return VALUE_BYTES == 8 || output_index_bytes == 8; }

  // Returns record `index`. Its key is not yet encoded.
  DEVICE Record load_record(u64 index) const {
    if (is_argsort() && is_written_back) {
      index = output_index_bytes == 4 ? ((u32*)values)[index] : ((u64*)values)[index];
    }
    return load_input_record(index);
  }

  // As `load_record`, where `is_written_back` is known to be 0.
  DEVICE Record load_input_record(u64 index) const {
    return is_argsort() ? load_input_record<true>(index) : load_input_record<false>(index);
  }

  // For callers that hoist `is_argsort` out of a loop.
  template <bool IS_ARGSORT>
  DEVICE Record load_input_record(u64 index) const {
    Record record;
    record.set_field<KEY_LIMB>(__ldcs(input_keys + index));
    if constexpr (IS_INDEXED) record.set_field<INDEX_LIMB>(Index(Index(index) << index_shift));
    if constexpr (IS_PAIR) record.set_field<VALUE_LIMB>(IS_ARGSORT ? Value(index) : __ldcs((Value*)values + index));
    return record;
  }

  template <int N>
  DEVICE void encode_records(Record (&records)[N]) const {
    transform_keys(records, [&](Key(&keys)[N]) { codec.encode_keys(keys); });
  }

  // Leaves indexed records as they are, because argsort stores no keys.
  template <int N>
  DEVICE void decode_records(Record (&records)[N]) const {
    if constexpr (!IS_INDEXED) transform_keys(records, [&](Key(&keys)[N]) { codec.decode_keys(keys); });
  }

  // Stores a decoded record at `index`.
  DEVICE void store_record(u64 index, const Record& record) const {
    if (!is_argsort()) __stcs(output_keys + index, record.get_field<Key, KEY_LIMB>());
    if constexpr (!IS_KEYS_ONLY) {
      u64 value;
      if constexpr (IS_INDEXED) value = record.get_field<Index, INDEX_LIMB>() >> index_shift;
      if constexpr (IS_PAIR) value = record.get_field<Value, VALUE_LIMB>();
      if (has_64_bit_values()) {
        store_value<u64>(index, value);
      } else {
        store_value<u32>(index, value);
      }
    }
  }

  template <class T>
  DEVICE void store_value(u64 index, T value) const {
    __stcs((T*)values + index, value);
  }

 private:
  template <int N, class Transform>
  DEVICE static void transform_keys(Record (&records)[N], Transform transform) {
    Key keys[N];
    UNROLL for (int i = 0; i < N; i++) keys[i] = records[i].template get_field<Key, KEY_LIMB>();
    transform(keys);
    UNROLL for (int i = 0; i < N; i++) records[i].template set_field<KEY_LIMB>(keys[i]);
  }
};
