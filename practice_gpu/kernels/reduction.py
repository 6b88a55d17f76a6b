"""`cupy.ReductionKernel` on the practice device."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from .._array import ndarray
from ..errors import NotInPractice
from ..observer import touch
from . import diagnostics, generate, parameters
from .build import build
from .launch import launch
from .options import translate
from .parameters import Bound
from .source import Source, labelled

# One thread makes each result. Like a GPU, it starts many partial results from the identity and
# then combines them in pairs. A single running total would round far worse in float32, and would
# hide an identity or a reduce_expr that works only from left to right.
_BODY = """
    const ptrdiff_t _result = {thread};
    if (_result >= _out_ind.size()) return;
    const ptrdiff_t _length = _in_ind.size() / _out_ind.size();
    int _width = 1;
    while (_width < _length && _width < 512) _width *= 2;

    _type_reduce _partial[512];
    auto _reduce = [&](_type_reduce a, _type_reduce b) -> _type_reduce {{
        return ({reduce_expr});
    }};
    for (int _lane = 0; _lane < _width; _lane++) _partial[_lane] = _type_reduce({identity});
    for (ptrdiff_t _step = 0; _step < _length; _step++) {{
        {inputs}
        _type_reduce _mapped = static_cast<_type_reduce>({map_expr});
        _partial[_step % _width] = _reduce(_partial[_step % _width], _mapped);
    }}
    for (int _half = _width / 2; _half > 0; _half /= 2)
        for (int _lane = 0; _lane < _half; _lane++)
            _partial[_lane] = _reduce(_partial[_lane], _partial[_lane + _half]);

    {{
        {outputs}
        {{ _type_reduce a = _partial[0]; ({post_map_expr}); }}
    }}
}}
"""


class ReductionKernel:
    """A kernel that maps each element, combines the results in pairs, and maps the total."""

    def __init__(
        self,
        in_params: str,
        out_params: str,
        map_expr: str,
        reduce_expr: str,
        post_map_expr: str,
        identity: Any,
        name: str = "reduce_kernel",
        reduce_type: str | None = None,
        reduce_dims: bool = True,
        preamble: str = "",
        options: tuple[str, ...] = (),
    ) -> None:
        parameters.check_name(name)
        self.in_params = parameters.parse(in_params, output=False)
        self.out_params = parameters.parse(out_params, output=True)
        if not self.out_params:
            raise IndexError("A reduction needs an output parameter")
        self.nin, self.nout = len(self.in_params), len(self.out_params)
        self.nargs = self.nin + self.nout
        self.map_expr = map_expr
        self.reduce_expr = reduce_expr
        self.post_map_expr = post_map_expr
        self.identity = "" if identity is None else str(identity)
        self.name = self.__name__ = name
        self.reduce_type = reduce_type
        self.reduce_dims = reduce_dims
        self.preamble = preamble
        self.options = options

    def __call__(
        self,
        *args: Any,
        out: ndarray | None = None,
        axis: int | Sequence[int] | None = None,
        keepdims: bool = False,
        stream: None = None,
    ) -> ndarray:
        """Reduce along `axis`. As in CuPy, only the first output is returned."""
        touch()
        parameters.check_stream(stream)
        values = self._with_output(args, out)
        parameters.check_values(values)
        if any(parameter.raw for parameter in self.in_params + self.out_params):
            raise NotInPractice("A ReductionKernel with a raw parameter needs a real GPU.")
        shape = parameters.loop_shape(self.in_params, values)
        bounds = parameters.bind(self.in_params + self.out_params, values)
        ins, outs = bounds[: self.nin], bounds[self.nin :]

        axes = range(len(shape))
        reduced = sorted(normalize_axis_tuple(axes if axis is None else axis, len(shape)))
        kept = [number for number in axes if number not in reduced]
        out_shape = tuple(shape[n] if n in kept else 1 for n in (axes if keepdims else kept))
        results = [parameters.output(bound, out_shape) for bound in outs]
        count = math.prod(out_shape)
        if count == 0:
            return results[0]
        if not self.identity and 0 in shape:
            raise ValueError(
                f"zero-size array to reduction operation {self.name} which has no identity"
            )

        program = build(self._source(ins, outs))
        arguments = [
            *(parameters.input_argument(bound, shape, kept + reduced) for bound in ins),
            *map(parameters.output_argument, outs, results),
            np.int64(math.prod(shape)),
            np.int64(count),
        ]
        launch(program, *generate.one_thread_each(count), arguments)
        return results[0]

    def _with_output(self, args: tuple[Any, ...], out: ndarray | None) -> tuple[Any, ...]:
        if len(args) not in (self.nin, self.nargs):
            raise TypeError(f"Wrong number of arguments for {self.name}")
        if out is None:
            return args
        if self.nout != 1:
            raise NotImplementedError("out= works only for a kernel with one output")
        if len(args) > self.nin:
            raise ValueError("cannot specify 'out' as both a positional and keyword argument")
        return (*args, out)

    def _source(self, ins: list[Bound], outs: list[Bound]) -> Source:
        parts = {
            "preamble": self.preamble,
            "reduce_type": outs[0].c_type if self.reduce_type is None else self.reduce_type,
            "map_expr": self.map_expr,
            "reduce_expr": self.reduce_expr,
            "post_map_expr": self.post_map_expr,
            "identity": self.identity,
        }
        for label, part in parts.items():
            parameters.check_type(label, part, str)
        parameters.check_type("options", self.options, tuple)
        pieces = {label: _expression(label, part) for label, part in parts.items()}
        indexers = "_practice::Indexer _in_ind, _practice::Indexer _out_ind"
        text = (
            generate.opening(self.name, ins + outs, self.preamble, indexers)
            + f"typedef {pieces['reduce_type']} _type_reduce;"
            + _BODY.format(
                thread=generate.THREAD,
                inputs=generate.elements(ins, "_result * _length + _step"),
                outputs=generate.elements(outs, "_result"),
                **pieces,
            )
        )
        options = translate(self.options)
        source = Source(self.name, text, tuple(parts.items()), options, cupy_headers=True)
        _check_single_lines(source)
        return source


def _expression(label: str, text: str) -> str:
    return labelled(label, text) + labelled("generated", "")


def _check_single_lines(source: Source) -> None:
    """CuPy pastes these two into macros, and the others before a closing bracket."""
    for label, text in source.parts:
        macro = label in ("reduce_expr", "post_map_expr")
        last_line = text.rpartition("\n")[2]
        if (macro and "\n" in text) or (label != "preamble" and "//" in last_line):
            problem = f"{label} must be one line, with no // comment"
            raise diagnostics.compile_error(source, problem, source.line(label, 1))
