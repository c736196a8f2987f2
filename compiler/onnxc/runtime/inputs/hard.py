"""Inputs that are real but unusual: padded, empty, hashed, missing. Each is a seeded set with one thing changed."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from onnxc.ir import Array, DType, Value
from onnxc.ir.dtypes import FLOATS, INTEGERS
from onnxc.runtime.backends.base import Feeds, OutOfMemoryError, RunError
from onnxc.runtime.inputs import flows
from onnxc.runtime.inputs.masks import Masking
from onnxc.runtime.inputs.numbers import limits
from onnxc.runtime.inputs.request import InputRequest
from onnxc.runtime.inputs.roles import Role
from onnxc.runtime.inputs.seeded import FIRST_GUESSES, Generator
from onnxc.runtime.inputs.sizes import shape_of
from onnxc.runtime.inputs.spans import PIXELS
from onnxc.runtime.judge.metrics import worst_error
from onnxc.runtime.judge.tolerances import default_tolerance
from onnxc.runtime.runner import Runner

RIGHT_PADDED = "padding on the right"

_MOST_OF_A_KIND = 3
_MASKED_ROWS = ("unmasked-rows", "unread-masked-rows", "right-padded")
_FINITE = ("finite-scores", "ordered-comparisons", "even-neighbours")

Changes = dict[str, Any]
HardChange = tuple[str, tuple[str, ...], Changes]
"""Its kind, the assumptions that rule it out, and the inputs that it changes."""


class HardSet(dict[str, Any]):
    def __init__(self, feeds: Feeds, kind: str, flag: str) -> None:
        super().__init__(feeds)
        self.kind = kind
        self.flag = flag
        """The flag with which a user rules such inputs out."""

    @property
    def remedy(self) -> str:
        return f"if real inputs are never so, give {self.flag} or --inputs"


class HardSetError(RunError):
    """A model fails on a hard set."""

    def __init__(self, why: object, feeds: HardSet) -> None:
        super().__init__(str(why))
        self.feeds = feeds


def hard_inputs(runner: Runner, request: InputRequest, usual: Feeds, kinds: Collection[str] = ()) -> list[HardSet]:
    """Those of `kinds`, or of any, that the user has not ruled out, and on which the model runs without overflow."""
    found, runs = [], []
    with closing(runner):
        sets = [feeds for feeds in _Maker(runner, request, usual).sets() if not kinds or feeds.kind in kinds]
        fatal = runner.crashing(sets)
        for feeds in sets:
            with suppress(RunError, OutOfMemoryError):
                if not any(feeds is each for each in fatal):
                    runs.append(runner.run(feeds))
                    found.append(feeds)
    if not (runner.narrow_types and found):
        return found
    with closing(runner.in_float32()) as wide:
        return [feeds for feeds, outputs in zip(found, runs) if _is_accurate(outputs, wide, feeds)]


def _is_accurate(outputs: Mapping[str, Any], wide: Runner, feeds: Feeds) -> bool:
    """Whether a narrow model is near its float32 results. Half the tolerance is left for the other model."""
    try:
        return worst_error(outputs, wide.run(feeds), narrow=True) <= default_tolerance(wide.narrow_types) / 2
    except RunError:
        return False


class _Maker:
    def __init__(self, runner: Runner, request: InputRequest, usual: Feeds) -> None:
        self._runner, self._request, self._usual = runner, request, usual
        self._generator = Generator(runner, request)
        self._usages = self._generator.usages
        self._arrays = {
            v: data for v in self._usages if isinstance(data := usual.get(v.name), np.ndarray) and data.ndim
        }
        self._random = np.random.default_rng(0)

    def sets(self) -> Iterator[HardSet]:
        for kind, assumptions, changes in (*self._paddings(), *self._numbers(), *self._sizes()):
            allowed = {name: data for name, data in changes.items() if self._is_in_range(name, data)}
            is_new = any(
                not np.array_equal(allowed[v.name], old) for v, old in self._arrays.items() if v.name in allowed
            )
            if is_new and self._request.assumptions.isdisjoint(assumptions):
                is_resized = any(np.shape(allowed.get(v.name, old)) != old.shape for v, old in self._arrays.items())
                flag = f"--assume={assumptions[0]}" if assumptions else "--dim" if is_resized else "--input-range"
                yield HardSet({**self._usual, **allowed}, kind, flag)

    def _is_in_range(self, name: str, data: Any) -> bool:
        if name not in self._request.ranges or not isinstance(data, np.ndarray):
            return True
        low, high = self._request.ranges[name]  # which take the type of a float array, and so its rounding
        return bool(((data >= low) & (data <= high)).all())

    def _paddings(self) -> Iterator[HardChange]:
        yield RIGHT_PADDED, (), self._padded("right")
        yield "padding on the left", _MASKED_ROWS, self._padded("left")
        yield "a sample that is all padding", _MASKED_ROWS, self._padded("all")
        if zeros := {value.name: _zero_padded(data) for value, data in self._data(FLOATS).items()}:
            yield "zeros as padding", _FINITE, self._padded("right") | zeros
        labels = {
            value.name: self._random.integers(0, 4, data.shape).astype(data.dtype)
            for value, data in self._arrays.items()
            if self._usages[value].role is Role.MASK and not self._usages[value].masking and value.dtype in INTEGERS
        }
        yield "a mask that holds labels", ("binary-masks", "right-padded"), labels

    def _padded(self, side: str) -> Changes:
        changes = {}
        for value, data in self._arrays.items():
            usage, hidden = self._usages[value], _padding(data.shape, side)
            if value in self._biases:
                lowest, _ = limits(DType.from_numpy(data.dtype))
                changes[value.name] = np.where(hidden, lowest, 0).astype(data.dtype)
            elif usage.role in (Role.MASK, Role.PADDING) and value.dtype is not DType.string:
                changes[value.name] = (hidden == (usage.role is Role.PADDING)).astype(data.dtype)
            elif usage.role is Role.LENGTH and value.dtype in INTEGERS and side != "left":
                changes[value.name] = shorter = data.copy()
                shorter[-1:] = _kept(data[-1:]) if side == "right" else 0
            elif usage.bound and usage.choices and data.ndim > 1:  # the model finds the padding by its id
                changes[value.name] = np.where(hidden, usage.choices[0], data).astype(data.dtype)
        return changes

    @cached_property
    def _biases(self) -> list[Value]:
        """The inputs that are added to scores as a mask. Padding the scores too would hide a mask that is ignored."""
        added = [value for value in self._arrays if self._usages[value].masking is Masking.ADDS]
        named = [value for value in added if self._usages[value].role is not Role.DATA]
        if any(self._usages[value].role in (Role.MASK, Role.PADDING) for value in self._arrays):
            return named
        return sorted(added, key=lambda value: -self._arrays[value].size)[-1:]

    def _data(self, dtypes: Collection[DType]) -> dict[Value, Array]:
        return {
            value: data
            for value, data in self._arrays.items()
            if value.dtype in dtypes and self._usages[value].holds_data(data.shape) and value not in self._biases
        }

    def _numbers(self) -> Iterator[HardChange]:
        integers = self._data(INTEGERS)
        ids = {v: data for v, data in integers.items() if self._usages[v].bound or not flows.may_set_a_size(v)}
        signed = {v.name: _with_every(3, -1, data) for v, data in ids.items() if data.dtype.kind == "i"}
        yield "ids of -1", ("nonnegative-ids",), signed
        large = {v.name: self._large(v, data) for v, data in ids.items() if not self._usages[v].bound}
        yield "large ids", ("small-integers",), large
        floats = self._data(FLOATS)
        tested = [value for value in floats if flows.is_tested_for_nan(value)]
        yield "NaN", _FINITE, {value.name: _with_every(floats[value].size, np.nan, floats[value]) for value in tested}
        free = {value: data for value, data in floats.items() if value.name not in self._request.ranges}
        bright = [value for value, data in free.items() if _is_image(data)]
        pixels = {v.name: self._random.uniform(*PIXELS, free[v].shape).astype(free[v].dtype) for v in bright}
        yield "numbers up to 255", (), pixels
        if self._runner.narrow_types:  # where an unsound form of an op overflows first
            yield "numbers in the thousands", (), {value.name: data * 1000 for value, data in free.items()}
        centred = {}
        for value, data in free.items():
            if offset := flows.offset_of(value, self._generator.constants):
                with suppress(ValueError):  # the constants may broadcast the input instead
                    mean, deviation = (np.broadcast_to(each, data.shape) for each in offset)
                    centred[value.name] = (mean + deviation * data).astype(data.dtype)
        yield "numbers near the mean that the model subtracts", (), centred

    def _large(self, value: Value, data: Array) -> Array:
        """Large ids, some of which differ only in their last bits. An input that is cast to float32 is no id."""
        floats = flows.floats_made_of(value)
        if data.dtype.itemsize < 4 or floats - {DType.f64}:
            return data
        highest = min(int(np.iinfo(data.dtype).max), 2**31 - 1 if floats else 2**62)
        spread = self._random.integers(2**24, highest, data.shape)
        is_close = np.arange(data.size).reshape(data.shape) % 2 == 1
        return np.where(is_close, highest // 3 + data.astype(np.int64) % 4, spread).astype(data.dtype)

    def _sizes(self) -> Iterator[HardChange]:
        for name, values in list(self._leading_dims().items())[:_MOST_OF_A_KIND]:
            emptied = {value.name: self._cut(value, name, 0) for value in self._arrays}
            yield f"a size of 0 for {name or 'the first dim'}", ("nonempty",), emptied
            fresh = [value for value in values if self._usages[value].cache_axis is None]
            for value in fresh[:_MOST_OF_A_KIND] if name and len(values) > 1 else ():
                yield f"a size of 1 for {name} in '{value.name}' alone", (), {value.name: self._cut(value, name, 1)}
        first = FIRST_GUESSES[0]
        for kind, guess in (("an empty cache", replace(first, past=0)), ("a length of 1", replace(first, length=1))):
            with suppress(RunError):
                feeds, usual = self._generator.feeds(0, guess), self._generator.feeds(0, first)
                if any(np.shape(feeds[value.name]) != np.shape(usual[value.name]) for value in self._arrays):
                    yield kind, (), dict(feeds)

    def _leading_dims(self) -> dict[str, list[Value]]:
        """The inputs that start with each free dim, by its name. Dims without a name go together."""
        found: dict[str, list[Value]] = {}
        for value in self._arrays:
            dim = shape_of(value.declared)[0]
            if not (isinstance(dim, int) or str(dim) in self._request.dims or (value.name, 0) in self._request.axes):
                found.setdefault("" if dim is None else str(dim), []).append(value)
        return found

    def _cut(self, value: Value, name: str, size: int) -> Array:
        dims = shape_of(value.declared)
        chosen = [str(dim) == name if name else (axis, dim) == (0, None) for axis, dim in enumerate(dims)]
        return np.ascontiguousarray(self._arrays[value][tuple(slice(size if cut else None) for cut in chosen)])


def _kept(length: Any) -> Any:
    return length - length // 2


def _padding(shape: tuple[int, ...], side: str) -> Array:
    """Where the last sample is padded. On the left, a mask with a row for each query is causal too."""
    hidden, length = np.zeros(shape, bool), shape[-1]
    steps = {"right": slice(_kept(length), None), "left": slice(length // 2), "all": slice(None)}[side]
    (hidden[-1:] if len(shape) > 1 else hidden)[..., steps] = True
    if side == "left" and len(shape) > 2 and shape[-2] > 1:
        hidden |= np.triu(np.ones(shape[-2:], bool), 1 + max(length - shape[-2], 0))
    return hidden


def _zero_padded(data: Array) -> Array:
    """The steps are the last axis but one, where the last holds features."""
    padded, axis = data.copy(), data.ndim - (2 if data.ndim > 2 else 1)
    (padded[-1:] if axis else padded)[(*[slice(None)] * axis, slice(_kept(data.shape[axis]), None))] = 0
    return padded


def _with_every(step: int, number: float, data: Array) -> Array:
    changed = data.copy()
    changed.reshape(-1)[:: max(step, 1)] = number
    return changed


def _is_image(data: Array) -> bool:
    return data.ndim >= 3 and not {data.shape[-3], data.shape[-1]}.isdisjoint((3,) if data.ndim == 3 else (1, 3))
