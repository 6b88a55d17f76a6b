# %% says="negative depth"
def depth_kernel():
    return cp.ElementwiseKernel("T z, T level", "T d", "d = level - z;", "water")


# %% says="TypeError"
def depth_kernel():
    return cp.ElementwiseKernel(
        "float32 z, float32 w", "float32 d", "d = z < w ? w - z : 0;", "water"
    )


# %%
def depth_kernel():
    return cp.ElementwiseKernel("T z, T w", "T d", "d = 0; if (z < w) d = w - z;", "water")


# %% says="Out of bounds"
def bump_source():
    return """extern "C" __global__ void bump(const float* z, float* out, int rows, int cols) {
        int i = (blockIdx.y * blockDim.y + threadIdx.y) * cols + blockIdx.x * blockDim.x + threadIdx.x;
        out[i] = z[i] - (z[i - 1] + z[i + 1] + z[i - cols] + z[i + cols]) / 4;
    }"""


# %% says="`1 / 4`"
def bump_source():
    return """extern "C" __global__ void bump(const float* z, float* out, int rows, int cols) {
        int c = blockIdx.x * blockDim.x + threadIdx.x, r = blockIdx.y * blockDim.y + threadIdx.y;
        int i = r * cols + c;
        if (r > 0 && c > 0 && r < rows - 1 && c < cols - 1)
            out[i] = z[i] - 1 / 4 * (z[i - 1] + z[i + 1] + z[i - cols] + z[i + cols]);
    }"""


# %% says="Race in histogram"
def histogram_source():
    return HISTOGRAM.replace("counts[bin] += 1;", "counts[bin]++;")


# %% says="Race in histogram"
def histogram_source():
    return HISTOGRAM.replace("counts[bin] += 1;", "counts[bin] = atomicAdd(&counts[bin], 1);")


# %% says="float64"
def scale(x, factor):
    return scale_broken(x, cp.float32(factor))


# %% says="strided"
def scale(x, factor):
    return scale_broken(cp.asarray(x, dtype=cp.float32), cp.float32(factor))


# %% says="`scale_kernel` was never called"
def scale(x, factor):
    return (x * factor).astype(cp.float32)
