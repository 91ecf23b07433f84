// Runs a wave's queue of large and outermost leaves, long fills and spills, with one block per multiprocessor.
#include "leaf/leaf_task.cuh"
#include "primitives/dependent_launch.cuh"

extern "C" __global__ void __launch_bounds__(1024) sort_large_leaves(const __grid_constant__ KernelParams params) {
  wait_for_previous_kernel();
  if (blockIdx.x == 0 && threadIdx.x == 0) send_start_signal(params.wave->start_signal);
  run_large_leaf_tasks(params, blockIdx.x, gridDim.x);
}
