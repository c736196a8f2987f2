"""List the passes, or one pass's options."""

from __future__ import annotations

import argparse

from onnxc.pipeline.catalog import DEFAULT_PIPELINE, PASSES, check_names, pass_class
from onnxc.pipeline.options import SETTINGS


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="PASS", help="the pass whose options to list")


def run(args: argparse.Namespace) -> int:
    if args.name:
        check_names([args.name])
        settings = [SETTINGS[option] for option in pass_class(args.name).option_names()]
        print(f"{args.name}: {PASSES[args.name].summary}")
        _print_rows({f"  {s.spellings[0]}={s.metavar}".rstrip("="): s.help for s in settings})
    else:
        _print_rows({name: entry.summary for name, entry in PASSES.items()})
        print(f"\nThe default is --passes={','.join(DEFAULT_PIPELINE)}")
    return 0


def _print_rows(rows: dict[str, str]) -> None:
    width = max(map(len, rows), default=0)
    for head, text in rows.items():
        print(f"{head:{width}}  {text}")
