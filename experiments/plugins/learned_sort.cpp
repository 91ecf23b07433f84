// The contender `learned-sort`: LearnedSort 2 with its default parameters.

#include "adapter.hpp"

#include <type_traits>
#include <vector>

#include <learned_sort.h>

template <class Key>
struct LearnedSorter {
    // Its model subtracts keys in their own type. That overflows for signed integers, and the sort turns quadratic.
    static constexpr bool is_signed_integer = std::is_integral_v<Key> && std::is_signed_v<Key>;
    static constexpr bool is_supported = (sizeof(Key) == 4 || sizeof(Key) == 8) && !is_signed_integer;
    static constexpr uint32_t orders = CDFSORT_ASCENDING;
    static constexpr uint32_t max_thread_count = 1;

    static void sort_keys(Key *keys, size_t key_count, uint32_t) {
        // LearnedSort accepts only a vector's iterators. libstdc++ constructs one from a pointer, with no copy.
        using Iterator = typename std::vector<Key>::iterator;
        learned_sort::sort(Iterator(keys), Iterator(keys + key_count));
    }
};

const cdfsort_plugin *cdfsort_get_plugin() { return describe_sorter<LearnedSorter<ADAPTER_KEY>>(); }
