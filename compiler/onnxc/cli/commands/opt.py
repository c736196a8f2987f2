"""Run passes on a model."""

from __future__ import annotations

import argparse
import os
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from onnxc.cli import arguments, console, opt_help, tables
from onnxc.cli.usage import Parser
from onnxc.diagnostics import Diagnostic, OnnxcError, Severity, UsageError
from onnxc.pipeline.catalog import DEFAULT_PIPELINE, check_names
from onnxc.pipeline.options import SETTINGS, Options
from onnxc.pipeline.readers import words
from onnxc.pipeline.syntax import parse_pipeline
from onnxc.run_files import RunFiles

if TYPE_CHECKING:
    from onnxc.cli.watcher import Watcher
    from onnxc.ir import Model
    from onnxc.pipeline.job import Job, Output
    from onnxc.pipeline.report import Report


def configure(parser: Parser) -> None:
    help_ = "a .onnx, .onnxtxt or .json file (default: standard input); several need --share-weights and a folder"
    parser.add_argument("models", nargs="*", default=["-"], metavar="MODEL", help=help_)
    parser.usage = "%(prog)s [MODEL ...] [-o OUT] [FLAGS]"
    parser.description = f"{__doc__}\n\n{opt_help.examples()}"
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    add_flags(parser)


def add_flags(parser: Parser) -> None:
    parser.group_flags(opt_help.GROUPS)
    parser.add_argument("-o", "--output", default="-", metavar="OUT", help="default: standard output")
    help_ = f"the passes to run (default: {','.join(DEFAULT_PIPELINE)}, and those that the settings ask for)"
    parser.add_argument("--passes", metavar="A,B{OPTION=V}", help=help_)
    arguments.add_patterns(parser)
    arguments.add_dialects(parser)
    for name in SETTINGS:
        arguments.add_setting(parser, name, default=argparse.SUPPRESS)
    arguments.add_pipeline(parser)
    add = parser.add_argument
    add("--report", type=Path, action="append", default=[], metavar="FILE", help="a .json or .html file")
    add("--depfile", type=Path, metavar="FILE", help="list the files read, in Make's format")
    add("-q", "--quiet", action="store_true", help="print errors only")
    add("--print-ir-after", type=words, default=(), metavar="PASS|all", help="print the IR")
    add("--timing", action="store_true", help="print the time that each pass takes")


def run(args: argparse.Namespace) -> int:
    is_folder = "share_weights" in args and (args.output.endswith(("/", os.sep)) or Path(args.output).is_dir())
    if len(args.models) == 1 and not is_folder:
        source = arguments.model_source(args.models[0])
        return build(args, lambda job, output: job.compile_file(source, output))
    if "-" in (*args.models, args.output):
        message = "several models must be files, and go to a folder"
        raise UsageError(Diagnostic("bad-output", message, remedy="write `opt A B -o FOLDER --share-weights`"))
    return build(args, lambda job, _: job.compile_folder(list(map(Path, args.models)), Path(args.output)))


def build(args: argparse.Namespace, action: Callable[[Job, Output], Report]) -> int:
    """Does all that the flags of `add_flags` ask for, around the `action`."""
    parse_pipeline(args.passes or "")  # a mistake shows before onnx has loaded
    check_names(name for name in args.print_ir_after if name != "all")
    _check_outputs(args)
    output = Path(args.output) if args.output != "-" else _print_ir if sys.stdout.isatty() else sys.stdout.buffer
    files = RunFiles()
    files.writes([*args.report, *filter(None, [args.depfile])])
    files.reads([*args.dialect, *args.patterns, *filter(None, [args.config])])
    files.spares(Path(name) for name in (*args.models, args.output) if name != "-")

    from onnxc.cli.watcher import Watcher

    watcher = Watcher(args.print_ir_after, args.quiet)
    try:
        _build(args, lambda job: action(job, output), files, watcher)
    except OnnxcError as error:
        if all(found.code != "bad-output" for found in error.diagnostics):  # or the report may be what is in the way
            _report_failure(args, watcher.report, error)
        raise
    return 0


def _build(args: argparse.Namespace, action: Callable[[Job], Report], files: RunFiles, watcher: Watcher) -> None:
    from onnxc.cli.config import requested
    from onnxc.pipeline.job import Job
    from onnxc.pipeline.named_files import named_files

    pipeline = requested(args)
    files.reads([*filter(None, [pipeline.file]), *pipeline.patterns, *pipeline.dialects])
    files.reads(named_files(Options.of(pipeline.options, names=None)))
    start = time.perf_counter()
    try:
        report = action(Job(pipeline.workspace(), pipeline.passes, pipeline.options, watcher, files))
    finally:
        console.progress()
    seconds = time.perf_counter() - start
    _write_side_files(args, report)
    last = [found for found in report.diagnostics if found.code in ("quantized", "confirmed", "not-confirmed")]
    if not args.quiet:
        console.show(found for found in report.diagnostics if found not in last)
        if any(entry.name == "simplify" for entry in report.passes):
            console.say(tables.before_and_after(report))
    if args.timing:
        console.say(tables.timings(report, seconds))
    if not args.quiet:
        console.show(last)


def _check_outputs(args: argparse.Namespace) -> None:
    if args.depfile and args.output == "-":
        raise UsageError(Diagnostic("bad-output", "a depfile needs a target", remedy="name the output with -o"))
    for path in (*args.report, *filter(None, [args.depfile])):
        if path in args.report and path.suffix.lower() not in (".json", ".html"):
            raise UsageError(Diagnostic("bad-output", "a report must end in .json or .html", str(path)))
        if not path.parent.is_dir():
            raise UsageError(Diagnostic("bad-output", "the folder does not exist", str(path), "create it first"))


def _print_ir(model: Model) -> None:
    from onnxc.ir.printer import format_model

    console.progress()
    sys.stdout.write(format_model(model))


def _report_failure(args: argparse.Namespace, report: Report, error: OnnxcError) -> None:
    """A warning that --werror has made an error is listed once."""
    others = [found for found in report.diagnostics if replace(found, severity=Severity.ERROR) not in error.diagnostics]
    report.diagnostics = list(dict.fromkeys([*error.diagnostics, *others]))
    try:
        _write_reports(args, report)
    except OnnxcError as unwritten:
        error.diagnostics += [found for found in unwritten.diagnostics if found not in error.diagnostics]


def _write_reports(args: argparse.Namespace, report: Report) -> None:
    if not args.report:
        return
    from onnxc.cli.html_report import format_html
    from onnxc.serde.atomic import write_atomically

    title = ", ".join("standard input" if name == "-" else Path(name).name for name in args.models)
    for path in args.report:
        text = format_html(report, title) if path.suffix.lower() == ".html" else report.to_json()
        write_atomically(path, [text.encode()])


def _write_side_files(args: argparse.Namespace, report: Report) -> None:
    from onnxc.cli.depfile import format_depfile
    from onnxc.serde.atomic import write_atomically

    _write_reports(args, report)
    if args.depfile:
        write_atomically(args.depfile, [format_depfile(Path(args.output), report.read_files)])
