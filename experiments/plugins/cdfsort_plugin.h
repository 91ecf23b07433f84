/* The interface through which a shared library adds a CPU sort to cdfsort-lab: `--plugin FILE`. */

#ifndef CDFSORT_PLUGIN_H
#define CDFSORT_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CDFSORT_PLUGIN_ABI_VERSION 1

/* Key types, one bit each. Keys are in native byte order, and aligned to their size. */
enum {
    CDFSORT_U8 = 1 << 0,
    CDFSORT_U16 = 1 << 1,
    CDFSORT_U32 = 1 << 2,
    CDFSORT_U64 = 1 << 3,
    CDFSORT_I8 = 1 << 4,
    CDFSORT_I16 = 1 << 5,
    CDFSORT_I32 = 1 << 6,
    CDFSORT_I64 = 1 << 7,
    CDFSORT_F16 = 1 << 8,
    CDFSORT_BF16 = 1 << 9,
    CDFSORT_F32 = 1 << 10,
    CDFSORT_F64 = 1 << 11,
    /* With a payload, the runner packs each (key, index) in a U64 or a U128, and requests an ascending sort. */
    CDFSORT_U128 = 1 << 12
};

/* Orders, one bit each. */
enum { CDFSORT_ASCENDING = 1 << 0, CDFSORT_DESCENDING = 1 << 1 };

typedef struct cdfsort_plugin {
    /* CDFSORT_PLUGIN_ABI_VERSION. */
    uint32_t abi_version;
    /* The contender's name: an ASCII letter, then letters, digits, `-` and `_`. */
    const char *name;
    /* Text for the run's manifest, or NULL. */
    const char *version;
    /* The bitwise OR of the supported key types. */
    uint32_t key_types;
    /* The bitwise OR of the supported orders. */
    uint32_t orders;
    /* The largest `thread_count` that `sort` receives; 0 for no limit. */
    uint32_t max_thread_count;
    /* Nonzero if floats are sorted by IEEE 754 totalOrder. If it is 0, -0 may tie with +0, and the runner skips
     * inputs that hold a NaN. */
    uint32_t has_total_order;
    /* Sorts `key_count` keys in place, on at most `thread_count` threads. Returns 0, or an error code that ends
     * the run. `key_type` and `order` are each one of the declared bits.
     *
     * The whole call is timed. Calls never overlap, but come from different threads, whose stacks are 2 MiB. An
     * untimed call with the same arguments comes first, so scratch that is kept between calls is not timed.
     * It must not throw a C++ exception. */
    int (*sort)(void *keys, size_t key_count, uint32_t key_type, uint32_t order, uint32_t thread_count);
} cdfsort_plugin;

/* The one symbol that a plugin exports. The result and its strings must stay valid while it is loaded. */
#ifdef _WIN32
__declspec(dllexport)
#else
__attribute__((visibility("default")))
#endif
const cdfsort_plugin *cdfsort_get_plugin(void);

#ifdef __cplusplus
}
#endif

#endif
