"""What is known of the inputs' ranges, and what the user is told of them."""

from __future__ import annotations

import math
from collections.abc import Container, Iterator, Mapping, Sequence

import numpy as np

from onnxc.analysis.fold.constants import Constants
from onnxc.ir import Array, Diagnostic, DType, Graph, Severity, Value
from onnxc.ir.dtypes import FLOATS, INTEGERS
from onnxc.runtime.backends.base import Feeds
from onnxc.runtime.inputs.elements import SAMPLE_BITS, spanning
from onnxc.runtime.inputs.request import Interval
from onnxc.runtime.inputs.roles import Role, role_of, usage_of

_MOST_NAMED = 8
_PIXELS = (0, 255)
_IMAGE_RANK = 4
_MOST_SETTINGS = 4
"""A vector this short holds a temperature, a scale or a threshold."""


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
    """None for integers that the user has given, and which are thus measured."""
    role, interval = role_of(value.name), _interval(_arrays(given, value.name))
    is_binary = interval is not None and interval[0] >= 0 and interval[1] <= 1
    if role in (Role.MASK, Role.PADDING) and (is_binary or not given):
        return 1.0
    if dtype.bits <= SAMPLE_BITS:
        return 2.0**dtype.bits
    if given:
        return 1.0 if is_binary and role is Role.DATA else None
    return math.inf


def as_pixels(root: Graph, constants: Constants, feeds: Feeds, known: Container[str]) -> list[Feeds]:
    """Copies of `feeds` with numbers from 0 to 255 in each float input whose range is not `known`.

    Masks, caches, settings and waveforms stay. In a second copy images are white, which is twice as bright as noise.
    """
    random, pixels = np.random.default_rng(0), {}
    for value in root.inputs:
        if value.dtype in FLOATS and value.name in feeds and value.name not in known:
            usage, shape = usage_of(value, constants), np.shape(feeds[value.name])
            is_setting = len(shape) <= 1 and math.prod(shape) <= _MOST_SETTINGS
            if usage.role is Role.DATA and usage.cache_axis is None and not (is_setting or _is_waveform(value)):
                pixels[value.name] = spanning(_PIXELS, value.dtype, shape, 0, random)
    white = {name: np.full_like(data, _PIXELS[1]) for name, data in pixels.items() if data.ndim >= _IMAGE_RANK}
    return [{**feeds, **pixels, **changed} for changed in (pixels, white) if changed]


def _is_waveform(value: Value) -> bool:
    """A batch of rows of any length. Pixels and features come in a fixed number, or have more axes."""
    return value.shape is not None and len(value.shape) == 2 and not isinstance(value.shape[1], int)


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
    """Whole ends for a range that spans several, so that inputs drawn alike are listed together."""
    low, high = interval
    return (math.floor(low), math.ceil(high)) if high - low > 2 else interval


def _arrays(sets: Sequence[Feeds], name: str) -> list[Array]:
    found = (feeds[name] for feeds in sets if isinstance(feeds.get(name), np.ndarray | np.generic | list))
    arrays = (np.asarray(item) for data in found for item in (data if isinstance(data, list) else [data]))
    return [array.astype(np.float64) for array in arrays if array.size and array.dtype.kind not in "OUSb"]


def _interval(arrays: Sequence[Array]) -> Interval | None:
    return (min(float(a.min()) for a in arrays), max(float(a.max()) for a in arrays)) if arrays else None
