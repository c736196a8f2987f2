"""What the commands that run models share."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from onnxc.cli import arguments
from onnxc.diagnostics import Diagnostic, UsageError, raise_errors
from onnxc.pipeline.options import Options

if TYPE_CHECKING:
    from onnxc.pipeline.compilation import Compilation
    from onnxc.runtime.inputs.request import InputRequest
    from onnxc.runtime.runner import Runner


def add_inputs(parser: argparse.ArgumentParser) -> None:
    help_ = "an .npz or .npy file, or a folder of samples; repeatable (default: seeded inputs that suit the model)"
    arguments.add_setting(parser, "inputs", help_)
    arguments.add_setting(parser, "dims", "the size of a symbolic dim in seeded inputs; repeatable")
    arguments.add_setting(parser, "input_ranges", "what an input holds, in seeded inputs; repeatable")
    arguments.add_setting(parser, "data_dirs", "a further folder that external data may be read from; repeatable")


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


def compilations(
    names: Sequence[str], settings: Options, dialects: Sequence[Path] = (), patterns: Sequence[Path] = ()
) -> list[Compilation]:
    from onnxc.analysis.verifier.structure import fatal_problems
    from onnxc.pipeline.depth_limits import check_call_depth
    from onnxc.pipeline.workspace import Workspace
    from onnxc.serde import read_model

    workspace, found = Workspace(dialects, patterns, target=settings.target), []
    for name in names:
        model = read_model(arguments.model_source(name), workspace.registry, settings.data_dirs)
        raise_errors(fatal_problems(model))
        check_call_depth(model)
        found.append(workspace.compilation(model, settings))
    return found


def runners(
    names: Sequence[str], settings: Options, dialects: Sequence[Path] = (), patterns: Sequence[Path] = ()
) -> list[Runner]:
    from onnxc.pipeline.runners import runner_of

    return list(map(runner_of, compilations(names, settings, dialects, patterns)))
