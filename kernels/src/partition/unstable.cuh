// One partition pass that may reorder the records within a bucket, for keys-only and indexed records.
//
// For each tile, a block ranks the records within their buckets, groups them by bucket in a shared-memory staging
// buffer, and writes whole granules. Thread b owns bucket b. The records that do not fill a granule are the bucket's
// carry, which is prepended to its records of the next tile.
#pragma once
#include "partition/bucket_ranks.cuh"
#include "partition/input_tiles.cuh"
#include "partition/predict_bucket.cuh"
#include "partition/schedule_buckets.cuh"
#include "primitives/last_block.cuh"
#include "primitives/shared_memory.cuh"

constexpr u32 GRANULE_VECTORS = GRANULE_RECORDS * sizeof(Record) / 16;
// The bucket of items outside the node, and of staged granules that must not be written.
constexpr u32 DISCARD_BUCKET = MAX_BUCKETS;
// A bucket's scatter offset is the index of a granule in the scratch minus its index in the staging buffer. The bias
// keeps it from equalling INVALID_OFFSET.
constexpr u32 INVALID_OFFSET = ~0u;
constexpr u32 OFFSET_BIAS = 1 << 16;

struct Granule {
  uint4 vectors[GRANULE_VECTORS];
};

// Lanes start at different vectors of their granules, which avoids bank conflicts.
DEVICE void copy_granule(const Granule& source, Granule& target) {
  const u32 swizzle = GRANULE_VECTORS == 2 ? get_lane_id() / 4 % 2 : 0;
  uint4 vectors[GRANULE_VECTORS];
  UNROLL for (u32 i = 0; i < GRANULE_VECTORS; i++) vectors[i] = source.vectors[i ^ swizzle];
  UNROLL for (u32 i = 0; i < GRANULE_VECTORS; i++) target.vectors[i ^ swizzle] = vectors[i];
}

// Writes `record` to the staging buffer, at the index in the high half of `packed_rank`. The thread that writes the
// last record of a granule also stores that granule's packed bucket in `granule_buckets`.
DEVICE void stage_record(const Record& record, u32 packed_rank, u16* granule_buckets) {
  constexpr u32 INDEX_IN_GRANULE_MASK = (GRANULE_RECORDS - 1) * RANK_UNIT;
  // One shift yields the byte offset if it also shifts out all bits of the packed bucket.
  constexpr bool IS_SINGLE_SHIFT =
      RANK_UNIT % sizeof(Record) == 0 && RANK_UNIT / sizeof(Record) > pack_bucket(DISCARD_BUCKET);
  u32 byte_offset =
      IS_SINGLE_SHIFT ? packed_rank / (RANK_UNIT / sizeof(Record)) : packed_rank / RANK_UNIT * sizeof(Record);
  *(Record*)((char*)shared_memory + byte_offset) = record;
  if (!(~packed_rank & INDEX_IN_GRANULE_MASK)) {
    // For the last record of granule g, the quotient is 2 * g + 1.
    *(u16*)((char*)granule_buckets - 1 + packed_rank / (GRANULE_RECORDS * RANK_UNIT / 2)) = u16(packed_rank);
  }
}

// Copies the whole granules among the first `vector_count` vectors of the staging buffer to their buckets.
DEVICE void scatter_granules(const KernelParams& params, u32 vector_count, const u16* granule_buckets,
                             u32* scatter_offsets) {
  const u32 thread = get_thread_id();
  Granule* base = (Granule*)((uint4*)params.scratch + thread) - OFFSET_BIAS;
  NO_UNROLL for (u32 i = thread; i < vector_count; i += BLOCK_THREADS) {
    const u32 scatter_offset = get_bucket_entry(scatter_offsets, granule_buckets[i / GRANULE_VECTORS]);
    const uint4 vector = shared_memory[i];
    if (scatter_offset != INVALID_OFFSET) base[scatter_offset].vectors[0] = vector;
    base = (Granule*)((uint4*)base + BLOCK_THREADS);
  }
}

// Writes the block's final carry for `bucket` below the base of the bucket's region.
DEVICE void flush_carry(const KernelParams& params, u32 bucket, const Granule& carry, u32 carry_count) {
  const BucketRegion region = params.bucket_regions[bucket];
  const u32 remainder_count = atomicAdd(params.remainder_counts + bucket, carry_count) + carry_count;
  if (!region.capacity) return;
  Record* target = params.scratch + (u64(region.base) * GRANULE_RECORDS - remainder_count);
  NO_UNROLL for (u32 i = 0; i < carry_count; i++) target[i] = ((const Record*)&carry)[i];
}

// Does the work of block `block` of the wave. Contains barriers.
DEVICE void partition_block(const KernelParams& params, u32 block) {
  __shared__ u32 rank_counters[MAX_BUCKETS + 1];
  __shared__ u32 staging_offsets[MAX_BUCKETS + 1];  // each bucket's first staged record, times RANK_UNIT
  __shared__ u32 scatter_offsets[BLOCK_THREADS + 1];
  __shared__ u32 warp_totals[WARP_THREADS];
  __shared__ u32 next_tile;
  __shared__ Classifier classifier;
  __shared__ InputTiles tiles;
  const u32 thread = threadIdx.x;
  const u32 node_index = find_block_node(params, block);
  const Node& node = params.nodes[node_index];
  const u32 bucket_count = params.node_states[node_index].bucket_count;

  // In the staging buffer, each bucket may need one extra granule for its incoming carry and one for its outgoing
  // carry.
  Granule* const staging = (Granule*)shared_memory;
  Granule* const carries = staging + TILE_ITEMS / GRANULE_RECORDS + 2 * bucket_count;
  u16* const granule_buckets = (u16*)(carries + bucket_count);

  classifier.load_model(params, node, params.node_states[node_index]);
  if (thread < bucket_count) rank_counters[thread] = pack_bucket(thread);
  if (thread == BLOCK_THREADS - 1) {
    rank_counters[DISCARD_BUCKET] = pack_bucket(DISCARD_BUCKET);
    scatter_offsets[DISCARD_BUCKET] = INVALID_OFFSET;
    tiles.initialize(params, node);
  }
  __syncthreads();

  u32 tile = block - node.first_block;
  u32 carry_count = 0;
  const bool has_capacity = thread < bucket_count && params.bucket_regions[node.first_bucket + thread].capacity;
  Record records[ITEMS_PER_THREAD];
  tiles.load_tile(params, tile, records);
  while (tile < tiles.tile_count) {
    // 1. Claim the next tile. Blocks run at different speeds, so all tiles but a block's first are assigned
    // dynamically.
    const u32 claimed_tile =
        get_thread_id() == BLOCK_THREADS - 1 ? atomicAdd(&params.node_states[node_index].claimed_tile_count, 1) : 0;

    // 2. Classify the records, and rank them within their buckets.
    u32 ranks[ITEMS_PER_THREAD];
    if (params.reads_user_buffers) params.user.encode_records(records);
    classifier.classify_records(records, ranks);
    if (tile == 0 || tile + 1 == tiles.tile_count) {
      const TileIndices indices = tiles.get_indices(tile);
      UNROLL for (int i = 0; i < ITEMS_PER_THREAD; i++) {
        if (!indices.is_valid(i)) ranks[i] = DISCARD_BUCKET;
      }
    }
    rank_in_buckets</*ORDER_ROWS=*/false>(ranks, rank_counters);
    if (get_thread_id() == BLOCK_THREADS - 1) next_tile = tiles.block_count + claimed_tile;
    __syncthreads();

    // 3. Reserve the bucket's whole granules in its region, and scan for its offset in the staging buffer.
    const u32 thread = get_thread_id();
    const u32 bucket = tiles.first_bucket + thread;
    const u32 record_count = thread < bucket_count ? rank_counters[thread] / RANK_UNIT : 0;  // includes the carry
    const u32 granule_count = record_count / GRANULE_RECORDS;
    const u32 reserved_offset = granule_count ? atomicAdd(params.granule_counts + bucket, granule_count) : 0;
    const BucketRegion region = granule_count ? params.bucket_regions[bucket] : BucketRegion{};
    const u32 first_granule = block_exclusive_sum((record_count + GRANULE_RECORDS - 1) / GRANULE_RECORDS, warp_totals);

    // 4. Stage the incoming carry, and start the next tile's ranks after the outgoing carry.
    const u32 incoming_carry_count = carry_count;
    if (carry_count) copy_granule(carries[thread], staging[first_granule]);
    carry_count = record_count % GRANULE_RECORDS;
    if (carry_count) granule_buckets[first_granule + granule_count] = pack_bucket(DISCARD_BUCKET);
    if (thread < bucket_count) {
      staging_offsets[thread] = first_granule * GRANULE_RECORDS * RANK_UNIT;
      rank_counters[thread] = carry_count * RANK_UNIT + pack_bucket(thread);
    }
    if (thread == BLOCK_THREADS - 1) {
      staging_offsets[DISCARD_BUCKET] =
          (first_granule + granule_count + (carry_count != 0)) * GRANULE_RECORDS * RANK_UNIT;
      rank_counters[DISCARD_BUCKET] = pack_bucket(DISCARD_BUCKET);
    }
    // Keys that are only counted need no staging, and a tile may consist of such keys alone.
    const bool has_stored_records = __syncthreads_or(has_capacity && record_count != incoming_carry_count);

    // 5. Stage the records, and start loading the next tile. A bucket that overflows its region is not written.
    if (has_stored_records) {
      UNROLL for (int i = 0; i < ITEMS_PER_THREAD; i++) ranks[i] += get_bucket_entry(staging_offsets, ranks[i]);
      UNROLL for (int i = 0; i < ITEMS_PER_THREAD; i++) stage_record(records[i], ranks[i], granule_buckets);
    }
    scatter_offsets[thread] = granule_count && u64(reserved_offset) + granule_count <= region.capacity
                                  ? region.base + reserved_offset - first_granule + OFFSET_BIAS
                                  : INVALID_OFFSET;
    tile = next_tile;
    if (tile < tiles.tile_count) tiles.load_tile(params, tile, records);
    __syncthreads();

    // 6. Save the outgoing carry, and write the whole granules.
    if (!has_stored_records) continue;
    if (carry_count) copy_granule(staging[first_granule + granule_count], carries[thread]);
    scatter_granules(params, staging_offsets[DISCARD_BUCKET] / (GRANULE_RECORDS * RANK_UNIT) * GRANULE_VECTORS,
                     granule_buckets, scatter_offsets);
  }

  if (carry_count) flush_carry(params, tiles.first_bucket + thread, carries[thread], carry_count);
  if (is_last_block(&params.node_states[node_index].finished_block_count, tiles.block_count)) {
    schedule_buckets(params, node_index);
  }
}
