"""Mends the type faults that conversions to float16 leave behind."""

from __future__ import annotations

from onnxc.analysis.dataflow import CASTS, Use, channels, element_type, read
from onnxc.ir import DType, Graph, Node, Param, TensorType, Value
from onnxc.ir.types import tensor_kind
from onnxc.pipeline.compilation import Compilation
from onnxc.rewrite.casts import Unit, Units, fewest_casts, retype
from onnxc.rewrite.casts.placement import Caster
from onnxc.rewrite.casts.units import with_element
from onnxc.rewrite.rule import Kind

_WIDE = (DType.f32, DType.f64)


class Mender:
    """`mend` puts a cast at each fault, so that a region that is then lifted can still read the float32 data.

    `absorb_casts` later moves those that are left into the constants and casts that they follow.
    """

    def __init__(self, compilation: Compilation) -> None:
        self.rewriter = compilation.rewriter
        self.target = compilation.target()
        self.caster = Caster(compilation.rewriter, self.target)
        self.mixed: list[Node] = []
        """The nodes where float16 met wide data that is computed at run time, and so may not fit."""
        self._bridges: list[Value] = []
        self._relabelled: set[Value] = set()

    def mend(self) -> None:
        root = self.rewriter.model.graph
        self._graph(root)
        for slot, value in enumerate(root.outputs):
            if (declared := _declared(value)) and _clash(declared, value.dtype):
                self._bridge((root.sink, slot), declared, "it is declared so")

    def absorb_casts(self) -> None:
        casts = {value.producer for value in self._bridges if value.producer and value.graph}
        if not casts:
            return
        root = self.rewriter.model.graph
        for old in _WIDE:
            units = Units(root, old, DType.f16, self.target.inference.constants)
            feeders: set[Unit] = set()
            for node in reversed(list(root.walk())):
                if node in casts and node.operands[0].dtype is old and units.stored(node.operands[0]):
                    self._fold(node)
                elif (unit := units.of_node.get(node)) and unit.only_copies:
                    uses = [use for value in unit.defines for use in value.uses]
                    if all(use[0] in casts or units.of_use.get(use) in feeders for use in uses):
                        feeders.add(unit)
            units.values = [value for value in units.values if value.graph and value.dtype is old]
            retype(units, fewest_casts(units, set(), feeders, anywhere=True), self.rewriter, self.target)

    def _fold(self, cast: Node) -> None:
        constant = cast.operands[0]
        if len(constant.uses) == 1 and not constant.is_input:
            self.caster.change(constant, DType.f16)
        else:
            self.caster.feed([(cast, 0)], constant, DType.f16)
        self.caster.tidy(cast)

    def _graph(self, graph: Graph) -> None:
        for value in graph.initializers:
            self._redeclare(value)
        for node in graph:
            if node.subgraphs():
                self._control_flow(node)
            elif node.op.known:
                self._operands(node)
            self.target.inference.node(node)
            for value in node.results:
                self._redeclare(value)

    def _operands(self, node: Node) -> None:
        groups: dict[str, list[tuple[Use, Param]]] = {}
        for slot, value in enumerate(node.inputs):
            if value is not None and (param := node.op.input_param(slot)) and not param.mixed:
                groups.setdefault(param.type_var, []).append(((node, slot), param))
        for group in groups.values():
            half = [(use, param) for use, param in group if read(use).dtype is DType.f16]
            wide = [use for use, _ in group if read(use).dtype in _WIDE]
            if half and tensor_kind(DType.f16) in half[0][1].kinds:
                for use in wide:
                    if self._is_computed(read(use)) and "heavy" not in node.op.traits:
                        self.mixed.append(node)
                    self._bridge(use, DType.f16, f"'{read(half[0][0]).name}' is")
            elif half and tensor_kind(DType.f32) in half[0][1].kinds:
                for use, param in half:
                    self._bridge(use, DType.f32, f"'{param.name}' takes no f16")
        if node.op.key == "SequenceInsert" and _clash(held := element_type(node.operands[0]), node.operands[1].dtype):
            assert held is not None
            self._bridge((node, 1), held, "the sequence holds that")

    def _control_flow(self, node: Node) -> None:
        routes = channels(node)
        for route in routes:
            if route.entry and route.inside and (given := node.input(route.entry[1])):
                if (declared := _declared(route.inside)) and _clash(declared, given.dtype):
                    self._bridge(route.entry, declared, "the body takes that")
                if dtype := read(route.entry).dtype:
                    self.rewriter.assume_type(route.inside, with_element(route.inside.type or TensorType(None), dtype))
        for body in node.subgraphs():
            self._graph(body)
        for route in routes:
            found = [read(use).dtype for use in route.exits]
            wanted = route.inside.dtype if route.inside else DType.f16 if DType.f16 in found else None
            for use in route.exits:
                if wanted and _clash(wanted, read(use).dtype):
                    self._bridge(use, wanted, "the other values on its route are")

    def _is_computed(self, value: Value) -> bool:
        while (node := value.producer) and "rearranges" in node.op.traits and value not in self._relabelled:
            value = node.operands[0]
        if value in self._relabelled or (value.producer and value.producer.op.key in (*CASTS, "ConstantOfShape")):
            return False
        return not self.target.inference.constants.is_constant(value)

    def _bridge(self, use: Use, dtype: DType, why: str) -> None:
        node, value = use[0], read(use)
        path = node.graph.path if node.graph and node is node.graph.sink else node.path
        detail = f"'{value.name}' was {value.dtype} and becomes {dtype}, as {why}"
        self.rewriter.record("operand_type", Kind.REPAIR, path, detail)
        self.rewriter.declare(value, with_element(value.declared, value.dtype or dtype))
        copy = self.caster.feed([use], value, dtype, fold=dtype is DType.f32)
        if dtype is DType.f16:
            self._bridges.append(copy)
        self.rewriter.erase_unused([value])

    def _redeclare(self, value: Value) -> None:
        """Correct a recorded type, unless it is that of a model's output, which callers rely on."""
        actual, graph = element_type(value), value.graph
        is_interface = graph is not None and graph.parent is None and value in graph.outputs
        if actual and graph and _clash(_declared(value), actual) and not is_interface:
            detail = f"'{value.name}' was recorded as {_declared(value)} but is {actual}"
            path = value.producer.path if value.producer else graph.path
            self.rewriter.record("recorded_type", Kind.ADAPT, path, detail)
            self.rewriter.declare(value, with_element(value.declared, actual))
            self._relabelled.add(value)


def _declared(value: Value) -> DType | None:
    return element_type(Value(type=value.declared))


def _clash(one: DType | None, other: DType | None) -> bool:
    return (one is DType.f16 and other in _WIDE) or (other is DType.f16 and one in _WIDE)
