"""Read what the driver would find in NVRTC's machine code, which is an ELF file."""

import ctypes
import struct
from typing import NamedTuple

_SYMBOL_TABLE = 2
_VARIABLE, _FUNCTION = 1, 2
_IS_KERNEL = 0x10


class Contents(NamedTuple):
    kernels: list[str]
    variables: dict[str, int]  # their sizes in bytes


def read(image):
    table, entry_size, count = struct.unpack("<40xQ10xHH2x", ctypes.string_at(image, 64))
    sections = [
        struct.unpack("<4xI16xQQI", ctypes.string_at(image + table + number * entry_size, 44))
        for number in range(count)
    ]
    _, start, length, link = next(section for section in sections if section[0] == _SYMBOL_TABLE)
    names, found = image + sections[link][1], Contents([], {})
    symbols = ctypes.string_at(image + start, length)
    for offset, kind, flags, size in struct.iter_unpack("<IBB10xQ", symbols):
        name = ctypes.string_at(names + offset).decode()
        if kind % 16 == _FUNCTION and flags & _IS_KERNEL:
            found.kernels.append(name)
        elif kind % 16 == _VARIABLE:
            found.variables[name] = size
    return found
