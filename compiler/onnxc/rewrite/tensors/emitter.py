"""Makes Terms: constants, ops, regions and loops."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence
from functools import wraps
from typing import Any, TypeAlias

import numpy as np

from onnxc.ir import DType, Graph, TensorType, Value
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.helpers import builds
from onnxc.rewrite.tensors.term import Term

Body: TypeAlias = Callable[..., Sequence[Term]]


def emits(helper: Callable[..., Any]) -> Callable[..., Any]:
    """Turns a function of an Emitter and Terms into one of a Builder and Values, which any rule can call."""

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

    largest_table = 1 << 17
    """Constants with more elements are computed at run time, so that the model stays small."""

    def __init__(self, build: Builder) -> None:
        self.build = build
        self._shared: dict[Hashable, Term] = {}

    @property
    def opset(self) -> int:
        return self.build.opset

    def wrap(self, thing: Any) -> Any:
        """A Value, or each in a list, as a Term. Anything else stays as it is."""
        if isinstance(thing, list):
            return [self.wrap(part) for part in thing]
        return Term(self, thing) if isinstance(thing, Value) else thing

    def term(self, thing: Any, dtype: DType | None = None) -> Term:
        """Data becomes a constant of the given type."""
        if isinstance(thing, Term):
            return thing
        return Term(self, thing if isinstance(thing, Value) else self.build.constant(thing, dtype))

    def op(self, key: str, /, *inputs: Any, **params: Any) -> Term:
        return self.ops(key, 1, *inputs, **params)[0]

    def ops(self, key: str, count: int, /, *inputs: Any, **params: Any) -> list[Term]:
        results = self.build.ops(key, count, *_values(list(inputs)), **{k: _values(v) for k, v in params.items()})
        return [Term(self, value) for value in results]

    def fold(self, key: str, /, *inputs: Any, **params: Any) -> Term:
        """As `op`, but a constant if the inputs are and the result is no larger than `largest_table`."""
        result = self.op(key, *inputs, **params)
        tensors = [thing.value for thing in (*inputs, result) if isinstance(thing, Term)]
        if all(map(self.is_small, tensors)) and (data := result.data) is not None:
            return self.term(data)
        return result

    def is_small(self, value: Value) -> bool:
        """Whether its static dims allow no more than `largest_table` elements."""
        return math.prod(size for size in value.shape or () if isinstance(size, int)) <= self.largest_table

    def shared(self, key: Hashable, make: Callable[[], Term]) -> Term:
        """Builds once for each key, as far as regions allow."""
        if key not in self._shared:
            self._shared[key] = make()
        return self._shared[key]

    def concat(self, parts: Sequence[Term], axis: int = 0) -> Term:
        return parts[0] if len(parts) == 1 else self.fold("Concat", *parts, axis=axis)

    def stack(self, parts: Sequence[Term], axis: int = 0) -> Term:
        return self.concat([part.unsqueeze(axis) for part in parts], axis)

    def vector(self, scalars: Sequence[Any], dtype: DType = DType.i64) -> Term:
        if not any(isinstance(scalar, Term | Value) for scalar in scalars):
            return self.term(list(scalars), dtype)
        return self.stack([self.term(scalar, dtype) for scalar in scalars])

    def iota(self, count: Term | int) -> Term:
        """0, 1, ... count-1, as int64."""
        count = self.term(count)
        # The decomposition of Range calls this, so without the op a table of any size must do.
        if (known := count.known) is not None and (known <= self.largest_table or not self.build.has_op("Range")):
            return self.term(np.arange(known, dtype=np.int64))
        return self.op("Range", 0, count, 1).ranked(1)

    def where(self, condition: Term, yes: Any, no: Any) -> Term:
        dtype = next((side.dtype for side in (yes, no) if isinstance(side, Term)), None)
        first, second = self.term(yes, dtype), self.term(no, dtype)
        if condition.known is not None and condition.value.shape == first.value.shape == second.value.shape == ():
            return first if condition.known else second
        if dtype is DType.bool:  # onnxruntime has no such kernel
            return (condition & first) | (~condition & second)
        return self.fold("Where", condition, first, second)

    def region(self, name: str, types: Sequence[TensorType], body: Body) -> Graph:
        """A subgraph. `body` gets its inputs and returns its outputs, and may read any Term from outside."""
        outer, shared = self.build, self._shared

        def inside(build: Builder, *inputs: Value) -> list[Value]:
            self.build, self._shared = build, dict(shared)
            return [result.value for result in body(*self.wrap(list(inputs)))]

        try:
            return outer.region(name, types, inside)
        finally:
            self.build, self._shared = outer, shared

    def repeat(self, trips: Term, state: Sequence[Term], step: Body) -> list[Term]:
        """The state after `state = step(i, *state)` for each i below `trips`. Its dims may change, but not its rank.

        Whatever else `step` returns is stacked, and follows the state.
        """
        return self._loop(trips, self.term(True), state, lambda i, more, *old: [more, *step(i, *old)])

    def repeat_while(self, test: Callable[..., Term], state: Sequence[Term], step: Body) -> list[Term]:
        """The state after `state = step(*state)` for as long as `test(*state)` holds."""

        def body(_trip: Term, _more: Term, *old: Term) -> list[Term]:
            new = step(*old)
            return [test(*new), *new]

        return self._loop(None, test(*state), state, body)

    def collect(self, trips: Term, step: Callable[[Term], Sequence[Term]]) -> list[Term]:
        """The results of `step(i)` for each i below `trips`, stacked."""
        return self.repeat(trips, [], step)

    def _loop(self, trips: Term | None, more: Term, state: Sequence[Term], body: Body) -> list[Term]:
        types = [TensorType(part.dtype, (None,) * part.rank) for part in state]
        graph = self.region("body", [TensorType(DType.i64, ()), TensorType(DType.bool, ()), *types], body)
        stacked = self.wrap(graph.outputs[1 + len(state) :])
        kinds = [*((part.rank, part.dtype) for part in state), *((part.rank + 1, part.dtype) for part in stacked)]
        results = self.ops("Loop", len(kinds), trips, more, *state, body=graph)
        return [result.ranked(*kind) for result, kind in zip(results, kinds)]
