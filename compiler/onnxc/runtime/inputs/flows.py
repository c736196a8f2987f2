"""What an input's elements flow into, which shows the unusual numbers that are worth giving it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from onnxc.analysis.fold.constants import Constants
from onnxc.ir import Array, DType, Node, Tensor, Value
from onnxc.ir.dtypes import FLOATS

_LEAST_OFFSET = 8
"""Normal numbers reach a smaller offset by themselves."""


def is_tested_for_nan(value: Value) -> bool:
    """A test behind the scores of an attention is there for rows that are masked throughout, and does not count."""
    assert value.graph is not None
    varying = {*value.graph.inputs, *(result for node, _ in _reach(value.graph.inputs) for result in node.results)}

    def passes(node: Node, slot: int) -> bool:
        return "heavy" not in node.op.traits or sum(operand in varying for operand in node.operands) < 2

    return any(
        "handles_missing" in node.op.traits or ("tests_equality" in node.op.traits and node.inputs[0] is node.inputs[1])
        for node, _ in _reach([value], passes)
    )


def may_set_a_size(value: Value) -> bool:
    """If so, a large number may take any amount of memory or time."""
    return any(
        "takes_sizes" in node.op.traits and (slot or "rearranges" not in node.op.traits)
        for node, slot in _reach([value], lambda node, slot: not _is_lookup(node, slot))
    )


def floats_made_of(value: Value) -> set[DType]:
    """The float types that an integer is converted to, unless it has been hashed into a small range before."""

    def passes(node: Node, slot: int) -> bool:
        is_float = any(result.dtype in FLOATS for result in node.results)
        return not (is_float or _is_lookup(node, slot) or node.op.traits & {"hashes", "tests_equality"})

    casts = (node for node, slot in _reach([value], passes) if "converts" in node.op.traits and slot == 0)
    return {dtype for node in casts for result in node.results if (dtype := result.dtype) and dtype in FLOATS}


def offset_of(value: Value, constants: Constants) -> tuple[Array, Array] | None:
    """The mean and the deviation, where the model standardizes the input with a mean that is far from zero."""
    for node, slot in value.uses:
        is_shift = slot < 2 and "range_adds" in node.op.traits
        if is_shift and (shift := _stored(node.input(1 - slot), constants)) is not None:
            mean = shift if "subtracts" in node.op.traits else -shift
            if _LEAST_OFFSET < np.abs(mean).max(initial=0) < np.inf:
                return mean, next(_deviations(node.results[0], constants), np.ones(()))
    return None


def _deviations(centred: Value, constants: Constants) -> Iterator[Array]:
    for node, slot in centred.uses:
        if slot < 2 and (scale := _stored(node.input(1 - slot), constants)) is not None and scale.all():
            if "range_divides" in node.op.traits and slot == 0:
                yield scale
            elif "range_multiplies" in node.op.traits:
                yield 1 / scale


def _stored(value: Value | None, constants: Constants) -> Array | None:
    tensor = value and constants.stored(value)
    return tensor.numpy().astype(np.float64) if isinstance(tensor, Tensor) and tensor.dtype in FLOATS else None


def _is_lookup(node: Node, slot: int) -> bool:
    return slot == 1 and "looks_up" in node.op.traits


def _reach(
    values: Iterable[Value], passes: Callable[[Node, int], bool] = lambda node, slot: True
) -> Iterator[tuple[Node, int]]:
    """The uses of these values' elements, and of what is computed from them, into subgraphs and out again."""
    pending = list(values)
    seen = set(pending)
    for value in pending:
        for node, slot in value.uses:
            yield node, slot
            if "ignores_elements" not in node.op.traits and passes(node, slot):
                graph = node.graph
                holder = graph.parent if graph and node is graph.sink else None
                inner = [each for subgraph in node.subgraphs() for each in subgraph.inputs]
                fresh = [each for each in (*(holder or node).results, *inner) if each not in seen]
                seen.update(fresh)
                pending += fresh
