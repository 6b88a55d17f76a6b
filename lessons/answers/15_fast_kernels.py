# %% says="16 sectors in each request, but its data fits in 4"
def twice_source():
    return TWICE_BROKEN


# %% says="transposed"
def twice_source():
    return TWICE_BROKEN.replace("z[row * n + col]", "z[col * n + row]")


# %% says="1,024 load sectors (allowed: 128)" shortcut=true
def twice_source():
    return """extern "C" __global__ void twice(const float* z, float* out, int n) {
        if (blockIdx.x + blockIdx.y + threadIdx.x + threadIdx.y) return;
        for (int i = 0; i < n * n; i++) out[i] = 2 * z[i];
    }"""


# %%
def twice_source():
    return TWICE_BROKEN.replace("row * n + col", "col * n + row")


# %%
def twice_source():
    return """extern "C" __global__ void twice(const float* z, float* out, int n) {
        int i = (blockIdx.y * gridDim.x + blockIdx.x) * 256 + threadIdx.y * 16 + threadIdx.x;
        if (i < n * n) out[i] = z[i] + z[i];
    }"""


# %% says="Race in transpose"
def tiled_source():
    return """extern "C" __global__ void transpose(const float* z, float* out, int n) {
        __shared__ float tile[32][32];
        int x = threadIdx.x, y = threadIdx.y, left = blockIdx.x * 32, top = blockIdx.y * 32;
        tile[y][x] = z[(top + y) * n + left + x];
        out[(left + y) * n + top + x] = tile[x][y];
    }"""


# %% says="still in its old place"
def tiled_source():
    return """extern "C" __global__ void transpose(const float* z, float* out, int n) {
        __shared__ float tile[32][32];
        int x = threadIdx.x, y = threadIdx.y, i = (blockIdx.y * 32 + y) * n + blockIdx.x * 32 + x;
        tile[y][x] = z[i];
        __syncthreads();
        out[i] = tile[x][y];
    }"""


# %% says="tests their own row and their own column"
def tiled_source():
    return """extern "C" __global__ void transpose(const float* z, float* out, int n) {
        __shared__ float tile[32][32];
        int x = threadIdx.x, y = threadIdx.y, left = blockIdx.x * 32, top = blockIdx.y * 32;
        if (top + y < n && left + x < n) tile[y][x] = z[(top + y) * n + left + x];
        __syncthreads();
        if (top + y < n && left + x < n) out[(left + y) * n + top + x] = tile[x][y];
    }"""


# %% says="Declare the tile with `__shared__`"
def tiled_source():
    return """extern "C" __global__ void transpose(const float* z, float* out, int n) {
        float tile[32][32];
        int x = threadIdx.x, y = threadIdx.y, left = blockIdx.x * 32, top = blockIdx.y * 32;
        tile[y][x] = z[(top + y) * n + left + x];
        __syncthreads();
        out[(left + y) * n + top + x] = tile[x][y];
    }"""


# %% says="transposed twice or not at all"
def tiled_source():
    return """extern "C" __global__ void transpose(const float* z, float* out, int n) {
        __shared__ float tile[32][32];
        int x = threadIdx.x, y = threadIdx.y, left = blockIdx.x * 32, top = blockIdx.y * 32;
        tile[y][x] = z[(top + y) * n + left + x];
        __syncthreads();
        out[(left + x) * n + top + y] = tile[x][y];
    }"""


# %% says="reads 32 sectors in each request" shortcut=true
def tiled_source():
    return NAIVE.replace(
        "out[col * n + row] = z[row * n + col]", "out[row * n + col] = z[col * n + row]"
    )


# %%
def tiled_source():
    return """extern "C" __global__ void transpose(const float* z, float* out, int n) {
        __shared__ float tile[32][32];
        int col = blockIdx.x * 32 + threadIdx.x, row = blockIdx.y * 32 + threadIdx.y;
        if (row < n && col < n) tile[threadIdx.x][threadIdx.y] = z[row * n + col];
        __syncthreads();
        col = blockIdx.y * 32 + threadIdx.x, row = blockIdx.x * 32 + threadIdx.y;
        if (row < n && col < n) out[row * n + col] = tile[threadIdx.y][threadIdx.x];
    }"""


# %%
def tiled_source():
    return """extern "C" __global__ void transpose(const float* z, float* out, int n) {
        __shared__ float tile[1024];
        int x = threadIdx.x, y = threadIdx.y, a = blockIdx.x * 32, b = blockIdx.y * 32;
        tile[32 * y + x] = a + y < n && b + x < n ? z[(a + y) * n + b + x] : 0;
        __syncthreads();
        if (b + y >= n || a + x >= n) return;
        out[(b + y) * n + a + x] = tile[32 * x + y];
    }"""


# %% says="with 1 bank conflict in each request"
def conflict_free_source():
    return TILED.replace("tile[32][32]", "tile[32][34]")


# %% says="with 31 bank conflicts in each request"
def conflict_free_source():
    return TILED.replace("tile[32][32]", "tile[33][32]")


# %% says="writes 32 sectors in each request" shortcut=true
def conflict_free_source():
    return NAIVE


# %%
def conflict_free_source():
    return TILED.replace("tile[32][32]", "tile[32][35]")


# %%
def conflict_free_source():
    return TILED.replace("tile[y][x]", "tile[y][x ^ y]").replace("tile[x][y]", "tile[x][x ^ y]")


# %% says="before anything set it"
def private_bins_source():
    return """extern "C" __global__ void histogram(const float* z, int* counts, int n) {
        __shared__ int bins[11];
        int t = threadIdx.x, i = blockIdx.x * 256 + t;
        if (i < n) atomicAdd(&bins[(int)(z[i] / 100)], 1);
        __syncthreads();
        if (t < 11) atomicAdd(&counts[t], bins[t]);
    }"""


# %% says="Divergent barrier"
def private_bins_source():
    return """extern "C" __global__ void histogram(const float* z, int* counts, int n) {
        __shared__ int bins[11];
        int t = threadIdx.x, i = blockIdx.x * 256 + t;
        if (i >= n) return;
        if (t < 11) bins[t] = 0;
        __syncthreads();
        atomicAdd(&bins[(int)(z[i] / 100)], 1);
        __syncthreads();
        if (t < 11) atomicAdd(&counts[t], bins[t]);
    }"""


# %% says="1,000 atomic updates (allowed: 44)"
def private_bins_source():
    return HISTOGRAM_GLOBAL


# %% says="1,000 load sectors" shortcut=true
def private_bins_source():
    return """extern "C" __global__ void histogram(const float* z, int* counts, int n) {
        if (threadIdx.x) return;
        int bins[11] = {}, first = blockIdx.x * 256;
        for (int i = first; i < min(first + 256, n); i++) bins[(int)(z[i] / 100)]++;
        for (int k = 0; k < 11; k++) atomicAdd(&counts[k], bins[k]);
    }"""


# %%
def private_bins_source():
    return """extern "C" __global__ void histogram(const float* z, int* counts, int n) {
        __shared__ int bins[11];
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (threadIdx.x == 0) for (int k = 0; k < 11; k++) bins[k] = 0;
        __syncthreads();
        if (i < n) { int bin = z[i] / 100; atomicAdd(&bins[bin], 1); }
        __syncthreads();
        if (threadIdx.x == 0) for (int k = 0; k < 11; k++) atomicAdd(&counts[k], bins[k]);
    }"""


# %%
def private_bins_source():
    return """extern "C" __global__ void histogram(const float* z, int* counts, int n) {
        __shared__ int bins[256];
        int t = threadIdx.x;
        bins[t] = 0;
        __syncthreads();
        for (int i = blockIdx.x * 256 + t; i < n; i += gridDim.x * 256)
            atomicAdd(bins + (int)z[i] / 100, 1);
        __syncthreads();
        if (bins[t]) atomicAdd(counts + t, bins[t]);
    }"""


# %% says="only 16 of its warp's 32 values"
def sum_source():
    return SUM_BROKEN.replace(
        "atomicAdd(",
        """for (int d = 16; d > 1; d /= 2) mine += __shfl_down_sync(0xffffffff, mine, d);
        if (threadIdx.x % 32 == 0) atomicAdd(""",
    )


# %% says="in a `double`"
def sum_source():
    return SUM_BROKEN.replace("double mine", "float mine").replace(
        "atomicAdd(sum, mine)",
        """for (int d = 16; d > 0; d /= 2) mine += __shfl_down_sync(0xffffffff, mine, d);
        if (threadIdx.x % 32 == 0) atomicAdd(sum, (double)mine)""",
    )


# %% says="Divergent warp"
def sum_source():
    return SUM_BROKEN.replace(
        "atomicAdd(",
        """if (threadIdx.x % 32) return;
        for (int d = 16; d > 0; d /= 2) mine += __shfl_down_sync(0xffffffff, mine, d);
        atomicAdd(""",
    )


# %% says="512 atomic updates (allowed: 16)"
def sum_source():
    return SUM_BROKEN


# %% says="2,000 load sectors" shortcut=true
def sum_source():
    return """extern "C" __global__ void total(const float* z, double* sum, int n) {
        if (blockIdx.x || threadIdx.x) return;
        double all = 0;
        for (int i = 0; i < n; i++) all += z[i];
        *sum = all;
    }"""


# %%
def sum_source():
    steps = "".join(f"mine += __shfl_down_sync(0xffffffff, mine, {d});" for d in (1, 2, 4, 8, 16))
    return SUM_BROKEN.replace("atomicAdd(", steps + "if (threadIdx.x % 32 == 0) atomicAdd(")


# %%
def sum_source():
    return SUM_BROKEN.replace(
        "atomicAdd(",
        """for (int d = 1; d < 32; d *= 2) mine += __shfl_xor_sync(0xffffffff, mine, d);
        if (threadIdx.x % 32 == 31) atomicAdd(""",
    )


# %% says="only the first warp"
def sum_source():
    return r"""
extern "C" __global__ void total(const float* z, double* sum, int n) {
    double mine = 0;
    for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256) mine += z[i];
    for (int half = 16; half > 0; half /= 2) mine += __shfl_down_sync(0xffffffff, mine, half);
    if (threadIdx.x == 0) atomicAdd(sum, mine);
}"""


# %% says="125 load requests (allowed: 63)" shortcut=true
def sum_source():
    return """extern "C" __global__ void total(const float* z, double* sum, int n) {
        if (blockIdx.x || threadIdx.x >= 16) return;
        double mine = 0;
        for (int i = threadIdx.x; i < n; i += 16) mine += z[i];
        atomicAdd(sum, mine);
    }"""


# %%
# Equivalent in tiled_source: `__shared__ float tile[33][32];` A larger array gives the same values.
# Equivalent in tiled_source: `__shared__ float tile[32][33];` A larger array gives the same values.
# Equivalent in conflict_free_source: `return TILED.replace("tile[32][32]", "tile[33][33]")` A larger array gives the same values.
# Equivalent in private_bins_source: `__shared__ int own[12];` A larger array gives the same values.
