// Sorts a dense bucket, a keys-only bucket that spans few values, without another pass: counts each value, then writes
// it that many times. Each block reads the whole bucket, and counts one slice of values whose counters fit in shared
// memory. A key is misaligned if it lies between the slice's evenly spaced values.
#include "plan/dense_slices.cuh"
#include "primitives/dependent_launch.cuh"
#include "primitives/scan.cuh"
#include "primitives/shared_memory.cuh"

constexpr u32 BLOCK_THREADS = 1024;
constexpr u32 BLOCK_WARPS = BLOCK_THREADS / WARP_THREADS;
// A pack is a u32 of counters, and a row is WARP_THREADS packs.
constexpr u32 ROWS_PER_THREAD = 2;
// The counters are checked after 1 / TRIAL_DIVISOR of the keys, so that an attempt that would overflow ends early.
constexpr u32 TRIAL_DIVISOR = 8;

// Counters of BITS bits in shared memory. One that overflows carries into its neighbour, which lowers the total.
template <int BITS>
struct PackedCounters {
  static constexpr u32 PER_PACK = 32 / BITS;
  static constexpr u32 MAX_COUNT = ~0u >> (32 - BITS);

  DEVICE static u32* get_packs() { return (u32*)shared_memory; }

  DEVICE static void increment_counter(u32 index) {
    atomicAdd(get_packs() + index / PER_PACK, 1u << (index % PER_PACK * BITS));
  }

  DEVICE static u32 extract_count(u32 pack, u32 i) { return pack >> (i * BITS) & MAX_COUNT; }

  DEVICE static u32 sum_pack(u32 pack) {
    u32 total = 0;
    UNROLL for (u32 i = 0; i < PER_PACK; i++) total += extract_count(pack, i);
    return total;
  }

  // Whether any thread has seen a misaligned key, or any count times TRIAL_DIVISOR would overflow. Contains two
  // barriers.
  DEVICE static bool has_trial_failed(u32 pack_count, bool has_misaligned_key) {
    constexpr u32 HIGH_BITS_MASK = (MAX_COUNT & ~(MAX_COUNT / TRIAL_DIVISOR)) * (~0u / MAX_COUNT);
    u32 set_bits = 0;
    __syncthreads();
    for (u32 i = threadIdx.x; i < pack_count; i += BLOCK_THREADS) set_bits |= get_packs()[i];
    return __syncthreads_or(has_misaligned_key || (BITS < 32 && set_bits & HIGH_BITS_MASK));
  }
};

// Counts each value of the slice, and this thread's keys below and inside the slice. Returns false if the trial fails
// or a key is misaligned. Ends with a barrier.
template <int BITS>
DEVICE bool count_keys(const Key* keys, const DenseSlice& slice, u32 pack_count, u32& below_count, u32& inside_count) {
  constexpr u32 VECTOR_KEYS = 16 / sizeof(Key);
  constexpr u32 VECTORS_PER_THREAD = 4;
  constexpr u32 TILE_KEYS = VECTOR_KEYS * VECTORS_PER_THREAD * BLOCK_THREADS;
  struct alignas(16) KeyVector {
    Key keys[VECTOR_KEYS];
  };
  const Key lo = Key(slice.lo);
  Key offset_bits = 0;
  auto count_key = [&](Key key) {
    const Key value_index = (key - lo) >> slice.log_spacing;
    offset_bits |= key - lo;
    below_count += key < lo;
    if (key >= lo && value_index < slice.value_count) {
      inside_count++;
      PackedCounters<BITS>::increment_counter(u32(value_index));
    }
  };
  auto has_misaligned_key = [&] { return (offset_bits & ((Key(1) << slice.log_spacing) - 1)) != 0; };

  // Whole tiles, with vector loads.
  const u32 head_count = min(u32(-slice.scratch_offset % VECTOR_KEYS), slice.len);
  const u32 tile_count = (slice.len - head_count) / TILE_KEYS;
  const KeyVector* thread_vectors = (const KeyVector*)(keys + head_count) + threadIdx.x;
  NO_UNROLL for (u32 tile = 0; tile < tile_count; tile++) {
    KeyVector vectors[VECTORS_PER_THREAD];
    UNROLL for (u32 i = 0; i < VECTORS_PER_THREAD; i++) vectors[i] = thread_vectors[i * BLOCK_THREADS];
    UNROLL for (u32 i = 0; i < VECTORS_PER_THREAD * VECTOR_KEYS; i++) {
      count_key(vectors[i / VECTOR_KEYS].keys[i % VECTOR_KEYS]);
    }
    if (tile + 1 == tile_count / TRIAL_DIVISOR &&
        PackedCounters<BITS>::has_trial_failed(pack_count, has_misaligned_key())) {
      return false;
    }
    thread_vectors += VECTORS_PER_THREAD * BLOCK_THREADS;
  }

  // The keys before the first tile and after the last.
  if (threadIdx.x < head_count) count_key(keys[threadIdx.x]);
#pragma unroll 4
  for (u32 i = head_count + tile_count * TILE_KEYS + threadIdx.x; i < slice.len; i += BLOCK_THREADS) count_key(keys[i]);
  return !__syncthreads_or(has_misaligned_key());
}

// One warp writes the sorted keys [begin, end) of the slice. `row_starts` holds the index of the first key of each row,
// followed by the total.
template <int BITS>
DEVICE void write_keys(const Codec& codec, const DenseSlice& slice, Key* output, u32 begin, u32 end,
                       const u32* row_starts, u32 row_count) {
  using Counters = PackedCounters<BITS>;
  // Each search below is a dependent chain of shuffles, so two are interleaved.
  constexpr u32 KEYS_PER_LANE = 2;
  const u32 lane = get_lane_id();
  const u32 output_phase = u32(u64(output) / sizeof(Key));

  // Find the row that holds key `begin`.
  u32 row = 0;
  for (u32 stride = 1u << (31 - __clz(row_count)); stride; stride /= 2) {
    if (row + stride < row_count && row_starts[row + stride] <= begin) row += stride;
  }

  for (; begin < end; row++) {
    const u32 row_end = min(row_starts[row + 1], end);
    if (row_end == begin) continue;
    // Each lane holds one pack of the row, and the index of that pack's first key.
    const u32 pack = Counters::get_packs()[row * WARP_THREADS + lane];
    const u32 pack_total = Counters::sum_pack(pack);
    const u32 pack_start = row_starts[row] + warp_inclusive_sum(pack_total) - pack_total;
    // `first` is rounded down so that the warp's stores are aligned.
    for (u32 first = begin - (begin + output_phase) % WARP_THREADS; int(first - row_end) < 0;
         first += KEYS_PER_LANE * WARP_THREADS) {
      Key keys[KEYS_PER_LANE];
      UNROLL for (u32 k = 0; k < KEYS_PER_LANE; k++) {
        // Find the lane whose pack holds key `index`, and then the counter within that pack.
        const u32 index = first + k * WARP_THREADS + lane;
        u32 source_lane = 0;
        u32 source_start = row_starts[row];
        UNROLL for (u32 stride = WARP_THREADS / 2; stride; stride /= 2) {
          const u32 probe_start = __shfl_sync(FULL_WARP_MASK, pack_start, source_lane + stride);
          if (probe_start <= index) {
            source_lane += stride;
            source_start = probe_start;
          }
        }
        u32 value_index = (row * WARP_THREADS + source_lane) * Counters::PER_PACK;
        if constexpr (Counters::PER_PACK > 1) {
          const u32 source_pack = __shfl_sync(FULL_WARP_MASK, pack, source_lane);
          UNROLL for (u32 i = 0; i + 1 < Counters::PER_PACK; i++) {
            source_start += Counters::extract_count(source_pack, i);
            value_index += source_start <= index;
          }
        }
        keys[k] = Key(slice.lo) + (Key(value_index) << slice.log_spacing);
      }
      codec.decode_keys(keys);
      UNROLL for (u32 k = 0; k < KEYS_PER_LANE; k++) {
        const u32 index = first + k * WARP_THREADS + lane;
        if (index - begin < row_end - begin) __stcs(output + index, keys[k]);
      }
    }
    begin = row_end;
  }
}

// The indices in `key_totals`, which counts the bucket's keys below and inside the slice.
constexpr int BELOW_SLICE = 0;
constexpr int INSIDE_SLICE = 1;

// Returns false, and writes no keys, if a counter overflows or a key is misaligned.
template <int BITS>
DEVICE bool sort_slice(const KernelParams& params, const DenseSlice& slice, u32* row_starts, u32* warp_totals,
                       u32* key_totals) {
  using Counters = PackedCounters<BITS>;
  constexpr u32 ROW_COUNTERS = Counters::PER_PACK * WARP_THREADS;
  const u32 thread = threadIdx.x;
  const u32 row_count = (slice.value_count + ROW_COUNTERS - 1) / ROW_COUNTERS;

  // 1. Clear the counters.
  for (u32 i = thread; i < row_count * WARP_THREADS / 4; i += BLOCK_THREADS) shared_memory[i] = {};
  if (thread < 2) key_totals[thread] = 0;
  __syncthreads();

  // 2. Count the keys.
  u32 below_count = 0;
  u32 inside_count = 0;
  const Key* keys = (const Key*)(params.scratch + slice.scratch_offset);
  if (!count_keys<BITS>(keys, slice, row_count * WARP_THREADS, below_count, inside_count)) return false;
  below_count = warp_reduce_sum(below_count);
  inside_count = warp_reduce_sum(inside_count);
  if (get_lane_id() == 0) {
    atomicAdd(key_totals + BELOW_SLICE, below_count);
    atomicAdd(key_totals + INSIDE_SLICE, inside_count);
  }
  __syncthreads();

  // 3. Scan the row totals.
  u32 row_totals[ROWS_PER_THREAD] = {};
  u32 thread_total = 0;
  UNROLL for (u32 i = 0; i < ROWS_PER_THREAD; i++) {
    const u32 row = thread * ROWS_PER_THREAD + i;
    if (row >= row_count) break;
    // Each lane starts at a different pack, which avoids bank conflicts.
    for (u32 j = 0; j < WARP_THREADS; j++) {
      row_totals[i] += Counters::sum_pack(Counters::get_packs()[row * WARP_THREADS + (j + thread) % WARP_THREADS]);
    }
    thread_total += row_totals[i];
  }
  u32 prefix = block_exclusive_sum(thread_total, warp_totals);
  if (thread == 0) row_starts[0] = 0;
  UNROLL for (u32 i = 0; i < ROWS_PER_THREAD; i++) {
    prefix += row_totals[i];
    row_starts[thread * ROWS_PER_THREAD + i + 1] = prefix;
  }
  __syncthreads();

  // 4. Write the keys, unless an overflow has lowered the sum of the counters.
  const u32 key_count = key_totals[INSIDE_SLICE];
  const u32 keys_per_warp = (key_count + BLOCK_WARPS - 1) / BLOCK_WARPS;
  const u32 begin = min(get_warp_id() * keys_per_warp, key_count);
  if (row_starts[row_count] != key_count) return false;
  Key* const output = params.user.output_keys + slice.output_offset + key_totals[BELOW_SLICE];
  write_keys<BITS>(params.user.codec, slice, output, begin, min(begin + keys_per_warp, key_count), row_starts,
                   row_count);
  return true;
}

// One block per multiprocessor. Every block plans the same slices, and then claims them one at a time.
extern "C" __global__ void __launch_bounds__(BLOCK_THREADS)
    sort_dense_slices(const __grid_constant__ KernelParams params, DenseLimits limits) {
  __shared__ u32 row_starts[BLOCK_THREADS * ROWS_PER_THREAD + 1];
  __shared__ u32 warp_totals[WARP_THREADS];
  __shared__ u32 key_totals[2];
  __shared__ u32 claimed_slice;
  __shared__ DenseSlice shared_slice;
  wait_for_previous_kernel();
  const SliceRange thread_slices = assign_slice_indices(params, limits, /*packed_weights=*/row_starts);
  while (true) {
    if (threadIdx.x == 0) claimed_slice = atomicAdd(&params.control->claimed_slice_count, 1);
    __syncthreads();
    const u32 slice_index = claimed_slice - thread_slices.first;
    const bool is_owner = slice_index < thread_slices.count;
    if (is_owner) shared_slice = create_slice(get_thread_span(params), limits, slice_index);
    if (!__syncthreads_or(is_owner)) return;

    const DenseSlice slice = shared_slice;
    const bool is_sorted =
        slice.counter_bits == 8    ? sort_slice<8>(params, slice, row_starts, warp_totals, key_totals)
        : slice.counter_bits == 16 ? sort_slice<16>(params, slice, row_starts, warp_totals, key_totals)
                                   : sort_slice<32>(params, slice, row_starts, warp_totals, key_totals);
    if (threadIdx.x == 0) {
      atomicMax((u32*)&shared_slice.span->dense_state, u32(is_sorted ? DenseState::Sorted : DenseState::Failed));
    }
  }
}
