"""Run the rows of calls.jsonl: statements, with what real CuPy 14.3 does with each."""

import ast
import json
import math
import pickle
from pathlib import Path

import numpy as np

ROWS = [
    json.loads(line) for line in Path(__file__).with_name("calls.jsonl").read_text().splitlines()
]


def evaluate(source, names):
    """Run statements and give the value of the last, or else the variable `r`."""
    statements = ast.parse(source).body
    last = statements.pop() if isinstance(statements[-1], ast.Expr) else None
    exec(compile(ast.Module(statements, []), "<call>", "exec"), names)
    if last is None:
        return names.get("r")
    return eval(compile(ast.Expression(last.value), "<call>", "eval"), names)


def describe(cp, value):
    if isinstance(value, cp.ndarray | np.ndarray):
        side = "device" if isinstance(value, cp.ndarray) else "host"
        numbers = cp.asnumpy(value).astype(float).round(6).tolist()
        return f"{side} {value.dtype}{list(value.shape)} {numbers}"
    if isinstance(value, tuple | list):
        return f"({', '.join(describe(cp, item) for item in value)})"
    return f"{type(value).__name__} {value}"


def replay(cp, copies, call):
    """What `cp` does with `call`, in the form of a row."""
    h = np.array([1.0, 2, 3, 4])
    names = {"cp": cp, "np": np, "json": json, "math": math, "pickle": pickle, "h": h}
    names |= {"x": cp.array(h), "i": cp.array([1, 2]), "m": cp.array([[1.0, 2], [3, 4]])}
    try:
        with copies() as ledger:
            value = evaluate(call, names)
    except Exception as error:
        return {"call": call, "outcome": f"raises {type(error).__name__}"}
    finally:
        cp.get_default_memory_pool().set_limit(0)
    counts = {"uploads": ledger.uploads, "downloads": ledger.downloads}
    return {"call": call, "outcome": describe(cp, value), **counts}
