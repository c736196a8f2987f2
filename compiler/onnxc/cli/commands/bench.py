"""Measure the latency, load time and memory of models on onnxruntime, each against the first."""

from __future__ import annotations

import argparse
import json
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from onnxc.cli import console, running, tables
from onnxc.diagnostics import Diagnostic, Severity, UsageError, one_line
from onnxc.pipeline.readers import words

if TYPE_CHECKING:
    from onnxc.runtime.backends.ort import OnnxRuntime
    from onnxc.runtime.bench.benchmark import Benchmark, Result


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("models", nargs="+", metavar="MODEL", help="the first is the baseline")
    add("--providers", type=words, default=(), metavar="cpu,cuda", help="default: those that are present")
    running.add_inputs(parser)
    add("--threads", type=_at_least(1), default=0, metavar="N", help="CPU threads (default: one for each core)")
    add("--runs", type=_at_least(1), metavar="N", help="timed runs of each model (default: 3 s worth, at least 10)")
    add("--warmup", type=_at_least(0), default=3, metavar="N", help="runs before those (default: 3)")
    help_ = "onnxruntime's own graph optimizations (default: all)"
    add("--optimization", choices=("none", "basic", "all"), default="all", help=help_)
    running.add_provider_options(parser)
    add("--cuda-graph", action="store_true", help="capture each model in a CUDA graph, and time its replay")
    add("--json", action="store_true", help="print JSON instead of a table")


def _at_least(least: int) -> Callable[[str], int]:
    def read(text: str) -> int:
        if not (text.isdecimal() and least <= int(text) < 2**31):
            raise argparse.ArgumentTypeError(f"expected a whole number, {least} or more")
        return int(text)

    return read


def run(args: argparse.Namespace) -> int:
    options = running.options(args)
    if len(options.inputs) > 1:
        raise UsageError(Diagnostic("bad-option", "bench times one set of inputs", remedy="give --inputs once"))

    from onnxc.runtime.backends.ort import CUDA_GRAPH, OnnxRuntime
    from onnxc.runtime.backends.providers import choose_providers, installation_warnings
    from onnxc.runtime.bench.benchmark import Benchmark, Entry
    from onnxc.runtime.bench.timing import Schedule
    from onnxc.runtime.inputs.sets import check_interface

    providers = choose_providers(args.providers)
    running.require_cuda_for(args, providers)
    on_cuda = dict(args.provider_option) | ({CUDA_GRAPH: "1"} if args.cuda_graph else {})
    console.show(installation_warnings())
    entries = [
        Entry(name, runner, Path(name).suffix == ".onnx" and Path(name).is_file() and not options.data_dirs)
        for name, runner in zip(args.models, running.runners(args.models, options))
    ]
    for entry in entries[1:]:
        check_interface(entries[0].runner, entry.runner, entry.name)
    benchmark = Benchmark(entries, running.input_request(options), Schedule(args.warmup, args.runs), console.progress)
    chosen = [
        OnnxRuntime(name, on_cuda if name == "cuda" else {}, args.optimization, args.threads, for_speed=True)
        for name in providers
    ]
    results = list(_results(benchmark, chosen, were_asked_for=bool(args.providers or on_cuda)))
    console.progress()
    print((_json if args.json else _table)(_settings(benchmark, args, on_cuda), results), flush=True)
    console.show(_notes(benchmark, results))
    return 0


def _results(benchmark: Benchmark, backends: Sequence[OnnxRuntime], *, were_asked_for: bool) -> Iterator[Result]:
    from onnxc.runtime.backends.providers import ProviderError

    for backend in backends:
        try:
            yield from benchmark.run(backend)
        except ProviderError as error:
            if were_asked_for:
                raise
            console.show(replace(found, severity=Severity.WARNING) for found in error.diagnostics)


def _settings(benchmark: Benchmark, args: argparse.Namespace, on_cuda: dict[str, str]) -> dict[str, Any]:
    import numpy as np
    import onnxruntime

    return {
        "onnxruntime": onnxruntime.__version__,
        "threads": args.threads or None,
        "optimization": args.optimization,
        "provider_options": on_cuda,
        "inputs": {
            name: list(data.shape) if isinstance(data, np.ndarray) else None for name, data in benchmark.feeds.items()
        },
    }


def _json(settings: dict[str, Any], results: Sequence[Result]) -> str:
    """JSON has no infinity, so an error that is one is the string "inf"."""
    rows = [asdict(result) | ({"output_error": "inf"} if result.output_error == math.inf else {}) for result in results]
    return json.dumps(settings | {"results": rows}, indent=2)


def _table(settings: dict[str, Any], results: Sequence[Result]) -> str:
    on_gpu = [result for result in results if result.provider != "cpu"]
    rows = []
    for index, result in enumerate(results):
        is_baseline = index == 0 or result.provider != results[index - 1].provider
        rows.append(_cells(result, is_baseline, is_first=index == 0) | (_device_cells(result) if on_gpu else {}))
    shapes = [f"{name}{shape or ''}" for name, shape in settings["inputs"].items()]
    inputs = ", ".join(shapes[:4]) + (f" and {len(shapes) - 4} more" if len(shapes) > 4 else "")
    method = [f"onnxruntime {settings['onnxruntime']}", f"threads: {settings['threads'] or 'default'}"]
    method += [f"TF32: {'on' if result.tf32 else 'off'}" for result in on_gpu[:1]]
    method += [f"{key}={value}" for key, value in settings["provider_options"].items()]
    table = tables.aligned([rows[0], *(row.values() for row in rows)])
    return f"{table}\n{one_line(', '.join(method))}, {one_line(f'inputs: {inputs}' if inputs else 'inputs: none')}"


def _cells(result: Result, is_baseline: bool, *, is_first: bool) -> dict[str, str]:
    interval, error = result.ratio_interval, result.output_error
    return {
        "model": result.model,
        "provider": result.provider,
        "runs": str(result.runs),
        "median": _milliseconds(result.median_ms),
        "p95": _milliseconds(result.p95_ms),
        "ratio": "-" if is_baseline else f"{result.ratio:.3f}",
        "95% interval": "-" if is_baseline or interval is None else f"{interval[0]:.3f} to {interval[1]:.3f}",
        "nodes": str(result.nodes),
        "load": f"{result.load_seconds:.2f} s",
        "memory": _megabytes(result.peak_bytes),
        "error": "-" if is_first else _error(error),
    }


def _error(error: float | None) -> str:
    """It is infinite where the outputs differ in shape or type, or in being finite."""
    return "random" if error is None else "other outputs" if error == math.inf else f"{error:.1e}"


def _device_cells(result: Result) -> dict[str, str]:
    cells = {
        "GPU memory": _megabytes(result.device_bytes),
        "copies": str(result.copies),
        "on CPU": f"{sum(result.ops_on_cpu.values())} nodes",
    }
    return dict.fromkeys(cells, "-") if result.provider == "cpu" else cells


def _milliseconds(time: float) -> str:
    return f"{time:.3g} ms" if time < 100 else f"{time:.0f} ms"


def _megabytes(size: int | None) -> str:
    return "-" if size is None else f"{size / 1e6:.0f} MB"


def _notes(benchmark: Benchmark, results: Sequence[Result]) -> Iterator[Diagnostic]:
    for result in results:
        if result.ops_on_cpu:
            ops = ", ".join(f"{count} {op}" for op, count in result.ops_on_cpu.items())
            message = f"with {result.provider}, these nodes run on CPU: {ops}"
            remedy = "shape arithmetic is put there on purpose; for other nodes, try --target=onnxruntime-cuda"
            yield Diagnostic("cpu-fallback", message, result.model, remedy, Severity.NOTE)
        if result.provider != "cpu" and not result.io_binding:
            message = "an input or output is not a numeric tensor, so the times include copies to and from the device"
            yield Diagnostic("not-bound", message, result.model, severity=Severity.NOTE)
    if any(entry.runner.narrow_types for entry in benchmark.entries) and any(r.provider == "cpu" for r in results):
        message = "on CPU, onnxruntime computes most float16 ops in float32; neither time nor error is a GPU's"
        yield Diagnostic("cpu-float16", message, "", "`onnxc verify` gives the true error", Severity.NOTE)
