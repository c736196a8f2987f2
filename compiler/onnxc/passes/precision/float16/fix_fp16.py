"""fix-fp16: mend the types of a float16 model, and compute what would overflow in float32."""

from __future__ import annotations

from dataclasses import dataclass

from onnxc.analysis.verifier.problems import Mend
from onnxc.ir import DType, Node, Value
from onnxc.ir.clone import clone_model
from onnxc.ir.types import dtype_within
from onnxc.passes.inline_functions import inline_all
from onnxc.passes.precision.baseline import Baseline, MeasuringPass, report_ranges
from onnxc.passes.precision.float16.hazards import Hazards
from onnxc.passes.precision.float16.masks import keep_meanings
from onnxc.passes.precision.float16.mending import Mender
from onnxc.passes.precision.float16.scheme import Retyping
from onnxc.passes.precision.inputs import input_peaks
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.pass_base import Effect
from onnxc.rewrite.casts import Units, fewest_casts, retype
from onnxc.rewrite.rule import Kind
from onnxc.runtime.backends.base import Feeds
from onnxc.runtime.coverage import coverage_notes
from onnxc.runtime.ranges import Range
from onnxc.runtime.rounding import narrow_types


@dataclass(frozen=True)
class FixFp16(MeasuringPass):
    name = "fix-fp16"
    effect = Effect.REPAIRS | Effect.WIDENS
    mends = Mend.PRECISION

    def run(self, compilation: Compilation) -> None:
        model = compilation.model
        if DType.f16 not in (
            *narrow_types(model),
            *(dtype_within(v.declared) for g in model.graphs() for v in g.values()),
        ):
            message = "the model holds no float16, so fix-fp16 has nothing to do"
            compilation.note("no-float16", message, remedy="to convert it, run convert-fp16")
        elif not model.functions or _needs_fixing(compilation, self):
            _fix(compilation, self)


def _needs_fixing(compilation: Compilation, options: FixFp16) -> bool:
    """Tried on a copy, so that a sound model keeps its functions."""
    _fix(trial := compilation.fork(), options)
    return any(change.rule != "inline" for change in trial.rewriter.changes)


def _fix(compilation: Compilation, options: FixFp16) -> None:
    inline_all(compilation)
    mender = Mender(compilation)
    mender.mend()
    compilation.apply(compilation.builtin_rules("precision/fp16/faults.pat"))
    compilation.refresh()
    ranges, given = _measure(compilation, options)
    peaks = input_peaks(compilation.model.graph, options.input_ranges, given)
    hazards = Hazards(compilation, DType.f16, ranges, peaks, has_real_data=bool(options.inputs))
    hazards.add(mender.mixed, "an operand is computed in a wider type")
    _lift(compilation, hazards)
    mender.absorb_casts()


def _measure(compilation: Compilation, options: FixFp16) -> tuple[dict[Value, Range], list[Feeds]]:
    """The ranges in a copy that is float32 throughout, where no overflow hides the next; and the given inputs."""
    root = compilation.model.graph
    units = Units(root, DType.f16, DType.f32, compilation.infer().constants, {*root.inputs, *root.outputs})
    copy, twins = clone_model(compilation.model)
    Retyping(units, compilation.registry).apply([unit for unit in units if not unit.obstacle], copy, twins)
    if (baseline := Baseline.if_possible(compilation, copy, options)) is None:
        return {}, []
    ranges = {value: baseline.ranges[twin] for value, twin in twins.items() if twin in baseline.ranges}
    report_ranges(compilation, ranges)
    compilation.report.diagnostics += coverage_notes(baseline.not_run, ", so their ranges are only estimated")
    return ranges, baseline.sets.given


def _lift(compilation: Compilation, hazards: Hazards) -> None:
    root = compilation.model.graph
    units = Units(root, DType.f16, DType.f32, compilation.infer().constants)
    unsafe = {unit: reason for unit, reason in hazards.of_units(units).items() if not unit.obstacle}
    moving = fewest_casts(units, unsafe.keys(), {unit for unit in units if not units.gains(unit)})
    regions: dict[str, list[Node]] = {}
    for unit in (unit for unit in units if unit in moving):
        reason = unsafe.get(unit, "float16 would take more casts")
        compilation.report.kept_wide |= {node.path: reason for node in unit.places}
        if unit in unsafe:
            regions.setdefault(reason, []).extend(unit.places)
    for reason, nodes in regions.items():
        ops = ", ".join(dict.fromkeys(node.op.key for node in nodes))
        compilation.rewriter.record("lift", Kind.REPAIR, nodes[0].path, f"{ops} computed in f32: {reason}")
    for value in root.outputs:
        if dtype_within(value.type) is DType.f16 and (misfit := hazards.misfit(value, may_vanish=True)):
            message = f"output {misfit}, or nearly so"
            compilation.warn("output-range", message, root.path, "export the model with that output in float32")
    retype(units, moving, compilation.rewriter, compilation.target())
    keep_meanings(compilation, [node for unit in units if unit in moving for node in unit.places])
