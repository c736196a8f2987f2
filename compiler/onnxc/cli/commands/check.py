"""List every problem of a model, each with the pass that mends it."""

from __future__ import annotations

import argparse
import json
from collections import Counter
from collections.abc import Sequence

from onnxc.cli import arguments, console
from onnxc.diagnostics import Diagnostic, OnnxcError, Severity, UsageError

_MOST_ALIKE = 10


def configure(parser: argparse.ArgumentParser) -> None:
    arguments.add_model(parser)
    parser.add_argument("--format", choices=("text", "json"), default="text", help="default: text")
    arguments.add_dialects(parser)
    arguments.add_data_dirs(parser)
    parser.add_argument("--provider", metavar="NAME", help="also list the nodes that this onnxruntime provider lacks")
    parser.add_argument("--target", metavar="NAME|FILE", help="also list all that this toolchain would reject")
    help_ = "with --target: judge what `opt` mends with these sizes"
    parser.add_argument("--input-shape", action="append", dest="input_shapes", metavar="NAME:1,3,224,224", help=help_)
    parser.add_argument("--pin", action="append", dest="pins", metavar="NAME=SIZE,...", help=help_)
    help_ = "with --target: judge what `opt` mends when it is told this"
    parser.add_argument("--input-range", action="append", dest="input_ranges", metavar="NAME:LOW,HIGH", help=help_)
    parser.add_argument("--assume", action="append", metavar="NAME,...", help=help_)
    arguments.add_patterns(parser)


def run(args: argparse.Namespace) -> int:
    source = arguments.model_source(args.model)

    from onnxc.pipeline.options import Options
    from onnxc.pipeline.target_check import check_for_target
    from onnxc.pipeline.workspace import Workspace
    from onnxc.serde import read_model

    names = "provider", "target", "input_shapes", "pins", "input_ranges", "assume"
    options = Options.of({name: getattr(args, name) for name in names})
    workspace = Workspace(args.dialect, args.patterns)
    try:
        model = read_model(source, workspace.registry, args.data_dir)
        found = check_for_target(workspace.compilation(model, options))
    except UsageError:
        raise
    except OnnxcError as error:  # a file that cannot be read is a finding too
        found = error.diagnostics
    print(_as_json(found) if args.format == "json" else console.printable(_as_text(found, args.target)))
    return int(any(diagnostic.is_error for diagnostic in found))


def _as_json(found: Sequence[Diagnostic]) -> str:
    fields = ("code", "severity", "message", "path", "remedy")
    entries = [{name: getattr(each, name) for name in fields} | {"pass": _mender(each) or None} for each in found]
    return json.dumps(entries, indent=2)


def _as_text(found: Sequence[Diagnostic], target: str | None) -> str:
    """Every error is shown. Warnings of one kind are cut short."""
    lines, seen = [], Counter[str]()
    for diagnostic in found:
        seen[diagnostic.code] += not diagnostic.is_error
        if diagnostic.is_error or seen[diagnostic.code] <= _MOST_ALIKE:
            lines.append(str(diagnostic))
    lines += [f"warning[{code}]: and {n - _MOST_ALIKE} more" for code, n in seen.items() if n > _MOST_ALIKE]
    return "\n".join([*lines, _summary(found, target)])


def _summary(found: Sequence[Diagnostic], target: str | None) -> str:
    counts = Counter(diagnostic.severity for diagnostic in found)
    parts = [f"{counts[kind]} {kind}{'s' * (counts[kind] > 1)}" for kind in Severity if counts[kind]]
    menders = [name for name in map(_mender, found) if name]
    if not menders:
        return ", ".join(parts) or "no problems"
    passes = ",".join(sorted(set(menders), key=lambda name: (name != "repair", name)))
    flag = f"--target={target}" if target else f"--passes={passes}"
    return f"{', '.join(parts)}; `onnxc opt {flag}` mends {len(menders)} of {len(found)}"


def _mender(diagnostic: Diagnostic) -> str:
    return getattr(diagnostic, "mended_by", "")
