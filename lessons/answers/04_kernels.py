# %% says="negative depth"
def depth_kernel():
    return cp.ElementwiseKernel("T z, T level", "T d", "d = level - z;", "water")


# %% says="never set"
def depth_kernel():
    return cp.ElementwiseKernel("T z, T level", "T d", "if (z < level) d = level - z;", "water")


# %% says="TypeError"
def depth_kernel():
    return cp.ElementwiseKernel(
        "float32 z, float32 w", "float32 d", "d = z < w ? w - z : 0;", "water"
    )


# %% says="return the kernel itself" shortcut=true
def depth_kernel():
    return lambda z, level: cp.maximum(level - z, 0)


# %%
def depth_kernel():
    return cp.ElementwiseKernel("T z, T w", "T d", "d = 0; if (z < w) d = w - z;", "water")


# %%
def depth_kernel():
    return cp.ElementwiseKernel("T z, T w", "T d", "d = max(w - z, (T)0);", "water")


# %% says="read x[8], but x has 8 elements"
def reverse_body():
    return "int i = threadIdx.x; y[i] = x[n - i];"


# %% says="plain copy"
def reverse_body():
    return "int i = n - 1 - threadIdx.x; y[i] = x[i];"


# %% says="one thread writes 8 elements" shortcut=true
def reverse_body():
    return "for (int i = 0; i < n; i++) y[i] = x[n - 1 - i];"


# %%
def reverse_body():
    return "y[n - 1 - threadIdx.x] = x[threadIdx.x];"


# %%
def reverse_body():
    return "int i = threadIdx.x, j = blockDim.x - i - 1; float v = x[j]; y[i] = v;"


# %% says="Out of bounds"
def every_second_body():
    return "int i = threadIdx.x; y[i] = x[2 * i];"


# %% says="[5] was never set"
def every_second_body():
    return "int i = threadIdx.x; if (i < n - 1) y[i] = x[2 * i];"


# %% says="one thread writes 6 elements" shortcut=true
def every_second_body():
    return "if (threadIdx.x == 0) for (int i = 0; i < n; i++) y[i] = x[2 * i];"


# %%
def every_second_body():
    return "int i = threadIdx.x; if (i >= n) return; y[i] = x[i + i];"


# %%
def every_second_body():
    return "int k = 2 * threadIdx.x; if (k < 2 * n) { y[k / 2] = x[k]; }"


# %% says="[4] was never set"
def repeat_body():
    return "int i = threadIdx.x; if (i < n) y[i] = x[i / 2];"


# %% says="Out of bounds"
def repeat_body():
    return "int i = blockIdx.x * blockDim.x + threadIdx.x; y[i] = x[i / 2];"


# %% says="[3] was never set" shortcut=true
def repeat_body():
    return "int i = blockIdx.x * 4 + threadIdx.x; if (i < n) y[i] = x[i / 2];"


# %%
def repeat_body():
    return "int i = threadIdx.x + blockDim.x * blockIdx.x; if (i >= n) return; y[i] = x[i >> 1];"


# %%
def repeat_body():
    return "int i = threadIdx.x * gridDim.x + blockIdx.x; if (i < n) y[i] = x[i / 2];"


# %% says="read x[10], but x has 10 elements"
def rise_body():
    return "int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) y[i] = x[i + 1] - x[i];"


# %% says="wrote y[10]"
def rise_body():
    return "int i = blockIdx.x * blockDim.x + threadIdx.x; y[i] = i < n - 1 ? x[i + 1] - x[i] : 0;"


# %% says="[9] was never set" shortcut=true
def rise_body():
    return "int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n - 1) y[i] = x[i + 1] - x[i];"


# %%
def rise_body():
    return """int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n - 1) { y[i] = x[i + 1] - x[i]; } else if (i == n - 1) { y[i] = 0; }"""


# %%
def rise_body():
    return """int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) y[i] = x[min(i + 1, n - 1)] - x[i];"""


# %% says="rows are reversed"
def mirror_body():
    return """int c = blockIdx.x * blockDim.x + threadIdx.x, r = blockIdx.y * blockDim.y + threadIdx.y;
        if (r < rows && c < cols) out[r * cols + c] = z[(rows - 1 - r) * cols + c];"""


# %% says="never set"
def mirror_body():
    return """int r = blockIdx.x * blockDim.x + threadIdx.x, c = blockIdx.y * blockDim.y + threadIdx.y;
        if (r < rows && c < cols) out[r * cols + c] = z[r * cols + cols - 1 - c];"""


# %% says="one thread writes 7 elements" shortcut=true
def mirror_body():
    return """int r = blockIdx.y * blockDim.y + threadIdx.y;
        if (r < rows) for (int c = 0; c < cols; c++) out[r * cols + c] = z[r * cols + cols - 1 - c];"""


# %%
def mirror_body():
    return """int c = blockIdx.x * blockDim.x + threadIdx.x, r = blockIdx.y * blockDim.y + threadIdx.y;
        if (r >= rows || c >= cols) return;
        out[(r + 1) * cols - 1 - c] = z[r * cols + c];"""


# %%
def mirror_body():
    return """int c = blockIdx.x * blockDim.x + threadIdx.x, r = blockIdx.y * blockDim.y + threadIdx.y;
        int start = r * cols;
        if (r < rows) { if (c < cols) { out[start + c] = z[start + cols - c - 1]; } }"""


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


# %% says="first or last column" shortcut=true
def bump_source():
    return """extern "C" __global__ void bump(const float* z, float* out, int rows, int cols) {
        int i = (blockIdx.y * blockDim.y + threadIdx.y) * cols + blockIdx.x * blockDim.x + threadIdx.x;
        if (i >= cols && i < (rows - 1) * cols)
            out[i] = z[i] - (z[i - 1] + z[i + 1] + z[i - cols] + z[i + cols]) / 4;
    }"""


# %%
def bump_source():
    return """extern "C" __global__ void bump(const float* z, float* out, int rows, int cols) {
        int c = blockIdx.x * blockDim.x + threadIdx.x, r = blockIdx.y * blockDim.y + threadIdx.y;
        int i = r * cols + c;
        if (r > 0 && c > 0 && r < rows - 1 && c < cols - 1)
            out[i] = z[i] - 0.25 * (z[i - 1] + z[i + 1] + z[i - cols] + z[i + cols]);
    }"""


# %%
def bump_source():
    return """extern "C" __global__ void bump(const float* z, float* out, int rows, int cols) {
        int c = blockIdx.x * blockDim.x + threadIdx.x + 1, r = blockIdx.y * blockDim.y + threadIdx.y + 1;
        if (r > rows - 2 || c > cols - 2) return;
        float around = z[r * cols + c - 1] + z[r * cols + c + 1];
        around += z[(r - 1) * cols + c] + z[(r + 1) * cols + c];
        out[r * cols + c] = z[r * cols + c] - around / 4;
    }"""


# %% says="Race in histogram"
def histogram_source():
    return HISTOGRAM.replace("counts[bin] += 1;", "counts[bin]++;")


# %% says="Race in histogram"
def histogram_source():
    return HISTOGRAM.replace("counts[bin] += 1;", "atomicExch(&counts[bin], counts[bin] + 1);")


# %% says="Race in histogram"
def histogram_source():
    return HISTOGRAM.replace("counts[bin] += 1;", "counts[bin] = atomicAdd(&counts[bin], 1);")


# %% says="one thread writes" shortcut=true
def histogram_source():
    alone = "if (i == 0) for (int k = 0; k < n; k++) counts[(int)(z[k] / 100)] += 1;"
    return HISTOGRAM.replace("counts[bin] += 1;", alone)


# %%
def histogram_source():
    return HISTOGRAM.replace("counts[bin] += 1;", "atomicAdd(counts + bin, 1);")


# %%
def histogram_source():
    return """extern "C" __global__ void histogram(const float* z, int* counts, int n) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) atomicAdd(&counts[(int)z[i] / 100], 1);
    }"""


# %% says="float64"
def scale(x, factor):
    return scale_broken(x, cp.float32(factor))


# %% says="strided"
def scale(x, factor):
    return scale_broken(cp.asarray(x, dtype=cp.float32), cp.float32(factor))


# %% says="`scale_kernel` was never called" shortcut=true
def scale(x, factor):
    return (x * factor).astype(cp.float32)


# %%
def scale(x, factor):
    return scale_broken(cp.ascontiguousarray(x.astype("float32")), np.float32(factor))


# %%
def scale(x, factor):
    y = cp.array(x, dtype=cp.float32)
    scale_kernel((len(y),), (1,), (y, cp.float32(factor), y, cp.int32(len(y))))
    return y


# %%
# Equivalent in depth_kernel: `"T z, T level", "T depth", "depth = z <= level ? level - z : 0;", "water"` Both branches give 0 at the water level.
# Equivalent in scale: `scale_kernel(((x.size + 256) // 256,), (256,), (x, cp.float32(factor), y, cp.int32(x.size)))` The guard stops the extra threads.
# Equivalent in scale: `scale_kernel(((x.size + 255) // 256,), (257,), (x, cp.float32(factor), y, cp.int32(x.size)))` The guard stops the extra threads.
# Equivalent in scale: `scale_kernel(((x.size + 255) // 256,), (256,), (x, cp.float32(factor), y, x.size))` The kernel reads the low four bytes of a Python int.
