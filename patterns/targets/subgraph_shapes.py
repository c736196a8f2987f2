"""What is known of the shapes that the subgraphs of If and Loop give."""

from __future__ import annotations

from collections.abc import Sequence

from onnxc.extend import Builder, Dim, Graph, Value, builds, shapes


def differ_in_rank(one: Graph, other: Graph) -> bool:
    ranks = ((a.rank, b.rank) for a, b in zip(one.outputs, other.outputs))
    return any(None not in pair and pair[0] != pair[1] for pair in ranks)


@builds
def reshapes_its_state(build: Builder, body: Graph, initial: Sequence[Value]) -> bool:
    """Whether a Loop is shown to change the shape of a value that it carries."""
    carried = zip(initial, body.inputs[2:], body.outputs[1:])
    return any(_changes(first, new) or _changes(old, new) or _appends(old, new) for first, old, new in carried)


def _changes(old: Value, new: Value) -> bool:
    if old.shape is None or new.shape is None:
        return False
    return old.rank != new.rank or any(map(_differ, old.shape, new.shape))


def _differ(one: Dim, other: Dim) -> bool:
    return one is not None and other is not None and shapes.differ(one, other)


def _appends(old: Value, new: Value) -> bool:
    """Whether `new` is a Concat of `old` and more. Shapes alone cannot show growth, as the added size might be 0."""
    node = new.producer
    while node and node.op.key == "Identity":
        node = node.operands[0].producer
    return bool(node and node.op.key == "Concat" and old in node.operands and old.shape != new.shape)
