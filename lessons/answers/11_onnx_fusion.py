# %% says="9 operators are left"
def layer_norm():
    return layer_norm_broken()


# %% says="the exponent comes second"
def layer_norm():
    return model(LAYER_NORM.replace("Mul(d, d)", "Pow(two, d)"))


# %% says="`LayerNormalization` is not one of the allowed" shortcut=true
def layer_norm():
    return optimised(model(LAYER_NORM.replace("Mul(d, d)", "Pow(d, two)")))


# %% says="a number needs its own `Constant` node"
def layer_norm():
    return model(LAYER_NORM.replace("Mul(d, d)", "Pow(d, 2)"))


# %%
def layer_norm():
    return model(constants(power=2) + LAYER_NORM.replace("Mul(d, d)", "Pow(d, power)"))


# %%
def layer_norm():
    made = layer_norm_broken()
    (square,) = [node for node in made.graph.node if node.output == ["square"]]
    square.op_type, square.input[1] = "Pow", "two"
    return made


# %% says="adds 2 to the sign"
def sign_rules():
    def found(op, x, rest, alpha):
        return x * ((op.Sign(x) + pattern.ANY_VALUE) / 2.0 * rest + alpha)

    return pattern.RewriteRuleSet(
        [pattern.RewriteRule(found, leaky_relu, sums_to_one)], commute=True
    )


# %% says="divides by 3"
def sign_rules():
    def found(op, x, rest, alpha):
        return x * ((op.Sign(x) + 1.0) / pattern.ANY_VALUE * rest + alpha)

    return pattern.RewriteRuleSet(
        [pattern.RewriteRule(found, leaky_relu, sums_to_one)], commute=True
    )


# %% says="must use the same argument names"
def sign_rules():
    def found(op, z, rest, alpha):
        return z * ((op.Sign(z) + 1.0) / 2.0 * rest + alpha)

    return pattern.RewriteRuleSet(
        [pattern.RewriteRule(found, leaky_relu, sums_to_one)], commute=True
    )


# %% says="do not add up to 1"
def sign_rules():
    def found(op, x, rest, alpha):
        return x * ((op.Sign(x) + 1.0) / 2.0 * rest + alpha)

    return pattern.RewriteRuleSet([pattern.RewriteRule(found, leaky_relu)], commute=True)


# %% says="in either order"
def sign_rules():
    def found(op, x, rest, alpha):
        return x * ((op.Sign(x) + 1.0) / 2.0 * rest + alpha)

    return pattern.RewriteRuleSet([pattern.RewriteRule(found, leaky_relu, sums_to_one)])


# %% says="did not become one `LeakyRelu`" shortcut=true
def sign_rules():
    return rule_set


# %%
def sign_rules():
    def found(op, x, shift, rest, alpha):
        return x * ((op.Sign(x) + shift) / 2.0 * rest + alpha)

    def allowed(context, x, shift, rest, alpha):
        return number(shift) == 1 and sums_to_one(context, x, rest, alpha)

    def replacement(op, x, alpha, **others):
        return op.LeakyRelu(x, alpha=number(alpha))

    return pattern.RewriteRuleSet([pattern.RewriteRule(found, replacement, allowed)], commute=True)


# %%
def sign_rules():
    def found(op, x, rest, alpha):
        return op.Mul(op.Add(alpha, op.Mul(op.Div(op.Add(op.Sign(x), 1), 2), rest)), x)

    return pattern.RewriteRuleSet(
        [pattern.RewriteRule(found, leaky_relu, sums_to_one)], commute=True
    )


# %% says="cannot be averaged"
def overall_speedup(times, chosen, gain):
    return sum(t * gain if op in chosen else t for op, t in times.items()) / sum(times.values())


# %% says="Divide the old time by the new time"
def overall_speedup(times, chosen, gain):
    return sum(t / gain if op in chosen else t for op, t in times.items()) / sum(times.values())


# %% says="changed its input"
def overall_speedup(times, chosen, gain):
    before = sum(times.values())
    for op in chosen:
        times[op] /= gain
    return before / sum(times.values())


# %% says="counts the operators" shortcut=true
def overall_speedup(times, chosen, gain):
    share = len(chosen) / len(times)
    return 1 / (1 - share + share / gain)


# %%
def overall_speedup(times, chosen, gain):
    times = pd.Series(times)
    share = times[chosen].sum() / times.sum()
    return 1 / (1 - share + share / gain)


# %%
def overall_speedup(times, chosen, gain):
    after = times | {op: times[op] / gain for op in chosen}
    return sum(times.values()) / sum(after.values())


# %% says="changes the values for negative `x`"
def sign_rules():
    def found(op, x, shift, divisor, rest, alpha):
        return x * ((op.Sign(x) + shift) / divisor * rest + alpha)

    def allowed(context, x, shift, divisor, rest, alpha):
        return np.isclose((1 + number(shift)) / number(divisor) * number(rest) + number(alpha), 1)

    def replacement(op, x, alpha, **others):
        return op.LeakyRelu(x, alpha=number(alpha))

    return pattern.RewriteRuleSet([pattern.RewriteRule(found, replacement, allowed)], commute=True)


# %%
def sign_rules():
    def found(op, x, shift, divisor, rest, alpha):
        return x * ((op.Sign(x) + shift) / divisor * rest + alpha)

    def slope(sign, shift, divisor, rest, alpha):
        return (sign + number(shift)) / number(divisor) * number(rest) + number(alpha)

    def allowed(context, x, **values):
        return np.isclose(slope(1, **values), 1)

    def replacement(op, x, **values):
        return op.LeakyRelu(x, alpha=slope(-1, **values))

    return pattern.RewriteRuleSet([pattern.RewriteRule(found, replacement, allowed)], commute=True)


# %% says="compare sums with `np.isclose`"
def sign_rules():
    def found(op, x, rest, alpha):
        return x * ((op.Sign(x) + 1.0) / 2.0 * rest + alpha)

    def allowed(context, x, rest, alpha):
        return number(rest) + number(alpha) == 1

    return pattern.RewriteRuleSet([pattern.RewriteRule(found, leaky_relu, allowed)], commute=True)
