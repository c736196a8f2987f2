"""Keeps a wrong name for a dim out of the file.

onnxruntime gives one buffer to two tensors whose dims have the same names. So an output that is called `height` and is
twice that does no harm only until a rewrite moves the name to a tensor within the graph. Two inputs
whose `batch` differs run only while the larger tensor never gets the smaller one's buffer.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator

from onnxc.analysis.shapes.inference import Inference
from onnxc.analysis.shapes.lattice import dims_of
from onnxc.analysis.shapes.namesakes import are_apart, as_named
from onnxc.analysis.verifier.problems import path_of
from onnxc.ir import Dim, Expr, Graph, TensorType, Value
from onnxc.ir.dims import symbol
from onnxc.ir.model import Names
from onnxc.pipeline.compilation import Compilation
from onnxc.rewrite.edits import Types


def restate_dim_names(compilation: Compilation) -> None:
    graph, rewriter = compilation.model.graph, compilation.rewriter
    inference = compilation.infer()
    apart = _set_apart(graph) if are_apart(graph.inputs) else {}
    if not inference.equals_nominal and any(_restated(graph)):
        # Infer as infer-shapes does, taking equal names for equal sizes, so that what it recorded stays.
        Inference(compilation.model, compilation.registry, nominal=True).run()
        rewriter.degrade_types(Types.STALE)
    for value, type_ in list(_restated(graph)):
        if value in graph.outputs:
            message = f"recorded_type: '{value.name}' was recorded as {value.declared}, and is now {type_}"
            compilation.note("repaired", message, path_of(value))
        rewriter.record_type(value, type_)
    for value, type_ in apart.items():
        rewriter.record_type(value, type_)


def _set_apart(graph: Graph) -> dict[Value, TensorType]:
    """Where shapes have the same dim names but are not proved equal, all but the commonest get fresh names.

    Those computed from them get the inputs' names again, which a runtime's fusions go by.
    """
    given = _given(graph)
    names, own = Names(map(str, given)), dict[Dim, Dim]()
    apart: dict[Value, TensorType] = {}
    for group in _alike(graph):
        ((usual, _),) = Counter(value.shape for value in group).most_common(1)
        for value in (value for value in group if value.shape != usual):
            dims: list[Dim] = []
            for size, other in zip(value.shape or (), usual or ()):
                if size != other and size not in own:
                    own[size] = symbol(names.fresh(str(as_named(size))))
                dims.append(_as_given(size, given) if size == other else own[size])
            apart[value] = TensorType(value.dtype, tuple(dims))
    for result in [result for value in apart for user in value.users() for result in user.results]:
        if result.dtype and result.shape is not None and not result.is_output and isinstance(result.type, TensorType):
            apart.setdefault(result, TensorType(result.dtype, tuple(_as_given(size, given) for size in result.shape)))
    return apart


def _alike(graph: Graph) -> Iterable[list[Value]]:
    """The tensors that may get one buffer."""
    groups: dict[Hashable, list[Value]] = {}
    for node in graph.walk():
        for value in node.results:
            if value.dtype and value.shape and not value.is_output and isinstance(value.type, TensorType):
                groups.setdefault((node.graph, value.dtype.bits, *map(as_named, value.shape)), []).append(value)
    return groups.values()


def _given(graph: Graph) -> set[Expr]:
    return {dim for value in graph.inputs for dim in dims_of(value.declared) if isinstance(dim, Expr)}


def _as_given(size: Dim, given: set[Expr]) -> Dim:
    return size if isinstance(size := as_named(size), int) or size in given else None


def _restated(graph: Graph) -> Iterator[tuple[Value, TensorType]]:
    """A name means an input's dim, or else the first size that it is recorded for."""
    given = _given(graph)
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
            # An output's buffer is never shared, so its name stays unless it is an input's and the size is known.
            dims.append(
                name if is_right or (is_end and not (is_known and name in given)) else size if is_known else None
            )
        if tuple(dims) != declared.shape:
            yield value, TensorType(declared.dtype, tuple(dims))


def _is_written_in(size: Dim, symbols: frozenset[str]) -> bool:
    return isinstance(size, int) or (size is not None and size.is_resolved and size.symbols <= symbols)
