"""The IR version that a model's opsets and content need."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import onnx

from onnxc.analysis.verifier.problems import Mend, Problem
from onnxc.analysis.verifier.tensors import stored_tensors
from onnxc.ir import (
    DType,
    MapType,
    Model,
    OptionalType,
    SequenceType,
    Severity,
    SparseTensor,
    SparseType,
    TensorType,
    Type,
)
from onnxc.schema import Registry

OLDEST = 3
NEWEST: int = onnx.IR_VERSION

INLINE = "inline the functions"
# Element types are numbered in the order that they came. Each of these is the first of its IR version.
_FIRST_DTYPES = {
    DType.bf16: 4,
    DType.f8e4m3fn: 9,
    DType.u4: 10,
    DType.f4e2m1: 11,
    DType.f8e8m0: 12,
    DType.u2: 13,
    DType.f6e2m3: 14,
}


class Need(NamedTuple):
    version: int
    reason: str
    way_out: str = "remove it"


def opset_need(model: Model, registry: Registry) -> Need:
    needs = [
        Need(registry.dialects[domain].ir_version_for(opset), f"{domain or 'ai.onnx'} opset {opset}", "lower the opset")
        for _, opsets in model.roots()
        for domain, opset in opsets.items()
        if domain in registry.dialects
    ]
    return max(needs, default=Need(OLDEST, "an opset import"))


def content_need(model: Model) -> Need:
    """Metadata does not count: an older reader skips it, and computes the same."""
    return max(_content_needs(model), default=Need(OLDEST, "an opset import"))


def ir_version_problems(model: Model, registry: Registry) -> Iterator[Problem]:
    version, content, opsets = model.ir_version, content_need(model), opset_need(model, registry)
    if version > NEWEST:
        advice = f"upgrade onnx and onnxc, or give --ir-version={max(content, opsets).version}"
        yield Problem("ir-version-too-new", f"the IR version is {version}; the newest known is {NEWEST}", advice=advice)
    elif version < (need := max(content, opsets)).version:
        message = f"IR version {version} is too low for {need.reason}, which needs {need.version}"
        # Runtimes load a model whose opset alone is too new, and exporters have written many.
        severity = Severity.ERROR if version < content.version else Severity.WARNING
        yield Problem("ir-version-too-low", message, None, Mend.FORM, severity=severity)
    if version == OLDEST:
        for value in model.graph.initializers:
            if not value.is_input:
                message = f"IR version 3 needs initializer '{value.name}' to be an input too"
                yield Problem("unlisted-initializer", message, value, Mend.FORM)


def _content_needs(model: Model) -> Iterator[Need]:
    types: set[Type | None] = set()
    for graph in model.graphs():
        types.update([value.declared for value in graph.values() if value.declared])
        for _, name, tensor in stored_tensors(graph):
            types.add(tensor.type)
            if isinstance(tensor, SparseTensor):
                yield Need(6, f"the sparse tensor '{name}'")
        if graph.parent is not None and graph.initializers:
            yield Need(4 if any(not value.is_input for value in graph.initializers) else 3, "a subgraph's initializer")
    yield from (need for type_ in types for need in _type_needs(type_))
    for function in model.functions.values():
        yield Need(8, "a local function", INLINE)
        if any(function.attrs.values()):
            yield Need(9, "a default for a function's attribute", INLINE)
        if function.overload:
            yield Need(10, "an overloaded function", INLINE)
    if proto := model.origin and model.origin.proto:
        unmodelled = {
            Need(5, "a quantization annotation"): proto.graph.quantization_annotation,
            Need(7, "training info"): proto.training_info,
            Need(11, "a device configuration"): getattr(proto, "configuration", ()),  # since onnx 1.18
        }
        yield from (need for need, entries in unmodelled.items() if entries)


def _type_needs(type_: Type | None) -> Iterator[Need]:
    match type_:
        case TensorType(dtype) if dtype and dtype >= DType.bf16:
            yield Need(max(ir for first, ir in _FIRST_DTYPES.items() if first <= dtype), f"the element type {dtype}")
        case OptionalType(element) | SparseType(element):
            yield Need(8, f"the type {type_}")
            yield from _type_needs(element)
        case SequenceType(element) | MapType(_, element):
            yield from _type_needs(element)
