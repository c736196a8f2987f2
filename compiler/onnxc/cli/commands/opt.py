"""Run passes on a model."""

from __future__ import annotations

import argparse
import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import IO, TYPE_CHECKING

from onnxc.cli import arguments, console, tables
from onnxc.diagnostics import Diagnostic, OnnxcError, Severity, UsageError
from onnxc.pipeline.catalog import DEFAULT_PIPELINE, check_names
from onnxc.pipeline.options import SETTINGS, Options
from onnxc.pipeline.readers import words
from onnxc.pipeline.syntax import parse_pipeline
from onnxc.run_files import RunFiles

if TYPE_CHECKING:
    from onnxc.cli.watcher import Watcher
    from onnxc.ir import Model
    from onnxc.pipeline.report import Report
    from onnxc.pipeline.workspace import Output


def configure(parser: argparse.ArgumentParser) -> None:
    arguments.add_model(parser)
    parser.add_argument("-o", "--output", default="-", metavar="OUT", help="default: standard output")
    help_ = f"the passes to run (default: {','.join(DEFAULT_PIPELINE)}, and those that the settings ask for)"
    parser.add_argument("--passes", metavar="A,B{OPTION=V}", help=help_)
    arguments.add_patterns(parser)
    arguments.add_dialects(parser)
    settings = parser.add_argument_group("settings")
    for name in SETTINGS:
        arguments.add_setting(settings, name, default=argparse.SUPPRESS)
    builds = parser.add_argument_group("builds")
    arguments.add_pipeline(builds)
    builds.add_argument(
        "--report", type=Path, action="append", default=[], metavar="FILE", help="a .json or .html file"
    )
    builds.add_argument("--depfile", type=Path, metavar="FILE", help="list the files read, in Make's format")
    builds.add_argument("-q", "--quiet", action="store_true", help="print errors only")
    debugging = parser.add_argument_group("debugging")
    debugging.add_argument("--print-ir-after", type=words, default=(), metavar="PASS|all", help="print the IR")
    debugging.add_argument("--timing", action="store_true", help="print the time that each pass takes")


def run(args: argparse.Namespace) -> int:
    parse_pipeline(args.passes or "")  # a mistake shows before onnx has loaded
    check_names(name for name in args.print_ir_after if name != "all")
    _check_outputs(args)
    source = arguments.model_source(args.model)
    output = Path(args.output) if args.output != "-" else _print_ir if sys.stdout.isatty() else sys.stdout.buffer
    files = RunFiles()
    files.compiles(source, output)
    files.writes([*args.report, *filter(None, [args.depfile])])
    files.reads([*args.dialect, *args.patterns, *filter(None, [args.config])])

    from onnxc.cli.watcher import Watcher

    watcher = Watcher(args.print_ir_after, args.quiet)
    try:
        _build(args, source, output, files, watcher)
    except OnnxcError as error:
        if all(found.code != "bad-output" for found in error.diagnostics):  # or the report may be what is in the way
            _report_failure(args, watcher.report, error)
        raise
    return 0


def _build(
    args: argparse.Namespace, source: Path | IO[bytes], output: Output, files: RunFiles, watcher: Watcher
) -> None:
    from onnxc.cli.config import requested
    from onnxc.pipeline.named_files import named_files

    pipeline = requested(args)
    files.reads([*filter(None, [pipeline.file]), *pipeline.patterns, *pipeline.dialects])
    passes, options = pipeline.passes, Options.of(pipeline.options)
    files.reads(named_files(options))
    start = time.perf_counter()
    workspace = pipeline.workspace()
    try:
        report = workspace.compile_file(source, output, passes, options, watcher, files)
    finally:
        console.progress()
    seconds = time.perf_counter() - start
    _write_side_files(args, report)
    last = [found for found in report.diagnostics if found.code in ("confirmed", "not-confirmed")]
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

    title = "standard input" if args.model == "-" else Path(args.model).name
    for path in args.report:
        text = format_html(report, title) if path.suffix.lower() == ".html" else report.to_json()
        write_atomically(path, [text.encode()])


def _write_side_files(args: argparse.Namespace, report: Report) -> None:
    from onnxc.cli.depfile import format_depfile
    from onnxc.serde.atomic import write_atomically

    _write_reports(args, report)
    if args.depfile:
        write_atomically(args.depfile, [format_depfile(Path(args.output), report.read_files)])
