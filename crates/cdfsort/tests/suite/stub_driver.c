// A driver that runs no kernel, and records in which context and on which stream each one is launched.
// It models one H100 with three contexts: the primary one, a green one, and one that the host program created.
#include <stdlib.h>
#include <string.h>

enum { PRIMARY_CONTEXT = 0x100, GREEN_CONTEXT = 0x200, USER_CONTEXT = 0x300, INVALID_CONTEXT_ERROR = 201 };
typedef size_t Handle;

// Set by the test.
size_t fail_launches, is_capturing;
// Read by the test. `launch_contexts` and `launch_streams` have a bit for each context that was current at a launch,
// and for each context whose stream was used. A launch is pending until the next cuStreamSynchronize.
size_t launch_contexts, launch_streams, first_grid_blocks, pending_launches, context_synchronizations;
// `blocking_calls` counts waits, allocations and copies to the host.
size_t blocking_calls, frees_with_pending_launches, event_records, stream_waits;

static _Thread_local Handle current_context;

// A created stream's handle is that of its context plus 1. Handles up to 2 are the current context's default streams.
static Handle get_stream_context(Handle stream) { return stream <= 2 ? current_context : stream - 1; }
static int require_context(void) { return current_context ? 0 : INVALID_CONTEXT_ERROR; }

int cuCtxGetCurrent(Handle* context) { return *context = current_context, 0; }
int cuCtxSetCurrent(Handle context) { return current_context = context, 0; }
int cuCtxGetDevice(int* device) { return *device = 0, require_context(); }
int cuCtxGetId(Handle context, unsigned long long* id) { return *id = context, 0; }
int cuCtxSynchronize(void) { return context_synchronizations++, 0; }
int cuDevicePrimaryCtxRetain(Handle* context) { return *context = PRIMARY_CONTEXT, 0; }
int cuDevicePrimaryCtxGetState(int device, unsigned* flags, int* is_active) { return *is_active = 1, 0; }
int cuCtxFromGreenCtx(Handle* context, Handle green_context) { return *context = green_context, 0; }
int cuGreenCtxGetDevResource(Handle green_context, unsigned* resource) { return resource[24] = 32, 0; }
int cuStreamCreate(Handle* stream) { return *stream = current_context + 1, require_context(); }
int cuStreamGetCtx(Handle stream, Handle* context) { return *context = get_stream_context(stream), 0; }
int cuStreamSynchronize(void) { return blocking_calls++, pending_launches = 0, 0; }
int cuEventRecord(void) { return event_records++, require_context(); }
int cuEventSynchronize(void) { return cuStreamSynchronize(); }
int cuStreamWaitEvent(void) { return stream_waits++, require_context(); }
int cuStreamIsCapturing(Handle stream, int* status) { return *status = is_capturing, 0; }
int cuKernelGetAttribute(int* value) { return *value = 0, 0; }

int cuStreamGetGreenCtx(Handle stream, Handle* green_context) {
  *green_context = get_stream_context(stream) == GREEN_CONTEXT ? GREEN_CONTEXT : 0;
  return 0;
}

struct LaunchConfig {
  unsigned grid[3], block[3], shared_bytes;
  Handle stream;
};

int cuLaunchKernelEx(const struct LaunchConfig* config) {
  launch_contexts |= 1 << (current_context >> 8);
  launch_streams |= 1 << (get_stream_context(config->stream) >> 8);
  if (pending_launches++ == 0) first_grid_blocks = config->grid[0];
  return fail_launches ? 719 : require_context();
}

int cuDeviceGetAttribute(int* value, int attribute) {
  switch (attribute) {
    case 16: return *value = 132, 0;        // multiprocessors
    case 75: return *value = 9, 0;          // major compute capability
    case 81: return *value = 228 << 10, 0;  // shared memory per multiprocessor
    case 97: return *value = 227 << 10, 0;  // shared memory per block
    default: return *value = 0, 0;
  }
}

int cuDriverGetVersion(int* version) { return *version = 13000, 0; }
int cuDeviceGetCount(int* count) { return *count = 1, 0; }
int cuDeviceGet(int* device) { return *device = 0, 0; }
int cuGetErrorString(void) { return 1; }
int cuMemGetInfo_v2(size_t* free_bytes, size_t* total_bytes) { return *free_bytes = *total_bytes = 1 << 30, require_context(); }
int cuMemAlloc_v2(void** pointer, size_t bytes) { return blocking_calls++, *pointer = calloc(bytes, 1), require_context(); }
int cuMemHostAlloc(void** pointer, size_t bytes) { return cuMemAlloc_v2(pointer, bytes); }
int cuMemFree_v2(void* pointer) { return frees_with_pending_launches += pending_launches, free(pointer), require_context(); }
int cuMemFreeHost(void* pointer) { return cuMemFree_v2(pointer); }
int cuMemcpyHtoDAsync_v2(void* device, void* host, size_t bytes) { return memcpy(device, host, bytes), require_context(); }
int cuMemcpyDtoHAsync_v2(void* host, void* device, size_t bytes) { return blocking_calls++, memcpy(host, device, bytes), require_context(); }

int cuInit(void) { return 0; }
#define NO_OP(name) \
  int name(void) { return require_context(); }
NO_OP(cuEventCreate) NO_OP(cuEventDestroy_v2) NO_OP(cuStreamDestroy_v2)
NO_OP(cuLibraryLoadData) NO_OP(cuLibraryGetModule) NO_OP(cuLibraryGetKernel) NO_OP(cuKernelGetFunction)
NO_OP(cuKernelSetAttribute) NO_OP(cuMemsetD8Async) NO_OP(cuMemcpyDtoDAsync_v2)
