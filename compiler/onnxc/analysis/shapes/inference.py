"""Gives every value the type that can be shown for it. docs/shapes.md says what such a claim means."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import reduce
from itertools import product
from typing import Any

from onnxc.analysis.fold.constants import Constants
from onnxc.analysis.fold.evaluators import UNDEFINED
from onnxc.analysis.onnx_ops import infer_with_onnx
from onnxc.analysis.shapes.calls import Calls
from onnxc.analysis.shapes.catalog import Recipe, bad_entry, recipe_for
from onnxc.analysis.shapes.contents import MOST_WEIGHT, Contents
from onnxc.analysis.shapes.formulas import FormulaError
from onnxc.analysis.shapes.lattice import Known, join, without_shapes
from onnxc.analysis.shapes.order import in_order
from onnxc.analysis.shapes.site import MismatchError, Nested, Result, Results, Site, UnknownError, show
from onnxc.analysis.shapes.symbols import Symbols, forget_item_symbols, name_open_dims
from onnxc.ir import (
    Arity,
    Diagnostic,
    Dim,
    DType,
    Expr,
    Graph,
    Model,
    Node,
    OnnxcError,
    OpDef,
    Shape,
    TensorType,
    Type,
    Value,
)
from onnxc.schema import Registry

_CANNOT_TELL = (UnknownError, *UNDEFINED)
"""Rules are written for well-formed nodes. What a malformed one makes them raise is the verifier's to explain."""
_MOST_NESTED_WORK = 1_000_000
"""Nodes inferred in bodies, past which shapes no longer enter calls and loops. Nesting can multiply the work."""
_MOST_OPTIONAL = 4
_LARGEST_SIZE = (1 << 63) - 1


class Inference:
    """Sets `Value.type`, and `Value.data` for small integer tensors.

    Declared types count only for graph inputs, and for element types that nothing else tells. `hints` are taken on
    trust for the results of ops that have no rule, so nothing may be rewritten on the strength of them.
    """

    def __init__(self, model: Model, registry: Registry, hints: Mapping[Value, Type] | None = None) -> None:
        self.model = model
        self.hints = hints or {}
        self.registry = registry
        self._reset()

    def _reset(self) -> None:
        self.problems: list[Diagnostic] = []
        """Contradictions that stop the model from running on any input."""
        self.is_certain = False
        """Whether the node at hand runs whenever the model does."""
        self.constants = Constants(self.model, self.registry)
        self.symbols = Symbols(self.model.graph.inputs)
        self.contents = Contents(self.constants, self.symbols)
        self._calls = Calls(self)
        self._recipes: dict[OpDef, Recipe] = {}
        self._nested_work = 0

    def run(self) -> None:
        """Infer the whole model afresh. A function's body ends with what holds for all of its calls."""
        forget_item_symbols(self.model.graph.inputs)
        name_open_dims(self.model.graph.inputs)
        self._reset()
        self.is_certain = True
        self._drive(self._graph(self.model.graph))
        self.is_certain = False
        if self.model.functions:
            self._drive(self._calls.settle())
        self.problems = list(dict.fromkeys(self.problems))

    def node(self, node: Node) -> None:
        """Infer one node, in a graph or only planned, from the types that its inputs have now."""
        self._nested_work = 0
        if (task := self._visit(node)) is not None:
            self._drive(task)
            self._drive(self._calls.restore())

    def elements(self, value: Value) -> tuple[Dim, ...] | None:
        """The elements of a small integer tensor, flattened: numbers, expressions, and None for the unknown."""
        if value.dtype not in (DType.i64, DType.i32) or (array := self.contents.array(value)) is None:
            return None
        return tuple(array.ravel().tolist())

    @property
    def is_overworked(self) -> bool:
        return self._nested_work > _MOST_NESTED_WORK

    def report(self, node: Node, code: str, message: str, remedy: str = "") -> None:
        if self.is_certain:
            remedy = remedy or "correct the node or the shapes of the model's inputs, or export the model again"
            self.problems.append(Diagnostic(code, message, node.path, remedy))

    def bind(self, value: Value, result: Type | Known | None) -> None:
        """Give a value its type and contents. Each dim that is not known gets a symbol."""
        self.contents.forget(value)
        type_ = result.type if isinstance(result, Known) else result
        if isinstance(type_, TensorType) and type_.shape:
            type_ = TensorType(type_.dtype, self._completed(value, type_.shape))
        value.type = type_
        if isinstance(result, Known) and result.contents is not None:
            self.contents.store(value, result.contents)

    def _drive(self, task: Iterator[Graph]) -> None:
        """Run a task that yields the graphs it needs inferred. Functions may nest deeper than Python's stack."""
        stack = [task]
        while stack:
            if (graph := next(stack[-1], None)) is None:
                stack.pop()
            else:
                stack.append(self._graph(graph))

    def _graph(self, graph: Graph) -> Iterator[Graph]:
        nodes = in_order(graph, self.contents.forget)
        if graph is not self.model.graph:
            self._nested_work += len(nodes)
        for node in nodes:
            if (task := self._visit(node)) is not None:
                yield from task

    def _visit(self, node: Node) -> Iterator[Graph] | None:
        """Infer a plain node at once. For one with bodies, return the task that will."""
        recipe = self._recipes.get(node.op) or self._recipe(node.op)
        varies = False
        if self.model.functions:
            node = self._calls.bound(node)
            if function := self.model.callee(node):
                return self._nested(node, recipe, self._calls.call(node, function))
            varies = node.depends_on_caller
        if recipe.is_nested or (recipe.rule is None and node.subgraphs()):
            return self._nested(node, recipe, self._regions(node, recipe))
        self._assign(node, recipe, self._for_any_call(node, recipe) if varies else self._apply(node, recipe))
        if recipe.is_followed and node.outputs and not varies:
            self.contents.follow(node)
        return None

    def _recipe(self, op: OpDef) -> Recipe:
        try:
            recipe = self._recipes[op] = recipe_for(op, self.registry)
        except FormulaError as error:
            raise OnnxcError(bad_entry(op.key, error)) from None
        return recipe

    def _nested(self, node: Node, recipe: Recipe, task: Nested) -> Iterator[Graph]:
        self._assign(node, recipe, (yield from task))

    def _regions(self, node: Node, recipe: Recipe) -> Nested:
        was_certain, self.is_certain = self.is_certain, False
        results: list[Result] | None = None
        if recipe.rule is not None:
            with suppress(MismatchError, *_CANNOT_TELL):
                results = yield from recipe.rule(Site(self, node))
        if results is None:
            for graph in node.subgraphs():
                for value in graph.inputs:
                    self.bind(value, without_shapes(value.declared))
                yield graph
        self.is_certain = was_certain
        return results or []

    def _apply(self, node: Node, recipe: Recipe) -> Results:
        if recipe.rule is None:
            return self._ask_onnx(node)
        try:
            return recipe.rule(Site(self, node))  # type: ignore[no-any-return]
        except MismatchError as error:
            self.report(node, "shape-mismatch", str(error))
        except _CANNOT_TELL:
            pass
        return None

    def _ask_onnx(self, node: Node) -> list[Result]:
        if node.op.schema is None:
            return [self.hints.get(value) if value else None for value in node.outputs]
        if node.has_attr_refs or any(value.type is None for value in node.operands):
            return []
        arrays = [self.contents.array(value) if value else None for value in node.inputs]
        return list(infer_with_onnx(node, [None if a is None or a.dtype == object else a for a in arrays]) or [])

    def _for_any_call(self, node: Node, recipe: Recipe) -> list[Result]:
        """What holds whichever of its optional inputs a call leaves out."""
        if sum(value.optional for value in node.operands) > _MOST_OPTIONAL:
            return []
        choices = [(value, None) if value and value.optional else (value,) for value in node.inputs]
        rows = []
        for inputs in product(*choices):
            twin = copy.copy(node)
            twin.inputs = list(inputs)
            if all(value or not _is_required(node.op, slot) for slot, value in enumerate(inputs)):
                results = self._apply(twin, recipe)
                rows.append([_typed(twin, recipe, results, index) for index in range(len(node.outputs))])
        return [reduce(join, column) for column in zip(*rows)]

    def _assign(self, node: Node, recipe: Recipe, results: Any) -> None:
        for index, value in enumerate(node.outputs):
            if value is None:
                continue
            result = (results[index] if index < len(results) else None) if type(results) is list else results
            if result is None or type(result) is tuple:
                self.contents.forget(value)
                dtype = recipe.dtype(node, index)
                if dtype is None and result is None:
                    value.type = without_shapes(value.declared)
                else:
                    dtype = dtype or _declared_dtype(value)
                    value.type = TensorType(dtype, result and self._completed(value, result))
            else:
                self.bind(value, result)
                if value.type is None:
                    value.type = without_shapes(value.declared)
                elif isinstance(value.type, TensorType) and value.type.dtype is None:
                    value.type = TensorType(_declared_dtype(value), value.type.shape)

    def _completed(self, value: Value, shape: Shape) -> Shape:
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


def _is_required(op: OpDef, slot: int) -> bool:
    return (param := op.input_param(slot)) is not None and param.arity is not Arity.OPTIONAL


def _typed(node: Node, recipe: Recipe, results: Results, index: int) -> Type | None:
    result = (results[index] if index < len(results) else None) if isinstance(results, list) else results
    if result is None or isinstance(result, tuple):
        dtype = recipe.dtype(node, index)
        return None if dtype is None and result is None else TensorType(dtype, result)
    return result.type if isinstance(result, Known) else result


def _declared_dtype(value: Value) -> DType | None:
    return value.declared.dtype if isinstance(value.declared, TensorType) else None
