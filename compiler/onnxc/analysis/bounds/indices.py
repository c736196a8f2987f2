"""Bounds that follow from how a value is read: an index is within its table, or the run fails."""

from __future__ import annotations

import operator
from collections.abc import Iterator

from onnxc.analysis.bounds.analysis import BoundsAnalysis
from onnxc.analysis.bounds.arithmetic import at_corners
from onnxc.analysis.bounds.intervals import Bounds, of_type
from onnxc.analysis.bounds.transfer import of_size
from onnxc.ir import Graph, Node, Value


def index_bounds(root: Graph, analysis: BoundsAnalysis) -> dict[Value, Bounds]:
    """For each index, and for each integer whose elements all become indices."""
    found: dict[Value, Bounds] = {}
    for node in reversed(list(root.walk())):
        for value, bounds in (*_of_indices(node), *_of_operands(node, found, analysis)):
            if value.graph is node.graph:  # a subgraph may never run
                found[value] = found.get(value, of_type(value.dtype)) & bounds
    return found


def _of_indices(node: Node) -> Iterator[tuple[Value, Bounds]]:
    traits = node.op.traits
    if traits.isdisjoint({"indexes_an_axis", "indexes_by_tuples"}) or not (dims := node.operands[0].shape) or 0 in dims:
        return
    indexed = [dims[node.attr("axis") % len(dims)]] if "indexes_an_axis" in traits else dims
    size = max(of_size(dim).high for dim in indexed)
    yield node.operands[1], Bounds.between(-size, size - 1)


def _of_operands(node: Node, found: dict[Value, Bounds], analysis: BoundsAnalysis) -> Iterator[tuple[Value, Bounds]]:
    if len(node.results) != 1 or (bounds := found.get(result := node.result)) is None:
        return
    traits, operands = node.op.traits, node.operands
    has_elements = result.shape is not None and all(isinstance(dim, int) and dim for dim in result.shape)
    if "concatenates" in traits:
        yield from ((part, bounds) for part in operands)
    elif "keeps_each_element" in traits or ("repeats_elements" in traits and has_elements) or _widens(node):
        yield operands[0], bounds
    elif node.op.key == "Add":
        for value, other in (operands, operands[::-1]):
            # The difference is the one solution even if the sum wraps, provided that the type holds it.
            difference = at_corners(operator.sub, bounds, analysis.of(other))
            if (has_elements or other.shape in ((), (1,))) and _is_in(difference, value):
                yield value, difference


def _widens(node: Node) -> bool:
    source = node.operands[0].dtype if "converts" in node.op.traits else None
    return source is not None and source.is_int and _is_in(of_type(source), node.result)


def _is_in(bounds: Bounds, value: Value) -> bool:
    """Whether the value's type holds all those numbers."""
    return value.dtype is not None and bounds.is_within(*value.dtype.whole_numbers)
