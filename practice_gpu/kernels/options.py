"""Translate NVRTC's options into g++'s."""

import re

from ..errors import NotInPractice

# These trade accuracy for speed, or add debugging information. Neither applies here.
_NO_EFFECT = re.compile(r"--?fmad=(true|false)|-lineinfo|--generate-line-info")


def translate(options: tuple[str, ...]) -> tuple[str, ...]:
    flags = []
    for option in options:
        if re.fullmatch(r"-D[A-Za-z_]\w*(=.*)?", option):
            flags.append(option)
        elif standard := re.fullmatch(r"--?std=(c\+\+1[147])", option):
            flags.append(f"-std={standard[1]}")
        elif re.fullmatch(r"--?use_fast_math", option):
            flags.append("-D__USE_FAST_MATH__=1")
        elif not _NO_EFFECT.fullmatch(option):
            raise NotInPractice(
                f"The practice device does not know the compiler option {option!r}. "
                "It takes -DNAME=value, --std=c++17 and --use_fast_math."
            )
    return tuple(flags)
