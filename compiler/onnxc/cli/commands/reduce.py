"""Shrink a model for as long as a command still fails on it in the same way."""

from __future__ import annotations

import argparse
import math
from pathlib import Path

from onnxc.cli import arguments, console
from onnxc.diagnostics import Diagnostic, UsageError, one_line
from onnxc.run_files import RunFiles


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s MODEL -o SMALL [options] -- COMMAND..."
    parser.add_argument("model", metavar="MODEL", help="a .onnx, .onnxtxt or .json file")
    help_ = "runs without a shell; a model's path replaces {}, or is appended"
    parser.add_argument("command", nargs="+", metavar="COMMAND", help=help_)
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="SMALL", help="holds the best so far")
    help_ = "text that the failing command must print; repeatable"
    parser.add_argument("--expect", action="append", default=[], metavar="TEXT", help=help_)
    parser.add_argument("--timeout", type=float, metavar="SECONDS", help="stop a run of the command after this long")
    arguments.add_dialects(parser)
    arguments.add_data_dirs(parser)
    parser.add_argument("-q", "--quiet", action="store_true", help="print errors only")


def run(args: argparse.Namespace) -> int:
    _check(args)
    source = arguments.model_source(args.model)
    files = RunFiles()
    files.writes([args.output, args.output.with_name(f"{args.output.name}.data")])
    files.reads(map(Path, [args.model, *args.command]))

    from onnxc.janitor import scratch_folder
    from onnxc.pipeline.workspace import Workspace
    from onnxc.reduction.command import Checker, FailingFile
    from onnxc.reduction.search import shrink
    from onnxc.serde import read_model

    workspace = Workspace(args.dialect)
    files.reads(workspace.files)
    registry = workspace.registry
    model = read_model(source, registry, args.data_dir)
    files.reads_weights(model.origin.data_files)
    say = (lambda text: None) if args.quiet else console.say
    progress = console.progress if console.is_terminal() and not args.quiet else say
    command, output = Checker(args.command, args.expect, args.timeout or math.inf), one_line(str(args.output))
    with scratch_folder() as scratch:
        subject = FailingFile(model, registry, command, args.output, Path(scratch), progress)
        say(f"the command {subject.failure} on {(nodes := subject.nodes)} nodes")
        try:
            shrink(subject, registry)
        except KeyboardInterrupt:
            say(f"interrupted; {output} is the smallest so far")
            raise
        say(f"{output} has {subject.nodes} of {nodes} nodes, after {subject.runs} runs")
    return 0


def _check(args: argparse.Namespace) -> None:
    if args.timeout is not None and not 0 < args.timeout < math.inf:
        raise UsageError(Diagnostic("bad-option", "--timeout must be a positive number of seconds"))
    output = args.output
    if str(output) == "-" or not output.parent.is_dir() or (output.exists() and not output.is_file()):
        message = "the result is written many times, so it needs a plain file in a folder that exists"
        raise UsageError(Diagnostic("bad-output", message, str(output)))
