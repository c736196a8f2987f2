"""What is measured, and what onnxc must achieve."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from tools.benchmark.process import Cost

SIMPLIFIERS = ("onnxsim", "onnxslim", "onnxscript")
SIMPLIFY = ("--passes=simplify",)
ADAPT = ("--passes=adapt-opset", "--opset=21")
FP16 = ("--passes=convert-fp16",)
_DECODER = "cuda-smollm2_kv_dynamo_raw"


@dataclass(frozen=True)
class Row:
    name: str
    model: tuple[str, int] | Path
    """A kind in models.py and its size, or a file."""
    flags: tuple[str, ...]
    rivals: tuple[str, ...] = ()
    idle_rules: int | None = None
    in_memory: bool = False
    """Whether onnxc gets a ModelProto through its Python API. The flags are then only `--passes`."""


@dataclass(frozen=True)
class Target:
    text: str
    figure: Callable[[Mapping[str, Cost]], float]
    """From the costs by "row tool". It raises KeyError for one that was not measured."""
    most: float


def _scaling(name: str, kind: str, size: int, flags: tuple[str, ...] = SIMPLIFY) -> list[Row]:
    return [Row(f"{name}-half", (kind, size // 2), flags), Row(name, (kind, size), flags, SIMPLIFIERS)]


ROWS = [
    Row("start-up", ("chain", 4), SIMPLIFY, SIMPLIFIERS),
    Row("simplify-20k", ("transformer", 20_000), SIMPLIFY, SIMPLIFIERS),
    Row("simplify-200k", ("transformer", 200_000), SIMPLIFY),
    Row("adapt-20k", ("transformer", 20_000), ADAPT, ("converter",)),
    Row("adapt-1gb", ("inline_weights", 1000), ADAPT, ("converter",)),
    *_scaling("chain", "chain", 50_000),
    *_scaling("fan-out", "fan_out", 20_000),
    *_scaling("functions", "functions", 2000),
    Row("rules-1", ("transformer", 20_000), ("--passes=apply-patterns",), ("onnxscript-rewriter",), idle_rules=0),
    Row("rules-301", ("transformer", 20_000), ("--passes=apply-patterns",), ("onnxscript-rewriter",), idle_rules=300),
    Row("external-3gb", ("external_weights", 3000), (), ("copy",)),
    Row("past-2gb", ("growing", 2300), ("--passes=inline-functions",)),
    Row("fp16-raw", ("inline_weights", 200), FP16),
    Row("fp16-listed", ("listed_weights", 200), FP16),
    Row("fp16-proto", ("inline_weights", 200), FP16, in_memory=True),
    Row("loops-18", ("nested_loops", 18), ("--passes=infer-shapes",)),
    Row("forest-mnn", ("forest", 1000), ("--target=mnn", "--no-run")),
    Row("forest-opencv", ("forest", 1000), ("--target=opencv@4.10", "--no-run")),
    Row("boosted-mnn", ("boosted", 100), ("--target=mnn", "--no-run")),
]


def real_rows(folder: Path) -> list[Row]:
    """Each model is simplified, compiled for CUDA and, if NAME.inputs.npz is beside it, calibrated."""
    rows = []
    for path in sorted(folder.glob("*.onnx")):
        rows.append(Row(f"real-{path.stem}", path, SIMPLIFY, SIMPLIFIERS))
        if (inputs := path.with_suffix(".inputs.npz")).exists():
            rows.append(Row(f"calibrate-{path.stem}", path, (*FP16, f"--inputs={inputs}")))
        rows.append(Row(f"cuda-{path.stem}", path, ("--target=onnxruntime-cuda",), ("onnxscript-ort",)))
    return rows


def _against(row: str, others: tuple[str, ...], most: float, text: str) -> Target:
    return Target(f"{row}: CPU time over {text}", lambda c: c[f"{row} onnxc"].cpu / min(c[o].cpu for o in others), most)


def _memory(row: str, most: float) -> Target:
    return Target(f"{row}: megabytes", lambda costs: costs[f"{row} onnxc"].megabytes, most)


def _seconds(row: str, most: float) -> Target:
    return Target(f"{row}: CPU seconds", lambda costs: costs[f"{row} onnxc"].cpu, most)


def _linear(row: str) -> Target:
    """Twice the size takes 2 times as long if the cost is linear, and 4 if it is quadratic."""

    def growth(costs: Mapping[str, Cost]) -> float:
        whole, half, start_up = (costs[f"{name} onnxc"].cpu for name in (row, f"{row}-half", "start-up"))
        return (whole - start_up) / (half - start_up)

    return Target(f"{row}: CPU time over that at half the size, less start-up", growth, 2.5)


def _against_copy(costs: Mapping[str, Cost]) -> float:
    return (costs["external-3gb onnxc"].cpu - costs["start-up onnxc"].cpu) / costs["external-3gb copy"].cpu


TARGETS = [
    _against("simplify-20k", ("simplify-20k onnxsim",), 0.25, "onnxsim's"),
    _against("simplify-200k", ("simplify-20k onnxc",), 12, "that at 20k"),
    _against("adapt-20k", ("adapt-20k converter",), 1, "the converter's"),
    _against("adapt-1gb", ("adapt-1gb converter",), 0.25, "the converter's"),
    _memory("adapt-1gb", 250),
    _against("functions", ("functions onnxsim",), 1, "onnxsim's"),
    *map(_linear, ("chain", "fan-out", "functions")),
    _against("rules-301", ("rules-1 onnxc",), 1.1, "that with one rule"),
    Target("external-3gb: CPU time, less start-up, over a copy's", _against_copy, 1.5),
    _memory("external-3gb", 300),
    _memory("past-2gb", 300),
    *(_memory(f"fp16-{source}", 1200) for source in ("raw", "listed", "proto")),
    _seconds("loops-18", 1),
    *(_seconds(f"forest-{target}", 30) for target in ("mnn", "opencv")),
    *(_memory(f"forest-{target}", 2000) for target in ("mnn", "opencv")),
    _memory("boosted-mnn", 500),
    _seconds("calibrate-piper", 30),
    _against(_DECODER, (f"{_DECODER} onnxscript-ort",), 0.2, "that of onnxscript's optimize_for_ort"),
]
