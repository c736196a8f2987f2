"""What is known of the inputs' ranges, and what the user is told of them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from onnxc.ir import Array, Diagnostic, DType, Graph, Severity, Value
from onnxc.ir.dtypes import INTEGERS
from onnxc.runtime.backends.base import Feeds
from onnxc.runtime.inputs.elements import SAMPLE_BITS
from onnxc.runtime.inputs.numbers import Interval
from onnxc.runtime.inputs.roles import Role, role_of

_MOST_NAMED = 8


def input_peaks(root: Graph, ranges: Mapping[str, Interval], given: Sequence[Feeds]) -> dict[Value, float]:
    """The largest magnitude of the inputs for which that is known. It is infinite for integers that nothing limits."""
    peaks = {}
    for value in root.inputs:
        if value.name in ranges:
            peaks[value] = max(map(abs, ranges[value.name]))
        elif value.dtype in INTEGERS and value.tensor is None and (peak := _peak(value, value.dtype, given)):
            peaks[value] = peak
    return peaks


def _peak(value: Value, dtype: DType, given: Sequence[Feeds]) -> float | None:
    """None if the user gave data for it, since its range is then measured."""
    role, interval = role_of(value.name), _interval(_arrays(given, value.name))
    is_binary = interval is not None and interval[0] >= 0 and interval[1] <= 1
    if role in (Role.MASK, Role.PADDING) and (is_binary or not given):
        return 1.0
    if dtype.bits <= SAMPLE_BITS:
        return 2.0**dtype.bits
    if given:
        return 1.0 if is_binary and role is Role.DATA else None
    return math.inf


def range_note(root: Graph, sets: Sequence[Feeds]) -> Iterator[Diagnostic]:
    """Generated inputs are a guess, so the user must be able to see whether it fits their data."""
    names_by_range: dict[str, list[str]] = {}
    for value in root.inputs:
        if interval := _interval(_arrays(sets, value.name)):
            low, high = (f"{end:.0f}" if value.dtype in INTEGERS else f"{end:.3g}" for end in _outward(interval))
            names_by_range.setdefault(f"at {low}" if low == high else f"from {low} to {high}", []).append(value.name)
    if names_by_range:
        listed = "; ".join(f"{_listed(names)} {interval}" for interval, names in names_by_range.items())
        remedy = "if yours go further, give --input-range NAME:LOW,HIGH or real data with --inputs"
        message = f"the result holds for inputs in the ranges that were measured: {listed}"
        yield Diagnostic("input-ranges", message, "", remedy, Severity.NOTE)


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(f"'{name}'" for name in names[:_MOST_NAMED]) + more


def _outward(interval: Interval) -> Interval:
    """A wide range is rounded outward, so that inputs from one distribution are listed together."""
    low, high = interval
    return (math.floor(low), math.ceil(high)) if high - low > 2 else interval


def _arrays(sets: Sequence[Feeds], name: str) -> list[Array]:
    found = (feeds[name] for feeds in sets if isinstance(feeds.get(name), np.ndarray | np.generic | list))
    arrays = (np.asarray(item) for data in found for item in (data if isinstance(data, list) else [data]))
    return [array.astype(np.float64) for array in arrays if array.size and array.dtype.kind not in "OUSb"]


def _interval(arrays: Sequence[Array]) -> Interval | None:
    return (min(float(a.min()) for a in arrays), max(float(a.max()) for a in arrays)) if arrays else None
