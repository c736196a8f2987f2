"""List every problem of a model, each with the pass that mends it."""

from __future__ import annotations

import argparse
import json
from collections import Counter
from collections.abc import Sequence
from functools import partial

from onnxc.cli import arguments, console
from onnxc.diagnostics import Diagnostic, OnnxcError, Severity, UsageError


def configure(parser: argparse.ArgumentParser) -> None:
    arguments.add_model(parser)
    parser.add_argument("--format", choices=("text", "json"), default="text", help="default: text")
    arguments.add_dialects(parser)
    add_setting = partial(arguments.add_setting, parser, default=argparse.SUPPRESS)
    add_setting("data_dirs")
    add_setting("provider", "also list the nodes that this onnxruntime provider lacks")
    add_setting("target", "also list all that this toolchain would reject")
    for name in ("input_shapes", "pins", "input_ranges", "assume"):
        add_setting(name, "with --target: judge what `opt` mends when it is given this")
    arguments.add_patterns(parser)
    arguments.add_pipeline(parser)


def run(args: argparse.Namespace) -> int:
    source = arguments.model_source(args.model)

    from onnxc.cli.config import requested
    from onnxc.pipeline.options import Options
    from onnxc.pipeline.planning import target_of
    from onnxc.pipeline.target_check import Trial, check_for_target
    from onnxc.serde import read_model

    request = requested(args)
    options, workspace = Options.of(request.options), request.workspace()
    flag, trial = f"--target={options.target}" if options.target else "", None
    if args.pipeline:
        trial = Trial(workspace.plan(request.passes, options), flag := f"--pipeline={args.pipeline}")
        workspace = workspace.aimed_at(target_of(trial.pipeline))
    try:
        model = read_model(source, workspace.registry, options.data_dirs)
        found = check_for_target(workspace.compilation(model, options), trial)
    except UsageError:
        raise
    except OnnxcError as error:  # a file that cannot be read is a finding too
        found = error.diagnostics
    text = "\n".join([*map(str, console.abridged(found)), _summary(found, flag)])
    print(_as_json(found) if args.format == "json" else console.printable(text))
    return int(any(diagnostic.is_error for diagnostic in found))


def _as_json(found: Sequence[Diagnostic]) -> str:
    fields = ("code", "severity", "message", "path", "remedy")
    entries = [{name: getattr(each, name) for name in fields} | {"pass": _mender(each) or None} for each in found]
    return json.dumps(entries, indent=2)


def _summary(found: Sequence[Diagnostic], flag: str) -> str:
    counts = Counter(diagnostic.severity for diagnostic in found)
    parts = [f"{counts[kind]} {kind}{'s' * (counts[kind] > 1)}" for kind in Severity if counts[kind]]
    menders = [name for name in map(_mender, found) if name]
    if not menders:
        return ", ".join(parts) or "no problems"
    passes = ",".join(sorted(set(menders), key=lambda name: (name != "repair", name)))
    flag = flag or f"--passes={passes}"
    return f"{', '.join(parts)}; `onnxc opt {flag}` mends {len(menders)} of {len(found)}"


def _mender(diagnostic: Diagnostic) -> str:
    return getattr(diagnostic, "mended_by", "")
