"""The functions that every rule may call."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from onnxc.ir import Array, DType, Expr, Graph, Tensor, TensorType, Value, dims
from onnxc.ir.dtypes import FLOATS, INTEGERS, SIGNED
from onnxc.pat.data import UnknownDim, data_of
from onnxc.rewrite import literals
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.emptiness import has_elements
from onnxc.rewrite.helpers import builds
from onnxc.rewrite.rule import Declined
from onnxc.rewrite.symbolic_dims import holds_symbols


def _data(build: Builder, thing: Any) -> Any:
    return data_of(thing, build.target.inference.constants)


def _type(thing: Any) -> TensorType:
    if isinstance(thing, Value) and isinstance(thing.type, TensorType):
        return thing.type
    if thing is None or isinstance(thing, Graph):
        raise Declined("the tensor is absent")
    type_ = (
        thing.type if isinstance(thing, Value | Tensor) else TensorType(literals.natural_dtype(thing), np.shape(thing))
    )
    if not isinstance(type_, TensorType):
        raise Declined(f"'{thing.name}' is not known to be a tensor")
    return type_


@builds
def dtype(build: Builder, x: Any) -> DType:
    """The element type of a tensor; or the type that an attribute such as Cast's `to` stands for."""
    found = DType.from_code(x) if isinstance(x, int) else _type(x).dtype
    if found is None:
        raise Declined("the element type is not known")
    return found


@builds
def shape(build: Builder, x: Any) -> list[Any]:
    """The dims. Some may be symbolic or unknown."""
    if (sizes := _type(x).shape) is None:
        raise Declined(f"the rank of '{x.name}' is not known")
    return [UnknownDim() if size is None else size for size in sizes]


@builds
def rank(build: Builder, x: Any) -> int:
    """The number of dims."""
    return len(_type(x).shape or shape(build, x))


@builds
def dim(build: Builder, x: Any, axis: Any) -> int | Expr:
    """One dim. A negative axis counts from the end."""
    found: int | Expr | UnknownDim = shape(build, x)[_data(build, axis)]
    if isinstance(found, UnknownDim):
        raise Declined(f"dim {axis} of '{x.name}' is not known")
    return found


@builds
def size(build: Builder, x: Any) -> Any:
    """The number of elements."""
    return math.prod(dim(build, x, axis) for axis in range(rank(build, x)))


@builds
def array(build: Builder, x: Any) -> Array:
    """Compile-time data as a NumPy array, on which arithmetic is elementwise."""
    if isinstance(x, Value) and (found := build.target.inference.constants.of(x)) is not None:
        return found
    return x.numpy() if isinstance(x, Tensor) else np.asarray(_data(build, x))


@builds
def item(build: Builder, x: Any) -> Any:
    """The one element of compile-time data, whatever its rank."""
    if size(build, x) != 1:
        raise Declined("the tensor does not have exactly one element")
    return literals.to_python(array(build, x).reshape(()))


@builds
def elements(build: Builder, x: Any) -> Any:
    """Compile-time data as a flat list."""
    return literals.to_python(array(build, x).reshape(-1))


@builds
def length(build: Builder, x: Any) -> Any:
    """The length of a list, or a tensor's first dim."""
    return len(x) if isinstance(x, list | str) else dim(build, x, 0)


@builds
def like(build: Builder, x: Any, data: Any) -> Value:
    """A constant with the element type of `x`."""
    return literals.constant(_data(build, data), dtype(build, x))


@builds
def is_const(build: Builder, x: Any) -> bool:
    """Whether it is known at compile time. Never unknown."""
    return not isinstance(x, Value) or build.target.inference.constants.is_constant(x)


@builds
def is_static(build: Builder, x: Any) -> bool:
    """Whether a dim, or each dim in a list, is a plain number."""
    return all(isinstance(part, int) for part in (x if isinstance(x, list) else [x]))


@builds
def taken_as(build: Builder, x: Any, sizes: list[Any], element: DType | None = None) -> Value:
    """In a step before a model, what the step is given in place of `x`. A word among the sizes is a free dim."""
    if not isinstance(x, Value) or x.producer is None or x.producer.graph or x.producer in build.nodes:
        raise Declined("taken_as is for the first parameter of a step")
    given = x.producer.operands[0]
    taken = (dims.symbol(f"{x.name}_{size}") if isinstance(size, str) else size for size in sizes)
    given.type = TensorType(element or x.dtype, tuple(None if isinstance(dim, UnknownDim) else dim for dim in taken))
    return given


def _dtype_in(kinds: frozenset[DType]) -> Callable[..., bool]:
    return builds(lambda build, x: dtype(build, x) in kinds)


@builds
def opset(build: Builder) -> int:
    """The default-domain opset that the result is built for."""
    return build.opset


@builds
def assume(build: Builder, name: str) -> bool:
    """Whether the user allows the assumption. It is reported if the rule then fires."""
    return build.assume(name)


@builds
def approximates(build: Builder, share: float) -> bool:
    """Whether the pass measures its error. If so, the result may be off by this share of its range."""
    if build.target.is_measured:
        build.error = max(build.error, share)
    return build.target.is_measured


@builds
def nonempty(build: Builder, *things: Any) -> bool:
    """Whether each tensor, or each list of dims, has elements. It assumes `nonempty` if it must."""
    sizes = [size for thing in things for size in (thing if isinstance(thing, list) else shape(build, thing))]
    return has_elements(build, *(None if isinstance(size, UnknownDim) else size for size in sizes))


@builds
def is_within(build: Builder, x: Any, low: Any, high: Any) -> bool:
    """Whether every element is proved to lie between two numbers, and so is no NaN. Never unknown."""
    value = x if isinstance(x, Value) else literals.constant(x)
    return build.bounds(value).is_within(_data(build, low), _data(build, high))


@builds
def is_finite(build: Builder, *things: Any) -> bool:
    """Whether no tensor can hold a NaN or an infinity, unless a sum or a product overflows. Never unknown."""
    return all(build.bounds(x if isinstance(x, Value) else literals.constant(x)).is_finite for x in things)


def near(x: Any, wanted: float, tolerance: float = 1e-3) -> bool:
    """Whether every element is within a relative tolerance of a number."""
    return bool(np.isclose(np.asarray(x, np.float64), wanted, rtol=tolerance, atol=0).all())


def _extremum(of_numbers: Callable[..., Any], of_dims: Callable[..., Any]) -> Callable[..., Any]:
    def extremum(first: Any, *others: Any) -> Any:
        items = [first, *others] if others else list(first)
        return of_dims(*items) if holds_symbols(items) else of_numbers(items)

    return extremum


FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{f.__name__: f for f in (dtype, shape, rank, dim, size, array, item, elements, like, near, opset)},
    **{f.__name__: f for f in (is_const, is_static, is_finite, is_within, assume, approximates, nonempty, taken_as)},
    "len": length,
    "is_float": _dtype_in(FLOATS),
    "is_int": _dtype_in(INTEGERS),
    "is_signed": _dtype_in(SIGNED),
    "range": lambda *bounds: list(range(*bounds)),
    "all": lambda x: bool(np.all(x)),
    "any": lambda x: bool(np.any(x)),
    "min": _extremum(min, dims.minimum),
    "max": _extremum(max, dims.maximum),
    **{f.__name__: f for f in (abs, sum, sorted, int, float)},
    **{f.__name__: f for f in (math.gcd, math.prod, math.sqrt, math.floor, math.ceil)},
}

# These need the match itself, so the evaluator provides them.
SPECIAL = ("known", "maybe", "used", "computed_in", "refuse")
