"""Runs one pipeline on one sample, and judges the result."""

from __future__ import annotations

import random
import traceback
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
import onnx

import onnxc
from onnxc.pipeline.catalog import PASSES
from onnxc.runtime.execute import RunError, Session, UnsupportedError
from tools.fuzz.generator import OPSETS, Sample

TESTED = [name for name in PASSES if name != "apply-patterns"]  # which runs only a user's rules
_MAY_REFUSE = ("cannot-adapt", "cannot-decompose", "no-kernel", "type-too-new")
_COMPOSITE = frozenset({
    "BatchNormalization", "CastLike", "Celu", "Clip", "CumSum", "DepthToSpace", "Einsum", "Elu", "GatherElements",
    "GatherND", "Gelu", "Gemm", "GreaterOrEqual", "GroupNormalization", "HardSigmoid", "HardSwish",
    "InstanceNormalization", "LayerNormalization", "LeakyRelu", "LessOrEqual", "LogSoftmax", "LpNormalization", "Mean",
    "Mish", "Mod", "OneHot", "PRelu", "RMSNormalization", "Range", "ReduceL1", "ReduceL2", "ReduceLogSumExp",
    "ReduceSumSquare", "Resize", "Round", "Selu", "Shrink", "Sign", "Softmax", "Softplus", "Softsign", "Sum", "Swish",
    "ThresholdedRelu", "Trilu", "Where",
})  # fmt: skip


class Outcome(StrEnum):
    AGREES = "agrees"
    REFUSED = "refused"
    """The target cannot hold the model, and the compiler said so."""
    NO_KERNEL = "no kernel"
    """The result is valid, but onnxruntime cannot run it."""
    WRONG = "wrong result"
    INVALID = "invalid result"
    REJECTED = "rejected"
    """The compiler called a valid model, or its own result, faulty."""
    CRASH = "crash"

    @property
    def is_fault(self) -> bool:
        return self not in (Outcome.AGREES, Outcome.REFUSED, Outcome.NO_KERNEL)


class TrialResult(NamedTuple):
    outcome: Outcome
    detail: str = ""


@dataclass
class Pipeline:
    passes: list[str]
    options: dict[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        flags = (f"--{name.replace('_', '-')}={value}" for name, value in self.options.items())
        return " ".join([f"--passes={','.join(self.passes)}", *flags])


def pipelines(seed: int, model: onnx.ModelProto) -> list[Pipeline]:
    """One pass alone, each in its turn, and a random pipeline that favours the passes that change the most."""
    chooser = random.Random(f"pipelines {seed}")
    weights = [{"simplify": 10, "adapt-opset": 10, "convert-fp16": 0.5}.get(name, 1) for name in TESTED]
    found = [
        Pipeline([TESTED[seed % len(TESTED)]]),
        Pipeline(chooser.choices(TESTED, weights, k=chooser.randint(2, 3))),
    ]
    for pipeline in found:
        if "adapt-opset" in pipeline.passes:
            pipeline.options["opset"] = chooser.choice(OPSETS)
        if "decompose" in pipeline.passes:
            ops = [node.op_type for node in model.graph.node if node.op_type in _COMPOSITE]
            pipeline.options["without_ops"] = chooser.choice(ops or ["Gelu"])
    return found


def run(sample: Sample) -> list[list[Any]]:
    session = Session(sample.model, threads=1)
    return [session.run(feed) for feed in sample.feeds]


def judge(context: onnxc.Context, sample: Sample, expected: list[list[Any]], pipeline: Pipeline) -> TrialResult:
    if "freeze-initializers" in pipeline.passes:  # the run that overrides a default has no counterpart
        sample = Sample(
            sample.model, sample.feeds[:1] if len(sample.feeds[0]) < len(sample.feeds[-1]) else sample.feeds
        )
    try:
        result = context.optimize(sample.model, pipeline.passes, **pipeline.options)
    except onnxc.OnnxcError as error:
        unexpected = [each for each in error.diagnostics if each.is_error and each.code not in _MAY_REFUSE]
        first = (unexpected or error.diagnostics)[0]
        return TrialResult(Outcome.REJECTED if unexpected else Outcome.REFUSED, f"{first.code}: {first.message}")
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        return TrialResult(Outcome.CRASH, f"{type(error).__name__} in {place.name}, line {place.lineno}: {error}")
    if result == sample.model:
        return TrialResult(Outcome.AGREES)
    try:
        onnx.checker.check_model(result, full_check=True)
        claims = _expose_claims(result) if pipeline.passes == ["infer-shapes"] else []
        actual = run(Sample(result, sample.feeds))
    except UnsupportedError as error:
        return TrialResult(Outcome.NO_KERNEL, str(error))
    except (RunError, onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        return TrialResult(Outcome.INVALID, " ".join(str(error).split()))
    is_half = "convert-fp16" in pipeline.passes or _has_half(sample.model)
    for feed, got, wanted in zip(sample.feeds, actual, expected):
        for info, one, other in zip(sample.model.graph.output, got, wanted):
            if difference := _difference(one, other, 5e-2 if is_half else 1e-3):
                return TrialResult(Outcome.WRONG, f"{difference} in '{info.name}'")
        if claims and (falsehood := _false_claim(result, feed, claims, got[len(wanted) :])):
            return TrialResult(Outcome.WRONG, falsehood)
    return TrialResult(Outcome.AGREES)


def _difference(got: Any, wanted: Any, tolerance: float) -> str | None:
    """The tolerance is relative to the tensor's largest element, since sums cancel."""
    if (got.dtype, got.shape) != (wanted.dtype, wanted.shape):
        return f"{got.dtype}{list(got.shape)}, not {wanted.dtype}{list(wanted.shape)}"
    one, other = got.astype(np.float64), wanted.astype(np.float64)
    allowed = tolerance * np.abs(np.nan_to_num(other)).max(initial=1) if got.dtype.kind == "f" else 0
    agree = np.isclose(one, other, 0, allowed, equal_nan=True)
    return None if agree.all() else f"{one[~agree][0]}, not {other[~agree][0]}"


def _has_half(model: onnx.ModelProto) -> bool:
    casts = onnx.helper.make_attribute("to", onnx.TensorProto.FLOAT16).SerializeToString() in model.SerializeToString()
    return casts or any(info.type.tensor_type.elem_type == onnx.TensorProto.FLOAT16 for info in model.graph.input)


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
