"""Tests on the operands of a rule. They read a weight's data only where they must."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from onnxc.extend import Builder, DType, Value, builds

_SMALL = 32
_MODERATE = 1e4


@builds
def has_op(build: Builder, name: str) -> bool:
    """Whether the target takes the op, which may be of any domain."""
    return build.has_op(name)


@builds
def counting_limit(build: Builder) -> int:
    """The integer up to which float32 counts exactly on the target."""
    return build.counting_limit


@builds
def is_private(build: Builder, *constants: Value | None) -> bool:
    """Whether each is absent, tiny, or a weight with one reader, so that a changed copy does not grow the file."""
    return all(
        value is None or _is_small(value) or (len(value.uses) == 1 and build.is_stored(value)) for value in constants
    )


@builds
def is_filled(build: Builder, constant: Value, number: float) -> bool:
    """Whether every element equals a number."""
    return build.is_filled(constant, number)


@builds
def adds_exactly_nothing(build: Builder, zeros: Value, sign: int, x: Value, y: Value) -> bool:
    """Whether `y = x + sign * zeros` may as well be `x`. Adding 0.0 turns -0.0 into 0.0, which a division shows."""
    if x.producer is not None and "sums_products" in x.producer.op.traits:
        return True
    if not y.pinned and all("ignores_zero_sign" in user.op.traits for user, _ in y.uses):
        return True
    array = build.try_data(zeros)
    if array is None or not DType.from_numpy(array.dtype).is_float:
        return array is not None
    return bool(np.all(np.signbit(array.astype(np.float32)) == (sign > 0)))


@builds
def broadcasts_into(build: Builder, operand: Value, x: Value) -> bool:
    """Whether broadcasting the operand against `x` leaves the shape of `x` as it is."""
    small, large = operand.shape, x.shape
    if small is None or large is None:
        return small == ()
    pairs = zip(reversed(small), reversed(large))
    return len(small) <= len(large) and all(a == 1 or (a is not None and a == b) for a, b in pairs)


@builds
def broadcast_to(build: Builder, operands: Any, y: Value) -> bool:
    """Whether the operands alone broadcast to the shape of `y`."""
    return y.shape is not None and _reach([value.shape for value in operands], y.shape)


@builds
def is_one_number(build: Builder, constant: Value | None, x: Value) -> bool:
    """Whether it has one element, and adds no dims to `x`."""
    shape = constant.shape if constant else None
    return shape is not None and all(dim == 1 for dim in shape) and len(shape) <= (x.rank or 0)


@builds
def same_shape(build: Builder, x: Value, y: Value) -> bool:
    return x.shape is not None and x.shape == y.shape and None not in x.shape


@builds
def is_only_output(build: Builder, y: Value) -> bool:
    return y.producer is not None and y.producer.results == [y]


def is_moderate(*constants: Any) -> bool:
    """Whether all are so near 1 in magnitude that regrouping them brings no overflow or underflow."""
    magnitudes = (np.abs(np.asarray(constant, np.float64)) for constant in constants)
    return all(np.all((m >= 1 / _MODERATE) & (m <= _MODERATE)) for m in magnitudes)


def is_power_of_two(constant: Any) -> bool:
    return bool(np.all(np.abs(np.frexp(constant)[0]) == 0.5))


def holds_exactly(narrow: DType, wide: DType) -> bool:
    """Whether every value of one type survives a Cast to the other, and is still the same number."""
    return narrow is wide or wide.name in _WIDER.get(narrow.name, "").split()


_WIDER = {
    "bool": "u8 i8 u16 i16 u32 i32 u64 i64 f16 bf16 f32 f64",
    "u8": "u16 i16 u32 i32 u64 i64 f16 bf16 f32 f64",
    "i8": "i16 i32 i64 f16 bf16 f32 f64",
    "u16": "u32 i32 u64 i64 f32 f64",
    "i16": "i32 i64 f32 f64",
    "u32": "u64 i64 f64",
    "i32": "i64 f64",
    "f16": "f32 f64",
    "bf16": "f32 f64",
    "f32": "f64",
}


def _reach(shapes: Sequence[Any], goal: Sequence[Any]) -> bool:
    if None in shapes or max(map(len, shapes)) != len(goal):
        return False
    return all(
        dim == 1 or (dim is not None and any(len(shape) >= back and shape[-back] == dim for shape in shapes))
        for back, dim in enumerate(reversed(goal), 1)
    )


def _is_small(value: Value) -> bool:
    shape = value.shape
    return shape is not None and all(isinstance(dim, int) for dim in shape) and np.prod(shape) <= _SMALL  # type: ignore


@builds
def highest(build: Builder, x: Value) -> float:
    """A number that no element is proved to exceed."""
    return build.bounds(x).high
