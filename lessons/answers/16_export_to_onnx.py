# %% says="the batch axis accepts only the length 1"
def signature(example):
    return signature_broken(example)


# %% says="the height axis accepts only the length 8"
def signature(example):
    return [tf.TensorSpec((None, *example.shape[1:]), tf.float32, name="x")]


# %% says="from the example's last axis"
def signature(example):
    return [tf.TensorSpec((None, None, None, 2), tf.float32, name="x")]


# %% says="return a list with one"
def signature(example):
    return tf.TensorSpec((None, None, None, example.shape[3]))


# %% says="any number of channels" shortcut=true
def signature(example):
    return [tf.TensorSpec([None] * example.ndim, tf.float32, name="x")]


# %% says="needs four axes" shortcut=true
def signature(example):
    return [tf.TensorSpec(None, tf.float32, name="x")]


# %%
def signature(example):
    return (tf.TensorSpec([None] * 3 + [example.shape[3]], example.dtype),)


# %%
def signature(example):
    *_, channels = example.shape
    return [keras.InputSpec(shape=(None, None, None, channels), dtype="float32", name="maps")]


# %% says="which is NaN"
def xlogy_rule():
    return pattern.RewriteRule(
        lambda op, x, y: op.Xlogy(x, y), lambda op, x, y: op.Mul(x, op.Log(y))
    )


# %% says="changed places"
def xlogy_rule():
    return pattern.RewriteRule(
        lambda op, x, y: op.Xlogy(y, x), lambda op, x, y: op.Mul(x, op.Log(y))
    )


# %% says="for negative `x` too"
def xlogy_rule():
    def replace(op, x, y):
        zero = op.Constant(value_float=0.0)
        return op.Where(op.Greater(x, zero), op.Mul(x, op.Log(y)), zero)

    return pattern.RewriteRule(lambda op, x, y: op.Xlogy(x, y), replace)


# %% says="still there" shortcut=true
def xlogy_rule():
    return erfc_rule


# %% says="Do not change `y`" shortcut=true
def xlogy_rule():
    return pattern.RewriteRule(
        lambda op, x, y: op.Xlogy(x, y),
        lambda op, x, y: op.Mul(x, op.Log(op.Add(y, op.Constant(value_float=1e-12)))),
    )


# %%
def xlogy_rule():
    def replace(op, a, b):
        zero, one = op.Constant(value_float=0.0), op.Constant(value_float=1.0)
        return op.Mul(op.Log(op.Where(op.Equal(a, zero), one, b)), a)

    return pattern.RewriteRule(lambda op, a, b: op.Xlogy(a, b), replace)


# %%
def xlogy_rule():
    return pattern.RewriteRule(
        lambda op, x, y: op.Xlogy(x, y),
        lambda op, x, y: op.Where(op.Cast(x, to=onnx.TensorProto.BOOL), op.Mul(x, op.Log(y)), x),
    )


# %% says="in reverse order"
def agrees(candidate, reference, batch):
    return agrees_broken(candidate, reference, batch)


# %% says="1 too low"
def agrees(candidate, reference, batch):
    return (candidate(batch) - reference(batch)).max() < 0.01


# %% says="one wrong value in the last row"
def agrees(candidate, reference, batch):
    return np.abs(candidate(batch) - reference(batch)).mean() < 0.01


# %% says="one NaN"
def agrees(candidate, reference, batch):
    return not any(np.abs(candidate(b) - reference(b)).max() >= 0.01 for b in (batch, batch[:1]))


# %% says="drops the batch axis"
def agrees(candidate, reference, batch):
    return all(np.allclose(candidate(b), reference(b), atol=0.01) for b in (batch, batch[:1]))


# %% says="only for a batch of one row" shortcut=true
def agrees(candidate, reference, batch):
    return np.allclose(candidate(batch), reference(batch), atol=0.01)


# %% says="refuses a model" shortcut=true
def agrees(candidate, reference, batch):
    return False


# %%
def agrees(candidate, reference, batch):
    pairs = [(candidate(b), reference(b)) for b in (batch[:1], batch)]
    return all(a.shape == b.shape and np.abs(a - b).max() < 0.01 for a, b in pairs)


# %%
def agrees(candidate, reference, batch):
    try:
        for rows in (batch, batch[[0]]):
            np.testing.assert_allclose(candidate(rows), reference(rows), 0, 0.01, strict=True)
    except AssertionError:
        return False
    return True


# %% says="may be negative"
def quantise_columns(weights):
    scales = weights.max(axis=0) / 127
    return np.round(weights / scales).astype(np.int8), scales


# %% says="round to the nearest"
def quantise_columns(weights):
    scales = np.abs(weights).max(axis=0) / 127
    return (weights / scales).astype(np.int8), scales


# %% says="there are 3 columns"
def quantise_columns(weights):
    scales = np.abs(weights).max(axis=1, keepdims=True) / 127
    return np.round(weights / scales).astype(np.int8), scales


# %% says="must be int8" shortcut=true
def quantise_columns(weights):
    return weights, np.ones(weights.shape[1])


# %% says="larger than it needs to be" shortcut=true
def quantise_columns(weights):
    scale = np.abs(weights).max() / 127
    return np.round(weights / scale).astype(np.int8), np.full(weights.shape[1], scale)


# %%
def quantise_columns(weights):
    largest = np.maximum(weights.max(0, keepdims=True), -weights.min(0, keepdims=True))
    return np.int8(np.rint(127 * weights / largest)), largest / 127


# %%
def quantise_columns(weights):
    scales = [max(abs(column)) / 127 for column in weights.T]
    columns = [np.round(column / scale) for column, scale in zip(weights.T, scales, strict=True)]
    return [np.stack(columns, axis=1).astype("int8"), scales]


# %% says="plain Python number"
def xlogy_rule():
    return pattern.RewriteRule(
        lambda op, x, y: op.Xlogy(x, y),
        lambda op, x, y: op.Where(op.Equal(x, 0), x, op.Mul(x, op.Log(y))),
    )


# %% says="same argument names"
def xlogy_rule():
    return pattern.RewriteRule(
        lambda op, x, y: op.Xlogy(x, y), lambda op, a, b: op.Mul(a, op.Log(b))
    )


# %% says="too small"
def quantise_columns(weights):
    scales = np.abs(weights).mean(axis=0) / 127
    return np.round(weights / scales).clip(-127, 127).astype(np.int8), scales


# %% says="larger than it needs to be"
def quantise_columns(weights):
    scales = np.abs(weights).max(axis=0)
    return np.round(weights / scales).astype(np.int8), scales


# %%
def first_difference(original, changed, x):
    others = [name for node in changed.graph.node for name in node.output]
    for name in [name for node in original.graph.node for name in node.output]:
        if name in others:
            a, b = value_of(original, name, x), value_of(changed, name, x)
            if not np.allclose(a, b, rtol=0, atol=1e-4):
                return name
    return "none"


# %% says="Skip names that are not in both"
def first_difference(original, changed, x):
    others = [name for node in changed.graph.node for name in node.output]
    for name in [name for node in original.graph.node for name in node.output]:
        if others:
            a, b = value_of(original, name, x), value_of(changed, name, x)
            if not np.allclose(a, b, rtol=0, atol=1e-4):
                return name
    return "none"


# %% says="`w` has a NaN"
def first_difference(original, changed, x):
    others = [name for node in changed.graph.node for name in node.output]
    for name in [name for node in original.graph.node for name in node.output]:
        if name in others:
            a, b = value_of(original, name, x), value_of(changed, name, x)
            if np.abs(a - b).max() > 1e-4:
                return name
    return "none"


# %% says="a second output differs"
def first_difference(original, changed, x):
    others = [name for node in changed.graph.node for name in node.output]
    for name in [node.output[0] for node in original.graph.node]:
        if name in others:
            a, b = value_of(original, name, x), value_of(changed, name, x)
            if not np.allclose(a, b, rtol=0, atol=1e-4):
                return name
    return "none"


# %% says="only 0.00005 too high"
def first_difference(original, changed, x):
    others = [name for node in changed.graph.node for name in node.output]
    for name in [name for node in original.graph.node for name in node.output]:
        if name in others:
            a, b = value_of(original, name, x), value_of(changed, name, x)
            if not np.array_equal(a, b):
                return name
    return "none"


# %% says="0.0005 too high"
def first_difference(original, changed, x):
    others = [name for node in changed.graph.node for name in node.output]
    for name in [name for node in original.graph.node for name in node.output]:
        if name in others:
            a, b = value_of(original, name, x), value_of(changed, name, x)
            if not np.allclose(a, b, atol=1e-3):
                return name
    return "none"


# %% says="the first node already differs"
def first_difference(original, changed, x):
    others = [name for node in changed.graph.node for name in node.output]
    for name in sorted(name for node in original.graph.node for name in node.output):
        if name in others:
            a, b = value_of(original, name, x), value_of(changed, name, x)
            if not np.allclose(a, b, rtol=0, atol=1e-4):
                return name
    return "none"


# %% says="the mean difference is smaller"
def first_difference(original, changed, x):
    others = [name for node in changed.graph.node for name in node.output]
    for name in [name for node in original.graph.node for name in node.output]:
        if name in others:
            a, b = value_of(original, name, x), value_of(changed, name, x)
            if not np.abs(a - b).mean() <= 1e-4:
                return name
    return "none"


# %% says="only with `rtol=0`"
def first_difference(original, changed, x):
    others = [name for node in changed.graph.node for name in node.output]
    for name in [name for node in original.graph.node for name in node.output]:
        if name in others:
            a, b = value_of(original, name, x), value_of(changed, name, x)
            if not np.allclose(a, b, atol=1e-4):
                return name
    return "none"


# %% says="every value from `b` on differs" shortcut=true
def first_difference(original, changed, x):
    return original.graph.output[0].name


# %% says="changed a model"
def first_difference(original, changed, x):
    original.graph.output.append(onnx.ValueInfoProto(name="b"))
    return "b"


# %%
def first_difference(original, changed, x):
    def values(model):
        model = copy.deepcopy(model)
        names = [name for node in model.graph.node for name in node.output]
        model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
        session = ort.InferenceSession(model.SerializeToString())
        return dict(zip(names, session.run(names, {"x": x}), strict=True))

    ours, theirs = values(original), values(changed)
    wrong = (n for n in ours if n in theirs and not np.abs(ours[n] - theirs[n]).max() <= 1e-4)
    return next(wrong, "none")


# %% says="trap 3"
def export_forest(frame, target):
    pipeline = make_pipeline(RandomForestRegressor(10)).fit(frame, target)
    return pipeline, to_onnx(pipeline, frame[:1], target_opset=18)


# %% says="Start with a column transformer"
def export_forest(frame, target):
    pipeline = make_pipeline(StandardScaler(), CastTransformer(), RandomForestRegressor(10)).fit(
        frame, target
    )
    return pipeline, to_onnx(pipeline, frame[:1], target_opset=18)


# %% says="trap 1"
def export_forest(frame, target):
    scaled = make_column_transformer((StandardScaler(), list(frame)))
    pipeline = make_pipeline(scaled, RandomForestRegressor(10)).fit(frame, target)
    return pipeline, to_onnx(pipeline, frame[:1], target_opset=18)


# %% says="must be float64"
def export_forest(frame, target):
    frame = frame.astype(np.float32)
    scaled = make_column_transformer((StandardScaler(), list(frame)))
    pipeline = make_pipeline(scaled, RandomForestRegressor(10)).fit(frame, target)
    return pipeline, to_onnx(pipeline, frame[:1], target_opset=18)


# %% says="only after scaling"
def export_forest(frame, target):
    joined = make_column_transformer(("passthrough", list(frame)))
    pipeline = make_pipeline(
        joined, CastTransformer(), StandardScaler(), RandomForestRegressor(10)
    ).fit(frame, target)
    return pipeline, to_onnx(pipeline, frame[:1], target_opset=18)


# %% says="must scale all columns" shortcut=true
def export_forest(frame, target):
    joined = make_column_transformer(("passthrough", list(frame)))
    pipeline = make_pipeline(joined, CastTransformer(), RandomForestRegressor(10)).fit(
        frame, target
    )
    return pipeline, to_onnx(pipeline, frame[:1], target_opset=18)


# %% says="one input for each column" shortcut=true
def export_forest(frame, target):
    frame = frame.to_numpy()
    pipeline = make_pipeline(StandardScaler(), CastTransformer(), RandomForestRegressor(10)).fit(
        frame, target
    )
    return pipeline, to_onnx(pipeline, frame[:1], target_opset=18)


# %%
def export_forest(frame, target):
    joined = make_column_transformer(("passthrough", list(frame)))
    pipeline = make_pipeline(
        joined, StandardScaler(), CastTransformer(), RandomForestRegressor(10)
    ).fit(frame, target)
    return pipeline, to_onnx(pipeline, frame[:1], target_opset=18)


# %%
def export_forest(frame, target):
    each = make_column_transformer(*[(StandardScaler(), [name]) for name in frame])
    pipeline = make_pipeline(each, CastTransformer(np.float32), RandomForestRegressor(10)).fit(
        frame, target
    )
    return pipeline, to_onnx(pipeline, frame, target_opset=18)


# Equivalent in agrees: `if got.shape != want.shape or not (np.abs(got - want) <= 0.01).all():` Rounding decides at exactly 0.01.
# Equivalent in first_difference: `if not (gap < 0.0001).all():` Rounding decides at exactly 0.0001.
# Equivalent in export_forest: `return pipeline, to_onnx(pipeline, frame[:2], target_opset=18)` The example's length is ignored.
# Equivalent in export_forest: `return pipeline, to_onnx(pipeline, frame[:1], target_opset=19)` Any supported opset is right.
# Equivalent in export_forest: `scaled = make_column_transformer((StandardScaler(), frame.columns))` It names the same columns.


# %% says="do not make nodes"
def xlogy_rule():
    def replace(op, x, y):
        return op.Where(op.Equal(x, op.Constant(value_float=0.0)), x, x * op.Log(y))

    return pattern.RewriteRule(lambda op, x, y: op.Xlogy(x, y), replace)


# %% says="do not make nodes"
def xlogy_rule():
    return pattern.RewriteRule(
        lambda op, x, y: op.Xlogy(x, y),
        lambda op, x, y: op.Where(x == 0, x, op.Mul(x, op.Log(y))),
    )
