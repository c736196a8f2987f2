"""Gives every value the type that can be shown for it. docs/shapes.md says what such a claim means."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping
from functools import reduce
from itertools import product
from typing import Any

from onnxc.analysis.fold.constants import Constants
from onnxc.analysis.order import are_in_order, producers_first
from onnxc.analysis.shapes import namesakes, ties
from onnxc.analysis.shapes.calls import Calls
from onnxc.analysis.shapes.catalog import Recipe, bad_entry, recipe_for
from onnxc.analysis.shapes.contents import Contents
from onnxc.analysis.shapes.errors import MismatchError, UnknownError
from onnxc.analysis.shapes.formulas import FormulaError
from onnxc.analysis.shapes.lattice import Known, join, without_shapes
from onnxc.analysis.shapes.memo import Memo
from onnxc.analysis.shapes.onnx_rules import infer_with_onnx
from onnxc.analysis.shapes.site import Nested, Result, Results, Site
from onnxc.analysis.shapes.state import State
from onnxc.analysis.shapes.symbols import Symbols, forget_item_symbols, name_open_dims
from onnxc.analysis.strict import FAULTS, raise_if_bug
from onnxc.ir import (
    Arity,
    Diagnostic,
    Dim,
    DType,
    Graph,
    Model,
    Node,
    OnnxcError,
    OpDef,
    TensorType,
    Type,
    Value,
)
from onnxc.schema import Registry

_MOST_OPTIONAL = 4


class Inference:
    """Sets `Value.type`, and `Value.data` for small integer tensors.

    Declared types count only for graph inputs, and for element types that nothing else tells. `hints` are taken on
    trust for the results that no rule tells, so nothing may be rewritten on the strength of them.

    The same goes for a `nominal` run, which is for recording and showing shapes. It takes the names of dims at their
    word, float32 arithmetic on sizes as exact, and a pooling window to fit its input.
    """

    def __init__(
        self, model: Model, registry: Registry, hints: Mapping[Value, Type] | None = None, *, nominal: bool = False
    ) -> None:
        self.model = model
        self.hints = hints or {}
        self.registry = registry
        self.nominal = nominal
        self._input_types: list[Type | None] = []
        self._reset()

    def _reset(self) -> None:
        self.state = State(self.model, self.registry, self._infer_apart, nominal=self.nominal)
        self.constants: Constants = self.state.constants
        self._calls = Calls(self.state)
        self._memo = Memo(self.state)
        self._recipes: dict[OpDef, Recipe] = {}

    @property
    def symbols(self) -> Symbols:
        return self.state.symbols

    @property
    def contents(self) -> Contents:
        return self.state.contents

    @property
    def problems(self) -> list[Diagnostic]:
        """Contradictions that stop the model from running on any input."""
        return list(self.state.problems)

    @property
    def equals_nominal(self) -> bool:
        """Whether a nominal run would have found no more."""
        return not (self.symbols.differs_from_nominal or namesakes.are_apart(self.model.graph.inputs))

    def run(self) -> None:
        """Infer the whole model afresh. A function's body ends with what holds for all of its calls."""
        inputs = self.model.graph.inputs
        forget_item_symbols(inputs)
        name_open_dims(inputs)
        if self.nominal:
            namesakes.rejoin(inputs)
        elif self._input_types != [value.type for value in inputs]:
            namesakes.separate(inputs)
        while True:
            with ties.collecting(lambda: self.state.is_certain) as found:
                self._run_once()
            if not namesakes.unite(inputs, found):
                break
        self._input_types = [value.type for value in inputs]

    def _run_once(self) -> None:
        self._reset()
        self.state.is_certain = True
        self._drive(self._graph(self.model.graph))
        self.state.is_certain = False
        if self.model.functions:
            self._drive(self._calls.settle())

    def node(self, node: Node) -> None:
        """Infer one node, in a graph or only planned, from the types that its inputs have now."""
        self.state.nested_work = 0
        if (task := self._visit(node)) is not None:
            self._drive(task)
            self._drive(self._calls.restore())

    def elements(self, value: Value) -> tuple[Dim, ...] | None:
        """The elements of a small integer tensor, flattened. Each is a number, an expression, or None if unknown."""
        if value.dtype not in (DType.i64, DType.i32) or (array := self.contents.array(value)) is None:
            return None
        return tuple(array.ravel().tolist())

    def _infer_apart(self, node: Node) -> None:
        """Infer a plain node in a state of its own, so that it leaves no symbol or problem in this one."""
        Inference(Model(Graph(), self.model.opsets, self.model.ir_version), self.registry).node(node)

    def _drive(self, task: Iterator[Graph]) -> None:
        """Run a task that yields the graphs it needs inferred. Functions may nest deeper than Python's stack."""
        stack = [task]
        while stack:
            if (graph := next(stack[-1], None)) is None:
                stack.pop()
            else:
                stack.append(self._graph(graph))

    def _graph(self, graph: Graph) -> Iterator[Graph]:
        nodes = list(graph)
        if not are_in_order(graph):
            # Within a cycle a node is met before its inputs, and must not see what an earlier run left there.
            for value in (value for node in nodes for value in node.results):
                self.state.bind(value, None)
            nodes = producers_first(nodes)
        if graph is not self.model.graph:
            self.state.nested_work += len(nodes)
        state, memo, is_main = self.state, self._memo, graph is self.model.graph
        for node in nodes:
            # A custom op or a call has no rule, and in a function's body a node may be another at each call.
            is_plain = node.op.known and all(node.outputs) and node not in graph.holders
            if not is_plain or (not is_main and node.depends_on_caller):
                yield from self._visit(node) or ()
            elif not memo.replay(key := memo.key(node), node):
                before = state.side_effects
                yield from self._visit(node) or ()
                memo.share_types(node)
                if state.side_effects == before:
                    memo.keep(key, node)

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
            self.state.contents.follow(node)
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
        was_certain, self.state.is_certain = self.state.is_certain, False
        results: list[Result] | None = None
        if recipe.rule is not None:
            try:
                results = yield from recipe.rule(Site(self.state, node))
            except (MismatchError, UnknownError):
                pass
            except FAULTS as fault:
                raise_if_bug(fault, node, self.registry)
        if results is None:
            for graph in node.subgraphs():
                for value in graph.inputs:
                    self.state.bind(value, without_shapes(value.declared))
                yield graph
        self.state.is_certain = was_certain
        return results or []

    def _apply(self, node: Node, recipe: Recipe) -> Results:
        if recipe.rule is None:
            return self._ask_onnx(node)
        try:
            return recipe.rule(Site(self.state, node))  # type: ignore[no-any-return]
        except MismatchError as error:
            self.state.report(node, "shape-mismatch", str(error))
        except UnknownError:
            if self.hints:
                return self._hinted(node)
        except FAULTS as fault:
            raise_if_bug(fault, node, self.registry)
        return None

    def _hinted(self, node: Node) -> list[Result]:
        self.state.exceptions += 1
        return [self.hints.get(value) if value else None for value in node.outputs]

    def _ask_onnx(self, node: Node) -> list[Result]:
        if node.op.schema is None:
            return self._hinted(node)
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
                self.state.contents.forget(value)
                dtype = recipe.dtype(node, index)
                if dtype is None and result is None:
                    value.type = self.state.declared(value)
                else:
                    dtype = dtype or _dtype_of(self.state.declared(value))
                    value.type = TensorType(dtype, result and self.state.completed(value, result))
            else:
                self.state.bind(value, result)
                if value.type is None:
                    value.type = self.state.declared(value)
                elif isinstance(value.type, TensorType) and value.type.dtype is None:
                    value.type = TensorType(_dtype_of(self.state.declared(value)), value.type.shape)


def _is_required(op: OpDef, slot: int) -> bool:
    return (param := op.input_param(slot)) is not None and param.arity is not Arity.OPTIONAL


def _typed(node: Node, recipe: Recipe, results: Results, index: int) -> Type | None:
    result = (results[index] if index < len(results) else None) if isinstance(results, list) else results
    if result is None or isinstance(result, tuple):
        dtype = recipe.dtype(node, index)
        return None if dtype is None and result is None else TensorType(dtype, result)
    return result.type if isinstance(result, Known) else result


def _dtype_of(type_: Type | None) -> DType | None:
    return type_.dtype if isinstance(type_, TensorType) else None
