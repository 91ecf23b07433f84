// Interposes on the real driver: fails the calls that a test selects, and counts missing synchronisations.
#include <dlfcn.h>
#include <stddef.h>

enum { OUT_OF_MEMORY = 2, LAUNCH_FAILED = 719 };
typedef unsigned long long DeviceAddress;

// Set by the test. Copies fail only at exactly this size in bytes, so that the sort's own small ones succeed.
size_t fail_allocations, fail_launches, fail_uploads_of_size, fail_downloads_of_size;

// Read by the test. A launch or an upload is pending until the next cuStreamSynchronize.
size_t pending_launches, pending_uploads, total_uploads, launches_with_pending_upload;

// Defines `name`, which runs `bookkeeping`, and then returns `error` if `fails` or else calls the real function.
#define INTERPOSE(name, bookkeeping, fails, error, parameters, arguments)   \
  int name parameters {                                                     \
    int(*real) parameters = dlsym(dlopen("libcuda.so.1", RTLD_NOW), #name); \
    bookkeeping;                                                            \
    return (fails) ? error : real arguments;                                \
  }

INTERPOSE(cuMemAlloc_v2, , fail_allocations, OUT_OF_MEMORY, (DeviceAddress * pointer, size_t bytes), (pointer, bytes))
INTERPOSE(cuMemAllocAsync, , fail_allocations, OUT_OF_MEMORY, (DeviceAddress * pointer, size_t bytes, void* stream),
          (pointer, bytes, stream))
INTERPOSE(cuMemHostAlloc, , fail_allocations, OUT_OF_MEMORY, (void** pointer, size_t bytes, unsigned flags),
          (pointer, bytes, flags))
INTERPOSE(cuMemcpyHtoDAsync_v2, (pending_uploads++, total_uploads++), bytes == fail_uploads_of_size, LAUNCH_FAILED,
          (DeviceAddress device, void* host, size_t bytes, void* stream), (device, host, bytes, stream))
INTERPOSE(cuMemcpyDtoHAsync_v2, , bytes == fail_downloads_of_size, LAUNCH_FAILED,
          (void* host, DeviceAddress device, size_t bytes, void* stream), (host, device, bytes, stream))
INTERPOSE(cuLaunchKernelEx, (pending_launches++, launches_with_pending_upload += pending_uploads > 0), fail_launches,
          LAUNCH_FAILED, (void* config, void* kernel, void** arguments, void** extra),
          (config, kernel, arguments, extra))
INTERPOSE(cuStreamSynchronize, pending_launches = pending_uploads = 0, 0, 0, (void* stream), (stream))
