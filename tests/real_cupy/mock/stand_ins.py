"""NumPy in place of the libraries that CuPy calls, each as far down as it can be replaced.

CuPy's own checks, conversions and allocations still run, `default_rng` aside. A library function
that is not here raises AttributeError.
"""

import ctypes
import functools
import math
import sys
from types import ModuleType

import cupy
import cupy.fft._fft
import cupy_backends.cuda.libs
import cupyx
import numpy as np
from cupy._core import _routines_sorting


def _memory(address, shape, dtype, strides=None):
    """Device memory as a NumPy array, with no copy. `strides` counts elements."""
    dtype = np.dtype(dtype)
    size = math.prod(shape) * dtype.itemsize
    if strides is None:
        return np.frombuffer((ctypes.c_char * size).from_address(address), dtype).reshape(shape)
    first = _memory(address, (1,), dtype)
    return np.lib.stride_tricks.as_strided(first, shape, [n * dtype.itemsize for n in strides])


def _contents(array):
    strides = [stride // array.itemsize for stride in array.strides]
    return _memory(array.data.ptr, array.shape, array.dtype, strides)


def _module(name, members):
    module = sys.modules[name] = ModuleType(name)
    vars(module).update(members)
    return module


def _nothing(*_):
    return 0


# cuBLAS: matrix products and transposition

_CUDA_DTYPES = {0: "float32", 1: "float64", 2: "float16", 4: "complex64", 5: "complex128"}


def _matrices(count, rows, columns, is_transposed, address, dtype, leading, stride):
    steps = (leading, 1) if is_transposed else (1, leading)
    return _memory(address, (count, rows, columns), _CUDA_DTYPES[dtype], (stride, *steps))


def _gemm_batch(handle, transpose_a, transpose_b, m, n, k, alpha, *rest):
    a, b, c, count = rest[:4], rest[4:8], rest[9:13], rest[13]  # CuPy's alpha is 1, its beta 0
    left, right = _matrices(count, m, k, transpose_a, *a), _matrices(count, k, n, transpose_b, *b)
    with np.errstate(all="ignore"):
        _matrices(count, m, n, False, *c)[...] = left @ right


def _gemm(*arguments):
    head, a, b, beta_and_c = arguments[:7], arguments[7:10], arguments[10:13], arguments[13:17]
    _gemm_batch(*head, *a, 0, *b, 0, *beta_and_c, 0, 1)


def _geam(dtype):
    """CuPy calls this sum of two matrices to transpose one, with alpha 1 and beta 0."""

    def transpose(handle, transpose_a, transpose_b, m, n, alpha, a, lda, beta, b, ldb, c, ldc):
        source = _matrices(1, m, n, transpose_a, a, dtype, lda, 0)
        _matrices(1, m, n, False, c, dtype, ldc, 0)[...] = source

    return transpose


_CUBLAS = {
    "sgeam": _geam(0),
    "dgeam": _geam(1),
    "gemmEx": _gemm,
    "gemmStridedBatchedEx": _gemm_batch,
    "create": lambda: 1,
    "destroy": _nothing,
    **dict.fromkeys(["CUBLAS_GEMM_DEFAULT", "CUBLAS_GEMM_DEFAULT_TENSOR_OP"], 0),
    **{"CUBLAS_COMPUTE_32F": 68, "CUBLAS_COMPUTE_32F_PEDANTIC": 69},
    **{"CUBLAS_COMPUTE_64F": 70, "CUBLAS_COMPUTE_64F_PEDANTIC": 71},
    "CUBLAS_COMPUTE_32F_FAST_TF32": 77,
}

# cuRAND: raw, uniform and normal samples

_generators = []


def _create_generator(method):
    _generators.append(np.random.default_rng())
    return len(_generators) - 1


def _seed(generator, seed):
    _generators[generator] = np.random.default_rng(int(seed))


def _sampler(dtype, draw):
    def generate(generator, address, count, *parameters):
        _memory(address, (count,), dtype)[...] = draw(_generators[generator], count, *parameters)

    return generate


def _uniform(generator, count):
    return 1 - generator.random(count)  # cuRAND leaves out 0 and includes 1


def _normal(generator, count, mean, deviation):
    return generator.normal(mean, deviation, count)


def _lognormal(generator, count, mean, deviation):
    return generator.lognormal(mean, deviation, count)


_CURAND = {
    "createGenerator": _create_generator,
    "destroyGenerator": _nothing,
    "setPseudoRandomGeneratorSeed": _seed,
    "setGeneratorOffset": _nothing,
    "generate": _sampler("uint32", lambda generator, count: generator.integers(2**32, size=count)),
    "generateUniform": _sampler("float32", _uniform),
    "generateUniformDouble": _sampler("float64", _uniform),
    "generateNormal": _sampler("float32", _normal),
    "generateNormalDouble": _sampler("float64", _normal),
    "generateLogNormal": _sampler("float32", _lognormal),
    "generateLogNormalDouble": _sampler("float64", _lognormal),
    "CURAND_RNG_PSEUDO_DEFAULT": 100,
    "CURAND_RNG_PSEUDO_MTGP32": 141,
    "CURAND_RNG_PSEUDO_MT19937": 142,
}


class Generator:
    """`default_rng`'s kernels are linked into the wheel, so its methods use `RandomState`."""

    def __init__(self, seed=None):
        self._state = cupy.random.RandomState(seed)

    def random(self, size=None, dtype=np.float64, out=None):
        assert out is None, "the mock has no `out`"
        return self._state.random_sample(size, dtype)

    def standard_normal(self, size=None, dtype=np.float64, out=None):
        assert out is None, "the mock has no `out`"
        return self._state.standard_normal(size, dtype)

    def uniform(self, low=0.0, high=1.0, size=None, dtype=np.float64):
        return self._state.uniform(low, high, size, dtype)

    def integers(self, low, high=None, size=None, dtype=np.int64, endpoint=False):
        low, high = (0, low) if high is None else (low, high)
        return self._state.randint(int(low), int(high) + bool(endpoint), size, dtype)


# cuFFT: a transform along one axis or several

_CUFFT = {"CUFFT_FORWARD": -1, "CUFFT_INVERSE": 1, "get_current_plan": lambda: None}
_CUFFT |= {name: type(name, (), {}) for name in ("Plan1d", "PlanNd")}


def _transform(a, direction, value_type, norm, axis, overwrite_x, out_size=None, **_):
    forward = direction == _CUFFT["CUFFT_FORWARD"]
    complex_to_complex = np.fft.fft if forward else np.fft.ifft
    function = {"C2C": complex_to_complex, "R2C": np.fft.rfft, "C2R": np.fft.irfft}[value_type]
    values = function(_contents(a), out_size, axis, norm)
    result = cupy.empty(values.shape, values.dtype)
    _contents(result)[...] = values
    return result


def _transform_axes(a, direction, value_type, norm, axes, out_size=None, **_):
    complex_to_complex = np.fft.fftn if direction == _CUFFT["CUFFT_FORWARD"] else np.fft.ifftn
    function = {"C2C": complex_to_complex, "R2C": np.fft.rfftn, "C2R": np.fft.irfftn}[value_type]
    shape = [*(a.shape[axis] for axis in axes[:-1]), out_size] if value_type == "C2R" else None
    values = function(_contents(a), shape, axes, norm)
    # cuFFT keeps the order of its input, C or Fortran.
    result = cupy.empty(values.shape, values.dtype, "C" if a.flags.c_contiguous else "F")
    _contents(result)[...] = values
    return result


# cuSOLVER: one real matrix, in Fortran order, solved or decomposed in place


def _solve(a, b):
    try:
        _contents(b)[...] = np.linalg.solve(_contents(a), _contents(b))
    except np.linalg.LinAlgError:
        _contents(b)[...] = np.nan


def _matrix(dtype, rows, columns, address, leading):
    return _memory(address, (rows, columns), dtype, (1, leading))


def _potrf(dtype, handle, uplo, n, address, lda, *_):
    a = _matrix(dtype, n, n, address, lda)
    try:
        a[...] = np.linalg.cholesky(a, upper=True)
    except np.linalg.LinAlgError:
        a[...] = np.nan


def _geqrf(dtype, handle, m, n, address, lda, tau, *_):
    a = _matrix(dtype, m, n, address, lda)
    reflectors, scales = np.linalg.qr(a, "raw")
    a[...], _memory(tau, scales.shape, dtype)[...] = reflectors.T, scales


def _orgqr(dtype, handle, m, n, k, address, lda, tau, *_):
    a, q = _matrix(dtype, m, n, address, lda), np.eye(m)
    for v, scale in zip((np.tril(a, -1) + np.eye(m, n)).T, _memory(tau, (k,), dtype), strict=False):
        q -= scale * np.outer(q @ v, v)
    a[...] = q[:, :n]


def _gesvd(dtype, handle, job_u, job_vt, m, n, address, lda, s, u, ldu, vt, ldvt, *_):
    a = _matrix(dtype, m, n, address, lda)
    left, _memory(s, (n,), dtype)[...], right = np.linalg.svd(a, chr(job_u) == "A")
    for job, values, *place in [(job_u, left, u, ldu), (job_vt, right, vt, ldvt)]:
        if chr(job) != "N":
            _matrix(dtype, *values.shape, *((address, lda) if chr(job) == "O" else place))[:] = (
                values
            )


def _syevd(handle, parameters, job, uplo, n, kind, address, lda, _, w, *rest):
    a = _matrix(_CUDA_DTYPES[kind], n, n, address, lda)
    _memory(w, (n,), a.dtype)[...], a[...] = np.linalg.eigh(a, "LU"[uplo])


def _getrf(dtype, handle, n, addresses, lda, pivots, info, count):
    """cuBLAS's LU factorisation, which `det` uses."""
    from scipy.linalg import get_lapack_funcs

    for index, address in enumerate(_memory(addresses, (count,), np.uintp).tolist()):
        a = _matrix(dtype, n, n, address, lda)
        a[...], rows, _memory(info, (count,), "i")[index] = get_lapack_funcs("getrf", [a])(a)
        _memory(pivots, (count, n), "i")[index] = rows + 1


_CUSOLVER = {
    "create": lambda: 1,
    **dict.fromkeys(["destroy", "createParams", "destroyParams"], _nothing),
    **{"CUSOLVER_EIG_MODE_NOVECTOR": 0, "CUSOLVER_EIG_MODE_VECTOR": 1},
    "xsyevd": _syevd,
    "xsyevd_bufferSize": lambda *_: (8, 0),
}
_CUBLAS |= {"CUBLAS_FILL_MODE_LOWER": 0, "CUBLAS_FILL_MODE_UPPER": 1}
for _prefix, _dtype in [("s", "float32"), ("d", "float64")]:
    _CUBLAS[f"{_prefix}getrfBatched"] = functools.partial(_getrf, _dtype)
    for _routine in (_potrf, _geqrf, _orgqr, _gesvd):
        _name = _prefix + _routine.__name__[1:]
        _CUSOLVER |= {_name: functools.partial(_routine, _dtype), f"{_name}_bufferSize": _nothing}


# Thrust: sorting along the last axis


def _sort(dtype, data, keys, shape, descending):
    assert not descending, "the mock sorts in ascending order alone"
    _memory(data, shape, dtype).sort()


def _argsort(dtype, indices, data, keys, shape, descending):
    assert not descending, "the mock sorts in ascending order alone"
    _memory(indices, shape, np.intp)[...] = _memory(data, shape, dtype).argsort(kind="stable")


def _lexsort(dtype, indices, keys, count, length):
    _memory(indices, (length,), np.intp)[...] = np.lexsort(_memory(keys, (count, length), dtype))


def install():
    libraries = cupy_backends.cuda.libs
    libraries.cublas = _module(f"{libraries.__name__}.cublas", _CUBLAS)
    libraries.cusolver = _module(f"{libraries.__name__}.cusolver", _CUSOLVER)
    cupyx.cusolver = _module("cupyx.cusolver", {})
    libraries.curand = _module(f"{libraries.__name__}.curand", _CURAND)
    cupy.random.default_rng = Generator
    cupy.cuda.cufft = _module("cupy.cuda.cufft", _CUFFT)
    cupy.fft._fft._exec_fft = _transform
    cupy.fft._fft._exec_fftn = _transform_axes
    _module("cupy.cublas", {"batched_gesv": None, "get_batched_gesv_limit": _nothing})
    cupyx.lapack = _module("cupyx.lapack", {"gesv": _solve})
    # `cupyx.scipy.signal` imports cuSPARSE, and does not call it.
    libraries.cusparse = _module(f"{libraries.__name__}.cusparse", {})
    # `ndimage.minimum` asks whether CUB is on, as it is on a GPU, only to choose its algorithm.
    cupy._core.get_routine_accelerators = lambda: [cupy._core._accelerator.ACCELERATOR_CUB]
    thrust = _module("mock_thrust", {"sort": _sort, "argsort": _argsort, "lexsort": _lexsort})
    _routines_sorting.thrust = sys.modules["cupy._sorting.sort"].thrust = thrust
