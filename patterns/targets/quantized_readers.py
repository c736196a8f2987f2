from __future__ import annotations

from onnxc.extend import Builder, Value, builds

_KNOWING_SCALES = ("DequantizeLinear", "QLinearConv", "QLinearMatMul")
_MOVING = ("Flatten", "MaxPool", "Reshape", "Slice", "Squeeze", "Transpose", "Unsqueeze")


@builds
def is_read_as_numbers(build: Builder, steps: Value) -> bool:
    """Whether a quantized tensor, moved or not, reaches an output or an op that is not given its scale."""
    return steps.is_output or any(
        is_read_as_numbers(build, user.results[0]) if user.op.key in _MOVING else user.op.key not in _KNOWING_SCALES
        for user in steps.users()
    )
