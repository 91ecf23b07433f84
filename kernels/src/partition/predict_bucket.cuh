// Buckets records by their predicted position: evaluates a node's model, bucket = floor(CDF(key) * bucket_count).
//
// Macros from the host: MAX_BUCKETS; HOST_FITTED_MODELS, which is 1 for the variant that evaluates models fitted on the
// host; and MAX_MODEL_WORDS, the maximum size of such a model in 32-bit words.
#pragma once
#include "common/params.cuh"
#include "partition/packed_cdf.cuh"
#include "partition/search_tree.cuh"
#include "primitives/line.cuh"

// Declare it `__shared__`, so that it occupies no registers between tiles.
class Classifier {
  NodeProjection project;
  BucketLine<Word> line;
  ModelKind model_kind;
  bool has_32_bit_knots;
  u32 level_count;
  u32 padding_buckets;  // the empty buckets before bucket 0 that make the tree complete
  alignas(16) Word knots[HOST_FITTED_MODELS ? MAX_MODEL_WORDS * 4 / sizeof(Word) : MAX_BUCKETS];

 public:
  // Loads the node's model. All threads must call it, and a barrier must follow.
  DEVICE void load_model(const KernelParams& params, const Node& node, const NodeState& state) {
    const u32 thread = threadIdx.x;
    const u32 tree_levels = 32 - __clz(node.bucket_count - 1);
    const u32 tree_padding = (1u << tree_levels) - node.bucket_count;
    const NodeProjection node_projection(node.span.lo, node.span.hi);
    const BucketLine<Word> node_line(node_projection(node.span.lo), node_projection(node.span.hi), node.bucket_count);
    if (thread == 0) {
      project = node_projection;
      line = node_line;
      has_32_bit_knots = state.has_32_bit_knots;
      model_kind = state.model_kind;
      level_count = tree_levels;
      padding_buckets = tree_padding;
    }
    if constexpr (HOST_FITTED_MODELS) {
      const u32* packed_model = params.packed_models + state.first_model_word;
      for (u32 i = thread; i < state.model_word_count; i += blockDim.x) ((u32*)knots)[i] = packed_model[i];
    } else if (state.model_kind != ModelKind::Line && thread && thread < 1u << tree_levels) {
      // `thread` is the index of a knot in ascending order.
      u32 height = __ffs(thread);
      u32 level_order_index = (1u << (tree_levels - height)) + (thread >> height);
      u32 knot_index = !MINIMIZES_CODE && state.model_kind == ModelKind::BinarySearch ? thread : level_order_index;
      Word knot = params.bucket_starts[node.first_bucket + thread - min(thread, tree_padding)];
      if (!MINIMIZES_CODE && state.has_32_bit_knots) {
        ((u32*)knots)[knot_index] = node_line.line.get_top_bits(knot);
      } else {
        knots[knot_index] = knot;
      }
    }
  }

  template <int N>
  DEVICE void classify_records(const Record (&records)[N], u32 (&buckets)[N]) const {
    // The projected words of wide sort keys need extra registers, so those records are classified in two groups.
    constexpr int GROUP_SIZE = NodeProjection::IS_WIDE && N % 2 == 0 ? N / 2 : N;
    UNROLL for (int first = 0; first < N; first += GROUP_SIZE) {
      Word words[GROUP_SIZE];
      u32 group_buckets[GROUP_SIZE];
      UNROLL for (int i = 0; i < GROUP_SIZE; i++) words[i] = project(records[first + i].get_sort_key());
      predict_buckets(words, group_buckets);
      UNROLL for (int i = 0; i < GROUP_SIZE; i++) buckets[first + i] = group_buckets[i];
    }
  }

 private:
  template <int N>
  DEVICE void predict_buckets(const Word (&words)[N], u32 (&buckets)[N]) const {
    if constexpr (HOST_FITTED_MODELS) {
      PackedCdf<Word>((const u32*)knots).predict_buckets(words, level_count, buckets);
    } else if (model_kind == ModelKind::Line) {
      UNROLL for (int i = 0; i < N; i++) buckets[i] = line(words[i]);
    } else if (MINIMIZES_CODE) {
      search_tree<Search::ShiftTree>(words, knots, buckets);
    } else if (sizeof(Word) > 4 && has_32_bit_knots) {
      u32 top_bits[N];
      UNROLL for (int i = 0; i < N; i++) top_bits[i] = line.line.get_top_bits(words[i]);
      search_knots(top_bits, (const u32*)knots, buckets);
    } else {
      search_knots(words, knots, buckets);
    }
  }

  template <class T, int N>
  DEVICE void search_knots(const T (&words)[N], const T* table, u32 (&buckets)[N]) const {
    if (model_kind == ModelKind::ShiftTree) return search_tree<Search::ShiftTree>(words, table, buckets);
    if (model_kind == ModelKind::CompareTree) return search_tree<Search::CompareTree>(words, table, buckets);
    // Binary search over ascending knots.
    UNROLL for (int i = 0; i < N; i++) buckets[i] = 0;
    NO_UNROLL for (u32 stride = 1u << (level_count - 1); stride; stride /= 2) {
      UNROLL for (int i = 0; i < N; i++) buckets[i] += words[i] < table[buckets[i] + stride] ? 0 : stride;
    }
    UNROLL for (int i = 0; i < N; i++) buckets[i] -= padding_buckets;
  }

  template <Search SEARCH, class T, int N>
  DEVICE void search_tree(const T (&words)[N], const T* tree, u32 (&buckets)[N]) const {
    descend_tree<SEARCH>(words, tree, level_count, buckets);
    UNROLL for (int i = 0; i < N; i++) buckets[i] -= (1u << level_count) + padding_buckets;
  }
};
