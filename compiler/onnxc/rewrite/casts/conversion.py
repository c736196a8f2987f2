"""How a value comes to be read in another element type. Every Cast that the compiler itself adds is built here."""

from __future__ import annotations

import numpy as np

from onnxc.ir import Array, DType, Tensor, TensorType, Value
from onnxc.rewrite.builder import Builder
from onnxc.target import Target

_NARROW = (DType.f16, DType.bf16)


class ConvertedTensor(Tensor):
    """Another tensor in a new type. It is converted when it is read, so that trying out a choice copies no weight."""

    __slots__ = ("source",)

    def __init__(self, source: Tensor, dtype: DType) -> None:
        super().__init__(dtype, source.shape)
        self.source = source

    def numpy(self) -> Array:
        assert self.dtype is not None
        with np.errstate(over="ignore"):  # a mask's fill may become -inf
            return self.source.numpy().astype(self.dtype.numpy)


def converted_constant(value: Value, dtype: DType, target: Target) -> Tensor | None:
    """A stored constant in another type. One that was converted before starts from its original, and loses less."""
    tensor = target.inference.constants.stored(value)
    if not isinstance(tensor, Tensor):
        return None
    original = tensor.source if isinstance(tensor, ConvertedTensor) and tensor.dtype in _NARROW else tensor
    return original if original.dtype is dtype else ConvertedTensor(original, dtype)


def convert(builder: Builder, value: Value, dtype: DType, *, fold: bool = True) -> Value:
    """`value` in `dtype`, as a planned value: itself, a new constant if `fold` allows, or the result of a Cast."""
    if value.dtype is dtype:
        return value
    if fold and (tensor := converted_constant(value, dtype, builder.target)):
        return Value(tensor=tensor)
    keeps_infinities = {"saturate": 0} if dtype is DType.f8e5m2 else {}
    result = builder.op("Cast", value, to=int(dtype), **keeps_infinities)
    result.type = TensorType(dtype, value.shape)
    return result
