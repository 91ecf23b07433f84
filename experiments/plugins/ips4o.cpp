// The contender `ips4o`: IPS4o with its default configuration.

#include "adapter.hpp"

#include <functional>
#include <memory>
#include <type_traits>

#include <ips4o.hpp>

template <class Key>
struct Ips4oSorter {
    static constexpr bool is_supported = true;
    static constexpr uint32_t orders = CDFSORT_ASCENDING | CDFSORT_DESCENDING;
    static constexpr uint32_t max_thread_count = 0;

    static void sort_keys(Key *keys, size_t key_count, uint32_t thread_count) {
        using Compare = std::conditional_t<ADAPTER_ORDER == CDFSORT_ASCENDING, std::less<>, std::greater<>>;
        // The pool outlives the call, as cdfsort's does, so thread creation is not timed. Its idle threads sleep,
        // whereas OpenMP's would spin while the next contender is timed.
        static std::unique_ptr<ips4o::StdThreadPool> pool;
        if (!pool || pool->numThreads() != static_cast<int>(thread_count)) {
            pool = std::make_unique<ips4o::StdThreadPool>(thread_count);
        }
        ips4o::parallel::sort(keys, keys + key_count, Compare(), *pool);
    }
};

const cdfsort_plugin *cdfsort_get_plugin() { return describe_sorter<Ips4oSorter<ADAPTER_KEY>>(); }
