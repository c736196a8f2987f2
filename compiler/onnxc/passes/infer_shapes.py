"""infer-shapes: record the type and shape of every value, and say where inference lost track."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from onnxc.analysis.shapes.inference import Inference
from onnxc.analysis.shapes.lattice import dims_of, is_resolved, map_dims
from onnxc.ir import Dim, Expr, Node, TensorType, Type, Value
from onnxc.ir.types import kind_of
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.pass_base import Pass
from onnxc.rewrite.edits import Types

_MOST_LISTED = 3
_GIVE_A_RULE = "give the op a rule in a --dialect file; see docs/shapes.md"


@dataclass(frozen=True)
class InferShapes(Pass):
    name = "infer-shapes"

    def run(self, compilation: Compilation) -> None:
        inference = _with_hints(compilation) or _nominal(compilation)
        graph = compilation.model.graph
        interface = set(graph.outputs)
        # A function's body serves many calls, so only the main graph and its subgraphs record anything.
        for node in graph.walk():
            for value in node.results:
                if (recorded := _recorded(value, is_output=value in interface)) != value.declared:
                    compilation.rewriter.record_type(value, recorded)
        _explain_losses(compilation, inference)


def _nominal(compilation: Compilation, hints: Mapping[Value, Type] | None = None) -> Inference:
    if not hints and (inference := compilation.infer()).equals_nominal:
        return inference
    inference = Inference(compilation.model, compilation.registry, hints, nominal=True)
    inference.run()
    compilation.rewriter.degrade_types(Types.STALE)  # no later pass may rely on these types
    return inference


def _with_hints(compilation: Compilation) -> Inference | None:
    """Continue past ops without a rule from the shapes that the model records for them, unless those prove wrong."""
    model = compilation.model
    compilation.infer()
    given = {dim for value in model.graph.inputs for dim in dims_of(value.declared)}
    hints = {
        value: hint
        for node in model.graph
        if _has_no_rule(node, compilation)
        for value in node.results
        if isinstance(value.declared, TensorType) and value.declared.shape is not None
        if (hint := map_dims(value.declared, lambda dim: dim if isinstance(dim, int) or dim in given else None))
    }
    if not hints:
        return None
    inference = _nominal(compilation, hints)
    if inference.problems:
        return None
    first = next(iter(hints))
    message = f"the recorded shape of '{first.name}' is taken on trust, since its op has no shape rule"
    others = f"; so are {len(hints) - 1} more" if len(hints) > 1 else ""
    compilation.note("shape-trusted", message + others, first.producer.path if first.producer else "", _GIVE_A_RULE)
    return inference


def _has_no_rule(node: Node, compilation: Compilation) -> bool:
    is_call = compilation.model.callee(node) is not None
    facts = compilation.registry.facts_of(node.op)
    is_decomposed = facts.fallback_shape and all(value.shape is not None for value in node.results)
    return not (is_call or is_decomposed) and node.op.schema is None and facts.shape is None


def _recorded(value: Value, *, is_output: bool) -> Type | None:
    found, declared = value.type, value.declared
    if (kind := kind_of(found)) is None:
        return declared
    if kind_of(declared) != kind:
        # To change an output's element type is a repair, and the verifier will ask for one.
        return declared if is_output and kind_of(declared) else found
    if not (isinstance(found, TensorType) and isinstance(declared, TensorType)):
        return found if any(dims_of(found)) or not any(dims_of(declared)) else declared
    if found.shape is None:
        return declared
    if not is_output or declared.shape is None or len(declared.shape) != len(found.shape):
        return found
    return TensorType(found.dtype, tuple(map(_output_dim, found.shape, declared.shape)))


def _output_dim(found: Dim, declared: Dim) -> Dim:
    """An output keeps its declared size where inference found only a fresh symbol."""
    return declared if declared is not None and isinstance(found, Expr) and not found.is_resolved else found


def _explain_losses(compilation: Compilation, inference: Inference) -> None:
    graph = compilation.model.graph
    results = [value for node in graph for value in node.results]
    if not (lost := {value for value in results if not is_resolved(value.type)}):
        return
    origins = [
        node
        for node in graph
        if not lost.isdisjoint(node.results) and lost.isdisjoint([*node.inputs, *node.captures()])
    ]
    summary = f"{len(lost)} of {len(results)} values have a shape that the inputs' dims do not determine"
    for count, node in enumerate(origins[:_MOST_LISTED]):
        value = next(value for value in node.results if value in lost)
        reason, remedy = _cause(node, compilation, inference)
        lead = f"{summary}; the first is" if count == 0 else "track is also lost at"
        message = f"{lead} '{value.name}', {value.type or 'untyped'}: {reason}"
        compilation.note("shape-unknown", message, node.path, remedy)


def _cause(node: Node, compilation: Compilation, inference: Inference) -> tuple[str, str]:
    """Why a node's results are not resolved, and what the user can do about it."""
    op = node.op
    if compilation.model.callee(node):
        return f"it is lost within function {op}", "run inline-functions first, to see where"
    if _has_no_rule(node, compilation):
        return f"{op} has no shape rule", _GIVE_A_RULE
    if node.subgraphs():
        return "it depends on which subgraphs run, or how often", ""
    for value in node.operands:
        if not is_resolved(value.type):
            return f"input '{value.name}' has no shape", "declare that input's shape"
    if "sized_by_data" in op.traits:
        return f"the size of {op.name}'s result depends on the data", ""
    if wanted := _first_missing(node, inference):
        return f"it depends on the elements of '{wanted.name}', which are not known before the model runs", ""
    return (
        "runtimes disagree on it, or no formula in the inputs' dims gives it",
        "pin the dims with --pin, if they are fixed",
    )


def _first_missing(node: Node, inference: Inference) -> Value | None:
    """A small operand that is not known. Parameters follow the data, so the search starts from the last."""
    for value in reversed(node.operands[1:] or node.operands):
        elements = inference.contents.array(value)
        if value.rank in (0, 1) and (elements is None or None in elements.ravel().tolist()):
            return value
    return None
