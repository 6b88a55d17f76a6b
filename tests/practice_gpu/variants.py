"""Generate calls: each example, with each argument in turn replaced by other kinds of value."""

import ast
import copy
import importlib
import inspect

import numpy as np

import practice_gpu as practice
from practice_gpu import cupyx
from tests.practice_gpu.examples import FUSED

# Every value fits every dtype below.
_MATRIX = np.array(
    [[7.3, 1.1, 2.6, 0.2], [1.7, 6.1, 0.4, 2.2], [0, 3.3, 5.9, 1.3], [2.8, 1, 3, 7.7]]
)
ARRAYS = {
    "x": np.array([0.5, 3.25, 2.0, 1.75]),
    "y": np.array([2.5, 1.5, 2.0, 3.75]),
    "m": _MATRIX,
    "n": _MATRIX[::-1] / 2,
    "t": np.arange(8.0).reshape(2, 1, 4),
    "i": np.array([3, 0, 2, 1]),
    "j": np.array([1, 2, 0, 3]),
    "b": np.array([True, False, True, True]),
    "edges": np.array([0.0, 1, 2.5, 4, 6]),
    "odd": np.array([1.5, np.nan, np.inf, 2.0]),
    "spd": _MATRIX @ _MATRIX.T,
    "image": np.arange(30.0).reshape(5, 6) * 7 % 11 + 0.5,
    "regions": np.array(
        [[1, 1, 1, 0, 0, 2], [1, 0, 1, 0, 0, 2], [1, 1, 1, 0, 3, 0], *[[0] * 6] * 2]
    ),
    "wave": np.sin(np.arange(40.0) ** 1.5),
    "sos": np.array([[0.2, 0.4, 0.2, 1, -0.4, 0.2]]),
    "ids": np.array([1, 3, 2]),
    "cross": np.array([[0, 1, 0], [1, 1, 1], [0, 1, 0]], bool),
}
OF_SCIPY = ("fft", "ndimage", "signal", "special")
_DTYPES = ["bool", "uint8", "int32", "int64", "float16", "float32", "float64", "complex128"]
_KINDS = ["cp.array([1])", "np.array([1])", "[1]", "1", "2.5", "cp.array(1)", "np.array(1)", "None"]
_FOR_AN_ARRAY = [
    *["ARRAYS[{0!r}].copy()", "ARRAYS[{0!r}].tolist()", "3", "-1", "2.5", "np.float32(2)"],
    *["cp.array(2.0)", "np.array(2.0)", "{0}[::-1].T", "{0}[:0]", "{0}[:3]", "{0} - 2", "None"],
    *[f"cp.array(ARRAYS[{{0!r}}].astype({dtype!r}))" for dtype in _DTYPES],
]
# Each other dtype, layout or option would make CuPy compile more kernels.
_FEW = [*_FOR_AN_ARRAY[:3], "None", "cp.array(ARRAYS[{0!r}].astype('float32'))"]
_FOR_AN_OPTION = {
    "axis": ["0", "-1", "(0, 1)", "5"],
    "dtype": ["'float32'", "'float16'", "int", "bool", "complex", "object"],
    "order": ["'C'", "'F'", "'K'", "'A'"],
    "mode": ["'edge'", "'reflect'", "'symmetric'", "'wrap'"],
    "method": ["'lower'"],
    "side": ["'right'"],
    "UPLO": ["'U'"],
    "norm": ["'ortho'", "'forward'"],
    "ord": ["2", "np.inf", "'fro'"],
    "casting": ["'safe'", "'unsafe'"],
    "kind": ["'stable'"],
    "indexing": ["'ij'"],
    "edge_order": ["2"],
    "size": ["(2, 3)"],
    "shape": ["(2, 3)"],
}
_FOR_A_DECLARED_OPTION = {
    "mode": ["'same'", "'valid'", "'full'", "'r'", "'constant'", "'nearest'", "'mirror'"],
    "order": ["2", "(0, 1)"],
    "k": ["-1"],
    "s": ["(3, 5)"],
}


def namespace(cp, source):
    """Fresh values for the names that `source` uses."""
    used = {node.id for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name)}
    names = {"cp": cp, "np": np, "ARRAYS": ARRAYS}
    names |= {name: cp.array(ARRAYS[name]) for name in sorted(used & set(ARRAYS))}
    for name in used & set(OF_SCIPY):
        if cp is practice:
            names[name] = getattr(cupyx.module.scipy, name)
        else:
            names[name] = importlib.import_module(f"cupyx.scipy.{name}")
    if "Field" in used:
        names["Field"] = type("Field", (cp.ndarray,), {})
    if "rng" in used:
        names["rng"] = cp.random.default_rng(0)
    if "fused" in source:
        exec(FUSED, names)
    return names


def _is_argument(node):
    if isinstance(node, ast.Name):
        return node.id in ARRAYS
    return isinstance(node, ast.Constant | ast.Tuple) and isinstance(
        _literal(node), int | float | tuple | str
    )


def _literal(node):
    try:
        return ast.literal_eval(node)
    except ValueError:
        return None


def _replaced(tree, position, source):
    tree = copy.deepcopy(tree)
    old = list(ast.walk(tree))[position]

    class Replace(ast.NodeTransformer):
        def visit(self, node):
            return ast.Name("argument") if node is old else self.generic_visit(node)

    return f"argument = {source}; {ast.unparse(Replace().visit(tree))}"


def _other_arguments(tree):
    for position, node in enumerate(ast.walk(tree)):
        if _is_argument(node):
            is_array = isinstance(node, ast.Name)
            for kind in _FOR_AN_ARRAY if is_array else [*_KINDS, "0", "-1"]:
                yield _replaced(tree, position, kind.format(node.id) if is_array else kind)


def _options_left_out(example, call):
    function = eval(ast.unparse(call.func), namespace(practice, example))
    if not str(getattr(function, "__module__", "")).startswith("practice_gpu"):
        return {}
    parameters = list(inspect.signature(function).parameters.values())
    given = {keyword.arg for keyword in call.keywords}
    return {
        parameter.name: parameter.default
        for index, parameter in enumerate(parameters)
        if parameter.default is not parameter.empty
        and parameter.name not in given
        and (index >= len(call.args) or parameter.kind is parameter.KEYWORD_ONLY)
    }


def _other_options(example, call):
    for name, default in _options_left_out(example, call).items():
        flags = (
            ["True", "False"]
            if default is ... or isinstance(default, bool) or name == "copy"
            else []
        )
        more = _FOR_A_DECLARED_OPTION.get(name, []) if default is ... else []
        for value in [*_KINDS, *flags, *_FOR_AN_OPTION.get(name, []), *more]:
            keyword = ast.keyword(name, ast.parse(value, mode="eval").body)
            yield ast.unparse(ast.Call(call.func, call.args, [*call.keywords, keyword]))


def few_variants(example):
    """The example, with each of its arrays in turn on the host or in float32."""
    tree = ast.parse(example)
    return [example] + [
        _replaced(tree, position, kind.format(node.id))
        for position, node in enumerate(ast.walk(tree))
        if isinstance(node, ast.Name) and node.id in ARRAYS
        for kind in _FEW
    ]


def variants(example):
    tree = ast.parse(example)
    calls = [example, *_other_arguments(tree)]
    statement = tree.body[0]
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
        calls += _other_options(example, statement.value)
    return list(dict.fromkeys(calls))
