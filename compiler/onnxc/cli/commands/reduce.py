"""Shrink a model for as long as a command or a toolchain still fails on it in the same way."""

from __future__ import annotations

import argparse
import math
from pathlib import Path

from onnxc.cli import arguments, console, on_toolchain, running
from onnxc.diagnostics import Diagnostic, OnnxcError, UsageError, one_line
from onnxc.run_files import RunFiles


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s MODEL -o SMALL [options] (-- COMMAND... | --target T | --run COMMAND)"
    parser.add_argument("model", metavar="MODEL", help="a .onnx, .onnxtxt or .json file")
    help_ = "runs without a shell; a model's path replaces {}, or is appended"
    parser.add_argument("command", nargs="+", metavar="COMMAND", help=help_).required = False
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="SMALL", help="holds the best so far")
    help_ = "text that the failing command must print; repeatable"
    parser.add_argument("--expect", action="append", default=[], metavar="TEXT", help=help_)
    parser.add_argument("--timeout", type=float, metavar="SECONDS", help="stop a run of the command after this long")
    arguments.add_dialects(parser)
    running.add_inputs(parser)
    on_toolchain.add_flags(parser)
    parser.add_argument("-q", "--quiet", action="store_true", help="print errors only")


def run(args: argparse.Namespace) -> int:
    _check(args)
    source = arguments.model_source(args.model)
    files = RunFiles()
    files.writes([args.output, args.output.with_name(f"{args.output.name}.data")])
    files.reads(map(Path, [args.model, *(args.command or ())]))
    if not args.command:
        return _on_toolchain(args, files)

    from onnxc.janitor import scratch_folder
    from onnxc.pipeline.workspace import Workspace
    from onnxc.reduction.command import Checker, FailingFile
    from onnxc.reduction.search import shrink
    from onnxc.serde import read_model

    workspace = Workspace(args.dialect)
    files.reads(workspace.files)
    registry = workspace.registry
    model = read_model(source, registry, running.options(args).data_dirs)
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


def _on_toolchain(args: argparse.Namespace, files: RunFiles) -> int:
    from onnxc.passes.confirm.diagnosis import diagnose
    from onnxc.passes.confirm.evidence import write_small_model
    from onnxc.pipeline.named_files import named_files
    from onnxc.target.loader import load_target

    options = running.options(args, **{"run_timeout": args.timeout} | on_toolchain.settings(args))
    files.writes([inputs := args.output.with_suffix(".inputs.npz")])
    files.reads([*args.dialect, *named_files(options)])
    (compilation,) = running.compilations([args.model], options, args.dialect)
    files.reads(load_target(options.target, None).dialects if options.target else ())
    files.reads_weights(compilation.model.origin.data_files)
    found = diagnose(
        compilation, compilation.model, "its own run", (lambda text: None) if args.quiet else console.progress
    )
    if found.fault is None:
        raise OnnxcError(Diagnostic("no-failure", "the toolchain gets the model right"), *found.diagnostics)
    write_small_model(found.fault, args.output, inputs)
    if not args.quiet:
        small, whole = (sum(1 for _ in model.walk()) for model in (found.fault.small.model, compilation.model))
        console.say(one_line(found.diagnostics[0].message))
        console.say(one_line(f"{args.output} has {small} of {whole} nodes, and {inputs} holds its inputs"))
    return 0


def _check(args: argparse.Namespace) -> None:
    if bool(args.command) == bool(on_toolchain.settings(args)):
        remedy = "give either a command after --, or a toolchain with --target or --run"
        raise UsageError(Diagnostic("bad-option", "reduce needs one way to tell that a model fails", remedy=remedy))
    if args.expect if not args.command else args.inputs or args.dims or args.input_ranges:
        message = "--expect is for a command, and inputs are for a toolchain"
        raise UsageError(Diagnostic("unused-option", message, remedy="leave it out"))
    if args.timeout is not None and not 0 < args.timeout < math.inf:
        raise UsageError(Diagnostic("bad-option", "--timeout must be a positive number of seconds"))
    output = args.output
    if str(output) == "-" or not output.parent.is_dir() or (output.exists() and not output.is_file()):
        message = "the result is written many times, so it needs a plain file in a folder that exists"
        raise UsageError(Diagnostic("bad-output", message, str(output)))
