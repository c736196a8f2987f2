"""Join two models, so that outputs of the first feed inputs of the second."""

from __future__ import annotations

import argparse

from onnxc.cli import arguments
from onnxc.cli.commands import opt
from onnxc.cli.usage import Parser


def configure(parser: Parser) -> None:
    parser.add_argument("models", nargs=2, metavar="MODEL", help="the first model, and the second")
    help_ = "feed an input of the second model from an output or an input of the first; repeatable"
    parser.add_argument("--connect", action="append", default=[], metavar="OUT=IN", help=help_)
    parser.usage = "%(prog)s MODEL MODEL --connect OUT=IN [-o OUT] [FLAGS]"
    opt.add_flags(parser)


def run(args: argparse.Namespace) -> int:
    sources = [arguments.model_source(name) for name in args.models]
    return opt.build(args, lambda job, output: job.compose_files(sources, output, args.connect))
