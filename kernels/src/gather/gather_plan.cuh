// The gather pass: the only pass over an input that fits in L2. It has no serial step and estimates no capacity, so it
// has less latency than a partition pass and needs less scratch.
//
//   1. `select_knots` ranks a sample on all multiprocessors, and keeps its quantiles.
//   2. `group_tiles` groups each tile of the input by bucket, and writes it whole to the scratch.
//   3. `sort_gathered_leaves` gathers each bucket's run from every tile, and sorts the bucket as a leaf.
//
// A knot is a key and its input index, so a frequent key is divided evenly among buckets, in stable order. If any
// bucket is still too large for a leaf, step 3 writes nothing, and `finish_sort` sorts the input.
#pragma once
#include "common/params.cuh"

static_assert(!IS_INDEXED, "an argsort of this length sorts pairs");

struct GatherPlan {
  Span root;

  // One element per bucket. Bucket 0 has no knot.
  Key* knot_keys;
  u32* knot_indices;
  u32* bucket_lens;
  // [bucket][tile]: the start of the bucket's run within the tile. One more row holds the tiles' lengths.
  u16* run_starts;

  u32 bucket_count;
  u32 samples_per_bucket;
  u32 ranks_per_block;
  u32 seed;
  u32 tile_len;
  u32 tile_count;
};
