"""Gives a Squeeze its axes, where dropping a free dim that comes to 1 would stop the model."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import combinations
from typing import Any

from onnxc.analysis.shapes.inference import Inference
from onnxc.ir import Node, TensorType
from onnxc.ir.dims import differ
from onnxc.pipeline.compilation import Compilation
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.edits import Types
from onnxc.rewrite.rule import Kind

_MOST_FREE = 2
"""Each subset of the free dims costs a run of inference."""


def state_axes(compilation: Compilation) -> bool:
    """A detector that squeezes its boxes fails when it finds just one. Returns whether anything has changed."""
    rewriter, before = compilation.rewriter, len(compilation.rewriter.changes)
    for node in [node for node in compilation.model.graph if _squeezes_all(node)]:
        compilation.infer()
        shape: Any = node.operands[0].shape or ()
        units = [axis for axis, dim in enumerate(shape) if dim == 1]
        free = [axis for axis, dim in enumerate(shape) if dim != 1 and not differ(dim, 1)]
        if not 0 < len(free) <= _MOST_FREE:
            continue
        dropped = (chosen for count in range(len(free)) for chosen in combinations(free, count + 1))
        fails = partial(_fails, compilation, node, shape)
        if all(fails([*units, *chosen]) for chosen in dropped) and not fails(units):
            target, x = compilation.target(), node.operands[0]
            build = Builder(target)
            result = build.op("Squeeze", x, axes=units) if units else build.op("Identity", x)
            detail = f"'{x.name}' keeps axes {free} at a size of 1, where the model would fail"
            rewriter.record("squeeze_axes", Kind.REPAIR, node.path, detail)
            rewriter.replace(node, build.plan([result]), target, retype=True)
            rewriter.degrade_types(Types.STALE)
    return len(rewriter.changes) > before


def _squeezes_all(node: Node) -> bool:
    return (
        node.op.key == "Squeeze" and node.op.known and len(node.operands) == len(node.results) == 1 and not node.attrs
    )


def _fails(compilation: Compilation, node: Node, shape: Any, axes: Sequence[int]) -> bool:
    """Whether some node cannot run if the Squeeze drops just these axes."""
    left = TensorType(node.operands[0].dtype, tuple(dim for axis, dim in enumerate(shape) if axis not in axes))
    inference = Inference(compilation.model, compilation.registry, {node.result: left})
    inference.run()
    compilation.rewriter.degrade_types(Types.STALE)
    return bool(inference.problems)
