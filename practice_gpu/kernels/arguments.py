"""Check a RawKernel's arguments against its C parameters, which CuPy never does."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._array import ndarray
from ..errors import NotInPractice
from .build import CompiledKernel, CType
from .errors import KernelError
from .launch import Argument
from .layout import ArrayArgument
from .parameters import C_TYPES

_MISREAD = "A GPU would misread the bytes, and report no error."


def bind(program: CompiledKernel, values: Sequence[Any]) -> list[Argument]:
    for value in values:
        _check_passable(value)
    kernel = program.source.name
    names = _names(program)
    if len(values) != len(names):
        raise KernelError(
            f"{kernel} takes {len(names)} arguments ({', '.join(names)}), but got {len(values)}. "
            "Real CuPy would not check the number of arguments."
        )
    arguments = []
    for position, (name, c_type) in enumerate(zip(names, program.parameters, strict=True)):
        subject = f"Argument {name} of {kernel} (args[{position}])"
        if c_type.kind == "?":
            raise NotInPractice(
                f"{subject}: the practice device passes only numbers and arrays of numbers."
            )
        value = values[position]
        arguments.append(
            _array(subject, name, c_type, value)
            if c_type.pointer
            else _scalar(subject, c_type, value)
        )
    return arguments


def _check_passable(value: Any) -> None:
    if isinstance(value, np.ndarray):
        if value.size != 1:
            raise TypeError(
                f"You are trying to pass a numpy.ndarray of shape {value.shape} as a kernel "
                "parameter. A kernel cannot use the host's memory: use cp.asarray first."
            )
    elif isinstance(value, int) and not -(2**63) <= value < 2**64:
        raise OverflowError("Python int too large to convert to C long")
    elif not isinstance(value, ndarray | np.number | np.bool_ | int | float | complex | None):
        raise TypeError(f"Unsupported type {type(value)}")


def _names(program: CompiledKernel) -> list[str]:
    """The parameters' names, or their positions where the names could not be read."""
    names, count = program.parameter_names, len(program.parameters)
    return [(len(names) == count and names[n]) or f"#{n}" for n in range(count)]


def _array(subject: str, name: str, c_type: CType, value: Any) -> Argument:
    if value is None:
        return np.int64(0)
    if not isinstance(value, ndarray):
        raise KernelError(
            f"{subject} is a pointer, so it needs a device array, but got {_describe(value)}. "
            "A GPU would use the value as an address."
        )
    data = value._data
    if c_type.kind != "v" and not _same_bits(data, _dtype(c_type)):
        wanted = _dtype(c_type)
        raise KernelError(
            f"{subject} is declared {C_TYPES[wanted.name]}*, which means {wanted}, but the array "
            f"is {data.dtype}. {_MISREAD} Convert it with .astype(cp.{_attribute(wanted)})."
        )
    if not data.flags.c_contiguous:
        raise KernelError(
            f"{subject} is a strided view (shape {data.shape}, strides {data.strides}), such as a "
            "slice or a transpose. A kernel gets only the address of the first element, so a GPU "
            "would use the wrong elements. Make a copy with cp.ascontiguousarray(...), and pass "
            "the copy."
        )
    offset = 0 if value.base is None else data.ctypes.data - value.base._data.ctypes.data
    return ArrayArgument(name, data, c_type.writable, pointer=True, offset=offset)


def _same_bits(data: np.ndarray, wanted: np.dtype) -> bool:
    """Whether reading `data` as `wanted` gives the same numbers, as int64 counts do as uint64."""
    if data.dtype == wanted:
        return True
    if data.itemsize != wanted.itemsize or data.dtype.kind not in "biu" or wanted.kind not in "iu":
        return False
    return bool((data.view(wanted) == data).all())


def _scalar(subject: str, c_type: CType, value: Any) -> Argument:
    wanted = _dtype(c_type)
    declared = f"{subject} is declared {C_TYPES[wanted.name]}"
    if isinstance(value, ndarray):
        raise KernelError(
            f"{declared}, but got a device array. A GPU would use its address as the number. "
            f"Pass np.{_attribute(wanted)}(x.item()), or declare a pointer."
        )
    if value is None:
        raise KernelError(f"{declared}, but got None, which stands for a null pointer.")
    given = np.asarray(value).flat[0]
    if given.dtype == wanted:
        return given
    # A GPU takes the low bytes of a wider integer, which is why a Python int works for `int`.
    if given.dtype.kind in "biu" and wanted.kind in "biu" and given.itemsize >= wanted.itemsize:
        if given.astype(wanted).item() == given.item():
            return given.astype(wanted)
        raise KernelError(f"{declared}, which cannot hold {given}. {_MISREAD}")
    raise KernelError(
        f"{declared}, which means {wanted}, but got {_describe(value)}. {_MISREAD} "
        f"Pass np.{_attribute(wanted)}({given})."
    )


def _dtype(c_type: CType) -> np.dtype:
    return np.dtype(f"{c_type.kind}{c_type.size}")


def _attribute(dtype: np.dtype) -> str:
    return "bool_" if dtype.kind == "b" else dtype.name


def _describe(value: Any) -> str:
    if isinstance(value, np.ndarray | np.generic):
        return f"a NumPy {value.dtype}"
    return f"a Python {type(value).__name__}, which CuPy passes as {np.asarray(value).dtype}"
