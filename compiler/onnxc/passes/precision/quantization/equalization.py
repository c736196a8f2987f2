"""Evens out the channels between convolutions, by moving factors from one's weights into the next's. It is exact."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from onnxc.analysis.dataflow import reachable
from onnxc.ir import Array, Node, Value
from onnxc.passes.precision.quantization.calibration import Calibration
from onnxc.passes.precision.quantization.layers import Action, Layer, Site
from onnxc.passes.precision.quantization.ranges import static_factors
from onnxc.rewrite.rewriter import Rewriter
from onnxc.rewrite.rule import Kind
from onnxc.schema import Registry
from onnxc.serde.spill import spilled


@dataclass
class Stream:
    """Values whose channels can all be scaled together, since only convolutions give them and read them."""

    values: list[Value]
    sources: list[Layer]
    readers: list[Layer]


def find_streams(sites: Sequence[Site], registry: Registry) -> Iterator[Stream]:
    """In the graph's order."""
    layers = {site.first.node: site.first for site in sites if site.does(Action.CONVOLVES) and len(site.layers) == 1}

    def scaled_with(node: Node | None) -> list[Value]:
        """If the node passes factors on: its inputs that must have them, and its result."""
        if node is None or "keeps_channels" not in node.op.traits or len(node.results) != 1:
            return []
        names = registry.facts_of(node.op).homogeneous
        values = [v for slot, v in enumerate(node.inputs) if v and (p := node.op.input_param(slot)) and p.name in names]
        kinds = {(value.rank, value.shape[1:2]) if value.shape else value for value in (*values, node.result)}
        return [*values, node.result] if values and len(kinds) == 1 else []

    def neighbours(value: Value) -> list[Value]:
        return [
            other for node in (value.producer, *value.users()) if value in (tied := scaled_with(node)) for other in tied
        ]

    seen: set[Value] = set()
    for start in (node.result for node in layers if node.result not in seen):
        seen.update(values := list(reachable([start], neighbours)))
        givers = [value.producer for value in values if not scaled_with(value.producer)]
        takers = [(node, slot) for value in values for node, slot in value.uses if value not in scaled_with(node)]
        is_closed = all(node in layers for node in givers) and all(node in layers and not slot for node, slot in takers)
        if is_closed and takers and not any(value.pinned for value in values):
            yield Stream(values, [layers[node] for node in givers if node], [layers[node] for node, _ in takers])


def equalize(streams: Sequence[Stream], calibration: Calibration, rewriter: Rewriter) -> bool:
    """Whether anything changed. Later streams go first, so that a weight shows how much its input matters."""
    changed: dict[Layer, None] = {}
    for stream in reversed(streams):
        extents = [calibration.extents[value] for value in stream.values if value in calibration.extents]
        if not (extents and all(extent.is_informative for extent in extents)):
            continue
        gains = np.sqrt(sum(np.square(channel_gains(layer)) for layer in stream.readers))
        if np.isfinite(gains).all() and (factors := static_factors(extents, gains)) is not None:
            for layer in stream.sources:
                _scale(layer, 1 / factors.reshape(layer.groups, 1, -1))
                layer.bias = None if layer.bias is None else layer.bias / factors
            for layer in stream.readers:
                _scale(layer, layer.by_term(factors)[..., None])
            changed |= dict.fromkeys((*stream.sources, *stream.readers))
    for layer in changed:
        node, root = layer.node, rewriter.model.graph
        old = node.operands[1:]
        tensors = [tensor for tensor in (layer.weight, None if layer.bias is None else spilled(layer.bias)) if tensor]
        for slot, (value, tensor) in enumerate(zip(old, tensors), 1):
            rewriter.redirect([(node, slot)], rewriter.add_constant(root, value.name, tensor))
        rewriter.erase_unused(old)
        rewriter.record("equalize_channels", Kind.REWRITE, node.path)
    return bool(changed)


def channel_gains(layer: Layer) -> Array:
    """How strongly each input channel reaches the result, relative to the others."""
    power = np.square(layer.matrices().astype(np.float64)).sum(2)
    by_channel = power.reshape(layer.groups, -1, layer.shape[1]).sum(1).ravel()
    return np.asarray(np.sqrt(by_channel / (by_channel.mean() or 1)))


def _scale(layer: Layer, factors: Array) -> None:
    layer.weight = spilled(np.ascontiguousarray(layer.in_own_layout(layer.matrices() * factors)))
