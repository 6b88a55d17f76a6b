# %% says="9 operators are left"
def layer_norm():
    return layer_norm_broken()


# %% says="values differ"
def layer_norm():
    return model(LAYER_NORM.replace("Mul(d, d)", "Pow(two, d)"))


# %% says="divides by 3"
def sign_rules():
    def found(op, x, rest, alpha):
        return x * ((op.Sign(x) + 1.0) / pattern.ANY_VALUE * rest + alpha)

    return pattern.RewriteRuleSet(
        [pattern.RewriteRule(found, leaky_relu, sums_to_one)], commute=True
    )


# %% says="unexpected keyword argument"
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


# %% says="Let it commute"
def sign_rules():
    def found(op, x, rest, alpha):
        return x * ((op.Sign(x) + 1.0) / 2.0 * rest + alpha)

    return pattern.RewriteRuleSet([pattern.RewriteRule(found, leaky_relu, sums_to_one)])


# %% says="nothing was fused"
def sign_rules():
    return rules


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


# %% says="the old over the new"
def overall_speedup(times, chosen, gain):
    return sum(t / gain if op in chosen else t for op, t in times.items()) / sum(times.values())
