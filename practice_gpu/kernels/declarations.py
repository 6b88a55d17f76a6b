"""Read from a source's tokens what g++ cannot tell: CUDA's own rules, and a kernel's signature."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from .diagnostics import compile_error, gpu_only
from .source import Line, Source
from .tokens import Token, after, before

_NEEDS_A_GPU = {
    **dict.fromkeys(("asm", "__asm", "__asm__"), "inline assembly"),
    "__launch_bounds__": "__launch_bounds__",
}
_TYPES = {"auto", "bool", "char", "short", "int", "long", "signed", "unsigned", "float", "double"}


@dataclass(frozen=True)
class Signature:
    path: str  # with its namespaces, as in `::filters::blur`
    parameters: tuple[str, ...]  # "" for one that has no name


def refuse_unsupported(source: Source, tokens: Sequence[Token]) -> None:
    """Refuse what is valid CUDA C, but would not mean to g++ what it means on a GPU."""
    for token in tokens:
        if feature := _NEEDS_A_GPU.get(token.text):
            raise gpu_only(feature, source.line(token.label, token.line_number))


def check_qualifiers(source: Source, tokens: Sequence[Token]) -> None:
    """Apply NVRTC's rules for `__shared__` and its kin to code that is valid C++."""
    for position, token in enumerate(tokens):
        if token.text in ("__shared__", "__global__", "__host__", "__device__") and (
            problem := _misuse(before(tokens, position), token.text, after(tokens, position))
        ):
            raise compile_error(source, problem, source.line(token.label, token.line_number))


def _misuse(left: list[str], qualifier: str, right: list[str]) -> str | None:
    words = {*left, *right}
    if qualifier == "__shared__":
        defines_a_type = words & {"struct", "class", "union", "enum"}
        if "=" in right or ("{" in right and not defines_a_type):
            return "a __shared__ variable cannot have an initial value. Let a thread assign to it."
    elif qualifier == "__global__":
        # The types between < and > are a template's, not the result's.
        result = set(itertools.takewhile(lambda word: word != ">", reversed(left + right)))
        if "*" in result or (result & _TYPES and "void" not in result):
            return "a kernel must return void. Write its result into an array."
    elif left[-2:] == ["[", "]"] and _only_qualifiers_before_the_body(right):
        return f"a lambda cannot be marked {qualifier}. Remove that word."
    if qualifier == "__host__" and "__device__" not in words:
        return "a __host__ function cannot be part of a kernel's code. Mark it __device__."
    return None


def _only_qualifiers_before_the_body(words: list[str]) -> bool:
    """This tells a lambda from a function that follows an attribute, such as `[[nodiscard]]`."""
    return [word for word in words if not word.startswith("__")][:1] in (["("], ["{"])


def first_line_with(word: str, source: Source, tokens: Sequence[Token]) -> Line | None:
    lines = (source.line(token.label, token.line_number) for token in tokens if token.text == word)
    return next(lines, None)


def find_kernel(name: str, tokens: Sequence[Token]) -> Signature | None:
    """The definition of the `__global__` function of that name."""
    for position, token in enumerate(tokens):
        if token.text != name or "__global__" not in before(tokens, position):
            continue
        rest = after(tokens, position)
        if rest[:1] == ["("] and rest[-1] == "{":
            path = "::".join(["", *_namespaces(tokens, position), name])
            return Signature(path, _parameter_names(tokens[position + 2 :], token.depth + 1))
    return None


def find_instance(expression: str, tokens: Sequence[Token]) -> Signature | None:
    """The same for a name in C++, such as `filters::blur<float, 3>`."""
    expression = expression.strip().removeprefix("&")
    found = find_kernel(expression.partition("<")[0].rpartition("::")[2].strip(), tokens)
    return found and Signature(expression, found.parameters)


def _namespaces(tokens: Sequence[Token], position: int) -> list[str]:
    names: list[str] = []
    depth = tokens[position].depth
    for earlier in reversed(range(position)):
        if tokens[earlier].depth < depth:
            depth = tokens[earlier].depth
            words = before(tokens, earlier)
            if "namespace" in words:
                names[:0] = filter(str.isidentifier, words[words.index("namespace") + 1 :])
    return names


def _parameter_names(tokens: Sequence[Token], depth: int) -> tuple[str, ...]:
    inside = itertools.takewhile(lambda token: token.depth >= depth, tokens)
    names = []
    for parameter in " ".join(token.text for token in inside if token.depth == depth).split(","):
        declaration = parameter.partition("=")[0].split()
        words = [word for word in declaration if word.isidentifier() and not word.startswith("__")]
        names.append(words[-1] if len(words) > 1 and words[-1] not in _TYPES else "")
    return tuple(names)
