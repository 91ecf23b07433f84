// One stable scatter by one digit of the key: a pass of an LSD radix sort.
//
// Macros from the host: ITEMS_PER_THREAD and MIN_BLOCKS_PER_SM.
#pragma once
#include "counting_sort/keys.cuh"
#include "primitives/match_rank.cuh"
#include "primitives/scan.cuh"

struct ScatterParams {
  const Key* keys_in;
  Key* keys_out;          // if null, keys are not written
  const void* values_in;  // if null, each key's value is its index
  void* values_out;       // null for keys-only input
  const u64* offsets;     // [digit * gridDim.x + block]
  u64 len;
  u64 keys_per_block;
  u32 shift;
  u32 widens_values;  // values are written as u64, whatever their input width
};

// Processes the block's keys tile by tile. Each tile is grouped by digit in shared memory, so that the stores coalesce.
// Thread d owns digit d.
template <class Value>
DEVICE void scatter_by_digit(ScatterParams params, Codec codec) {
  constexpr u32 BLOCK_WARPS = BLOCK_THREADS / WARP_THREADS;
  constexpr u32 TILE_ITEMS = BLOCK_THREADS * ITEMS_PER_THREAD;
  __shared__ u16 warp_counters[BLOCK_WARPS][RADIX_DIGITS];
  __shared__ u64 scatter_offsets[RADIX_DIGITS];  // an item's output index minus its staged index
  __shared__ u32 warp_totals[WARP_THREADS];
  __shared__ Key staged_keys[TILE_ITEMS];
  __shared__ Value staged_values[TILE_ITEMS];
  auto extract_digit = [&](Key key) { return u32(codec.encode_key(key) >> params.shift) % RADIX_DIGITS; };
  BlockRange range(params.len, params.keys_per_block);
  u64 digit_offset = params.offsets[threadIdx.x * gridDim.x + blockIdx.x];
  u32 first_item = get_warp_id() * WARP_THREADS * ITEMS_PER_THREAD + get_lane_id();

  for (u64 tile_begin = range.begin; tile_begin < range.end; tile_begin += TILE_ITEMS) {
    // 1. Load the keys, warp-striped.
    u32 valid_count = min(u64(TILE_ITEMS), range.end - tile_begin);
    u64 first = tile_begin + first_item;
    auto is_valid = [&](u32 i) { return int(i * WARP_THREADS) < int(valid_count - first_item); };
    Key keys[ITEMS_PER_THREAD];
    UNROLL for (u32 i = 0; i < ITEMS_PER_THREAD; i++) {
      keys[i] = is_valid(i) ? params.keys_in[first + i * WARP_THREADS] : 0;
    }
    UNROLL for (u32 warp = 0; warp < BLOCK_WARPS; warp++) warp_counters[warp][threadIdx.x] = 0;
    __syncthreads();

    // 2. Rank the keys within each warp. Invalid items get the last digit, so they are staged last and never written.
    u32 packed_ranks[ITEMS_PER_THREAD];
    UNROLL for (u32 i = 0; i < ITEMS_PER_THREAD; i++) {
      u32 digit = is_valid(i) ? extract_digit(keys[i]) : RADIX_DIGITS - 1;
      packed_ranks[i] = rank_by_matching<RADIX_DIGITS>(digit, warp_counters[get_warp_id()]) * RADIX_DIGITS + digit;
    }
    __syncthreads();

    // 3. Scan the counters into staged indices.
    u32 digit_total = 0;
    UNROLL for (u32 warp = 0; warp < BLOCK_WARPS; warp++) digit_total += warp_counters[warp][threadIdx.x];
    u32 prefix = block_exclusive_sum(digit_total, warp_totals);
    scatter_offsets[threadIdx.x] = digit_offset - prefix;
    digit_offset += digit_total;
    UNROLL for (u32 warp = 0; warp < BLOCK_WARPS; warp++) {
      u32 warp_digit_count = warp_counters[warp][threadIdx.x];
      warp_counters[warp][threadIdx.x] = prefix;
      prefix += warp_digit_count;
    }
    __syncthreads();

    // 4. Stage the keys and values.
    UNROLL for (u32 i = 0; i < ITEMS_PER_THREAD; i++) {
      u32 staged_index = warp_counters[get_warp_id()][packed_ranks[i] % RADIX_DIGITS] + packed_ranks[i] / RADIX_DIGITS;
      const Value* values = static_cast<const Value*>(params.values_in);
      staged_keys[staged_index] = keys[i];
      staged_values[staged_index] =
          values && is_valid(i) ? values[first + i * WARP_THREADS] : Value(first + i * WARP_THREADS);
    }
    __syncthreads();

    // 5. Write them to the output.
    for (u32 staged_index = threadIdx.x; staged_index < valid_count; staged_index += BLOCK_THREADS) {
      Key key = staged_keys[staged_index];
      u64 output_index = scatter_offsets[extract_digit(key)] + staged_index;
      if (params.keys_out) params.keys_out[output_index] = key;
      if (params.widens_values) {
        static_cast<u64*>(params.values_out)[output_index] = staged_values[staged_index];
      } else if (params.values_out) {
        static_cast<Value*>(params.values_out)[output_index] = staged_values[staged_index];
      }
    }
  }
}

extern "C" __global__ void __launch_bounds__(BLOCK_THREADS, MIN_BLOCKS_PER_SM)
    scatter_with_u32_values(ScatterParams params, Codec codec) {
  scatter_by_digit<u32>(params, codec);
}

extern "C" __global__ void __launch_bounds__(BLOCK_THREADS, MIN_BLOCKS_PER_SM)
    scatter_with_u64_values(ScatterParams params, Codec codec) {
  scatter_by_digit<u64>(params, codec);
}
