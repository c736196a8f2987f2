"""Stored tensors whose data is not what their type says."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from onnxc.analysis.verifier.problems import Problem
from onnxc.ir import AttrKind, DType, Graph, Node, SparseTensor, Tensor, Value
from onnxc.serde.elements import LIST_FIELDS, is_packed_in_lists, list_field
from onnxc.serde.tensor_protos import ProtoTensor

_HOLD_TENSORS = frozenset({AttrKind.TENSOR, AttrKind.TENSORS, AttrKind.SPARSE_TENSOR, AttrKind.SPARSE_TENSORS})


def stored_tensors(graph: Graph) -> Iterator[tuple[Node | Value, str, Tensor | SparseTensor]]:
    """The graph's initializers and tensor attributes, each with its place and name. A shared attribute comes once."""
    for value in graph.initializers:
        if value.tensor is not None:
            yield value, value.name, value.tensor
    seen = set[int]()
    for node in graph:
        for name, attribute in node.attrs.items() if node.attrs else ():
            if attribute.kind in _HOLD_TENSORS and id(attribute) not in seen:
                seen.add(id(attribute))
                for item in attribute.value if isinstance(attribute.value, list) else [attribute.value]:
                    if isinstance(item, Tensor | SparseTensor):
                        yield node, name, item


def tensor_problems(graph: Graph) -> Iterator[Problem]:
    for place, name, tensor in stored_tensors(graph):
        if fault := _sparse_fault(tensor) if isinstance(tensor, SparseTensor) else _dense_fault(tensor):
            message = f"tensor '{name}' of type {tensor.type} {fault}"
            yield Problem("bad-tensor", message, place, advice="the file is damaged; export the model again")


def _dense_fault(tensor: Tensor) -> str | None:
    if not isinstance(tensor, ProtoTensor):
        return None
    dtype, proto = tensor.dtype, tensor.proto
    if dtype is None:
        return f"has the unknown element type {proto.data_type}"
    filled = [field for field in LIST_FIELDS if getattr(proto, field)]
    if tensor.payload is not None:  # lifting has measured it
        return f"has data in {filled[0]} as well as raw data" if filled else None
    if length := len(proto.raw_data):
        if filled or dtype is DType.string:
            return "has raw data, but keeps its elements in a list"
        return None if length == tensor.nbytes else f"needs {tensor.nbytes} bytes but has {length}"
    field = list_field(dtype)
    if misplaced := [other for other in filled if other != field]:
        return f"has its data in {misplaced[0]}, not in {field}"
    is_packed, is_complex = is_packed_in_lists(dtype), dtype.numpy.kind == "c"
    needed, found = tensor.nbytes if is_packed else tensor.size * (1 + is_complex), len(getattr(proto, field))
    return None if found == needed else f"needs {needed} entries but has {found}"


def _sparse_fault(tensor: SparseTensor) -> str | None:
    values, indices, shape = tensor.values, tensor.indices, tensor.shape
    if len(values.shape) != 1 or min(shape, default=0) <= 0:
        return "is sparse, so it needs positive dims and a flat list of values"
    if not values.size and indices.dtype is None:
        return _dense_fault(values)
    if indices.shape not in ((values.size,), (values.size, len(shape))):
        return f"has {values.size} values but indices of type {indices.type}"
    if fault := _dense_fault(values) or _dense_fault(indices):
        return fault
    if indices.dtype is not DType.i64:
        return f"has indices of type {indices.dtype}, not i64"
    where = indices.numpy()
    limits = np.array(shape if where.ndim == 2 else min(math.prod(shape), np.iinfo(np.int64).max))
    if (where < 0).any() or (where >= limits).any():
        return "has an index outside its dims"
    flat = where @ np.cumprod([1, *shape[:0:-1]])[::-1] if where.ndim == 2 else where
    return "has indices that are not in ascending order" if (np.diff(flat) <= 0).any() else None
