"""Correct kernels. The tests run them as they are, and again with one bug planted."""

SAXPY = """
extern "C" __global__ void saxpy(float a, const float* __restrict__ x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = a * x[i] + y[i];
}
"""

STENCIL = """
extern "C" __global__ void smooth(const float* z, float* out, int rows, int cols) {
    int c = blockIdx.x * blockDim.x + threadIdx.x;
    int r = blockIdx.y * blockDim.y + threadIdx.y;
    if (r >= rows || c >= cols) return;
    float up = z[max(r - 1, 0) * cols + c], down = z[min(r + 1, rows - 1) * cols + c];
    float left = z[r * cols + max(c - 1, 0)], right = z[r * cols + min(c + 1, cols - 1)];
    out[r * cols + c] = 0.25f * (up + down + left + right);
}
"""

HISTOGRAM = """
extern "C" __global__ void histogram(const float* z, int* counts, float width, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) atomicAdd(&counts[(int)(z[i] / width)], 1);
}
"""

SHARED_HISTOGRAM = """
extern "C" __global__ void histogram(const int* bins, unsigned long long* counts, int n) {
    __shared__ int local[16];
    if (threadIdx.x < 16) local[threadIdx.x] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x)
        atomicAdd(&local[bins[i]], 1);
    __syncthreads();
    if (threadIdx.x < 16) atomicAdd(&counts[threadIdx.x], local[threadIdx.x]);
}
"""

TOTAL = """
extern "C" __global__ void total(const float* x, float* result, int n) {
    __shared__ float partial[256];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    partial[t] = i < n ? x[i] : 0.0f;
    __syncthreads();  // loaded
    for (int half = blockDim.x / 2; half > 0; half /= 2) {
        if (t < half) partial[t] += partial[t + half];
        __syncthreads();  // halved
    }
    if (t == 0) atomicAdd(result, partial[0]);
}
"""

DYNAMIC_TOTAL = TOTAL.replace("__shared__ float partial[256]", "extern __shared__ float partial[]")

MATMUL = """
#define TILE 8
extern "C" __global__ void matmul(const float* A, const float* B, float* C, int n) {
    __shared__ float a[TILE][TILE], b[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * TILE + y, col = blockIdx.x * TILE + x;
    float sum = 0;
    for (int start = 0; start < n; start += TILE) {
        a[y][x] = A[row * n + start + x];
        b[y][x] = B[(start + y) * n + col];
        __syncthreads();
        #pragma unroll
        for (int k = 0; k < TILE; k++) sum += a[y][k] * b[k][x];
        __syncthreads();  // used
    }
    C[row * n + col] = sum;
}
"""


def planted(code, right, wrong):
    assert code.count(right) == 1
    return code.replace(right, wrong)


def small(body, before=""):
    """A kernel `k` of one float array, `y`, in which `t` is the thread's number."""
    return f'{before}\nextern "C" __global__ void k(float* y) {{ int t = threadIdx.x;\n{body}\n}}'
