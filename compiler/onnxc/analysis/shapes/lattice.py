"""What is known of a value, and how such knowledge combines."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from onnxc.ir import Array, Dim, Expr, MapType, OptionalType, SequenceType, SparseType, TensorType, Type


@dataclass(frozen=True, slots=True)
class Items:
    """The length of a sequence and, where they are followed one by one, the types of its items."""

    length: Dim
    types: tuple[Type | None, ...] | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Known:
    """A type, with the elements of a small tensor or the items of a sequence. Symbolic arrays hold objects."""

    type: Type | None
    contents: Array | Items | None = None

    @property
    def key(self) -> Hashable:
        """Equal where the knowledge is."""
        contents = self.contents
        if isinstance(contents, np.ndarray):
            return self.type, tuple(contents.flat) if contents.dtype == object else contents.tobytes()
        return self.type, contents


def join(one: Type | None, other: Type | None) -> Type | None:
    """What holds for a value that has either type."""
    match one, other:
        case TensorType(dtype, shape), TensorType(other_dtype, other_shape):
            dtype = dtype if dtype is other_dtype else None
            if shape is None or other_shape is None or len(shape) != len(other_shape):
                return TensorType(dtype)
            return TensorType(dtype, tuple(a if a == b else None for a, b in zip(shape, other_shape)))
        case SequenceType(a), SequenceType(b):
            return SequenceType(join(a, b))
        case OptionalType(a), OptionalType(b):
            return OptionalType(join(a, b))
        case (OptionalType(a), b) | (b, OptionalType(a)) if b is not None:
            return OptionalType(join(a, b))
    return one if one == other else None


def join_known(one: Known, other: Known) -> Known:
    return one if one.key == other.key else Known(join(one.type, other.type))


def map_tensors(type_: Type | None, change: Callable[[TensorType], TensorType]) -> Type | None:
    match type_:
        case TensorType():
            return change(type_)
        case SparseType(dense):
            return SparseType(change(dense))
        case SequenceType(element) | OptionalType(element):
            return type(type_)(map_tensors(element, change))
        case MapType(key, value):
            return MapType(key, map_tensors(value, change))
    return type_


def map_dims(type_: Type | None, change: Callable[[Dim], Dim]) -> Type | None:
    return map_tensors(type_, lambda t: t if t.shape is None else TensorType(t.dtype, tuple(map(change, t.shape))))


def without_shapes(type_: Type | None) -> Type | None:
    return map_tensors(type_, lambda tensor: TensorType(tensor.dtype))


def dims_of(type_: Type | None) -> Iterator[Dim]:
    match type_:
        case TensorType(_, shape):
            yield from shape or ()
        case SparseType(inner) | SequenceType(inner) | OptionalType(inner) | MapType(_, inner):
            yield from dims_of(inner)


def is_resolved(type_: Type | None) -> bool:
    """Whether a tensor's shape is written in numbers and the inputs' symbols. Other kinds need only a type."""
    if not isinstance(type_, TensorType):
        return type_ is not None
    return type_.shape is not None and all(isinstance(d, int) or (d and d.is_resolved) for d in type_.shape)


def mentions(dim: object, names: set[str]) -> bool:
    return isinstance(dim, Expr) and not dim.symbols.isdisjoint(names)


def forget(known: Known, names: set[str]) -> Known:
    """Drop whatever is said in terms of these symbols, which mean nothing where the value is going."""
    if not names:
        return known

    def kept(dim: Dim) -> Dim:
        return None if mentions(dim, names) else dim

    contents = known.contents
    if isinstance(contents, Items):
        contents = Items(kept(contents.length), contents.types and tuple(map_dims(t, kept) for t in contents.types))
    elif contents is not None and contents.dtype == object:
        elements = [kept(element) if isinstance(element, int | Expr) else None for element in contents.flat]
        contents = np.array(elements, object).reshape(contents.shape)
    return Known(map_dims(known.type, kept), contents)


def show(shape: Sequence[Dim]) -> str:
    return f"[{','.join('?' if dim is None else str(dim) for dim in shape)}]"
