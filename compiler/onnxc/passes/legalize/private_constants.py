"""Copies small constants, for a toolchain that keeps one in the form that its first reader wants."""

from __future__ import annotations

from onnxc.ir import Tensor, Value
from onnxc.rewrite.rewriter import Rewriter

_LARGEST = 64
"""Axes, shapes, pads and bounds are smaller. Copies of weights would grow the file."""


def unshare_constants(rewriter: Rewriter) -> None:
    """Afterwards each small constant is read once."""
    model = rewriter.model
    for graph in list(model.graphs()):
        for value in list(graph.initializers):
            if isinstance(value.tensor, Tensor) and value.tensor.size <= _LARGEST and not value.is_input:
                for use in list(value.uses)[1:]:
                    graph.add_initializer(copy := Value(model.value_names.fresh(value.name), tensor=value.tensor))
                    rewriter.redirect([use], copy)
