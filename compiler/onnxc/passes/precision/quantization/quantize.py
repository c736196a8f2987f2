"""quantize: the fastest and smallest model in integers that stays within a tolerance."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from onnxc.analysis.quantized import quantized_precision
from onnxc.diagnostics import UsageError
from onnxc.ir import Diagnostic, DType, Model, OnnxcError
from onnxc.passes.inline_functions import inline_all
from onnxc.passes.legalize.opsets import adapt_model, own_opsets
from onnxc.passes.precision.baseline import MeasuringPass
from onnxc.passes.precision.quantization.calibration import MOST_ROWS, Calibration
from onnxc.passes.precision.quantization.choice import Choice
from onnxc.passes.precision.quantization.costs import Costs
from onnxc.passes.precision.quantization.equalization import equalize, find_streams
from onnxc.passes.precision.quantization.fitting import Fitter
from onnxc.passes.precision.quantization.forms import chainable, forms_for, offered_forms
from onnxc.passes.precision.quantization.layers import Site, find_layers, sites_of
from onnxc.passes.precision.quantization.lowering import Lowering
from onnxc.passes.precision.quantization.samples import Samples
from onnxc.passes.precision.quantization.scheme import Quantizing
from onnxc.passes.precision.quantization.summary import Summary
from onnxc.passes.precision.selection import Selection
from onnxc.passes.simplify.cse import Cse
from onnxc.passes.simplify.simplify import Simplify
from onnxc.pipeline.compilation import Compilation, Goal
from onnxc.pipeline.pass_base import CompoundPass, Effect, Repeat
from onnxc.pipeline.runners import runner_of
from onnxc.pipeline.toolchain import standard_quantization
from onnxc.rewrite.rule import Kind
from onnxc.runtime.backends.base import Feeds, RunError
from onnxc.runtime.backends.ort import OnnxRuntime
from onnxc.runtime.coverage import Coverage, coverage_notes
from onnxc.runtime.inputs.request import InputRequest
from onnxc.runtime.inputs.sets import cannot_run
from onnxc.runtime.judge.tolerances import QUANTIZED
from onnxc.runtime.runner import Runner
from onnxc.runtime.verify.comparison import Trial
from onnxc.runtime.verify.quantized import on_real_kernels
from onnxc.search.allocation import Allocation
from onnxc.search.experiment import Experiment, Verdict
from onnxc.target import WithoutOps
from onnxc.target.quantization import PRECISIONS

_WORK_TO_MEASURE, _WORK_OF_A_RUN = 1.5e12, 2e11
"""In float multiply-adds: for all the runs that try single layers together, and for one run of the whole model."""
_TEST_ROWS = 256
_FEWEST_RUNS, _MOST_RUNS, _MOST_SAMPLES_A_LAYER = 16, 256, 8


class _Quantization:
    def __init__(self, compilation: Compilation, options: Quantize) -> None:
        self._compilation, self._options = compilation, options
        self._tolerance = options.tolerance or QUANTIZED[options.precision]
        self._toolchain = compilation.toolchain or standard_quantization(compilation.registry)
        self._selection = Selection(compilation, options.keep_fp32)
        self._summary = Summary(compilation, options.precision, self._tolerance)
        self._forms = offered_forms(compilation, self._toolchain, options.precision)
        self._expected: Trial | None = None

    def prepare(self) -> None:
        compilation = self._compilation
        inline_all(compilation)
        opset = max(compilation.model.opsets.get("", 0), *(form.least_opset for form in self._forms))
        for blocker in adapt_model(compilation, own_opsets(compilation, {"": opset}), allow_lossy=False).blockers:
            message = f"quantizing needs opset {opset}, which this node does not reach"
            raise OnnxcError(Diagnostic("cannot-quantize", message, blocker.node.path, f"--opset={opset} says why"))
        fused = WithoutOps(set(self._toolchain.description.quantization.unfuse), compilation.registry)
        if any(fused.excludes(node.op.key) for node in compilation.model.walk()):
            compilation.legalizer(compilation.target().constrained(fused)).run(
                compilation.model.graph, compilation.rewriter
            )
        for rules in self._toolchain.before_quantizing:
            compilation.rewrite(rule for rule in rules if rule.kind is Kind.REWRITE)

    def quantize(self) -> None:
        self._kept = set(self._selection.nodes())
        if not any(site.owners for site in self._find_sites()):
            self._summary.nothing_to_quantize()
            return
        compilation, options = self._compilation, self._options
        try:
            request = InputRequest(options.inputs, options.dims, options.input_ranges)
            self._samples = replace(Samples.of(self._runner(compilation.model), request), precision=options.precision)
            compilation.report.diagnostics += self._samples.notes
            self._note_unreached()
            self._equalize()
            scheme, costs = self._fit()
            if quantized_precision(compilation.model) and not scheme.choose(set()):
                self._summary.nothing_to_quantize()
                return
            chosen = self._allocate(scheme, costs)
        except RunError as error:
            raise OnnxcError(cannot_run("the model", error, options.inputs)) from None
        for choice in chosen:
            compilation.rewriter.record("quantize", Kind.REWRITE, choice.site.first.node.path, choice.form.name)
        self._lowering.write(chosen, compilation, lambda value: value)
        Cse().run(compilation)  # before a fold can set the copies of a tied weight apart

    def report(self) -> None:
        if expected := self._expected:
            self._compilation.progress("running the result")
            actual = Trial.of(self._runner(self._compilation.model), expected.sets[: len(self._samples.held)])
            self._summary.conclude(self._samples, expected, actual)
            self._compilation.quantized_against = actual.sets, expected.outputs[: len(actual.sets)]

    def _note_unreached(self) -> None:
        coverage = Coverage(runner_of(self._compilation)).add(self._samples.held).add(self._samples.fitted)
        self._compilation.report.diagnostics += coverage_notes(coverage.not_run, ", so they compute in float")

    def _find_sites(self) -> list[Site]:
        compilation, ops = self._compilation, {op for form in self._forms for op in form.ops}
        sites = sites_of(find_layers(compilation.model.graph, compilation.infer().constants, ops))
        return [site for site in sites if self._kept.isdisjoint(site.nodes)]

    def _calibrated(self, sites: Sequence[Site], samples: Sequence[Feeds], most_rows: int) -> closing[Calibration]:
        chained = chainable(sites, self._forms)
        values = [value for site in chained for layer in site.layers for value in (*layer.inputs, layer.result)]
        calibration, compilation = Calibration(sites, values, most_rows), self._compilation
        runner = runner_of(compilation).on(OnnxRuntime(optimization="basic"))
        calibration.run(compilation.model, runner, samples, compilation.progress)
        return closing(calibration)

    def _equalize(self) -> None:
        sites, compilation = self._find_sites(), self._compilation
        streams = list(find_streams([site for site in sites if site.first.dtype is DType.f32], compilation.registry))
        if streams and self._samples.is_real and any(form.is_static for form in self._forms):
            with self._calibrated(sites, self._samples.fitted, 0) as calibration:
                equalize(streams, calibration, compilation.rewriter)

    def _fit(self) -> tuple[Quantizing, Costs]:
        compilation, sites = self._compilation, self._find_sites()
        self._lowering = Lowering(compilation, self._toolchain.after_quantizing)
        chained = chainable(sites, self._forms)
        sites = [site for site in sites if site.owners or site in chained]
        choices: dict[Site, list[Choice]] = {}
        samples = self._samples
        with (
            self._calibrated(sites, samples.fitted, MOST_ROWS) as fitted,
            self._calibrated(sites, samples.held, _TEST_ROWS) as held,
        ):
            results = {layer.result: layer for site in chained for layer in site.layers}
            fitter = Fitter(fitted, held, compilation.target().bounds, samples.is_real, results)
            for number, site in enumerate(sites, 1):
                compilation.progress(f"fitting layer {number} of {len(sites)}")
                choices[site] = [
                    each
                    for each in fitter.choices(site, forms_for(site, self._forms))
                    if not self._lowering.obstacle(each)
                ]
        costs = Costs(sites, fitted if samples.fitted else held, decodes=not any(f.activations for f in self._forms))
        return Quantizing(choices, costs, self._lowering), costs

    def _allocate(self, scheme: Quantizing, costs: Costs) -> list[Choice]:
        compilation, samples = self._compilation, self._samples
        work = replace(costs, decodes=False).float_time
        self._expected = expected = samples.expected(self._runner(compilation.model), int(_WORK_OF_A_RUN / work))
        compilation.report.diagnostics += samples.doubts(expected)
        whole = Experiment(compilation.model, expected, scheme, self._runner, samples.judge)

        def narrowed(first: Verdict) -> tuple[Experiment[Choice], int]:
            runs = int(_WORK_TO_MEASURE / work)
            count = min(max(runs // len(scheme.alternatives), 1), _MOST_SAMPLES_A_LAYER)
            indices = (first.telling_sets or range(len(expected.sets)))[:count]
            few = Trial(expected.runner, [expected.sets[i] for i in indices], [expected.outputs[i] for i in indices])
            return replace(whole, expected=few, metric=samples.judge_plainly), min(max(runs, _FEWEST_RUNS), _MOST_RUNS)

        allocation = Allocation(scheme, compilation.progress)
        chosen = allocation.meet(whole, self._tolerance * self._toolchain.description.tolerance_share, narrowed).choices
        self._summary.describe(chosen, scheme, costs, allocation, self._kept)
        return chosen

    def _runner(self, model: Model) -> Runner:
        is_simulated = self._toolchain.description.quantization.simulated
        return on_real_kernels(runner_of(self._compilation, model), is_simulated=is_simulated)


@dataclass(frozen=True)
class Quantize(MeasuringPass, CompoundPass):
    name = "quantize"
    effect = Effect.QUANTIZES
    reads = ("dtype", "fp16_io")
    steps = (
        Repeat(_Quantization.prepare, Simplify()),
        Repeat(_Quantization.quantize, Simplify()),
        _Quantization.report,
    )

    precision: str = "int8"
    keep_fp32: tuple[str, ...] = ()
    tolerance: float | None = None

    def goal(self, compilation: Compilation) -> Goal:
        if self.precision not in PRECISIONS:
            message = f"quantize contradicts --precision={self.precision}"
            raise UsageError(Diagnostic("bad-option", message, remedy="give --precision=int8 or int4"))
        options = compilation.options
        if options.precision in PRECISIONS and (options.dtype or options.fp16_io):
            message = f"{'--dtype' if options.dtype else '--fp16-io'} does not go with --precision={self.precision}"
            remedy = "convert the model with --precision=f16 first, and quantize the result in a second run"
            raise UsageError(Diagnostic("bad-option", message, remedy=remedy))
        return Goal()

    def check(self, compilation: Compilation) -> None:
        if compilation.toolchain:
            offered_forms(compilation, compilation.toolchain, self.precision)

    def start(self, compilation: Compilation) -> object:
        return _Quantization(compilation, self)
