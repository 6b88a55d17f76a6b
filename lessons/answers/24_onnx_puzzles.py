# %%
def relu():
    return """
        n = Greater(zero, x)
        y = Where(n, zero, x)
    """


# %%
def relu():
    return """
        zero = Constant <value_float = 0.0> ()
        n = Less(x, zero)
        k = Where(n, x, one)
        m = Less(k, zero)
        y = Where(m, zero, x)
    """


# %% says="comparison with NaN"
def relu():
    return """
        p = Greater(x, zero)
        y = Where(p, x, zero)
    """


# %% says="Infinity times 0"
def relu():
    return """
        p = Greater(x, zero)
        k = Where(p, one, zero)
        y = Mul(x, k)
    """


# %% says="is not one of the allowed" shortcut=true
def relu():
    return "y = Relu(x)"


# %%
def hard_swish():
    return """
        s = Constant <value_float = 0.16666667> ()
        h = Constant <value_float = 0.5> ()
        a = Mul(x, s)
        b = Add(a, h)
        c = Clip(b, zero, one)
        y = Mul(x, c)
    """


# %%
def hard_swish():
    return """
        t = Constant <value_float = 3.0> ()
        m = Constant <value_float = -3.0> ()
        s = Constant <value_float = 6.0> ()
        a = Clip(x, m, t)
        b = Add(a, t)
        c = Div(x, s)
        y = Mul(b, c)
    """


# %% says="Do all intermediate values fit"
def hard_swish():
    return """
        t = Constant <value_float = 3.0> ()
        s = Constant <value_float = 6.0> ()
        a = Add(x, t)
        b = Clip(a, zero, s)
        c = Mul(x, b)
        y = Div(c, s)
    """


# %% says="is not one of the allowed" shortcut=true
def hard_swish():
    return "y = HardSwish(x)"


# %%
def elu(alpha):
    return f"""
        a = Constant <value_float = {alpha:f}> ()
        n = Min(x, zero)
        p = Max(x, zero)
        e = Exp(n)
        l = Sub(e, one)
        c = Mul(l, a)
        y = Add(p, c)
    """


# %%
def elu(alpha):
    return f"""
        a = Constant <value_float = {alpha:f}> ()
        e = Exp(x)
        s = Mul(e, a)
        c = Sub(s, a)
        p = Greater(x, zero)
        y = Where(p, x, c)
    """


# %% says="infinity times 0"
def elu(alpha):
    return f"""
        a = Constant <value_float = {alpha:f}> ()
        e = Exp(x)
        l = Sub(e, one)
        c = Mul(l, a)
        n = Less(x, zero)
        k = Cast <to = 1> (n)
        m = Mul(c, k)
        p = Max(x, zero)
        y = Add(m, p)
    """


# %% says="alpha = 0.3"
def elu(alpha):
    return """
        e = Exp(x)
        c = Sub(e, one)
        n = Less(x, zero)
        y = Where(n, c, x)
    """


# %% says="is not one of the allowed" shortcut=true
def elu(alpha):
    return f"y = Elu <alpha = {alpha:f}> (x)"


# %%
def gelu():
    return """
        c = Constant <value_float = 0.044715> ()
        k = Constant <value_float = 1.5957692> ()
        s = Mul(x, x)
        t = Mul(s, x)
        a = Mul(t, c)
        b = Add(a, x)
        u = Mul(b, k)
        g = Sigmoid(u)
        y = Mul(x, g)
    """


# %%
def gelu():
    return f"""
        c = Constant <value_float = {-2 * 0.7978846 * 0.044715}> ()
        k = Constant <value_float = {-2 * 0.7978846}> ()
        a = Mul(x, c)
        b = Mul(a, x)
        d = Add(b, k)
        u = Mul(d, x)
        g = Sigmoid(u)
        r = Mul(x, g)
        y = Sub(x, r)
    """


# %% says="not accurate enough"
def gelu():
    return """
        k = Constant <value_float = 1.702> ()
        u = Mul(x, k)
        g = Sigmoid(u)
        y = Mul(x, g)
    """


# %% says="is not one of the allowed" shortcut=true
def gelu():
    return "y = Gelu(x)"


# %%
def mish():
    return """
        t = Constant <value_float = 2.0> ()
        e = Exp(x)
        s = Add(e, one)
        q = Mul(s, s)
        d = Add(q, one)
        r = Div(t, d)
        g = Sub(one, r)
        y = Mul(x, g)
    """


# %%
def mish():
    return """
        t = Constant <value_float = 2.0> ()
        e = Exp(x)
        s = Add(e, t)
        n = Mul(e, s)
        d = Add(n, t)
        r = Div(t, d)
        p = Mul(x, r)
        y = Sub(x, p)
    """


# %% says="infinity divided by infinity"
def mish():
    return """
        t = Constant <value_float = 2.0> ()
        e = Exp(x)
        s = Add(e, t)
        n = Mul(e, s)
        d = Add(n, t)
        g = Div(n, d)
        y = Mul(x, g)
    """


# %% says="is not one of the allowed" shortcut=true
def mish():
    return "y = Mish(x)"


# %%
def softmax(axis):
    return f"""
        axes = Constant <value_ints = [{axis}]> ()
        top = ReduceMax(x, axes)
        shifted = Sub(x, top)
        grown = Exp(shifted)
        total = ReduceSum(grown, axes)
        inverse = Div(one, total)
        y = Mul(grown, inverse)
    """


# %%
def softmax(axis):
    return f"""
        a = Constant <value_ints = [{axis}]> ()
        m = ReduceMax <keepdims = 1> (x, a)
        s = Sub(m, x)
        e = Exp(s)
        r = Div(one, e)
        t = ReduceSum(r, a)
        y = Div(r, t)
    """


# %% says="its own shift"
def softmax(axis):
    return f"""
        a = Constant <value_ints = [{axis}]> ()
        e = Exp(x)
        t = ReduceSum(e, a)
        y = Div(e, t)
    """


# %% says="Each row needs"
def softmax(axis):
    return f"""
        a = Constant <value_ints = [{axis}]> ()
        m = ReduceMax(x)
        s = Sub(x, m)
        e = Exp(s)
        t = ReduceSum(e, a)
        y = Div(e, t)
    """


# %% says="axis = 0"
def softmax(axis):
    return """
        m = ReduceMax(x, last)
        s = Sub(x, m)
        e = Exp(s)
        t = ReduceSum(e, last)
        y = Div(e, t)
    """


# %% says="is not one of the allowed" shortcut=true
def softmax(axis):
    return f"y = Softmax <axis = {axis}> (x)"


# %%
def log_softmax(axis):
    return f"""
        axes = Constant <value_ints = [{axis}]> ()
        top = ReduceMax(x, axes)
        shifted = Sub(x, top)
        grown = Exp(shifted)
        total = ReduceSum(grown, axes)
        r = Div(one, total)
        l = Log(r)
        y = Add(shifted, l)
    """


# %%
def log_softmax(axis):
    return f"""
        axes = Constant <value_ints = [{axis}]> ()
        top = ReduceMax(x, axes)
        shifted = Sub(x, top)
        grown = Exp(shifted)
        total = ReduceSum(grown, axes)
        l = Log(total)
        n = Sub(l, shifted)
        y = Sub(zero, n)
    """


# %% says="is 0 in float32"
def log_softmax(axis):
    return f"""
        axes = Constant <value_ints = [{axis}]> ()
        top = ReduceMax(x, axes)
        shifted = Sub(x, top)
        grown = Exp(shifted)
        total = ReduceSum(grown, axes)
        p = Div(grown, total)
        y = Log(p)
    """


# %% says="loses its last digits"
def log_softmax(axis):
    return f"""
        axes = Constant <value_ints = [{axis}]> ()
        top = ReduceMax(x, axes)
        shifted = Sub(x, top)
        grown = Exp(shifted)
        total = ReduceSum(grown, axes)
        l = Log(total)
        t = Add(l, top)
        y = Sub(x, t)
    """


# %% says="is not one of the allowed" shortcut=true
def log_softmax(axis):
    return f"y = LogSoftmax <axis = {axis}> (x)"


# %%
def rms_norm(epsilon):
    return f"""
        epsilon = Constant <value_float = {epsilon:f}> ()
        square = Mul(x, x)
        power = ReduceMean(square, last)
        s = Add(power, epsilon)
        i = Div(one, s)
        r = Sqrt(i)
        u = Mul(x, r)
        y = Mul(u, scale)
    """


# %%
def rms_norm(epsilon):
    return f"""
        e = Constant <value_float = {epsilon:e}> ()
        q = Mul(x, x)
        s = Add(q, e)
        m = ReduceMean(s, last)
        r = Sqrt(m)
        u = Mul(x, scale)
        y = Div(u, r)
    """


# %% says="where `epsilon` is added"
def rms_norm(epsilon):
    return f"""
        epsilon = Constant <value_float = {epsilon:f}> ()
        square = Mul(x, x)
        power = ReduceMean(square, last)
        r = Sqrt(power)
        s = Add(r, epsilon)
        u = Div(x, s)
        y = Mul(u, scale)
    """


# %% says="is not one of the allowed" shortcut=true
def rms_norm(epsilon):
    return "y = LayerNormalization(x, scale)"


# %%
def layer_norm(epsilon):
    return f"""
        epsilon = Constant <value_float = {epsilon:f}> ()
        mean = ReduceMean(x, last)
        centred = Sub(x, mean)
        q = Mul(centred, centred)
        v = ReduceMean(q, last)
        s = Add(v, epsilon)
        r = Sqrt(s)
        g = Div(scale, r)
        u = Mul(centred, g)
        y = Add(bias, u)
    """


# %%
def layer_norm(epsilon):
    return f"""
        epsilon = Constant <value_float = {epsilon:f}> ()
        mean = ReduceMean(x, last)
        centred = Sub(x, mean)
        q = Mul(centred, centred)
        s = Add(q, epsilon)
        v = ReduceMean(s, last)
        i = Div(one, v)
        r = Sqrt(i)
        u = Mul(centred, r)
        w = Mul(u, scale)
        y = Add(w, bias)
    """


# %% says="causes cancellation"
def layer_norm(epsilon):
    return f"""
        epsilon = Constant <value_float = {epsilon:f}> ()
        mean = ReduceMean(x, last)
        centred = Sub(x, mean)
        q = Mul(x, x)
        a = ReduceMean(q, last)
        b = Mul(mean, mean)
        variance = Sub(a, b)
        safe = Add(variance, epsilon)
        spread = Sqrt(safe)
        unit = Div(centred, spread)
        scaled = Mul(unit, scale)
        y = Add(scaled, bias)
    """


# %% says="The mean is rounded here"
def layer_norm(epsilon):
    return f"""
        epsilon = Constant <value_float = {epsilon:f}> ()
        mean = ReduceMean(x, last)
        centred = Sub(x, mean)
        q = Mul(centred, x)
        variance = ReduceMean(q, last)
        safe = Add(variance, epsilon)
        spread = Sqrt(safe)
        unit = Div(centred, spread)
        scaled = Mul(unit, scale)
        y = Add(scaled, bias)
    """


# %% says="is not one of the allowed" shortcut=true
def layer_norm(epsilon):
    return f"y = LayerNormalization <epsilon = {epsilon:f}> (x, scale, bias)"


# %%
def length():
    return """
        a = Abs(x)
        unit0 = ReduceSum(a, last)
        unit = Add(unit0, one)
        small = Div(x, unit)
        square = Mul(small, small)
        total = ReduceSum(square, last)
        root = Sqrt(total)
        y = Mul(root, unit)
    """


# %%
def length():
    return """
        t = Constant <value_float = 1e-30> ()
        n = Sub(zero, x)
        a = Max(x, n, t)
        unit = ReduceMax(a, last)
        small = Div(x, unit)
        square = Mul(small, small)
        total = ReduceSum(square, last)
        root = Sqrt(total)
        y = Mul(root, unit)
    """


# %% says="the squares do not"
def length():
    return """
        q = Mul(x, x)
        t = ReduceSum(q, last)
        y = Sqrt(t)
    """


# %% says="may be negative"
def length():
    return """
        m = ReduceMax(x, last)
        unit = Max(m, one)
        small = Div(x, unit)
        square = Mul(small, small)
        total = ReduceSum(square, last)
        root = Sqrt(total)
        y = Mul(root, unit)
    """


# %% says="0 divided by 0"
def length():
    return """
        a = Abs(x)
        unit = ReduceMax(a, last)
        small = Div(x, unit)
        square = Mul(small, small)
        total = ReduceSum(square, last)
        root = Sqrt(total)
        y = Mul(root, unit)
    """


# %% says="its own scale"
def length():
    return """
        a = Abs(x)
        m = ReduceMax(a)
        unit = Max(m, one)
        small = Div(x, unit)
        square = Mul(small, small)
        total = ReduceSum(square, last)
        root = Sqrt(total)
        y = Mul(root, unit)
    """


# %% says="No fixed scale"
def length():
    return """
        unit = Constant <value_float = 1e18> ()
        small = Div(x, unit)
        square = Mul(small, small)
        total = ReduceSum(square, last)
        root = Sqrt(total)
        y = Mul(root, unit)
    """


# %% says="is not one of the allowed" shortcut=true
def length():
    return "y = ReduceL2(x, last)"


# %%
def gemm(alpha, beta):
    return f"""
        alpha = Constant <value_float = {alpha:f}> ()
        beta = Constant <value_float = {beta:f}> ()
        t = Transpose <perm = [1, 0]> (b)
        s = Mul(t, alpha)
        p = MatMul(a, s)
        d = Mul(beta, c)
        y = Add(d, p)
    """


# %%
def gemm(alpha, beta):
    return f"""
        alpha = Constant <value_float = {alpha:f}> ()
        beta = Constant <value_float = {beta:f}> ()
        t = Transpose(a)
        p = MatMul(b, t)
        u = Transpose(p)
        s = Mul(u, alpha)
        d = Mul(c, beta)
        y = Add(s, d)
    """


# %% says="scales only the product"
def gemm(alpha, beta):
    return f"""
        alpha = Constant <value_float = {alpha:f}> ()
        beta = Constant <value_float = {beta:f}> ()
        t = Transpose(b)
        p = MatMul(a, t)
        d = Mul(c, beta)
        s = Add(p, d)
        y = Mul(s, alpha)
    """


# %% says="a node cannot run"
def gemm(alpha, beta):
    return """
        p = MatMul(a, b)
        y = Add(p, c)
    """


# %% says="is not one of the allowed" shortcut=true
def gemm(alpha, beta):
    return "y = Gemm <transB = 1> (a, b, c)"


# %%
def scores():
    return """
        a = Transpose <perm = [0, 2, 3, 1]> (q)
        b = Transpose <perm = [0, 2, 1, 3]> (k)
        p = MatMul(b, a)
        y = Transpose <perm = [0, 1, 3, 2]> (p)
    """


# %%
def scores():
    return """
        a = Transpose <perm = [0, 2, 1, 3]> (q)
        b = Transpose <perm = [0, 2, 1, 3]> (k)
        c = Transpose <perm = [0, 1, 3, 2]> (b)
        y = MatMul(a, c)
    """


# %% says="keeps them in the same order"
def scores():
    return """
        s = Constant <value_ints = [0, 2, 2, -1]> ()
        a = Reshape(q, s)
        b = Transpose <perm = [0, 2, 3, 1]> (k)
        y = MatMul(a, b)
    """


# %% says="is not one of the allowed" shortcut=true
def scores():
    return 'y = Einsum <equation = "bqhd,bkhd->bhqk"> (q, k)'


# %%
def conv(height, width):
    return """
        a = Transpose <perm = [0, 2, 1, 3]> (x)
        m = Transpose <perm = [2, 3, 0, 1]> (w)
        p = MatMul(m, a)
        y = Transpose <perm = [0, 2, 1, 3]> (p)
    """


# %%
def conv(height, width):
    return """
        a = Transpose <perm = [0, 2, 3, 1]> (x)
        m = Transpose(w)
        p = MatMul(a, m)
        y = Transpose <perm = [0, 3, 1, 2]> (p)
    """


# %% says="not next to each other"
def conv(height, width):
    return f"""
        s = Constant <value_ints = [0, {height}, {width}, -1]> ()
        a = Reshape(x, s)
        m = Transpose(w)
        p = MatMul(a, m)
        y = Transpose <perm = [0, 3, 1, 2]> (p)
    """


# %% says="your result has the shape"
def conv(height, width):
    return """
        a = Transpose <perm = [0, 2, 3, 1]> (x)
        m = Transpose(w)
        y = MatMul(a, m)
    """


# %% says="is not one of the allowed" shortcut=true
def conv(height, width):
    return "y = Conv(x, w)"


# %%
def depth_to_space(height, width, block):
    return f"""
        s = Constant <value_ints = [0, {block}, {block}, -1, {height}, {width}]> ()
        joined = Constant <value_ints = [0, -1, {height * block}, {width * block}]> ()
        p = Reshape(x, s)
        a = Transpose <perm = [0, 3, 1, 2, 4, 5]> (p)
        m = Transpose <perm = [0, 1, 4, 2, 5, 3]> (a)
        y = Reshape(m, joined)
    """


# %%
def depth_to_space(height, width, block):
    return f"""
        s = Constant <value_ints = [0, {block}, {block}, -1, {width}]> ()
        t = Constant <value_ints = [0, -1, {height * block}, {width * block}]> ()
        p = Reshape(x, s)
        m = Transpose <perm = [0, 3, 1, 4, 2]> (p)
        y = Reshape(m, t)
    """


# %% says="`c` changes fastest"
def depth_to_space(height, width, block):
    return f"""
        s = Constant <value_ints = [0, -1, {block}, {block}, {height}, {width}]> ()
        joined = Constant <value_ints = [0, -1, {height * block}, {width * block}]> ()
        p = Reshape(x, s)
        m = Transpose <perm = [0, 1, 4, 2, 5, 3]> (p)
        y = Reshape(m, joined)
    """


# %% says="and it should be"
def depth_to_space(height, width, block):
    return f"""
        joined = Constant <value_ints = [0, -1, {height * block}, {width * block}]> ()
        y = Reshape(x, joined)
    """


# %% says="is not one of the allowed" shortcut=true
def depth_to_space(height, width, block):
    return f"y = DepthToSpace <blocksize = {block}> (x)"


# %%
def attention(scale):
    return f"""
        scale = Constant <value_float = {scale:f}> ()
        keys = Transpose <perm = [0, 1, 3, 2]> (k)
        products = MatMul(q, keys)
        scaled = Mul(products, scale)
        masked = Add(scaled, mask)
        weights = Softmax(masked)
        r = MatMul(weights, v)
        n = IsNaN(r)
        y = Where(n, zero, r)
    """


# %%
def attention(scale):
    return f"""
        s = Constant <value_float = {scale:f}> ()
        a = Mul(q, s)
        t = Transpose <perm = [0, 1, 3, 2]> (k)
        p = MatMul(a, t)
        m = Add(mask, p)
        w = Softmax <axis = 3> (m)
        n = IsNaN(w)
        f = Where(n, zero, w)
        y = MatMul(f, v)
    """


# %% says="all minus infinity is NaN"
def attention(scale):
    return f"""
        scale = Constant <value_float = {scale:f}> ()
        keys = Transpose <perm = [0, 1, 3, 2]> (k)
        products = MatMul(q, keys)
        scaled = Mul(products, scale)
        masked = Add(scaled, mask)
        weights = Softmax(masked)
        y = MatMul(weights, v)
    """


# %% says="after you scale"
def attention(scale):
    return f"""
        scale = Constant <value_float = {scale:f}> ()
        keys = Transpose <perm = [0, 1, 3, 2]> (k)
        products = MatMul(q, keys)
        m = Add(products, mask)
        s = Mul(m, scale)
        w = Softmax(s)
        y = MatMul(w, v)
    """


# %% says="is not one of the allowed" shortcut=true
def attention(scale):
    return 'y = Einsum <equation = "bhkd->bhkd"> (v)'
