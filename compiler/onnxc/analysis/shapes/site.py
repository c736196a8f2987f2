"""What a shape rule sees of its node, and the table of rules by name."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from typing import Any, TypeAlias, TypeVar

from onnxc.analysis.shapes.errors import MismatchError, UnknownError
from onnxc.analysis.shapes.lattice import Known, show
from onnxc.analysis.shapes.state import State
from onnxc.analysis.shapes.ties import tie, tie_in_broadcast
from onnxc.ir import AttrRef, Dim, DType, Graph, Node, Shape, TensorType, Type, Value
from onnxc.ir.dims import Size, broadcast, simplicity

Sizes: TypeAlias = tuple[Size, ...]
Result: TypeAlias = Shape | Type | Known | None
"""A bare shape, or None for an unknown rank, takes its element type from the op's signature."""
Results: TypeAlias = Result | list[Result]
"""One for each output, or one for them all."""
Nested: TypeAlias = Generator[Graph, None, list[Result]]
"""The rule of an op with subgraphs yields each one to have it inferred, so that nesting takes no recursion."""
ShapeRule: TypeAlias = Callable[["Site"], Any]

RULES: dict[str, ShapeRule] = {}
_Rule = TypeVar("_Rule", bound=ShapeRule)


def rule(function: _Rule) -> _Rule:
    """Make a function available to the `[shapes]` table of dialect files, under its own name."""
    RULES[function.__name__.rstrip("_")] = function
    return function


class Site:
    __slots__ = ("node", "state")

    def __init__(self, state: State, node: Node) -> None:
        self.state = state
        self.node = node

    def has(self, index: int) -> bool:
        return self.node.input(index) is not None

    def value(self, index: int) -> Value:
        if (value := self.node.input(index)) is None:
            raise UnknownError
        return value

    def dtype(self, index: int) -> DType | None:
        return value.dtype if (value := self.node.input(index)) else None

    def shape(self, index: int, rank: int | None = None) -> Sizes:
        """An input's dims. Given the rank that the op demands, it is checked, or assumed where it is unknown."""
        value = self.node.input(index)
        if value is None or not isinstance(type_ := value.type, TensorType):
            raise UnknownError
        shape: Any = type_.shape
        if shape is None:
            if rank is None:
                raise UnknownError
            shape = (None,) * rank
        elif rank is not None and len(shape) != rank:
            raise MismatchError(f"'{value.name}' is {type_}, but must have rank {rank}")
        if None in shape:
            fresh = self.state.symbols.fresh
            return tuple(fresh(value, axis) if dim is None else dim for axis, dim in enumerate(shape))
        return shape  # type: ignore[no-any-return]

    def shape_if_known(self, index: int) -> Sizes | None:
        value = self.node.input(index)
        return None if value is None or value.shape is None else self.shape(index)

    def attr(self, name: str, fallback: Any = None) -> Any:
        found = self.node.attr(name, fallback)
        if isinstance(found, AttrRef):
            raise UnknownError
        return found

    def required(self, name: str) -> Any:
        """An attribute that the signature lets a node omit, but that the rule cannot do without."""
        if (found := self.attr(name)) is None:
            raise UnknownError
        return found

    def graph(self, name: str) -> Graph:
        if not isinstance(found := self.attr(name), Graph):
            raise UnknownError
        return found

    def elements(self, index: int) -> list[Any]:
        """An input's elements in order, with None for each that is not known. Their number must be known."""
        return self.state.contents.listed(self.value(index))

    def scalar(self, index: int) -> Any:
        """The one element of an input, or None."""
        try:
            elements = self.elements(index)
        except UnknownError:
            return None
        return elements[0] if len(elements) == 1 else None

    def sizes(self, name: str) -> list[Dim] | None:
        """The input or attribute of that name, whichever this version makes it. None if it is absent."""
        index = self.node.op.input_index.get(name)
        if index is not None and self.has(index):
            return self.elements(index)
        found = self.attr(name)
        return [found] if isinstance(found, int) else found

    def ints(self, name: str) -> list[int] | None:
        """The same, where only numbers will do."""
        found: Any = self.sizes(name)
        if found is not None and not all(type(element) is int for element in found):
            raise UnknownError
        return found  # type: ignore[no-any-return]

    def report(self, message: str, code: str = "shape-mismatch", remedy: str = "") -> None:
        """Note a contradiction that leaves the results' shapes clear."""
        self.state.report(self.node, code, message, remedy)


def from_front(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise MismatchError(f"axis {axis} is out of range for rank {rank}")
    return axis % rank


def replaced(shape: Sequence[Dim], axis: int, *dims: Dim) -> Shape:
    axis = from_front(axis, len(shape))
    return (*shape[:axis], *dims, *shape[axis + 1 :])


def agreed(one: Size, other: Size, what: str) -> Size:
    """The simpler of two sizes that must be equal."""
    if one == other:
        return one
    if isinstance(one, int) and isinstance(other, int):
        raise MismatchError(f"{what} must be equal, but are {one} and {other}")
    tie(one, other)
    return min(one, other, key=simplicity)


def broadcast_shapes(one: Sizes, other: Sizes) -> Sizes:
    if one == other or not other:
        return one
    longer, shorter = (one, other) if len(one) >= len(other) else (other, one)
    result = list(longer)
    for axis, size in enumerate(shorter, len(longer) - len(shorter)):
        if size == 1 or size == (present := result[axis]):
            continue
        if present != 1 and isinstance(present, int) and isinstance(size, int):
            raise MismatchError(f"shapes {show(one)} and {show(other)} do not broadcast")
        if present == 1:
            result[axis] = size
        elif tie_in_broadcast(present, size):
            result[axis] = min(present, size, key=simplicity)
        else:
            result[axis] = broadcast(present, size)
    return tuple(result)
