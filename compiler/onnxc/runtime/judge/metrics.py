"""How far one model's outputs are from another's."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from onnxc.ir import Array, DType
from onnxc.ir.dtypes import FLOATS
from onnxc.runtime.judge.profile import MASK_FILL, Profile, Scales, against_signals
from onnxc.runtime.judge.variation import Variation

NOISE_MARGIN = 4
"""An error of up to this many times the noise may be noise itself."""

_NARROW_MASK_FILL = 5e3  # converters write a mask's fill as -65504 or -10000
_FLOOR, _NARROW_FLOOR = 0.1, 1.0
_LEAST_OVERFLOW = 10
"""A result that avoids an overflow is at least this large, since exp(10) fits every float type."""
_GRAIN = 2.0**-22
"""Two float32 roundings of 1. A tiny difference of numbers near 1 moves in steps of this size."""


@dataclass(frozen=True, slots=True)
class Error:
    relative: float = 0.0
    """The worst error of the whole, a channel or an element. If discrete, the share of elements that differ."""
    absolute: float = 0.0
    """The largest difference in one element."""
    fault: str = ""
    """Why the error is infinite."""
    is_discrete: bool = False
    noise: float = 0.0
    """The relative error of the reference against itself."""
    above_noise: float = 0.0
    """The relative error of the worst part that noise does not explain."""
    place: str = ""
    """Where that part is, in words. Empty for the whole."""
    whole: float = 0.0
    """The relative error of the whole, unless noise explains it."""

    def __str__(self) -> str:
        if self.fault:
            return self.fault
        if self.is_discrete:
            return f"{100 * self.relative:.3g}% of its elements are not equal"
        return f"its relative error is {self.above_noise or self.relative:.2g}{self.place}"


def output_errors(
    actual: Mapping[str, Any],
    expected: Mapping[str, Any],
    reruns: Sequence[Mapping[str, Any]] = (),
    *,
    narrow: bool = False,
    variations: Mapping[str, Variation] | None = None,
) -> dict[str, Error]:
    known = variations or {}
    return {
        name: error_of(actual[name], wanted, [run[name] for run in reruns], narrow=narrow, variation=known.get(name))
        if name in actual
        else _faulty("it is missing")
        for name, wanted in expected.items()
    }


def excused(got: Any, wanted: Any) -> Any:
    """`got`, but with the reference's elements where that has a NaN, or an infinity in place of a large number.

    A small number is no match for an infinity, which may be a mask's.
    """
    if isinstance(wanted, list) and not _other_form(got, wanted):
        return list(map(excused, got, wanted))
    if not isinstance(wanted, np.ndarray) or DType.from_numpy(wanted.dtype) not in FLOATS or _other_form(got, wanted):
        return got
    if np.isfinite(wanted).all():
        return got
    with np.errstate(invalid="ignore"):
        is_free = np.isnan(wanted) & ~np.isnan(got)
        is_free |= np.isinf(wanted) & np.isfinite(got) & (got * np.sign(wanted) >= _LEAST_OVERFLOW)
    return np.where(is_free, wanted.astype(got.dtype), got) if is_free.any() else got


def worst_error(actual: Mapping[str, Any], expected: Mapping[str, Any], *, narrow: bool = False) -> float:
    return worst_of(output_errors(actual, expected, narrow=narrow).values()).relative


def worst_of(errors: Iterable[Error]) -> Error:
    """The error that is furthest above its noise, but with the largest of each figure."""
    found = list(errors) or [Error()]
    return replace(
        max(found, key=lambda error: (error.above_noise, error.relative)),
        relative=max(error.relative for error in found),
        absolute=max(error.absolute for error in found),
        noise=max(error.noise for error in found),
        whole=max(error.whole for error in found),
    )


def error_of(
    got: Any,
    wanted: Any,
    reruns: Sequence[Any] = (),
    *,
    narrow: bool = False,
    masks: bool = False,
    variation: Variation | None = None,
) -> Error:
    """The error of a tensor, a sequence, a map or an absent optional.

    reruns     what the reference gives with other rounding errors, which shows its noise
    narrow     whether either side computes in float16 or bfloat16, whose errors near zero are larger
    masks      where `wanted` holds a mask's fill value, any large negative number will do
    variation  how much the reference varies over all its runs; by default, within `wanted`
    """
    if fault := _other_form(got, wanted):
        return _faulty(fault)
    reruns = [rerun for rerun in reruns if not _other_form(rerun, wanted)]
    if wanted is None:
        return Error()
    if isinstance(wanted, list):
        items = zip(got, wanted, *reruns)
        return worst_of(error_of(new, old, others, narrow=narrow, masks=masks) for new, old, *others in items)
    new, old, *others = (
        np.array([data[key] for key in wanted]) if isinstance(wanted, dict) else np.atleast_1d(data)
        for data in (got, wanted, *reruns)
    )
    if DType.from_numpy(old.dtype) not in FLOATS:
        return _discrete_error(new, old, others)
    with np.errstate(over="ignore", invalid="ignore"):
        return _float_error(new, old, others, narrow, masks, variation) if old.size else Error()


def _faulty(fault: str) -> Error:
    return Error(math.inf, math.inf, fault, above_noise=math.inf, whole=math.inf)


def other_structure(got: Any, wanted: Any) -> str:
    """How the two differ in kind, keys, length or shape, if they do."""
    if _kind(got) != _kind(wanted):
        return f"it is {_kind(got)}, not {_kind(wanted)}"
    if isinstance(wanted, dict):
        return "" if got.keys() == wanted.keys() else "it has other keys"
    if isinstance(wanted, list):
        return "" if len(got) == len(wanted) else f"it has {len(got)} items, not {len(wanted)}"
    shape, wanted_shape = list(np.shape(got)), list(np.shape(wanted))
    return "" if shape == wanted_shape else f"its shape is {shape}, not {wanted_shape}"


def _other_form(got: Any, wanted: Any) -> str:
    """The same, or in element type. One float type may stand for another."""
    if (fault := other_structure(got, wanted)) or _kind(wanted) != "a tensor":
        return fault
    new, old = (DType.from_numpy(np.asarray(data).dtype) for data in (got, wanted))
    return "" if new is old or (new in FLOATS and old in FLOATS) else f"its type is {new}, not {old}"


def _kind(data: Any) -> str:
    return {dict: "a map", list: "a sequence", type(None): "absent"}.get(type(data), "a tensor")


def _discrete_error(got: Array, wanted: Array, reruns: Sequence[Array]) -> Error:
    share, *noises = (np.count_nonzero(data != wanted) / max(wanted.size, 1) for data in (got, *reruns))
    noise = max(noises, default=0.0)
    if not share or DType.from_numpy(wanted.dtype) is DType.string:
        distance = float(bool(share))
    else:
        distance = float(np.abs(got.astype(np.float64) - wanted.astype(np.float64)).max())
    return Error(share, distance, "", True, noise, share if share > NOISE_MARGIN * noise else 0.0)


def _float_error(
    got: Array, wanted: Array, reruns: Sequence[Array], narrow: bool, masks: bool, variation: Variation | None
) -> Error:
    dtype = np.float64 if np.float64 in (got.dtype, wanted.dtype) else np.float32
    got, wanted = got.astype(dtype, copy=False), wanted.astype(dtype, copy=False)
    difference = _difference(got, wanted, masks)
    if (unmatched := np.isnan(difference)).any():
        return _faulty(f"it holds {got[unmatched][0]:g} in place of {wanted[unmatched][0]:g}")
    if not (reruns or difference.any()):
        return Error()
    finite = np.nan_to_num(wanted, nan=MASK_FILL, posinf=MASK_FILL, neginf=MASK_FILL)  # which makes them outliers
    scales = Scales(finite, _NARROW_FLOOR if narrow else _FLOOR)
    signals = list((variation or Variation([wanted])).signals(wanted.shape, scales.least_channel, narrow))

    def profile_of(moved: Array) -> Profile:
        return against_signals(scales.profile(moved), moved, signals)

    profile = profile_of(difference)
    noises, grain = [], 0.0
    for rerun in reruns:
        moved = np.nan_to_num(_difference(rerun.astype(dtype), wanted, masks))
        noises.append(profile_of(moved))
        grain = max(grain, min(NOISE_MARGIN * float(moved.max()), _GRAIN))
    beyond_grain = profile_of(np.where(difference > grain, difference, 0)) if grain else profile
    above_noise, place = _worst_above_noise(beyond_grain, noises, got, wanted)
    if signals and above_noise > scales.profile(difference).worst:
        place += ", measured against how much it varies"
    noise = max((each.worst for each in noises), default=0.0)
    whole = _whole_above_noise(beyond_grain, noises)
    return Error(profile.worst, float(difference.max()), noise=noise, above_noise=above_noise, place=place, whole=whole)


def _difference(got: Array, wanted: Array, masks: bool) -> Array:
    """NaN where only one side holds a NaN or an infinity."""
    difference = np.abs(got - wanted)
    if (special := ~((np.abs(wanted) < MASK_FILL) & np.isfinite(got))).any():
        new, old = got[special], wanted[special]
        alike = np.isclose(new, old, rtol=1e-6, atol=0, equal_nan=True)
        if masks:
            alike |= (old <= -MASK_FILL) & (new <= -_NARROW_MASK_FILL)
        difference[special] = np.where(alike, 0, np.where(np.isfinite(new) & np.isfinite(old), abs(new - old), np.nan))
    return np.asarray(difference)


def _whole_above_noise(profile: Profile, noises: Sequence[Profile]) -> float:
    return profile.whole if profile.whole > NOISE_MARGIN * max((noise.whole for noise in noises), default=0.0) else 0.0


def _worst_above_noise(profile: Profile, noises: Sequence[Profile], got: Array, wanted: Array) -> tuple[float, str]:
    """Each channel has its own noise, so that a noisy one excuses no other.

    A few reruns may miss a channel's noise by chance, so it counts as no less than the median along its axis.
    """
    worst, place = _whole_above_noise(profile, noises), ""
    for axis, errors in enumerate(profile.channels):
        if noises:
            noise = np.max([each.channels[axis] for each in noises], axis=0)
            errors = np.where(errors > NOISE_MARGIN * np.maximum(noise, np.median(noise)), errors, 0)
        if (error := float(errors.max())) > worst:
            worst, place = error, f" at index {errors.argmax()} of axis {axis}"
    if place and worst == profile.worst_element_error:
        index = profile.worst_element
        place = f" at {list(index)}, which holds {got[index]:.4g} in place of {wanted[index]:.4g}"
    return worst, place
