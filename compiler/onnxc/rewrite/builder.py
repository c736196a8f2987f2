"""Builds detached nodes from parameters named as in the schemas, in whatever form the version takes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from onnxc import assumptions
from onnxc.analysis.shapes.lattice import without_shapes
from onnxc.analysis.weights import file_range
from onnxc.ir import Arity, Attribute, AttrKind, DType, Graph, Node, OpDef, Param, Tensor, Type, Value
from onnxc.ir.clone import Cloner
from onnxc.ir.ops import split_key
from onnxc.ir.types import dtype_of_kind, tensor_kind
from onnxc.rewrite import literals
from onnxc.rewrite.queries import Queries
from onnxc.rewrite.rule import Declined, OpRef, Plan, Site, discard
from onnxc.rewrite.spelling import check_spelling
from onnxc.rewrite.symbolic_dims import DimEmitter, holds_symbols
from onnxc.schema import Registry
from onnxc.schema.signature import Misfit, misfits, type_misfits
from onnxc.serde.spill import spilled
from onnxc.target import Target


@dataclass(frozen=True, slots=True)
class Rest:
    """The parameters of a matched node that its pattern did not mention."""

    given: Mapping[str, Any]
    defaults: Mapping[str, Any]
    is_default: Callable[[str], bool] = field(default=lambda name: False, compare=False)
    """Whether a given parameter only spells out a default, such as one that the schema states in prose."""

    @staticmethod
    def of(
        node: Node,
        mentioned: Sequence[str] = (),
        positional: int = 0,
        is_default: Callable[[str], bool] = lambda _: False,
    ) -> Rest:
        inputs = zip(node.op.inputs[positional:], node.inputs[positional:])
        given: dict[str, Any] = {param.name: value for param, value in inputs if value is not None}
        given |= {name: attribute.value for name, attribute in node.attrs.items() if name in node.op.attrs}
        defaults = node.default_attrs
        for name in mentioned:
            given.pop(name, None)
            defaults.pop(name, None)
        return Rest(given, defaults, is_default)

    def changed(self) -> dict[str, Any]:
        """Those that are not at their default."""
        return {name: value for name, value in self.given.items() if value != self.defaults.get(name)}

    def significant(self) -> Iterator[str]:
        """The names of those that are not known to be at a default of any kind."""
        return (name for name in self.changed() if not self.is_default(name))

    def for_op(self, op: OpDef) -> dict[str, Any]:
        """What to pass so that `op` behaves the same, even if its defaults differ."""
        passed = {name: value for name, value in self.given.items() if op.has_param(name)}
        for name, default in self.defaults.items():
            if op.has_param(name) and (name not in op.attrs or op.attrs[name].default != default):
                passed.setdefault(name, default)
        return passed | {
            name: v for name, v in self.changed().items() if op.has_param(name) or not self.is_default(name)
        }


class Builder(Queries):
    """Python data may stand for any input or attribute, and a constant Value for an attribute."""

    def __init__(self, target: Target, *, checked: bool = True, mending: Node | None = None) -> None:
        """New nodes may keep the faults of `mending`, so that one rule can mend one fault of several."""
        self.mending = mending
        self.target = target
        self.checked = checked
        self.nodes: list[Node] = []
        self.dims: DimEmitter | None = None
        """Emits symbolic dims that are given as inputs. Without it they decline the rule."""
        self.assumed: set[str] = set()
        self.error = 0.0
        self.denied: list[str] = []
        """The assumptions that were asked for, but are not allowed."""

    def op(self, key: str, /, *inputs: Any, **params: Any) -> Value:
        """The first result of a new node: `op("Unsqueeze", x, axes=[0])`."""
        ref = OpRef.parse(key)
        check_spelling(ref, params, self.target.registry)
        return self.node(ref, inputs, params).result

    def ops(self, key: str, count: int, /, *inputs: Any, **params: Any) -> list[Value]:
        """The results of a new node that has `count` outputs."""
        return self.node(OpRef.parse(key), inputs, params, count).results

    def constant(self, data: Any, dtype: DType | None = None, *, replacing: Value | None = None) -> Value:
        """Where the weight that it is `replacing` is on disk, so is the new one, and memory does not grow."""
        if replacing is not None and file_range(self.target.inference.constants.stored(replacing)) is not None:
            return literals.constant(spilled(literals.to_array(data, dtype)))
        return literals.constant(data, dtype)

    def copy(self, graph: Graph) -> Graph:
        """A copy of a matched node's subgraph, which the rule may edit."""
        return Cloner(self.target.inference.model, {}).graph(graph)

    def inline(self, graph: Graph, arguments: Sequence[Value]) -> list[Value]:
        """Builds a subgraph's nodes on `arguments`, and gives its outputs."""
        values: dict[Value, Value | None] = {value: Value(tensor=value.tensor) for value in graph.initializers}
        values.update(zip(graph.inputs, arguments))
        cloner = Cloner(self.target.inference.model, values)
        for node in cloner.nodes(graph):
            for value in node.results:
                value.declared = without_shapes(value.declared)  # the shapes were those of other arguments
            self.target.inference.node(node)
            self.nodes.append(node)
        return [cloner.lookup(value) or value for value in graph.outputs]

    def assume(self, name: str) -> bool:
        """Whether the assumption is allowed. If so, it is reported once what is being built enters the model."""
        if is_allowed := assumptions.checked(name) in self.target.assumptions:
            self.assumed.add(name)
        else:
            self.denied.append(name)
        return is_allowed

    def node(
        self,
        ref: OpRef,
        inputs: Sequence[Any] = (),
        params: Mapping[str, Any] | None = None,
        outputs: int | None = None,
        rest: Rest | None = None,
        dims: DimEmitter | None = None,
    ) -> Node:
        """Takes the version closest to the target's that can hold the parameters; the legalizer does the rest."""
        refusals = []
        for op in self.candidates(ref):
            try:
                node = self._build(op, ref, inputs, params or {}, outputs, rest, dims or self.dims)
            except Declined as refusal:
                refusals.append(refusal)
            else:
                self.nodes.append(node)
                for subgraph in node.subgraphs():
                    subgraph.parent = subgraph.parent or node
                return node
        raise refusals[0] if refusals else _unknown(ref, self.target.registry)

    def region(self, name: str, types: Sequence[Type | None], body: Callable[..., Sequence[Value]]) -> Graph:
        """A subgraph. `body` gets a builder and the subgraph's inputs, and returns its outputs."""
        graph, inner = Graph(name), Builder(self.target)
        for type_ in types:
            graph.add_input(Value(type=type_)).declared = type_
        results = list(body(inner, *graph.inputs))
        for index, value in enumerate(results):
            if value.producer not in inner.nodes or value in results[:index]:
                results[index] = inner.op("Identity", value)
        for node in inner.plan(results).nodes:
            graph.append(node)
        graph.outputs = results
        self.assumed |= inner.assumed
        self.error = max(self.error, inner.error)
        return graph

    def plan(self, results: Sequence[Value | None]) -> Plan:
        """Keeps only the nodes that the results need."""
        needed = {value.producer for value in results if value}
        for node in reversed(self.nodes):
            if node in needed:
                needed.update(value.producer for value in (*node.operands, *node.captures()))
        discard(node for node in self.nodes if node not in needed)
        nodes = [node for node in self.nodes if node in needed]
        return Plan(nodes, list(results), [], frozenset(self.assumed), error=self.error)

    def replacement(self, site: Site, results: Sequence[Any], replaced: Sequence[Value] = ()) -> Plan:
        """The plan that puts `results`, which may be plain data, in place of `replaced` or the site's outputs."""
        values: list[Value | None] = []
        for index, old in enumerate(replaced or site.node.outputs):
            new = results[index] if index < len(results) else None
            if old is None or (new is None and not site.is_wanted(old)):
                values.append(None)
            elif new is None:
                what = f"'{old.name}'" if replaced else f"output {index + 1} of {site.node.op}"
                raise Declined(f"{what} is used, and the rule does not give it")
            elif not isinstance(new, Value) and old.dtype is None:
                raise Declined("the result's element type is not known")
            else:
                values.append(new if isinstance(new, Value) else literals.constant(new, old.dtype))
        plan = self.plan(values)
        read = [*values, *(value for node in plan.nodes for value in node.inputs)]
        if not replaced and any(value is not None and value.producer is site.node for value in read):
            raise Declined("the replacement reads a result of the node that it replaces")
        return plan

    def candidates(self, ref: OpRef) -> list[OpDef]:
        registry, (domain, name) = self.target.registry, split_key(ref.key)
        if ref.version is not None:
            is_missing = registry.is_too_new(domain, name, ref.version)
            return [] if is_missing else [registry.version(domain, name, ref.version)]
        return registry.nearest(domain, name, self.target.opsets.get(domain))

    def _build(
        self,
        op: OpDef,
        ref: OpRef,
        positional: Sequence[Any],
        named: Mapping[str, Any],
        outputs: int | None,
        rest: Rest | None,
        dims: DimEmitter | None,
    ) -> Node:
        params = (rest.for_op(op) if rest else {}) | dict(named)
        slots = list(positional)
        while slots and op.input_param(len(slots) - 1) is None:
            if (extra := slots.pop()) is not None:
                params[positional_name(ref, len(slots), self.target) or f"input {len(slots) + 1}"] = extra
        attrs = {}
        for name, data in params.items():
            if data is None:
                continue
            if name in op.attrs:
                attrs[name] = self._attribute(op, name, data)
            elif (index := op.input_index.get(name)) is None:
                raise Declined(f"{op} has no '{name}'")
            elif name in named or index >= len(positional):
                slots += [None] * (index + 1 - len(slots))
                slots[index] = data
        while slots and slots[-1] is None:
            slots.pop()
        count = outputs or max(sum(param.arity is not Arity.OPTIONAL for param in op.outputs), 1)
        node = Node(op, _operands(op, slots, dims), attrs, [Value() for _ in range(count)])
        self._check(misfits(node, op, self.target.registry.facts_of(op)))
        self.target.inference.node(node)
        self._check(type_misfits(node, op))
        return node

    def _check(self, found: Iterator[Misfit]) -> None:
        if self.checked:
            for misfit in found:
                if misfit not in self._inherited_misfits():
                    raise Declined(misfit.message)

    def _inherited_misfits(self) -> Iterable[Misfit]:
        node = self.mending
        return misfits(node, node.op, self.target.registry.facts_of(node.op)) if node else ()

    def _attribute(self, op: OpDef, name: str, data: Any) -> Attribute:
        kind = op.attrs[name].kind
        if isinstance(data, Value):
            constants = self.target.inference.constants
            stored = constants.stored(data)
            data = stored if kind is AttrKind.TENSOR and isinstance(stored, Tensor) else constants.of(data)
            if data is None:
                raise Declined(f"{op} needs '{name}' at compile time")
            if AttrKind.FLOAT in (kind, kind.element) and not literals.is_exact_in_float32(data):
                raise Declined(f"{op} would round '{name}' to float32")
        return literals.to_attribute(kind, data)


def _unknown(ref: OpRef, registry: Registry) -> Declined:
    if registry.is_too_new(*split_key(ref.key), ref.version):
        return Declined(f"{ref} needs a newer onnx")
    check_spelling(ref, (), registry)
    return Declined(f"{ref} is not a known op")


def positional_name(ref: OpRef, index: int, target: Target) -> str | None:
    """The name of a bare op's input at `index`, for versions that make it an attribute."""
    domain, name = split_key(ref.key)
    for version in reversed([ref.version] if ref.version else target.registry.bare_versions(domain, name)):
        if param := target.registry.version(domain, name, version).input_param(index):
            return param.name
    return None


def _operands(op: OpDef, slots: Sequence[Any], dims: DimEmitter | None) -> list[Value | None]:
    """Literals take the element type that the schema implies."""
    params = [param for index in range(len(slots)) if (param := op.input_param(index))]
    bound = {p.type_var: s.dtype for p, s in zip(params, slots) if isinstance(s, Value) and not p.mixed}
    operands = []
    for param, slot in zip(params, slots):
        if slot is None or isinstance(slot, Value):
            operands.append(slot)
        elif param.type_var in bound and bound[param.type_var] is None and len(param.kinds) > 1:
            raise Declined(f"the element type of '{param.name}' of {op} is not known")
        elif dims and holds_symbols(slot):
            operands.append(dims.emit(slot, bound.get(param.type_var) or _free_dtype(param, 0)))
        else:
            operands.append(literals.constant(slot, bound.get(param.type_var) or _free_dtype(param, slot)))
    return operands


def _free_dtype(param: Param, data: Any) -> DType | None:
    natural = data.dtype if isinstance(data, Tensor) else literals.natural_dtype(data)
    for dtype in (natural, DType.i64 if natural is DType.i32 else None, DType.f32, DType.i64):
        if dtype and tensor_kind(dtype) in param.kinds:
            return dtype
    return dtype_of_kind(min(param.kinds))
