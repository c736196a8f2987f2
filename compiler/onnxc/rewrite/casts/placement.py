"""Gives units their new type, and puts casts where the two types meet."""

from __future__ import annotations

from collections.abc import Iterable, Set

import numpy as np

from onnxc.analysis.dataflow import CASTS, Use
from onnxc.ir import Array, ArrayTensor, Attribute, AttrKind, DType, Node, Tensor, Value
from onnxc.rewrite.casts.units import Unit, Units, with_element
from onnxc.rewrite.rewriter import Rewriter
from onnxc.target import Target


class ConvertedTensor(Tensor):
    """Another tensor in a new type. It is converted when it is read, so that trying out a choice copies no weight."""

    __slots__ = ("source",)

    def __init__(self, source: Tensor, dtype: DType) -> None:
        super().__init__(dtype, source.shape)
        self.source = source

    def numpy(self) -> Array:
        assert self.dtype is not None
        return self.source.numpy().astype(self.dtype.numpy)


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
    """The edits that changing a float type takes."""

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

    def feed(self, uses: Iterable[Use], value: Value, dtype: DType, *, fold: bool = True) -> Value:
        """Make these uses read `value` as `dtype`, and return what they read. Unless `fold`, a constant is cast too."""
        graph, uses = value.graph, list(uses)
        assert graph is not None
        names = self.rewriter.model.value_names
        copy = Value(names.fresh(f"{value.name}_{dtype}"), with_element(value.type, dtype))
        tensor = self.target.inference.constants.stored(value)
        is_returned = any(node is graph.sink for node, _ in uses)
        if isinstance(tensor, Tensor) and fold and not is_returned:
            original = tensor.source if isinstance(tensor, ConvertedTensor) else tensor
            copy.tensor = original if original.dtype is dtype else ConvertedTensor(original, dtype)
            graph.add_initializer(copy)
        else:
            anchor = (value.producer or graph.sink).next
            self.rewriter.insert_before(anchor, [self._cast(value, copy)])
        for node, slot in uses:
            node.set_input(slot, copy)
        if is_returned:
            copy.declared = with_element(value.declared, dtype)
        if any(map(_is_interface, uses)) and not value.is_input:
            value.name, copy.name = names.fresh(f"{value.name}_{value.dtype}"), value.name
            value.declared = None
            _hand_over_description(value, copy)
        return copy

    def tidy(self, cast: Node) -> None:
        """Drop a cast that has nothing left to do, and spell out a CastLike whose model has changed its type."""
        graph, source, result = cast.graph, cast.operands[0], cast.result
        assert graph is not None
        operands = cast.operands
        if source.dtype is result.dtype:
            self.rewriter.forward(result, source, self.target)
        elif operands[-1].dtype is not result.dtype and cast.op.key == "CastLike":
            plain = self._cast(source, result)
            plain.name = cast.name
            graph.insert_before(cast, plain)
        else:
            return
        graph.erase(cast)
        self.rewriter.erase_unused(operands)

    def _cast(self, source: Value, result: Value) -> Node:
        op = self.target.select("", "Cast")
        assert op is not None and result.dtype is not None
        return Node(op, [source], {"to": Attribute(AttrKind.INT, int(result.dtype))}, [result])


def _is_interface(use: Use) -> bool:
    graph = use[0].graph
    return graph is not None and use[0] is graph.sink and graph.parent is None


def _hand_over_description(old: Value, new: Value) -> None:
    """An output's doc string and metadata go with its name."""
    assert old.graph is not None
    if (origin := old.graph.origin) is not None:
        origin.outputs = [(new if value is old else value, proto) for value, proto in origin.outputs]
