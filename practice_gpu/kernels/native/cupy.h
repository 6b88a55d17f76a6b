// What CuPy's own headers add for ElementwiseKernel and ReductionKernel. A RawKernel lacks it.
#pragma once

#define M_PI 3.14159265358979323846
#define CUDART_INF __builtin_inf()
#define CUDART_INF_F __builtin_inff()
#define CUDART_NAN __builtin_nan("")
#define CUDART_NAN_F __builtin_nanf("")

_PRACTICE_ATOMIC(atomicAdd, long long, old + value)
_PRACTICE_ATOMIC(atomicMin, float, min(old, value))
_PRACTICE_ATOMIC(atomicMax, float, max(old, value))
_PRACTICE_ATOMIC(atomicMin, double, min(old, value))
_PRACTICE_ATOMIC(atomicMax, double, max(old, value))

namespace _practice {

// An array of any shape and strides, indexed as if it were flat. The runner holds the layout.
template <class T>
struct Array {
    int number;

    _PRACTICE_UNCHECKED ptrdiff_t size() const { return array_size(number); }
    _PRACTICE_UNCHECKED T& operator[](ptrdiff_t index) const {
        return *(T*)array_element(number, index, _PRACTICE_CALLER);
    }
    // CuPy has this too. diagnostics.py recognises the message.
    template <class Index, int axes>
    T& operator[](const Index (&)[axes]) const {
        static_assert(!axes, "an array of indices");
    }
};

struct Indexer {
    ptrdiff_t count;

    _PRACTICE_UNCHECKED ptrdiff_t size() const { return count; }
};

}  // namespace _practice
