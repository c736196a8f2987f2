"""convert-fp16: convert a float32 model to mixed precision."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

from onnxc.analysis.dataflow import channels, element_type
from onnxc.analysis.fold.constants import literal_of
from onnxc.diagnostics import UsageError
from onnxc.ir import Diagnostic, DType, Graph, Node, OnnxcError, Value
from onnxc.ir.types import tensor_kind
from onnxc.passes.inline_functions import inline_all
from onnxc.passes.precision.baseline import Baseline, MeasuringPass, report_ranges
from onnxc.passes.precision.float16.decisions import keep_decisions_exact
from onnxc.passes.precision.float16.hazards import Hazards
from onnxc.passes.precision.float16.masks import prepare_masks, prepared_masks
from onnxc.passes.precision.float16.offsets import Offsets
from onnxc.passes.precision.float16.regions import scale_regions
from onnxc.passes.precision.float16.scheme import Retyping, unsupported_units
from onnxc.passes.precision.float16.streams import scale_streams
from onnxc.passes.precision.float16.summary import summarize
from onnxc.passes.precision.inputs import input_peaks, range_note
from onnxc.passes.precision.selection import Selection
from onnxc.passes.simplify.simplify import Simplify
from onnxc.pipeline.compilation import Compilation, Goal
from onnxc.pipeline.new_faults import avoiding_new_faults
from onnxc.pipeline.pass_base import CompoundPass, Effect, Repeat
from onnxc.pipeline.runners import runner_of
from onnxc.rewrite.casts import Unit, Units, retype
from onnxc.runtime.coverage import coverage_notes
from onnxc.runtime.judge.tolerances import default_tolerance
from onnxc.runtime.ranges import Range
from onnxc.search.budget import ErrorBudget
from onnxc.search.experiment import Experiment

_MARGIN = 0.5
"""Unless a tolerance is given, aim at this share of what --verify allows, since other inputs will fare worse."""


class _Conversion:
    def __init__(self, compilation: Compilation, options: ConvertFp16) -> None:
        self._compilation, self._options, self._narrow = compilation, options, options.narrow
        self._is_launch_bound = bool(compilation.toolchain and compilation.toolchain.description.launch_bound)
        self._selection = Selection(compilation, options.keep_fp32)
        self._baseline: Baseline | None = None
        self._masked: set[str] = set()
        self._is_prepared = False

    def inline_and_measure(self) -> None:
        inline_all(compilation := self._compilation)
        compilation.infer()
        self._baseline = Baseline.if_possible(compilation, compilation.model, self._options)

    def prepare_masks_and_scales(self) -> None:
        if self._narrow is DType.f16:
            measured, bright = (self._baseline.ranges, self._baseline.pixel_ranges) if self._baseline else ({}, {})
            self._masked = prepare_masks(self._compilation, measured)
            is_scaled = self._is_launch_bound and scale_streams(self._compilation, measured)
            is_scaled |= scale_regions(self._compilation, measured, bright)
            self._is_prepared = is_scaled or bool(self._masked)

    def choose_types(self) -> None:
        compilation, root = self._compilation, self._compilation.model.graph
        if self._baseline and self._is_prepared:  # the ranges are those of the old values
            self._baseline = Baseline.if_possible(compilation, compilation.model, self._options)
        hazards = self._hazards()
        interface = _interface(compilation, hazards) if self._options.fp16_io else set()
        units = Units(root, DType.f32, self._narrow, compilation.infer().constants, interface)
        wide = hazards.of_units(units) | {unit: unit.obstacle for unit in units if unit.obstacle}
        if compilation.toolchain:
            wide |= unsupported_units(units, compilation.target().preferred())
        scheme = Retyping(units, compilation.registry, set(wide), self._is_launch_bound)
        if baseline := self._baseline:
            moving, budget = self._calibrate(scheme, baseline)
            reason = f"the outputs would not be within {budget.tolerance:g} on {baseline.source}"
            wide |= dict.fromkeys(budget.rejected, reason)
            outcome = f"the error on {baseline.source} is {budget.verdict.error:.2g}"
        else:
            moving, outcome = set(scheme.choose(set())), ""
        summarize(compilation, units, moving, wide, outcome)
        with avoiding_new_faults(compilation):
            retype(units, moving, compilation.rewriter, compilation.target())

    def _hazards(self) -> Hazards:
        compilation, root, seen = self._compilation, self._compilation.model.graph, self._baseline
        ranges, pixels, given = (seen.ranges, seen.pixel_ranges, seen.sets.given) if seen else ({}, {}, [])
        peaks, is_real = input_peaks(root, self._options.input_ranges, given), bool(self._options.inputs)
        masks = prepared_masks(compilation, self._masked)
        hazards = Hazards(
            compilation, self._narrow, ranges, peaks, has_real_data=is_real, masks=masks, pixel_ranges=pixels
        )
        keep_decisions_exact(hazards)
        Offsets(hazards).keep_signals_exact(has_real_data=is_real)
        hazards.add(_unloadable(root), "onnxruntime on CPU cannot load it in this subgraph, if it is narrow")
        if seen:
            hazards.add(_unmeasured(root, ranges), "it computed nothing on the inputs that were measured")
        for node in self._selection.nodes():
            hazards.add([node, *_routed_by(node)], "--keep-fp32 names it")
        return hazards

    def _calibrate(self, scheme: Retyping, baseline: Baseline) -> tuple[set[Unit], ErrorBudget[Unit]]:
        """One run is one draw of the rounding errors, so true rounding and onnxruntime's own must both pass."""
        compilation, options = self._compilation, self._options
        report_ranges(compilation, baseline.ranges)
        tolerance = options.tolerance or default_tolerance([self._narrow]) * (_MARGIN if options.inputs else 1)
        emulator = partial(runner_of, compilation)
        emulated = Experiment(compilation.model, baseline.expected, scheme, emulator, baseline.judge)
        as_written = replace(emulated, backend=lambda model: emulator(model).as_written())
        has_type_fault = baseline.expected.runner.load_error()  # which the verifier reports
        budget = ErrorBudget(emulated, tolerance, compilation.progress, None if has_type_fault else as_written)
        moving = budget.meet(1.0 if options.tolerance or options.inputs else _MARGIN)
        if (error := budget.verdict.error) > tolerance:
            message = f"even with all arithmetic in f32, the error is {error:.2g}, above {tolerance:g}"
            remedy = "raise --tolerance" + (", or leave out --fp16-io" if options.fp16_io else "")
            raise OnnxcError(Diagnostic("tolerance-not-met", message, remedy=remedy))
        compilation.report.diagnostics += budget.verdict.doubts
        compilation.report.diagnostics += coverage_notes(baseline.not_run, ", so they stay in f32")
        if moving and not options.inputs:
            compilation.report.diagnostics += range_note(compilation.model.graph, baseline.sets.all)
        return set(moving), budget


@dataclass(frozen=True)
class ConvertFp16(MeasuringPass, CompoundPass):
    name = "convert-fp16"
    effect = Effect.NARROWS
    steps = (
        _Conversion.inline_and_measure,
        Repeat(_Conversion.prepare_masks_and_scales, Simplify()),
        _Conversion.choose_types,
    )

    precision: str | None = None
    dtype: str | None = None
    fp16_io: bool = False
    keep_fp32: tuple[str, ...] = ()
    tolerance: float | None = None

    @property
    def narrow(self) -> DType:
        return DType[self.dtype or self.precision or "f16"]

    def goal(self, compilation: Compilation) -> Goal:
        if self.precision == "f32" or (self.precision and self.dtype not in (None, self.precision)):
            message = f"convert-fp16 to {self.dtype or 'f16'} contradicts --precision={self.precision}"
            raise UsageError(Diagnostic("bad-option", message, remedy="give just --precision"))
        return Goal()

    def start(self, compilation: Compilation) -> object:
        _require_casts(compilation, self.narrow, self.fp16_io)
        return _Conversion(compilation, self)

    def run(self, compilation: Compilation) -> None:
        if not (self.precision and not self.fp16_io and _is_narrow_already(compilation, self.narrow)):
            super().run(compilation)


def _is_narrow_already(compilation: Compilation, narrow: DType) -> bool:
    """If all its heavy ops are narrow, its author left the rest in float32 on purpose."""
    compilation.infer()
    dtypes = {node.result.dtype for node in compilation.model.walk() if "heavy" in node.op.traits}
    return narrow in dtypes and DType.f32 not in dtypes


def _require_casts(compilation: Compilation, narrow: DType, converts_io: bool) -> None:
    cast = compilation.target().select("", "Cast")
    if cast is None or cast.version < 6 or tensor_kind(narrow) not in cast.outputs[0].kinds:
        opset = compilation.model.opsets.get("")
        if opset is not None or converts_io:
            message = f"opset {opset} has no Cast to {narrow}" if opset else "the model imports no ai.onnx opset"
            remedy = "run adapt-opset first, with --opset=13 or, for bf16 convolutions, --opset=22"
            raise OnnxcError(Diagnostic("dtype-unavailable", message, remedy=remedy))


def _routed_by(node: Node) -> list[Value]:
    return [value for route in channels(node) for value in route.defines]


def _unmeasured(graph: Graph, ranges: Mapping[Value, Range]) -> Iterator[Node | Value]:
    """What is in a branch that never ran, or was empty in every run, as a detector's boxes are on noise."""
    for node in graph:
        floats = [value for value in node.results if value.dtype is DType.f32]
        if floats and literal_of(node) is None and not any(value in ranges for value in floats):
            yield node
            yield from _routed_by(node)
        if node.op.traits & {"branches", "iterates"}:  # no other subgraph is measured
            for subgraph in node.subgraphs():
                yield from _unmeasured(subgraph, ranges)


def _unloadable(root: Graph) -> Iterator[Node]:
    """Without a narrow kernel onnxruntime inlines an op's function, which fails inside another op that it inlines."""
    for outer in root.walk():
        if "expanded_by_runtime" in outer.op.traits:
            inner = (node for body in outer.subgraphs() for node in body.walk() if node.op.schema)
            yield from (n for n in inner if n.op.schema.has_function or n.op.schema.has_context_dependent_function)


def _interface(compilation: Compilation, hazards: Hazards) -> set[Value]:
    """The inputs and outputs that become narrow."""
    root, chosen = compilation.model.graph, set()
    offset = Offsets(hazards).shown()
    for value in dict.fromkeys((*root.inputs, *root.outputs)):
        if element_type(value) is DType.f32:
            if misfit := hazards.misfit(value) or (value in offset and f"'{value.name}' rides on a large offset"):
                compilation.warn("io-kept-wide", f"despite --fp16-io, {misfit}, so it stays f32", root.path)
            else:
                chosen.add(value)
    return chosen
