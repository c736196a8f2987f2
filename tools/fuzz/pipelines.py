"""What the compiler is asked to do with a sample."""

from __future__ import annotations

import random
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
from onnx import TensorProto

from onnxc.target.loader import builtin_names
from tools.fuzz import edits
from tools.fuzz.generator import OPSETS
from tools.fuzz.sample import Sample

_WEIGHTS = {"simplify": 12, "adapt-opset": 10, "decompose": 3, "convert-fp16": 0.5, "fix-fp16": 0.5} | dict.fromkeys(
    ["repair", "fix-conv-group", "freeze-initializers", "inline-functions", "infer-shapes", "fit-kernels"], 1
)
_WEIGHTS |= {"fold": 0.5, "cse": 0.3, "dce": 0.3}
TUNED = ("onnxruntime", "onnxruntime-cuda")
"""The targets that have the fusions, and that must take every model."""
_MOST_LIMITED = "ncnn"
"""It gets the models whose inputs have a batch of 1, since it refuses all others at once."""
_ASSUMPTIONS = ("nonempty", "finite-scores", "binary-masks")
"""Those for which each run says whether it breaks them."""
_FUSED = frozenset({"Attention", "Erf", "Gelu", "LayerNormalization", "RMSNormalization", "Softmax"})
_COMPOSITE = frozenset({
    "Attention", "BatchNormalization", "CastLike", "Celu", "Clip", "CumSum", "DepthToSpace", "Einsum", "Elu",
    "GatherElements", "GatherND", "Gelu", "Gemm", "GreaterOrEqual", "GroupNormalization", "HardSigmoid", "HardSwish",
    "InstanceNormalization", "LayerNormalization", "LeakyRelu", "LessOrEqual", "LogSoftmax", "LpNormalization", "Mean",
    "Mish", "Mod", "OneHot", "PRelu", "RMSNormalization", "Range", "ReduceL1", "ReduceL2", "ReduceLogSumExp",
    "ReduceSumSquare", "Resize", "RotaryEmbedding", "Round", "Selu", "Shrink", "Sign", "Softmax", "Softplus",
    "Softsign", "Sum", "Swish", "ThresholdedRelu", "Trilu", "Where",
})  # fmt: skip


@dataclass
class Pipeline:
    passes: list[str]
    """With none, the options choose them."""
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def narrows(self) -> bool:
        return "convert-fp16" in self.passes or self.options.get("precision") == "f16"

    @property
    def assumes(self) -> set[str]:
        return set(self.options.get("assume", ()))

    def __str__(self) -> str:
        words = [f"passes={','.join(self.passes)}"] * bool(self.passes)
        return " ".join(words + [f"{name}={_shown(value)}" for name, value in self.options.items()]) or "no options"


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return ";".join(f"{name}:{_shown(item)}" for name, item in value.items())
    if isinstance(value, np.ndarray):
        return f"{value.dtype}{list(value.shape)}"
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)


def pipelines(seed: int, sample: Sample) -> list[Pipeline]:
    """An edit, a target or a precision, and often some passes too. A traced model is there to be resized."""
    chooser = random.Random(f"pipelines {seed}")
    if sample.retrace:
        extra = chooser.choices([{}, {"target": chooser.choice(TUNED)}, {"precision": "f16"}], [8, 1, 1])[0]
        return [Pipeline([], edits.choose(sample, chooser) | extra)]
    found = [Pipeline([], _settings(sample, chooser)), _some_passes(sample, chooser)][: chooser.choice([1, 2])]
    for pipeline in found:
        if (not pipeline.passes or "simplify" in pipeline.passes) and chooser.random() < 0.1:
            pipeline.options["assume"] = chooser.sample(_ASSUMPTIONS, chooser.randint(1, 3))
    return found


def _some_passes(sample: Sample, chooser: random.Random) -> Pipeline:
    """Those that change the most come most often."""
    pipeline = Pipeline(chooser.choices(list(_WEIGHTS), list(_WEIGHTS.values()), k=chooser.choice([1, 1, 2, 3])))
    if "adapt-opset" in pipeline.passes:
        pipeline.options["opset"] = max(chooser.choice(OPSETS), sample.ledger.oldest_opset)
    if "decompose" in pipeline.passes:
        ops = [node.op_type for node in sample.model.graph.node if node.op_type in _COMPOSITE]
        pipeline.options["without_ops"] = chooser.choice(ops or ["Gelu"])
    return pipeline


def _settings(sample: Sample, chooser: random.Random) -> dict[str, Any]:
    if sample.ledger.has_batch_of_one:
        return {"target": _MOST_LIMITED}
    may_fuse = any(node.op_type in _FUSED for node in sample.model.graph.node)
    match chooser.choices(["edit", "tuned", "target", "precision"], [6, 6 if may_fuse else 1, 5, 1])[0]:
        case "edit":
            return edits.choose(sample, chooser) | ({"target": chooser.choice(TUNED)} if chooser.random() < 0.1 else {})
        case "tuned":
            return {"target": chooser.choice(TUNED)}
        case "target":  # many of which need static shapes
            target = chooser.choice(chooser.choice(_releases()))
            return {"target": target} | (edits.pins(sample, chooser) if chooser.random() < 0.75 else {})
    if TensorProto.FLOAT16 in sample.ledger.dtypes.values() and chooser.random() < 0.5:
        return {"precision": "f32"}
    return {"precision": "f16"} | ({"target": "onnxruntime-cuda"} if chooser.random() < 0.5 else {})


@cache
def _releases() -> list[list[str]]:
    """The built-in targets, by toolchain."""
    names = builtin_names()
    toolchains = dict.fromkeys(name.partition("@")[0] for name in names)
    return [[name for name in names if name.partition("@")[0] == each] for each in toolchains if each != _MOST_LIMITED]
