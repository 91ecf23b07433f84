// Evaluates a packed CDF as the partition kernels do: in batches, from shared memory.
//
// Macros from the host: KEY_BYTES, BATCH_SIZE and MAX_MODEL_WORDS.
#include "partition/packed_cdf.cuh"

using Word = Unsigned<KEY_BYTES>;

// One block. `key_count` is a multiple of BATCH_SIZE.
extern "C" __global__ void classify_keys(const u32* packed_model, u32 model_word_count, const Word* keys, u32 key_count,
                                         u32 log_bucket_count, u32* buckets) {
  alignas(16) __shared__ u32 shared_model[MAX_MODEL_WORDS];
  for (u32 i = threadIdx.x; i < model_word_count; i += blockDim.x) shared_model[i] = packed_model[i];
  __syncthreads();

  const PackedCdf<Word> cdf(shared_model);
  for (u32 first = threadIdx.x * BATCH_SIZE; first < key_count; first += blockDim.x * BATCH_SIZE) {
    Word thread_keys[BATCH_SIZE];
    u32 thread_buckets[BATCH_SIZE];
    UNROLL for (int i = 0; i < BATCH_SIZE; i++) thread_keys[i] = keys[first + i];
    cdf.predict_buckets(thread_keys, log_bucket_count, thread_buckets);
    UNROLL for (int i = 0; i < BATCH_SIZE; i++) buckets[first + i] = thread_buckets[i];
  }
}
