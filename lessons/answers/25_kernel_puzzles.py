# %% says="negative numbers gives 0"
def pool():
    return """
        if (4 * i >= n) return;
        float best = 0;
        for (int k = 4 * i; k < 4 * i + 4 && k < n; k++) best = max(best, x[k]);
        y[i] = best;
    """


# %% says="but x has 22 elements" shortcut=true
def pool():
    return """
        if (4 * i < n) y[i] = max(max(x[4 * i], x[4 * i + 1]), max(x[4 * i + 2], x[4 * i + 3]));
    """


# %%
def pool():
    return """
        if (i < (n + 3) / 4) {
            y[i] = x[4 * i];
            for (int k = 1; k < 4; k++) if (4 * i + k < n && x[4 * i + k] > y[i]) y[i] = x[4 * i + k];
        }
    """


# %%
def pool():
    return """
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        float best = -1e30f;
        for (int k = 0; k < 4; k++) best = fmaxf(best, x[min(4 * i + k, n - 1)]);
        if (4 * i < n) y[i] = best;
    """


# %% says="same order" shortcut=true
def planes():
    return "if (i < 3 * n) y[i] = x[i];"


# %% says="other way round"
def planes():
    return "if (i < 3 * n) y[i] = x[i % 3 * n + i / 3];"


# %%
def planes():
    return "if (i < 3 * n) y[i] = x[i % n * 3 + i / n];"


# %%
def planes():
    return "if (i < n) for (int c = 0; c < 3; c++) y[c * n + i] = x[3 * i + c];"


# %% says="`1 / 2`"
def energy():
    return """
        float4 p = ((const float4*)x)[min(i, n - 1)];
        if (i < n) y[i] = 1 / 2 * p.x * (p.y * p.y + p.z * p.z + p.w * p.w);
    """


# %% says="last number as the mass"
def energy():
    return """
        float4 p = ((const float4*)x)[min(i, n - 1)];
        if (i < n) y[i] = p.w * (p.x * p.x + p.y * p.y + p.z * p.z) / 2;
    """


# %% says="Out of bounds" shortcut=true
def energy():
    return """
        float4 p = ((const float4*)x)[i];
        y[i] = p.x * (p.y * p.y + p.z * p.z + p.w * p.w) / 2;
    """


# %%
def energy():
    return """
        if (i >= n) return;
        float squares = 0;
        for (int k = 1; k < 4; k++) squares += x[4 * i + k] * x[4 * i + k];
        y[i] = 0.5 * x[4 * i] * squares;
    """


# %%
def energy():
    return """
        const float2* halves = reinterpret_cast<const float2*>(x);
        if (i < n) {
            float2 a = halves[2 * i], b = halves[2 * i + 1];
            y[i] = a.x / 2 * (powf(a.y, 2) + powf(b.x, 2) + powf(b.y, 2));
        }
    """


# %% says="[64] was never set" shortcut=true
def fade_in():
    return "if (i < n) y[i] = x[i] * i / n;"


# %% says="`k / n`"
def fade_in():
    return "for (int k = t; k < n; k += 64) y[k] = x[k] * (k / n);"


# %%
def fade_in():
    return """
        int each = (n + 63) / 64;
        for (int k = t * each; k < min(n, (t + 1) * each); k++) y[k] = (float)k / n * x[k];
    """


# %%
def fade_in():
    return "while (i < n) { y[i] = x[i] * (1.0 * i / n); i += 64; }"


# %% says="Race in puzzle" shortcut=true
def dot():
    return "if (i < n) y[0] += x[i] * w[i];"


# %% says="Divergent warp"
def dot():
    return """
        if (i >= n) return;
        float sum = x[i] * w[i];
        for (int d = 16; d > 0; d /= 2) sum += __shfl_down_sync(0xffffffff, sum, d);
        if (t % 32 == 0) atomicAdd(y, sum);
    """


# %% says="only the first warp"
def dot():
    return """
        float sum = i < n ? x[i] * w[i] : 0;
        for (int d = 16; d > 0; d /= 2) sum += __shfl_down_sync(0xffffffff, sum, d);
        if (t == 0) atomicAdd(y, sum);
    """


# %%
def dot():
    return "if (i < n) atomicAdd(&y[0], x[i] * w[i]);"


# %%
def dot():
    return """
        __shared__ float parts[64];
        parts[t] = i < n ? x[i] * w[i] : 0;
        for (int d = 32; d > 0; d /= 2) { __syncthreads(); if (t < d) parts[t] += parts[t + d]; }
        if (t == 0) atomicAdd(y, parts[0]);
    """


# %% says="negative numbers gives 0"
def warmest():
    return """
        float best = 0;
        for (int k = t; k < m; k += 32) best = max(best, x[blockIdx.x * m + k]);
        for (int d = 16; d > 0; d /= 2) best = max(best, __shfl_down_sync(0xffffffff, best, d));
        if (t == 0) y[blockIdx.x] = best;
    """


# %% says="only the first 32" shortcut=true
def warmest():
    return """
        float best = t < m ? x[blockIdx.x * m + t] : -1000;
        for (int d = 16; d > 0; d /= 2) best = max(best, __shfl_down_sync(0xffffffff, best, d));
        if (t == 0) y[blockIdx.x] = best;
    """


# %%
def warmest():
    return """
        if (i >= n) return;
        float best = x[i * m];
        for (int k = 1; k < m; k++) best = max(best, x[i * m + k]);
        y[i] = best;
    """


# %%
def warmest():
    return """
        __shared__ float lanes[32];
        lanes[t] = -1e9f;
        for (int k = t; k < m; k += 32) lanes[t] = fmaxf(lanes[t], x[blockIdx.x * m + k]);
        __syncwarp();
        if (t) return;
        for (int k = 1; k < 32; k++) lanes[0] = fmaxf(lanes[0], lanes[k]);
        y[blockIdx.x] = lanes[0];
    """


# %% says="several spaces" shortcut=true
def words():
    return """
        if (i == 0) atomicAdd(y, 1);
        if (i < n && x[i] == 32) atomicAdd(y, 1);
    """


# %% says="one word is missing"
def words():
    return "if (i > 0 && i < n && x[i] != 32 && x[i - 1] == 32) atomicAdd(y, 1);"


# %%
def words():
    return "if (i < n && x[i] != ' ' && (i == n - 1 || x[i + 1] == ' ')) atomicAdd(y, 1);"


# %%
def words():
    return """
        unsigned letters = __ballot_sync(0xffffffff, i < n && x[i] != 32);
        if (t % 32 || i >= n) return;
        unsigned before = letters << 1 | (i > 0 && x[i - 1] != 32);
        atomicAdd(y, __popc(letters & ~before));
    """


# %% says="reverse order"
def convolve():
    return """
        if (i >= n) return;
        float sum = 0;
        for (int k = 0; k < 5; k++) {
            int j = i - k + 2;
            if (j >= 0 && j < n) sum += w[k] * x[j];
        }
        y[i] = sum;
    """


# %% says="Read the halo" shortcut=true
def convolve():
    return """
        __shared__ float tile[64];
        tile[t] = i < n ? x[i] : 0;
        __syncthreads();
        float sum = 0;
        for (int k = max(0, 2 - t); k < min(5, 66 - t); k++) sum += w[k] * tile[t + k - 2];
        if (i < n) y[i] = sum;
    """


# %%
def convolve():
    return """
        if (i >= n) return;
        float sum = 0;
        for (int k = 0; k < 5; k++) {
            int j = i + k - 2;
            if (j >= 0 && j < n) sum += w[k] * x[j];
        }
        y[i] = sum;
    """


# %%
def convolve():
    return """
        __shared__ float tile[68];
        tile[t + 2] = i < n ? x[i] : 0;
        if (t < 2) tile[t] = i >= 2 ? x[i - 2] : 0;
        if (t >= 62) tile[t + 4] = i + 2 < n ? x[i + 2] : 0;
        float weight = t % 32 < 5 ? w[t % 32] : 0, sum = 0;
        __syncthreads();
        for (int k = 0; k < 5; k++) sum += __shfl_sync(0xffffffff, weight, k) * tile[t + k];
        if (i < n) y[i] = sum;
    """


# %% says="must come first"
def worst_fall():
    return """
        __shared__ float tile[32][32];
        for (int row = 0; row < 32; row++) tile[row][t] = x[(blockIdx.x * 32 + row) * 32 + t];
        __syncthreads();
        float fall = 0;
        for (int a = 0; a < 32; a++) for (int b = 0; b < 32; b++)
            fall = max(fall, tile[t][a] - tile[t][b]);
        y[i] = fall;
    """


# %% says="load sectors (allowed: 384)" shortcut=true
def worst_fall():
    return """
        float high = x[32 * i], fall = 0;
        for (int day = 1; day < 32; day++) {
            float price = x[32 * i + day];
            high = max(high, price), fall = max(fall, high - price);
        }
        y[i] = fall;
    """


# %%
def worst_fall():
    return """
        __shared__ float tile[32][32];
        for (int row = 0; row < 32; row++) tile[row][t] = x[(blockIdx.x * 32 + row) * 32 + t];
        __syncthreads();
        float fall = 0;
        for (int a = 0; a < 32; a++) for (int b = a; b < 32; b++)
            fall = max(fall, tile[t][a] - tile[t][b]);
        y[i] = fall;
    """


# %%
def worst_fall():
    return """
        for (int row = blockIdx.x * 32; row < blockIdx.x * 32 + 32; row++) {
            float price = x[32 * row + t], high = price;
            for (int d = 1; d < 32; d *= 2) high = max(high, __shfl_up_sync(0xffffffff, high, d));
            float fall = high - price;
            for (int d = 16; d > 0; d /= 2) fall = max(fall, __shfl_down_sync(0xffffffff, fall, d));
            if (t == 0) y[row] = fall;
        }
    """


# %% says="Race in puzzle"
def prefix_sum():
    return """
        __shared__ float sums[256];
        sums[t] = t < n ? x[t] : 0;
        for (int d = 1; d < 256; d *= 2) { __syncthreads(); if (t >= d) sums[t] += sums[t - d]; }
        if (t < n) y[t] = sums[t];
    """


# %% says="starts again in each warp" shortcut=true
def prefix_sum():
    return """
        float sum = t < n ? x[t] : 0;
        for (int d = 1; d < 32; d *= 2) {
            float other = __shfl_up_sync(0xffffffff, sum, d);
            if (t % 32 >= d) sum += other;
        }
        if (t < n) y[t] = sum;
    """


# %%
def prefix_sum():
    return """
        if (t >= n) return;
        float sum = 0;
        for (int k = 0; k <= t; k++) sum += x[k];
        y[t] = sum;
    """


# %%
def prefix_sum():
    return """
        float sum = t < n ? x[t] : 0;
        for (int d = 1; d < 32; d *= 2) {
            float other = __shfl_up_sync(0xffffffff, sum, d);
            if (t % 32 >= d) sum += other;
        }
        __shared__ float totals[8];
        if (t % 32 == 31) totals[t / 32] = sum;
        __syncthreads();
        for (int warp = 0; warp < t / 32; warp++) sum += totals[warp];
        if (t < n) y[t] = sum;
    """


# %% says="finds itself" shortcut=true
def nearest_car():
    return """
        if (i >= n) return;
        float best = 1e9f;
        for (int k = 0; k < n; k++) best = fminf(best, fabsf(x[i] - x[k]));
        y[i] = best;
    """


# %% says="same position"
def nearest_car():
    return """
        if (i >= n) return;
        float best = 1e9f;
        for (int k = 0; k < n; k++) if (x[k] != x[i]) best = fminf(best, fabsf(x[i] - x[k]));
        y[i] = best;
    """


# %%
def nearest_car():
    return """
        if (i >= n) return;
        float best = 1e9f;
        for (int k = 0; k < n; k++) if (k != i) best = fminf(best, fabsf(x[i] - x[k]));
        y[i] = best;
    """


# %%
def nearest_car():
    return """
        float own = x[min(i, n - 1)], best = 1e9f;
        for (int start = 0; start < n; start += 32) {
            float held = x[min(start + t % 32, n - 1)];
            for (int k = 0; k < 32; k++) {
                float other = __shfl_sync(0xffffffff, held, k);
                if (start + k < n && start + k != i) best = min(best, abs(own - other));
            }
        }
        if (i < n) y[i] = best;
    """


# %% says="NaN or infinity" shortcut=true
def softmax():
    return """
        const float* row = x + blockIdx.x * m;
        float top = 0, sum = 0;
        for (int k = 0; k < m; k++) sum += expf(row[k] - top);
        for (int k = t; k < m; k += 32) y[blockIdx.x * m + k] = expf(row[k] - top) / sum;
    """


# %% says="NaN or infinity"
def softmax():
    return """
        const float* row = x + blockIdx.x * m;
        float top = 0, sum = 0;
        for (int k = 0; k < m; k++) top = max(top, row[k]);
        for (int k = 0; k < m; k++) sum += expf(row[k] - top);
        for (int k = t; k < m; k += 32) y[blockIdx.x * m + k] = expf(row[k] - top) / sum;
    """


# %%
def softmax():
    return """
        const float* row = x + blockIdx.x * m;
        float top = row[0], sum = 0;
        for (int k = 0; k < m; k++) top = max(top, row[k]);
        for (int k = 0; k < m; k++) sum += expf(row[k] - top);
        for (int k = t; k < m; k += 32) y[blockIdx.x * m + k] = expf(row[k] - top) / sum;
    """


# %%
def softmax():
    return """
        __shared__ float row[128];
        for (int k = t; k < m; k += 32) row[k] = x[blockIdx.x * m + k];
        __syncthreads();
        for (int k = t; k < m; k += 32) {
            double sum = 0;
            for (int j = 0; j < m; j++) sum += exp((double)row[j] - row[k]);
            y[blockIdx.x * m + k] = 1 / sum;
        }
    """


# %% says="transposed"
def product():
    return """
        int row = blockIdx.y * 16 + threadIdx.y;
        if (row >= n || i >= n) return;
        float sum = 0;
        for (int k = 0; k < m; k++) sum += x[row * m + k] * w[k * n + i];
        y[i * n + row] = sum;
    """


# %% says="Loop over the tiles" shortcut=true
def product():
    return """
        int row = blockIdx.y * 16 + threadIdx.y;
        if (row >= n || i >= n) return;
        float sum = 0;
        for (int k = 0; k < min(m, 16); k++) sum += x[row * m + k] * w[k * n + i];
        y[row * n + i] = sum;
    """


# %%
def product():
    return """
        int row = blockIdx.y * 16 + threadIdx.y;
        if (row >= n || i >= n) return;
        float sum = 0;
        for (int k = 0; k < m; k++) sum += x[row * m + k] * w[k * n + i];
        y[row * n + i] = sum;
    """


# %%
def product():
    return """
        __shared__ float left[256], right[256];
        int u = threadIdx.y, row = blockIdx.y * 16 + u;
        float sum = 0;
        for (int tile = 0; 16 * tile < m; tile++) {
            __syncthreads();
            left[16 * u + t] = x[min(row, n - 1) * m + min(16 * tile + t, m - 1)];
            right[16 * u + t] = w[min(16 * tile + u, m - 1) * n + min(i, n - 1)];
            __syncthreads();
            for (int k = 0; k < min(16, m - 16 * tile); k++) sum += left[16 * u + k] * right[16 * k + t];
        }
        if (max(row, i) < n) y[row * n + i] = sum;
    """


# %%
# Equivalent in warmest: `float best = -1001;` Any value below the lowest temperature works.
# Equivalent in words: `if (t % 33 == 0) atomicAdd(y, (float)count);` Any one lane of a warp can add the count.
# Equivalent in words: `if (t % 32 == 1) atomicAdd(y, (float)count);` Any one lane of a warp can add the count.
# Equivalent in convolve: `__shared__ float tile[69], weights[5];` A larger array gives the same values.
# Equivalent in convolve: `__shared__ float tile[68], weights[6];` A larger array gives the same values.
# Equivalent in worst_fall: `__shared__ float tile[33][33];` A larger array gives the same values.
# Equivalent in worst_fall: `__shared__ float tile[32][34];` A larger array gives the same values.
# Equivalent in prefix_sum: `__shared__ float sums[257];` A larger array gives the same values.
# Equivalent in prefix_sum: `float sum = t < n ? x[t] : 1;` No day comes after a spare thread.
# Equivalent in prefix_sum: `for (int d = 1; d <= 256; d *= 2) {` No thread is 256 places after another.
# Equivalent in prefix_sum: `for (int d = 1; d < 257; d *= 2) {` No thread is 256 places after another.
# Equivalent in nearest_car: `__shared__ float tile[65];` A larger array gives the same values.
# Equivalent in nearest_car: `float own = i < n ? x[i] : 1, best = 100000;` The changed value is never the result.
# Equivalent in nearest_car: `float own = i < n ? x[i] : 0, best = 100001;` The changed value is never the result.
# Equivalent in nearest_car: `for (int start = 0; start <= n; start += 64) {` An empty last tile changes nothing.
# Equivalent in softmax: `float own[5], top = -2000, sum = 0;` A larger array gives the same values.
# Equivalent in softmax: `float own[4], top = -2001, sum = 0;` Any value below the lowest score works.
# Equivalent in softmax: `for (int d = 17; d > 0; d /= 2) top = max(top, __shfl_xor_sync(0xffffffff, top, d));` These distances also reach every lane.
# Equivalent in softmax: `for (int d = 17; d > 0; d /= 2) sum += __shfl_xor_sync(0xffffffff, sum, d);` These distances also reach every lane.
# Equivalent in product: `__shared__ float a[17][16], b[16][16];` A larger array gives the same values.
# Equivalent in product: `__shared__ float a[16][17], b[16][16];` A larger array gives the same values.
# Equivalent in product: `__shared__ float a[16][16], b[17][16];` A larger array gives the same values.
# Equivalent in product: `__shared__ float a[16][16], b[16][17];` A larger array gives the same values.
# Equivalent in product: `for (int start = 0; start <= m; start += 16) {` An empty last tile adds 0.
# Equivalent in product: `a[u][t] = row < n && start + t < m ? x[row * m + start + t] : 1;` The padding is multiplied by the other tile's 0.
# Equivalent in product: `b[u][t] = start + u < m && col < n ? w[(start + u) * n + col] : 1;` The padding is multiplied by the other tile's 0.
