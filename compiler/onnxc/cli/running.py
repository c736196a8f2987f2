"""What the commands that run models share."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from onnxc.cli import arguments
from onnxc.diagnostics import OnnxcError
from onnxc.pipeline.options import Options

if TYPE_CHECKING:
    from onnxc.runtime.runner import Runner


def add_inputs(parser: argparse.ArgumentParser) -> None:
    help_ = "one array for each input; repeatable (default: seeded inputs that suit the model)"
    parser.add_argument("--inputs", action="append", metavar="DATA.npz", help=help_)
    help_ = "the size of a symbolic dim in seeded inputs; repeatable"
    parser.add_argument("--dim", action="append", dest="dims", metavar="NAME=SIZE", help=help_)
    help_ = "a further folder that external data may be read from; repeatable"
    parser.add_argument("--data-dir", action="append", dest="data_dirs", metavar="DIR", help=help_)


def options(args: argparse.Namespace, **more: Any) -> Options:
    return Options.of({"inputs": args.inputs, "dims": args.dims, "data_dirs": args.data_dirs, **more})


def runners(names: Sequence[str], settings: Options, dialects: Sequence[Path] = ()) -> list[Runner]:
    from onnxc.analysis.verifier.structure import fatal_problems
    from onnxc.pipeline.bounds import check_call_depth
    from onnxc.runtime.runner import Runner
    from onnxc.schema.registry import Registry, load_dialects
    from onnxc.serde import read_model

    registry = Registry(load_dialects(dialects))
    found = []
    for name in names:
        model = read_model(arguments.model_source(name), registry, settings.data_dirs)
        if fatal := fatal_problems(model):
            raise OnnxcError(*fatal)
        check_call_depth(model)
        found.append(Runner(model, registry))
    return found


def table(rows: Sequence[Sequence[str]]) -> str:
    """The first column is set left, and the others right. Names come from models, so they are escaped."""
    cells = [[cell if cell.isprintable() else ascii(cell)[1:-1] for cell in row] for row in rows]
    first, *widths = (max(map(len, column)) for column in zip(*cells))
    return "\n".join("  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]).rstrip() for row in cells)
