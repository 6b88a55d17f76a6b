// float4 and its kin, with CUDA's alignments. As in CUDA, they have no operators.
#pragma once

#define _PRACTICE_VECTOR(Name, T, alignment, members, parameters, ...) \
    struct __align__(alignment) Name {                                 \
        T members;                                                     \
    };                                                                 \
    inline Name make_##Name parameters { return {__VA_ARGS__}; }       \
    template <>                                                        \
    struct _practice::Target<Name> : _practice::Type<T> {};

#define _PRACTICE_XY x, y
#define _PRACTICE_XYZ x, y, z
#define _PRACTICE_XYZW x, y, z, w

#define _PRACTICE_VECTORS(name, T)                                                      \
    _PRACTICE_VECTOR(name##1, T, sizeof(T), x, (T x), x)                                \
    _PRACTICE_VECTOR(name##2, T, 2 * sizeof(T), _PRACTICE_XY, (T x, T y), x, y)         \
    _PRACTICE_VECTOR(name##3, T, sizeof(T), _PRACTICE_XYZ, (T x, T y, T z), x, y, z)    \
    _PRACTICE_VECTOR(name##4, T, sizeof(T) < 4 ? 4 * sizeof(T) : 16, _PRACTICE_XYZW, \
                     (T x, T y, T z, T w), x, y, z, w)

_PRACTICE_VECTORS(char, signed char) _PRACTICE_VECTORS(uchar, unsigned char)
_PRACTICE_VECTORS(short, short) _PRACTICE_VECTORS(ushort, unsigned short)
_PRACTICE_VECTORS(int, int) _PRACTICE_VECTORS(uint, unsigned)
_PRACTICE_VECTORS(long, long) _PRACTICE_VECTORS(ulong, unsigned long)
_PRACTICE_VECTORS(longlong, long long) _PRACTICE_VECTORS(ulonglong, unsigned long long)
_PRACTICE_VECTORS(float, float) _PRACTICE_VECTORS(double, double)
