"""Pieces of CUDA C, and ways to write each of them differently.

A piece is `(before, body)`: declarations above the kernel, and statements inside it. The kernel
reads `v` from `y[t]`, runs the body, and stores twice `v`. A body that compiles leaves `v` alone.
"""

import random
import re

import numpy as np

THREADS = 4
THROUGH_S = "s[t] = v; __syncthreads(); v = s[t];"

VALID = [
    ("", f"__shared__ float s[4]; {THROUGH_S}"),
    ("", f"static volatile __shared__ __align__(16) float s[2 == 2 ? 4 : 1]; {THROUGH_S}"),
    ("", f"extern __shared__ float s[]; {THROUGH_S}"),
    ("", f"extern __align__(8) volatile __shared__ float s[]; {THROUGH_S}"),
    ("", "float __shared__ extern a[], b[]; a[t] = v; __syncthreads(); v = b[t];"),
    ("", "extern __shared__ float index[]; index[t] = v; v = index[t];"),
    ("namespace pool { extern __shared__ float s[]; }", f"using pool::s; {THROUGH_S}"),
    (
        "template <class T> __device__ T* pool() { extern __shared__ T raw[]; return raw; }",
        f"float* s = pool<float>(); {THROUGH_S}",
    ),
    (
        "template <bool wide> struct Row { float at[wide ? 8 : 4]; };",
        "__shared__ Row<1 == 2> row; row.at[t] = v; v = row.at[t];",
    ),
    ("", "__shared__ struct { float a; } s[4]; s[t].a = v; v = s[t].a;"),
    (
        "struct Padded { char tag; float value; };",
        "__shared__ Padded s[4]; s[t].tag = 1; s[t].value = v; Padded p = s[t]; v = p.value;",
    ),
    (
        "struct Cell { float x; __device__ Cell() {} };",
        "__shared__ Cell s[4]; s[t].x = v; __syncthreads(); v = s[t].x;",
    ),
    ("__host__ __device__ float same(float x) { return x; }", "v = same(v);"),
    ("[[nodiscard]] __device__ inline __host__ float same(float x) { return x; }", "v = same(v);"),
    ("static __device__ __forceinline__ float same(float x) { return x; }", "v = same(v);"),
    ("__noinline__ float same(float x) { return x; }", "v = same(v);"),
    ("__constant__ float one[2] = {1, 1};", "v *= one[t % 2];"),
    ("template <int n, class T = float> __global__ void other(T* p) { *p = n; }", ""),
    ("typedef void Nothing; __global__ Nothing other(const __grid_constant__ int n) {}", ""),
    ("__global__ auto other() -> void {};", ""),
    ("", 'const char* words = "1 asm __shared__ x = 1; __global__ int"; v *= *words == 49;'),
    ("", 'const char* raw = R"x(" asm )" __host__ )x"; v *= raw[0] == \'"\';'),
    ("", "v *= 1'000 == 1000 && 10000000000000000000 > 1 && '\\e' == 27;"),
    ("union Pair { struct { float a, b; }; double both; };", "Pair p; p.b = v; v = p.b;"),
    ("", "for (int sign : {-1, -1}) v = std::move(v) * std::forward<int>(sign);"),
    ("", "__builtin_assume(t < 4); auto same = [=](auto x) { return x; }; v = same(v);"),
    ("#define ONE 2\n#define ONE 1\n#define FIRST(a, rest...) a", "v *= FIRST(ONE);"),
    ("#warning slow\n#if 1\n#endif done", "#pragma unroll\nfor (int i = 0; i < 2; i++) v = -v;"),
    ("#ifndef __CUDACC__\n#include <math.h>\n#endif", "#if __CUDA_ARCH__ < 600\nv = 0;\n#endif"),
    ("", "#if defined(__GNUC__) || defined(__x86_64__) || !__cpp_lambdas\nv = 0;\n#endif"),
    ("", "v = __shfl_xor_sync(15, __shfl_xor_sync(15, v, 1), 1); __syncwarp(15);"),
    ("", "short k = t; v *= __shfl_sync(15, k, t, 4) == t && __ballot_sync(15, k) == 14;"),
    ("", "const int half = warpSize / 2; v *= half == 16;"),
    ("", "float4 f = make_float4(v, 0, 0, 0); uchar2 c = {1, 2}; v = f.x * c.x;"),
    ('static_assert(alignof(double4) + alignof(short4) + sizeof(int3) == 36, "");', ""),
]

INVALID = [
    ("", "__shared__ float s[4] = {};"),
    ("", "float __shared__ a, b{1};"),
    ("", "__shared__ float s[t];"),
    ("", "float local[t + 1];"),
    ("", "float local[0];"),
    ("__host__ float same(float x) { return x; }", "v = same(v);"),
    ("template <class T> inline T __host__ same(T x) { return x; }", ""),
    ("__global__ static int other() { return 1; }", ""),
    ("void* __global__ other() { return 0; }", ""),
    ("", "auto same = [] __device__ (float x) { return x; };"),
    ("", "v = ({ float w = v; w; });"),
    ("", "v = v ?: v;"),
    ("", "void* p = y; p = p + 1;"),
    ("struct Point { float a, b; };", "Point p = {.a = v, .b = v};"),
    ("", "switch (t) { case 1 ... 3: break; }"),
    ("", "register int r = 0;"),
    ("", "v = fmaxf(v, -__FLT_MAX__);"),
    ("", "v = pow(v, 1.0);"),
    ("", "float2 f = make_float2(v, v); f = f + f;"),
    ("", "float2 f = {v, v}; f = __shfl_sync(15, f, 0);"),
    ("", "v = __shfl_down_sync(v, 1);"),
    *(("", f"v = __shfl{kind}(v, 1);") for kind in ("", "_up", "_down", "_xor")),
    *(("", f"v = {vote}(t);") for vote in ("__ballot", "__any", "__all")),
    ("", "__shared__ float s[warpSize];"),
    ("", "constexpr int half = warpSize / 2;"),
    ("template <int n> __device__ int same() { return n; }", "v = same<warpSize>();"),
    ("struct float3 { float x, y, z; };", ""),
    ("#ifdef __CUDA_ARCH__\n#error for the host only\n#endif", ""),
]

NEEDS_A_GPU = [
    ("", 'asm volatile("membar.gl;");'),
    ("__global__ void __launch_bounds__(64) other() {}", ""),
]

HEADS = [
    'extern "C" __global__ void k(float* y, int n) { BODY }',
    'extern "C" { void __global__ k(float y[], const int n = (1, 2)) { BODY } }',
    '#define KERNEL(name, ...) extern "C" __global__ void name(__VA_ARGS__)\n'
    "KERNEL(k, float* __restrict__ y, int n) { BODY }",
    'extern "C" __global__ void k(float*, int);\n'
    'extern "C" __global__ void /* int */ k(float* y /* , z */, int n) { BODY }',
    'namespace a::b { extern "C" __global__ void k(float* y, int n) { BODY } }',
]


def source(before, body, head=HEADS[0]):
    body = f"int t = threadIdx.x; float v = y[t];\n{body}\ny[t] = 2 * v;"
    return f"{before}\n{head.replace('BODY', body)}\n"


def verdict(cp, code):
    """The name of the error that compiling raises, or None."""
    try:
        cp.RawKernel(code, "k").compile()
    except Exception as error:
        return type(error).__name__
    return None


def doubles(cp, code):
    y = cp.arange(1, THREADS + 1, dtype="float32")
    cp.RawKernel(code, "k")((1,), (THREADS,), (y, np.int32(0)), shared_mem=4 * THREADS)
    return y.tolist() == [2, 4, 6, 8]


def _both(change):
    return lambda before, body: (change(before), change(body))


def _in_macros(before, body):
    if "#" in before + body:
        return before, body
    return f"#define BEFORE {before}\n#define STEP() {body}\nBEFORE", "STEP()"


def _with_aliases(before, body):
    words = ["__shared__", "__global__", "__host__", "__device__", "extern", "asm"]
    aliases = "".join(f"#define my_{n} {word}\n" for n, word in enumerate(words))
    rename = _both(lambda text: re.sub("|".join(words), lambda m: f"my_{words.index(m[0])}", text))
    before, body = rename(before, body)
    return aliases + before, body


def _in_a_template(before, body):
    step = f"template <class V> __device__ void step(V* y, V& v, int t) {{\n{body}\n}}"
    return f"{before}\n{step}", "step(y, v, t);"


DISGUISES = [
    _in_macros,
    _with_aliases,
    _in_a_template,
    _both(lambda text: re.sub(r"(?<=__) ", " /* = asm; { */ ", text)),
    _both(lambda text: re.sub(r"(?<=__) ", " \\\\\n ", text)),
    _both(lambda text: "".join(f"// {line}\n" for line in text.splitlines())),
    _both(lambda text: f"#if 0\n{text}\n#endif"),
    _both(lambda text: f"#if __CUDA_ARCH__ >= 600\n{text}\n#else\n#error old\n#endif"),
    _both(lambda text: f"#ifndef __CUDACC_RTC__\n{text}\n#endif"),
]


def variations(each):
    """`each` sources for every piece: the plain one, and others with a head and a disguise."""
    rng = random.Random(0)
    for piece in [*VALID, *INVALID, *NEEDS_A_GPU]:
        yield source(*piece)
        for disguise in rng.sample(DISGUISES, each - 1):
            yield source(*disguise(*piece), rng.choice(HEADS))
