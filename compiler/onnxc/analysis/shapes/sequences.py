"""Sequences and optional values."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from onnxc.analysis.shapes.errors import MismatchError, UnknownError
from onnxc.analysis.shapes.lattice import Items, Known, join
from onnxc.analysis.shapes.layout import concatenated
from onnxc.analysis.shapes.site import Results, Site, agreed, from_front, replaced, rule
from onnxc.ir import Dim, DType, OptionalType, SequenceType, TensorType, Type
from onnxc.ir.dims import ceil_div

_MOST_ITEMS = 256
"""A longer sequence is described by its length and by what its items share."""


def sequence_of(types: Sequence[Type | None]) -> Known:
    items = Items(len(types), tuple(types) if len(types) <= _MOST_ITEMS else None)
    return Known(SequenceType(reduce(join, dict.fromkeys(types))), items)


def items_of(site: Site) -> tuple[Type | None, Items]:
    """The type that all items of the first input have, and what else is known of them."""
    known = site.state.contents.known(site.value(0))
    if not isinstance(known.type, SequenceType):
        raise UnknownError
    return known.type.element, known.contents if isinstance(known.contents, Items) else Items(None)


@rule
def sequence_empty(site: Site) -> Results:
    return Known(SequenceType(TensorType(DType.from_code(site.attr("dtype", DType.f32)))), Items(0, ()))


@rule
def sequence_construct(site: Site) -> Results:
    return sequence_of([value.type for value in site.node.operands])


@rule
def sequence_insert(site: Site) -> Results:
    (element, items), new = items_of(site), site.value(1).type
    position = site.scalar(2) if site.has(2) else items.length
    if items.types is not None and isinstance(position, int):
        return sequence_of([*items.types[:position], new, *items.types[position:]])
    element = new if items.length == 0 else join(element, new)
    return Known(SequenceType(element), Items(None if items.length is None else items.length + 1))


@rule
def sequence_erase(site: Site) -> Results:
    element, items = items_of(site)
    position = site.scalar(1) if site.has(1) else -1
    if items.types and len(items.types) > 1 and isinstance(position, int):
        position = _checked(position, len(items.types))
        return sequence_of(items.types[:position] + items.types[position + 1 :])
    return Known(SequenceType(element), Items(None if items.length is None else items.length - 1))


@rule
def sequence_at(site: Site) -> Results:
    (element, items), position = items_of(site), site.scalar(1)
    if items.types is not None and isinstance(position, int):
        return items.types[_checked(position, len(items.types))]
    return element


def _checked(position: int, length: int) -> int:
    if not -length <= position < length:
        raise MismatchError(f"position {position} is outside a sequence of {length}")
    return position % length


@rule
def sequence_length(site: Site) -> Results:
    length = items_of(site)[1].length if isinstance(site.value(0).type, SequenceType) else None
    return Known(TensorType(DType.i64, ()), np.array(length, object))


@rule
def split_to_sequence(site: Site) -> Results:
    dtype, shape, axis = site.dtype(0), site.shape_if_known(0), site.attr("axis", 0)
    if shape is None:
        return SequenceType(TensorType(dtype))
    whole = shape[from_front(axis, len(shape))]

    def part(*size: Dim) -> TensorType:
        return TensorType(dtype, replaced(shape, axis, *size))

    if not site.has(1):
        return Known(SequenceType(part(1) if site.attr("keepdims", 1) else part()), Items(whole))
    given = site.value(1).shape
    if given and len(given) == 1 and isinstance(given[0], int) and given[0]:
        return sequence_of([part(size) for size in site.elements(1)])
    if given != () or (size := site.scalar(1)) is None:
        return SequenceType(part(None))
    if isinstance(count := ceil_div(whole, size), int) and 0 < count <= _MOST_ITEMS:
        return sequence_of([part(size)] * (count - 1) + [part(whole - size * (count - 1))])
    return Known(SequenceType(part(size if whole % size == 0 else None)), Items(count))


@rule
def concat_from_sequence(site: Site) -> Results:
    element, items = items_of(site)
    if not isinstance(element, TensorType) or element.shape is None:
        return TensorType(element.dtype if isinstance(element, TensorType) else None)
    axis, shapes = site.attr("axis"), [t.shape for t in items.types or () if isinstance(t, TensorType)]
    known: list[Any] = [shape for shape in shapes if shape is not None and None not in shape]
    if site.attr("new_axis"):
        shape: Any = known[0] if known else element.shape
        for other in known[1:]:
            shape = tuple(agreed(a, b, "the shapes of stacked tensors") for a, b in zip(shape, other))
        axis = from_front(axis, len(shape) + 1)
        return TensorType(element.dtype, (*shape[:axis], items.length, *shape[axis:]))
    if known:
        return TensorType(element.dtype, concatenated(known + [None] * (len(shapes) - len(known)), axis))
    size = element.shape[from_front(axis, len(element.shape))]
    total = None if size is None or items.length is None else size * items.length
    return TensorType(element.dtype, replaced(element.shape, axis, total))


@rule
def optional(site: Site) -> Results:
    return OptionalType(site.value(0).type if site.has(0) else site.attr("type"))


@rule
def optional_element(site: Site) -> Results:
    type_ = site.value(0).type
    return type_.element if isinstance(type_, OptionalType) else type_
