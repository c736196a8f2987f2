"""List every problem of a model, each with the pass that mends it."""

from __future__ import annotations

import argparse
import json
from collections import Counter
from collections.abc import Sequence

from onnxc.cli import arguments, console
from onnxc.diagnostics import Diagnostic, OnnxcError, Severity, UsageError


def configure(parser: argparse.ArgumentParser) -> None:
    arguments.add_model(parser)
    parser.add_argument("--format", choices=("text", "json"), default="text", help="default: text")
    arguments.add_dialects(parser)
    arguments.add_data_dirs(parser)
    arguments.add_setting(parser, "provider", "also list the nodes that this onnxruntime provider lacks")
    arguments.add_setting(parser, "target", "also list all that this toolchain would reject")
    for name in ("input_shapes", "pins", "input_ranges", "assume"):
        arguments.add_setting(parser, name, "with --target: judge what `opt` mends when it is given this")
    arguments.add_patterns(parser)


def run(args: argparse.Namespace) -> int:
    source = arguments.model_source(args.model)

    from onnxc.pipeline.options import SETTINGS, Options
    from onnxc.pipeline.target_check import check_for_target
    from onnxc.pipeline.workspace import Workspace
    from onnxc.serde import read_model

    options = Options.of({name: getattr(args, name) for name in SETTINGS if name in args})
    workspace = Workspace(args.dialect, args.patterns)
    try:
        model = read_model(source, workspace.registry, args.data_dir)
        found = check_for_target(workspace.compilation(model, options))
    except UsageError:
        raise
    except OnnxcError as error:  # a file that cannot be read is a finding too
        found = error.diagnostics
    text = "\n".join([*map(str, console.abridged(found)), _summary(found, args.target)])
    print(_as_json(found) if args.format == "json" else console.printable(text))
    return int(any(diagnostic.is_error for diagnostic in found))


def _as_json(found: Sequence[Diagnostic]) -> str:
    fields = ("code", "severity", "message", "path", "remedy")
    entries = [{name: getattr(each, name) for name in fields} | {"pass": _mender(each) or None} for each in found]
    return json.dumps(entries, indent=2)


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
