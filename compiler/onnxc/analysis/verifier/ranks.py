"""Inputs that must be scalars or vectors, and are not."""

from __future__ import annotations

from collections.abc import Iterator

from onnxc.ir import Node, Value
from onnxc.schema import OpFacts
from onnxc.schema.signature import Misfit


def misranked(node: Node, facts: OpFacts) -> Iterator[tuple[int, Value, int]]:
    """Each input that holds the right elements under the wrong rank, with its slot and the rank that it needs."""
    for name, rank in facts.ranks.items():
        slot = node.op.input_index.get(name)
        if slot is None or (value := node.input(slot)) is None or value.shape is None or value.rank == rank:
            continue
        if sum(dim != 1 for dim in value.shape) <= rank:
            yield slot, value, rank


def rank_misfits(node: Node, facts: OpFacts) -> Iterator[Misfit]:
    code = "loose-rank" if "ignores_ranks" in node.op.traits else "operand-rank"
    for slot, value, rank in misranked(node, facts):
        message = f"'{node.op.inputs[slot].name}' of {node.op} must be a {'vector' if rank else 'scalar'}"
        yield Misfit(code, f"{message}, not {value.type}", "reshape it")
