"""`cupy.ElementwiseKernel` on the practice device."""

import math
import operator
from typing import Any

import numpy as np

from ..observer import touch
from . import generate, parameters
from .build import build
from .errors import CUDADriverError
from .launch import launch
from .options import translate
from .parameters import Bound
from .source import Source, labelled


class ElementwiseKernel:
    """A kernel that runs `operation`, a few statements of CUDA C, once for each element."""

    def __init__(
        self,
        in_params: str,
        out_params: str,
        operation: str,
        name: str = "kernel",
        reduce_dims: bool = True,
        preamble: str = "",
        no_return: bool = False,
        return_tuple: bool = False,
        **kwargs: Any,
    ) -> None:
        parameters.check_name(name)
        self.in_params = parameters.parse(in_params, output=False)
        self.out_params = parameters.parse(out_params, output=True)
        if any(parameter.name == "i" for parameter in self.in_params + self.out_params):
            raise ValueError("Can not use 'i' as a parameter name")
        self.nin, self.nout = len(self.in_params), len(self.out_params)
        self.nargs = self.nin + self.nout
        self.operation = operation
        self.name = self.__name__ = name
        self.reduce_dims = reduce_dims
        self.preamble = preamble
        self.no_return = no_return
        self.return_tuple = return_tuple
        self.kwargs = kwargs

    def __call__(
        self, *args: Any, size: int = -1, stream: None = None, block_size: int = 128
    ) -> Any:
        """Broadcast the arguments and run. `size` is the loop's length if every array is raw."""
        touch()
        parameters.check_stream(stream)
        size, block_size = operator.index(size), operator.index(block_size)
        if block_size <= 0:
            raise ValueError("block_size must be greater than zero")
        if len(args) not in (self.nin, self.nargs):
            raise TypeError(
                f"Wrong number of arguments for {self.name!r}. It must be either {self.nin} or "
                f"{self.nargs} (with outputs), but given {len(args)}."
            )
        parameters.check_values(args)
        shape = parameters.loop_shape(self.in_params + self.out_params, args, size)
        bounds = parameters.bind(self.in_params + self.out_params, args)
        ins, outs = bounds[: self.nin], bounds[self.nin :]
        if size == -1 and any(out.parameter.raw and out.value is None for out in outs):
            raise ValueError("Output array size is Undecided")
        if size < -1:
            raise ValueError("Negative dimensions are not allowed")
        results = [parameters.output(out, shape) for out in outs]

        if count := math.prod(shape):
            program = build(self._source(bounds, **self.kwargs))
            if min(count, block_size) > 1024:
                raise CUDADriverError("CUDA_ERROR_INVALID_VALUE: block_size is over 1,024.")
            arguments = [
                *(parameters.input_argument(bound, shape) for bound in ins),
                *map(parameters.output_argument, outs, results),
                np.int64(count),
            ]
            launch(program, *generate.one_thread_each(count, block_size), arguments)

        if self.no_return:
            return None
        return results[0] if self.nout == 1 and not self.return_tuple else tuple(results)

    def _source(
        self,
        bounds: list[Bound],
        *,
        loop_prep: str = "",
        after_loop: str = "",
        options: tuple[str, ...] = (),
    ) -> Source:
        parts = {
            "preamble": self.preamble,
            "loop_prep": loop_prep,
            "operation": self.operation,
            "after_loop": after_loop,
        }
        for label, part in parts.items():
            parameters.check_type(label, part, str)
        parameters.check_type("options", options, tuple)
        # Each thread goes round once. It is a loop, as in CuPy, so that `continue` works.
        loop = (
            f"for (ptrdiff_t i = {generate.THREAD}; i < _ind.size(); "
            f"i += (ptrdiff_t)blockDim.x * gridDim.x) {{ {generate.elements(bounds, 'i')}"
        )
        text = (
            generate.opening(self.name, bounds, self.preamble, "_practice::Indexer _ind")
            + labelled("loop_prep", f"{loop_prep};")
            + labelled("generated", loop)
            + labelled("operation", f"{self.operation};\n}}")
            + labelled("after_loop", f"{after_loop};\n}}")
        )
        written = tuple((label, part) for label, part in parts.items() if part)
        return Source(self.name, text, written, translate(options), cupy_headers=True)
