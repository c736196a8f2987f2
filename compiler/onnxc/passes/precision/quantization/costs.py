"""Estimates the time and the bytes that each choice saves. Time is counted in float multiply-adds, never by a clock."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from onnxc.ir import Value
from onnxc.passes.precision.quantization.calibration import Calibration
from onnxc.passes.precision.quantization.choice import Choice
from onnxc.passes.precision.quantization.layers import Action, Layer, Site

_WEIGHT_BYTE, _ELEMENT, _NODE = 3.5, 8, 30_000
"""Fetching a byte of a weight from memory; one pass over an element; starting a node."""
_DEPTHWISE = 3
"""Such a product is bound by memory."""
_LAYOUT_PASSES = 2
"""Float and integer convolutions each have a layout of their own, and neither is the model's."""
_PER_ROW_INPUT_PASSES, _PER_ROW_RESULT_PASSES, _PER_ROW_NODES = 2, 2, 5
_NODE_BYTES = 256
_SIZE_OVER_TIME = 0.5
"""A share of the size counts this much beside the same share of the time."""


@dataclass
class Costs:
    """With `decodes`, each product is taken to have one row, as when a language model writes a token."""

    sites: Sequence[Site]
    calibration: Calibration
    decodes: bool

    def worth(self, choice: Choice) -> float:
        """What it saves, as a share of what all sites would take at best."""
        return self.as_worth(self.time_saved(choice)) + _SIZE_OVER_TIME * self.bytes_saved(choice) / self._least_bytes

    def as_worth(self, time: float) -> float:
        return time / (self.float_time / 2)

    @cached_property
    def float_time(self) -> float:
        return sum(self._time(site, 1, 1, site.weight_bytes) for site in self.sites) or 1

    def time_saved(self, choice: Choice) -> float:
        """For a chained form, apart from the crossings."""
        site, form = choice.site, choice.form
        before = site.weight_bytes
        after = before if form.expands_on_load else before - self.bytes_saved(choice)
        saved = self._time(site, 1, 1, before) - self._time(site, form.speed, form.depthwise_speed or form.speed, after)
        if form.expands_on_load:
            return saved
        before_sums = choice.smoothing.passes + _PER_ROW_INPUT_PASSES * form.per_row
        after_sums = _PER_ROW_RESULT_PASSES * form.per_row
        if form.activations and not form.quantizes_output:
            layouts = _LAYOUT_PASSES * site.does(Action.CONVOLVES)
            before_sums, after_sums = before_sums + 1 + layouts, after_sums + layouts
        results = sum(self._products(layer) / layer.depth for layer in site.layers if layer.weight)
        saved -= self._passes(site.inputs, before_sums) + _ELEMENT * after_sums * results
        return saved - _NODE * _PER_ROW_NODES * form.per_row

    def bytes_saved(self, choice: Choice) -> int:
        stored = sum(each.levels.nbytes + each.type.scale.nbytes + _NODE_BYTES for each in choice.weights.values())
        return choice.site.weight_bytes - stored

    def crossing(self, value: Value) -> float:
        return self._passes([value], 1 + _LAYOUT_PASSES)

    @cached_property
    def _least_bytes(self) -> int:
        return sum(site.weight_count for site in self.sites) or 1

    def _time(self, site: Site, speed: float, depthwise_speed: float, weight_bytes: int) -> float:
        time = sum(self._products(layer) / (depthwise_speed if layer.is_depthwise else speed) for layer in site.layers)
        return time + _WEIGHT_BYTE * weight_bytes * bool(time)

    def _products(self, layer: Layer) -> float:
        if layer.action not in (Action.MULTIPLIES, Action.CONVOLVES):
            return 0
        if layer.action is Action.MULTIPLIES:
            return math.prod(layer.shape) * (1 if self.decodes else self._size(layer.inputs[0]) / layer.depth)
        channels, strides = layer.groups * layer.shape[1], layer.node.attr("strides") or ()
        places = self._size(layer.inputs[0]) / channels / math.prod(strides)
        return float(math.prod(layer.shape) * places * (_DEPTHWISE if layer.is_depthwise else 1))

    def _passes(self, values: Iterable[Value], count: int) -> float:
        return 0 if self.decodes else count * sum(_ELEMENT * self._size(value) + _NODE for value in values)

    def _size(self, value: Value) -> float:
        return extent.size if (extent := self.calibration.extents.get(value)) else 0
