# %% says="`Softsign` is not one of the allowed" shortcut=true
def softsign():
    return model("y = Softsign(x)")


# %% says="have changed places"
def softsign():
    return model("c = Constant <value_float = 1.0> ()  a = Abs(x)  b = Add(a, c)  y = Div(b, x)")


# %% says="without a decimal point is an integer"
def softsign():
    return model("c = Constant <value_float = 1> ()  a = Abs(x)  b = Add(a, c)  y = Div(x, b)")


# %% says="a number needs its own `Constant` node"
def softsign():
    return model("a = Abs(x)  b = Add(a, 1.0)  y = Div(x, b)")


# %% says="nodes cannot be nested"
def softsign():
    return model("c = Constant <value_float = 1.0> ()  y = Div(x, Add(Abs(x), c))")


# %% says="a name that has no value"
def softsign():
    return model("a = Abs(x)  b = Add(a, one)  y = Div(x, b)")


# %% says="no node gives the graph's output"
def softsign():
    return model("c = Constant <value_float = 1.0> ()  a = Abs(x)  b = Add(a, c)  z = Div(x, b)")


# %% says="Give each result a new name"
def softsign():
    return model("c = Constant <value_float = 1.0> ()  a = Abs(x)  a = Add(a, c)  y = Div(x, a)")


# %% says="wrong number of inputs"
def softsign():
    return model("a = Abs(x)  b = Add(a)  y = Div(x, b)")


# %% says="only for positive"
def softsign():
    return model("c = Constant <value_float = 1.0> ()  b = Add(x, c)  y = Div(x, b)")


# %%
def softsign():
    return model("c = Constant <value = float {1}> ()  a = Abs(x)  b = Add(a, c)  y = Div(x, b)")


# %%
def softsign():
    nodes = ["two = Constant <value_float = 2.0> ()", "twice = Add(x, x)", "size = Abs(twice)"]
    return model("\n".join([*nodes, "bottom = Add(size, two)", "y = Div(twice, bottom)"]))


# %% says="the slope is `1 - alpha`"
def with_relu(alpha):
    return model(f"""
        a = Constant <value_float = {alpha:f}> ()
        up = Relu(x)  down = Sub(x, up)  scaled = Mul(down, a)  y = Sub(x, scaled)
    """)


# %% says="the wrong sign"
def with_relu(alpha):
    return model(f"""
        a = Constant <value_float = {alpha:f}> ()
        up = Relu(x)  minus = Neg(x)  down = Relu(minus)  scaled = Mul(down, a)
        y = Add(up, scaled)
    """)


# %% says="the slope is `1 + alpha`"
def with_relu(alpha):
    return model(f"""
        a = Constant <value_float = {alpha:f}> ()  up = Relu(x)  s = Mul(x, a)  y = Add(up, s)
    """)


# %%
def with_relu(alpha):
    return model(f"""
        alpha = Constant <value_float = {alpha:f}> ()
        rest = Constant <value_float = {1 - alpha:f}> ()
        positive = Relu(x)  everywhere = Mul(x, alpha)  extra = Mul(positive, rest)
        y = Add(everywhere, extra)
    """)


# %% says="fails when alpha is above 1" shortcut=true
def with_relu(alpha):
    return with_max(alpha)


# %%
def with_relu(alpha):
    return model(f"""
        a = Constant <value_float = {alpha:f}> ()
        up = Relu(x)  minus = Neg(x)  down = Relu(minus)  scaled = Mul(down, a)
        y = Sub(up, scaled)
    """)


# %%
def with_relu(alpha):
    choice = "Max" if alpha <= 1 else "Min"
    return model(f"a = Constant <value_float = {alpha:f}> ()  s = Mul(x, a)  y = {choice}(x, s)")


# %% says="`LeakyRelu` is not one of the allowed" shortcut=true
def with_relu(alpha):
    return one_operator(alpha)


# %% says="without a decimal point is an integer"
def with_relu(alpha):
    return model(f"""
        a = Constant <value_float = {alpha}> ()
        up = Relu(x)  down = Sub(x, up)  scaled = Mul(down, a)  y = Add(up, scaled)
    """)


# %% says="its body agree for that number"
def breaking_input():
    return -1000


# %% says="not a finite float32"
def breaking_input():
    return 1e300


# %% says="return exactly one number" shortcut=true
def breaking_input():
    return np.linspace(-1000, 1000, 50)


# %%
def breaking_input():
    return 89


# %%
def breaking_input():
    return np.log(np.finfo(np.float32).max) + 1


# %%
def thresholded_nodes(node):
    x, p = node.input[0], node.output[0]
    alpha = node.attribute[0].f if node.attribute else 1.0
    return [
        make_node("Constant", [], [p + "a"], value_float=alpha),
        make_node("Greater", [x, p + "a"], [p + "k"]),
        make_node("Cast", [p + "k"], [p + "f"], to=onnx.TensorProto.FLOAT),
        make_node("Mul", [x, p + "f"], node.output),
    ]


# %% says="this node has its own"
def thresholded_nodes(node):
    x, p = node.input[0], node.output[0]
    alpha = 1.0
    return [
        make_node("Constant", [], [p + "a"], value_float=alpha),
        make_node("Greater", [x, p + "a"], [p + "k"]),
        make_node("Cast", [p + "k"], [p + "f"], to=onnx.TensorProto.FLOAT),
        make_node("Mul", [x, p + "f"], node.output),
    ]


# %% says="has no attributes"
def thresholded_nodes(node):
    x, p = node.input[0], node.output[0]
    alpha = node.attribute[0].f
    return [
        make_node("Constant", [], [p + "a"], value_float=alpha),
        make_node("Greater", [x, p + "a"], [p + "k"]),
        make_node("Cast", [p + "k"], [p + "f"], to=onnx.TensorProto.FLOAT),
        make_node("Mul", [x, p + "f"], node.output),
    ]


# %% says="only if the attribute is missing"
def thresholded_nodes(node):
    x, p = node.input[0], node.output[0]
    alpha = {one.name: one.f for one in node.attribute}.get("alpha") or 1.0
    return [
        make_node("Constant", [], [p + "a"], value_float=alpha),
        make_node("Greater", [x, p + "a"], [p + "k"]),
        make_node("Cast", [p + "k"], [p + "f"], to=onnx.TensorProto.FLOAT),
        make_node("Mul", [x, p + "f"], node.output),
    ]


# %% says="Give each result a new name"
def thresholded_nodes(node):
    x, p = node.input[0], "new_"
    alpha = node.attribute[0].f if node.attribute else 1.0
    return [
        make_node("Constant", [], [p + "a"], value_float=alpha),
        make_node("Greater", [x, p + "a"], [p + "k"]),
        make_node("Cast", [p + "k"], [p + "f"], to=onnx.TensorProto.FLOAT),
        make_node("Mul", [x, p + "f"], node.output),
    ]


# %% says="the node's own input"
def thresholded_nodes(node):
    x, p = "x", node.output[0]
    alpha = node.attribute[0].f if node.attribute else 1.0
    return [
        make_node("Constant", [], [p + "a"], value_float=alpha),
        make_node("Greater", [x, p + "a"], [p + "k"]),
        make_node("Cast", [p + "k"], [p + "f"], to=onnx.TensorProto.FLOAT),
        make_node("Mul", [x, p + "f"], node.output),
    ]


# %% says="where `x` equals `alpha`"
def thresholded_nodes(node):
    x, p = node.input[0], node.output[0]
    alpha = node.attribute[0].f if node.attribute else 1.0
    return [
        make_node("Constant", [], [p + "a"], value_float=alpha),
        make_node("Constant", [], [p + "z"], value_float=0.0),
        make_node("Less", [x, p + "a"], [p + "k"]),
        make_node("Where", [p + "k", p + "z", x], node.output),
    ]


# %% says="`ThresholdedRelu` is not one of the allowed" shortcut=true
def thresholded_nodes(node):
    return [node]


# %%
def thresholded_nodes(node):
    alpha = 1.0
    for attribute in node.attribute:
        alpha = attribute.f
    x, out = node.input[0], node.output[0]
    lines = [
        f"{out}_a = Constant <value_float = {alpha:f}> ()",
        f"{out}_z = Constant <value_float = 0.0> ()",
        f"{out}_k = Less({out}_a, {x})",
        f"{out} = Where({out}_k, {x}, {out}_z)",
    ]
    return tuple(onnx.parser.parse_node(line) for line in lines)


# %% says="overflows for large numbers"
def same_function(candidate, reference):
    return same_function_broken(candidate, reference)


# %% says="your test refuses" shortcut=true
def same_function(candidate, reference):
    return False


# %% says="differs only by rounding"
def same_function(candidate, reference):
    x = np.linspace(-100, 100, 1001)
    return np.array_equal(candidate(x), reference(x))


# %% says="Does NaN agree with NaN"
def same_function(candidate, reference):
    x = np.array([[-3, 3, 100, 1e30], [-1e30, 0, np.nan, np.inf], [-np.inf, 1, 2, 3]])
    got, want = candidate(x), reference(x)
    return got.shape == want.shape and np.allclose(got, want, rtol=1e-4, atol=1e-5)


# %% says="above 2e19"
def same_function(candidate, reference):
    x = np.array([-3, 3, 100, 0, np.nan, np.inf, -np.inf])
    got, want = candidate(x), reference(x)
    return got.shape == want.shape and np.allclose(got, want, rtol=1e-4, atol=1e-5, equal_nan=True)


# %% says="below -2e19"
def same_function(candidate, reference):
    x = np.array([-3, 3, 1e30, 0, np.nan, np.inf, -np.inf])
    got, want = candidate(x), reference(x)
    return got.shape == want.shape and np.allclose(got, want, rtol=1e-4, atol=1e-5, equal_nan=True)


# %% says="exactly 0"
def same_function(candidate, reference):
    x = np.array([-3, 3, 1e30, -1e30])
    got, want = candidate(x), reference(x)
    return got.shape == want.shape and np.allclose(got, want, rtol=1e-4, atol=1e-5, equal_nan=True)


# %% says="turns NaN into 0"
def same_function(candidate, reference):
    x = np.array([-3, 3, 1e30, -1e30, 0])
    got, want = candidate(x), reference(x)
    return got.shape == want.shape and np.allclose(got, want, rtol=1e-4, atol=1e-5, equal_nan=True)


# %% says="minus infinity"
def same_function(candidate, reference):
    x = np.array([-3, 3, 1e30, -1e30, 0, np.nan])
    got, want = candidate(x), reference(x)
    return got.shape == want.shape and np.allclose(got, want, rtol=1e-4, atol=1e-5, equal_nan=True)


# %% says="plus infinity"
def same_function(candidate, reference):
    x = np.array([-3, 3, 1e30, -1e30, 0, np.nan, -np.inf])
    got, want = candidate(x), reference(x)
    return got.shape == want.shape and np.allclose(got, want, rtol=1e-4, atol=1e-5, equal_nan=True)


# %% says="two or more axes"
def same_function(candidate, reference):
    x = np.array([-3, 3, 1e30, -1e30, 0, np.nan, -np.inf, np.inf])
    got, want = candidate(x), reference(x)
    return got.shape == want.shape and np.allclose(got, want, rtol=1e-4, atol=1e-5, equal_nan=True)


# %% says="raises an error when"
def same_function(candidate, reference):
    x = np.array([[-3, 3, 100, 1e30], [-1e30, 0, np.nan, np.inf], [-np.inf, 1, 2, 3]])
    got, want = candidate(x), reference(x)
    return np.allclose(got, want, rtol=1e-4, atol=1e-5, equal_nan=True)


# %%
def same_function(candidate, reference):
    x = np.array([[-3, 3, 100, 1e30], [-1e30, 0, np.nan, np.inf], [-np.inf, 1, 2, 3]])
    got, want = candidate(x), reference(x)
    return got.shape == want.shape and np.allclose(got, want, rtol=1e-4, atol=1e-5, equal_nan=True)


# %%
def same_function(candidate, reference):
    rng, most = np.random.default_rng(), np.finfo(np.float32).max
    inputs = [rng.normal(0, 10, (3, 4, 5)), [most, -most], [0.0, -0.0], [np.nan, np.inf, -np.inf]]
    try:
        for x in inputs:
            np.testing.assert_allclose(candidate(x), reference(x), 1e-4, 1e-5, strict=True)
    except AssertionError:
        return False
    return True


# %% says="An intermediate value overflows"
def stable_softplus():
    return model("c = Constant <value_float = 1.0> ()  e = Exp(x)  s = Add(e, c)  y = Log(s)")


# %% says="for x = -100"
def stable_softplus():
    return model("""
        c = Constant <value_float = 1.0> ()
        m = Neg(x)  e = Exp(m)  s = Add(e, c)  r = Log(s)  y = Add(x, r)
    """)


# %% says="for x = 100, your model gives 80"
def stable_softplus():
    return model("""
        c = Constant <value_float = 1.0> ()  top = Constant <value_float = 80.0> ()
        m = Min(x, top)  e = Exp(m)  s = Add(e, c)  y = Log(s)
    """)


# %% says="your model gives 0, and Softplus is" shortcut=true
def stable_softplus():
    return model("y = Relu(x)")


# %% says="`Softplus` is not one of the allowed" shortcut=true
def stable_softplus():
    return model("y = Softplus(x)")


# %%
def stable_softplus():
    return model("""
        c = Constant <value_float = 1.0> ()  top = Constant <value_float = 20.0> ()
        e = Exp(x)  s = Add(e, c)  r = Log(s)  large = Greater(x, top)  y = Where(large, x, r)
    """)


# %%
def stable_softplus():
    return model("""
        c = Constant <value_float = 1.0> ()  top = Constant <value_float = 20.0> ()
        m = Min(x, top)  e = Exp(m)  s = Add(e, c)  r = Log(s)  y = Max(r, x)
    """)


# %% says="creates a new session" shortcut=true
def cost(single, decomposed, x):
    return cost_broken(single, decomposed, x)


# %% says="converts `x` to float32"
def cost(single, decomposed, x):
    a, b = runner(single), runner(decomposed)
    return compare({"single": lambda: a(x), "decomposed": lambda: b(x)}, budget=0.1)


# %% says="the model `single` is not timed"
def cost(single, decomposed, x):
    versions, x = {}, np.float32(x)
    for name, found in [("single", single), ("decomposed", decomposed)]:
        run = runner(found)
        versions[name] = lambda: run(x)  # noqa: B023
    return compare(versions, budget=0.1)


# %% says="the whole of `x`"
def cost(single, decomposed, x):
    a, b, x = runner(single), runner(decomposed), np.float32(x[0])
    return compare({"single": lambda: a(x), "decomposed": lambda: b(x)}, budget=0.1)


# %%
def cost(single, decomposed, x):
    x = np.asarray(x, np.float32)
    runs = {"single": runner(single), "decomposed": runner(decomposed)}
    return compare({name: lambda run=run: run(x) for name, run in runs.items()}, budget=0.1)


# %%
def cost(single, decomposed, x):
    from functools import partial

    def version(found):
        session = ort.InferenceSession(
            found.SerializeToString(), providers=["CPUExecutionProvider"]
        )
        return partial(session.run, None, input_feed={"x": x.astype("float32")})

    return compare({"single": version(single), "decomposed": version(decomposed)}, budget=0.1)


# Equivalent in breaking_input: `return 101.0` Every number above 88.7 overflows.
# Equivalent in same_function: `sizes = np.geomspace(1e-31, 1e38, 500)` It tries more sizes.
# Equivalent in same_function: `for x in [values, values.reshape(4, -2)]:` NumPy reads -2 as -1.
# Equivalent in same_function: `for x in [values, (4)]:` A 0-d input also reveals a changed shape.
