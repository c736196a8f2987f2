"""Passes arrays to and from onnxruntime, whose NumPy bridge has no bfloat16."""

from __future__ import annotations

import ctypes
from collections.abc import Mapping
from typing import Any

import numpy as np

from onnxc.ir import Array, DType

_BFLOAT16 = "tensor(bfloat16)"


def run_session(session: Any, feeds: Mapping[str, Any]) -> list[Any]:
    if not has_bfloat16(session):
        return list(session.run(None, dict(feeds)))
    arrays = {name: np.array(data, order="C") for name, data in feeds.items()}  # the values only borrow their memory
    return [to_array(value) for value in session.run_with_ort_values(None, {k: to_value(v) for k, v in arrays.items()})]


def has_bfloat16(session: Any) -> bool:
    return any(entry.type == _BFLOAT16 for entry in (*session.get_inputs(), *session.get_outputs()))


def to_value(array: Array, device: str = "cpu", device_id: int = 0) -> Any:
    """A bfloat16 array stays on the host; binding it copies it to the device, once."""
    from onnxruntime import OrtValue

    if array.dtype == DType.bf16.numpy:
        return OrtValue.ortvalue_from_numpy_with_onnx_type(array.view(np.uint16), int(DType.bf16))
    return OrtValue.ortvalue_from_numpy(array, device, device_id)


def to_array(value: Any) -> Any:
    """Of a value on the host."""
    if value.data_type() != _BFLOAT16:
        return value.numpy()
    data = ctypes.string_at(value.data_ptr(), value.tensor_size_in_bytes())
    return np.frombuffer(data, DType.bf16.numpy).reshape(value.shape())
