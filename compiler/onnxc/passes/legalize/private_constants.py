"""Copies small constants, for a toolchain that keeps one in the form that its first reader wants."""

from __future__ import annotations

from onnxc.ir import Tensor
from onnxc.rewrite.rewriter import Rewriter

_LARGEST = 64
"""Axes, shapes, pads and bounds are smaller. Copies of weights would grow the file."""


def unshare_constants(rewriter: Rewriter) -> None:
    """Afterwards each small constant is read once."""
    for graph in list(rewriter.model.graphs()):
        for value in list(graph.initializers):
            if isinstance(value.tensor, Tensor) and value.tensor.size <= _LARGEST and not value.is_input:
                for use in list(value.uses)[1:]:
                    rewriter.redirect([use], rewriter.add_constant(graph, value.name, value.tensor))
