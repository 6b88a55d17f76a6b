// What CUDA C has and C++ lacks, so that g++ can compile a kernel. grid.cpp runs the threads.
#include <assert.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <initializer_list>
#include <bits/stl_iterator_base_types.h>  // <iterator> brings <string>, which doubles each build
#include <utility>

#define __global__
#define __device__
#define __host__
#define __constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __shared__ static  // blocks run one after another

#define MOCK_VECTORS(name, T)                                                      \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };                               \
  struct name##3 { T x, y, z; };                                                   \
  struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; };    \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; }                       \
  inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }               \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
MOCK_VECTORS(uchar, unsigned char) MOCK_VECTORS(int, int) MOCK_VECTORS(uint, unsigned)
MOCK_VECTORS(float, float) MOCK_VECTORS(double, double)

const int warpSize = 32;
extern "C" {
extern uint3 threadIdx, blockIdx, blockDim, gridDim;
extern char mock_shared[];
void __syncthreads();
void mock_sync_warp();
void mock_shuffle(void* value, size_t size, int lane);
int mock_lane();
}

inline void __syncwarp(unsigned = 0) { mock_sync_warp(); }
inline void __threadfence() {}
template <class T> T __ldg(const T* address) { return *address; }

template <class T> T __shfl_sync(unsigned, T value, int lane, int width = 32) {
  mock_shuffle(&value, sizeof value, mock_lane() / width * width + lane % width);
  return value;
}
template <class T> T __shfl_up_sync(unsigned mask, T value, int by, int width = 32) {
  int lane = mock_lane() % width;
  return __shfl_sync(mask, value, lane >= by ? lane - by : lane, width);
}
template <class T> T __shfl_down_sync(unsigned mask, T value, int by, int width = 32) {
  int lane = mock_lane() % width;
  return __shfl_sync(mask, value, lane + by < width ? lane + by : lane, width);
}
template <class T> T __shfl_xor_sync(unsigned mask, T value, int bits, int width = 32) {
  return __shfl_sync(mask, value, mock_lane() ^ bits, width);
}

inline unsigned __ballot_sync(unsigned mask, int vote) {
  unsigned votes = 0;
  for (int lane = 0; lane < warpSize; lane++)
    if (mask >> lane & 1) votes |= unsigned(__shfl_sync(mask, vote != 0, lane)) << lane;
  return votes;
}
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) == mask; }

#define __int_as_float(x) __builtin_bit_cast(float, (int)(x))
#define __float_as_int(x) __builtin_bit_cast(int, (float)(x))
#define __longlong_as_double(x) __builtin_bit_cast(double, (long long)(x))
#define __double_as_longlong(x) __builtin_bit_cast(long long, (double)(x))
#define __popc __builtin_popcount
#define __popcll __builtin_popcountll
#define __ffs __builtin_ffs
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
#define __expf expf
#define __logf logf
#define __sinf sinf
#define __cosf cosf
#define __powf powf
inline float __fdividef(float a, float b) { return a / b; }
inline float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }
inline int __float2int_rn(float x) { return rintf(x); }
inline float rsqrtf(float x) { return 1 / sqrtf(x); }
inline double rsqrt(double x) { return 1 / sqrt(x); }

// CUDA's min and max skip a NaN.
template <class A, class B> auto min(A a, B b) { return a < b || b != b ? a : b; }
template <class A, class B> auto max(A a, B b) { return a > b || b != b ? a : b; }

// Threads take turns, so nothing can come between the read and the write.
#define MOCK_ATOMIC(name, result)                                      \
  template <class T, class U> T name(T* address, U operand) {          \
    T old = *address, value = operand;                                 \
    *address = result;                                                 \
    return old;                                                        \
  }
MOCK_ATOMIC(atomicAdd, old + value)
MOCK_ATOMIC(atomicSub, old - value)
MOCK_ATOMIC(atomicMax, max(old, value))
MOCK_ATOMIC(atomicMin, min(old, value))
MOCK_ATOMIC(atomicAnd, old & value)
MOCK_ATOMIC(atomicOr, old | value)
MOCK_ATOMIC(atomicXor, old ^ value)
MOCK_ATOMIC(atomicExch, value)
MOCK_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
MOCK_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)
template <class T, class U, class V> T atomicCAS(T* address, U expected, V value) {
  T old = *address;
  if (old == T(expected)) *address = value;
  return old;
}

// The part of cuda_fp16.h that CuPy's float16 uses.
struct __half_raw { unsigned short x; };
struct half {
  _Float16 value;
  half() = default;
  half(__half_raw raw) : value(__builtin_bit_cast(_Float16, raw)) {}
  template <class T> half(T number) : value(number) {}
  operator float() const { return value; }
  operator __half_raw() const { return __builtin_bit_cast(__half_raw, value); }
};
using __half = half;
inline unsigned short __half_as_ushort(half number) { return __half_raw(number).x; }
inline half __ushort_as_half(unsigned short bits) { return __half_raw{bits}; }

template <class... Parameter, size_t... position>
void mock_call(void (*kernel)(Parameter...), void** args, std::index_sequence<position...>) {
  kernel(*(Parameter*)args[position]...);
}
template <class... Parameter> void mock_call(void (*kernel)(Parameter...), void** args) {
  mock_call(kernel, args, std::index_sequence_for<Parameter...>());
}

// Every kernel of CuPy's own starts with these, so they belong in the precompiled header.
#include <cupy/complex.cuh>
#include <cupy/carray.cuh>
#include <cupy/atomics.cuh>
#include <cupy/math_constants.h>
