"""Puts weights that a pass computed back on disk, so that memory does not grow with the model."""

from __future__ import annotations

import numpy as np
from onnx import TensorProto

from onnxc.ir import Array, ArrayTensor, Tensor
from onnxc.serde.storage import FileRange, temporary_file
from onnxc.serde.tensor_protos import ProtoTensor

_SMALLEST = 1 << 18


def spilled(array: Array) -> Tensor:
    """A tensor in a temporary file that goes when the tensor does. It stays in memory if small, or without room."""
    tensor = ArrayTensor(array)
    if tensor.nbytes < _SMALLEST or tensor.nbytes != array.nbytes:
        return tensor
    try:
        file = temporary_file([np.ascontiguousarray(array).reshape(-1).view(np.uint8).data])
    except OSError:
        return tensor
    return ProtoTensor(TensorProto(dims=tensor.shape, data_type=tensor.dtype), FileRange(file, 0, file.size))
