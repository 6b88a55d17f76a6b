"""`cupyx.scipy.special`, computed by SciPy."""

from typing import Any

import numpy as np

from ._declaring import FINITE, FLAG, UNSET, Array, declare, from_scipy
from ._names import namespace

_AXES = tuple(range(9))


def _elementwise(names: str, domain: Any = None) -> list[Any]:
    """At a pole, or outside its domain, a function of CuPy's may give inf where SciPy gives NaN."""
    rule = Array("f", _AXES, domain)
    return [
        declare(from_scipy(f"special.{name}"), "x | out", x=rule, layout="C")
        for name in names.split()
    ]


_SCORES = Array("f", also=FINITE)

# fmt: off
module = namespace(
    "cupyx.scipy.special",
    *_elementwise("erf erfc expit logit ndtr"),
    *_elementwise("j0 j1 i0 i1", FINITE),
    *_elementwise("gamma gammaln digamma", (lambda x: np.all(x > 0), "of numbers above 0")),
    *_elementwise("erfinv", (lambda x: np.all(abs(x) < 1), "of numbers between -1 and 1")),
    *_elementwise("ndtri", (lambda x: np.all((x > 0) & (x < 1)), "of numbers between 0 and 1")),
    declare(from_scipy("special.softmax"), "x | axis", x=_SCORES, layout="C"),
    declare(from_scipy("special.logsumexp"), "a | axis b keepdims", a=_SCORES, b=UNSET,
            keepdims=FLAG, layout="C", downloads=[4]),
)
# fmt: on
