"""Show a model's interface, opsets, ops, parameters, size, FLOPs and largest tensors."""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from onnxc.cli import arguments
from onnxc.cli.tables import aligned
from onnxc.diagnostics import format_size

_LARGEST = 10
_LONGEST_FORMULA = 60


def configure(parser: argparse.ArgumentParser) -> None:
    arguments.add_model(parser)
    parser.add_argument("--format", choices=("text", "json"), default="text", help="default: text")
    arguments.add_setting(parser, "pins", "count FLOPs with these sizes for symbolic dims")
    arguments.add_dialects(parser)
    arguments.add_data_dirs(parser)


def run(args: argparse.Namespace) -> int:
    source = arguments.model_source(args.model)

    from onnxc.inspection.summary import summarize
    from onnxc.pipeline.options import Options
    from onnxc.pipeline.workspace import Workspace
    from onnxc.serde import read_model

    sizes, registry = Options.of({"pins": args.pins}).pins, Workspace(args.dialect).registry
    summary = summarize(read_model(source, registry, args.data_dir), registry, sizes, _LARGEST)
    print(json.dumps(summary, indent=2) if args.format == "json" else "\n\n".join(_tables(summary)))
    return 0


def _tables(summary: Mapping[str, Any]) -> Iterator[str]:
    by_type, uncounted, flops = (summary[key] for key in ("parameters_by_type", "flops_uncounted", "flops_by_op"))
    ops = summary["ops"]
    totals = [
        ("IR version", summary["ir_version"]),
        ("opsets", ", ".join(f"{domain} {version}" for domain, version in summary["opsets"].items())),
        ("nodes", summary["nodes"]),
        *([("functions", summary["functions"])] if summary["functions"] else []),
        ("parameters", f"{summary['parameters']:,}" + f" ({_tally(by_type)})" * bool(by_type)),
        ("size", f"{format_size(summary['size'])}, with {format_size(summary['weight_bytes'])} of weights"),
        ("FLOPs", "not known, since the graph is broken" if summary["flops"] is None else _count(summary["flops"])),
        *([("not in FLOPs", _tally(uncounted))] if uncounted else []),
    ]
    yield _table(totals)
    for side in ("input", "output"):
        yield _table([(side, "type"), *((port["name"], port["type"]) for port in summary[f"{side}s"])])
    yield _table([("op", "nodes", "FLOPs"), *((op, n, _count(flops.get(op, ""))) for op, n in ops.items())])
    if largest := summary["largest_tensors"]:
        yield _table([("tensor", "type", "size"), *((t["name"], t["type"], format_size(t["bytes"])) for t in largest)])


def _count(flops: int | str) -> int | str:
    is_long = isinstance(flops, str) and len(flops) > _LONGEST_FORMULA
    return "depends on the free dims; give their sizes with --pin" if is_long else flops


def _tally(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())


def _table(rows: Sequence[Sequence[object]]) -> str:
    return aligned(([f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row] for row in rows), str.ljust)
