"""The types that a model records for its values, against those that inference shows."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from onnx import TypeProto

from onnxc.analysis.shapes.lattice import dims_of
from onnxc.analysis.shapes.namesakes import as_named
from onnxc.analysis.verifier.problems import Mend, Problem
from onnxc.ir import (
    Dim,
    Expr,
    Graph,
    MapType,
    Model,
    OptionalType,
    SequenceType,
    Severity,
    SparseType,
    TensorType,
    Type,
    Value,
)
from onnxc.ir.dims import differ


def contradicts(declared: Type | None, inferred: Type | None, varying: Collection[Dim] = ()) -> bool:
    """`varying` are the inputs' symbols. A number recorded for one is wrong; other recorded symbols are ignored."""
    match declared, inferred:
        case (None, _) | (_, None):
            return False
        case (SparseType(dense), TensorType() as other) | (SparseType(dense), SparseType(other)):
            return contradicts(dense, other)
        case TensorType(dtype, shape), TensorType(found_dtype, found):
            if dtype and found_dtype and dtype is not found_dtype:
                return True
            if shape is None or found is None or shape == found:
                return False
            return len(shape) != len(found) or any(is_stale(a, b, varying) for a, b in zip(shape, found))
        case (SequenceType(one), SequenceType(two)) | (OptionalType(one), OptionalType(two)):
            return contradicts(one, two)
        case (OptionalType(one), two) | (one, OptionalType(two)):  # a loop may fill an optional with a plain value
            return contradicts(one, two)
        case MapType(key, one), MapType(found_key, two):
            return bool(key and found_key and key is not found_key) or contradicts(one, two)
    return type(declared) is not type(inferred)


def is_stale(declared: Dim, inferred: Dim, varying: Collection[Dim]) -> bool:
    if declared is None or inferred is None:
        return False
    if isinstance(declared, int) and as_named(inferred) in varying:
        return declared != inferred
    return (isinstance(declared, int) or declared in varying) and differ(declared, inferred)


def input_symbols(model: Model) -> set[Dim]:
    return {as_named(dim) for value in model.graph.inputs for dim in value.shape or () if isinstance(dim, Expr)}


def actual_type(value: Value) -> Type | None:
    """An input with a default must have a type that the default fits."""
    return value.tensor.type if value.is_input and value.tensor else value.type


def record_problems(graph: Graph, varying: Collection[Dim]) -> Iterator[Problem]:
    for value in graph.values():
        if (declared := value.declared) is None:
            continue
        if not is_complete(declared):
            message = f"'{value.name}' is recorded as {declared}, without an element type"
            yield Problem("untyped-value", message, value, Mend.FORM, "declare its type")
        elif declared != (actual := actual_type(value)) and contradicts(declared, actual, varying):
            message = f"'{value.name}' is recorded as {declared} but is {actual}"
            yield Problem(
                "stale-type", message, value, Mend.FORM, "record its true type, or add the Cast that is meant"
            )


def negative_dim_problems(graph: Graph) -> Iterator[Problem]:
    """Exporters write -1 for a free dim. Runtimes know that, but onnx's inference computes with it."""
    if (origin := graph.origin) is None:
        return
    for value, info in (*origin.inputs.items(), *origin.outputs, *origin.infos):
        is_as_lifted = value is not None and value.graph is graph and value.declared is origin.declared.get(value)
        if is_as_lifted and None in dims_of(value.declared) and _has_negative_dim(info.type):
            message = f"'{value.name}' is recorded with a negative dim"
            yield Problem("negative-dim", message, value, Mend.FORM, "leave the dim unset", Severity.NOTE)


def _has_negative_dim(proto: TypeProto) -> bool:
    if (kind := proto.WhichOneof("value")) in ("sequence_type", "optional_type"):
        return _has_negative_dim(getattr(proto, kind).elem_type)
    return any(dim.dim_value < 0 for dim in proto.tensor_type.shape.dim)


def interface_problems(graph: Graph) -> Iterator[Problem]:
    for value in dict.fromkeys((*graph.inputs, *graph.outputs)):
        side = "input" if value.is_input else "output"
        if value.declared is None:
            message = f"the model's {side} '{value.name}' has no type"
            yield Problem("untyped-interface", message, value, Mend.FORM, "declare its type")
        elif isinstance(value.declared, TensorType) and value.declared.dtype and value.declared.shape is None:
            message = f"the model's {side} '{value.name}' has no rank, which runtimes allow and onnx.checker does not"
            mend = None if value.rank is None else Mend.FORM
            yield Problem("unranked-interface", message, value, mend, "declare its dims", Severity.WARNING)


def is_complete(type_: Type | None) -> bool:
    """Whether all of it is known but its shapes."""
    match type_:
        case TensorType(dtype) | SparseType(TensorType(dtype)):
            return dtype is not None
        case SequenceType(element) | OptionalType(element):
            return is_complete(element)
        case MapType(key, element):
            return key is not None and is_complete(element)
    return type_ is not None
