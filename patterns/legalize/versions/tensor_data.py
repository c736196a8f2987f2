"""Tensors that have no literal."""

from __future__ import annotations

import numpy as np

from onnxc.extend import Array, ArrayTensor, SparseTensor


def zeros(shape: list[int]) -> Array:
    return np.zeros(shape, np.int64)


def sparse(dense: list[float]) -> SparseTensor:
    array = np.asarray(dense, np.float32)
    places = np.flatnonzero(array)
    return SparseTensor(ArrayTensor(array[places]), ArrayTensor(places), array.shape)


def grid(height: int, width: int) -> Array:
    """The (x, y) of each cell."""
    return np.stack(np.meshgrid(np.arange(width), np.arange(height)), axis=-1)


def distinct(data: Array) -> list[object]:
    return list(np.unique(data))


def ordinals_among_distinct(data: Array) -> Array:
    """For each element, its position in `distinct(data)`, from 1."""
    return np.asarray(np.searchsorted(np.unique(data), data) + 1)
