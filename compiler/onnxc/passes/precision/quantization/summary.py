"""Tells the user what was quantized, what stayed in float, and how near the result is."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np

from onnxc.analysis.quantized import quantized_precision
from onnxc.analysis.weights import weight_bytes
from onnxc.diagnostics import format_size
from onnxc.ir import DType, Node
from onnxc.passes.precision.quantization.choice import Choice
from onnxc.passes.precision.quantization.costs import Costs
from onnxc.passes.precision.quantization.layers import Site
from onnxc.passes.precision.quantization.samples import Samples
from onnxc.passes.precision.quantization.scheme import Quantizing
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.report import QuantizationReport, QuantizedLayer, QuantizedModel
from onnxc.runtime.judge.fidelity import Column, described, figures, pooled_by_output
from onnxc.runtime.verify.comparison import Trial
from onnxc.search.allocation import Allocation

_MOST_NAMED = 3
_LITTLE = 0.5
"""Of the time or the bytes that could be saved."""
_FOR_ERROR, _FOR_SPEED, _ON_REQUEST = "for the error's sake", "for want of a faster form", "by --keep-fp32"
_UNMEASURED = "for want of a faster form, or of real samples"


class Summary:
    def __init__(self, compilation: Compilation, precision: str, tolerance: float) -> None:
        self._compilation = compilation
        self._report = QuantizationReport(precision, tolerance)
        self._forms: Counter[str] = Counter()
        self._in_float: dict[str, dict[Node, str]] = {}
        """By reason, the names of the layers that compute in float, the largest first."""

    def nothing_to_quantize(self) -> None:
        compilation, model = self._compilation, self._compilation.model
        if quantized_precision(model):
            compilation.note("already-quantized", "the model is quantized already, and stays as it is")
            return
        remedy = ""
        if any("heavy" in node.op.traits and node.result.dtype in (DType.bf16, DType.f64) for node in model.walk()):
            remedy = "convert it with --precision=f32 first"
        elif any(value.tensor for value in model.graph.inputs):
            remedy = "its weights are inputs, so run freeze-initializers first"
        message = "nothing was quantized: no float product, convolution or lookup with a stored weight is left"
        compilation.warn("little-quantized", message, remedy=remedy)

    def describe(
        self,
        chosen: Sequence[Choice],
        scheme: Quantizing,
        costs: Costs,
        allocation: Allocation[Choice],
        kept: Collection[Node],
    ) -> None:
        """Call it before the model changes."""
        compilation, report = self._compilation, self._report
        report.bytes_before = weight_bytes(compilation.model)
        best, taken = ({choice.site: choice for choice in each} for each in (scheme.choose(set()), chosen))
        shares = _shares(chosen, allocation)
        for site in (site for site in scheme.alternatives if site.owners or site in taken):
            form = taken[site].form.name if site in taken else "float"
            report.layers.append(QuantizedLayer(site.first.node.path, form, site.weight_count, shares.get(site, 0.0)))
            self._forms[form] += len(site.layers) * bool(site.owners)
        for site in sorted((site for site in scheme.alternatives if site.owners), key=lambda site: -site.weight_count):
            if not _computes_in_integers(taken.get(site)):
                reason = _FOR_ERROR if _computes_in_integers(best.get(site)) else _FOR_SPEED
                self._stay([layer.node for layer in site.layers if "heavy" in layer.node.op.traits], reason)
        self._stay([node for node in compilation.model.walk() if node in kept], _ON_REQUEST)
        report.tried = [
            QuantizedModel(verdict.measured, self._bytes_with(choices, costs), choices is chosen)
            for choices, verdict in allocation.attempts
            if verdict.measured is not None and math.isfinite(verdict.measured)
        ]
        report.tried.append(QuantizedModel(0.0, report.bytes_before, is_chosen=not chosen))
        self._warn_if_little(chosen, list(best.values()), costs, allocation)

    def conclude(self, samples: Samples, expected: Trial, actual: Trial) -> None:
        compilation, report = self._compilation, self._report
        errors = pooled_by_output(report.precision, actual.outputs, expected.outputs)
        first, worst = next(iter(errors)), max(errors, key=lambda name: errors[name].error)
        report.error, report.judged_on = errors[worst].error, samples.source
        report.figures = figures(first, Column(actual.outputs, first), Column(expected.outputs, first))
        report.bytes_after = weight_bytes(compilation.model)
        compilation.report.quantization = report
        sizes = f"the weights go from {format_size(report.bytes_before)} to {format_size(report.bytes_after)}"
        forms = ", ".join(f"{name} ({count})" for name, count in self._forms.most_common() if count)
        compilation.note("quantized", f"{sizes}; layers by form: {forms}")
        for line in [*self._float_lines(samples)] or ["no layer was left in float"]:
            compilation.note("quantized", line)
        where = f" in '{worst}'" * (len(errors) > 1)
        message = f"on {samples.source} the error is {report.error:.2g}{where}, and {report.tolerance:g} is allowed"
        message += f"; '{first}' has {described(report.figures)}" * bool(report.figures)
        remedy = "give two or more real samples with --inputs, to quantize more and learn the error on real data"
        compilation.note("quantized", message, remedy="" if samples.is_real else remedy)

    def _stay(self, nodes: Sequence[Node], reason: str) -> None:
        self._compilation.report.kept_wide |= {node.path: reason for node in nodes}
        self._in_float.setdefault(reason, {}).update({node: node.label for node in nodes})

    def _float_lines(self, samples: Samples) -> Iterator[str]:
        for reason, labels in self._in_float.items():
            if count := len(names := list(labels.values())):
                why = _UNMEASURED if reason is _FOR_SPEED and not samples.is_real else reason
                listed = ", ".join(names[:_MOST_NAMED]) + f" and {count - _MOST_NAMED} more" * (count > _MOST_NAMED)
                yield f"{f'{count} layers compute' if count > 1 else '1 layer computes'} in float {why}: {listed}"

    def _bytes_with(self, choices: Sequence[Choice], costs: Costs) -> int:
        return self._report.bytes_before - sum(map(costs.bytes_saved, choices))

    def _warn_if_little(
        self, chosen: Sequence[Choice], best: Sequence[Choice], costs: Costs, allocation: Allocation[Choice]
    ) -> None:
        if not best:
            self._compilation.warn("little-quantized", "nothing was quantized: no layer would gain in time or size")
            return
        shares = {}
        for kind, saved in (("size", costs.bytes_saved), ("speed", costs.time_saved)):
            if possible := sum(max(saved(choice), 0) for choice in best):
                shares[kind] = sum(max(saved(choice), 0) for choice in chosen) / possible
        if min(shares.values(), default=1) < _LITTLE:
            gains = " and ".join(f"{share:.0%} of the possible gain in {kind}" for kind, share in shares.items())
            message = f"a tolerance of {self._report.tolerance:g} leaves {gains}"
            remedy = ""
            if math.isfinite(needed := allocation.attempts[0].verdict.error):
                size = format_size(self._bytes_with(best, costs))
                remedy = f"--tolerance={_rounded_up(needed):g} would give all of it, with {size} of weights"
            self._compilation.warn("little-quantized", message, remedy=remedy)


def _shares(chosen: Sequence[Choice], allocation: Allocation[Choice]) -> Mapping[Site, float]:
    """Of the variance that is expected in the worst output."""
    if not chosen:
        return {}
    variances = np.array([allocation.variances(choice) for choice in chosen])
    worst = variances[:, variances.sum(0).argmax()]
    return {choice.site: float(variance / (worst.sum() or 1)) for choice, variance in zip(chosen, worst)}


def _computes_in_integers(choice: Choice | None) -> bool:
    return choice is not None and bool(choice.form.activations or choice.form.block)


def _rounded_up(number: float) -> float:
    """To two digits."""
    unit = 10.0 ** (math.floor(math.log10(number or 1)) - 1)
    return math.ceil(number / unit) * unit
