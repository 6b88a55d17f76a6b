"""Turn what g++ says about a kernel into the exception that a learner should see."""

import re
import tempfile

from ..errors import NotInPractice
from .errors import CompileException, NoCompiler
from .source import Line, Source

# Real CUDA and CuPy have these, so a kernel that uses one is not wrong.
_GPU_ONLY_NAME = re.compile(
    r"""
      __(match|reduce|uni_sync|activemask|threadfence|syncthreads_)\w*
    | __(half|nv_|managed__|nanosleep|trap|brev|byte_perm|funnelshift)\w*
    | __(u?mul|u?sad|clzll|ffsll|sincosf|ld[cl]|st[cw])\w* | __\w+_r[nzud]
    | atomic\w+_(block|system) | (tex|surf)[123]D\w* | cuda[A-Z]\w+ | NV_[A-Z]\w+
    | malloc | free | clock64 | complex | float16 | thrust | cub | cooperative_groups
    | (erfc?inv|erfcx|normcdfinv|r?norm[34]d|rhypot|sincospi|cyl_bessel_i[01])f? | [jy][01n]f
    | (frexp|modf|remquo|i?logb|scalbl?n|llrint|llround)f? | u?(ll)?(min|max)
    | _floor_divide | _[iJj]
    """,
    re.VERBOSE,
)
_GPU_ONLY_HEADER = re.compile(
    r"cupy/|cuda|cub/|thrust/|cooperative_groups|curand|cuComplex|mma|math_constants|vector_|device_"
)
_REMOVED_NAME = re.compile(r"__(shfl(_up|_down|_xor)?|ballot|any|all)")
_UNKNOWN_NAME = re.compile(
    r"'(\w+)' (?:was not declared|has not been declared|does not name)|no arguments to '(\w+)'"
)
_NO_HEADER = re.compile(r"no include path in which to search for (\S+)|(\S+): No such file")
_PLACE = re.compile(r"^(\w+):(\d+):(\d+): ", re.MULTILINE)
# How g++ says that it has accepted something that is not standard C++.
_EXTENSION = re.compile(
    r"warning: .*(ISO C\+\+|GCC extension|only available with|-W(pedantic|pointer-arith)\])"
)
_NVRTC_ALLOWS = re.compile(r"anonymous struct|extra ';'")

_NEEDS_A_CONSTANT = r"variable length array|(isn't|not|non-)[\w ]*constant"
_HINTS = {
    r"read-only": "Inputs, and anything else declared const, cannot be written to.",
    r"overloaded .* is ambiguous": (
        "CUDA has one version of this function for each type. Give the arguments the same "
        "floating-point type: write 0.0f rather than 0, or cast."
    ),
    r"variable length array|isn't constant": (
        "An array's size must be a constant, such as 256. blockDim.x is not a constant."
    ),
    r"'(M_PI|INFINITY|NAN|\w+_(MAX|MIN)|u?int\d+_t)' (was not|does not)": (
        "That name comes from a C header, and CuPy's compiler has no C headers. Define the name "
        "yourself."
    ),
    _NO_HEADER.pattern: (
        "CuPy's compiler has no C or C++ headers. Remove the #include: printf and the maths "
        "functions are built in."
    ),
}


def refuse_extensions(source: Source, log: str, preprocessor_log: str) -> None:
    """NVRTC lacks nearly all of g++'s additions to C++, but its preprocessor is as lenient."""
    for message in log.splitlines():
        excused = message in preprocessor_log or _NVRTC_ALLOWS.search(message)
        if _EXTENSION.search(message) and not excused:
            raise explain(source, message.replace("warning:", "error:", 1) + "\n" + log)


def explain(source: Source, log: str) -> Exception:
    """The first error in the compiler's `log`. Later ones are mostly its echoes."""
    error = re.search(r"^.*?error: (.*)", log, re.MULTILINE)
    if not error or "terminated program" in error[1]:
        return machine_fault(source, log)
    problem = re.sub(r" \[-[Wf][\w=-]+\]$", "", error[1])
    line, column = _locate(source, error[0] + "\n" + log)

    if feature := _gpu_only_feature(problem):
        return gpu_only(feature, line)
    hints = [hint for pattern, hint in _HINTS.items() if re.search(pattern, problem)]
    if (name := _unknown_name(problem)) and _REMOVED_NAME.fullmatch(name):
        problem = f"CUDA has removed {name} for the T4 and all later GPUs"
        hints = [
            f"Use {name}_sync. Its first argument is a mask of the lanes that take part, as in "
            f"{name}_sync(0xffffffff, ...) for the whole warp."
        ]
    elif re.search(_NEEDS_A_CONSTANT, problem) and "warpSize" in source.text:
        hints.append("warpSize is not a constant in CUDA. Write 32, or `const int WARP = 32;`.")
    message = str(compile_error(source, problem, line))
    if line and 0 < column <= len(line.text) + 1:
        message += "\n" + "^".rjust(len(str(line)) - len(line.text) + column)
    return CompileException("\n".join([message, *hints]))


def explain_link(source: Source, log: str) -> Exception:
    undefined = re.search(r"undefined reference to [`'](.*)'", log)
    if not undefined:
        return machine_fault(source, log)
    name = undefined[1]
    if name.startswith(("_", "operator ", "vtable")):
        return gpu_only(name.removeprefix("_practice_lacks_"), None)
    return compile_error(source, f"{name} is declared but never defined", None)


def machine_fault(source: Source, log: str) -> NoCompiler:
    return NoCompiler(
        f"g++ could not build {source.name}, although it found no mistake in the code. Check that "
        f"there is free memory, and free space in {tempfile.gettempdir()}. g++ said:\n{log.strip()}"
    )


def compile_error(source: Source, problem: str, line: Line | None) -> CompileException:
    quoted = f"\n{line}" if line else ""
    return CompileException(f"{source.name} does not compile: {problem}{quoted}")


def gpu_only(feature: str, line: Line | None) -> NotInPractice:
    quoted = f"\n{line}" if line else ""
    return NotInPractice(f"The practice device cannot run {feature}. It needs a real GPU.{quoted}")


def _locate(source: Source, log: str) -> tuple[Line | None, int]:
    for label, number, column in _PLACE.findall(log):
        if line := source.line(label, int(number)):
            return line, int(column) if line.number == int(number) else 0
    return None, 0


def _unknown_name(problem: str) -> str | None:
    unknown = _UNKNOWN_NAME.search(problem)
    return (unknown[1] or unknown[2]) if unknown else None


def _gpu_only_feature(problem: str) -> str | None:
    if name := _unknown_name(problem):
        return name if _GPU_ONLY_NAME.fullmatch(name) else None
    if header := _NO_HEADER.search(problem):
        name = header[1] or header[2]
        return f"#include <{name}>" if _GPU_ONLY_HEADER.match(name) else None
    if member := re.search(r"_practice::.* has no member named '(get|shape|strides)'", problem):
        return f".{member[1]}()"
    if problem == "static assertion failed: an array of indices":
        return "an array of indices in `[]`"
    return None
