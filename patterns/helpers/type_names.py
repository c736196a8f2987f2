"""Element types as the first opsets spell them."""

from __future__ import annotations

from onnxc.ir import DType
from onnxc.rewrite.rule import Declined


def type_named(name: str) -> DType:
    """`name` is one of TensorProto's, such as "FLOAT"."""
    for dtype in DType:
        if dtype.onnx_name == name.lower():
            return dtype
    raise Declined(f"'{name}' names no element type")
