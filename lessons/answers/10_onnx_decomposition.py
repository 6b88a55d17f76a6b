# %% says="`Softsign` is not one of the allowed"
def softsign():
    return model("y = Softsign(x)")


# %% says="upside down"
def softsign():
    return model("c = Constant <value_float = 1.0> ()  a = Abs(x)  b = Add(a, c)  y = Div(b, x)")


# %% says="bound to different types"
def softsign():
    return model("c = Constant <value_float = 1> ()  a = Abs(x)  b = Add(a, c)  y = Div(x, b)")


# %% says="Which term is left there?"
def with_relu(alpha):
    return with_relu_broken(alpha)


# %% says="fails when alpha is above 1"
def with_relu(alpha):
    return with_max(alpha)


# %%
def with_relu(alpha):
    return model(f"""
        a = Constant <value_float = {alpha:f}> ()
        up = Relu(x)  minus = Neg(x)  down = Relu(minus)  scaled = Mul(down, a)
        y = Sub(up, scaled)
    """)


# %% says="the two agree there"
def breaking_input():
    return -1000


# %% says="not a finite float32"
def breaking_input():
    return 1e300
