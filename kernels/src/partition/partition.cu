// The kernels of a pass over one wave. Their grids have the maximum blocks of a wave, and unused blocks exit.
//
// Macros from the host: BLOCK_THREADS and MIN_BLOCKS_PER_SM.
#include "partition/pass.cuh"
#include "primitives/dependent_launch.cuh"

extern "C" __global__ void __launch_bounds__(BLOCK_THREADS, MIN_BLOCKS_PER_SM)
    oversample_nodes(const __grid_constant__ KernelParams params) {
  wait_for_previous_kernel();
  if (blockIdx.x < params.wave->block_count) oversample_block(params, blockIdx.x);
}

extern "C" __global__ void __launch_bounds__(BLOCK_THREADS, MIN_BLOCKS_PER_SM)
    partition_nodes(const __grid_constant__ KernelParams params) {
  wait_for_previous_kernel();
  if (blockIdx.x < params.wave->block_count) partition_block(params, blockIdx.x);
}
