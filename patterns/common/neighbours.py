"""What surrounds a value in its graph. Some toolchains fail on a node only in certain company."""

from __future__ import annotations

from onnxc.extend import Builder, Graph, Value, builds

from .node_facts import is_output

_PASSING_ON = frozenset(
    {"Add", "Cast", "Concat", "Expand", "Identity", "Reshape", "Slice", "Squeeze", "Tile", "Transpose", "Unsqueeze"}
)


@builds
def is_input(build: Builder, x: Value) -> bool:
    return x.is_input


@builds
def is_given_elsewhere(build: Builder, x: Value, copy: Value) -> bool:
    """Whether it is an output of the model, or another Identity than the one that gives `copy` makes it one."""
    copies = (user.result for user in x.users() if user.op.key == "Identity")
    return any(is_output(build, value) for value in (x, *copies) if value is not copy)


@builds
def comes_from_sizes(build: Builder, x: Value) -> bool:
    """Whether it is computed from shapes and constants, and from the elements of no input."""
    pending, seen = [x], {x}
    while pending:
        if (node := (value := pending.pop()).producer) is None or node.op.key in ("If", "Loop", "Scan"):
            if not build.is_stored(value):
                return False
        elif "ignores_elements" not in node.op.traits:
            pending += [operand for operand in node.operands if operand not in seen]
            seen.update(node.operands)
    return True


@builds
def follows_a_product(build: Builder, x: Value) -> bool:
    """Whether a convolution or a matrix product comes anywhere before it."""
    pending, seen = [x], {x}
    while pending:
        if (node := pending.pop().producer) is not None:
            if "sums_products" in node.op.traits:
                return True
            pending += [operand for operand in node.operands if operand not in seen]
            seen.update(node.operands)
    return False


@builds
def ends_in_softmax(build: Builder, x: Value) -> bool:
    """Whether it is read, and only moved and added to until it reaches a Softmax."""
    pending, seen = [x], {x}
    while pending:
        value = pending.pop()
        if not value.uses:
            return False
        for user, slot in value.uses:
            if user.op.key == "Softmax" or (user.op.key, slot) == ("Attention", 3):
                continue
            if user.op.key not in _PASSING_ON and user.op.key != "Where":
                return False
            pending += [result for result in user.results if result not in seen]
            seen.update(user.results)
    return True


@builds
def is_legal(build: Builder, *results: Value) -> bool:
    """Whether the target takes the nodes that give these values."""
    return all(result.producer is None or build.is_legal(result.producer) for result in results)


@builds
def is_read_by(build: Builder, x: Value, ops: list[str]) -> bool:
    """Whether it is the first operand of one of these ops."""
    return any(slot == 0 and user.op.key in ops for user, slot in x.uses)


@builds
def is_read_beside(build: Builder, weight: Value, op: str) -> bool:
    """Whether a node that reads it, or its transpose, has its first operand from this op."""
    firsts = (user.operands[0].producer for user, slot in weight.uses if slot)
    swapped = (user.result for user in weight.users() if user.op.key == "Transpose")
    return any(node and node.op.key == op for node in firsts) or any(is_read_beside(build, x, op) for x in swapped)


@builds
def is_read_in_float(build: Builder, x: Value) -> bool:
    """Whether it reaches a layer whose weight is not dequantized, through ops that only move or select elements."""
    pending, seen = [x], {x}
    while pending:
        for user in pending.pop().users():
            if "sums_products" in user.op.traits and not any(map(_is_dequantized, user.operands[1:2])):
                return True
            if "keeps_levels" in user.op.traits and user.result not in seen:
                seen.add(user.result)
                pending.append(user.result)
    return False


def _is_dequantized(weight: Value) -> bool:
    node = weight.producer
    return node is not None and (
        node.op.key == "DequantizeLinear" or (node.op.key == "Transpose" and _is_dequantized(node.operands[0]))
    )


@builds
def is_read_only_by(build: Builder, x: Value, op: str) -> bool:
    return all(user.op.key == op for user, _ in x.uses)


@builds
def reads_only_constants(build: Builder, result: Value) -> bool:
    """Whether each operand of the node that gives it is stored in the model."""
    return result.producer is not None and all(map(build.is_stored, result.producer.operands))


@builds
def holds_only(build: Builder, graph: Graph, ops: list[str]) -> bool:
    return all(node.op.key in ops for node in graph.walk())


@builds
def is_in_subgraph(build: Builder, x: Value) -> bool:
    return x.graph is not None and x.graph.parent is not None


@builds
def keeps_type_to_an_output(build: Builder, x: Value, stops: list[str]) -> bool:
    """Whether an output of the model comes from it through values of its own type, and through none of the `stops`."""
    pending, seen = [x], {x}
    while pending:
        value = pending.pop()
        if is_output(build, value):
            return True
        later = {y for user, _ in value.uses if user.op.key not in stops for y in user.results if y.dtype is x.dtype}
        pending += later - seen
        seen |= later
    return False
