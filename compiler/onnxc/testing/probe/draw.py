"""The choices that make up one case. The same list of choices always gives the same case."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from onnxc.ir import Array, DType, OpDef
from onnxc.ir.types import tensor_kind
from onnxc.runtime.inputs.numbers import on_grid

T = TypeVar("T")
COMMON_TYPES = (DType.f32, DType.i64, DType.i32, DType.bool, DType.f16, DType.f64, DType.i8, DType.u8)
"""Each op is tried in these."""
RARE_TYPES = (DType.i16, DType.u16, DType.u32, DType.u64)
"""Only Cast is tried in these, so other ops run between casts."""
_SIZES = (3, 4, 5, 2, 3, 2, 2)


@dataclass(frozen=True)
class Traits:
    """What holds for the toolchain whatever the op, so that no case is spent on it again."""

    opset: int
    ir_version: int
    types: frozenset[DType] = frozenset(COMMON_TYPES + RARE_TYPES)
    fed_as_floats: frozenset[DType] = frozenset()
    """Run-time operands of these types come from a Cast, since toolchains take fewer types at their inputs."""
    max_rank: int | None = None
    has_batches: bool = True
    """False if the first dim of an input must be 1."""
    static_shapes: bool = True
    exact_ranks: frozenset[int] = frozenset()
    """Results of these ranks come back in their own shape. Others gain or lose dims of 1."""


@dataclass(frozen=True)
class Operand:
    data: Array
    is_constant: bool = False
    is_setting: bool = False
    """Its elements say what the op does, as axes and pads do. It may be an attribute in some versions."""
    is_floored: bool = False
    """It passes through a Floor first."""


@dataclass
class Draw:
    """Choice 0 is always the plainest, so a case departs from the plain one only where `choices` are not 0."""

    op: OpDef
    traits: Traits
    choices: Sequence[int] = ()
    taken: list[int] = field(default_factory=list)
    widths: list[int] = field(default_factory=list)
    """How many options each choice had."""
    of_data: list[int] = field(default_factory=list)
    """The positions of the choices that change only the elements of an input."""

    def __post_init__(self) -> None:
        self.random = np.random.default_rng([zlib.crc32(self.op.name.encode()), *self.choices])

    def pick(self, *options: T) -> T:
        if len(options) == 1:
            return options[0]
        position = len(self.taken)
        self.taken.append(self.choices[position] % len(options) if position < len(self.choices) else 0)
        self.widths.append(len(options))
        return options[self.taken[-1]]

    def pick_data(self, *options: T) -> T:
        """No condition can see such a choice, so a fault that it brings out rules out the whole op."""
        self.of_data.append(len(self.taken))
        return self.pick(*options)

    def sometimes(self) -> bool:
        return self.pick(False, True)

    def dtype(self, index: int = 0, among: Sequence[DType] = COMMON_TYPES) -> DType:
        """A type that the schema allows for that input."""
        allowed = [dtype for dtype in among if tensor_kind(dtype) in self.op.inputs[index].kinds]
        return self.pick(*([dtype for dtype in allowed if dtype in self.traits.types] or allowed[:1]))

    def index_type(self) -> DType:
        return self.pick(DType.i64, DType.i32)

    def batch(self) -> int:
        return self.pick(2, 1) if self.traits.has_batches else 1

    def rank(self, lowest: int = 0, highest: int = 6, plain: int = 4) -> int:
        ranks = range(lowest, max(lowest, min(highest, self.traits.max_rank or highest)) + 1)
        return self.pick(*sorted(ranks, key=lambda rank: abs(rank - plain)))

    def shape(self, lowest: int = 0, highest: int = 6, plain: int = 4) -> list[int]:
        """Neighbouring dims differ, so that a mix-up of axes shows."""
        rank, batch, unit = self.rank(lowest, highest, plain), self.batch(), self.pick(None, -1, 1)
        shape = [5] if rank == 1 and batch > 1 else [batch, *_SIZES][:rank]
        if unit is not None and rank > 1:
            shape[unit] = 1
        return shape

    def axis(self, rank: int) -> int:
        axis = self.pick(rank - 1, 1, 0, rank - 2) % max(rank, 1)
        return axis - rank if self.sometimes() else axis

    def axes(self, rank: int) -> list[int]:
        everything = list(range(rank))
        axes = self.pick([rank - 1], [1], [0], [rank - 2], everything[2:], everything, [0, 2], [rank - 1, 1])
        axes = list(dict.fromkeys(axis % max(rank, 1) for axis in axes or [0]))
        return [axis - rank for axis in axes] if self.sometimes() else axes

    def numbers(self, shape: Sequence[int], dtype: DType, low: float = -3, high: float = 3) -> Array:
        return on_grid(self.random, dtype, shape, (low, high))

    def fed(self, shape: Sequence[int], dtype: DType = DType.f32, low: float = -3, high: float = 3) -> Operand:
        return Operand(self.numbers(shape, dtype, low, high))

    def stored(self, shape: Sequence[int], dtype: DType = DType.f32, low: float = -3, high: float = 3) -> Operand:
        return Operand(self.numbers(shape, dtype, low, high), is_constant=True)

    def operand(self, shape: Sequence[int], dtype: DType = DType.f32, low: float = -3, high: float = 3) -> Operand:
        """Plainly fed at run time, but sometimes a constant."""
        return Operand(self.numbers(shape, dtype, low, high), is_constant=self.sometimes())

    def weight(self, shape: Sequence[int], dtype: DType = DType.f32, low: float = -2, high: float = 2) -> Operand:
        """Plainly a constant, but sometimes fed at run time."""
        return Operand(self.numbers(shape, dtype, low, high), is_constant=not self.sometimes())

    def setting(self, data: Any, dtype: DType = DType.i64, *, may_be_fed: bool = True) -> Operand | None:
        is_fed = may_be_fed and self.sometimes()
        return None if data is None else Operand(np.asarray(data, dtype.numpy), not is_fed, is_setting=True)

    def indices(self, shape: Sequence[int], size: Any, dtype: DType = DType.i64) -> Operand:
        """Only constant ones are ever negative: a condition could not tell negative ones at run time from others."""
        is_constant, from_end = self.pick((True, False), (False, False), (True, True))
        data = self.random.integers(0, size, shape) - size * from_end
        return Operand(np.asarray(data, dtype.numpy), is_constant, is_setting=True)
