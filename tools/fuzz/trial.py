"""Runs one pipeline on one sample, and judges the result."""

from __future__ import annotations

import random
import tempfile
import traceback
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import onnx

import onnxc
from onnxc.assumptions import DEFAULTS
from onnxc.runtime.execute import RunError, UnsupportedError
from tools.fuzz.cuda import with_cuda_masking
from tools.fuzz.generator import OPSETS
from tools.fuzz.oracle import Oracle, Session
from tools.fuzz.sample import Run, Sample
from tools.fuzz.undefined import breaks_the_standard

_WEIGHTS = {"simplify": 12, "adapt-opset": 10, "decompose": 3, "convert-fp16": 0.5, "fix-fp16": 0.5} | dict.fromkeys(
    ["repair", "fix-conv-group", "freeze-initializers", "inline-functions", "infer-shapes", "fit-kernels"], 1
)
_WEIGHTS |= {"fold": 0.5, "cse": 0.3, "dce": 0.3}
BROKEN = (RunError, onnx.checker.ValidationError, onnx.shape_inference.InferenceError)
_MEASURING = frozenset({"convert-fp16", "fix-fp16"})
_MAY_REFUSE = ("cannot-adapt", "cannot-decompose", "no-kernel", "type-too-new")
_TARGETS = ("onnxruntime", "onnxruntime-cuda", "onnxruntime-cuda")
"""Those whose results run on the CPU provider. The second has most of the fusions."""
_FUSED = frozenset({"Attention", "Erf", "Gelu", "LayerNormalization", "RMSNormalization", "Softmax"})
_COMPOSITE = frozenset({
    "Attention", "BatchNormalization", "CastLike", "Celu", "Clip", "CumSum", "DepthToSpace", "Einsum", "Elu",
    "GatherElements", "GatherND", "Gelu", "Gemm", "GreaterOrEqual", "GroupNormalization", "HardSigmoid", "HardSwish",
    "InstanceNormalization", "LayerNormalization", "LeakyRelu", "LessOrEqual", "LogSoftmax", "LpNormalization", "Mean",
    "Mish", "Mod", "OneHot", "PRelu", "RMSNormalization", "Range", "ReduceL1", "ReduceL2", "ReduceLogSumExp",
    "ReduceSumSquare", "Resize", "RotaryEmbedding", "Round", "Selu", "Shrink", "Sign", "Softmax", "Softplus",
    "Softsign", "Sum", "Swish", "ThresholdedRelu", "Trilu", "Where",
})  # fmt: skip


class Outcome(StrEnum):
    AGREES = "agrees"
    REFUSED = "refused"
    """The target cannot hold the model, and the compiler said so."""
    NO_KERNEL = "no kernel at that opset"
    """onnxruntime has none for the opset that was asked for, and fit-kernels then mends the model or refuses it."""
    EXCUSED = "excused"
    """It differs only on inputs that break an assumption, which the report lists. For `nonempty`, it must fail."""
    WRONG = "wrong result"
    INVALID = "invalid result"
    """The checker rejects it, or onnxruntime no longer loads or runs it."""
    REJECTED = "rejected"
    """The compiler called a valid model, or its own result, faulty."""
    CRASH = "crash"

    @property
    def is_fault(self) -> bool:
        return self not in (Outcome.AGREES, Outcome.REFUSED, Outcome.NO_KERNEL, Outcome.EXCUSED)


class TrialResult(NamedTuple):
    outcome: Outcome
    detail: str = ""
    run: Run | None = None


@dataclass
class Pipeline:
    passes: list[str]
    """With none, the options choose them."""
    options: dict[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        flags = (f"--{name.replace('_', '-')}={value}" for name, value in self.options.items())
        return " ".join([*[f"--passes={','.join(self.passes)}"] * bool(self.passes), *flags])


def pipelines(seed: int, sample: Sample) -> list[Pipeline]:
    """One pass alone, and a few in a row. Those that change the most come most often. Some also get a target."""
    chooser = random.Random(f"pipelines {seed}")
    names, weights = list(_WEIGHTS), list(_WEIGHTS.values())
    found = [Pipeline(chooser.choices(names, weights, k=length)) for length in (1, chooser.randint(2, 3))]
    for pipeline in found:
        if "adapt-opset" in pipeline.passes:
            pipeline.options["opset"] = max(chooser.choice(OPSETS), sample.ledger.oldest_opset)
        if "decompose" in pipeline.passes:
            ops = [node.op_type for node in sample.model.graph.node if node.op_type in _COMPOSITE]
            pipeline.options["without_ops"] = chooser.choice(ops or ["Gelu"])
        if "simplify" in pipeline.passes and chooser.random() < 0.3:
            pipeline.options["assume"] = "none"
    may_fuse = any(node.op_type in _FUSED for node in sample.model.graph.node)
    if chooser.random() < (0.4 if may_fuse else 0.1):
        # A target's own assumptions are left out: the models read masked rows, and have negative indices.
        assumed = ["none", *sorted(DEFAULTS)] if chooser.random() < 0.7 else ["none"]
        found.append(Pipeline([], {"target": chooser.choice(_TARGETS), "assume": ",".join(assumed)}))
    return found


def judge(context: onnxc.Context, oracle: Oracle, pipeline: Pipeline) -> TrialResult:
    model = oracle.sample.model
    try:
        result = context.optimize(model, pipeline.passes or None, **pipeline.options, **_calibration(oracle, pipeline))
    except onnxc.OnnxcError as error:
        unexpected = [each for each in error.diagnostics if each.is_error and each.code not in _MAY_REFUSE]
        first = (unexpected or error.diagnostics)[0]
        return TrialResult(Outcome.REJECTED if unexpected else Outcome.REFUSED, f"{first.code}: {first.message}")
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        return TrialResult(Outcome.CRASH, f"{type(error).__name__} in {place.name}, line {place.lineno}: {error}")
    if result == model:
        return TrialResult(Outcome.AGREES)
    try:
        onnx.checker.check_model(result, full_check=True)
        claims = _expose_claims(result) if pipeline.passes == ["infer-shapes"] else []
        sessions = {"": Session(result)}
        if on_cuda := with_cuda_masking(result):
            sessions[" with CUDA's masking"] = Session(on_cuda)
    except BROKEN as error:
        if isinstance(error, UnsupportedError) and "opset" in pipeline.options and pipeline.passes[-1] != "fit-kernels":
            fitted = judge(context, oracle, Pipeline([*pipeline.passes, "fit-kernels"], pipeline.options))
            return fitted if fitted.outcome.is_fault else TrialResult(Outcome.NO_KERNEL, str(error))
        return TrialResult(Outcome.INVALID, " ".join(str(error).split()))
    as_half, outcome = "convert-fp16" in pipeline.passes, Outcome.AGREES
    for (run, wanted), (where, session) in product(oracle.results, sessions.items()):
        if not _is_promised(run, pipeline, model):
            continue
        try:
            got = session.run(run.feed)
        except RunError as error:
            fault, excuses = TrialResult(Outcome.INVALID, str(error)), run.breaks
        else:
            difference = oracle.difference(run, wanted, got, as_half=as_half)
            if claims and run.is_tame:
                difference = difference or _false_claim(result, run.feed, claims, got[len(wanted) :])
            if not difference:
                continue
            fault, excuses = TrialResult(Outcome.WRONG, difference), run.breaks - {"nonempty"}
        if not run.is_tame and breaks_the_standard(model, run.feed):
            continue
        if not excuses or excuses.isdisjoint(_assumptions_used(context, model, pipeline)):
            return fault._replace(detail=f"in the {run.label} run{where}: {fault.detail}", run=run)
        outcome = Outcome.EXCUSED
    return TrialResult(outcome)


def _calibration(oracle: Oracle, pipeline: Pipeline) -> dict[str, Any]:
    """Float16 is promised for inputs like those that were measured, and seeded ones hold no mask's fill."""
    feeds = [run.feed for run in oracle.sample.runs if _is_promised(run, pipeline, oracle.sample.model)]
    if _MEASURING.isdisjoint(pipeline.passes):
        return {}
    is_unusual = any(data.dtype.kind == "f" and (abs(data) > 8).any() for feed in feeds for data in feed.values())
    return {"inputs": feeds} if is_unusual else {}


def _is_promised(run: Run, pipeline: Pipeline, model: onnx.ModelProto) -> bool:
    if "freeze-initializers" in pipeline.passes and any(tensor.name in run.feed for tensor in model.graph.initializer):
        return False
    return run.is_tame or _MEASURING.isdisjoint(pipeline.passes)


def _assumptions_used(context: onnxc.Context, model: onnx.ModelProto, pipeline: Pipeline) -> set[str]:
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(model, path := Path(folder, "model.onnx"))
        return set(context.compile_file(path, path, pipeline.passes or None, **pipeline.options).assumptions)


def _expose_claims(model: onnx.ModelProto) -> list[onnx.ValueInfoProto]:
    """Make an output of each tensor whose shape the model records."""
    produced = {name for node in model.graph.node for name in node.output}
    recorded = (*model.graph.value_info, *model.graph.output)
    claims = [info for info in recorded if info.name in produced and info.type.tensor_type.HasField("shape")]
    model.graph.output.extend(onnx.ValueInfoProto(name=info.name) for info in claims)
    return claims


def _false_claim(
    model: onnx.ModelProto, feed: dict[str, Any], claims: list[onnx.ValueInfoProto], arrays: list[Any]
) -> str | None:
    given = [(info, feed[info.name]) for info in model.graph.input if info.name in feed]
    sizes: dict[str, int] = {}
    for info, array in (*given, *zip(claims, arrays)):
        dims = info.type.tensor_type.shape.dim
        for dim, size in zip(dims, array.shape):
            claimed = dim.dim_value if dim.HasField("dim_value") else size
            if dim.dim_param.isidentifier():
                claimed = sizes.setdefault(dim.dim_param, size)
            elif dim.dim_param:
                try:
                    claimed = eval(dim.dim_param, {"__builtins__": {"min": min, "max": max}}, sizes)
                except NameError:  # it names a dim that no tensor has shown
                    continue
            if claimed != size or len(dims) != array.ndim:
                return f"recorded as {onnx.helper.printable_type(info.type)}, but is {list(array.shape)}: '{info.name}'"
    return None
