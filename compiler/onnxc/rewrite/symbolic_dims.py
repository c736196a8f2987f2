"""Emits the nodes that compute symbolic dims at run time, from the shapes of tensors that have them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from itertools import groupby
from typing import TYPE_CHECKING, Any

from onnxc.ir import DType, Expr, Value, dims
from onnxc.rewrite import literals
from onnxc.rewrite.unknown_sizes import UnknownSize

if TYPE_CHECKING:
    from onnxc.rewrite.builder import Builder


def holds_symbols(data: Any) -> bool:
    """Whether it is a symbolic dim, or a list of dims of which some are symbolic."""
    items = data if isinstance(data, list | tuple) else [data]
    return any(isinstance(item, Expr) for item in items) and all(isinstance(item, int | Expr) for item in items)


def _holds(source: Value, sizes: Sequence[dims.Size]) -> bool:
    """Whether one read of its shape gives them all. Numbers are better left as constants."""
    shape = source.shape or ()
    return shape == tuple(sizes) or (source.is_input and all(isinstance(n, Expr) and n in shape for n in sizes))


class DimEmitter:
    """`sources` gives the tensors whose shapes may be read, the preferred ones first."""

    def __init__(self, builder: Builder, sources: Callable[[], Iterable[Value]]) -> None:
        self._builder = builder
        self._sources = sources
        self._shapes: dict[Value, Value] = {}
        self._emitted: dict[Expr, Value] = {}

    def emit(self, data: Any, dtype: DType | None) -> Value:
        """A scalar for a dim, and a vector for a list of them."""
        op = self._builder.op
        if isinstance(data, Expr):
            value = op("Squeeze", self._dim(data), axes=[0])
        elif holder := next((source for source in self._sources() if _holds(source, data)), None):
            axes = [(holder.shape or ()).index(size) for size in data]
            value = self._shape(holder) if holder.shape == tuple(data) else op("Gather", self._shape(holder), axes)
        else:
            parts: list[Value] = []
            for is_number, run in groupby(data, lambda dim: isinstance(dim, int)):
                sizes = list(run)
                parts += [literals.constant(sizes, DType.i64)] if is_number else map(self._dim, sizes)
            value = op("Concat", *parts, axis=0) if len(parts) > 1 else parts[0]
        return value if dtype in (None, DType.i64) else op("Cast", value, to=dtype)

    def _shape(self, source: Value) -> Value:
        if source not in self._shapes:
            self._shapes[source] = self._builder.op("Shape", source)
        return self._shapes[source]

    def _dim(self, size: dims.Size) -> Value:
        """A vector of one element."""
        if isinstance(size, int):
            return literals.constant([size], DType.i64)
        if size not in self._emitted:
            self._emitted[size] = self._sum_of_inputs(size) or self._read(size) or self._computed(size)
        return self._emitted[size]

    def _sum_of_inputs(self, size: Expr) -> Value | None:
        """One Add is cheaper than a tensor that lives on only to be measured."""
        given = {dim for source in self._sources() if source.is_input for dim in source.shape or ()}
        if size in given or len(size.terms) != 2 or not all(len(atoms) == 1 for atoms, _ in size.terms):
            return None
        parts = [Expr.of(atoms[0]) for atoms, _ in size.terms]
        is_sum = given.issuperset(parts) and parts[0] + parts[1] == size
        return self._builder.op("Add", *map(self._dim, parts)) if is_sum else None

    def _read(self, size: Expr) -> Value | None:
        for source in self._sources():
            if source.shape and size in source.shape:
                return self._builder.op("Gather", self._shape(source), [source.shape.index(size)])
        return None

    def _computed(self, size: Expr) -> Value:
        op = self._builder.op
        varying, constant = dims.split_constant(size)
        for dim in (dim for source in self._sources() for dim in source.shape or () if isinstance(dim, Expr)):
            dim_varying, dim_constant = dims.split_constant(dim)
            if isinstance(factor := varying // dim_varying, int) and factor * dim_varying == varying:
                return self._with("Add", self._with("Mul", self._dim(dim), factor), constant - factor * dim_constant)
            if isinstance(factor := dim_varying // varying, int) and factor * varying == dim_varying:
                return self._with("Div", self._with("Add", self._dim(dim), factor * constant - dim_constant), factor)
        (atoms, coefficient), *others = size.terms
        if others or coefficient != 1 or len(atoms) > 1:
            terms = (self._term(*term) for term in size.terms)
            return reduce(lambda left, right: op("Add", left, right), terms)
        return self._atom(atoms[0])

    def _term(self, atoms: dims.Monomial, coefficient: int) -> Value:
        if not atoms:
            return self._dim(coefficient)
        factors = (self._dim(Expr.of(atom)) for atom in atoms)
        return self._with("Mul", reduce(lambda a, b: self._builder.op("Mul", a, b), factors), coefficient)

    def _atom(self, atom: dims.Atom) -> Value:
        op, operands = self._builder.op, [self._dim(arg) for arg in atom.args]
        match atom.kind:
            case "//":
                dividend, divisor = operands
                if not all(dims.at_most(0, arg) for arg in atom.args):  # Div rounds toward zero
                    dividend = op("Sub", dividend, op("Mod", dividend, divisor))
                return op("Div", dividend, divisor)
            case "min" | "max":
                return op(atom.kind.title(), *operands)
            case "broadcast":
                return op("Mul", op("Max", *operands), op("Min", *operands, self._dim(1)))
        raise UnknownSize("no tensor at hand has the dim {}", Expr.of(atom))

    def _with(self, key: str, value: Value, number: int) -> Value:
        return value if number == (0 if key == "Add" else 1) else self._builder.op(key, value, [number])
