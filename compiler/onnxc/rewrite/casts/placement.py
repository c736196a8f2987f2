"""Gives units their new type, and puts casts where the two types meet."""

from __future__ import annotations

from collections.abc import Iterable, Set

import numpy as np

from onnxc.analysis.dataflow import CASTS, Use
from onnxc.ir import ArrayTensor, Attribute, AttrKind, DType, Node, Tensor, Value
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.casts.conversion import ConvertedTensor, convert
from onnxc.rewrite.casts.units import Unit, Units, with_element
from onnxc.rewrite.edits import Types
from onnxc.rewrite.rewriter import Rewriter
from onnxc.target import Target


def retype(units: Units, moving: Set[Unit], rewriter: Rewriter, target: Target) -> None:
    """Values keep their names. Each gets one cast at most, right after its definition, and so outside of loops."""
    caster = Caster(rewriter, target)
    touched: dict[Node, None] = {}
    for value in units.values:
        uses = units.typed_uses(value)
        movers = [use for use in uses if units.of_use.get(use) in moving]
        if units.stored(value) is None:
            moves = units.of_value.get(value) in moving
        else:
            moves = bool(movers) and (len(movers) == len(uses) or any(map(_is_interface, movers)))
        others = [use for use in uses if units.of_use.get(use) not in moving] if moves else movers
        if moves:
            touched |= dict.fromkeys([*value.users(), *([value.producer] if value.producer else [])])
            caster.change(value, units.new)
        if others:
            touched |= {node: None for node, _ in others}
            caster.feed(others, value, units.old if moves else units.new)
    for node in touched:
        if node.op.key in CASTS and node.op.known and node.graph is not None:
            caster.tidy(node)


class Caster:
    """The edits that changing an element type takes."""

    def __init__(self, rewriter: Rewriter, target: Target) -> None:
        self.rewriter = rewriter
        self.target = target

    def change(self, value: Value, dtype: DType) -> None:
        """Make its definition give `dtype`. Its producer's operands and its readers are the caller's concern."""
        tensor, node = self.target.inference.constants.stored(value) or value.tensor, value.producer
        if isinstance(tensor, Tensor):
            if node is None:
                value.tensor = ConvertedTensor(tensor, dtype)
            else:
                node.attrs = {"value": Attribute(AttrKind.TENSOR, ConvertedTensor(tensor, dtype))}
        elif node is not None and node.op.key == "ConstantOfShape":
            fill = node.attr("value") or ArrayTensor(np.zeros(1, np.float32))
            node.attrs = {"value": Attribute(AttrKind.TENSOR, ConvertedTensor(fill, dtype))}
        elif node is not None and (name := {"Cast": "to", "SequenceEmpty": "dtype"}.get(node.op.key)):
            node.attrs = {**node.attrs, name: Attribute(AttrKind.INT, int(dtype))}
        elif node is not None and node.op.key == "Optional" and "type" in node.attrs:
            node.attrs = {"type": Attribute(AttrKind.TYPE_PROTO, with_element(node.attr("type"), dtype))}
        value.type, value.data = with_element(value.type, dtype), None
        value.declared = with_element(value.declared, dtype)
        self.rewriter.degrade_types(Types.COARSE)

    def feed(self, uses: Iterable[Use], value: Value, dtype: DType, *, fold: bool = True) -> Value:
        """Make these uses read `value` as `dtype`, and return what they read. Unless `fold`, a constant is cast too."""
        graph, uses = value.graph, list(uses)
        assert graph is not None
        names, builder = self.rewriter.model.value_names, Builder(self.target, checked=False)
        returns = [node.graph for node, _ in uses if node.graph and node is node.graph.sink]
        copy = convert(builder, value, dtype, fold=fold and not returns)
        copy.name = names.fresh(f"{value.name}_{dtype}")
        if not builder.nodes:
            graph.add_initializer(copy)
        elif returns and returns[0] is not graph and len(uses) == 1:  # a subgraph must define what it returns
            self.rewriter.insert_before(returns[0].sink, builder.nodes)
        else:
            self.rewriter.insert_before((value.producer or graph.sink).next, builder.nodes)
        self.rewriter.redirect(uses, copy)
        if returns:
            copy.declared = with_element(value.declared, dtype)
        if any(map(_is_interface, uses)) and not value.is_input:
            value.name, copy.name = names.fresh(f"{value.name}_{value.dtype}"), value.name
            value.declared = None
            _hand_over_description(value, copy)
        return copy

    def retype_input(self, value: Value, dtype: DType) -> Node | None:
        """Give a graph's input another type. Returns the Cast through which its readers get the old one."""
        old, graph = value.dtype, value.graph
        assert old is not None and graph is not None
        uses = [use for use in value.uses if use[0] is not graph.sink]
        self.change(value, dtype)
        return self.feed(uses, value, old, fold=False).producer if uses else None

    def tidy(self, cast: Node) -> None:
        """Drop a cast that has nothing left to do, and spell out a CastLike whose second operand has changed type."""
        source, result, operands = cast.operands[0], cast.result, cast.operands
        if source.dtype is result.dtype:
            self.rewriter.forward(result, source, self.target)
            self.rewriter.erase(cast)
            self.rewriter.erase_unused(operands)
        elif result.dtype and operands[-1].dtype is not result.dtype and cast.op.key == "CastLike":
            builder = Builder(self.target, checked=False)
            plan = builder.plan([convert(builder, source, result.dtype, fold=False)])
            self.rewriter.replace(cast, plan, self.target)


def _is_interface(use: Use) -> bool:
    graph = use[0].graph
    return graph is not None and use[0] is graph.sink and graph.parent is None


def _hand_over_description(old: Value, new: Value) -> None:
    """An output's doc string and metadata go with its name."""
    assert old.graph is not None
    if (origin := old.graph.origin) is not None:
        origin.outputs = [(new if value is old else value, proto) for value, proto in origin.outputs]
