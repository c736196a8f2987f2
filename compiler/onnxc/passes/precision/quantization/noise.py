"""Measures the noise that a choice adds to its own layers' results, on rows that it was not fitted to."""

from __future__ import annotations

import numpy as np

from onnxc.ir import Array
from onnxc.passes.precision.quantization.choice import Choice
from onnxc.passes.precision.quantization.layers import Action
from onnxc.passes.precision.quantization.quantized_type import TINY
from onnxc.passes.precision.quantization.rounding import Rounded
from onnxc.passes.precision.quantization.smoothing import row_steps

_MOST_COLUMNS = 512
_LOUDEST = 2.0


def emphasis_of(rows: Array) -> Array:
    """Factors that cut each row down to a few times the median norm, or a few massive rows would count alone."""
    norms = np.sqrt(np.square(rows, dtype=np.float64).sum((0, 2), keepdims=True))
    return np.asarray(np.minimum(_LOUDEST * np.median(norms) / norms, 1), np.float32)


def noise_of(choice: Choice, matrices: Array, rounded: Rounded, rows: Array | None) -> float:
    """`matrices` are the site's own weights, and `rounded` what became of them once smoothed."""
    form, site, some = choice.form, choice.site, slice(None, None, -(-matrices.shape[2] // _MOST_COLUMNS))
    original = matrices[..., some].astype(np.float64)
    exact, inexact = choice.smoothing.of_weights(original, site.first), rounded.columns(some).real(form.block)
    of_weights = float(np.square(inexact - exact).sum() / (np.square(exact).sum() + TINY))
    if rows is None:
        return of_weights * (2 if form.activations else 1)
    smoothed, emphasis = choice.smoothing.of_rows(rows, site.first), emphasis_of(rows)
    variance = np.square((_as_read(smoothed, choice) @ inexact - smoothed @ exact) * emphasis).mean()
    if form.quantizes_output:
        variance += float(choice.types[site.first.result].scale) ** 2 / 12
    signal = np.square(rows @ original * emphasis).mean()
    return float(variance / (signal + TINY)) + of_weights * site.does(Action.LOOKS_UP)


def _as_read(rows: Array, choice: Choice) -> Array:
    if choice.form.activations is None:
        return rows
    if choice.form.is_static:
        return choice.types[choice.site.inputs[0]].rounded(rows)
    steps = row_steps(rows, choice.form.activations, choice.row_zero_point)
    if not choice.site.first.is_pointwise:  # one scale serves a whole sample
        steps = steps.max()
    return np.asarray(np.rint(rows / steps) * steps)
