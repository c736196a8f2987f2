"""List the passes, or one pass's options."""

from __future__ import annotations

import argparse

from onnxc.cli.tables import aligned
from onnxc.pipeline.catalog import DEFAULT_PIPELINE, PASSES, STAGES, check_names, pass_class
from onnxc.pipeline.options import SETTINGS


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="PASS", help="the pass whose options to list")


def run(args: argparse.Namespace) -> int:
    if args.name:
        check_names([args.name])
        from onnxc.pipeline.pass_base import CompoundPass  # the list of passes needs no NumPy

        kind = pass_class(args.name)
        settings = [SETTINGS[option] for option in kind.option_names()]
        print(f"{args.name}: {PASSES[args.name].summary}")
        if settings:
            print(aligned(((f"  {s.spellings[0]}={s.metavar}".rstrip("="), s.help) for s in settings), str.ljust))
        for number, step in enumerate(kind.outline() if issubclass(kind, CompoundPass) else (), 1):
            print(f"  step {number}: {step}")
    else:
        rows = ((f"{stage:10} {name}", e.summary) for stage, passes in STAGES.items() for name, e in passes.items())
        print(aligned(rows, str.ljust))
        print(f"\nThe default is --passes={','.join(DEFAULT_PIPELINE)}")
    return 0
