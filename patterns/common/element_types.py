"""Facts about element types."""

from __future__ import annotations

from onnxc.extend import Declined, DType


def type_named(name: str) -> DType:
    """`name` is one of TensorProto's, such as "FLOAT"."""
    for dtype in DType:
        if dtype.onnx_name == name.lower():
            return dtype
    raise Declined(f"'{name}' names no element type")


def whole_numbers(dtype: DType) -> tuple[int, int]:
    """The ends of the run of integers that the type holds without a gap."""
    return dtype.whole_numbers
