"""Runs the float model on samples, and keeps a summary of bounded size of what its layers read and give."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from onnxc.ir import Array, Model, Value
from onnxc.janitor import scratch_folder
from onnxc.passes.precision.quantization.layers import Action, Layer, Site
from onnxc.runtime.backends.base import Feeds
from onnxc.runtime.capture import Capture
from onnxc.runtime.runner import Runner
from onnxc.serde.atomic import reporting_failure

_MOST_PEAKS = 64
"""Further samples are merged into the peaks of earlier ones."""
MOST_ROWS, _FEWEST_ROWS, _ROWS_FOR_EACH_TERM = 8192, 2048, 4
_HUGE = 1e15
"""A larger number is a mask's fill, or would overflow when it is squared."""
_MOST_ELEMENTS = 1 << 25
"""In the rows of one site."""


@dataclass
class Extent:
    """The lowest and highest number in each channel of a value, with one row for each sample that computed it."""

    lows: list[Array] = field(default_factory=list)
    highs: list[Array] = field(default_factory=list)
    size: float = 0.0
    """The mean number of elements that a sample computes."""
    is_finite: bool = True
    _seen: int = 0

    def add(self, tensor: Array, axis: int | None, share: float) -> None:
        if not tensor.size:
            return
        self.size += tensor.size * share
        channels = tensor.reshape(1, -1) if axis is None else np.moveaxis(tensor, axis, 0)
        others = tuple(range(1, channels.ndim))
        low, high = channels.min(others, initial=0), channels.max(others, initial=0)
        self.is_finite &= bool((low > -_HUGE).all() and (high < _HUGE).all())
        if self._seen < _MOST_PEAKS:
            self.lows.append(low)
            self.highs.append(high)
        else:
            slot = self._seen % _MOST_PEAKS
            self.lows[slot], self.highs[slot] = np.minimum(self.lows[slot], low), np.maximum(self.highs[slot], high)
        self._seen += 1

    @property
    def peaks(self) -> Array:
        return np.asarray(np.maximum(np.negative(self.lows), self.highs))

    @property
    def is_informative(self) -> bool:
        """A value that was always zero says nothing of its range."""
        return bool(self.lows) and self.is_finite and bool(self.peaks.any())


class Calibration:
    """`extents` cover all samples. A site's rows are a sample of what its sums read, and lie on disk."""

    def __init__(self, sites: Sequence[Site], values: Iterable[Value], most_rows: int) -> None:
        """`values` are those to measure besides the inputs of products."""
        self._sites = [site for site in sites if site.does(Action.MULTIPLIES) or site.does(Action.CONVOLVES)]
        self._readers: dict[Value, list[tuple[Site, Layer]]] = {}
        self._axes = {value: _image_axis(value) for value in values}
        for site in self._sites:
            for value, layer in {layer.inputs[0]: layer for layer in site.layers if layer.inputs}.items():
                self._readers.setdefault(value, []).append((site, layer))
                self._axes[value] = -1 if layer.action is Action.MULTIPLIES else 1
        self.extents = {value: Extent() for value in self._axes}
        self._folder = scratch_folder()
        self._files = {site: Path(self._folder.name, str(index)) for index, site in enumerate(self._sites)}
        self._room = {site: min(_wanted_rows(site.first), most_rows) for site in self._sites}
        self._random = np.random.default_rng(0)

    def run(self, model: Model, runner: Runner, samples: Sequence[Feeds], progress: Callable[[str], None]) -> None:
        capture = Capture(model, runner, list(self._axes) if samples else [])
        for index, feeds in enumerate(samples):
            progress(f"calibrating on sample {index + 1} of {len(samples)}")
            # Twice a fair share, since some samples have few rows.
            quota = {
                site: min(room, math.ceil(2 * room / (len(samples) - index + 1))) for site, room in self._room.items()
            }
            for value, tensor in capture.run(feeds):
                self.extents[value].add(tensor, self._axes[value], 1 / len(samples))
                for site, layer in self._readers.get(value, ()) if tensor.size else ():
                    self._keep_rows(site, layer, tensor, min(quota[site], self._room[site]))

    def rows(self, site: Site) -> Array | None:
        """By group, row and term, in the order of the samples. None if there are no finite ones."""
        if not (site in self._files and self._files[site].exists()):
            return None
        rows = np.fromfile(self._files[site], np.float32).reshape(-1, site.first.groups, site.first.depth)
        rows = rows[(np.abs(rows) < _HUGE).all((1, 2)) & rows.any((1, 2))]
        return rows.transpose(1, 0, 2) if len(rows) else None

    def has_seen(self, site: Site) -> bool:
        return any(extent.size for value in site.inputs if (extent := self.extents.get(value)))

    def close(self) -> None:
        self._folder.cleanup()

    def _keep_rows(self, site: Site, layer: Layer, tensor: Array, most: int) -> None:
        if not most:
            return
        rows = np.atleast_2d(tensor) if layer.action is Action.MULTIPLIES else _windows(tensor, layer)
        places = rows.shape[: -1 if layer.action is Action.MULTIPLIES else tensor.ndim - 1]
        chosen = self._random.choice(count := math.prod(places), min(most, count), replace=False)
        self._room[site] -= len(chosen)
        with reporting_failure(self._files[site]), self._files[site].open("ab") as stream:
            stream.write(rows[np.unravel_index(chosen, places)].tobytes())


def _image_axis(value: Value) -> int | None:
    has_channels = (value.rank or 0) > 2 and value.shape and isinstance(value.shape[1], int)
    return 1 if has_channels else None


def _wanted_rows(layer: Layer) -> int:
    wanted = max(_ROWS_FOR_EACH_TERM * layer.depth, _FEWEST_ROWS)
    return max(min(wanted, _MOST_ELEMENTS // (layer.groups * layer.depth)), 1)


def _windows(image: Array, layer: Layer) -> Array:
    """By sample and position, then by group, place in the kernel and channel. Strides change no statistic."""
    rank = image.ndim - 2
    dilations = layer.node.attr("dilations") or [1] * rank
    spans = [(size - 1) * step + 1 for size, step in zip(layer.shape[2:], dilations)]
    pads = layer.node.attr("pads") or [0] * 2 * rank
    after = [
        max(pad, span - size - before) for before, pad, span, size in zip(pads, pads[rank:], spans, image.shape[2:])
    ]
    padded = np.pad(image, [(0, 0), (0, 0), *zip(pads[:rank], after)])
    grouped = padded.reshape(len(image), layer.groups, -1, *padded.shape[2:])
    windows = sliding_window_view(grouped, spans, tuple(range(3, 3 + rank)))
    taps = windows[tuple(slice(None, None, step) for step in [1] * (3 + rank) + dilations)]
    return taps.transpose(0, *range(3, 3 + rank), 1, *range(3 + rank, 3 + 2 * rank), 2)
