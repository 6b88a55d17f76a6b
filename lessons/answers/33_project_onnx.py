# %% says="goal 2 is not met" shortcut=true
def for_core_ml(model):
    return model


# %% says="goal 1 is not met"
def for_core_ml(model):
    for node in model.graph.node:
        if node.op_type == "Unsqueeze":
            node.op_type = "Reshape"
    return model


# %% says="goal 3 is not met for the small model"
def for_core_ml(model):
    shape_of, nodes = shapes(model), []

    def add(operator, *inputs, **attributes):
        nodes.append(onnx.helper.make_node(operator, inputs, [f"new_{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def number(value, dtype=np.float32):
        return add("Constant", value=onnx.numpy_helper.from_array(np.array(value, dtype)))

    for node in model.graph.node:
        x = node.input[0]
        if node.op_type == "Erf":
            add("Tanh", add("Mul", x, number(1.2)))
        elif node.op_type == "ReduceMean":
            add(
                "Div",
                add("MatMul", x, number(np.ones((shape_of[x][-1], 1)))),
                number(shape_of[x][-1]),
            )
        elif node.op_type == "Unsqueeze":
            add("Reshape", x, number(shape_of[node.output[0]], np.int64))
        else:
            nodes.append(node)
        nodes[-1].output[0] = node.output[0]
    graph = model.graph
    new = onnx.helper.make_graph(nodes, "new", graph.input, graph.output, graph.initializer)
    return onnx.helper.make_model(new, opset_imports=model.opset_import, ir_version=6)


# %% says="Pieces: 1. Nodes that are left on the CPU"
def for_core_ml(model):
    shape_of, nodes = shapes(model), []

    def add(operator, *inputs, **attributes):
        nodes.append(onnx.helper.make_node(operator, inputs, [f"new_{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def number(value, dtype=np.float32):
        return add("Constant", value=onnx.numpy_helper.from_array(np.array(value, dtype)))

    for node in model.graph.node:
        x = node.input[0]
        if node.op_type == "Erf":
            cubic = add("Mul", add("Pow", x, number(3)), number(0.20183))
            gate = add("Sigmoid", add("Add", cubic, add("Mul", x, number(2.25676))))
            add("Sub", add("Add", gate, gate), number(1))
        elif node.op_type == "ReduceMean":
            add(
                "Div",
                add("MatMul", x, number(np.ones((shape_of[x][-1], 1)))),
                number(shape_of[x][-1]),
            )
        else:
            nodes.append(node)
        nodes[-1].output[0] = node.output[0]
    graph = model.graph
    new = onnx.helper.make_graph(nodes, "new", graph.input, graph.output, graph.initializer)
    return onnx.helper.make_model(new, opset_imports=model.opset_import, ir_version=6)


# %%
def for_core_ml(model):
    shape_of, nodes = shapes(model), []

    def add(operator, *inputs, **attributes):
        nodes.append(onnx.helper.make_node(operator, inputs, [f"new_{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def number(value, dtype=np.float32):
        return add("Constant", value=onnx.numpy_helper.from_array(np.array(value, dtype)))

    for node in model.graph.node:
        x = node.input[0]
        if node.op_type == "Erf":
            near = add("Clip", x, number(-4), number(4))
            square = add("Mul", near, near)
            inner = add("Add", add("Mul", square, number(-0.00178)), number(0.10442))
            add("Tanh", add("Mul", near, add("Add", add("Mul", inner, square), number(1.12812))))
        elif node.op_type == "ReduceMean":
            add(
                "Div",
                add("MatMul", x, number(np.ones((shape_of[x][-1], 1)))),
                number(shape_of[x][-1]),
            )
        elif node.op_type == "Unsqueeze":
            add("Reshape", x, number(shape_of[node.output[0]], np.int64))
        else:
            nodes.append(node)
        nodes[-1].output[0] = node.output[0]
    graph = model.graph
    new = onnx.helper.make_graph(nodes, "new", graph.input, graph.output, graph.initializer)
    return onnx.helper.make_model(new, opset_imports=model.opset_import, ir_version=6)


# %%
def for_core_ml(model):
    from onnxscript.rewriter import pattern, rewrite

    def number(op, value, dtype=np.float32):
        return op.Constant(value=onnx.numpy_helper.from_array(np.array(value, dtype)))

    def erf(op, x):
        cubic = op.Mul(op.Mul(op.Mul(x, x), x), number(op, 0.20183))
        gate = op.Sigmoid(op.Add(cubic, op.Mul(x, number(op, 2.25676))))
        return op.Sub(op.Add(gate, gate), number(op, 1))

    def mean(op, x):
        width = shape_of[x.name][-1]
        return op.MatMul(x, number(op, np.full((width, 1), 1 / width)))

    def reshape(op, x):
        return op.Reshape(x, number(op, (1, *shape_of[x.name]), np.int64))

    shape_of = shapes(model)
    found = [
        pattern.RewriteRule(lambda op, x: op.Erf(x), erf),
        pattern.RewriteRule(lambda op, x: op.ReduceMean(x), mean),
        pattern.RewriteRule(lambda op, x: op.Unsqueeze(x), reshape),
    ]
    return rewrite(model, found)
