"""The tables of Winograd's algorithm, after Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks".

A tile of m outputs along an axis takes m + k - 1 products, where a kernel of k takes m * k. The tile and the kernel are
read as polynomials, and multiplied at that many points. Over several axes, the matrices are Kronecker products.
"""

from __future__ import annotations

import math
from functools import reduce
from typing import NamedTuple

import numpy as np

from onnxc.extend import Array, Builder, Rest, Value, builds

_POINTS = (0, 1, -1, 2, -1 / 2, -2, 1 / 2, 4 / 3, -3 / 4)
"""And infinity. Small numbers with their negative reciprocals round least."""


def tile_shape(kernel: list[int]) -> list[int]:
    """Larger tiles save more products and round worse. These stay within 2e-5 of the largest result."""
    largest = 6 if math.prod(kernel) == max(kernel) else 4
    return [min(largest, len(_POINTS) + 2 - size) if size > 1 else 1 for size in kernel]


def transforms(kernel: list[int]) -> list[Array]:
    """Of a tile's inputs into points, of a kernel into points, and of the points' products into a tile's outputs."""
    return [reduce(np.kron, matrices) for matrices in zip(*map(_along_one_axis, kernel, tile_shape(kernel)))]


def weights_at_points(weights: Array, transform: Array) -> list[Array]:
    """A Conv's weights as one matrix of [input channels, output channels] for each point."""
    return list(np.tensordot(transform, weights.reshape(*weights.shape[:2], -1).T, 1))


@builds
def is_computed(build: Builder, weights: Value) -> bool:
    return not build.is_stored(weights)


def tile_count(results: list[int], kernel: list[int], attributes: Rest) -> int:
    return math.prod(len(axis.starts) for axis in _axes(results, kernel, attributes))


def has_result_of_padding(kernel: list[int], attributes: Rest) -> bool:
    """Such a result is exactly the bias, which the sums of a tile would miss."""
    reaches = (np.array(kernel) - 1) * (attributes.given.get("dilations") or 1)
    return bool(((attributes.given.get("pads") or 0) > np.tile(reaches, 2)).any())


def tile_inputs(sizes: list[int], results: list[int], kernel: list[int], attributes: Rest) -> Array:
    """The flat position of each tile's inputs, as [place in the tile, tile]. Padding is one past the last position."""
    table, is_padding = np.zeros((1, 1), np.int64), np.zeros((1, 1), bool)
    for axis, size in zip(_axes(results, kernel, attributes), sizes):
        places = axis.places(axis.tile + axis.kernel - 1) - axis.before
        table = _joined(table * size, places)
        is_padding = _joined(is_padding, (places < 0) | (places >= size))
    return np.where(is_padding, math.prod(sizes), table)


def tile_outputs(results: list[int], kernel: list[int], attributes: Rest) -> Array:
    """For each position of the result, its flat index into [place in the tile, tile]."""
    table, is_surplus = np.zeros((1, 1), np.int64), np.zeros((1, 1), bool)
    for axis, size in zip(_axes(results, kernel, attributes), results):
        places = axis.places(axis.tile)
        table, is_surplus = _joined(table * size, places), _joined(is_surplus, places >= size)
    kept = np.flatnonzero(~is_surplus)
    return kept[np.argsort(table.flat[kept])].reshape(results)


class _Axis(NamedTuple):
    size: int
    kernel: int
    tile: int
    dilation: int
    before: int

    @property
    def starts(self) -> Array:
        """A dilation interleaves that many tiles."""
        positions = np.arange(self.size)
        return positions[positions % (self.tile * self.dilation) < self.dilation]

    def places(self, count: int) -> Array:
        return np.add.outer(np.arange(count) * self.dilation, self.starts)


def _axes(results: list[int], kernel: list[int], attributes: Rest) -> list[_Axis]:
    dilations = attributes.given.get("dilations") or [1] * len(kernel)
    pads = attributes.given.get("pads") or [0] * len(kernel)
    return list(map(_Axis._make, zip(results, kernel, tile_shape(kernel), dilations, pads)))


def _along_one_axis(kernel: int, tile: int) -> tuple[Array, Array, Array]:
    count = tile + kernel - 1

    def powers(terms: int) -> Array:
        return np.vstack([np.vander(_POINTS[: count - 1], terms, increasing=True), np.eye(terms)[-1]])

    return np.linalg.inv(powers(count)).T, powers(kernel), powers(tile).T


def _joined(outer: Array, inner: Array) -> Array:
    """Each element of one table plus each of the other, laid out as in a Kronecker product."""
    sums = outer[:, None, :, None] + inner[None, :, None, :]
    return np.asarray(sums.reshape(len(outer) * len(inner), -1))
