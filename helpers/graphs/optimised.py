"""What is left of a graph after its library's optimiser has fused what it can."""

import os
import re
import tempfile
from pathlib import Path
from typing import Any

from . import onnx_files

# These only name, copy or reinterpret a value.
_PLUMBING = {"constant", "tuple", "get-tuple-element", "bitcast", "copy"}


def onnx_model(graph: Any) -> Any:
    """The model as ONNX Runtime would run it on the CPU, without its larger weights."""
    import onnxruntime as ort

    model = onnx_files.load(graph)
    if onnx_files.is_path(graph):
        source = os.fspath(graph)
    elif all(map(onnx_files.has_values, model.graph.initializer)):
        source = model.SerializeToString()
    else:
        raise ValueError(
            "This model does not contain its weights, and ONNX Runtime needs them to optimise it. "
            "Pass the path of the model's file, and keep the weights in the same folder."
        )
    options = ort.SessionOptions()
    # The level above this one adds layouts that depend on the processor.
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.log_severity_level = 4
    # One ONNX file holds at most 2 GB.
    options.add_session_config_entry(
        "session.optimized_model_external_initializers_file_name", "weights"
    )
    with tempfile.TemporaryDirectory() as folder:
        options.optimized_model_filepath = str(Path(folder, "optimised.onnx"))
        try:
            ort.InferenceSession(source, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors have no common class of their own
            raise ValueError(
                "ONNX Runtime cannot load this model, so it cannot optimise it. To list the "
                "operators in the file, leave out optimised=True. docs/troubleshooting.md explains "
                f"the runtime's reason, which is: {error}"
            ) from None
        return onnx_files.load(options.optimized_model_filepath)


def opcodes(hlo: str) -> list[str]:
    """The kind of each instruction in XLA's text for a program, which it calls HLO."""
    # An instruction reads `%name = type opcode(operands)`. No type has a space before a word.
    return re.findall(r"^ +(?:ROOT )?\S+ = .*?[})\]] ([a-z][\w-]*)\(", hlo, re.MULTILINE)


def steps(hlo: str) -> list[str]:
    """The instructions of the main program, in order, without its inputs."""
    main = hlo.partition("\nENTRY ")[2].partition("\n}")[0]
    return [opcode for opcode in opcodes(main) if opcode != "parameter"]


def xla_ops(fn: Any, args: tuple[Any, ...], library: str) -> list[str]:
    """The instructions of the program that XLA compiles for the default device."""
    if library == "jax":
        hlo = fn.lower(*args).compile().as_text()
    else:
        try:
            hlo = fn.experimental_get_compiler_ir(*args)(stage="optimized_hlo")
        except ValueError as error:
            if "jit_compile" not in str(error):
                raise
            raise ValueError(
                "optimised=True needs XLA, because XLA is what fuses operations. Use "
                "tf.function(f, jit_compile=True)."
            ) from None
    return [name for name in steps(hlo) if name not in _PLUMBING]
