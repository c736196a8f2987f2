"""The last steps of fit-target: copies that some toolchains need, and that any clean-up would take out again."""

from __future__ import annotations

from itertools import pairwise

from onnxc.ir import Tensor
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.rewriter import Rewriter
from onnxc.target import Target

_LARGEST = 64
"""Axes, shapes, pads and bounds are smaller. Copies of weights would grow the file."""


def unshare_constants(rewriter: Rewriter) -> None:
    """For a toolchain that keeps a constant in the form that its first reader wants."""
    for graph in list(rewriter.model.graphs()):
        for value in list(graph.initializers):
            if isinstance(value.tensor, Tensor) and value.tensor.size <= _LARGEST and not value.is_input:
                for use in list(value.uses)[1:]:
                    rewriter.redirect([use], rewriter.add_constant(graph, value.name, value.tensor))


def unshare_outputs(rewriter: Rewriter, target: Target) -> None:
    """For a toolchain that fuses a node with its reader, and so loses the output between them.

    The output gets a Reshape that changes nothing, since toolchains see through an Identity.
    """
    for node, following in pairwise(list(rewriter.model.graph)):
        for value in node.results:
            if value.is_output and len(value.users()) > 1 and value.shape and value.dtype and value.dtype.is_float:
                builder = Builder(target, checked=False)
                copy = builder.op("Reshape", value, [dim if isinstance(dim, int) else 0 for dim in value.shape])
                if all(map(target.is_legal, builder.nodes)):
                    rewriter.insert_before(following, builder.nodes)
                    rewriter.hand_over(value, copy)
                else:
                    builder.plan([copy]).discard()


def copy_outputs(rewriter: Rewriter, target: Target) -> None:
    """For a converter that moves channels to the last axis, and moves them back only for an op that reads them.

    Where other nodes read the output too, it sees through the Identity, but not through a product with 1.
    """
    graph = rewriter.model.graph
    for value in dict.fromkeys(graph.outputs):
        if value.producer and value.producer.op.key != "Identity" and value.rank not in (0, 1, 2):
            builder, is_read_on = Builder(target, checked=False), any(user is not graph.sink for user in value.users())
            is_scaled = is_read_on and value.dtype and value.dtype.is_float
            copy = builder.op("Identity", builder.op("Mul", value, 1.0) if is_scaled else value)
            if all(map(target.is_legal, builder.nodes)):
                rewriter.give_instead(value, copy, builder.nodes, value.type)
