// What the C++ adapters share. The runner compiles an adapter once for each key type and order, and defines
// ADAPTER_NAME, ADAPTER_KEY (the C++ type), ADAPTER_KEY_TYPE and ADAPTER_ORDER (their bits).

#pragma once

#include "cdfsort_plugin.h"

#include <cstdio>
#include <exception>

// Describes `Sorter`, which has the constants `is_supported`, `orders` and `max_thread_count`, and `sort_keys`.
template <class Sorter>
const cdfsort_plugin *describe_sorter() {
    const auto sort = [](void *keys, size_t key_count, uint32_t, uint32_t, uint32_t thread_count) {
        try {
            if constexpr (Sorter::is_supported) {
                Sorter::sort_keys(static_cast<ADAPTER_KEY *>(keys), key_count, thread_count);
            }
            return 0;
        } catch (const std::exception &error) {
            std::fprintf(stderr, "%s: %s\n", ADAPTER_NAME, error.what());
            return 1;
        }
    };
    static const cdfsort_plugin plugin = {
        .abi_version = CDFSORT_PLUGIN_ABI_VERSION,
        .name = ADAPTER_NAME,
        .version = nullptr,
        .key_types = Sorter::is_supported ? ADAPTER_KEY_TYPE : 0,
        .orders = Sorter::orders & ADAPTER_ORDER,
        .max_thread_count = Sorter::max_thread_count,
        .has_total_order = 0,
        .sort = sort,
    };
    return &plugin;
}
