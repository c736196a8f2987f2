"""A graph under construction. It is built with onnx alone, so that it shares no mistake with the compiler.

Each model is built for two tame runs, so each dim is a pair of sizes. Each value also records enough about its
elements to keep results comparable: a step function only ever gets values that no rounding can change.
"""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import count
from typing import Any, TypeAlias, TypeVar

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from onnxc.runtime.kernel_tables import CPU, kernel_table
from tools.fuzz.sample import Array, Fill, Input, Ledger, Variation

Dim: TypeAlias = tuple[int, int]
Shape: TypeAlias = tuple[Dim, ...]
Recipe: TypeAlias = Callable[["Scope"], object]
"""Adds a few nodes to a scope, or raises Skip."""
Item = TypeVar("Item")

F16, F32, F64 = TensorProto.FLOAT16, TensorProto.FLOAT, TensorProto.DOUBLE
I8, U8, I32, I64, BOOL = TensorProto.INT8, TensorProto.UINT8, TensorProto.INT32, TensorProto.INT64, TensorProto.BOOL
FLOATS, INDICES = (F32, F64, F16), (I64, I32)
NUMBERS = (*FLOATS, *INDICES, I8, U8)
ANY = (*NUMBERS, BOOL)
ONE: Dim = (1, 1)

_MOST_ELEMENTS, _MOST_RANK, _LARGEST = 2000, 5, 100
_EXACT_STEPS = 2048
"""Every float type holds this many steps exactly."""


class Skip(Exception):
    """The recipe does not suit the values at hand, or the opset."""


@dataclass(frozen=True)
class Value:
    """No element exceeds `bound`. If there is a `grain`, all are exact multiples of 2**-grain."""

    name: str
    dtype: int
    shape: Shape
    bound: float
    grain: int | None

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def is_exact(self) -> bool:
        return self.grain is not None

    def has_shape(self, other: Value) -> bool:
        return self.shape == other.shape

    @property
    def is_empty(self) -> bool:
        return any(0 in dim for dim in self.shape)


@dataclass
class Source:
    """What all the scopes of one model share."""

    random: random.Random
    opset: int
    sizes: dict[str, Dim]
    """Of each symbolic dim."""
    is_static: bool
    may_be_empty: bool = True
    may_be_missing: bool = True
    declared: dict[str, Sequence[int | str]] = field(default_factory=dict)
    """Values that must be outputs, with the dims to declare."""
    inputs: list[Input] = field(default_factory=list)
    variations: list[Variation] = field(default_factory=list)
    ledger: Ledger = field(default_factory=Ledger)
    numbers: Iterator[int] = field(default_factory=count)
    functions: list[onnx.FunctionProto] = field(default_factory=list)


class Scope:
    def __init__(self, source: Source, outer: Scope | None = None, *, in_function: bool = False) -> None:
        self.source = source
        self.random = source.random
        self.opset = source.opset
        self.depth: int = outer.depth + 1 if outer else int(in_function)
        self.in_function: bool = in_function or bool(outer and outer.in_function)
        self.values: list[Value] = list(outer.values) if outer else []
        self.nodes: list[onnx.NodeProto] = []
        self.initializers: list[TensorProto] = []
        self.focus: Value | None = None
        """The value to pick next, if it suits."""
        self.loose_ends: list[Value] = []
        """Results that no recipe may use, since only their ranks are known."""

    def name(self, stem: str = "v") -> str:
        return f"{stem}{next(self.source.numbers)}"

    def chance(self, probability: float = 0.5) -> bool:
        return self.random.random() < probability

    def one_of(self, *items: Item) -> Item:
        need(items)
        return self.random.choice(items)

    def maybe(self, *items: Item) -> Item | None:
        return self.one_of(*items) if self.chance() else None

    def since(self, opset: int, *items: Item) -> Item | None:
        return self.maybe(*items) if self.opset >= opset else None

    def axis(self, axis: int, rank: int) -> int:
        """One of the ways to write it."""
        return axis - rank if self.opset >= 11 and self.chance(0.4) else axis

    def pick(
        self, dtypes: Sequence[int] = ANY, test: Callable[[Value], object] = bool, *, empty: bool = False
    ) -> Value:
        """Mostly a recent value, so that graphs grow deep."""
        fitting = [v for v in self.values if v.dtype in dtypes and (empty or not v.is_empty) and test(v)]
        if self.focus and self.focus in fitting:
            chosen, self.focus = self.focus, None
            return chosen
        return self.one_of(*(fitting[-2:] if self.chance(0.6) else fitting))

    def pick_for(self, op: str, dtypes: Sequence[int] = ANY, test: Callable[[Value], object] = bool) -> Value:
        return self.pick([dtype for dtype in dtypes if runs(op, self.opset, dtype)], test)

    def data(self, dtype: int, sizes: Sequence[int], low: float = -2, high: float = 2) -> np.ndarray[Any, Any]:
        steps = 4 if dtype in FLOATS else 1
        low, high = (0, 1) if dtype == BOOL else (max(low, 0) if dtype == U8 else low, high)
        choices = range(math.ceil(low * steps), int(high * steps) + 1)
        elements = np.array(self.random.choices(choices, k=math.prod(sizes))).reshape(sizes) / steps
        return np.asarray(elements).astype(helper.tensor_dtype_to_np_dtype(dtype))

    def dim(self, *sizes: int) -> int | str:
        """For a new input."""
        if self.source.ledger.has_batch_of_one and self.chance(0.8):
            return 1
        return (
            self.one_of(*(sizes or (1, 2, 3))) if self.source.is_static or self.chance(0.3) else self.one_of("n", "seq")
        )

    def input(self, dtype: int, dims: Sequence[int | str], fill: Fill | None = None, name: str = "x") -> Value:
        """A new input of the model. One with its own `fill` is kept from the other recipes."""
        need(not self.depth and (not self.source.ledger.has_batch_of_one or list(dims[:1]) == [1]))
        shape = tuple(self.source.sizes[dim] if isinstance(dim, str) else (dim, dim) for dim in dims)
        value = self.result(self.name(name), Value("", dtype, shape, math.inf if fill else 2, None if fill else 2))
        if fill:
            rng, kind = np.random.default_rng(self.random.getrandbits(32)), helper.tensor_dtype_to_np_dtype(dtype)
            data = [fill(rng, [dim[run] for dim in shape]).astype(kind) for run in range(2)]
        else:
            data = [self.data(dtype, [dim[run] for dim in shape]) for run in range(2)]
        info = describe(value, [None if isinstance(dim, str) and self.chance(0.1) else dim for dim in dims])
        self.source.inputs.append(Input(info, dims, data, fill))
        return value

    def vary(self, value: Value, change: Callable[[Array], Array], assumption: str = "") -> None:
        """Ask for one more run, with other data for an input."""
        self.source.variations.append(Variation(value.name, change, assumption))

    def steady(self, value: Value) -> Value:
        self.source.ledger.steady.add(value.name)
        return value

    def steady_op(self, op: str, *inputs: Value, **params: Any) -> Value:
        """A step in the making of a mask, a size or an index. Other recipes never see it, since it has no bounds."""
        return self.steady(replace(inputs[-1 if op == "Where" else 0], name=self.node(op, *inputs, **params)[0]))

    def loose_end(self, name: str, dtype: int, rank: int) -> None:
        self.loose_ends.append(self.result(name, Value("", dtype, (ONE,) * rank, math.inf, None)))

    def weight(self, dtype: int, sizes: Sequence[int], low: float = -2, high: float = 2) -> Value:
        return self.constant(self.data(dtype, sizes, low, high), dtype)

    def constant(self, data: Any, dtype: int = I64) -> Value:
        """As an initializer, or in one of the forms of a Constant node."""
        array, name = np.asarray(data).astype(helper.tensor_dtype_to_np_dtype(dtype)), self.name("c")
        if not self.in_function and (self.chance(0.6) or (self.opset < 9 and dtype not in FLOATS)):
            self.initializers.append(numpy_helper.from_array(array, name))
        elif self.opset >= 12 and dtype in (I64, F32) and array.ndim < 2 and array.size and self.chance(0.3):
            attribute = f"value_{'int' if dtype == I64 else 'float'}{'s' * array.ndim}"
            self.nodes.append(helper.make_node("Constant", [], [name], **{attribute: array.tolist()}))
        else:
            need(self.opset >= 9 or dtype in FLOATS)
            self.nodes.append(helper.make_node("Constant", [], [name], value=numpy_helper.from_array(array)))
        numbers = array.astype(np.float64)
        grain = next((bits for bits in (0, 1, 2) if (np.floor(numbers * 2**bits) == numbers * 2**bits).all()), None)
        if dtype in FLOATS:
            self.source.ledger.dtypes[name] = dtype
        return Value(name, dtype, fixed(*array.shape), float(np.abs(numbers).max(initial=0)), grain)

    def node(self, op: str, *inputs: Value | None, outputs: int = 1, **params: Any) -> list[str]:
        """A parameter becomes an attribute or an input, as this opset has it. Lists and ints become int64."""
        formals, attributes = _signature(op, self.opset)
        names, attrs = [value.name if value else "" for value in inputs], {}
        need(len(names) <= len(formals) or formals[-1:] == ("*",))
        for key, given in params.items():
            if given is None:
                continue
            if key in attributes:
                need(not isinstance(given, Value) and (not isinstance(given, list) or given))
                attrs[key] = given
            else:
                need(key in formals)
                names += [""] * (formals.index(key) + 1 - len(names))
                names[formals.index(key)] = (given if isinstance(given, Value) else self.constant(given)).name
        while names and not names[-1]:
            names.pop()
        results = [self.name() for _ in range(outputs)]
        self.nodes.append(helper.make_node(op, names, results, self.name(op) if self.chance() else None, **attrs))
        return results

    def op(self, op: str, x: Value, *others: Value | None, like: Value | None = None, **params: Any) -> Value:
        """An op on `x` whose result is `like` some value; by default, like `x`."""
        need(runs(op, self.opset, (others[0] or x).dtype if op == "Where" else x.dtype))
        return self.result(self.node(op, x, *others, **params)[0], like or x)

    def result(self, name: str, like: Value) -> Value:
        grain = like.grain if like.grain is not None and like.bound * 2**like.grain <= _EXACT_STEPS else None
        value = replace(like, name=name, grain=grain if like.dtype in FLOATS else 0)
        if value.dtype in FLOATS:
            self.source.ledger.dtypes[name] = value.dtype
        if value.is_exact:
            self.source.ledger.exact.add(name)
        if value.rank <= _MOST_RANK and max(size_of(value.shape)) <= _MOST_ELEMENTS and value.bound <= _LARGEST:
            self.values.append(value)
        return value

    def graph(self, inputs: Sequence[Value], outputs: Sequence[Value]) -> onnx.GraphProto:
        described = [[describe(value) for value in side] for side in (inputs, outputs)]
        return helper.make_graph(self.nodes, self.name("g"), described[0], described[1], self.initializers)


def need(condition: object) -> None:
    if not condition:
        raise Skip


def fixed(*sizes: int) -> Shape:
    return tuple((size, size) for size in sizes)


def size(dim: Dim) -> int:
    """Of a dim that is the same in both runs."""
    need(dim[0] == dim[1])
    return dim[0]


def each(function: Callable[..., int], *dims: Dim) -> Dim:
    return function(*(dim[0] for dim in dims)), function(*(dim[1] for dim in dims))


def size_of(shape: Shape) -> Dim:
    return each(lambda *sizes: math.prod(sizes), *shape)


def with_dim(shape: Shape, axis: int, *dims: Dim) -> Shape:
    return (*shape[:axis], *dims, *shape[axis + 1 :])


def shaped(value: Value, shape: Sequence[Dim]) -> Value:
    return replace(value, shape=tuple(shape))


def rounded(value: Value, bound: float) -> Value:
    return replace(value, bound=bound, grain=None)


def broadcast(one: Shape, other: Shape) -> Shape | None:
    rank = max(len(one), len(other))
    pairs = list(zip((ONE,) * (rank - len(one)) + one, (ONE,) * (rank - len(other)) + other))
    if any(1 not in (a, b) and a != b for pair in pairs for a, b in zip(*pair)):
        return None
    return tuple(each(lambda a, b: b if a == 1 else a, *pair) for pair in pairs)


def describe(value: Value, dims: Sequence[int | str | None] | None = None) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(value.name, value.dtype, [None] * value.rank if dims is None else dims)


@cache
def runs(op: str, opset: int, dtype: int) -> bool:
    """Whether the opset allows the op on that type, and onnxruntime can run it."""
    if not onnx.defs.has(op, opset) or (schema := onnx.defs.get_schema(op, opset)).deprecated:
        return False
    formal = schema.inputs[op == "Where"]
    kind = f"tensor({TensorProto.DataType.Name(dtype).lower()})"
    kernels = [k for k in kernel_table(CPU).get(op, ()) if k.first <= schema.since_version <= k.last]
    if kind not in formal.types:
        return False
    if not kernels:
        return dtype == F32 and op not in kernel_table(CPU)  # it is run by its function body
    wanted = {kind, "tensor(float)"} if dtype == F16 else {kind}
    return any(wanted & k.kinds.get(formal.type_str, {"tensor(float)"}) for k in kernels)


@cache
def _signature(op: str, opset: int) -> tuple[tuple[str, ...], frozenset[str]]:
    need(onnx.defs.has(op, opset))
    schema = onnx.defs.get_schema(op, opset)
    variadic = onnx.defs.OpSchema.FormalParameterOption.Variadic
    return tuple("*" if p.option == variadic else p.name for p in schema.inputs), frozenset(schema.attributes)
