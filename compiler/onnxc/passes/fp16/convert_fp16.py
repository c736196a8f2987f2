"""convert-fp16: convert a float32 model to mixed precision."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass
from functools import partial

from onnxc.analysis.dataflow import channels, element_type
from onnxc.analysis.fold.constants import literal_of
from onnxc.diagnostics import UsageError
from onnxc.ir import Diagnostic, DType, Graph, Node, OnnxcError, Value
from onnxc.ir.types import tensor_kind
from onnxc.passes.fp16.calibration import Calibration
from onnxc.passes.fp16.decisions import keep_decisions_exact
from onnxc.passes.fp16.functions import inline_all
from onnxc.passes.fp16.hazards import Hazards
from onnxc.passes.fp16.inputs import input_peaks, range_note
from onnxc.passes.fp16.kernels import without_kernel
from onnxc.passes.fp16.launches import worth_their_casts
from onnxc.passes.fp16.masks import prepare_masks, prepared_masks
from onnxc.passes.fp16.offsets import keep_signals_exact, on_offsets
from onnxc.passes.fp16.selection import Selection
from onnxc.passes.fp16.streams import scale_streams
from onnxc.passes.fp16.summary import summarize
from onnxc.passes.fp16.trials import MeasuringPass, Trials, report_ranges
from onnxc.passes.simplify.simplify import simplify
from onnxc.pipeline.compilation import Compilation, Goal
from onnxc.pipeline.new_faults import avoiding_new_faults
from onnxc.pipeline.pass_base import Effect
from onnxc.rewrite.casts import Unit, Units, fewest_casts, retype
from onnxc.runtime.coverage import coverage_notes
from onnxc.runtime.judge.tolerances import default_tolerance
from onnxc.runtime.ranges import Range

_MARGIN = 0.5
"""Unless a tolerance is given, aim at this share of what --verify allows, since other inputs will fare worse."""


@dataclass(frozen=True)
class ConvertFp16(MeasuringPass):
    name = "convert-fp16"
    effect = Effect.NARROWS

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

    def run(self, compilation: Compilation) -> None:
        narrow = self.narrow
        if self.precision and not self.fp16_io and _is_narrow_already(compilation, narrow):
            return
        _require_casts(compilation, narrow, self.fp16_io)
        selection = Selection(compilation, self.keep_fp32)
        inline_all(compilation)
        compilation.infer()
        trials = Trials.if_possible(compilation, compilation.model, self)
        is_launch_bound = bool(compilation.toolchain and compilation.toolchain.description.launch_bound)
        masked: set[str] = set()
        if narrow is DType.f16:
            measured = trials.ranges if trials else {}
            masked = prepare_masks(compilation, measured)
            if (is_launch_bound and scale_streams(compilation, measured)) or masked:
                simplify(compilation)
                trials = trials and Trials.if_possible(compilation, compilation.model, self)
        hazards = self._hazards(compilation, trials, prepared_masks(compilation, masked))
        for node in selection.nodes():
            hazards.add([node, *_carried_by(node)], "--keep-fp32 names it")
        interface = _interface(compilation, hazards) if self.fp16_io else set()
        units = Units(compilation.model.graph, DType.f32, narrow, compilation.infer().constants, interface)
        wide = hazards.of_units(units) | {unit: unit.obstacle for unit in units if unit.obstacle}
        if compilation.toolchain:
            wide |= without_kernel(units, compilation.target().preferred())
        choose = partial(_narrow_units, units, wide, is_launch_bound)
        if trials is None:
            moving, outcome = choose(set()), ""
        else:
            report_ranges(compilation, trials.ranges)
            tolerance = self.tolerance or default_tolerance([narrow]) * (_MARGIN if self.inputs else 1)
            calibration = Calibration(trials, units, choose, tolerance)
            moving = _calibrate(self, calibration)
            wide |= calibration.widened
            compilation.report.diagnostics += trials.doubts
            compilation.report.diagnostics += coverage_notes(trials.not_run, ", so they stay in f32")
            if moving and not self.inputs:
                compilation.report.diagnostics += range_note(compilation.model.graph, trials.sets.all)
            outcome = f"the error on {trials.source} is {calibration.error:.2g}"
        summarize(compilation, units, moving, wide, outcome)
        with avoiding_new_faults(compilation):
            retype(units, moving, compilation.rewriter, compilation.target())

    def _hazards(self, compilation: Compilation, trials: Trials | None, masks: Set[Value]) -> Hazards:
        root, ranges = compilation.model.graph, trials.ranges if trials else {}
        peaks = input_peaks(root, self.input_ranges, trials.sets.given if trials else [])
        is_real, pixels = bool(self.inputs), trials.pixel_ranges if trials else {}
        hazards = Hazards(
            compilation, self.narrow, ranges, peaks, has_real_data=is_real, masks=masks, pixel_ranges=pixels
        )
        keep_decisions_exact(hazards)
        keep_signals_exact(hazards, has_real_data=is_real)
        hazards.add(_unloadable(root), "onnxruntime on CPU cannot load it in this subgraph, if it is narrow")
        if trials:
            hazards.add(_unmeasured(root, ranges), "it computed nothing on the inputs that were measured")
        return hazards


def _is_narrow_already(compilation: Compilation, narrow: DType) -> bool:
    """What such a model keeps in float32, its author chose to."""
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


def _carried_by(node: Node) -> list[Value]:
    return [value for route in channels(node) for value in route.defines]


def _unmeasured(graph: Graph, ranges: Mapping[Value, Range]) -> Iterator[Node | Value]:
    """What is in a branch that never ran, or was empty in every run, as a detector's boxes are on noise."""
    for node in graph:
        floats = [value for value in node.results if value.dtype is DType.f32]
        if floats and literal_of(node) is None and not any(value in ranges for value in floats):
            yield node
            yield from _carried_by(node)
        if node.op.traits & {"branches", "iterates"}:  # no other subgraph is measured
            for subgraph in node.subgraphs():
                yield from _unmeasured(subgraph, ranges)


def _unloadable(root: Graph) -> Iterator[Node]:
    """onnxruntime expands an op's function where it has no kernel, and fails to if it expands the parent too."""
    for outer in root.walk():
        if "expanded_by_runtime" in outer.op.traits:
            inner = (node for body in outer.subgraphs() for node in body.walk() if node.op.schema)
            yield from (n for n in inner if n.op.schema.has_function or n.op.schema.has_context_dependent_function)


def _interface(compilation: Compilation, hazards: Hazards) -> set[Value]:
    """The inputs and outputs that become narrow."""
    root, chosen = compilation.model.graph, set()
    offset = on_offsets(hazards)
    for value in dict.fromkeys((*root.inputs, *root.outputs)):
        if element_type(value) is DType.f32:
            if misfit := hazards.misfit(value) or (value in offset and f"'{value.name}' rides on a large offset"):
                compilation.warn("io-kept-wide", f"despite --fp16-io, {misfit}, so it stays f32", root.path)
            else:
                chosen.add(value)
    return chosen


def _narrow_units(units: Units, wide: Mapping[Unit, str], is_launch_bound: bool, also_wide: Set[Unit]) -> set[Unit]:
    """Heavy ops and large weights are narrow, and the rest is wherever it needs the fewest casts.

    On a tie, arithmetic stays wide, which is more exact, and what only copies is narrow, which moves fewer bytes.
    On a GPU all is narrow on a tie, so that no cast parts ops that could be fused.
    """
    free = {unit for unit in units if unit not in wide and unit not in also_wide}
    has_gains = any(map(units.gains, units))
    anchors = {unit for unit in free if unit.is_interface or (units.gains(unit) if has_gains else not unit.only_copies)}
    moving = fewest_casts(units, anchors, free)
    if is_launch_bound:
        return worth_their_casts(units, fewest_casts(units, moving, free, eager=True))
    return fewest_casts(units, moving, {unit for unit in free if unit.only_copies}, eager=True)


def _calibrate(options: ConvertFp16, calibration: Calibration) -> set[Unit]:
    tolerance = calibration.tolerance
    moving = calibration.meet(1.0 if options.tolerance or options.inputs else _MARGIN)
    if calibration.error > tolerance:
        message = f"even with all arithmetic in f32, the error is {calibration.error:.2g}, above {tolerance:g}"
        remedy = "raise --tolerance" + (", or leave out --fp16-io" if options.fp16_io else "")
        raise OnnxcError(Diagnostic("tolerance-not-met", message, remedy=remedy))
    return moving
