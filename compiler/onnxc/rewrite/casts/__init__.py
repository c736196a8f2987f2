"""The one mechanism that changes the types in which nodes compute, and places the casts between them."""

from __future__ import annotations

from collections.abc import Iterable

from onnxc.ir import DType, Node
from onnxc.rewrite.casts.min_cut import fewest_casts
from onnxc.rewrite.casts.placement import retype
from onnxc.rewrite.casts.units import Unit, Units
from onnxc.rewrite.rewriter import Rewriter
from onnxc.target import Target

__all__ = ["Unit", "Units", "compute_in", "fewest_casts", "retype"]


def compute_in(nodes: Iterable[Node], old: DType, new: DType, rewriter: Rewriter, target: Target) -> list[Node]:
    """Compute in `new` what these nodes compute in `old`, and return those that could be changed.

    Toward a wider type, neighbours that only copy elements go along where that saves casts.
    """
    nodes, done = list(nodes), []
    for root in dict.fromkeys(node.graph.root for node in nodes if node.graph):
        units = Units(root, old, new, target.inference.constants)
        moving = {unit for node in nodes if (unit := units.of_node.get(node)) and not unit.obstacle}
        free = {unit for unit in units if unit.only_copies and new.bits > old.bits}
        done += [node for node in nodes if units.of_node.get(node) in moving]
        retype(units, fewest_casts(units, moving, free), rewriter, target)
    return done
