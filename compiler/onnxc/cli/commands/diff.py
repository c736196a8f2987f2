"""List what differs between two models. Exits with 0 if nothing does, 1 if something does, and 2 on trouble."""

from __future__ import annotations

import argparse
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from onnxc.cli import arguments
from onnxc.diagnostics import Diagnostic, OnnxcError, UsageError, one_line

if TYPE_CHECKING:
    from onnxc.inspection.diff import Difference

_MOST_LISTED = 40
_LONGEST_LINE = 240
_SIGNS = {"added": "+", "removed": "-", "renamed": ">", "changed": "~"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="A", help="a model, or - for standard input")
    parser.add_argument("new", metavar="B", help="the same")
    parser.add_argument("--format", choices=("text", "json"), default="text", help="default: text")
    parser.add_argument("--all", action="store_true", help=f"list more than {_MOST_LISTED} of a kind, in full")
    arguments.add_dialects(parser)
    arguments.add_data_dirs(parser)


def run(args: argparse.Namespace) -> int:
    if args.old == args.new == "-":
        raise UsageError(Diagnostic("usage", "only one model can come from standard input"))
    sources = [arguments.model_source(name) for name in (args.old, args.new)]

    from onnxc.inspection.diff import differences
    from onnxc.pipeline.workspace import Workspace
    from onnxc.serde import read_model

    try:
        registry = Workspace(args.dialect).registry
        found = differences(*(read_model(source, registry, args.data_dir) for source in sources))
    except OnnxcError as error:  # an exit status of 1 would say that the models differ
        raise UsageError(*error.diagnostics) from None
    if args.format == "json":
        print(json.dumps([difference._asdict() for difference in found], indent=2))
    elif found:
        print("\n".join(map(one_line, _lines(found, args.all))))
    return int(bool(found))


def _lines(found: Sequence[Difference], in_full: bool) -> Iterator[str]:
    for section, group in groupby(found, lambda difference: difference.section):
        entries = list(group)
        counts = Counter(entry.change for entry in entries)
        yield f"{section}: {', '.join(f'{counts[change]} {change}' for change in _SIGNS if counts[change])}"
        for _, change, name, detail in entries if in_full else entries[:_MOST_LISTED]:
            line = f"  {_SIGNS[change]} {name}: {detail}"
            yield line if in_full or len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}..."
        if not in_full and len(entries) > _MOST_LISTED:
            yield f"  and {len(entries) - _MOST_LISTED} more; --all lists them"
