"""Keeps a wrong name for a dim out of the file.

onnxruntime gives one buffer to two tensors whose dims have the same names. So an output that is called `height` and is
twice that does no harm only until a rewrite moves the name to a tensor within the graph.
"""

from __future__ import annotations

from collections.abc import Iterator

from onnxc.analysis.shapes.inference import Inference
from onnxc.analysis.shapes.lattice import dims_of
from onnxc.analysis.shapes.namesakes import as_named
from onnxc.analysis.verifier.problems import path_of
from onnxc.ir import Dim, Expr, Graph, TensorType, Value
from onnxc.pipeline.compilation import Compilation
from onnxc.rewrite.edits import Types


def restate_dim_names(compilation: Compilation) -> None:
    graph, rewriter = compilation.model.graph, compilation.rewriter
    if not compilation.infer().equals_nominal and any(_restated(graph)):
        # What infer-shapes has recorded is right by this standard, and stays.
        Inference(compilation.model, compilation.registry, nominal=True).run()
        rewriter.degrade_types(Types.STALE)
    for value, type_ in list(_restated(graph)):
        if value in graph.outputs:
            message = f"recorded_type: '{value.name}' was recorded as {value.declared}, and is now {type_}"
            compilation.note("repaired", message, path_of(value))
        rewriter.record_type(value, type_)


def _restated(graph: Graph) -> Iterator[tuple[Value, TensorType]]:
    """A name means an input's dim, or else the first size that it is recorded for."""
    given = {dim for value in graph.inputs for dim in dims_of(value.declared) if isinstance(dim, Expr)}
    meanings: dict[Dim, Dim] = {dim: dim for dim in given}
    symbols = frozenset[str]().union(*(dim.symbols for dim in given))
    inner = (value for each in graph.graphs() for value in each.values())
    for value in dict.fromkeys([*graph.outputs, *inner]):
        declared, found = value.declared, value.shape
        if not isinstance(declared, TensorType) or not declared.shape or len(declared.shape) != value.rank:
            continue
        if found is None or (value.is_input and value.graph is graph):
            continue
        is_end = all(user is graph.sink for user in value.users()) and value.is_output
        dims = []
        for name, size in zip(declared.shape, map(as_named, found)):
            is_right = not isinstance(name, Expr) or meanings.setdefault(name, size) == size
            is_known = _is_written_in(size, symbols)
            # A runtime never shares the buffer of an output, so there the author's word gives way only to a formula.
            dims.append(
                name if is_right or (is_end and not (is_known and name in given)) else size if is_known else None
            )
        if tuple(dims) != declared.shape:
            yield value, TensorType(declared.dtype, tuple(dims))


def _is_written_in(size: Dim, symbols: frozenset[str]) -> bool:
    return isinstance(size, int) or (size is not None and size.is_resolved and size.symbols <= symbols)
