// The axis along which a leaf interpolates: its words, or their signed logarithmic distance from a cluster.
#pragma once
#include "primitives/projection.cuh"

template <class T>
class Axis {
 public:
  using SortKey = typename T::SortKey;
  using Word = typename Projection<T::SORT_KEY_LIMBS>::Word;

  DEVICE Axis(SortKey lo, SortKey hi) : project(lo, hi) {}

  DEVICE bool is_linear() const { return !is_logarithmic; }

  // Returns the coordinate of `sort_key`. The map is monotone.
  DEVICE Word operator()(SortKey sort_key) const {
    return is_logarithmic ? get_log_coordinate(project(sort_key)) : project(sort_key);
  }

  // Calls `visit(i, coordinate)` for each item, with the test of `is_logarithmic` hoisted out of the loop.
  template <int N, class Visit>
  DEVICE void for_each_coordinate(const T (&items)[N], Visit visit) const {
    if (is_logarithmic) {
      UNROLL for (int i = 0; i < N; i++) visit(i, get_log_coordinate(project(items[i].get_sort_key())));
    } else {
      UNROLL for (int i = 0; i < N; i++) visit(i, project(items[i].get_sort_key()));
    }
  }

  // Makes the axis logarithmic, and returns true, if more than half of `thread_count` threads have an `item` in one
  // cluster. A few outliers then set the range, and a linear axis would put all other items in a few bins. Contains two
  // barriers.
  DEVICE bool detect_cluster(const T& item, SortKey hi, u32 thread_count) {
    constexpr u32 RANGE_TO_RADIUS_RATIO = 128;
    __shared__ Word candidates[3];
    const Word word = project(item.get_sort_key());
    const Word radius = (project(hi) - project(project.lo)) / RANGE_TO_RADIUS_RATIO;
    // The centre is a median of three, because one candidate may be an outlier. The candidates come from the last lanes
    // of a middle warp, whose items are the most likely to be valid.
    const u32 candidate_index = ((thread_count - WARP_THREADS) / 2 | (WARP_THREADS - 1)) - threadIdx.x;
    if (candidate_index < 3) candidates[candidate_index] = word;
    __syncthreads();
    centre = max(min(candidates[0], candidates[1]), min(max(candidates[0], candidates[1]), candidates[2]));
    is_logarithmic = __syncthreads_count(threadIdx.x < thread_count && get_distance(word) < radius) > thread_count / 2;
    return is_logarithmic;
  }

 private:
  Projection<T::SORT_KEY_LIMBS> project;
  Word centre = 0;
  bool is_logarithmic = false;

  DEVICE Word get_distance(Word word) const { return word < centre ? centre - word : word - centre; }

  // The bits of a float are a piecewise-linear logarithm of its value, and conversion to float is monotone.
  DEVICE Word get_log_coordinate(Word word) const {
    constexpr u32 ONE_HALF_BITS = 126 << 23;
    constexpr u32 CENTRE_COORDINATE = 1u << 31;
    const u32 log_distance = max(__float_as_uint(float(get_distance(word))), ONE_HALF_BITS) - ONE_HALF_BITS;
    return word < centre ? CENTRE_COORDINATE - log_distance : CENTRE_COORDINATE + log_distance;
  }
};
