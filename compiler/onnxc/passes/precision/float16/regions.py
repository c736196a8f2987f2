"""Scales down a region that would overflow on bright pixels, such as the body of a network of Convs and Relus.

Its ops pass a positive factor on, so it is applied where the region starts and to its biases, and undone where it ends.
"""

from __future__ import annotations

import math
from collections.abc import Mapping

from onnxc.analysis.dataflow import connected_groups, holds_floats
from onnxc.ir import DType, Node, Value
from onnxc.pipeline.compilation import Compilation
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.rule import Kind
from onnxc.runtime.ranges import Range

_LARGEST = 65504.0 / 2
_LEAST_PEAK = 2.0**-12
"""Beside a smaller peak, float16's subnormal numbers would be coarser than its rounding."""
_LEAST_GAIN = 4
"""The heavy ops that must be spared an overflow, to pay for the factors at the ends."""


def scale_regions(compilation: Compilation, usual: Mapping[Value, Range], bright: Mapping[Value, Range]) -> bool:
    """The factor is a power of two, so the model's float32 results stay as they are."""
    if all(seen.peak <= _LARGEST for seen in bright.values()):
        return False
    marks = compilation.apply(compilation.builtin_rules("precision/fp16/regions")).marks
    wide = {node for _, mark in marks for node in mark.nodes}  # a factor among them would hide their pattern
    nodes = (node for node in compilation.model.graph if node not in wide)
    slots = {node: found for node in nodes if (found := _scaled_slots(node, compilation))}

    def peak(node: Node) -> float:
        return bright[node.result].peak if node.result in bright else 0.0

    def neighbours(node: Node) -> list[Node | None]:
        readers = [user for user, slot in node.result.uses if slot in slots.get(user, ())]
        return [*readers, *(value.producer for slot in slots[node] if (value := node.inputs[slot]))]

    changed = False
    for region in list(connected_groups(list(slots), neighbours)):
        overflowing = [node for node in region if "heavy" in node.op.traits and peak(node) > _LARGEST]
        if len(overflowing) >= _LEAST_GAIN and (most := max(map(peak, region))) < math.inf:
            factor = 2.0 ** -math.ceil(math.log2(most / _LARGEST))
            if all(not 0 < usual[n.result].peak * factor < _LEAST_PEAK for n in region if n.result in usual):
                _scale(compilation, {node: slots[node] for node in region}, factor)
                changed = True
    return changed


def _scaled_slots(node: Node, compilation: Compilation) -> list[int]:
    """The inputs whose factor the result takes on, if all other float inputs are constants and not all of these."""
    names = compilation.registry.facts_of(node.op).homogeneous if node.op.known else ()
    if not names or len(node.results) != 1 or node.result.dtype is not DType.f32 or node.result.pinned:
        return []
    is_constant = compilation.infer().constants.is_constant
    floats = {slot: value for slot, value in enumerate(node.inputs) if value and holds_floats(value)}
    scaled = [slot for slot in floats if (param := node.op.input_param(slot)) and param.name in names]
    varying = {slot for slot, value in floats.items() if not is_constant(value)}
    return scaled if varying and varying.issubset(scaled) else []


def _scale(compilation: Compilation, region: Mapping[Node, list[int]], factor: float) -> None:
    rewriter, target = compilation.rewriter, compilation.target()
    rewriter.record("scale_region", Kind.REWRITE, next(iter(region)).path, f"by {factor:g}")
    scaled: dict[Value, Value] = {}
    for node in [node for node in compilation.model.graph if node in region]:
        build, inputs = Builder(target, checked=False), list(node.inputs)
        for slot in region[node]:
            value = inputs[slot]
            assert value is not None
            inputs[slot] = scaled.get(value) or build.op("Mul", value, factor)
        twin = Node(node.op, inputs, dict(node.attrs), [Value(type=node.result.type)], node.name)
        twin.origin, node.origin = node.origin, None
        rewriter.rename(node, "")
        rewriter.insert_before(node, [*build.nodes, twin])
        scaled[node.result] = twin.result
    for node in reversed([node for node in compilation.model.graph if node in region]):
        if node.graph is not None:  # what only the region read is gone by now
            build = Builder(target, checked=False)
            rewriter.replace(node, build.plan([build.op("Mul", scaled[node.result], 1 / factor)]), target)
