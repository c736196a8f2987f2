"""Names for the sizes that nothing tells, and what the model's running proves about sizes."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

from onnxc.analysis.shapes.lattice import dims_of, map_dims
from onnxc.ir import Expr, SparseType, TensorType, Value
from onnxc.ir.dims import Size, at_most, maximum, minimum, split_constant, symbol
from onnxc.ir.model import Names

_LONGEST_STEM = 32
_EXACT_IN_FLOAT32 = 1 << 24
_NOMINAL_SIZE = 1 << 20


def name_open_dims(inputs: Sequence[Value]) -> None:
    """Give each nameless dim of the model's inputs a symbol, such as `x_dim0`. What they declare is not touched."""
    names = _symbols_of(inputs)
    for value in inputs:
        if (shape := value.shape) and None in shape:
            dims = (symbol(names.fresh(_name(value, axis))) if dim is None else dim for axis, dim in enumerate(shape))
            value.type = TensorType(value.dtype, tuple(dims))


def forget_item_symbols(inputs: Sequence[Value]) -> None:
    """In an input such as `seq<f32[N]>`, each item may have an N of its own."""
    for value in inputs:
        if not isinstance(value.type, TensorType | SparseType) and any(
            isinstance(d, Expr) for d in dims_of(value.type)
        ):
            value.type = map_dims(value.type, lambda dim: dim if isinstance(dim, int) else None)


def is_modest(factor: Size) -> bool:
    """Whether its numbers keep a size of 2^20 exact in float32. The 441 of `441*n/160` does not."""
    numbers = [factor] if isinstance(factor, int) else [number for monomial, number in factor.terms if monomial]
    return sum(map(abs, numbers)) * _NOMINAL_SIZE <= _EXACT_IN_FLOAT32 * _power_of_two_in(factor)


def _power_of_two_in(size: Size) -> int:
    """It goes into a float's exponent, and takes up no digits."""
    content = size if isinstance(size, int) else math.gcd(*(number for _, number in size.terms))
    return content & -content


def _symbols_of(inputs: Sequence[Value]) -> Names:
    dims = (dim for value in inputs for dim in dims_of(value.type))
    return Names(name for dim in dims if isinstance(dim, Expr) for name in dim.symbols)


def _name(value: Value, axis: int) -> str:
    stem = re.sub(r"\W+", "_", value.name, flags=re.ASCII)[-_LONGEST_STEM:].lstrip("_0123456789")
    return f"{stem or 'v'}_dim{axis}"


class Symbols:
    """A fresh symbol means "this axis of this value", and is named so. Inferring a node again gives the same one.

    Within a loop's or a function's body it holds for one run of that body only. `issued` logs every use, so that
    the symbols of a body can be forgotten at its end.
    """

    def __init__(self, inputs: Sequence[Value], *, nominal: bool = False) -> None:
        self.nominal = nominal
        self.differs_from_nominal = False
        self.issued: list[str] = []
        self.lessons = 0
        """How often `learn_size` has found something new."""
        self._names = _symbols_of(inputs)
        self._given: dict[tuple[Value, int], Expr] = {}
        self._least: dict[Size, int] = {}

    def fresh(self, value: Value, axis: int) -> Expr:
        if (found := self._given.get((value, axis))) is None:
            found = self._given[value, axis] = symbol(self._names.fresh(_name(value, axis)), fresh=True)
        self.issued += found.symbols
        return found

    def learn_size(self, size: Expr) -> None:
        """A tensor on the main path has this dim, so `n-2`, say, is not negative whenever the model runs."""
        varying, constant = split_constant(size)
        if -constant > self._least.get(varying, -math.inf):
            self._least[varying] = -constant
            self.lessons += 1

    def fits_float32(self, size: Size) -> bool:
        """Whether float32 holds the size exactly."""
        if isinstance(size, Expr) and self.nominal:
            return is_modest(size)
        largest = abs(size) if isinstance(size, int) else max(-size.low, size.high)
        fits = largest <= _EXACT_IN_FLOAT32 * _power_of_two_in(size)
        self.differs_from_nominal |= not fits
        return fits

    def is_nonnegative(self, size: Size) -> bool:
        if isinstance(size, int):
            return size >= 0
        if at_most(0, size):
            return True
        varying, constant = split_constant(size)
        if varying in self._least and self._least[varying] + constant >= 0:
            return True
        # A known least size also settles its multiples: with n >= 1, 2*n-1 is positive.
        return any(
            at_most(part - least, size)
            for name in size.symbols
            for part in (symbol(name), symbol(name, fresh=True))
            if (least := self._least.get(part))
        )

    def larger(self, one: Size, other: Size) -> Size:
        if self.is_nonnegative(one - other):
            return one
        return other if self.is_nonnegative(other - one) else maximum(one, other)

    def smaller(self, one: Size, other: Size) -> Size:
        if self.is_nonnegative(one - other):
            return other
        return one if self.is_nonnegative(other - one) else minimum(one, other)

    def is_positive(self, size: Size) -> Size:
        """1 where it is above zero, else 0."""
        if self.is_nonnegative(size - 1):
            return 1
        return minimum(self.larger(size, 0), 1)
