"""Puts weights that a pass computed back on disk, so that memory does not grow with the model."""

from __future__ import annotations

import os
import tempfile
import weakref
from pathlib import Path

import numpy as np
from onnx import TensorProto

from onnxc.ir import Array, ArrayTensor, Tensor
from onnxc.janitor import scratch_prefix
from onnxc.serde.storage import DataFile, FileRange
from onnxc.serde.tensor_protos import ProtoTensor

_SMALLEST = 1 << 18


def spilled(array: Array) -> Tensor:
    """A tensor in a temporary file that goes when the tensor does. It stays in memory if small, or without room."""
    tensor = ArrayTensor(array)
    if tensor.nbytes < _SMALLEST or tensor.nbytes != array.nbytes:
        return tensor
    try:
        file = _temporary(array)
    except OSError:
        return tensor
    return ProtoTensor(TensorProto(dims=tensor.shape, data_type=tensor.dtype), FileRange(file, 0, file.size))


def _temporary(array: Array) -> DataFile:
    descriptor, name = tempfile.mkstemp(prefix=scratch_prefix())
    path = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as stream:
            stream.write(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
        file = DataFile(path)
    except BaseException:
        path.unlink()
        raise
    weakref.finalize(file, path.unlink, missing_ok=True)
    return file
