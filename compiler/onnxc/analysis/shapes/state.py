"""What one run of inference has found so far. The rules read it and add to it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from onnxc.analysis.fold.constants import Constants
from onnxc.analysis.shapes.contents import MOST_WEIGHT, Contents
from onnxc.analysis.shapes.lattice import Known, show, without_shapes
from onnxc.analysis.shapes.symbols import Symbols
from onnxc.ir import Diagnostic, Dim, Expr, Graph, Model, Node, Shape, TensorType, Type, Value
from onnxc.schema import Registry

_NESTED_BUDGET = 1_000_000
"""Nodes inferred in bodies, past which shapes no longer enter calls and loops. Nesting can multiply the work."""
_LARGEST_SIZE = (1 << 63) - 1


@dataclass(slots=True)
class Settled:
    """The types of a loop's carried values, and how many rounds have been spent on widening them."""

    types: list[Type | None] = field(default_factory=list)
    retries: int = 0


class State:
    def __init__(
        self, model: Model, registry: Registry, infer: Callable[[Node], None], *, nominal: bool = False
    ) -> None:
        self.model = model
        self.constants = Constants(model, registry, infer)
        self.symbols = Symbols(model.graph.inputs, nominal=nominal)
        self.contents = Contents(self.constants, self.symbols)
        self.problems: dict[Diagnostic, None] = {}
        self.is_certain = False
        """Whether the current node runs whenever the model does."""
        self.nested_work = 0
        self.loops: dict[Graph, Settled] = {}
        """For each loop's body within the outermost loop that is being inferred, how it last ended."""
        self.exceptions = 0
        """How many nodes had a problem, or took a type from a record or a hint."""

    @property
    def side_effects(self) -> int:
        """It grows whenever inferring a node depends on which node it is, and not only on its inputs' facts."""
        return self.exceptions + len(self.symbols.issued) + self.contents.lookups

    @property
    def is_over_budget(self) -> bool:
        return self.nested_work > _NESTED_BUDGET

    def report(self, node: Node, code: str, message: str, remedy: str = "") -> None:
        if self.is_certain:
            self.exceptions += 1
            remedy = remedy or "correct the node or the shapes of the model's inputs, or export the model again"
            self.problems[Diagnostic(code, message, node.path, remedy)] = None

    def declared(self, value: Value) -> Type | None:
        """What the model records, less its shapes, for a value whose type no rule tells."""
        self.exceptions += 1
        return without_shapes(value.declared)

    def bind(self, value: Value, result: Type | Known | None) -> None:
        """Give a value its type and contents. Each dim that is not known gets a symbol."""
        self.contents.forget(value)
        type_ = result.type if isinstance(result, Known) else result
        if isinstance(type_, TensorType) and type_.shape:
            type_ = TensorType(type_.dtype, self.completed(value, type_.shape))
        value.type = type_
        if isinstance(result, Known) and result.contents is not None:
            self.contents.store(value, result.contents)

    def completed(self, value: Value, shape: Shape) -> Shape:
        """The shape, with a fresh symbol for each dim that is unknown, out of range or too long an expression."""
        for dim in shape:
            if not (0 <= dim <= _LARGEST_SIZE if type(dim) is int else _is_plain(dim)):
                return tuple(self._checked(value, shape, axis) for axis in range(len(shape)))
        return shape

    def _checked(self, value: Value, shape: Shape, axis: int) -> Dim:
        dim = shape[axis]
        if isinstance(dim, int) and 0 <= dim <= _LARGEST_SIZE:
            return int(dim)
        if isinstance(dim, Expr) and dim.weight <= MOST_WEIGHT:
            if dim.low < 0 and self.is_certain and value.graph is self.model.graph:
                self.symbols.learn_size(dim)
            return dim
        if isinstance(dim, int) and dim < 0 and value.producer:
            self.report(value.producer, "shape-mismatch", f"the result would have the shape {show(shape)}")
        return self.symbols.fresh(value, axis)


def _is_plain(dim: object) -> bool:
    return type(dim) is Expr and dim.low >= 0 and dim.weight <= MOST_WEIGHT
