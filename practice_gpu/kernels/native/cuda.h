// CUDA C as plain C++11: the words that NVRTC knows without an #include, and no others.
#pragma once
#include "bridge.h"
#include "macros.h"

#ifdef _PRACTICE_KEEP_QUALIFIERS
// For declarations.py, which looks for these words in the preprocessor's output.
#define __global__ __global__
#define __device__ __device__
#define __host__ __host__
#define __shared__ __shared__
#else
#define __global__
#define __device__
#define __host__
// All fibers share one host thread, so thread_local is one copy for the block, and the symbol
// table tells it from other variables. The alignment leaves a gap after each array.
#define __shared__ thread_local __attribute__((__aligned__(65536)))
#endif

#define __constant__
#define __grid_constant__
#define __forceinline__ inline
#define __noinline__
#define __inline_hint__
#define __align__(bytes) __attribute__((__aligned__(bytes)))
#define __builtin_assume(condition) assert(condition)

// An atomic on a signed integer wraps round, which is no mistake.
#define _PRACTICE_UNCHECKED __attribute__((no_sanitize("thread", "signed-integer-overflow")))

#define NULL 0
#define assert(condition) ((condition) ? (void)0 : _practice::fail_assertion())

typedef unsigned long size_t;
typedef long ptrdiff_t;

#include "call.h"

// These take long to compile, so compiler.py asks for them only if the source has their names.
#ifdef _PRACTICE_WITH_WARPS
#include "cuda_warp.h"
#endif
#ifdef _PRACTICE_WITH_VECTORS
#include "cuda_vectors.h"
#else
struct uint3 {
    unsigned x, y, z;
};
#endif

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
    constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
};

extern "C" {
extern const uint3 threadIdx, blockIdx;
extern const dim3 blockDim, gridDim;
extern const int warpSize;  // as in NVRTC, its value is not known when the kernel is compiled
int printf(const char* format, ...) __asm__("_practice_printf");
void* memcpy(void* to, const void* from, size_t size) __asm__("_practice_memcpy");
void* memset(void* to, int byte, size_t size) __asm__("_practice_memset");
}

inline void __syncthreads() { _practice::barrier(_PRACTICE_CALLER); }

template <class T>
_PRACTICE_UNCHECKED T __ldg(const T* address) {
    _practice::check_read(address, sizeof(T), _PRACTICE_CALLER);
    return *address;
}

#include "cuda_math.h"
#include "cuda_std.h"

// Fibers take turns, so a plain read and write is atomic. There is one overload for each of
// CUDA's: a template would accept types that a GPU has no instruction for.
#define _PRACTICE_ATOMIC(name, T, result)                                     \
    _PRACTICE_UNCHECKED inline T name(T* address, T value) {                  \
        _practice::check_atomic(address, sizeof(T), false, _PRACTICE_CALLER); \
        T old = *address;                                                     \
        *address = (result);                                                  \
        return old;                                                           \
    }

#define _PRACTICE_INTEGER_ATOMICS(T)                                         \
    _PRACTICE_ATOMIC(atomicAdd, T, old + value)                              \
    _PRACTICE_ATOMIC(atomicExch, T, value)                                   \
    _PRACTICE_ATOMIC(atomicMin, T, min(old, value))                          \
    _PRACTICE_ATOMIC(atomicMax, T, max(old, value))                          \
    _PRACTICE_ATOMIC(atomicAnd, T, old & value)                              \
    _PRACTICE_ATOMIC(atomicOr, T, old | value)                               \
    _PRACTICE_ATOMIC(atomicXor, T, old ^ value)                              \
    _PRACTICE_UNCHECKED inline T atomicCAS(T* address, T expected, T value) { \
        _practice::check_atomic(address, sizeof(T), true, _PRACTICE_CALLER); \
        T old = *address;                                                    \
        if (old == expected) *address = value;                               \
        return old;                                                          \
    }

_PRACTICE_INTEGER_ATOMICS(int)
_PRACTICE_INTEGER_ATOMICS(unsigned)
_PRACTICE_INTEGER_ATOMICS(unsigned long long)
_PRACTICE_ATOMIC(atomicAdd, float, old + value)
_PRACTICE_ATOMIC(atomicAdd, double, old + value)
_PRACTICE_ATOMIC(atomicSub, int, old - value)
_PRACTICE_ATOMIC(atomicSub, unsigned, old - value)
_PRACTICE_ATOMIC(atomicExch, float, value)
_PRACTICE_ATOMIC(atomicMin, long long, min(old, value))
_PRACTICE_ATOMIC(atomicMax, long long, max(old, value))
_PRACTICE_ATOMIC(atomicAnd, long long, old & value)
_PRACTICE_ATOMIC(atomicOr, long long, old | value)
_PRACTICE_ATOMIC(atomicXor, long long, old ^ value)
_PRACTICE_ATOMIC(atomicInc, unsigned, old >= value ? 0 : old + 1)
_PRACTICE_ATOMIC(atomicDec, unsigned, old == 0 || old > value ? value : old - 1)
