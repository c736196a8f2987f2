"""Works out the levels and scales of a site in each form, and how much noise they add to its results."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from onnxc.analysis.bounds import BoundsAnalysis
from onnxc.ir import Array, DType, Value
from onnxc.passes.precision.quantization.calibration import Calibration
from onnxc.passes.precision.quantization.choice import Choice
from onnxc.passes.precision.quantization.equalization import channel_gains
from onnxc.passes.precision.quantization.layers import Action, Layer, Site
from onnxc.passes.precision.quantization.noise import emphasis_of, noise_of
from onnxc.passes.precision.quantization.quantized_type import QuantizedTensor, QuantizedType, levels_of
from onnxc.passes.precision.quantization.ranges import predicted_range, static_factors
from onnxc.passes.precision.quantization.rounding import Compensation, Rounded, round_weights
from onnxc.passes.precision.quantization.smoothing import UNSMOOTHED, Smoothing, best_zero_point, matrix_smoothing
from onnxc.serde.spill import spilled
from onnxc.target.quantization import Form

_MOST_BIAS_LEVEL = 2.0**30
"""The sum of products is added to the bias in 32 bits, and needs the other half."""


@dataclass
class Fitter:
    """Unless the samples are real, only smoothing goes by them, since it cannot cut anything off.

    `chained` are the layers that may give quantized results. Smoothing would come between those and their readers.
    """

    calibration: Calibration
    held: Calibration
    """Only for measuring the noise."""
    bounds: BoundsAnalysis
    has_real_samples: bool
    chained: dict[Value, Layer]
    _types: dict[tuple[Value, DType], QuantizedType | None] = field(default_factory=dict)

    def choices(self, site: Site, forms: Sequence[Form]) -> list[Choice]:
        if site.inputs and not any(each.has_seen(site) for each in (self.calibration, self.held)):
            forms = [form for form in forms if form.weights.bits > 8]  # no run would show what fewer bits do
        fitting = _SiteFitting(self, site, forms)
        return [choice for form in forms if (choice := fitting.in_form(form))] if fitting.is_finite else []

    def static_type(self, value: Value, storage: DType, smoothing: Smoothing = UNSMOOTHED) -> QuantizedType | None:
        extent = self.calibration.extents.get(value)
        if not (self.has_real_samples and extent and extent.is_informative):
            return None
        if smoothing.passes:
            factors, offsets = smoothing.factors, smoothing.offsets
            ends = predicted_range(extent, 1.0 if factors is None else factors, 0.0 if offsets is None else offsets)
            return QuantizedType.spanning(storage, *ends)
        if (value, storage) not in self._types:
            if (layer := self.chained.get(value)) and "keeps_levels" in layer.node.op.traits:
                self._types[value, storage] = self.static_type(layer.inputs[0], storage)
            else:
                (low, high), proved = predicted_range(extent), self.bounds.of(value)
                self._types[value, storage] = QuantizedType.spanning(
                    storage, max(low, proved.low), min(high, proved.high)
                )
        return self._types[value, storage]


class _SiteFitting:
    def __init__(self, fitter: Fitter, site: Site, forms: Sequence[Form]) -> None:
        self._fitter, self._site, self._forms = fitter, site, forms
        self._is_table = site.does(Action.LOOKS_UP)
        ends = np.cumsum([0, *(layer.shape[layer.column_axis] // layer.groups for layer in site.owners)]).tolist()
        self._columns = {layer.weight_key: slice(*pair) for layer, *pair in zip(site.owners, ends, ends[1:])}
        self._matrices = np.concatenate([layer.matrices() for layer in site.owners] or [np.zeros((0, 0, 0))], 2)
        self.is_finite = bool(np.isfinite(self._matrices).all())
        self._rows, self._held_rows = fitter.calibration.rows(site), fitter.held.rows(site)
        self._real_rows = self._rows if fitter.has_real_samples else None
        self._roundings: dict[Hashable, tuple[Rounded, dict[Hashable, QuantizedTensor]]] = {}
        self._compensations: dict[Smoothing, Compensation] = {}

    def in_form(self, form: Form) -> Choice | None:
        site, fitter = self._site, self._fitter
        if form.expands_on_load:
            smoothing = self._smoothing_of_weights(form)
        else:
            smoothing = self._smoothing if form.activations or form.block else UNSMOOTHED
        choice = Choice(site, form, smoothing=smoothing)
        if form.activations and form.is_static:
            results = [layer.result for layer in site.layers] * form.quantizes_output
            types = {value: fitter.static_type(value, form.activations) for value in results}
            types |= {value: fitter.static_type(value, form.activations, smoothing) for value in site.inputs}
            choice.types = {value: type_ for value, type_ in types.items() if type_}
            if len(choice.types) < len(types) or self._doubts_its_range():
                return None
        elif form.activations:
            is_positive = smoothing.offsets is None and all(fitter.bounds.of(value).low >= 0 for value in site.inputs)
            rows = None if self._real_rows is None else smoothing.of_rows(self._real_rows, site.first)[0]
            choice.row_zero_point = 0 if is_positive else best_zero_point(rows, form.activations)
        if site.owners:
            self._fit_weights(choice)
        else:
            choice.noise = levels_of(form.activations or form.weights)[1] ** -2.0
        return choice

    def _doubts_its_range(self) -> bool:
        """A channel that was always zero may have any size. If a scale for each row can be had, that is safe."""
        has_other = self._site.does(Action.MULTIPLIES) and any(form.per_row for form in self._forms)
        return has_other and not all(self._fitter.calibration.extents[v].peaks.any(0).all() for v in self._site.inputs)

    @cached_property
    def _smoothing(self) -> Smoothing:
        site, fitter = self._site, self._fitter
        form = next(form for form in self._forms if form.activations or form.block)
        if self._rows is None or not fitter.chained.keys().isdisjoint(site.inputs):
            return UNSMOOTHED
        extents = [fitter.calibration.extents[value] for value in site.inputs]
        if site.does(Action.CONVOLVES):
            is_measured = all(extent.is_informative for extent in extents)
            factors = static_factors(extents, channel_gains(site.first)) if is_measured else None
            return UNSMOOTHED if factors is None else Smoothing(factors)
        rows = (self._rows * self._emphasis)[0]
        # Scaled rows cannot show a common offset.
        may_shift = fitter.has_real_samples and float(np.median(self._emphasis)) == 1
        return matrix_smoothing(rows, self._matrices[0], form, may_shift=may_shift, is_table=self._is_table)

    def _smoothing_of_weights(self, form: Form) -> Smoothing:
        """The factors are taken out again as the model loads, so they cost no time."""
        if self._rows is None or not self._site.does(Action.MULTIPLIES) or form.weights.bits > 8:
            return UNSMOOTHED
        rows = (self._rows * self._emphasis)[0]
        return matrix_smoothing(rows, self._matrices[0], form, may_shift=False, is_table=self._is_table)

    @cached_property
    def _emphasis(self) -> Array:
        assert self._rows is not None
        return emphasis_of(self._rows)

    def _fit_weights(self, choice: Choice) -> None:
        form, smoothing = choice.form, choice.smoothing
        weights = smoothing.of_weights(self._matrices, self._site.first)
        choice.biases = dict(self._biases(smoothing))
        least = self._least_scales(choice)
        key = form.weights, form.block, form.adds_pairs, smoothing
        if key not in self._roundings or (self._roundings[key][0].scales[:, 0] < least).any():
            rounded = round_weights(weights, form, self._compensation(form, smoothing), least)
            self._roundings[key] = rounded, dict(self._tensors(rounded, form))
        rounded, choice.weights = self._roundings[key]
        if self._real_rows is not None:
            self._correct_biases(choice, weights, rounded)
        choice.noise = noise_of(choice, self._matrices, rounded, self._held_rows)

    def _biases(self, smoothing: Smoothing) -> Iterator[tuple[Layer, Array]]:
        for layer in self._site.layers:
            if smoothing.offsets is not None and layer.action is Action.MULTIPLIES:
                moved = smoothing.offsets @ self._matrices[0, :, self._columns[layer.weight_key]]
                yield layer, moved if layer.bias is None else moved + layer.bias
            elif layer.bias is not None:
                yield layer, layer.bias

    def _compensation(self, form: Form, smoothing: Smoothing) -> Compensation | None:
        """A table's entries are read singly, so none may be given another's error. Beside 4 bits, 8 need no help."""
        is_coarsest = form.weights.bits == min(each.weights.bits for each in self._forms)
        if self._real_rows is None or self._is_table or not is_coarsest:
            return None
        if smoothing not in self._compensations:
            rows = smoothing.of_rows(self._real_rows, self._site.first)
            self._compensations[smoothing] = Compensation(rows * self._emphasis)
        return self._compensations[smoothing]

    def _least_scales(self, choice: Choice) -> Array:
        least = np.zeros(self._matrices.shape[::2], np.float32)
        for layer, bias in choice.biases.items() if choice.form.quantizes_output else ():
            needed = np.abs(bias).reshape(layer.groups, -1) / _MOST_BIAS_LEVEL / choice.types[layer.inputs[0]].scale
            columns = least[:, self._columns[layer.weight_key]]
            np.maximum(columns, needed, out=columns)
        return least

    def _tensors(self, rounded: Rounded, form: Form) -> Iterator[tuple[Hashable, QuantizedTensor]]:
        """A matrix that is only multiplied by is written with its columns last, which is how kernels take it."""
        for layer in self._site.owners:
            levels, *grids = rounded.columns(self._columns[layer.weight_key])
            is_matrix = layer.action is Action.MULTIPLIES and not self._is_table
            levels, axis = (levels[0], 1) if is_matrix else (layer.in_own_layout(levels), layer.column_axis)
            if self._is_table and axis:
                levels, axis = levels.T, 0
            if form.block:
                grids, axis = [each[0] if axis else each[0].T for each in grids], 1 - axis
            scale, zero_point = (np.ascontiguousarray(each if form.block else each.ravel()) for each in grids)
            type_ = QuantizedType(
                form.weights, scale.astype(np.float32), zero_point.astype(form.weights.numpy), axis, form.block
            )
            yield layer.weight_key, QuantizedTensor(spilled(np.ascontiguousarray(levels, form.weights.numpy)), type_)

    def _correct_biases(self, choice: Choice, weights: Array, rounded: Rounded) -> None:
        assert self._rows is not None
        emphasis = np.square(self._emphasis)
        mean = (choice.smoothing.of_rows(self._rows, self._site.first) * emphasis).sum(
            1, keepdims=True
        ) / emphasis.sum()
        for layer, bias in choice.biases.items():
            columns = self._columns[layer.weight_key]
            choice.biases[layer] = (
                bias + (mean @ (weights[..., columns] - rounded.columns(columns).real(choice.form.block))).ravel()
            )
