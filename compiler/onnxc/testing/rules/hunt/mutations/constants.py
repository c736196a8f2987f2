"""Other values for what a rule can read at compile time, and for indices and settings."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from onnxc.ir import Array, DType
from onnxc.runtime.inputs.flavours import RANGES, VARIED, Flavour, Values
from onnxc.testing.rules.hunt.example import Example, Leaf, Role
from onnxc.testing.rules.hunt.mutations.attributes import highest_rank, other_lists, other_numbers
from onnxc.testing.rules.hunt.mutations.sizes import long_sizes
from onnxc.testing.rules.hunt.mutations.types import all_retyped

_FLAVOURS = (
    Flavour.ORDINARY, Flavour.TIED, Flavour.SPARSE, Flavour.ZERO, Flavour.BOUNDARY, Flavour.NEGATIVE, Flavour.HUNDREDS,
    Flavour.LARGE, Flavour.SMALL,
)  # fmt: skip


def other_constants(example: Example, values: Values) -> Iterator[Example]:
    for name, leaf in example.leaves.items():
        if leaf.dtype is None or leaf.dtype not in VARIED or (leaf.role is Role.DATA and not leaf.is_const):
            continue
        twins = [other for other, twin in example.leaves.items() if _are_twins(leaf, twin)] or [name]
        options = _data(leaf.data, leaf.dtype, values) if leaf.role is Role.DATA else _steering(example, leaf)
        for option in options:
            data = _fitted(option, leaf.dtype)
            if data is not None and not np.array_equal(data, leaf.data):
                for names in dict.fromkeys([(name,), tuple(twins) if twins[0] == name else (name,)]):
                    yield example.with_leaves(dict.fromkeys(names, leaf.as_static(data)))


def _are_twins(one: Leaf, other: Leaf) -> bool:
    """A name that a pattern uses twice matches only if both constants change."""
    is_alike = one.is_const and other.is_const and (one.role, one.dtype) == (other.role, other.dtype)
    return is_alike and np.array_equal(one.data, other.data)


def _fitted(option: Any, dtype: DType) -> Array | None:
    """None where an integer type does not hold it."""
    with np.errstate(all="ignore"):
        data = np.asarray(option).astype(dtype.numpy)
    return data if dtype in RANGES or np.array_equal(data, option) else None


def _data(data: Array, dtype: DType, values: Values) -> Iterator[Any]:
    if data.size > 1:
        yield from (values.draw(flavour, dtype, data.shape) for flavour in _FLAVOURS)
        yield np.ones_like(data)
        for number in (0, 1):  # a guard may look at only some of the elements
            yield np.where(np.arange(data.size).reshape(data.shape) == data.size - 1, 3, number)
        if dtype in RANGES:
            yield from _with_faint_channel(data, dtype, values)
    elif data.size:
        extremes = [RANGES[dtype].small, RANGES[dtype].large, np.inf, -np.inf] if dtype in RANGES else [2**31, 127]
        yield from (np.full(data.shape, number) for number in [*other_numbers(float(data.item()), values), *extremes])


def _with_faint_channel(data: Array, dtype: DType, values: Values) -> Iterator[Array]:
    for axis in [axis for axis, size in enumerate(data.shape[:2]) if size > 1]:
        faint = data.copy()
        np.moveaxis(faint, axis, 0)[values.rng.integers(data.shape[axis])] *= 1e-6 if dtype is DType.f16 else 1e-9
        yield faint


def _steering(example: Example, leaf: Leaf) -> Iterator[Any]:
    data = leaf.data
    if data.dtype.kind == "b":
        yield ~data
    elif data.dtype.kind == "f":
        for place in range(data.size)[-4:]:
            for number in (0.5, 0.75, 1, 1.1, 1.5, 2, 3):
                yield np.where(np.arange(data.size).reshape(data.shape) == place, number, data)
    elif data.size <= 8:
        for option in other_lists(data.reshape(-1).tolist(), highest_rank(example)):
            if len(option) == data.size or data.ndim == 1:
                yield np.reshape(option, data.shape if len(option) == data.size else -1)
        if data.ndim == 1:
            yield data[:0]
        if leaf.role is Role.SETTING:
            yield from (np.full(data.shape, number) for number in (-20, 20))
    else:
        yield from (np.zeros_like(data), np.flip(data), -1 - data.astype(np.int64))


def other_binding_times(example: Example, values: Values) -> Iterator[Example]:
    """Constants become inputs, and inputs constants."""
    leaves = example.having(Role.DATA, Role.INDEX, Role.SETTING)
    for name, leaf in leaves.items():
        yield example.with_leaves({name: replace(leaf.as_static(leaf.data), is_const=not leaf.is_const)})
    yield example.with_constants(list(leaves)[1:])


def faint_channels(example: Example, values: Values) -> Iterator[Example]:
    """One faint channel among many, in float16. That type has so little range that folding constants can lose it."""
    weights = [n for n, leaf in example.having(Role.DATA).items() if leaf.is_const and leaf.dtype is DType.f32]
    if len(weights) > 1:
        narrow = all_retyped(example, [DType.f32], DType.f16)
        for wide in long_sizes(narrow, values):
            for name in weights:
                if (data := wide.leaves[name].data).size > example.leaves[name].data.size:
                    yield from (wide.with_data({name: faint}) for faint in _with_faint_channel(data, DType.f16, values))
