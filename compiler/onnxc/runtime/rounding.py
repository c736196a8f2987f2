"""True float16 and bfloat16 on CPU: compute in float32, and round each narrow result.

onnxruntime's CPU provider runs a chain of float16 ops in float32 and rounds only at its end, which hides overflow.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from onnxc.analysis.fold.constants import literal_of
from onnxc.ir import (
    ArrayTensor,
    Attribute,
    AttrKind,
    DType,
    Model,
    Node,
    OptionalType,
    SequenceType,
    Tensor,
    TensorType,
    Type,
    Value,
)
from onnxc.ir.types import dtype_within
from onnxc.runtime.instrumented import Instrumented

NARROW = (DType.f16, DType.bf16)

TYPE_ATTRIBUTES = frozenset({
    "compute_type", "dtype", "output_datatype", "output_dtype", "precision", "softmax_precision", "stash_type", "to",
})  # fmt: skip


def narrow_types(model: Model) -> list[DType]:
    """Those that occur in the model. This needs no inference: each narrow value starts at one of these places."""
    found = set(_mentioned_types(model))
    return [dtype for dtype in NARROW if dtype in found]


def _mentioned_types(model: Model) -> Iterator[Any]:
    for graph in model.graphs():
        yield from (dtype_within(value.type) for value in (*graph.inputs, *graph.initializers))
        for node in graph:
            is_call = model.callee(node) is not None  # whose attributes may have any name
            for name, (kind, value, _) in node.attrs.items():
                if kind is AttrKind.INT and (is_call or name in TYPE_ATTRIBUTES):
                    yield value
                elif kind in (AttrKind.TENSOR, AttrKind.SPARSE_TENSOR) and hasattr(value, "type"):
                    yield value.type.dtype


def convert(data: Any, dtype: DType) -> Any:
    """A tensor, a sequence or an absent optional, in another element type."""
    if isinstance(data, list):
        return [convert(item, dtype) for item in data]
    with np.errstate(over="ignore"):
        return None if data is None else np.asarray(data).astype(dtype.numpy, copy=False)


def round_results(scratch: Instrumented, results: Mapping[Value, DType]) -> dict[Value, Value]:
    """Round each float32 result to its narrow type and back. Returns what each was before its rounding."""
    unrounded: dict[Value, Value] = {}
    for value, dtype in results.items():
        node = value.producer
        assert node is not None
        anchor, wide = node.next, unrounded.setdefault(value, scratch.value())
        node.set_output(node.outputs.index(value), wide)
        narrow = scratch.emit(anchor, "Cast", [wide], to=dtype)
        # onnxruntime cancels a pair of Casts even when told not to optimize.
        scratch.emit(anchor, "Cast", [scratch.emit(anchor, "Identity", [narrow])], value, to=DType.f32)
    return unrounded


def widen(scratch: Instrumented) -> dict[Value, DType]:
    """Make every narrow value float32, inputs and outputs too. Returns the results that would have been rounded."""
    graphs, nodes = list(scratch.model.graphs()), list(scratch.model.walk())
    values = [value for graph in graphs for value in graph.values()]
    _widen_weights(scratch, values, [*nodes, *(graph.sink for graph in graphs)])
    computed: dict[Value, DType] = {}
    for node in nodes:
        if "reads_bits" in node.op.traits or literal_of(node):
            _keep_narrow(scratch, node)
            continue
        _keep_keys_hidden(scratch, node)
        node.attrs = {name: _wide_attribute(name, attribute) for name, attribute in node.attrs.items()}
        if not ("rearranges" in node.op.traits or node.subgraphs()):  # whose results hold rounded numbers already
            computed |= {value: value.dtype for value in node.results if value.dtype in NARROW}
    for value in values:
        value.type, value.declared = _wide_type(value.type), _wide_type(value.declared)
        if value.is_input and value.tensor is not None and value.tensor.type.dtype in NARROW:
            value.tensor = ArrayTensor(convert(value.tensor.numpy(), DType.f32))
    return computed


def _widen_weights(scratch: Instrumented, values: list[Value], nodes: list[Node]) -> None:
    """Each is cast just before its first use, so that only a few are wide at any time."""
    pending = {value for value in values if value.tensor is not None and value.dtype in NARROW and not value.is_input}
    for node in nodes:
        for value in (*node.operands, *node.captures()) if pending else ():
            if value in pending and (graph := node.graph) and value.graph is graph:
                pending.remove(value)
                stored = graph.add_initializer(Value(scratch.value().name, tensor=value.tensor))
                graph.remove_initializer(value)
                value.tensor = value.declared = None
                scratch.emit(node, "Cast", [stored], value, to=DType.f32)


def _keep_keys_hidden(scratch: Instrumented, node: Node) -> None:
    """Up to version 24, Attention's kernel takes the lowest number of its type for -inf. Mode 2 shows the mask."""
    mask = node.input(3) if node.op.key == "Attention" and node.op.known and node.op.version < 25 else None
    if mask is not None and mask.dtype is DType.f16 and node.attr("qk_matmul_output_mode") != 2:
        lowest, hidden = (scratch.constant(np.array(n, np.float32)) for n in (np.finfo(np.float16).min, -np.inf))
        is_lowest = scratch.emit(node, "LessOrEqual", [mask, lowest])
        node.set_input(3, scratch.emit(node, "Where", [is_lowest, hidden, mask]))


def _keep_narrow(scratch: Instrumented, node: Node) -> None:
    for slot, value in enumerate(node.inputs):
        if value is not None and value.dtype in NARROW:
            node.set_input(slot, scratch.emit(node, "Cast", [value], to=value.dtype))
    for slot, value in enumerate(node.outputs):
        if value is not None and value.dtype in NARROW:
            node.set_output(slot, narrow := scratch.value())
            scratch.emit(node.next, "Cast", [narrow], value, to=DType.f32)


def _wide_attribute(name: str, attribute: Attribute) -> Attribute:
    kind, value, _ = attribute
    if kind is AttrKind.INT and name in TYPE_ATTRIBUTES and value in NARROW:
        return Attribute(kind, int(DType.f32))
    if isinstance(value, Tensor) and value.dtype in NARROW:
        return Attribute(kind, ArrayTensor(convert(value.numpy(), DType.f32)))
    return Attribute(kind, _wide_type(value)) if kind is AttrKind.TYPE_PROTO else attribute


def _wide_type(type_: Type | None) -> Type | None:
    if isinstance(type_, SequenceType | OptionalType):
        return replace(type_, element=_wide_type(type_.element))
    return replace(type_, dtype=DType.f32) if isinstance(type_, TensorType) and type_.dtype in NARROW else type_
