"""Races onnxc's quantized models against those of onnxruntime's quantizers and NNCF, on onnxruntime's CPU provider.

All calibrate on NAME.calibration and are judged on NAME.evaluation, which tools.corpus.samples writes. The error is
the first output's in the L2 norm, with logits centred. Speed is by CPU time on one thread; for int4, on one token with
a cache. Exits 1 if onnxc fails, or if its error at int8 is past the tolerance.
"""

from __future__ import annotations

import argparse
import math
import multiprocessing
import os
import statistics
import sys
import tempfile
from collections.abc import Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tools.benchmark.process import Cost, measure
from tools.benchmark.quantized_runs import Result, race

PEERS = {
    "int8": ("dynamic", "dynamic-7bit", "static-7bit", "static-products", "blocks-8bit", "nncf"),
    "int4": ("blocks", "blocks-embedding", "k-quant", "nncf-awq"),
}
"""As quantizers.py names them."""
_TOLERANCE = 0.05


def main() -> int:
    args = _parser().parse_args()
    known = [path.stem for path in sorted(args.models.glob("*.evaluation"))]
    names = args.names or [name for name in known if args.precision == "int8" or "_kv_" in name]
    if not names or not set(names) <= set(known):
        _parser().error(f"the models that have samples are: {', '.join(known) or 'none; run tools.corpus.samples'}")
    os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    print("| Model | Tool | Speed | Size, MB | Error | Divergence | To quantize |\n|---|---|---|---|---|---|---|")
    gains = [_gains(_run(args.models.resolve() / f"{name}.onnx", args), args.precision) for name in names]
    if good := [each for each in gains if each]:
        speed, size, lead = map(statistics.geometric_mean, zip(*good))
        against = (
            f"the speed of the fastest other model within {_TOLERANCE:g}"
            if args.precision == "int8"
            else "less divergence than the best other"
        )
        summary = f"{speed:.2f} times the original's speed, {size:.1f} times smaller"
        summary += f", {lead:.2f} times {against}" * bool(args.others)
        print(f"\nGeometric means over {len(good)} of {len(names)} models: {summary}.")
    return int(len(good) < len(names))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m tools.benchmark.quantization", description=__doc__)
    add = parser.add_argument
    add("models", type=Path, metavar="FOLDER", help="the corpus, with its samples")
    add("precision", choices=PEERS)
    add("names", nargs="*", metavar="NAME", help="by default all models; for int4, the language models")
    add("--others", type=Path, metavar="PYTHON", help="a Python with nncf, onnxruntime and onnxscript")
    add("--keep", type=Path, metavar="DIR", help="a folder that keeps the other tools' models between runs")
    add("--limit", type=int, default=1200, metavar="S", help="stop a tool after S seconds of CPU time (default: 1200)")
    return parser


def _run(source: Path, args: argparse.Namespace) -> dict[str, Result]:
    with tempfile.TemporaryDirectory(prefix="onnxc-benchmark-") as scratch:
        paths = {"original": source, "onnxc": Path(scratch, "onnxc.onnx")}
        flags = ["--target=onnxruntime", f"--precision={args.precision}", f"--inputs={_calibration(source)}"]
        cost = measure([sys.executable, "-m", "onnxc", "opt", source, "-o", paths["onnxc"], *flags], args.limit)
        if args.others:
            paths |= _peer_models(source, (args.keep or Path(scratch)) / source.stem, args)
        # In a child, since the peak memory of each later tool would start at this process's.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            timed = int(args.precision == "int4")  # the second sample of a language model is one token
            results = pool.submit(race, paths, source.with_suffix(".evaluation"), timed).result()
    for tool in paths:
        cells = _cells(results.get(tool), results["original"], cost if tool == "onnxc" else None)
        print(f"| {source.stem} | {tool} | {' | '.join(cells)} |", flush=True)
    return results


def _calibration(source: Path) -> Path:
    return source.with_suffix(".calibration")


def _peer_models(source: Path, folder: Path, args: argparse.Namespace) -> Iterator[tuple[str, Path]]:
    """Each starts from the prepared model. A tool that has left a log is not run again."""
    folder.mkdir(parents=True, exist_ok=True)
    script, prepared = Path(__file__).with_name("quantizers.py"), folder / "prepared.onnx"
    for peer in ("prepared", *PEERS[args.precision]):
        path, log = folder / f"{peer}.onnx", folder / f"{peer}.log"
        if not log.exists():
            start = prepared if prepared.exists() else source
            log.write_text(measure([args.others, script, peer, start, _calibration(source), path], args.limit).failure)
        yield peer, path


def _cells(result: Result | None, original: Result, cost: Cost | None) -> list[str]:
    spent = (cost.failure or f"{cost.cpu:.0f} s, {cost.megabytes:.0f} MB") if cost else ""
    if result is None:
        return ["fails", "", "", "", spent]
    divergence = "" if math.isnan(result.divergence) else f"{result.divergence:.3f}"
    speed = original.seconds / result.seconds
    return [f"{speed:.2f}", f"{result.megabytes:.1f}", f"{result.error:.3f}", divergence, spent]


def _gains(results: Mapping[str, Result], precision: str) -> tuple[float, float, float] | None:
    """In speed, in size, and over the best other. None if onnxc has fallen short."""
    ours, original = results.get("onnxc"), results["original"]
    if ours is None or (precision == "int8" and not ours.error <= _TOLERANCE):
        return None
    if precision == "int8":
        within = (each.seconds for tool, each in results.items() if tool != "onnxc" and each.error <= _TOLERANCE)
        lead = min(within) / ours.seconds
    else:
        others = (results[peer].divergence for peer in PEERS[precision] if peer in results)
        lead = min(others, default=ours.divergence) / ours.divergence
    return original.seconds / ours.seconds, original.megabytes / ours.megabytes, lead


if __name__ == "__main__":
    sys.exit(main())
