"""Compile-time data. A tensor's elements are not read until someone asks for them."""

from __future__ import annotations

import math
from abc import abstractmethod
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from onnxc.ir.dtypes import DType
from onnxc.ir.types import TensorType

Array: TypeAlias = NDArray[Any]

_shared_type = lru_cache(maxsize=4096)(TensorType)


class Tensor:
    """Immutable, so values and attributes may share one. It is no ABC, since `isinstance` would then be slow."""

    __slots__ = ("dtype", "shape")

    def __init__(self, dtype: DType | None, shape: tuple[int, ...]) -> None:
        self.dtype = dtype
        self.shape = shape

    @property
    def type(self) -> TensorType:
        return _shared_type(self.dtype, self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        """The size when packed. Strings count as nothing."""
        return (math.prod(self.shape) * self.dtype.bits + 7) // 8 if self.dtype else 0

    @abstractmethod
    def numpy(self) -> Array:
        """The elements. Do not write to them."""


class ArrayTensor(Tensor):
    __slots__ = ("_array",)

    def __init__(self, array: Array) -> None:
        super().__init__(DType.from_numpy(array.dtype), array.shape)
        self._array = array.astype(object) if array.dtype.kind in "US" else array

    def numpy(self) -> Array:
        return self._array


@dataclass(frozen=True, slots=True)
class SparseTensor:
    values: Tensor
    indices: Tensor
    shape: tuple[int, ...]
    origin: Any = None

    @property
    def type(self) -> TensorType:
        return TensorType(self.values.dtype, self.shape)

    def numpy(self) -> Array:
        values, indices = self.values.numpy(), self.indices.numpy()
        dense = np.full(self.shape, "" if values.dtype == object else 0, values.dtype)
        if indices.ndim == 1:
            dense.reshape(-1)[indices] = values
        else:
            dense[tuple(indices.T)] = values
        return dense
