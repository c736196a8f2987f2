"""What can be told about a run-time tensor's elements from the few ops that made it."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from onnxc.extend import Builder, Node, Value, builds

from ..reduce.index_grids import RESHAPING

_DEPTH = 8
_NORMS = ("GroupNormalization", "InstanceNormalization", "LayerNormalization")


@builds
def has_equal_halves(build: Builder, table: Value) -> bool:
    """Whether the second half of the last axis repeats the first, as in the tables of a rotary embedding."""
    for _ in range(_DEPTH):
        if (array := build.try_data(table)) is not None:
            half = array.shape[-1] // 2 if array.ndim else 0
            return half > 0 and np.array_equal(array[..., :half], array[..., half:])
        if (node := _producer(table)) is None or not table.rank:
            return False
        if node.op.key == "Concat":
            return node.attr("axis") in (-1, table.rank - 1) and node.inputs == [node.inputs[0]] * 2
        if (source := _with_same_rows(build, node)) is None:
            return False
        table = source
    return False


def _with_same_rows(build: Builder, node: Node) -> Value | None:
    """The operand whose equal halves the node would preserve, if there is one."""
    key, first, result = node.op.key, node.operands[0], node.result
    if key == "Mul":
        wide = [value for value in node.operands if value.shape is None or set(value.shape) - {1}]
        return wide[0] if len(wide) == 1 else None
    if not (first.shape and result.shape and isinstance(first.shape[-1], int) and first.shape[-1] == result.shape[-1]):
        return None
    if key == "Gather":
        return first if node.attr("axis") % len(first.shape) < len(first.shape) - 1 else None
    if key == "Slice":
        steps = node.param("steps")
        array = None if steps is None else build.try_data(steps)
        return first if steps is None or (array is not None and (array == 1).all()) else None
    return first if key in ("Cast", "Cos", "Expand", "Reshape", "Sin", "Squeeze", "Unsqueeze") else None


def _producer(value: Value) -> Node | None:
    node = value.producer
    return node if node and node.op.known and node.operands and not node.depends_on_caller else None


@builds
def is_softmax_of_product(build: Builder, weights: Value) -> bool:
    """Whether a few light ops lead back to a Softmax, and a few more from there to a product of two activations."""

    def nearby(value: Value, keys: tuple[str, ...], depth: int = _DEPTH) -> Iterator[Node]:
        if depth and (node := _producer(value)):
            if node.op.key in keys:
                yield node
            elif "heavy" not in node.op.traits:
                yield from (found for operand in node.operands for found in nearby(operand, keys, depth - 1))

    products = (p for s in nearby(weights, ("Softmax",), 3) for p in nearby(s.operands[0], ("MatMul", "Einsum")))
    return any(not any(map(build.is_stored, product.operands)) for product in products)


@builds
def is_normalized(build: Builder, x: Value) -> bool:
    """Whether it is a norm's result, or data less its own mean, but for moves, factors and constant shifts."""
    for _ in range(_DEPTH):
        if (node := _producer(x)) is None:
            return False
        key, operands = node.op.key, node.operands
        if key in _NORMS or (key == "Sub" and _is_mean_of(operands[1], operands[0])):
            return True
        if key == "Mul":
            return any(is_normalized(build, a) and _is_statistic(build, b) for a, b in (operands, operands[::-1]))
        if key == "Div" and _is_statistic(build, operands[1]):
            x = operands[0]
        elif key == "Add" and any(map(build.is_stored, operands)):
            x = operands[build.is_stored(operands[0])]
        elif "rearranges" in node.op.traits:
            x = operands[0]
        else:
            return False
    return False


def _is_mean_of(mean: Value, x: Value) -> bool:
    while (node := _producer(mean)) and node.op.key in RESHAPING:
        mean = node.operands[0]
    return node is not None and node.op.key == "ReduceMean" and node.operands[0] is x


def _is_statistic(build: Builder, factor: Value, depth: int = 4) -> bool:
    """Whether it is a constant, a root such as a deviation, or made of those. A mask is none."""
    if build.is_stored(factor) or (node := _producer(factor)) is None:
        return build.is_stored(factor)
    is_product = depth > 0 and node.op.key in ("Div", "Mul", "Reciprocal")
    return node.op.key == "Sqrt" or (is_product and all(_is_statistic(build, v, depth - 1) for v in node.operands))


@builds
def unexpanded(build: Builder, x: Value) -> Value:
    """What an Expand of the same rank has made it from, or else itself."""
    node = _producer(x)
    return node.operands[0] if node and node.op.key == "Expand" and node.operands[0].rank == x.rank else x


@builds
def is_size(build: Builder, x: Value) -> bool:
    """Whether it is computed at run time from shapes and constants alone."""
    return build.try_data(x) is None and _is_from_shapes(x)


@builds
def is_on_device(build: Builder, x: Value) -> bool:
    return build.try_data(x) is None and not _is_from_shapes(x)


def _is_from_shapes(x: Value) -> bool:
    pending, seen = [x], {x}
    while pending:
        node = (value := pending.pop()).producer
        if node is None or node.op.key == "Constant":
            if value.is_input and value.tensor is None:
                return False
        elif "ignores_elements" not in node.op.traits:
            if value.rank not in (0, 1) or node.op.key in ("ConstantOfShape", "Expand", "Range") or not node.operands:
                return False
            pending += [operand for operand in node.operands if operand not in seen]
            seen.update(node.operands)
    return True
