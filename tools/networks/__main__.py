"""Prints a table of docs/benchmarks.md for the models that `python -m tools.corpus` has built.

    python -m tools.networks JOB FOLDER [NAME ...]

opsets      the error at opsets 11, 13, 17 and 21
shapes      how many shapes are inferred, and how many are wrong
simplify    the nodes before and after, and the error
fp16        convert-fp16 with no data, and with the first set of inputs
cuda        the nodes, Casts and errors of --target=onnxruntime-cuda, with no GPU
latency     the speed of --target=onnxruntime beside the original and other optimizers
gpu-latency the same for --target=onnxruntime-cuda --precision=f16, on a GPU
"""

from __future__ import annotations

import argparse
import statistics
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from tools.networks.latency import CUDA, medians
from tools.networks.network import Network, nodes
from tools.networks.rounding import with_true_rounding
from tools.networks.shapes import shape_figures

Row: TypeAlias = dict[str, Any]

_HEAVY_OPS = ("Conv", "ConvTranspose", "Gemm", "MatMul")
_GAINS = ("Over the original", "Over the best other")
_NOT_FOR_SPEED = ("minilm_int8", "piper", "sklearn_pipeline")
"""They are random, or no floating-point networks."""


def opsets(network: Network) -> Row:
    return {f"Error at {n}": network.error_of(network.compiled("adapt-opset", opset=n)) for n in (11, 13, 17, 21)}


def shapes(network: Network) -> Row:
    count, resolved, wrong = shape_figures(network)
    return {"Tensors": count, "Resolved": f"{resolved / count:.1%}", "Wrong": wrong}


def simplify(network: Network) -> Row:
    result = network.compiled("simplify")
    return {"Nodes": len(nodes(network.model)), "After": len(nodes(result)), "Error": network.error_of(result)}


def fp16(network: Network) -> Row:
    row: Row = {}
    for label, inputs in (("No data", []), ("With inputs", network.sets[:1])):
        result = network.compiled("convert-fp16", inputs=inputs)
        rounding, narrow = with_true_rounding(result)
        heavy = [node.output[0] in narrow for node in nodes(result) if node.op_type in _HEAVY_OPS]
        row[f"{label}: error"] = max(network.error_of(rounding), network.error_of(result))
        row[f"{label}: share"] = f"{sum(heavy) / max(len(heavy), 1):.0%}"
    return row


def cuda(network: Network) -> Row:
    wide, narrow = (network.compiled(**CUDA, precision=each) for each in (None, "f16"))
    counts = {"Nodes": network.model, "In f32": wide, "In f16": narrow}
    row: Row = {label: len(nodes(model)) for label, model in counts.items()}
    row["Of them Casts"] = sum(node.op_type == "Cast" for node in nodes(narrow))
    return row | {"Error in f32": network.error_of(wide), "Error in f16": network.error_of(narrow)}


def latency(network: Network, provider: str) -> Row:
    seconds = medians(network, provider)
    ours, best = seconds.pop("onnxc"), min(seconds, key=seconds.__getitem__)
    row = {"onnxc": f"{1e3 * ours:.3g} ms", "Best other": best}
    return row | dict(zip(_GAINS, (seconds["original"] / ours, seconds[best] / ours)))


JOBS: dict[str, Callable[[Network], Row]] = {job.__name__: job for job in (opsets, shapes, simplify, fp16, cuda)}
JOBS |= {"latency": partial(latency, provider="cpu"), "gpu-latency": partial(latency, provider="cuda")}


def _print(*cells: Any) -> None:
    print("|", " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("job", choices=JOBS, metavar="JOB")
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("names", nargs="*", metavar="NAME")
    args = parser.parse_args()
    left_out = _NOT_FOR_SPEED if args.job in ("cuda", "latency", "gpu-latency") else ()
    names = args.names or [path.stem for path in sorted(args.folder.glob("*.onnx")) if path.stem not in left_out]
    if not names:
        parser.error(f"{args.folder} holds no model")
    rows: list[Row] = []
    for name in names:
        rows.append(row := JOBS[args.job](Network(args.folder / f"{name}.onnx")))
        if len(rows) == 1:
            _print("Model", *row)
            _print(*["---"] * (len(row) + 1))
        _print(name, *row.values())
    if _GAINS[0] in rows[0]:
        _print("Geometric mean", "", "", *(statistics.geometric_mean(row[gain] for row in rows) for gain in _GAINS))


if __name__ == "__main__":
    main()
