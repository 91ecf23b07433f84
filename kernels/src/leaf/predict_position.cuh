// Predicts the position of each item within its leaf, by linear interpolation and a counting sort.
#pragma once
#include "leaf/axis.cuh"
#include "leaf/bin_histogram.cuh"
#include "leaf/ties.cuh"
#include "primitives/line.cuh"

// The most difficult key distribution that an instantiation sorts efficiently. Each value includes the steps of those
// before it, and costs time where they are not needed. All values sort any input correctly.
enum class Distribution {
  Uniform,   // interpolates once
  Clusters,  // interpolates again within overfull bins
  Outliers,  // may switch to a logarithmic axis
  Ties,      // spreads the tags of equal keys by their indices
};

// Sets `positions` to a permutation of the valid items in which only items of the same bin can be out of order. Their
// sort keys lie in [lo, hi]. Returns true if no bin can hold two distinct sort keys, so that the positions are exact.
// Contains barriers, and may overwrite `tile`.
template <Distribution DISTRIBUTION, class T>
DEVICE bool predict_positions(typename T::SortKey lo, typename T::SortKey hi, const T (&items)[ITEMS_PER_THREAD],
                              const LeafIndices& indices, u32 thread_count, uint4* bins,
                              PaddedTile<T, ITEMS_PER_THREAD> tile, u32 (&positions)[ITEMS_PER_THREAD]) {
  using Word = typename Axis<T>::Word;
  const bool is_active = threadIdx.x < thread_count;
  const u16* const bin_starts = (u16*)bins;
  auto clear_bins_and_sync = [&] {
    UNROLL for (int i = 0; i < BIN_VECTORS_PER_THREAD; i++) {
      if (is_active) bins[i * thread_count + threadIdx.x] = {};
    }
    __syncthreads();
  };
  // Until step 4, `positions` holds the input or the output of `rank_in_bins`.
  auto get_position = [&](int i) { return bin_starts[positions[i] & 0xffff] + (positions[i] >> 16); };

  // 1. Fit a line between the ends of the range. The last bin stays empty, so that every used bin has a successor.
  Axis<T> axis(lo, hi);
  const u32 bin_count = thread_count * BINS_PER_THREAD - 1;
  Line<Word> line(axis(lo), axis(hi), bin_count);
  const bool is_exact = line.is_injective();
  if (DISTRIBUTION >= Distribution::Outliers && !is_exact && axis.detect_cluster(items[0], hi, thread_count)) {
    line = {axis(lo), axis(hi), bin_count};
  }

  // 2. Count the items by bin.
  clear_bins_and_sync();
  axis.for_each_coordinate(items, [&](int i, Word coordinate) { positions[i] = line(coordinate); });
  const bool is_overfull = rank_in_bins(positions, indices, thread_count, bins);

  // 3. If bins are overfull, count again. The bin starts are an empirical CDF, and the new bins interpolate in it.
  if (DISTRIBUTION == Distribution::Uniform || is_exact) {
    __syncthreads();
  } else if (__syncthreads_or(is_overfull)) {
    const bool spreads_ties = DISTRIBUTION == Distribution::Ties && axis.is_linear() &&
                              is_too_coarse_for_ties(hi - lo, bin_count, indices.len);
    if (spreads_ties) {
      indices.for_each_valid([&](int i) { tile.get_item(get_position(i)) = items[i]; });
      __syncthreads();
    }
    if (is_active) {
      axis.for_each_coordinate(items, [&](int i, Word coordinate) {
        // `begin` and `end` are positions in 16.16 fixed point.
        const u32 bin = positions[i] & 0xffff;
        const u32 begin = bin_starts[bin] << 16;
        const u32 end = bin_starts[bin + 1] << 16;
        u32 fraction = line.get_bin_fraction(coordinate);
        if (spreads_ties && bin < bin_count) {
          fraction = spread_ties(items[i], fraction, tile, begin >> 16, end >> 16, indices.len);
        }
        positions[i] = (begin + __umulhi(fraction, end - begin)) / (0x10000 * ITEMS_PER_THREAD / BINS_PER_THREAD);
      });
    }
    __syncthreads();
    clear_bins_and_sync();
    rank_in_bins(positions, indices, thread_count, bins);
    __syncthreads();
  }

  // 4. Add each item's rank in its bin to the start of the bin.
  if (is_active) {
    UNROLL for (int i = 0; i < ITEMS_PER_THREAD; i++) positions[i] = get_position(i);
  }
  return is_exact;
}
