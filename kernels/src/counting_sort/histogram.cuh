// Histograms of 8- and 16-bit keys, and their prefix sums.
//
// Macro from the host: LARGE_BLOCK_THREADS.
#pragma once
#include "counting_sort/keys.cuh"
#include "primitives/scan.cuh"

// Calls `visit(word)` for each encoded key in `range`, in unspecified order.
template <class Visit>
DEVICE void for_each_word(const Key* keys, BlockRange range, Codec codec, Visit visit) {
  constexpr u32 BATCH_SIZE = 4;
  // The keys outside [aligned_begin, aligned_end) are loaded individually.
  u64 aligned_begin = min(range.end, range.begin + (VECTOR_KEYS - get_misalignment(keys + range.begin)) % VECTOR_KEYS);
  u64 vector_count = (range.end - aligned_begin) / VECTOR_KEYS;
  u64 aligned_end = aligned_begin + vector_count * VECTOR_KEYS;
  if (range.begin + threadIdx.x < aligned_begin) visit(codec.encode_key(keys[range.begin + threadIdx.x]));
  if (aligned_end + threadIdx.x < range.end) visit(codec.encode_key(keys[aligned_end + threadIdx.x]));

  const uint4* vectors = reinterpret_cast<const uint4*>(keys + aligned_begin);
  for (u64 first = threadIdx.x; first < vector_count; first += BATCH_SIZE * blockDim.x) {
    uint4 batch[BATCH_SIZE];
    UNROLL for (u32 i = 0; i < BATCH_SIZE; i++) batch[i] = vectors[min(first + i * blockDim.x, vector_count - 1)];
    UNROLL for (u32 i = 0; i < BATCH_SIZE; i++) {
      if (first + i * blockDim.x >= vector_count) break;
      KeyVector vector;
      memcpy(&vector, &batch[i], sizeof vector);
      codec.encode_keys(vector.keys);
      UNROLL for (u32 k = 0; k < VECTOR_KEYS; k++) visit(vector.keys[k]);
    }
  }
}

// Sets `counts[digit * gridDim.x + block]` to the number of the block's keys that have `digit` at bit `shift`.
extern "C" __global__ void __launch_bounds__(BLOCK_THREADS)
    count_digits(const Key* keys, u64 len, u64 keys_per_block, Codec codec, u32 shift, u64* counts) {
  // Each lane has its own histogram in its own bank, so that no key distribution causes a bank conflict.
  __shared__ u32 lane_counts[RADIX_DIGITS][WARP_THREADS];
  for (u32 digit = get_warp_id(); digit < RADIX_DIGITS; digit += BLOCK_THREADS / WARP_THREADS) {
    lane_counts[digit][get_lane_id()] = 0;
  }
  __syncthreads();

  for_each_word(keys, BlockRange(len, keys_per_block), codec,
                [&](u32 word) { atomicAdd(&lane_counts[(word >> shift) % RADIX_DIGITS][get_lane_id()], 1u); });
  __syncthreads();

  u64 digit_total = 0;
  for (u32 lane = 0; lane < WARP_THREADS; lane++) {
    digit_total += lane_counts[threadIdx.x][(lane + threadIdx.x) % WARP_THREADS];
  }
  counts[threadIdx.x * gridDim.x + blockIdx.x] = digit_total;
}

// Spreads words with equal low bits, such as floats with short mantissas, over the banks. It is its own inverse.
DEVICE u32 swizzle_bin(u32 bin) { return bin ^ (bin >> 5 ^ bin >> 10) % WARP_THREADS; }

// Adds the block's keys to `counts[word]`. The 2^16 counters do not fit in shared memory, so each `blockIdx.y` reads
// all keys and counts one slice of `bin_count` words.
extern "C" __global__ void __launch_bounds__(LARGE_BLOCK_THREADS)
    count_words(const Key* keys, u64 len, u64 keys_per_block, Codec codec, u32 bin_count, u64* counts) {
  extern __shared__ u32 bins[];
  for (u32 bin = threadIdx.x; bin < bin_count; bin += LARGE_BLOCK_THREADS) bins[bin] = 0;
  __syncthreads();

  u32 first_word = blockIdx.y * bin_count;
  for_each_word(keys, BlockRange(len, keys_per_block), codec, [&](u32 word) {
    if (word - first_word < bin_count) atomicAdd(&bins[swizzle_bin(word - first_word)], 1u);
  });
  __syncthreads();

  for (u32 bin = threadIdx.x; bin < bin_count; bin += LARGE_BLOCK_THREADS) {
    if (u32 count = bins[swizzle_bin(bin)]) atomicAdd(&counts[first_word + bin], u64(count));
  }
}

// Sets `offsets` to the exclusive prefix sum of `counts`. The counts stay in L2, so each block sums all counts before
// its own instead of waiting for other blocks.
extern "C" __global__ void __launch_bounds__(LARGE_BLOCK_THREADS)
    scan_counts(const u64* counts, u32 len, u64* offsets) {
  __shared__ u64 warp_prefix_sums[WARP_THREADS];
  __shared__ u64 warp_totals[WARP_THREADS];
  static_assert(LARGE_BLOCK_THREADS == WARP_THREADS * WARP_THREADS, "each lane reads the sum of one warp");
  u32 index = blockIdx.x * LARGE_BLOCK_THREADS + threadIdx.x;

  // 1. Sum the counts of the earlier blocks.
  u64 prefix_sum = 0;
  for (u32 block = 0; block < blockIdx.x; block++) prefix_sum += counts[block * LARGE_BLOCK_THREADS + threadIdx.x];
  prefix_sum = warp_reduce_sum(prefix_sum);
  if (get_lane_id() == 0) warp_prefix_sums[get_warp_id()] = prefix_sum;

  // 2. Scan this block's counts. The barrier in the scan also publishes `warp_prefix_sums`.
  u64 offset = block_exclusive_sum(index < len ? counts[index] : u64(0), warp_totals);
  offset += warp_reduce_sum(warp_prefix_sums[get_lane_id()]);
  if (index < len) offsets[index] = offset;
}
