// Draws a node's sample, sorts it with the leaf sort, and queries the sorted sample.
#pragma once
#include "common/params.cuh"
#include "leaf/block_sort.cuh"
#include "train/sampler.cuh"

// A word, as an item that `sort_block` accepts.
using Sample = Item<sizeof(Word) / 4, sizeof(Word) / 4>;
using SampleTile = PaddedTile<Sample, ITEMS_PER_THREAD>;

// A node's range in words. Each step recomputes it, so that it occupies no registers during the sort.
struct WordRange {
  NodeProjection project;
  Word lo;
  Word hi;

  DEVICE explicit WordRange(const Node& node)
      : project(node.span.lo, node.span.hi), lo(project(node.span.lo)), hi(project(node.span.hi)) {}
};

// The bits of the mask that `draw_sample` returns.
constexpr u32 HAS_EVEN_KEY = 1;
constexpr u32 HAS_ODD_KEY = 2;

// Draws this thread's samples, and returns the parities of their keys. Neighbouring lanes take neighbouring strata,
// which keeps a warp's loads on few pages.
DEVICE u32 draw_sample(const KernelParams& params, const Node& node, Sample (&samples)[ITEMS_PER_THREAD]) {
  const LeafIndices indices(0, node.sample_count);
  if (!indices.is_valid(0)) return 0;
  const StratifiedSampler sampler(indices.len, node.span.len, node.seed);
  Record records[ITEMS_PER_THREAD];
  UNROLL for (int i = 0; i < ITEMS_PER_THREAD; i++) {
    const u32 stratum = min(indices.first + i * WARP_THREADS, indices.len - 1);
    records[i] = load_span_record(params, node.span, sampler.get_sample_index(stratum));
  }
  if (params.reads_user_buffers) params.user.encode_records(records);
  const WordRange range(node);
  u32 parity_mask = 0;
  UNROLL for (int i = 0; i < ITEMS_PER_THREAD; i++) {
    samples[i].set_field<0>(range.project(records[i].get_sort_key()));
    parity_mask |= 1 << records[i].limbs[KEY_LIMB] % 2;
  }
  return parity_mask;
}

// Sorts the block's samples into shared memory. Contains barriers.
DEVICE SampleTile sort_sample(const Node& node, Sample (&samples)[ITEMS_PER_THREAD]) {
  const LeafIndices indices(0, node.sample_count);
  Word lo;
  Word hi;
  find_min_max(lo, hi, [&](int i) { return samples[i].get_sort_key(); }, indices);
  if (lo < hi) {
    sort_block<Distribution::Outliers>(samples, lo, hi, indices, /*target_offset=*/0, /*is_guided=*/!MINIMIZES_CODE);
  } else {
    indices.for_each_valid([&](int i) {
      get_block_tile<Sample>(indices.len).get_item(indices.first + i * WARP_THREADS) = samples[i];
    });
    __syncthreads();
  }
  return get_block_tile<Sample>(node.sample_count);
}

// Returns the number of samples that are less than `word`.
DEVICE u32 find_lower_bound(SampleTile sorted_sample, u32 sample_count, Word word) {
  u32 low = 0;
  for (u32 high = sample_count; low < high;) {
    u32 middle = (low + high) / 2;
    if (sorted_sample.get_item(middle).get_sort_key() < word) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

// Returns `Span::common_low_bits` for the bucket whose samples start at `first_sample`. Integers stored as floats, and
// rounded timestamps, have constant low bits. Samples of the adjacent buckets are included, in case the exponent
// changes inside this bucket.
DEVICE u64 find_common_low_bits(SampleTile sorted_sample, u32 sample_count, u32 first_sample) {
  constexpr u32 MARGIN_SAMPLES = 8;
  constexpr u32 INSPECTED_SAMPLES = 48;
  const u32 begin = first_sample - min(first_sample, MARGIN_SAMPLES);
  const Word first_word = sorted_sample.get_item(begin).get_sort_key();
  Word differing_bits = 0;
#pragma unroll 8
  for (u32 i = 1; i < INSPECTED_SAMPLES; i++) {
    differing_bits |= sorted_sample.get_item(min(begin + i, sample_count - 1)).get_sort_key() ^ first_word;
  }
  const u64 spacing = differing_bits ? differing_bits & (0 - differing_bits) : 1;
  return spacing | (first_word & (spacing - 1));
}
