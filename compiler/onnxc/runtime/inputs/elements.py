"""Makes up the elements of one input."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from onnxc.ir import Array, DType, MapType, OptionalType, SequenceType, TensorType, Type, Value
from onnxc.ir.dtypes import FLOATS, INTEGERS
from onnxc.runtime.backends.base import RunError
from onnxc.runtime.inputs.numbers import Interval, spanning
from onnxc.runtime.inputs.roles import Role, Usage, is_setting
from onnxc.runtime.inputs.sizes import Sizes

_WORDS = ("alpha", "bravo", "charlie", "delta", "echo")
_MOST_ELEMENTS = 1 << 28
SAMPLE_BITS = 16
"""An integer type of at most this many bits usually holds pixels or sound, which span its whole range."""


@dataclass
class Filler:
    usage: Usage
    sizes: Sizes
    seed: int
    random: np.random.Generator
    interval: Interval | None = None
    """The range that the user gives for the input."""

    def of(self, type_: Type | None, value: Value) -> Any:
        match type_:
            case OptionalType(element):
                return self.of(element, value)
            case SequenceType(element):
                return [self.of(element, value) for _ in range(2)]
            case MapType(key, TensorType(DType() as dtype)):
                keys = _WORDS if key is DType.string else range(len(_WORDS))
                return dict(zip(keys, replace(self, usage=Usage(Role.DATA))._tensor(dtype, (len(keys),)).tolist()))
            case TensorType(DType() as dtype) if math.prod(self.sizes[value]) <= _MOST_ELEMENTS:
                return np.asarray(self._tensor(dtype, self.sizes[value])).astype(dtype.numpy)
        raise RunError(f"no data can be made up for input '{value.name}' of type {type_}")

    def _tensor(self, dtype: DType, shape: tuple[int, ...]) -> Array:
        role, choices = self.usage.role, self.usage.choices
        if dtype is DType.string:
            return self.random.choice(choices or _WORDS, shape)
        if self.interval:
            return spanning(self.interval, dtype, shape, self.seed, self.random)
        if role in (Role.MASK, Role.PADDING):
            return np.full(shape, role is Role.MASK)
        if dtype is DType.bool:  # a flag takes each of its values in turn
            return np.full(shape, self.seed % 2 == 0) if math.prod(shape) == 1 else self.random.random(shape) < 0.5
        if dtype in INTEGERS:
            return self._integers(dtype, shape)
        if dtype in FLOATS and is_setting(shape):
            return self.random.uniform(0.5, 1.0, shape)
        if self.sizes.guess.positive:
            return self.random.uniform(0.05, 0.95, shape)
        return self.random.standard_normal(shape, np.float32)

    def _integers(self, dtype: DType, shape: tuple[int, ...]) -> Array:
        role, bound, choices = self.usage.role, self.usage.bound, self.usage.choices
        limit = self.sizes.guess.integer_limit
        if role is Role.POSITIONS:
            positions = self.sizes.past + np.arange(shape[-1] if shape else 1)
            return np.resize(positions % bound if bound else positions, shape)
        if role is Role.LENGTH:
            return np.full(shape, self.sizes.length)
        if bound:
            return self._indices(min(bound, 1 << (dtype.bits - 1)), shape)
        if role is Role.SAMPLE_RATE:
            return np.full(shape, self.sizes.guess.sample_rate)
        if math.prod(shape) == 1:  # a mode, a count or a step
            return np.full(shape, choices[0] if choices and self.seed % 2 == 0 else min(3, (limit or 4) - 1))
        if len(choices) > 2:
            return self.random.choice(choices, shape)
        if dtype.bits <= SAMPLE_BITS and limit is None:
            return spanning((-(2**dtype.bits), 2**dtype.bits), dtype, shape, self.seed, self.random)
        return self.random.integers(0, min(limit or 100, 2**dtype.bits), shape)

    def _indices(self, bound: int, shape: tuple[int, ...]) -> Array:
        """A vocabulary has its special tokens at one end, and they give a language model its largest values."""
        indices = self.random.integers(0, bound, shape)
        spaced = indices.reshape(-1)[2::3]
        spaced[:] = np.resize([0, 1, 2, -1, 3, 4, 5, -2], spaced.size) % bound
        return indices
