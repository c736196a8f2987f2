"""List and show the toolchains that --target knows, or measure a new one."""

from __future__ import annotations

import argparse
import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from onnxc.cli import arguments, console
from onnxc.diagnostics import Diagnostic, OnnxcError, Severity, UsageError, did_you_mean, one_line
from onnxc.run_files import RunFiles

if TYPE_CHECKING:
    from onnxc.ir import DType
    from onnxc.pipeline.toolchain import Toolchain


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    actions.add_parser("list", help="list the built-in and installed targets").set_defaults(action=_list)
    show = actions.add_parser("show", help="show a target's limits, ops and conditions")
    show.add_argument("target", metavar="NAME[@VERSION]|FILE")
    arguments.add_dialects(show)
    show.set_defaults(action=_show)
    probe = actions.add_parser("probe", help="run small models through a command, and write a target file")
    probe.set_defaults(action=_probe)
    add = probe.add_argument
    help_ = "runs the model in the folder {}; without {}, it reads one such folder from each line of its input"
    add("--run", dest="command", required=True, metavar="COMMAND", help=help_)
    add("-o", "--output", required=True, type=Path, metavar="FILE", help="NAME.toml; NAME.pat is written beside it")
    add("--release", metavar="TEXT", default="an unnamed toolchain", help="what is measured, for the file to say")
    add("--opset", type=int, metavar="N", help="default: the one at which the toolchain does best")
    add("--ops", default="", metavar="A,B", help="try only these, and no groups; the file rules out all others")
    add("--effort", type=_positive, default=1, metavar="X", help="scales the number of models (default: 1)")
    add("--tolerance", type=_positive, default=2e-3, metavar="X", help="relative, for floats (default: 2e-3)")
    add("--timeout", type=_positive, default=60, metavar="SECONDS", help="for each model (default: 60)")
    add("--journal", type=Path, metavar="FILE", help="keep each outcome here, and reuse those that it has")


def run(args: argparse.Namespace) -> int:
    args.action(args)
    return 0


def _positive(text: str) -> float:
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected a positive number, found '{text}'")


def _list(args: argparse.Namespace) -> None:
    from onnxc.target.installed import installed_toolchains
    from onnxc.target.loader import builtin_names, installed_names, load_target

    targets = [load_target(name, None) for name in builtin_names()]
    for toolchain in installed_toolchains():
        try:
            targets += [load_target(name, None) for name in installed_names(toolchain)]
        except OnnxcError as error:  # one broken package should not hide the others
            console.show(replace(found, severity=Severity.WARNING) for found in error.diagnostics)
    width = max(len(found.name) for found in targets)
    for found in targets:
        opsets = _span(found.opsets[""]) if "" in found.opsets else "any"
        print(one_line(f"{found.name:{width}}  opset {opsets:8}  {found.summary}"))


def _show(args: argparse.Namespace) -> None:
    from onnxc.pipeline.toolchain import load_toolchain
    from onnxc.pipeline.workspace import Workspace

    registry = Workspace(args.dialect, target=args.target).registry
    toolchain = load_toolchain(args.target, registry)
    console.show(toolchain.advice(registry))
    for line in (*_limits(toolchain), "", *_ops(toolchain)):
        print(console.printable(line))


def _narrowed(types: Mapping[DType, DType]) -> str:
    return ", ".join(f"{dtype} as {narrow}" for dtype, narrow in types.items()) or "each type as it is"


def _limits(toolchain: Toolchain) -> Iterator[str]:
    found = toolchain.description
    rows = {
        "target": ": ".join(filter(None, (found.name, found.summary))),
        "measured on": found.measured_on or "nothing: it was never run",
        "opsets": ", ".join(f"{domain or 'ai.onnx'} {_span(span)}" for domain, span in found.opsets.items()) or "any",
        "IR version": f"at most {found.ir_version}" if found.ir_version else "any",
        "types": "any" if found.types is None else " ".join(map(str, sorted(found.types))),
        "id types": " ".join(map(str, sorted(found.id_types))) or "no others",
        "holds": _narrowed(found.held_as),
        "computes": _narrowed(found.computed_as),
        "rank": f"at most {found.max_rank}" if found.max_rank else "any",
        "shapes": "static" if found.static_shapes else "static or dynamic",
        "batch": "1" if found.batch_of_one else "any",
        "scalars": "any" if found.scalar_inputs else "not as inputs",
        "inputs": "may be unread" if found.unread_inputs else "must be read",
        "broadcasts": "explicit" if found.explicit_broadcasts else "implicit",
        "constants": "one reader each" if found.private_constants else "shared",
        "outputs": ("read through a copy" if found.private_outputs else "read directly")
        + ", each given by an Identity" * found.copied_outputs,
        "assumes": ", ".join(found.assumptions) or "nothing more",
        "other ops": "legal" if found.other_ops else "illegal",
        "fallback": found.fallback.name if found.fallback else "none",
        "dialects": ", ".join(map(str, found.dialects)) or "none",
        "tuning": ", ".join(map(str, found.tuning)) or "none",
        "quantizes": ", ".join(form.name for form in found.quantization.forms) or "in no form",
    }
    return (f"{label:12} {text}" for label, text in rows.items())


def _ops(toolchain: Toolchain) -> Iterator[str]:
    """Each op with its types, and under it the conditions that rule a node out."""
    ops, conditions = toolchain.description.ops, _conditions(toolchain)
    for key in sorted({*ops, *filter(toolchain.description.has_op, conditions)}):
        if (types := ops.get(key, {})) is None:
            yield f"{key}: no"
            continue
        lists = [f"{name} {' '.join(map(str, sorted(dtypes)))}".strip() for name, dtypes in types.items()]
        yield f"{key}: {'; '.join(lists) or 'yes'}"
        yield from (f"    {text}" for text in conditions.get(key, ()))


def _conditions(toolchain: Toolchain) -> dict[str, list[str]]:
    """By op."""
    from onnxc.pat.rule import PatRule

    found: dict[str, list[str]] = {}
    for rule in toolchain.conditions:
        assert isinstance(rule, PatRule)
        for key in dict.fromkeys(root.key for root in rule.roots):
            found.setdefault(key, []).extend(rule.refusals())
    return found


def _span(versions: range) -> str:
    return str(versions[0]) if versions[0] == versions[-1] else f"{versions[0]} to {versions[-1]}"


def _probe(args: argparse.Namespace) -> None:
    from onnxc.schema import Registry
    from onnxc.testing.probe.cases import SUBJECTS
    from onnxc.testing.probe.probe import Probe, measure
    from onnxc.testing.probe.writer import check_replaceable, write_target

    output, ops, registry = args.output, sorted({name for name in args.ops.split(",") if name}), Registry()
    if output.suffix != ".toml":
        raise UsageError(Diagnostic("bad-output", "a target file's name ends in .toml", str(output)))
    for name in ops:
        if name not in SUBJECTS:
            raise UsageError(
                Diagnostic("unknown-op", f"there are no cases for {name}", "", did_you_mean(name, SUBJECTS))
            )
    journal = args.journal or output.with_suffix(".journal")
    RunFiles().writes([output, output.with_suffix(".pat"), journal])
    check_replaceable(output)
    settings = args.opset, args.effort, args.tolerance, args.timeout
    probe = Probe(args.command, journal, *settings, ops or None, args.release, tries_groups=not ops)
    found = measure(probe, registry, console.progress if console.is_terminal() else console.say)
    write_target(found, args.release, output, registry)
    if args.journal is None:
        journal.unlink()  # or a later release of the toolchain would be judged by this one's results
    counts = Counter((finding.works, any(limit.verdict for limit in finding.limits)) for finding in found.findings)
    console.say(
        f"wrote {output} after {found.model_count} models at opset {found.traits.opset}: {counts[True, False]} ops "
        f"work, {counts[True, True]} work in some forms, and {counts[False, False]} do not"
        + f"; {sum(bool(each.limits) for each in found.groups)} of {len(found.groups)} groups have faults"
        * bool(found.groups)
    )
