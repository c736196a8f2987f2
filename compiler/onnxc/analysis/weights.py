"""Facts about stored tensors that are found without holding one in memory."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator

import numpy as np

from onnxc.ir import Array, DType, Model, SparseTensor, Tensor
from onnxc.serde.storage import CHUNK, FileRange
from onnxc.serde.tensor_protos import ProtoTensor

_PIECE = 256
WHOLE_SAMPLE = 3 * _PIECE
"""Up to this many bytes, a tensor's sample is all of it."""


def file_range(tensor: Tensor | SparseTensor | None) -> FileRange | None:
    """Where its elements are, if they are still on disk and take whole bytes."""
    if isinstance(tensor, ProtoTensor) and tensor.dtype and tensor.dtype.bits >= 8:
        return tensor.payload
    return None


def chunks(tensor: Tensor) -> Iterator[Array]:
    """Its elements, flattened, and cut at the same places however it is stored."""
    assert tensor.dtype is not None
    dtype = tensor.dtype.numpy
    if on_disk := file_range(tensor):
        return (np.frombuffer(chunk, dtype) for chunk in on_disk.chunks())
    flat, count = np.ascontiguousarray(tensor.numpy()).reshape(-1), CHUNK // dtype.itemsize
    return (flat[start : start + count] for start in range(0, flat.size, count))


def sample(tensor: Tensor) -> bytes:
    """Bytes from the start, middle and end. Equal tensors give equal samples, however they are stored."""
    source = file_range(tensor) or _in_memory(tensor)
    size = len(source)
    if size <= WHOLE_SAMPLE:
        return source.read() if isinstance(source, FileRange) else bytes(source)
    starts = (0, size // 2 // _PIECE * _PIECE, size - _PIECE)
    if isinstance(source, FileRange):
        return source.read_pieces(starts, _PIECE)
    return b"".join(source[start : start + _PIECE] for start in starts)


def digest(tensor: Tensor) -> bytes:
    on_disk = file_range(tensor)
    state = hashlib.sha256()
    for chunk in on_disk.chunks() if on_disk else [_in_memory(tensor)]:
        state.update(chunk)
    return state.digest()


def stored_bytes(tensor: Tensor | SparseTensor) -> int:
    """About what its elements take in the file."""
    if isinstance(tensor, SparseTensor):
        return stored_bytes(tensor.values) + stored_bytes(tensor.indices)
    if tensor.dtype is DType.string:
        return sum(len(item) + 2 for item in tensor.numpy().flat)
    if isinstance(tensor, ProtoTensor) and (tensor.proto.int64_data or tensor.proto.int32_data):
        return min(tensor.nbytes, tensor.proto.ByteSize())  # varints
    return tensor.nbytes


def weight_bytes(model: Model) -> int:
    weights = (value.tensor for graph in model.graphs() for value in graph.initializers)
    return sum(tensor.nbytes for tensor in weights if isinstance(tensor, Tensor))


def _in_memory(tensor: Tensor) -> memoryview:
    array = tensor.numpy()
    if tensor.dtype is DType.string:
        return memoryview(repr(array.tolist()).encode())
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).data
