"""Tensors with Python's operators, for helpers that emit ops in loops or regions.

Whatever is known at compile time is computed at once. So one piece of code gives tables for static shapes, and
shape arithmetic for dynamic ones.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any

import numpy as np

from onnxc.ir import Array, DType, Graph, TensorType, Value
from onnxc.ir.dtypes import INTEGERS
from onnxc.pat import builds
from onnxc.rewrite import literals
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.rule import Declined, OpRef

LARGEST_TABLE = 1 << 17
"""Constants with more elements are computed at run time, so that the model stays small."""


def emits(helper: Callable[..., Any]) -> Callable[..., Any]:
    """Marks a helper that takes an Emitter first, and gets and gives tensors as Terms."""

    @builds
    @wraps(helper)
    def wrapper(build: Builder, *args: Any, **keywords: Any) -> Any:
        emit = Emitter(build)
        return _values(helper(emit, *emit.wrap(list(args)), **{k: emit.wrap(v) for k, v in keywords.items()}))

    return wrapper


def _values(thing: Any) -> Any:
    if isinstance(thing, list):
        return [_values(part) for part in thing]
    return thing.value if isinstance(thing, Term) else thing


class Emitter:
    """Builds nodes in the innermost region that is open."""

    def __init__(self, build: Builder) -> None:
        self.build = build
        self.opset = build.target.opsets.get("", 0)
        self.largest_table = LARGEST_TABLE
        self.memo: dict[Any, Term] = {}

    def wrap(self, thing: Any) -> Any:
        if isinstance(thing, list):
            return [self.wrap(part) for part in thing]
        return Term(self, thing) if isinstance(thing, Value) else thing

    def term(self, thing: Any, dtype: DType | None = None) -> Term:
        """Data becomes a constant of the given type."""
        return thing if isinstance(thing, Term) else Term(self, literals.constant(thing, dtype))

    def op(self, name: str, /, *inputs: Any, **params: Any) -> Term:
        return self.ops(name, 1, *inputs, **params)[0]

    def ops(self, name: str, count: int, /, *inputs: Any, **params: Any) -> list[Term]:
        """`name` may have a version, as in "Gather@1"."""
        key, _, version = name.partition("@")
        ref = OpRef(key, int(version) if version else None)
        node = self.build.node(ref, _values(list(inputs)), {k: _values(v) for k, v in params.items()}, count)
        return [Term(self, value) for value in node.results]

    def apply(self, name: str, fold: Callable[..., Any], /, *operands: Term, **params: Any) -> Term:
        """The op, or its result if the operands are small constants."""
        arrays = [data for operand in operands if (data := operand.table) is not None]
        if len(arrays) == len(operands) and _result_size(name, arrays, params) <= self.largest_table:
            with np.errstate(all="ignore"):
                return self.term(np.asarray(fold(*arrays)))
        return self.op(name, *operands, **params)

    def concat(self, parts: Sequence[Term], axis: int = 0) -> Term:
        if len(parts) == 1:
            return parts[0]
        return self.apply("Concat", lambda *arrays: np.concatenate(arrays, axis), *parts, axis=axis)

    def stack(self, parts: Sequence[Term], axis: int = 0) -> Term:
        return self.concat([part.unsqueeze(axis) for part in parts], axis)

    def vector(self, scalars: Sequence[Any], dtype: DType = DType.i64) -> Term:
        if not scalars:
            return self.term([], dtype)
        return self.stack([self.term(scalar, dtype) for scalar in scalars])

    def iota(self, count: Term | int) -> Term:
        """0, 1, ... count-1, as int64."""
        count = self.term(count)
        if (known := count.known) is not None and (known <= self.largest_table or self.opset < 11):
            return self.term(np.arange(known, dtype=np.int64))
        return self.op("Range", 0, count, 1).ranked(1)

    def where(self, condition: Term, yes: Any, no: Any) -> Term:
        dtype = next((side.dtype for side in (yes, no) if isinstance(side, Term)), None)
        first, second = self.term(yes, dtype), self.term(no, dtype)
        if condition.known is not None and condition.value.shape == first.value.shape == second.value.shape == ():
            return first if condition.known else second
        if dtype is DType.bool:  # onnxruntime has no such kernel
            return (condition & first) | (~condition & second)
        return self.apply("Where", np.where, condition, first, second)

    def region(self, name: str, types: Sequence[TensorType], body: Callable[..., Sequence[Term]]) -> Graph:
        outer, memo = self.build, self.memo

        def inside(build: Builder, *inputs: Value) -> list[Value]:
            self.build, self.memo = build, dict(memo)
            return [result.value for result in body(*self.wrap(list(inputs)))]

        try:
            return outer.region(name, types, inside)
        finally:
            self.build, self.memo = outer, memo

    def repeat(self, trips: Term, state: Sequence[Term], step: Callable[..., Sequence[Term]]) -> list[Term]:
        """The state after `state = step(i, *state)` for each i below `trips`. Its dims may change, but not its rank.

        Whatever else `step` returns is stacked, and follows the state.
        """
        return self._loop(trips, self.term(True), state, lambda i, more, *old: [more, *step(i, *old)])

    def repeat_while(
        self, test: Callable[..., Term], state: Sequence[Term], step: Callable[..., Sequence[Term]]
    ) -> list[Term]:
        """The state after `state = step(*state)` for as long as `test(*state)` holds."""

        def body(_trip: Term, _more: Term, *old: Term) -> list[Term]:
            new = step(*old)
            return [test(*new), *new]

        return self._loop(None, test(*state), state, body)

    def collect(self, trips: Term, step: Callable[[Term], Sequence[Term]]) -> list[Term]:
        """The results of `step(i)` for each i below `trips`, stacked."""
        # Before opset 11 a Loop must carry something.
        return self._loop(trips, self.term(True), [self.term(0)], lambda i, more, idle: [more, idle, *step(i)])[1:]

    def _loop(
        self, trips: Term | None, more: Term, state: Sequence[Term], body: Callable[..., Sequence[Term]]
    ) -> list[Term]:
        types = [TensorType(part.dtype, (None,) * part.rank) for part in state]
        graph = self.region("body", [TensorType(DType.i64, ()), TensorType(DType.bool, ()), *types], body)
        stacked = self.wrap(graph.outputs[1 + len(state) :])
        kinds = [*((part.rank, part.dtype) for part in state), *((part.rank + 1, part.dtype) for part in stacked)]
        results = self.ops("Loop", len(kinds), trips, more, *state, body=graph)
        return [result.ranked(*kind) for result, kind in zip(results, kinds)]


class Term:
    """Axes count from the front. Comparisons, `minimum` and `maximum` of integers are meant for indices."""

    def __init__(self, emit: Emitter, value: Value) -> None:
        self.emit = emit
        self.value = value

    @property
    def dtype(self) -> DType:
        if self.value.dtype is None:
            raise Declined(f"the element type of '{self.value.name}' is not known")
        return self.value.dtype

    @property
    def rank(self) -> int:
        if self.value.rank is None:
            raise Declined(f"the rank of '{self.value.name or 'a computed value'}' is not known")
        return self.value.rank

    @property
    def data(self) -> Array | None:
        return self.emit.build.target.inference.constants.of(self.value)

    @property
    def table(self) -> Array | None:
        """The data, if it is small enough to compute with."""
        sizes = [size for size in self.value.shape or () if isinstance(size, int)]
        return self.data if math.prod(sizes) <= self.emit.largest_table else None

    @property
    def known(self) -> Any:
        """The one element, if that is all there is and it is known at compile time. Otherwise None."""
        data = self.table
        return literals.to_python(data.reshape(())) if data is not None and data.size == 1 else None

    def ranked(self, rank: int, dtype: DType | None = None) -> Term:
        """States what inference cannot see. A value that is in a graph is left as it is."""
        if self.value.rank is not None:
            return self
        term = self if self.value.graph is None else self.emit.op("Identity", self)
        term.value.type = TensorType(dtype or self.value.dtype, (None,) * rank)
        return term

    def shape(self) -> Term:
        if self.value.shape is not None and all(isinstance(size, int) for size in self.value.shape):
            return self.emit.term(list(self.value.shape), DType.i64)
        if self.value not in self.emit.memo:
            self.emit.memo[self.value] = self.emit.op("Shape", self)
        return self.emit.memo[self.value]

    def dim(self, axis: int) -> Term:
        """A scalar. The axis may be negative."""
        if (shape := self.value.shape) is None:
            return self.emit.op("Gather", self.shape(), axis)
        if isinstance(size := shape[axis], int):
            return self.emit.term(size)
        key = size if size is not None else (self.value, axis % len(shape))
        if key not in self.emit.memo:
            self.emit.memo[key] = self.shape().take(axis % len(shape))
        return self.emit.memo[key]

    def dims(self) -> list[Term]:
        return [self.dim(axis) for axis in range(self.rank)]

    def cast(self, dtype: DType) -> Term:
        if dtype is self.dtype:
            return self
        return self.emit.apply("Cast", lambda array: array.astype(dtype.numpy), self, to=int(dtype))

    def take(self, indices: Any, axis: int = 0) -> Term:
        """Gather, with indices that are not negative."""
        name = "Gather" if self.emit.opset >= 11 else "Gather@1"
        return self.emit.apply(name, lambda a, i: np.take(a, i, axis), self, self.emit.term(indices), axis=axis)

    def compress(self, mask: Term) -> Term:
        """The rows where a 1-D mask holds."""
        return self.emit.apply("Compress", lambda a, m: a[m], self, mask, axis=0).ranked(self.rank)

    def reshape(self, dims: Sequence[Any]) -> Term:
        """A 0 is a size, as in NumPy. The shape is written as a constant wherever one will do."""
        wanted = [self.emit.term(size) for size in dims]
        sizes = [size.known for size in wanted]
        if self.value.shape == tuple(sizes) and None not in sizes:
            return self
        kept = [axis < (self.value.rank or 0) and size is self.dim(axis) for axis, size in enumerate(wanted)]
        if sizes.count(None) <= 1 and 0 not in sizes:
            shape = self.emit.term([size or -1 for size in sizes], DType.i64)
            result = self.emit.apply("Reshape", np.reshape, self, shape)
        elif all(size or same for size, same in zip(sizes, kept)):
            result = self.emit.op("Reshape", self, [size or 0 for size in sizes])
        else:
            result = self.emit.op("Reshape", self, self.emit.vector(wanted), allowzero=1)
        return result.ranked(len(dims))

    def flat(self) -> Term:
        return self if self.value.rank == 1 else self.reshape([-1])

    def scalar(self) -> Term:
        return self.reshape([])

    def expand(self, dims: Sequence[Any]) -> Term:
        shape = self.emit.vector(dims)
        if (sizes := shape.data) is not None and self.value.shape == tuple(sizes.tolist()):
            return self
        return self.emit.op("Expand", self, shape).ranked(len(dims))

    def unsqueeze(self, *axes: int) -> Term:
        if not axes:
            return self
        return self.emit.apply("Unsqueeze", lambda array: np.expand_dims(array, axes), self, axes=list(axes))

    def squeeze(self, *axes: int) -> Term:
        return self.emit.apply("Squeeze", lambda array: array.squeeze(axes), self, axes=list(axes)) if axes else self

    def trail(self, count: int) -> Term:
        """With so many unit dims at the end."""
        return self.unsqueeze(*range(self.rank, self.rank + count))

    def transpose(self, order: Sequence[int]) -> Term:
        if list(order) == sorted(order):
            return self
        return self.emit.apply("Transpose", lambda array: array.transpose(order), self, perm=list(order))

    def sum(self, *axes: int, keep: bool = False) -> Term:
        if not axes:
            return self
        return self.emit.apply(
            "ReduceSum", lambda a: a.sum(axes, a.dtype, keepdims=keep), self, axes=list(axes), keepdims=int(keep)
        )

    def floor(self) -> Term:
        return self.emit.apply("Floor", np.floor, self)

    def ceil(self) -> Term:
        return self.emit.apply("Ceil", np.ceil, self)

    def minimum(self, other: Any) -> Term:
        if self.dtype in INTEGERS and self.emit.opset < 12:
            return self.emit.where(self < other, self, other)
        return self._binary("Min", np.minimum, other)

    def maximum(self, other: Any) -> Term:
        if self.dtype in INTEGERS and self.emit.opset < 12:
            return self.emit.where(self > other, self, other)
        return self._binary("Max", np.maximum, other)

    def clip(self, low: Any, high: Any) -> Term:
        return self.maximum(low).minimum(high)

    def equals(self, other: Any) -> Term:
        return self._binary("Equal", np.equal, other)

    def _like(self, other: Any) -> Term:
        return self.emit.term(other, self.dtype)

    def _binary(self, name: str, fold: Callable[..., Any], other: Any, neutral: int | None = None) -> Term:
        right = self._like(other)
        if neutral is not None and right.value.shape == () and right.known == neutral:
            return self
        if name in ("Add", "Mul") and self.value.shape == () and self.known == neutral:
            return right
        return self.emit.apply(name, fold, self, right)

    def __add__(self, other: Any) -> Term:
        return self._binary("Add", np.add, other, 0)

    def __sub__(self, other: Any) -> Term:
        return self._binary("Sub", np.subtract, other, 0)

    def __mul__(self, other: Any) -> Term:
        return self._binary("Mul", np.multiply, other, 1)

    def __truediv__(self, other: Any) -> Term:
        """Integers round toward zero."""
        return self._binary("Div", _truncating_divide if self.dtype in INTEGERS else np.divide, other, 1)

    def __mod__(self, other: Any) -> Term:
        """Of integers, by a positive divisor."""
        if self.emit.opset >= 10:
            return self._binary("Mod@13", np.mod, other)
        divisor = self._like(other)
        rest = self - self / divisor * divisor
        return rest + (rest < 0).cast(self.dtype) * divisor

    __radd__ = __add__
    __rmul__ = __mul__

    def __rsub__(self, other: Any) -> Term:
        return self._like(other) - self

    def __rtruediv__(self, other: Any) -> Term:
        return self._like(other) / self

    def __neg__(self) -> Term:
        return self.emit.apply("Neg", np.negative, self)

    def __abs__(self) -> Term:
        return self.emit.apply("Abs", np.abs, self)

    def __lt__(self, other: Any) -> Term:
        if self.dtype in INTEGERS and self.emit.opset < 9:
            return self.cast(DType.f64) < self._like(other).cast(DType.f64)
        return self._binary("Less", np.less, other)

    def __gt__(self, other: Any) -> Term:
        return self._like(other) < self

    def __and__(self, other: Any) -> Term:
        return self._binary("And", np.logical_and, other)

    def __or__(self, other: Any) -> Term:
        return self._binary("Or", np.logical_or, other)

    def __invert__(self) -> Term:
        return self.emit.apply("Not", np.logical_not, self)


def _result_size(name: str, arrays: Sequence[Array], params: Mapping[str, Any]) -> int:
    """Known before the result is allocated, since small operands can broadcast to a huge one."""
    if name.startswith("Gather"):
        return arrays[0].size // max(int(arrays[0].shape[params["axis"]]), 1) * arrays[1].size
    if name in ("Concat", "Reshape", "Compress"):
        return sum(array.size for array in arrays)
    return math.prod(np.broadcast_shapes(*(array.shape for array in arrays)))


def _truncating_divide(dividend: Array, divisor: Array) -> Any:
    return (dividend - np.fmod(dividend, divisor)) // divisor
