// The kernel that plans a batch of the schedule. One block.
#include "plan/pack_waves.cuh"
#include "primitives/dependent_launch.cuh"

extern "C" __global__ void __launch_bounds__(WINDOW_SPANS)
    plan_batch(const __grid_constant__ KernelParams params, const __grid_constant__ BatchLimits limits) {
  wait_for_previous_kernel();
  pack_waves(params, limits, Location::Scratch);
}
