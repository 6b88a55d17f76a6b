"""One or more valid calls of everything that the practice device lists. `variants` varies them.

`x` and `y` are vectors, `m` and `n` square matrices, `t` has three axes, `i` holds indices,
`b` is a mask for `x`, and `odd` holds NaN and infinities. `spd` is a positive definite matrix,
`image` is a picture, `regions` holds its labels, `ids` lists them, and `cross` is a footprint.
"""

# ruff: noqa: SIM905
# A list of this many short strings would take a line for each.

from practice_gpu._ufuncs import UFUNCS

_INTEGER = ("bitwise_and", "bitwise_or", "bitwise_xor", "invert", "left_shift", "right_shift")
_RARE_UFUNCS = "arcsinh arccosh arctanh signbit copysign fmax fmin".split()
_REDUCTIONS = "sum prod mean std var max min argmax argmin all any"


def _ufunc_example(name):
    inputs = ["i", "j"] if name in _INTEGER else ["x", "y"]
    return f"cp.{name}({', '.join(inputs[: UFUNCS[name].nin])})"


CALLS = [
    *[_ufunc_example(name) for name in UFUNCS if name not in _RARE_UFUNCS],
    *[f"cp.{name}(m)" for name in f"{_REDUCTIONS} amax amin count_nonzero median cumsum".split()],
    *[f"m.{name}(axis=0)" for name in f"{_REDUCTIONS} cumsum".split()],
    *[f"cp.{name}(odd)" for name in "nansum nanmean nanmax nanmin nan_to_num isnan isinf".split()],
    *[f"cp.{name}((2, 3))" for name in ("empty", "zeros", "ones")],
    *[f"cp.{name}_like(m)" for name in ("empty", "zeros", "ones")],
    *[f"cp.fft.{name}(m)" for name in "fft ifft rfft irfft fft2 ifft2 fftshift".split()],
    *[
        f"x {operator} y"
        for operator in ["+", "-", "*", "/", "//", "%", "**", "<", "<=", "==", "!=", ">", ">=", "@"]
    ],
    *[f"i {operator} j" for operator in ["&", "|", "^", "<<", ">>"]],
    *[f"x {operator}= y" for operator in ["+", "-", "*", "/", "**"]],
    *"""
    -x; abs(x); ~i; +x; cp.add(x, y, out=x); cp.add.at(x, i, y); cp.add.reduce(m)
    cp.multiply.reduce(m); cp.add.accumulate(x); cp.sum(m, axis=0, out=cp.zeros(4))
    x + 2; x * 2.5; x > -1; 2**x; x**-1; x // 0; x % 0; x / 2; x += 300; x[1] = 2.5; x[1] = -1
    cp.maximum(x, 0); cp.hypot(x, 2); cp.where(b, x, -1); cp.clip(x, -1, 300); fused_axpy(2.5, x, x)
    cp.array(m); cp.array([x, y]); cp.asarray(m); cp.asnumpy(m); cp.ascontiguousarray(m)
    cp.copy(m); cp.from_dlpack(m); cp.get_array_module(x) is cp; cp.ndarray((2, 3))
    cp.full((2, 3), 1.5); cp.full_like(m, 2); cp.eye(3); cp.identity(3); cp.arange(1, 7, 2)
    cp.arange(5); cp.linspace(0, 1, 5); cp.meshgrid(x, y)
    cp.reshape(m, (2, 8)); cp.ravel(m); cp.transpose(t, (1, 0, 2)); cp.swapaxes(t, 0, 1)
    cp.squeeze(t); cp.expand_dims(m, 0); cp.broadcast_to(x, (2, 4)); cp.flip(m); cp.roll(m, 1)
    cp.array_split(x, 3); cp.array_split(m, 2, axis=1)
    cp.roll(m, 1, axis=1); cp.tile(x, 2); cp.repeat(m, 2); cp.concatenate([x, y])
    cp.stack([x, y]); cp.hstack([x, y]); cp.vstack([x, y]); cp.pad(m, 1); cp.pad(m, 1, 'edge')
    cp.pad(m, ((1, 0), (0, 2)), constant_values=3); cp.diff(m); cp.gradient(m); cp.gradient(x, 0.5)
    cp.where(b, x, y); cp.where(b); cp.clip(x, 1, y); cp.round(m); cp.around(m, 1)
    cp.isclose(x, y); cp.allclose(x, x); cp.array_equal(x, x); cp.real(x); cp.imag(x)
    cp.sort(m); cp.argsort(m); cp.nonzero(m); cp.take(m, i); cp.bincount(i); cp.bincount(i, x)
    cp.histogram(m, 3); cp.histogram(m, 4, (0, 8)); cp.histogram(m, edges)
    cp.dot(m, n); cp.dot(x, y); cp.matmul(m, x); cp.matmul(m[None], n); cp.tensordot(m, n, 1)
    cp.outer(x, y); cp.linalg.norm(m); cp.linalg.norm(x); cp.linalg.solve(m, x); cp.linalg.inv(m)
    cp.fft.fftfreq(5); cp.random.seed(1); cp.random.rand(2, 3); cp.random.randn(2)
    cp.random.random(3); cp.random.random_sample(3); cp.random.standard_normal(3)
    cp.random.normal(1, 2, 3); cp.random.uniform(1, 2, 3); cp.random.randint(1, 5, 3)
    cp.random.default_rng(1).random(3); rng.random(3); rng.standard_normal(3)
    rng.uniform(1, 2, 3); rng.integers(1, 5, 3)
    m.get(); x.set(np.ones(4)); x[:1].item(); m.tolist(); m.astype('float32'); m.copy()
    m.fill(2); m.reshape(2, 8); m.transpose(1, 0); m.swapaxes(0, 1); m.ravel(); m.flatten()
    t.squeeze(); m.repeat(2); m.take(i); m.nonzero(); m.conj(); m.clip(1, 3); m.round(1)
    m.dot(n); m.sort(); m.argsort(); m.T; m.real; m.imag; m.flat[1]; len(x); list(x); repr(x)
    m.shape, m.ndim, m.size, m.dtype, m.itemsize, m.nbytes, m.strides, m.base is None
    float(x[0]); int(x[0]); bool(x[0]); np.exp(x); np.sum(m); np.maximum(x, y)
    x[i]; x[b]; x[1]; x[1:3]; m[i, j]; m[b, 1]; m[:, i]; t[1, :, i]; m[None, ..., 1]
    x[1] = 2; x[:] = y; x[i] = y; x[b] = 2; m[1] = x; m[i, j] = x; m[:, b] = 2
    x[i // 2] = i // 2; x[i // 2] += 1; cp.fft.fft2(t.T); cp.fft.ifft2(m.T * 1j)
    fused_axpy(2, x, y); fused_select(x, y); fused_pair(x, y); fused_total(m, x)
    fused_update(x, y); fused_branch(x)
    """.strip()
    .replace("\n    ", "; ")
    .split("; "),
]

_FILTERS = "uniform_filter minimum_filter maximum_filter median_filter"
_GREY = "grey_erosion grey_dilation grey_opening grey_closing"
_BINARY = "binary_erosion binary_dilation binary_opening binary_closing"
_MEASUREMENTS = "sum_labels sum mean variance standard_deviation center_of_mass minimum maximum"
_TRANSFORMS = "fftn ifftn rfft2 rfftn ifftshift"
_DECOMPOSITIONS = "qr svd eigh eigvalsh det slogdet pinv matrix_rank"

# The functions that are declared in a table. Each must be accepted as it stands here.
DECLARED = [
    *[f"ndimage.{name}(image, 3)" for name in f"{_FILTERS} {_GREY}".split()],
    *[f"ndimage.{name}(image, footprint=cross)" for name in _FILTERS.split()[1:]],
    *[f"ndimage.{name}(regions > 0)" for name in f"{_BINARY} binary_fill_holes label".split()],
    *[f"ndimage.{name}(regions, cross)" for name in ("binary_opening", "label")],
    *[f"ndimage.{name}(image, regions, ids)" for name in _MEASUREMENTS.split()],
    *[f"ndimage.{name}(image)" for name in ("sobel", "prewitt", "laplace", "mean", "sum")],
    *[f"cp.fft.{name}(m)" for name in _TRANSFORMS.split()],
    *[f"cp.linalg.{name}(m)" for name in _DECOMPOSITIONS.split()],
    *[f"cp.{name}(odd[:2])" for name in "nanvar nanstd nanargmax nanargmin".split()],
    *[f"cp.{name}(i, j[:2])" for name in "isin union1d intersect1d setdiff1d".split()],
    *[f"cp.{name}(m)" for name in "ptp average cov corrcoef cumprod unique argwhere".split()],
    *[f"cp.{name}(m)" for name in "flatnonzero diag diagonal trace triu tril angle".split()],
    *[f"cp.{name}(m)" for name in "rot90 fliplr flipud ndim shape iscomplexobj".split()],
    *[f"cp.{name}(m, 2)" for name in ("split", "hsplit", "vsplit")],
    *"""
    cp.percentile(m, 30); cp.percentile(m, [25, 75], axis=0); cp.quantile(m, 0.5)
    cp.quantile(m, x / 4); cp.average(m, 0, x); cp.cov(x, y); cp.corrcoef(x, y)
    cp.histogram2d(x, y, 3); cp.histogram2d(x, y, 3, [[0, 4], [0, 4]])
    cp.unique(i // 2, True, True, True); cp.searchsorted(edges, x); cp.digitize(x, edges)
    cp.interp(x, edges[1:], y); cp.argpartition(x, 1); cp.take_along_axis(m, i[None], 0)
    cp.unravel_index(i, (2, 2)); cp.convolve(edges, x); cp.correlate(edges, x)
    cp.trapezoid(y, x); cp.trapezoid(m)
    cp.hanning(5); cp.hamming(5); cp.polyval(y, x)
    cp.polyfit(x, y, 1); cp.einsum('ij,jk->ik', m, n); cp.einsum('ij,ij->i', m, n)
    cp.einsum('ii', m); cp.diag(x); cp.fill_diagonal(m, 2); cp.kron(m, n)
    cp.vdot(x, y); cp.cross(x[:3], y[:3]); cp.moveaxis(t, 0, -1); cp.split(x, [1, 3])
    cp.atleast_1d(x); cp.atleast_2d(x); cp.append(x, y); cp.column_stack([x, y]); cp.dstack([m, n])
    cp.indices((2, 3)); cp.mgrid[0:2, 0:3]; cp.ogrid[:2, :3]; cp.result_type(x, i)
    cp.asanyarray(x); m.cumprod(); m.diagonal(); m.ptp(); m.trace(); edges.searchsorted(x)
    cp.linalg.cholesky(spd); cp.linalg.lstsq(m[:, :2], x); cp.linalg.svd(m[:, :2], False)
    cp.fft.irfft2(m * 1j); cp.fft.irfftn(m * 1j, (4, 6)); cp.fft.fftn(t); cp.fft.rfftfreq(5)
    cp.random.choice(x, 3); cp.random.choice(5, 3, False); cp.random.choice(4, 3, p=x / 7.5)
    cp.random.permutation(x); cp.random.permutation(4); cp.random.shuffle(x)
    cp.random.RandomState(1).rand(2); cp.lib.stride_tricks.sliding_window_view(x, 2)
    cp.testing.assert_allclose(x, x); cp.testing.assert_array_equal(x, x)
    cp.testing.assert_array_almost_equal(x, x); cp.testing.assert_array_less(x, x + 1)
    ndimage.gaussian_filter(image, 1); ndimage.gaussian_filter1d(image, 1)
    ndimage.gaussian_laplace(image, 1); ndimage.gaussian_gradient_magnitude(image, 1)
    ndimage.uniform_filter1d(image, 3); ndimage.convolve(image, m); ndimage.correlate(image, m)
    ndimage.convolve1d(image, x); ndimage.correlate1d(image, x); ndimage.find_objects(regions)
    ndimage.generate_binary_structure(2, 1)
    ndimage.binary_dilation(regions, None, 9, brute_force=True)
    ndimage.binary_closing(regions, cross, 2, brute_force=True); ndimage.maximum(image, regions)
    cp.triu_indices(4); cp.tril_indices(4); cp.logspace(0, 2, 5)
    """.strip()
    .replace("\n    ", "; ")
    .split("; "),
]

_SPECIAL = "erf erfc expit logit ndtr j0 j1 i0 i1 gamma gammaln digamma erfinv ndtri softmax"
_ALL_TRANSFORMS = "fft ifft rfft irfft fft2 ifft2 rfft2 irfft2 fftn ifftn rfftn irfftn"

# The lessons use none of these, and CuPy needs minutes to compile their kernels. So they are
# compared with CuPy only in the run of every variant. Each must be accepted as it stands here.
RARE = [
    *map(_ufunc_example, _RARE_UFUNCS),
    *[f"special.{name}(x / 4)" for name in f"{_SPECIAL} logsumexp".split()],
    *[f"fft.{name}(m)" for name in f"{_ALL_TRANSFORMS} fftshift ifftshift".split()],
    *[f"signal.{name}(wave, x)" for name in "convolve correlate fftconvolve oaconvolve".split()],
    *[f"signal.{name}(image, m, 'same')" for name in ("convolve2d", "correlate2d")],
    *[f"signal.{name}(wave)" for name in ("medfilt", "detrend", "hilbert")],
    *[f"cp.{name}(odd[:2])" for name in "nanmedian nancumsum nancumprod nanprod".split()],
    *[f"cp.{name}(m)" for name in "asfortranarray sinc unwrap atleast_3d size isrealobj".split()],
    *[
        f"cp.fft.{name}(cp.stack([m, n, m]), {s}, {axes})"
        for name in ("fftn", "rfftn")
        for s, axes in [(None, (0, 1)), ((3, 5), (2, 0)), ((5, 2), (2, 1)), ((6,), (1,))]
    ],
    *"""
    fft.fftfreq(5); fft.rfftfreq(5); fft.next_fast_len(121); cp.fft.irfftn(m * 1j, (3, 5), (1, 0))
    signal.butter(2, 0.3); signal.butter(4, [5, 9], 'band', output='sos', fs=50)
    signal.lfilter(x, y[::-1], wave); signal.sosfilt(sos, wave); signal.sosfiltfilt(sos, wave)
    signal.welch(wave, 10, nperseg=16); signal.spectrogram(wave, 10, nperseg=16)
    cp.inner(x, y); cp.inner(m, n); cp.compress(b, x); m.compress(b, 1); cp.blackman(5)
    cp.can_cast(x, 'f'); cp.copyto(x, y); cp.broadcast_arrays(x, m); cp.linalg.matrix_power(m, 3)
    cp.lib.stride_tricks.as_strided(m, (3, 2), (8, 16)); m.mT; m.conjugate(); m.view()
    m.view('int64'); m.real = x; cp.linalg.solve(cp.stack([m, spd]), cp.stack([n, n]))
    cp.random.lognormal(0, 1, 4); cp.random.exponential(2, 3); cp.random.poisson(2, 3)
    cp.concatenate([x] * 12); cp.hstack([x, y[:2]] * 5); cp.vstack([x] * 9); cp.stack([x] * 9, 1)
    cp.column_stack([x] * 9); cp.dstack([m] * 9); cp.array([x] * 9); cp.array([x[0]] * 9)
    cp.where(b.view(type=Field), x, y); x.view(type=Field).round(); x.view(type=Field).copy()
    ndimage.label(regions, output=image); ndimage.center_of_mass(image, regions * 1.0, ids)
    ndimage.maximum(wave, cp.arange(40), cp.arange(1, 40))
    ndimage.minimum(wave, cp.arange(40), cp.arange(12)); cp.linalg.svd(regions.astype('uint8'))[1]
    """.strip()
    .replace("\n    ", "; ")
    .split("; "),
]

# Defined afresh for each call, since a fused function remembers its traces.
FUSED = """
@cp.fuse
def fused_axpy(a, x, y):
    return a * x + y

@cp.fuse()
def fused_select(x, y):
    return cp.where(x > y, cp.sqrt(x) / 2, cp.clip(y, 1, 2.5)).astype('float32')

@cp.fuse(kernel_name='pair')
def fused_pair(x, y):
    return x + 1.5, -x * y

@cp.fuse
def fused_total(m, x):
    return cp.sum(m * x, axis=0) * 2

@cp.fuse
def fused_update(x, y):
    x += y

@cp.fuse
def fused_branch(x):
    return x if x > 0 else -x
"""
