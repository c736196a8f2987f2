"""What the commands that run models share."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from onnxc.cli import arguments
from onnxc.diagnostics import Diagnostic, OnnxcError, UsageError, one_line
from onnxc.pipeline.options import Options

if TYPE_CHECKING:
    from onnxc.runtime.inputs.request import InputRequest
    from onnxc.runtime.runner import Runner


def add_inputs(parser: argparse.ArgumentParser) -> None:
    help_ = "an .npz or .npy file, or a folder of samples; repeatable (default: seeded inputs that suit the model)"
    parser.add_argument("--inputs", action="append", metavar="DATA", help=help_)
    help_ = "the size of a symbolic dim in seeded inputs; repeatable"
    parser.add_argument("--dim", action="append", dest="dims", metavar="NAME=SIZE", help=help_)
    help_ = "what an input holds, in seeded inputs; repeatable"
    parser.add_argument("--input-range", action="append", dest="input_ranges", metavar="NAME:LOW,HIGH", help=help_)
    help_ = "a further folder that external data may be read from; repeatable"
    parser.add_argument("--data-dir", action="append", dest="data_dirs", metavar="DIR", help=help_)


def add_provider_options(parser: argparse.ArgumentParser) -> None:
    help_ = "an option of the CUDA provider, such as use_tf32=0; repeatable"
    parser.add_argument("--provider-option", action="append", type=_assignment, default=[], metavar="K=V", help=help_)


def _assignment(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not (key and equals):
        raise argparse.ArgumentTypeError("expected K=V")
    return key, value


def require_cuda_for(args: argparse.Namespace, providers: Sequence[str]) -> None:
    flags = {"--provider-option": args.provider_option, "--cuda-graph": getattr(args, "cuda_graph", False)}
    if "cuda" not in providers and (given := [flag for flag, value in flags.items() if value]):
        raise UsageError(Diagnostic("bad-option", f"{given[0]} needs the cuda provider", remedy="leave it out"))


def options(args: argparse.Namespace, **more: Any) -> Options:
    return Options.of({name: getattr(args, name) for name in ("inputs", "dims", "input_ranges", "data_dirs")} | more)


def input_request(settings: Options) -> InputRequest:
    from onnxc.runtime.inputs.request import InputRequest

    return InputRequest(settings.inputs, settings.dims, settings.input_ranges, assumptions=frozenset(settings.assume))


def runners(
    names: Sequence[str], settings: Options, dialects: Sequence[Path] = (), patterns: Sequence[Path] = ()
) -> list[Runner]:
    from onnxc.analysis.verifier.structure import fatal_problems
    from onnxc.pipeline.depth_limits import check_call_depth
    from onnxc.pipeline.runners import runner_of
    from onnxc.pipeline.workspace import Workspace
    from onnxc.serde import read_model

    workspace, found = Workspace(dialects, patterns), []
    for name in names:
        model = read_model(arguments.model_source(name), workspace.registry, settings.data_dirs)
        if fatal := fatal_problems(model):
            raise OnnxcError(*fatal)
        check_call_depth(model)
        found.append(runner_of(workspace.compilation(model, settings)))
    return found


def table(rows: Sequence[Sequence[str]]) -> str:
    """The first column is set left, and the others right. Names come from models, so they are escaped."""
    cells = [list(map(one_line, row)) for row in rows]
    first, *widths = (max(map(len, column)) for column in zip(*cells))
    return "\n".join("  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]).rstrip() for row in cells)
