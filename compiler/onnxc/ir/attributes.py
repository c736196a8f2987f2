"""Node attributes."""

from __future__ import annotations

from enum import IntEnum
from typing import Any, NamedTuple


class AttrKind(IntEnum):
    """Numbered as in AttributeProto."""

    UNDEFINED = 0
    FLOAT = 1
    INT = 2
    STRING = 3
    TENSOR = 4
    GRAPH = 5
    FLOATS = 6
    INTS = 7
    STRINGS = 8
    TENSORS = 9
    GRAPHS = 10
    SPARSE_TENSOR = 11
    SPARSE_TENSORS = 12
    TYPE_PROTO = 13
    TYPE_PROTOS = 14

    def __str__(self) -> str:
        return self.name.lower()

    @property
    def element(self) -> AttrKind | None:
        """What a list kind holds; None for other kinds."""
        return _ELEMENTS.get(self)


_ELEMENTS = {kind: AttrKind[kind.name[:-1]] for kind in AttrKind if kind.name.endswith("S")}


class AttrRef(NamedTuple):
    """In a function body: whatever the caller gives for the function's attribute `name`."""

    name: str


class LongList(list[Any]):
    """A list of so many numbers or strings that copying it into a key would cost too much. It is its own key."""

    def __hash__(self) -> int:  # type: ignore[override]
        return id(self)


class Attribute(NamedTuple):
    """`value` is an int, float, str, Tensor, SparseTensor, Graph or Type, a list of one of them, or an AttrRef.

    Never change a list in place. `origin` is the proto that the attribute was lifted from, so a new value
    needs a new Attribute.
    """

    kind: AttrKind
    value: Any
    origin: Any = None
