"""Tells whether a model is quantized, by whichever tool, from how its weights are stored and read."""

from __future__ import annotations

from collections.abc import Iterator

from onnxc.analysis.dataflow import reachable
from onnxc.ir import Model, Node, Tensor, Value
from onnxc.ir.dtypes import FLOATS, INTEGERS

_WIDEST_LEVEL = 16


def quantized_precision(model: Model) -> str | None:
    """As --precision names it, by the weight with the fewest bits. None if no integers stand for weights."""
    fewest = min(_bits(model), default=None)
    return None if fewest is None else "int4" if fewest <= 4 else "int8"


def _bits(model: Model) -> Iterator[int]:
    stored = [(value, value.tensor) for graph in model.graphs() for value in graph.initializers]
    stored += [(node.result, node.attr("value")) for node in model.walk() if node.op.key == "Constant"]
    for weight, tensor in stored:
        dtype = tensor.dtype if isinstance(tensor, Tensor) and len(tensor.shape) > 1 else None
        if dtype and dtype in INTEGERS and dtype.bits <= _WIDEST_LEVEL:
            readers = (node for value in reachable([weight], _moved) for node in value.users())
            yield from (min(dtype.bits, node.attr("bits", dtype.bits)) for node in readers if _scales(node))


def _moved(value: Value) -> list[Value]:
    movers = (node for node, slot in value.uses if not slot)
    return [node.result for node in movers if node.op.key == "Gather" or "keeps_levels" in node.op.traits]


def _scales(node: Node) -> bool:
    """A Cast that is only multiplied is a DequantizeLinear written out."""
    if node.op.key != "Cast":
        return "reads_levels" in node.op.traits
    is_float = node.attr("to") in FLOATS
    return is_float and {reader.op.key for reader in node.result.users()} == {"Mul"}
