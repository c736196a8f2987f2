"""Scales a residual stream down until float16 holds it. Only norms read the stream, and they undo any scale."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping

from onnxc.analysis.dataflow import connected_groups
from onnxc.ir import DType, Graph, Node, Value
from onnxc.passes.precision.float16.hazards import STREAM_HEADROOM, STREAM_LAYERS
from onnxc.pipeline.compilation import Compilation
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.rule import Kind
from onnxc.runtime.ranges import Range

_LARGEST = 65504.0
_LEAST_FACTOR = 2.0**-10
"""Below it, ordinary weights would lose their digits."""


def scale_streams(compilation: Compilation, measured: Mapping[Value, Range]) -> bool:
    """The factor is a power of two, so the model's float32 results stay as they are."""
    root, changed = compilation.model.graph, False
    for stream in list(_streams(root)):
        peak = max((measured[node.result].peak for node in stream if node.result in measured), default=0.0)
        if len(stream) >= STREAM_LAYERS and 1 < (excess := peak * STREAM_HEADROOM / _LARGEST) <= 1 / _LEAST_FACTOR:
            _Scaling(compilation, 2.0 ** -math.ceil(math.log2(excess))).apply(stream)
            changed = True
    return changed


def _streams(root: Graph) -> Iterator[list[Node]]:
    """The largest groups of linked Adds that nothing but norms reads."""
    adds = [node for node in root if _is(node, "Add") and node.result.dtype is DType.f32]
    for stream in connected_groups(adds[::-1], lambda add: (*(v.producer for v in add.operands), *add.result.users())):
        members = set(stream)
        uses = (use for node in stream for use in node.result.uses)
        if all(user in members or _ignores_scale(user, slot) for user, slot in uses):
            yield stream


def _is(node: Node | None, *keys: str) -> bool:
    return node is not None and node.op.known and node.op.key in keys


def _ignores_scale(user: Node, slot: int) -> bool:
    is_norm = "ignores_scale" in user.op.traits and slot == 0 and len(user.results) == 1
    return is_norm or "ignores_elements" in user.op.traits


class _Scaling:
    def __init__(self, compilation: Compilation, factor: float) -> None:
        self.rewriter = compilation.rewriter
        self.target = compilation.target()
        self.factor = factor

    def apply(self, stream: list[Node]) -> None:
        members = set(stream)
        self.rewriter.record("scale_stream", Kind.REWRITE, stream[0].path, f"by {self.factor:g}")
        readers = dict.fromkeys(user for node in stream for user in node.result.users() if user not in members)
        for node in stream:
            for slot, term in enumerate(node.operands):
                if term.producer not in members:
                    self._scale(*(self._weight_behind(term) or (node, slot)))
        for norm in readers:
            if "ignores_scale" in norm.op.traits:
                build = Builder(self.target)
                attrs = {name: norm.attr(name) for name in norm.attrs} | {
                    "epsilon": norm.attr("epsilon") * self.factor**2
                }
                self.rewriter.replace(norm, build.plan([build.op(norm.op.key, *norm.inputs, **attrs)]), self.target)

    def _weight_behind(self, value: Value) -> tuple[Node, int] | None:
        """The earliest constant that the value is proportional to, so that what lies between shrinks too."""
        node = value.producer
        if node is None or len(value.uses) != 1 or not _is(node, "MatMul", "Mul", "Relu"):
            return None
        earlier = (self._weight_behind(operand) for operand in node.operands)
        own = ((node, slot) for slot, v in enumerate(node.operands) if self._is_stored(v) and len(v.uses) == 1)
        return next(filter(None, earlier), None) or next(own, None)

    def _is_stored(self, value: Value) -> bool:
        return self.target.inference.constants.stored(value) is not None

    def _scale(self, node: Node, slot: int) -> None:
        """Folding takes the factor into a constant that has no other reader."""
        build = Builder(self.target)
        scaled = build.op("Mul", node.operands[slot], self.factor)
        self.rewriter.insert_before(node, build.nodes)
        self.rewriter.redirect([(node, slot)], scaled)
