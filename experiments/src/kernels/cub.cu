// CUB's sorts behind a C interface, for one key type, value type, count type and direction.
// nvcc.rs defines those as SHIM_KEY, SHIM_VALUE (undefined for a keys-only sort), SHIM_COUNT and SHIM_DESCENDING.
#include <cub/device/device_merge_sort.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/version.cuh>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#define EXPORT extern "C" __attribute__((visibility("default")))

// Mirrors `SortParams` in cub.rs. With a null `temp_storage`, a call only sets `temp_storage_bytes`.
struct SortParams {
  SHIM_KEY* keys[2];
  void* values[2];
  void* temp_storage;
  size_t temp_storage_bytes;
  size_t len;
  cudaStream_t stream;
  int begin_bit;
  int end_bit;
  int key_selector;
  int value_selector;
};

struct KeyComparator {
  __device__ bool operator()(const SHIM_KEY& a, const SHIM_KEY& b) const { return SHIM_DESCENDING ? b < a : a < b; }
};

#if SHIM_DESCENDING
#define WITH_DIRECTION(sort) sort##Descending
#else
#define WITH_DIRECTION(sort) sort
#endif

// The DoubleBuffer form may overwrite its input and leave the result in either buffer, which saves a copy.
EXPORT int radix_sort(SortParams* params) {
  cub::DoubleBuffer<SHIM_KEY> keys(params->keys[0], params->keys[1]);
#ifdef SHIM_VALUE
  cub::DoubleBuffer<SHIM_VALUE> values((SHIM_VALUE*)params->values[0], (SHIM_VALUE*)params->values[1]);
  cudaError_t status = cub::DeviceRadixSort::WITH_DIRECTION(SortPairs)(
      params->temp_storage, params->temp_storage_bytes, keys, values, (SHIM_COUNT)params->len,
      params->begin_bit, params->end_bit, params->stream);
  params->value_selector = values.selector;
#else
  cudaError_t status = cub::DeviceRadixSort::WITH_DIRECTION(SortKeys)(
      params->temp_storage, params->temp_storage_bytes, keys, (SHIM_COUNT)params->len,
      params->begin_bit, params->end_bit, params->stream);
#endif
  params->key_selector = keys.selector;
  return status;
}

EXPORT int merge_sort(SortParams* params) {
#ifdef SHIM_VALUE
  return cub::DeviceMergeSort::StableSortPairs(
      params->temp_storage, params->temp_storage_bytes, params->keys[0], (SHIM_VALUE*)params->values[0],
      (SHIM_COUNT)params->len, KeyComparator{}, params->stream);
#else
  return cub::DeviceMergeSort::SortKeys(
      params->temp_storage, params->temp_storage_bytes, params->keys[0],
      (SHIM_COUNT)params->len, KeyComparator{}, params->stream);
#endif
}

EXPORT int get_cub_version() { return CUB_VERSION; }

EXPORT const char* get_error_string(int status) { return cudaGetErrorString((cudaError_t)status); }
