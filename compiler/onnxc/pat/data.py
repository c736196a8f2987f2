"""The values that expressions compute with, and how they compare.

A fact that is not known raises Declined, so that neither a guard nor its negation holds.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from onnxc.analysis.fold.constants import Constants
from onnxc.ir import Expr, SparseTensor, Tensor, Value, dims
from onnxc.rewrite.literals import to_python
from onnxc.rewrite.rule import Declined
from onnxc.rewrite.unknown_sizes import UnknownSize


class UnknownDim:
    """Stands in a shape for a dim that is not known, since `none` means "absent"."""

    def __repr__(self) -> str:
        return "?"


_TENSORS = (Tensor, SparseTensor)
_SYMBOLS = (Expr, UnknownDim)


def data_of(thing: Any, constants: Constants) -> Any:
    """A tensor as a number, a list or an array. Anything else is data already."""
    if isinstance(thing, Value):
        if (array := constants.of(thing)) is None:
            raise Declined(f"'{thing.name or 'a computed value'}' is not known at compile time")
        return to_python(array)
    if isinstance(thing, _TENSORS):
        return to_python(thing.numpy())
    return thing


def is_symbolic(thing: Any) -> bool:
    return any(map(is_symbolic, thing)) if isinstance(thing, list) else isinstance(thing, _SYMBOLS)


def truth(thing: Any) -> bool:
    """A tensor is true if it is there and not known to be empty."""
    if thing is True or thing is False:
        return thing
    if isinstance(thing, Value | Tensor | np.ndarray):
        return 0 not in (thing.shape or ())
    if isinstance(thing, Expr | UnknownDim):
        return not _is_same_dim(thing, 0)
    return bool(thing)


def every(tests: Iterable[Callable[[], bool]]) -> bool:
    """False if any test is false, even where others are unknown."""
    unknown = None
    for test in tests:
        try:
            if not test():
                return False
        except Declined as declined:
            unknown = declined
    if unknown:
        raise unknown
    return True


def equal(one: Any, other: Any, constants: Constants) -> bool:
    if type(one) is int and type(other) is int:
        return one == other
    if one is None or other is None or (one is other and isinstance(one, Value)):
        return one is other
    one, other = data_of(one, constants), data_of(other, constants)
    if isinstance(one, np.ndarray) or isinstance(other, np.ndarray):
        return bool(np.array_equal(one, other))
    if isinstance(one, list) or isinstance(other, list):
        if not (isinstance(one, list) and isinstance(other, list) and len(one) == len(other)):
            return False
        if {*map(type, one), *map(type, other)} == {int}:
            return one == other
        return every(partial(equal, a, b, constants) for a, b in zip(one, other))
    if is_symbolic(one) or is_symbolic(other):
        return _is_same_dim(one, other)
    if isinstance(one, float) and isinstance(other, float):
        return one == other or _as_written(one) == _as_written(other)
    return bool(one == other)


def is_at_most(one: Any, other: Any) -> bool:
    """`one <= other` for dims, if the answer is the same for every input."""
    if isinstance(one, int | Expr) and isinstance(other, int | Expr):
        if dims.at_most(one, other):
            return True
        if dims.at_most(other + 1, one):
            return False
    raise UnknownSize("it is not known how {} compares with {}", one, other)


def _is_same_dim(one: Any, other: Any) -> bool:
    if isinstance(one, int | Expr) and isinstance(other, int | Expr) and (one == other or dims.differ(one, other)):
        return one == other
    raise UnknownSize("it is not known whether {} equals {}", one, other)


def _as_written(number: float) -> float:
    """0.2 in an attribute is 0.200000003, and should equal the 0.2 in a rule."""
    with np.errstate(over="ignore"):
        single = np.float32(number)
    return float(str(single)) if float(single) == number else number
