"""Looks up the values and dims of a model's interface."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from onnxc.analysis.fold.constants import static_shape
from onnxc.analysis.shapes.lattice import dims_of
from onnxc.analysis.shapes.namesakes import as_named
from onnxc.diagnostics import Diagnostic, UsageError, did_you_mean
from onnxc.ir import Dim, Expr, Graph, Value

_MOST_LISTED = 8


def value_named(name: str, values: Iterable[Value], role: str) -> Value:
    """`role` says what the values are, such as "input"."""
    by_name = {value.name: value for value in values}
    if name in by_name:
        return by_name[name]
    makers = (value for value in by_name.values() if value.producer and value.producer.name == name)
    of_node = next((f"that is a node; its result is '{value.name}'" for value in makers), "")
    listing = f"use one of {', '.join(by_name)}" if len(by_name) <= _MOST_LISTED else "see `onnxc print`"
    remedy = of_node or did_you_mean(name, by_name) or listing
    raise UsageError(Diagnostic("unknown-value", f"the model has no {role} '{name}'", remedy=remedy))


def input_names(inputs: Iterable[Value]) -> set[str]:
    """The names of these inputs, and those of their dims."""
    inputs = list(inputs)
    dims = (dim for value in inputs for dim in dims_of(value.declared) if isinstance(dim, Expr))
    return {*(value.name for value in inputs), *(str(as_named(dim)) for dim in dims)}


def settled_inputs(inputs: Iterable[Value], reshaped: Collection[str]) -> set[str]:
    """The names of the inputs whose dims are all numbers, and stay."""
    return {value.name for value in inputs if static_shape(value) is not None and value.name not in reshaped}


def portable_dim(dim: Dim, graph: Graph) -> Dim:
    """A number, or a name that the inputs have. Any other formula would mean nothing to a runtime."""
    dim = as_named(dim)
    is_named = any(dim in dims_of(value.declared) for value in graph.inputs)
    return dim if isinstance(dim, int) or is_named else None
