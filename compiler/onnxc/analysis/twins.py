"""Finds the tensors that hold the same bits, in the same order or with their axes in another."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from itertools import permutations

import numpy as np

from onnxc.analysis.weights import file_range
from onnxc.ir import Array, DType, Tensor

_PROBES = 32
_MOST_AXES = 5
"""Above this rank there are too many orders to try."""


def twin_groups(tensors: Iterable[Tensor]) -> Iterator[list[Tensor]]:
    """Each group of two or more, in the order given. Only tensors whose diagonals agree are read in full."""
    for alike in _grouped((tensor, (tensor.dtype, *sorted(_sizes(tensor)))) for tensor in dict.fromkeys(tensors)):
        for suspects in _grouped((tensor, _diagonal(tensor)) for tensor in alike):
            groups: list[list[Tensor]] = []
            for tensor in suspects:
                if group := next((group for group in groups if axis_order(group[0], tensor) is not None), None):
                    group.append(tensor)
                else:
                    groups.append([tensor])
            yield from (group for group in groups if len(group) > 1)


def axis_order(source: Tensor, twin: Tensor) -> tuple[int, ...] | None:
    """The transposition of `source` that lists the elements as `twin` does. The two may differ in dims of 1."""
    own, wanted = _sizes(source), _sizes(twin)
    axes = tuple(range(len(own)))
    # Some runtimes transpose no type that is packed into bytes.
    can_move = len(own) <= _MOST_AXES and source.dtype is not None and source.dtype.bits >= 8
    orders = [order for order in (permutations(axes) if can_move else [axes]) if [own[a] for a in order] == wanted]
    places = np.random.default_rng(0).integers(0, wanted, (_PROBES, len(wanted))).T
    for order in orders:
        if _probe(source, places[np.argsort(order)]) != _probe(twin, places):
            continue
        if source is twin or np.array_equal(_bits(source).transpose(order), _bits(twin)):
            long = [axis for axis, size in enumerate(source.shape) if size != 1]
            moved = dict(zip(long, (long[axis] for axis in order)))
            return tuple(moved.get(axis, axis) for axis in range(len(source.shape)))
    return None


def is_comparable(tensor: Tensor) -> bool:
    return tensor.dtype not in (None, DType.string) and tensor.size > 1


def _grouped(keyed: Iterable[tuple[Tensor, Hashable]]) -> list[list[Tensor]]:
    groups: dict[Hashable, list[Tensor]] = {}
    for tensor, key in keyed:
        groups.setdefault(key, []).append(tensor)
    return [group for group in groups.values() if len(group) > 1]


def _sizes(tensor: Tensor) -> list[int]:
    return [size for size in tensor.shape if size != 1]


def _diagonal(tensor: Tensor) -> bytes:
    """No transposition moves these elements."""
    sizes = _sizes(tensor)
    steps = np.unique(np.linspace(0, min(sizes) - 1, _PROBES).astype(np.int64))
    return _probe(tensor, np.array([[*steps, size - 1] for size in sizes]))


def _probe(tensor: Tensor, places: Array) -> bytes:
    """The elements at these places, which have a row for each axis."""
    flat = np.ravel_multi_index(tuple(places), _sizes(tensor))
    if on_disk := file_range(tensor):
        width = tensor.nbytes // tensor.size
        return on_disk.read_pieces((flat * width).tolist(), width)
    return np.asarray(tensor.numpy().flat[flat]).tobytes()


def _bits(tensor: Tensor) -> Array:
    """So that a NaN equals itself, and 0 differs from -0."""
    array = tensor.numpy().reshape(_sizes(tensor))
    return array.view(f"u{array.itemsize}" if array.itemsize <= 8 else f"V{array.itemsize}")
