"""Finds the dims that an input declares as free, while the graph works for one size of them only."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from onnxc.analysis.shapes.inference import Inference
from onnxc.analysis.shapes.lattice import map_dims
from onnxc.analysis.shapes.namesakes import rejoin
from onnxc.ir import Diagnostic, Graph
from onnxc.ir.dims import Size, substitute, symbol
from onnxc.pipeline.compilation import Compilation
from onnxc.rewrite.edits import Types


def baked_sizes(compilation: Compilation, names: Mapping[str, Size], batches: Collection[str]) -> dict[str, int]:
    """A batch that fits a size of 1 and none of the next few is baked in too, though no equation shows it.

    `names` has the size that is wanted for each.
    """
    graph, found = compilation.model.graph, dict[str, int]()
    if not names:
        return found
    Inference(compilation.model, compilation.registry, nominal=True).run()
    compilation.rewriter.degrade_types(Types.STALE)
    for one, other in _equations(graph):
        for name in names:
            if (size := _root(one - other, name)) is not None:
                found.setdefault(name, size)
    for name in batches:
        sizes = [size for size in dict.fromkeys((2, 3, 4, names[name])) if isinstance(size, int)]
        if name not in found and all(problems_at(compilation, {name: size}) for size in sizes):
            found[name] = 1
    return {name: size for name, size in found.items() if not problems_at(compilation, found)}


def problems_at(compilation: Compilation, sizes: Mapping[str, int]) -> list[Diagnostic]:
    """The nodes that cannot run when the inputs' dims have these sizes."""
    inputs, rewriter = compilation.model.graph.inputs, compilation.rewriter
    rejoin(inputs)
    types = [value.type for value in inputs]
    for value in inputs:
        rewriter.assume_type(value, map_dims(value.type, lambda dim: dim and substitute(dim, sizes)))
    inference = Inference(compilation.model, compilation.registry)
    inference.run()
    for value, type_ in zip(inputs, types):
        rewriter.assume_type(value, type_)
    rewriter.degrade_types(Types.STALE)
    return inference.problems


def _equations(graph: Graph) -> Iterator[tuple[Size, Size]]:
    """A Reshape keeps the number of elements. The names that an output declares prove nothing."""
    for node in graph:
        if node.op.key == "Reshape":
            source: Any = node.operands[0].shape
            result: Any = node.result.shape
            if source is not None and result is not None and None not in (*source, *result):
                yield math.prod(source), math.prod(result)


def _root(gap: Size, name: str) -> int | None:
    """The positive size for which a gap of the form `factor * (name - size)` is 0."""
    if isinstance(gap, int) or name not in gap.symbols or any(atom.args for atoms, _ in gap.terms for atom in atoms):
        return None
    rest = substitute(gap, {name: 0})
    factor = substitute(gap, {name: 1}) - rest
    size = -rest // factor if factor != 0 else 0
    return size if isinstance(size, int) and size > 0 and factor * (symbol(name) - size) == gap else None
