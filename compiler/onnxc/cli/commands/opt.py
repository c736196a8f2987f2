"""Run passes on a model."""

from __future__ import annotations

import argparse
import sys
from dataclasses import fields
from pathlib import Path

from onnxc.cli import arguments, console
from onnxc.passes.catalog import DEFAULT_PIPELINE, check_names
from onnxc.passes.options import Options, words


def configure(parser: argparse.ArgumentParser) -> None:
    arguments.add_model(parser)
    parser.add_argument("-o", "--output", default="-", metavar="OUT", help="default: standard output")
    parser.add_argument(
        "--passes",
        type=words,
        default=list(DEFAULT_PIPELINE),
        metavar="A,B",
        help=f"the passes to run, in order (default: {','.join(DEFAULT_PIPELINE)})",
    )
    arguments.add_patterns(parser)
    arguments.add_dialects(parser)
    for entry in fields(Options):
        flag = entry.metadata["flag"] or f"--{entry.name.replace('_', '-')}"
        parser.add_argument(flag, dest=entry.name, default=argparse.SUPPRESS, **entry.metadata["argparse"])
    parser.add_argument(
        "--print-ir-after", type=words, default=[], metavar="PASS|all", help="print the IR to standard error"
    )
    parser.add_argument("--timing", action="store_true", help="print the time that each pass takes")


def run(args: argparse.Namespace) -> int:
    check_names([*args.passes, *(name for name in args.print_ir_after if name != "all")])
    source = arguments.model_source(args.model)

    from onnxc.api import Context
    from onnxc.ir.printer import format_model
    from onnxc.passes.manager import run_pipeline
    from onnxc.serde import read_model, write_model

    def after_pass(name: str) -> None:
        if name in args.print_ir_after or "all" in args.print_ir_after:
            compilation.infer()
            console.say(f"# after {name}\n{format_model(model)}")

    options = {entry.name: getattr(args, entry.name) for entry in fields(Options) if entry.name in args}
    with Context(args.dialect, args.patterns) as context:
        model = read_model(source, context._registry)
        compilation = context._compilation(model, options)
        report = run_pipeline(compilation, args.passes, after_pass)
        if args.output != "-":
            write_model(model, Path(args.output))
        elif sys.stdout.isatty():
            sys.stdout.write(format_model(model))
        else:
            write_model(model, sys.stdout.buffer)
    console.show(report.diagnostics)
    if args.timing:
        for entry in report.passes:
            console.say(f"{entry.seconds:8.3f} s  {entry.name}")
    return 0
