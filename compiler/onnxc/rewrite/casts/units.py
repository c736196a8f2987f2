"""Splits a graph into units: the smallest groups of inputs and outputs that must have one float type."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from onnxc.analysis.dataflow import CASTS, Use, channels, element_type, read
from onnxc.analysis.fold.constants import Constants
from onnxc.ir import DType, Graph, Node, OptionalType, Param, SequenceType, Tensor, TensorType, Type, Value
from onnxc.ir.types import kind_of

_TYPED_BY_ATTRIBUTE = (*CASTS, "ConstantOfShape", "SequenceEmpty")
_LARGE_WEIGHT = 1 << 15


@dataclass(eq=False)
class Unit:
    """A node, a route through control flow, or a graph's input or output.

    Those that pass a sequence or an optional to each other are one unit, since no cast can stand between them.
    `obstacle` says why it cannot change its type.
    """

    nodes: list[Node] = field(default_factory=list)
    reads: list[Use] = field(default_factory=list)
    defines: list[Value] = field(default_factory=list)
    obstacle: str = ""
    is_interface: bool = False

    @property
    def places(self) -> list[Node]:
        """Its nodes or, for a route, the control-flow node."""
        owners = (value.producer or (value.owner and value.owner.parent) for value in self.defines)
        return self.nodes or list(dict.fromkeys(node for node in owners if node))

    @property
    def only_copies(self) -> bool:
        return all("copies_elements" in node.op.traits or node.op.key in CASTS for node in self.nodes)


class Units:
    """The units that compute in `old`, and might in `new`. Whatever is in none of them keeps its type.

    The root's own inputs and outputs do, unless they are in `interface`.
    """

    def __init__(
        self, root: Graph, old: DType, new: DType, constants: Constants, interface: Collection[Value] = ()
    ) -> None:
        self.root, self.old, self.new, self.constants = root, old, new, constants
        self.interface = interface
        self.of_node: dict[Node, Unit] = {}
        self.of_value: dict[Value, Unit] = {}
        self.of_use: dict[Use, Unit] = {}
        self._all: dict[Unit, None] = {}
        for value in root.inputs:
            if value in interface and element_type(value) is old:
                self._add(Unit(defines=[value], is_interface=True))
        for slot, value in enumerate(root.outputs):
            if value in interface and element_type(value) is old:
                self._add(Unit(reads=[(root.sink, slot)], is_interface=True))
        for node in root.walk():
            if node.subgraphs():
                self._add_routes(node)
            elif node.op.known and node.op.key != "Constant":
                self._add_node(node)
        self.values = [value for graph in root.graphs() for value in graph.values() if element_type(value) is old]
        for value in self.values:
            if not isinstance(value.type, TensorType):
                self._tie(value)

    def __iter__(self) -> Iterator[Unit]:
        return iter(self._all)

    def stored(self, value: Value) -> Tensor | None:
        """A constant needs no cast: it can be stored in whichever types its readers want."""
        tensor = self.constants.stored(value)
        return tensor if isinstance(tensor, Tensor) else None

    def gains(self, unit: Unit) -> bool:
        """Whether a narrow type is worth casts to it: it is a heavy op, or holds a large weight."""
        weights = (tensor for use in unit.reads if (tensor := self.stored(read(use))))
        is_heavy = any("heavy" in node.op.traits for node in unit.nodes)
        return is_heavy or any(tensor.size >= _LARGE_WEIGHT for tensor in weights)

    def typed_uses(self, value: Value) -> list[Use]:
        """The uses that care which float type it has."""
        return [use for use in value.uses if use in self.of_use or not _takes_any_type(use[0])]

    def _add(self, unit: Unit) -> None:
        self._all[unit] = None
        self._index(unit, unit)

    def _index(self, parts: Unit, unit: Unit) -> None:
        self.of_node.update(dict.fromkeys(parts.nodes, unit))
        self.of_use.update(dict.fromkeys(parts.reads, unit))
        self.of_value.update(dict.fromkeys(parts.defines, unit))

    def _add_routes(self, node: Node) -> None:
        for route in channels(node):
            if all(element_type(value) is self.old for value in (*route.sources, *route.defines)):
                param = node.op.outputs[0]
                allowed = all(_allows(param, value, self.new) for value in route.defines)
                self._add(Unit([], route.reads, route.defines, "" if allowed else self._unsupported(node)))

    def _add_node(self, node: Node) -> None:
        op = node.op
        ins = [(i, v, p) for i, v in enumerate(node.inputs) if v and (p := op.input_param(i))]
        outs = [(v, p) for i, v in enumerate(node.outputs) if v and (p := op.output_param(i))]
        if op.key in CASTS:  # only a cast that changes nothing has to be fed its own type
            ins = ins[:1] if outs and outs[0][0].dtype is self.old else []
        elif "float_settings" in op.traits:
            ins = [(i, v, p) for i, v, p in ins if p.type_var == op.outputs[0].type_var]
        elif "ignores_elements" in op.traits:
            return
        ports = [(v, p) for _, v, p in ins] + outs
        variables = {p.type_var for v, p in ports if element_type(v) is self.old}
        if not variables:
            return
        is_typed_by_operands = op.key not in _TYPED_BY_ATTRIBUTE and not any(_is_container(v) for v, _ in ports)
        unbound = variables - {p.type_var for _, _, p in ins} if is_typed_by_operands else set()
        if "stash_type" in op.attrs:  # which types the statistics, whatever the data has
            variables, unbound = variables - unbound, set()
        reads = [(node, i) for i, v, p in ins if p.type_var in variables and element_type(v) is self.old]
        defines = [v for v, p in outs if p.type_var in variables]
        ports = [(v, p) for v, p in ports if p.type_var in variables]
        self._add(Unit([node], reads, defines, self._obstacle(node, ports, bool(unbound))))

    def _obstacle(self, node: Node, ports: list[tuple[Value, Param]], has_own_type: bool) -> str:
        if "keeps_type" in node.op.traits or has_own_type:
            return f"{node.op.name} always keeps its type"
        if node.depends_on_caller and node.op.key in _TYPED_BY_ATTRIBUTE:
            return "its type is up to the caller of its function"
        if any(element_type(value) is not self.old for value, _ in ports):
            return "the type of an operand is not known"
        if not all(_allows(param, value, self.new) for value, param in ports):
            return self._unsupported(node)
        return ""

    def _unsupported(self, node: Node) -> str:
        return f"{node.op} does not take {self.new}"

    def _tie(self, container: Value) -> None:
        ends = [self.of_value.get(container), *(self.of_use.get(use) for use in self.typed_uses(container))]
        units = sorted(dict.fromkeys(unit for unit in ends if unit), key=lambda unit: len(unit.defines))
        if not units:
            return
        whole = units.pop()
        for part in units:
            whole.nodes += part.nodes
            whole.reads += part.reads
            whole.defines += part.defines
            whole.obstacle = whole.obstacle or part.obstacle
            whole.is_interface |= part.is_interface
            self._index(part, whole)
            del self._all[part]
        if None in ends or container.pinned:
            whole.obstacle = whole.obstacle or f"'{container.name}' must keep its type, and no cast takes a sequence"


def _takes_any_type(node: Node) -> bool:
    return node.op.known and (node.op.key in CASTS or "ignores_elements" in node.op.traits)


def _is_container(value: Value) -> bool:
    return element_type(value) is not None and not isinstance(value.type, TensorType)


def _allows(param: Param, value: Value, dtype: DType) -> bool:
    return kind_of(with_element(value.type, dtype)) in param.kinds


def with_element(type_: Type | None, dtype: DType) -> Type | None:
    if isinstance(type_, SequenceType | OptionalType):
        return type(type_)(with_element(type_.element, dtype))
    return TensorType(dtype, type_.shape) if isinstance(type_, TensorType) else type_
