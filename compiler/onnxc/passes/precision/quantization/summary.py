"""Tells the user what was quantized, what stayed in float, and how near the result is."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from onnxc.analysis.weights import weight_bytes
from onnxc.ir import DType, Node
from onnxc.passes.precision.quantization.costs import Costs
from onnxc.passes.precision.quantization.fitting import Choice
from onnxc.passes.precision.quantization.layers import Site
from onnxc.passes.precision.quantization.samples import Samples, column
from onnxc.passes.precision.quantization.scheme import Quantizing
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.report import QuantizationReport, QuantizedLayer, QuantizedModel
from onnxc.runtime.judge.fidelity import allowances, described, figures, pooled
from onnxc.runtime.verify.comparison import Trial
from onnxc.search.allocation import Allocation

_MOST_NAMED = 3
_LITTLE = 0.5
"""Of the time or the bytes that could be saved."""
_MARGIN = 1.05


class Summary:
    def __init__(self, compilation: Compilation, precision: str, tolerance: float) -> None:
        self._compilation = compilation
        self._report = QuantizationReport(precision, tolerance)
        self._counts = self._float_layers = ""
        self._bytes_before = 0

    def nothing_to_quantize(self) -> None:
        compilation = self._compilation
        nodes = list(compilation.model.walk())
        if any(node.op.traits & {"quantizing", "computes_quantized"} for node in nodes):
            compilation.note("already-quantized", "the model is quantized already, and stays as it is")
            return
        is_other_float = any("heavy" in node.op.traits and node.result.dtype is not DType.f32 for node in nodes)
        are_inputs = any(value.tensor for value in compilation.model.graph.inputs)
        remedy = (
            "convert it with --precision=f32 first" if is_other_float else "run freeze-initializers first" * are_inputs
        )
        message = (
            "nothing was quantized: no float32 product, convolution or lookup with a stored weight is left to choose"
        )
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
        self._bytes_before = weight_bytes(compilation.model)
        best = {choice.site: choice for choice in scheme.choose(set())}
        taken = {choice.site: choice for choice in chosen}
        variances = {choice.site: allocation.variances(choice) for choice in chosen}
        total = sum(variances.values(), np.zeros(1))
        forms: Counter[str] = Counter()
        for site in (site for site in scheme.alternatives if site.owners or site in taken):
            share = (
                float(np.broadcast_to(variances[site], total.shape)[total.argmax()] / total.max())
                if site in taken and total.any()
                else 0.0
            )
            form = taken[site].form.name if site in taken else "float"
            forms[form] += len(site.layers) * bool(site.owners)
            report.layers.append(QuantizedLayer(site.first.node.path, form, site.weight_count, share))
            if site.owners and site.inputs and not _computes_in_integers(taken.get(site)):
                reason = self._reason(site, best.get(site), scheme)
                compilation.report.kept_wide |= {layer.node.path: reason for layer in site.layers}
        compilation.report.kept_wide |= {
            node.path: "--keep-fp32 names it" for node in compilation.model.walk() if node in kept
        }

        def point(choices: Sequence[Choice], error: float) -> QuantizedModel:
            return QuantizedModel(error, self._bytes_before - sum(map(costs.bytes_saved, choices)), choices is chosen)

        finite = (
            each for each in allocation.attempts if each.verdict.measured is not None and each.verdict.error < np.inf
        )
        report.tried = [point(choices, verdict.measured or 0.0) for choices, verdict in finite]
        self._counts = ", ".join(f"{count} {name}" for name, count in forms.most_common() if count)
        left = sorted(
            (site for site in scheme.alternatives if site.owners and site not in taken), key=lambda s: -s.weight_count
        )
        names = ", ".join(site.first.node.label for site in left[:_MOST_NAMED])
        self._float_layers = names + f" and {len(left) - _MOST_NAMED} more" * (len(left) > _MOST_NAMED)
        self._warn_if_little(chosen, list(best.values()), costs, allocation)

    def _reason(self, site: Site, best: Choice | None, scheme: Quantizing) -> str:
        if _computes_in_integers(best):
            return f"in integers, the outputs would not be within {self._report.tolerance:g}"
        return "no integer kernel of the target is faster here, or its input has no measured range"

    def _warn_if_little(
        self, chosen: Sequence[Choice], best: Sequence[Choice], costs: Costs, allocation: Allocation[Choice]
    ) -> None:
        compilation = self._compilation
        if not best:
            compilation.warn("little-quantized", "nothing was quantized: no layer would gain in time or size")
            return
        sizes, times = (
            [sum(max(saved(c), 0) for c in each) for each in (chosen, best)]
            for saved in (costs.bytes_saved, costs.time_saved)
        )
        if sizes[0] >= _LITTLE * sizes[1] and times[0] >= _LITTLE * times[1]:
            return
        message = f"within a tolerance of {self._report.tolerance:g}, the model gets {sizes[0] / max(sizes[1], 1):.0%}"
        message += " of the possible gain in size"
        if times[1] > 0:
            message += f", and about {times[0] / times[1]:.0%} of that in time"
        needed = allocation.attempts[0].verdict.error * _MARGIN
        size = (self._bytes_before - sizes[1]) / 1e6
        remedy = (
            f"--tolerance={needed:.2g} would give all of it, with {size:.3g} MB of weights" if needed < np.inf else ""
        )
        compilation.warn("little-quantized", message, remedy=remedy)

    def conclude(self, samples: Samples, expected: Trial, actual: Trial) -> None:
        compilation, report = self._compilation, self._report
        outputs = {name: (column(actual, name), column(expected, name)) for name in expected.outputs[0]}
        allowed = allowances(report.precision, expected.outputs[0])
        errors = {name: pooled(*pair).error / allowed[name] for name, pair in outputs.items()}
        first, worst = next(iter(outputs)), max(errors, key=errors.__getitem__)
        report.error, report.judged_on, report.figures = errors[worst], samples.source, figures(first, *outputs[first])
        compilation.report.quantization = report
        after = weight_bytes(compilation.model)
        parts = [
            f"the weights go from {self._bytes_before / 1e6:.3g} to {after / 1e6:.3g} MB",
            f"the error on {samples.source} is {report.error:.2g}"
            + f" in '{worst}'" * (len(errors) > 1)
            + f", and {report.tolerance:g} is allowed",
            f"'{first}' has {described(report.figures)}" * bool(report.figures),
            f"layers by form: {self._counts}",
            f"in float: {self._float_layers}" * bool(self._float_layers),
        ]
        remedy = (
            ""
            if samples.is_real
            else "with two or more real samples in --inputs, more is quantized and the error is true"
        )
        compilation.note("quantized", "; ".join(filter(None, parts)), remedy=remedy)


def _computes_in_integers(choice: Choice | None) -> bool:
    return choice is not None and bool(choice.form.activations or choice.form.block)
