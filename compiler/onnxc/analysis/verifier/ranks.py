"""Inputs and attributes that must be scalars or vectors, and are not."""

from __future__ import annotations

from collections.abc import Iterator

from onnxc.ir import Node, Tensor, Value
from onnxc.schema import OpFacts
from onnxc.schema.signature import Misfit


def misranked(node: Node, facts: OpFacts) -> Iterator[tuple[int, Value, int]]:
    """Each input that holds the right elements under the wrong rank, with its slot and the rank that it needs.

    A schema's prose may leave out a higher rank that the op takes, so it counts against scalars only.
    """
    for slot, (param, value) in enumerate(zip(node.op.inputs, node.inputs)):
        if value is None or (shape := value.shape) is None:
            continue
        if (rank := facts.ranks.get(param.name)) is not None:
            if len(shape) != rank and sum(dim != 1 for dim in shape) <= rank:
                yield slot, value, rank
        elif param.is_vector and not shape and "pointwise" not in node.op.traits:
            yield slot, value, 1


def misranked_attributes(node: Node) -> Iterator[tuple[str, Tensor]]:
    """In onnx's schemas, every tensor attribute is a vector, but for the one that is the node's result."""
    if node.op.schema is not None and node.op.key != "Constant":
        for name, (_, tensor, _) in node.attrs.items():
            if isinstance(tensor, Tensor) and tensor.size == 1 and len(tensor.shape) != 1:
                yield name, tensor


def rank_misfits(node: Node, facts: OpFacts) -> Iterator[Misfit]:
    code = "loose-rank" if "ignores_ranks" in node.op.traits else "operand-rank"
    for slot, value, rank in misranked(node, facts):
        message = f"'{node.op.inputs[slot].name}' of {node.op} must be a {'vector' if rank else 'scalar'}"
        yield Misfit(code, f"{message}, not {value.type}", "reshape it")
    for name, tensor in misranked_attributes(node):
        yield Misfit("operand-rank", f"'{name}' of {node.op} must be a vector, not {tensor.type}", "reshape it")
