"""Brings the types that a model records into line with what it computes."""

from __future__ import annotations

import copy
from collections.abc import Collection, Iterable

from onnxc.analysis.dataflow import reachable
from onnxc.analysis.shapes.namesakes import as_named
from onnxc.analysis.verifier.problems import Problem, path_of
from onnxc.analysis.verifier.records import actual_type, contradicts, input_symbols, is_complete, is_stale
from onnxc.ir import Dim, Node, TensorType, Type, Value
from onnxc.rewrite.rewriter import Rewriter
from onnxc.rewrite.rule import Kind


def restate_types(rewriter: Rewriter) -> None:
    model = rewriter.model
    varying, interface, stale = input_symbols(model), {*model.graph.inputs, *model.graph.outputs}, []
    named = {dim for v in model.graph.inputs if isinstance(v.declared, TensorType) for dim in v.declared.shape or ()}
    for graph in model.graphs():
        for value in graph.values():
            declared, actual = value.declared, actual_type(value)
            is_default = value.is_input and value.tensor is not None and model.ir_version >= 4
            if contradicts(declared, actual, varying):
                if value not in interface or value.tensor or not contradicts(_unshaped(declared), actual):
                    _declare(value, _corrected(declared, actual, varying, named, is_default), rewriter)
                    stale.append(value)
            elif value in interface or declared is not None:
                if is_complete(actual) and _lacks(declared, actual, needs_rank=value in interface):
                    known = declared or TensorType(None)
                    _declare(value, _corrected(known, actual, varying, named, is_default), rewriter)
                elif not is_complete(declared) and value not in interface:
                    _declare(value, None, rewriter)
    for value in reachable(stale, _computed_from):  # what is recorded after a wrong shape was derived from it
        if isinstance(old := value.declared, TensorType) and old.shape and not value.is_input:
            proven = value.shape if value.shape and value.rank == len(old.shape) else (None,) * len(old.shape)
            dims = tuple(None if isinstance(dim, int) and dim != true else dim for dim, true in zip(old.shape, proven))
            _declare(value, TensorType(old.dtype, dims), rewriter)


def free_negative_dims(problems: Iterable[Problem], rewriter: Rewriter) -> None:
    """Lifting has read them as free already. A type that is stated anew is written as it is understood."""
    for value in dict.fromkeys(problem.about for problem in problems if problem.code == "negative-dim"):
        assert isinstance(value, Value) and value.declared is not None
        rewriter.record("negative_dim", Kind.REPAIR, path_of(value), f"'{value.name}' is now {value.declared}")
        rewriter.record_type(value, copy.copy(value.declared))


def forget_shapes_after(nodes: list[Node], rewriter: Rewriter) -> None:
    """Leave nothing that onnx's wrong shapes for these nodes could contradict. An output must keep its rank."""
    outputs = set(rewriter.model.graph.outputs)
    sources = [value for node in nodes for graph in node.subgraphs() for value in graph.inputs]
    for value in reachable([*sources, *(value for node in nodes for value in node.results)], _computed_from):
        if isinstance(old := value.declared, TensorType) and old.shape is not None:
            dims = tuple(None if isinstance(dim, int) else dim for dim in old.shape)
            _declare(value, TensorType(old.dtype, dims if value in outputs else None), rewriter)


def _computed_from(value: Value) -> list[Value]:
    nodes = (user.graph.parent if user.graph and user is user.graph.sink else user for user in value.users())
    return [result for node in nodes if node for result in node.results]


def _corrected(
    declared: Type | None, actual: Type | None, varying: Collection[Dim], named: set[Dim], is_default: bool
) -> Type | None:
    """Keeps the names that the model gave to dims, and brings in none but those of its inputs.

    A default's sizes are not brought in either, since callers may override it with a tensor of other sizes.
    """
    if not (isinstance(declared, TensorType) and isinstance(actual, TensorType)):
        return actual
    dtype = actual.dtype or declared.dtype
    if actual.shape is None:
        return TensorType(dtype, declared.shape)
    dims = [as_named(dim) for dim in actual.shape]
    dims = [dim if not is_default and (isinstance(dim, int) or dim in named) else None for dim in dims]
    if declared.shape is not None and len(declared.shape) == len(dims):
        dims = [
            new if is_stale(old, true, varying) else old for old, true, new in zip(declared.shape, actual.shape, dims)
        ]
    return TensorType(dtype, tuple(dims))


def _lacks(declared: Type | None, actual: Type | None, *, needs_rank: bool) -> bool:
    if isinstance(declared, TensorType) and isinstance(actual, TensorType) and declared.dtype:
        return needs_rank and declared.shape is None and actual.shape is not None
    return not is_complete(declared)


def _unshaped(type_: Type | None) -> Type | None:
    return TensorType(type_.dtype) if isinstance(type_, TensorType) else None


def _declare(value: Value, type_: Type | None, rewriter: Rewriter) -> None:
    if type_ == value.declared:
        return
    detail = f"'{value.name}' was recorded as {value.declared or 'untyped'}, and is now {type_ or 'untyped'}"
    rewriter.record("recorded_type", Kind.REPAIR, path_of(value), detail)
    rewriter.declare(value, type_)
