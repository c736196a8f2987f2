"""Heads whose batch or length broadcasts against another operand's, for kernels that do not broadcast.

The Expand goes before the projection. There one serves queries, keys and values, and it is in no fusion's way.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any

from onnxc.extend import Builder, Declined, Node, Value, builds, shapes

from ..reduce.index_grids import producer

are_namesakes, stretches = shapes.are_namesakes, shapes.stretches


@builds
def before_projection(build: Builder, heads: Value) -> Value:
    """The tensor that the heads are made from, sample by sample. A fusion leaves it in the graph."""
    return _source(build, heads, _steps_to(build, heads))


@builds
def with_batch_of(build: Builder, heads: Value, others: Sequence[Value | None]) -> Value:
    """The heads, with their batch broadcast against those of the others that have their rank."""
    wider = [x for x in others if x and x.rank == heads.rank and _widens(_dim(x, 0), _dim(heads, 0))]
    whole = reduce(shapes.broadcast, [_dim(x, 0) for x in (heads, *wider)])
    enough = [x for x in wider if shapes.broadcast(_dim(heads, 0), _dim(x, 0)) == whole]
    for other in enough[:1] or wider:
        if _widens(_dim(other, 0), _dim(heads, 0)):
            steps = _steps_to(build, heads)
            source = _source(build, heads, steps)
            heads = _repeated(build, steps, build.op("Expand", source, _sizes(build, other, 0, build.rank(source))))
    return heads


@builds
def with_length_of(build: Builder, heads: Value, axis: int, others: Sequence[Value]) -> Value:
    """The heads, with that axis broadcast against the last but one of each of the others."""
    for other in others:
        if _widens(_dim(other, -2), length := _dim(heads, axis)):
            steps = _steps_to(build, heads)
            steps = steps if all(_takes_any_length(build, step, length) for step in steps) else []
            source = _source(build, heads, steps)
            place = (source.shape or ()).index(length) if steps else axis
            sizes = _sizes(build, other, build.rank(other) - 2, build.rank(source) - place)
            heads = _repeated(build, steps, build.op("Expand", source, sizes))
    return heads


def _dim(x: Value, axis: int) -> Any:
    if not x.shape or x.shape[axis] is None:
        raise Declined(f"the shape of '{x.name}' is not known")
    return x.shape[axis]


def _widens(size: Any, own: Any) -> bool:
    return bool(shapes.broadcast(own, size) != own)


def _sizes(build: Builder, x: Value, axis: int, count: int) -> Value:
    """A dim of `x`, and then ones."""
    size, ones = _dim(x, axis), [1] * (count - 1)
    if list((x.shape or ())[axis : axis + count]) == [size, *ones]:
        return build.op("Shape", _first_of_its_shape(x), start=axis or None, end=axis + count)
    if size in (dims := (source := before_projection(build, x)).shape or ()):
        x, axis = source, dims.index(size)
    first = build.op("Shape", x, start=axis or None, end=axis + 1)
    return build.op("Concat", first, ones, axis=0) if ones else first


def _first_of_its_shape(x: Value) -> Value:
    """The earliest value on the way to `x` with its shape. Taking the Shape of a later one would bar its fusion."""
    while (node := producer(x)) and (earlier := next((y for y in node.operands if y.shape == x.shape), None)):
        x = earlier
    return x


def _steps_to(build: Builder, value: Value) -> list[Node]:
    """The nodes before the value that work for any batch, as far back as the nearest product."""
    steps: list[Node] = []
    while (node := producer(value)) and _takes_any_batch(build, node):
        steps.insert(0, node)
        if node.op.key == "MatMul":
            break
        value = _data_of(build, node)
    return steps


def _source(build: Builder, heads: Value, steps: Sequence[Node]) -> Value:
    return _data_of(build, steps[0]) if steps else heads


def _repeated(build: Builder, steps: Sequence[Node], x: Value) -> Value:
    for step in steps:
        data, params = _data_of(build, step), {"perm": step.attr("perm")} if step.op.key == "Transpose" else {}
        x = build.op(step.op.key, *(x if value is data else value for value in step.operands), **params)
    return x


def _data_of(build: Builder, node: Node) -> Value:
    return min(node.operands, key=build.is_stored)


def _takes_any_batch(build: Builder, node: Node) -> bool:
    data = _data_of(build, node)
    others = [value for value in node.operands if value is not data]
    if (data.rank or 0) < 2 or not all(map(build.is_stored, others)):
        return False
    match node.op.key, others:
        case "Transpose", []:
            return bool(node.attr("perm", [-1])[0] == 0)
        case "Reshape", [target]:
            return not node.attr("allowzero") and build.data(target)[:1].tolist() == [0]
        case "Add" | "Mul" | "Div", [other]:
            return build.rank(other) < build.rank(data) and data.shape == node.result.shape
        case "MatMul", [weights]:
            return data is node.operands[0] and weights.rank == 2
    return False


def _takes_any_length(build: Builder, node: Node, length: Any) -> bool:
    before, after = _data_of(build, node).shape or (), node.result.shape or ()
    is_kept = before.count(length) == after.count(length) == 1
    return is_kept and (node.op.key != "Reshape" or before[1:2] == after[1:2] == (length,))
