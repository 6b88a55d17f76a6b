"""Describe a release's public surface as data, in the form of tests/data/released.json."""

import importlib
import inspect


def find(path):
    """What a dotted path such as "helpers.tpu.compile" names."""
    package = path.partition(".")[0]
    return eval(path, {package: importlib.import_module(package)})


def parameters(function):
    """Each parameter as "name", "name=default", "*name" or "**name"; "*" and "/" as in Python."""
    signature = inspect.signature(function)
    bare = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
    return str(inspect.Signature(bare))[1:-1]


def accepts_all_calls(function, released):
    """Whether every call that fitted the `released` parameters means the same to `function`."""
    old = inspect.signature(eval(f"lambda {released}: None")).parameters
    new = inspect.signature(function).parameters
    by_position = [p.name for p in old.values() if p.kind < p.KEYWORD_ONLY]
    return (
        by_position == [p.name for p in new.values() if p.kind < p.KEYWORD_ONLY][: len(by_position)]
        and all(
            name in new and new[name].kind == p.kind and p.default in (p.empty, new[name].default)
            for name, p in old.items()
        )
        and all(
            p.default is not p.empty or p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
            for name, p in new.items()
            if name not in old
        )
    )
