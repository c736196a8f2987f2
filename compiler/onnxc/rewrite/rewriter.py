"""The one place where graphs are changed. It keeps names and interfaces, and tells the worklist."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from onnxc.ir import DType, Graph, Model, Node, Tensor, Type, Value
from onnxc.ir.graph import RETURN
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.edits import Edits, Types
from onnxc.rewrite.rule import Kind, Plan
from onnxc.target import Target

_SHARED_CONSTANT_SIZE = 16


@dataclass(frozen=True, slots=True)
class Change:
    """One rule, or one step of a pass, applied in one place."""

    rule: str
    kind: Kind
    path: str
    detail: str = ""


class Rewriter(Edits):
    def __init__(self, model: Model, limit: int | None = None) -> None:
        super().__init__(model)
        self.changes: list[Change] = []
        self.assumptions: dict[str, list[str]] = {}
        """For each assumption that a committed plan relies on, the paths of the nodes that were replaced."""
        self.forgone: dict[Node, frozenset[str]] = {}
        """The nodes that a rule would have rewritten, had the user made these assumptions."""
        self.limit = limit
        """How many optional rewrites may still be made, for bisecting a bad one."""
        self.on_touch: Callable[[Node], None] = lambda node: None
        """Called for each node that is new, or whose neighbours changed."""
        self.merged_names: dict[Node, list[str]] = {}
        """For a heavy node, the names of those whose work it has taken over. Users may still call it by them."""
        self._shared: dict[tuple[Any, ...], Value] = {}

    def record(self, rule: str, kind: Kind, path: str, detail: str = "") -> None:
        self.changes.append(Change(rule, kind, path, detail))
        self.is_edited = True

    def replace(self, node: Node, plan: Plan, target: Target, *, retype: bool = False) -> None:
        """Commit a plan. The old results live on with their names, and with their types unless `retype`."""
        for name in sorted(plan.assumptions):
            self.assumptions.setdefault(name, []).append(node.path)
        graph = node.graph
        assert graph is not None
        self.degrade_types(Types.CURRENT if _keeps_op_and_types(node, plan) else Types.COARSE)
        if plan.nodes:
            self.insert_before(node, plan.nodes, stem=_stem(node))
        fresh = {value for new in plan.nodes for value in new.results}
        moved: dict[Value, Value] = {}
        producers: list[Node] = []
        for old, new in zip(node.outputs, plan.results):
            if old is None or new is None:
                continue
            new = moved.get(new, new)
            if new in fresh:
                assert new.producer is not None
                producers.append(new.producer)
                if retype or old.type is None:
                    old.type, old.data = new.type, new.data
                self._take_over(old, new)
                moved[new] = old
            else:
                self.forward(old, new, target)
        operands = node.operands
        graph.erase(node)
        if producers:
            _take_identity(producers[0], node)
        for new_node in plan.nodes:
            if node.name and not new_node.name:
                new_node.name = self.model.node_names.fresh(f"{node.name}_{new_node.op.name}")
        erased = self.erase_unused([*operands, *(value for new in plan.nodes for value in new.operands)])
        self.pass_on_names([node, *erased], plan)

    def pass_on_names(self, erased: Iterable[Node], plan: Plan) -> None:
        if heirs := [node for node in plan.nodes if "heavy" in node.op.traits]:
            heavy = (node for node in erased if "heavy" in node.op.traits)
            names = [name for node in heavy for name in (node.name, *self.merged_names.pop(node, ())) if name]
            for heir in heirs if names else ():
                self.merged_names.setdefault(heir, []).extend(names)

    def merge(self, nodes: Sequence[Node], anchor: Node, merged: Node) -> None:
        """Put one planned node before `anchor`, whose outputs stand for the one result of each of `nodes`."""
        self.insert_before(anchor, [merged])
        _take_identity(merged, anchor)
        for slot, node in enumerate(nodes):
            result, operands = node.result, node.operands
            node.set_output(0, None)
            merged.set_output(slot, result)
            self.erase(node)
            self.erase_unused(operands)

    def insert_before(self, anchor: Node, nodes: Iterable[Node], stem: str = "") -> None:
        """Attach planned nodes, name their values, and store the constants that they use."""
        graph = anchor.graph
        assert graph is not None
        for node in nodes:
            graph.insert_before(anchor, node)
            self._adopt(node, stem or _stem(anchor))
            self.on_touch(node)

    def forward(self, old: Value, new: Value, target: Target) -> None:
        """Make the users of a node's result read `new`. The caller then erases that node."""
        anchor, graph = old.producer, old.graph
        assert anchor is not None and graph is not None
        if not (old.pinned or old.is_output):
            if new.graph is None and new.tensor is not None:
                old.producer, old.tensor, old.type, old.data = None, new.tensor, new.type, None
                graph.add_initializer(old)
                self._touch_users(old)
            else:
                self._touch_users(old)
                old.replace_uses(new)
        elif can_take_name(new, old):
            self._take_over(old, new)
        else:
            builder = Builder(target, checked=False)
            copy = builder.op("Identity", new)
            self.insert_before(anchor, builder.nodes)
            self._take_over(old, copy)

    def hand_over(self, output: Value, copy: Value) -> None:
        """Make the node that copies a graph's output give that output. All others then read the value before it."""
        source, copier = output.producer, copy.producer
        assert source is not None and copier is not None
        slots = source.outputs.index(output), copier.outputs.index(copy)
        copier.set_output(slots[1], output)
        source.set_output(slots[0], copy)
        output.producer, copy.producer = copier, source
        self.redirect([use for use in output.uses if use[0].op is not RETURN], copy)

    def give_instead(self, output: Value, result: Value, nodes: Iterable[Node], type_: Type | None) -> None:
        """Append planned nodes to the main graph, and make their `result` the output that has this one's name."""
        sink, name = self.model.graph.sink, output.name
        self.insert_before(sink, nodes, name)
        self.redirect([use for use in output.uses if use[0] is sink], result)
        self.rename(output, result.name)
        self.rename(result, name)
        self.record_type(result, type_)

    def erase_unused(self, values: Iterable[Value]) -> list[Node]:
        """Remove whatever served only to compute values that nothing reads any more. Returns those nodes."""
        pending, erased = list(values), []
        while pending:
            value = pending.pop()
            node = value.producer
            if (graph := node.graph if node else value.owner) is None or value.is_input:
                continue
            if value.is_used:
                if len(value.uses) <= 2:  # a rule that wants a single user may match now
                    self._touch_users(value)
            elif node is None:
                graph.remove_initializer(value)
            elif self._is_pure(node) and (len(node.outputs) == 1 or not any(v.is_used for v in node.results)):
                pending += filter(None, node.inputs)
                if node in graph.holders:
                    pending += node.captures()
                graph.erase(node)
                erased.append(node)
        return erased

    def _is_pure(self, node: Node) -> bool:
        """A custom op may have effects that nobody told us of."""
        return node.op.known or self.model.callee(node) is not None

    def _take_over(self, old: Value, new: Value) -> None:
        producer = new.producer
        assert producer is not None
        producer.set_output(producer.outputs.index(new), old)
        new.producer = None
        new.replace_uses(old)
        self._touch_users(old)

    def _touch_users(self, value: Value) -> None:
        for user, _ in value.uses:
            self.on_touch(user)

    def _adopt(self, node: Node, stem: str) -> None:
        graph = node.graph
        assert graph is not None
        self._import(node)
        for slot, value in enumerate(node.inputs):
            if value is not None and value.graph is None and value.tensor is not None:
                param = node.op.input_param(slot)
                node.set_input(slot, self._store(value, graph, f"{stem}_{param.name if param else 'const'}"))
        for value in node.results:
            value.name = value.name or self.model.value_names.fresh(f"{stem}_{node.op.name}")
        for subgraph in node.subgraphs():
            for value in (*subgraph.inputs, *subgraph.initializers):
                value.name = value.name or self.model.value_names.fresh(f"{stem}_{subgraph.name}")
            for inner in subgraph:
                self._adopt(inner, stem)

    def _store(self, value: Value, graph: Graph, hint: str) -> Value:
        """A new initializer, since the planned value may be used in several scopes. Small ones are shared."""
        tensor = value.tensor
        assert tensor is not None
        small = isinstance(tensor, Tensor) and tensor.size <= _SHARED_CONSTANT_SIZE
        key = (graph, tensor.type, tensor.numpy().tobytes() if small and value.dtype != DType.string else value)
        twin = self._shared.get(key)
        if twin is None or twin.owner is not graph or twin.type != tensor.type:
            twin = self._shared[key] = Value(self.model.value_names.fresh(hint), tensor=tensor)
            graph.add_initializer(twin)
        return twin

    def _import(self, node: Node) -> None:
        """A rule may bring in a domain that the model did not use."""
        op = node.op
        if op.domain and op.known and node.graph is not None:
            root = node.graph.root
            for graph, opsets in self.model.roots():
                if graph is root or graph is self.model.graph:
                    opsets.setdefault(op.domain, op.version)


def can_take_name(new: Value, old: Value) -> bool:
    """Whether `new` can become the graph output `old`, with no Identity between them."""
    return new.producer is not None and new.graph is old.graph and not (new.pinned or new.is_output)


def _keeps_op_and_types(node: Node, plan: Plan) -> bool:
    if len(plan.nodes) != 1 or (new := plan.nodes[0]).op.key != node.op.key or new.subgraphs():
        return False
    return plan.results == new.outputs and [v and v.type for v in new.outputs] == [v and v.type for v in node.outputs]


def _stem(node: Node) -> str:
    return next((value.name for value in node.results), node.name) or "v"


def _take_identity(new: Node, old: Node) -> None:
    """The name, doc string and metadata go to the node that now gives the first result."""
    new.name = old.name
    if new.origin is None:
        new.origin = old.origin
