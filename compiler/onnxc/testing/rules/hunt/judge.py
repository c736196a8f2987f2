"""Whether two results differ by more than rounding explains. docs/language.md states the standard."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from onnxc.ir import Array, DType
from onnxc.ir.dtypes import FLOATS
from onnxc.runtime.backends.base import RunError
from onnxc.runtime.judge.elementwise import close, first_wrong, mismatch
from onnxc.runtime.judge.tolerances import tolerances
from onnxc.testing.rules.hunt.example import Example, Role
from onnxc.testing.rules.hunt.mutations.types import PRECISION_ATTRIBUTES
from onnxc.testing.rules.hunt.noise import Noise
from onnxc.testing.rules.program import Program


class Judge:
    """For one example with its data. The costly measurements are made only if the plain comparison fails."""

    def __init__(self, example: Example, start: Example, right: Program, noise: Noise, tolerance: float | None) -> None:
        self.right = right
        self.example = example
        self.start = start
        self.noise = noise
        self.tolerance = tolerance or 0.0

    def difference(self, actual: list[Any], expected: list[Any]) -> str | None:
        got, wanted = list(arrays_in(actual)), list(arrays_in(expected))
        if _forms(got) != _forms(wanted):
            second = self.noise.on_reference
            is_disputed = not isinstance(second, RunError) and mismatch(actual, second) is None
            return None if is_disputed else mismatch(actual, expected, np.inf)
        for index, (one, other) in enumerate(zip(got, wanted)):
            if np.array_equal(one, other) or not (wrong := self._wrong(index, one, other, wanted)).any():
                continue
            if (wrong := wrong & ~self.noise.overflows(other.shape)).any():
                return f"output {index}: {first_wrong(one, other, wrong)}"
        return None

    def _wrong(self, index: int, got: Array, wanted: Array, like: Sequence[Array]) -> Array:
        def part(outputs: list[Any] | RunError) -> Array | None:
            arrays = [] if isinstance(outputs, RunError) else list(arrays_in(outputs))
            return arrays[index] if [a.shape for a in arrays] == [a.shape for a in like] else None

        dtype = DType.from_numpy(wanted.dtype)
        if dtype not in FLOATS:
            wrong = np.asarray(got != wanted)
            for opinion in (self.noise.in_float64, self.noise.on_reference):
                if (other := part(opinion)) is not None:
                    wrong &= got != other
            return wrong
        with np.errstate(all="ignore"):
            got, wanted = got.astype(np.float64), wanted.astype(np.float64)
            near = self._closeness(dtype, wanted)
            is_number = ~np.isnan(wanted)
            if not (wrong := is_number & ~near(got, wanted)).any():
                return np.asarray(wrong)
            moved = [[p for outputs in draws if (p := part(outputs)) is not None] for draws in self.noise.moved]
            levels = [p for outputs in self.noise.with_levels_moved if (p := part(outputs)) is not None]
            spread = self.noise.spread(moved, wanted) + self.noise.spread_of_levels(levels, wanted)
            near = near._replace(absolute=near.absolute + spread)
            # Terms near the end of the range may overflow in one order, and cancel in another.
            may_overflow = spread / tolerances(dtype).rounding > near.largest / 16
            if not (wrong := is_number & ~near(got, wanted) & ~(may_overflow & ~np.isfinite(got))).any():
                return np.asarray(wrong)
            if (exact := part(self.noise.in_float64)) is not None:
                wrong &= ~self._is_as_good(got, wanted, exact.astype(np.float64), near)
            elif self._is_extreme:
                wrong &= np.isfinite(wanted)
            if wrong.any() and (other := part(self.noise.on_reference)) is not None:
                wrong &= ~near(got, other.astype(np.float64))
            # onnxruntime's Sigmoid is off by a rounding of 1 in its tail, where the reference has the right digits.
            is_slight = abs(got - wanted) <= tolerances(DType.f32).rounding
            if (wrong & is_slight).any() and (other := part(self._right_on_reference)) is not None:
                wrong &= ~(is_slight & near(other.astype(np.float64), wanted))
            return np.asarray(wrong)

    def _is_as_good(self, got: Array, wanted: Array, exact: Array, near: _Closeness) -> Array:
        """Whether the right side errs about as much as the left does."""
        error = abs(wanted - exact)
        within = np.isfinite(error) & near._replace(absolute=near.absolute + 4 * error)(got, exact)
        # Near the ends of the range, the left side may underflow, or overflow inside an op.
        is_lost = ~near(wanted, exact) | (~np.isfinite(wanted) & (np.isfinite(exact) | np.isnan(got)))
        return np.asarray(within | is_lost if self._is_extreme else within)

    def _closeness(self, dtype: DType, wanted: Array) -> _Closeness:
        types = [dtype, *(DType.from_numpy(array.dtype) for array, _ in self._floats)]
        codes = [
            step.attribute(name) for step in self.example.steps for name in PRECISION_ATTRIBUTES & {*step.op.attrs}
        ]
        types += filter(None, map(DType.from_code, filter(None, codes)))
        # Functions such as Sigmoid have an absolute error in their tails, so results that are far smaller than
        # anything that went in need not have the right digits.
        scale = np.max(abs(wanted), initial=1.0, where=np.isfinite(wanted))
        for array, is_weight in self._floats:
            if (sizes := _magnitudes(array)).size:
                scale = min(scale, sizes.min() if is_weight else np.median(sizes))
        finest = np.finfo(wanted.dtype if dtype.numpy.kind != "f" else dtype.numpy)
        return _Closeness(
            max(self.tolerance, *(tolerances(each).rule for each in types)),
            max(tolerances(each).rounding for each in types) * scale + 2 * float(finest.smallest_subnormal),
            float(finest.max),
            any(not np.isfinite(array).all() for array, _ in self._floats),
        )

    @cached_property
    def _right_on_reference(self) -> list[Any] | RunError:
        return self.right.run_on_reference([self.example.feeds])[0]

    @cached_property
    def _floats(self) -> list[tuple[Array, bool]]:
        """Each tensor, and whether it is a weight. An input of the `check` is no weight, even if made constant."""
        leaves = {name: leaf for name, leaf in self.example.having(Role.DATA).items() if leaf.data.dtype.kind == "f"}
        return [(leaf.data, leaf.is_const and name not in self.start.feeds) for name, leaf in leaves.items()]

    @cached_property
    def _is_extreme(self) -> bool:
        """Whether a product of four of the numbers could leave the range of their type."""
        for array, _ in self._floats:
            limits, sizes = np.finfo(array.dtype), _magnitudes(array)
            if ((sizes > float(limits.max) ** 0.25) | (sizes < float(limits.tiny) ** 0.25)).any():
                return True
        return False


class _Closeness(NamedTuple):
    relative: float
    absolute: Any
    largest: float
    has_non_finite_inputs: bool

    def __call__(self, got: Array, wanted: Array) -> Array:
        # A result at the very end of the range may round to infinity.
        one, other = (np.clip(array, -self.largest, self.largest) for array in (got, wanted))
        agrees = close(one, other, self.relative, self.absolute)
        if self.has_non_finite_inputs:  # the order of a sum decides between an infinity and NaN
            agrees |= ~np.isfinite(got) & ~np.isfinite(wanted) & (np.isnan(got) | np.isnan(wanted))
        return agrees


def _magnitudes(array: Array) -> Array:
    sizes = abs(array.astype(np.float64)).reshape(-1)
    return np.asarray(sizes[np.isfinite(sizes) & (sizes > 0)])


def arrays_in(outputs: Any) -> Iterator[Array]:
    """The tensors in outputs that may be sequences, maps or absent."""
    if isinstance(outputs, list | dict):
        for item in [outputs[key] for key in sorted(outputs)] if isinstance(outputs, dict) else outputs:
            yield from arrays_in(item)
    elif outputs is not None:
        yield np.asarray(outputs)


def _forms(arrays: Sequence[Array]) -> list[tuple[DType, tuple[int, ...]]]:
    return [(DType.from_numpy(array.dtype), array.shape) for array in arrays]
