// CUDA's maths on top of the C library's. The overloads are exactly NVRTC's, so that a call it
// finds ambiguous, such as sqrt of an int or min of a float and an int, fails here too.
#pragma once

#define _PRACTICE_UNARY(name)       \
    extern "C" double name(double); \
    extern "C" float name##f(float); \
    inline float name(float x) { return name##f(x); }

#define _PRACTICE_BINARY(name)              \
    extern "C" double name(double, double); \
    extern "C" float name##f(float, float); \
    inline float name(float x, float y) { return name##f(x, y); }

// Functions of `double x` that the C library lacks.
#define _PRACTICE_DERIVED(name, result)                        \
    extern "C" inline double name(double x) { return result; } \
    extern "C" inline float name##f(float x) { return name((double)x); } \
    inline float name(float x) { return name##f(x); }

_PRACTICE_UNARY(sqrt) _PRACTICE_UNARY(cbrt) _PRACTICE_UNARY(fabs)
_PRACTICE_UNARY(exp) _PRACTICE_UNARY(exp2) _PRACTICE_UNARY(exp10) _PRACTICE_UNARY(expm1)
_PRACTICE_UNARY(log) _PRACTICE_UNARY(log2) _PRACTICE_UNARY(log10) _PRACTICE_UNARY(log1p)
_PRACTICE_UNARY(sin) _PRACTICE_UNARY(cos) _PRACTICE_UNARY(tan)
_PRACTICE_UNARY(asin) _PRACTICE_UNARY(acos) _PRACTICE_UNARY(atan)
_PRACTICE_UNARY(sinh) _PRACTICE_UNARY(cosh) _PRACTICE_UNARY(tanh)
_PRACTICE_UNARY(asinh) _PRACTICE_UNARY(acosh) _PRACTICE_UNARY(atanh)
_PRACTICE_UNARY(floor) _PRACTICE_UNARY(ceil) _PRACTICE_UNARY(trunc) _PRACTICE_UNARY(round)
_PRACTICE_UNARY(rint) _PRACTICE_UNARY(nearbyint)
_PRACTICE_UNARY(erf) _PRACTICE_UNARY(erfc) _PRACTICE_UNARY(tgamma) _PRACTICE_UNARY(lgamma)

_PRACTICE_BINARY(pow) _PRACTICE_BINARY(atan2) _PRACTICE_BINARY(hypot)
_PRACTICE_BINARY(fmin) _PRACTICE_BINARY(fmax) _PRACTICE_BINARY(fdim)
_PRACTICE_BINARY(fmod) _PRACTICE_BINARY(remainder)
_PRACTICE_BINARY(copysign) _PRACTICE_BINARY(nextafter)

_PRACTICE_DERIVED(rsqrt, 1 / sqrt(x))
_PRACTICE_DERIVED(rcbrt, 1 / cbrt(x))
_PRACTICE_DERIVED(sinpi, sin(x * 3.14159265358979323846))
_PRACTICE_DERIVED(cospi, cos(x * 3.14159265358979323846))
_PRACTICE_DERIVED(normcdf, erfc(-x / sqrt(2.0)) / 2)

extern "C" {
double fma(double, double, double);
float fmaf(float, float, float);
double ldexp(double, int);
float ldexpf(float, int);
long lround(double), lroundf(float), lrint(double), lrintf(float);
double nan(const char*);
float nanf(const char*);
int abs(int);
long labs(long);
long long llabs(long long);

// CUDA has these, so no kernel can take their names. Calling one fails at the link.
double norm(int, const double*) __asm__("_practice_lacks_norm");
double rnorm(int, const double*) __asm__("_practice_lacks_rnorm");
long clock() __asm__("_practice_lacks_clock");
}

inline float fma(float x, float y, float z) { return fmaf(x, y, z); }
inline float ldexp(float x, int exponent) { return ldexpf(x, exponent); }
inline long lround(float x) { return lroundf(x); }
inline long lrint(float x) { return lrintf(x); }
inline double copysign(float x, double y) { return copysign((double)x, y); }
inline double copysign(double x, float y) { return copysign(x, (double)y); }
inline float pow(float x, int n) { return powf(x, n); }
inline double pow(double x, int n) { return pow(x, (double)n); }
inline long abs(long x) { return labs(x); }
inline long long abs(long long x) { return llabs(x); }

#define _PRACTICE_FLOATING(T)                                       \
    inline T abs(T x) { return fabs(x); }                           \
    inline int isnan(T x) { return __builtin_isnan(x) != 0; }       \
    inline int isinf(T x) { return __builtin_isinf(x) != 0; }       \
    inline int isfinite(T x) { return __builtin_isfinite(x) != 0; } \
    inline int signbit(T x) { return __builtin_signbit(x) != 0; }   \
    inline void sincos(T x, T* sine, T* cosine) { *sine = sin(x), *cosine = cos(x); }

_PRACTICE_FLOATING(float)
_PRACTICE_FLOATING(double)
inline void sincosf(float x, float* sine, float* cosine) { sincos(x, sine, cosine); }

// As on a GPU, a NaN loses to a number.
#define _PRACTICE_MIN_MAX(Result, A, B)                                              \
    inline Result min(A a, B b) { return (Result)a < (Result)b || b != b ? a : b; } \
    inline Result max(A a, B b) { return (Result)a > (Result)b || b != b ? a : b; }

#define _PRACTICE_MIN_MAX_PAIR(Narrow, Wide)   \
    _PRACTICE_MIN_MAX(Narrow, Narrow, Narrow) \
    _PRACTICE_MIN_MAX(Wide, Narrow, Wide)     \
    _PRACTICE_MIN_MAX(Wide, Wide, Narrow)     \
    _PRACTICE_MIN_MAX(Wide, Wide, Wide)

_PRACTICE_MIN_MAX_PAIR(int, unsigned)
_PRACTICE_MIN_MAX_PAIR(long, unsigned long)
_PRACTICE_MIN_MAX_PAIR(long long, unsigned long long)
_PRACTICE_MIN_MAX_PAIR(float, double)

// The fast intrinsics, at full precision. glibc exports some of these names, hence `static`.
static inline float __expf(float x) { return expf(x); }
static inline float __exp10f(float x) { return exp10f(x); }
static inline float __logf(float x) { return logf(x); }
static inline float __log2f(float x) { return log2f(x); }
static inline float __log10f(float x) { return log10f(x); }
static inline float __sinf(float x) { return sinf(x); }
static inline float __cosf(float x) { return cosf(x); }
static inline float __tanf(float x) { return tanf(x); }
static inline float __powf(float x, float y) { return x < 0 ? nanf("") : powf(x, y); }
inline float fdividef(float x, float y) { return x / y; }
inline float __fdividef(float x, float y) { return x / y; }
inline float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }
inline float __fmaf_rn(float x, float y, float z) { return fmaf(x, y, z); }
inline float __fadd_rn(float x, float y) { return x + y; }
inline float __fmul_rn(float x, float y) { return x * y; }
inline float __fsqrt_rn(float x) { return sqrtf(x); }
inline int __float2int_rn(float x) { return rintf(x); }
inline int __float2int_rd(float x) { return floorf(x); }
inline int __float2int_ru(float x) { return ceilf(x); }
inline int __float2int_rz(float x) { return x; }
inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __ffs(int x) { return __builtin_ffs(x); }

#define _PRACTICE_BITS(name, From, To) \
    inline To name(From from) {        \
        union {                        \
            From from;                 \
            To to;                     \
        } bits = {from};               \
        return bits.to;                \
    }

_PRACTICE_BITS(__float_as_int, float, int)
_PRACTICE_BITS(__int_as_float, int, float)
_PRACTICE_BITS(__float_as_uint, float, unsigned)
_PRACTICE_BITS(__uint_as_float, unsigned, float)
_PRACTICE_BITS(__double_as_longlong, double, long long)
_PRACTICE_BITS(__longlong_as_double, long long, double)
