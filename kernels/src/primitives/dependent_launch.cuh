// Programmatic dependent launch. From sm_90 on, the host may launch a kernel before the previous kernel of its stream
// has ended, and the kernel then waits on the device. On older architectures these functions do nothing.
#pragma once
#include "primitives/types.cuh"

// Waits until the previous kernel has ended, and allows the next kernel to launch.
DEVICE void wait_for_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

// Allows the next kernel to run concurrently with this one, and makes all writes that this kernel sees visible to it.
// Call it after `wait_for_previous_kernel`. `start_signal` must initially be 0.
DEVICE void send_start_signal(u32& start_signal) {
#if __CUDA_ARCH__ >= 900
  asm volatile("st.release.gpu.u32 [%0], 1;" ::"l"(&start_signal) : "memory");
#endif
}

// Replaces `wait_for_previous_kernel`, and waits only until the previous kernel calls `send_start_signal`. The spin
// cannot deadlock, because all blocks of the previous kernel have started.
DEVICE void wait_for_start_signal(const u32& start_signal) {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;" ::: "memory");
  for (u32 is_set = 0; !is_set;) {
    asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(is_set) : "l"(&start_signal) : "memory");
  }
#endif
}
