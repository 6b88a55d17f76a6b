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


# %% says="What does `Relu` give there?"
def with_relu(alpha):
    return with_relu_broken(alpha)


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


# %% says="the two agree for that number"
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
