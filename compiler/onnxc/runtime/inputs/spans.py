"""Copies of a set of inputs that reach the ends of a range."""

from __future__ import annotations

from collections.abc import Container, Mapping

import numpy as np

from onnxc.analysis.fold.constants import Constants
from onnxc.ir import Array, DType, Graph, Value
from onnxc.ir.dtypes import FLOATS
from onnxc.runtime.backends.base import Feeds
from onnxc.runtime.inputs.numbers import Interval, spanning
from onnxc.runtime.inputs.roles import usage_of

PIXELS = (0, 255)
_IMAGE_RANK = 4


def redrawn(feeds: Feeds, spans: Mapping[str, tuple[DType, Interval]]) -> dict[str, Array]:
    """New numbers for these inputs, in the shapes that they have in `feeds`."""
    random = np.random.default_rng(0)
    return {name: spanning(span, dtype, np.shape(feeds[name]), 0, random) for name, (dtype, span) in spans.items()}


def as_pixels(root: Graph, constants: Constants, feeds: Feeds, known: Container[str]) -> list[Feeds]:
    """Copies of `feeds` with numbers from 0 to 255 in each float input whose range is not `known`.

    Masks, caches, settings and waveforms stay. In a second copy images are white, which is twice as bright as noise.
    """
    spans = {
        value.name: (value.dtype, PIXELS)
        for value in root.inputs
        if value.dtype in FLOATS and value.name in feeds and value.name not in known and not _is_waveform(value)
        if usage_of(value, constants).holds_data(np.shape(feeds[value.name]))
    }
    pixels = redrawn(feeds, spans)
    white = {name: np.full_like(data, PIXELS[1]) for name, data in pixels.items() if data.ndim >= _IMAGE_RANK}
    return [{**feeds, **pixels, **changed} for changed in (pixels, white) if changed]


def _is_waveform(value: Value) -> bool:
    """A batch of rows of any length. Pixels and features come in a fixed number, or have more axes."""
    return value.shape is not None and len(value.shape) == 2 and not isinstance(value.shape[1], int)
