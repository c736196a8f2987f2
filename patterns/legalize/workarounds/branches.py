"""Computes both branches of an If."""

from __future__ import annotations

import math

from onnxc.extend import Builder, Declined, Graph, Node, Value, builds

_INDEXING = frozenset({"indexes_an_axis", "indexes_by_tuples"})
_CHECKING_DATA = ("ConstantOfShape", "Expand", "GRU", "LSTM", "Pad", "RNN", "Reshape", "RoiAlign", "Tile", "TopK")
"""These fail on some values of their integer operands."""


def _sizes(x: Value) -> list[int]:
    if x.shape is None or not all(isinstance(dim, int) for dim in x.shape):
        raise Declined("a branch has a tensor whose shape is not static")
    return [dim for dim in x.shape if isinstance(dim, int)]


def _may_fail(build: Builder, node: Node) -> bool:
    """A condition often guards an index or a divisor."""
    counts = [math.prod(_sizes(value)) for value in (*node.operands[:1], *node.results)]
    if not node.op.known or node.op.key in ("Loop", "Scan", "SequenceMap"):
        return True
    if node.op.key == "Reshape" and counts[0] != counts[1]:
        return True
    computed = [x for x in node.operands[1:] if x.dtype and x.dtype.is_int and not build.is_stored(x)]
    checks = node.op.key in (*_CHECKING_DATA, "Div", "Mod") or not _INDEXING.isdisjoint(node.op.traits)
    return checks and bool(computed)


@builds
def results_of(build: Builder, branch: Graph) -> list[Value]:
    """Builds a branch in place, if it can run whatever the condition is."""
    if risky := next((node for node in branch.walk() if _may_fail(build, node)), None):
        raise Declined(f"{risky.op.key} may fail in the branch that is not taken")
    return list(build.inline(branch, []))
