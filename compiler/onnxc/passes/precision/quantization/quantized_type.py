"""How integers stand for real numbers."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from onnxc.ir import Array, DType, Tensor

TINY = 2.0**-60
"""The least scale. Its square is still a normal float32, so two scales can be multiplied."""


def levels_of(storage: DType) -> tuple[int, int]:
    """A signed type is used symmetrically, without its lowest number."""
    low, high = storage.whole_numbers
    return (-high if storage.is_signed else low), high


@dataclass(frozen=True, eq=False)
class QuantizedType:
    """A level q stands for (q - zero_point) * scale, as in DequantizeLinear.

    Without an `axis` there is one scale. Otherwise there is one for each index along it, or for each `block` of them.
    """

    storage: DType
    scale: Array
    zero_point: Array
    axis: int | None = None
    block: int = 0

    @staticmethod
    def spanning(storage: DType, low: float, high: float) -> QuantizedType:
        scale, zero_point = grid(storage, np.float32(low), np.float32(high))
        return QuantizedType(storage, np.array(scale, np.float32), np.array(zero_point).astype(storage.numpy))

    def rounded(self, data: Array) -> Array:
        """What is left of the data after a round trip, for a type with one scale."""
        zero = self.zero_point.astype(np.float32)
        return np.asarray((np.clip(np.rint(data / self.scale) + zero, *levels_of(self.storage)) - zero) * self.scale)


@dataclass(frozen=True, eq=False)
class QuantizedTensor:
    levels: Tensor
    type: QuantizedType


def grid(storage: DType, low: Array | np.float32, high: Array | np.float32) -> tuple[Array, Array]:
    """The scales and zero points with which the levels span these ranges, and one of them is exactly 0."""
    least, most = levels_of(storage)
    low, high = np.minimum(low, 0), np.maximum(high, 0)
    if storage.is_signed:
        scale = np.maximum(np.maximum(-low, high) / most, TINY)
        return scale, np.zeros_like(scale)
    scale = np.maximum((high - low) / (most - least), TINY)
    return scale, np.clip(np.rint(-low / scale), least, most)
