// Integer types, warp constants and thread indices. NVRTC has no standard headers.
#pragma once

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;

constexpr u32 WARP_THREADS = 32;
constexpr u32 FULL_WARP_MASK = 0xffffffffu;

// A program that holds every stage sets this. It drops the specialisations that only save time, so that it compiles
// about as fast as a program of one stage.
#ifndef MINIMIZES_CODE
#define MINIMIZES_CODE false
#endif

#define DEVICE __device__ __forceinline__
#define NO_INLINE __device__ __noinline__
#define UNROLL _Pragma("unroll")
#define NO_UNROLL _Pragma("unroll 1")

template <int BYTES>
struct UnsignedOfSize;
template <>
struct UnsignedOfSize<1> {
  using Type = u8;
};
template <>
struct UnsignedOfSize<2> {
  using Type = u16;
};
template <>
struct UnsignedOfSize<4> {
  using Type = u32;
};
template <>
struct UnsignedOfSize<8> {
  using Type = u64;
};
template <int BYTES>
using Unsigned = typename UnsignedOfSize<BYTES>::Type;

// Returns `threadIdx.x` through a volatile read. The compiler cannot hoist it, so it recomputes addresses inside a loop
// instead of spilling them before the loop.
DEVICE u32 get_thread_id() {
  u32 thread_id = threadIdx.x;
#ifdef __CUDA_ARCH__
  asm volatile("mov.u32 %0, %%tid.x;" : "=r"(thread_id));
  __builtin_assume(thread_id < 1024);
#endif
  return thread_id;
}

template <class T>
DEVICE T divide_rounding_up(T dividend, T divisor) {
  return (dividend + divisor - 1) / divisor;
}

DEVICE u32 get_lane_id() { return get_thread_id() % WARP_THREADS; }
DEVICE u32 get_warp_id() { return get_thread_id() / WARP_THREADS; }
