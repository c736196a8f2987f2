"""List, test, explain and format .pat rules."""

from __future__ import annotations

import argparse
import fnmatch
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from onnxc.cli import arguments, console
from onnxc.diagnostics import OnnxcError, one_line, raise_errors

if TYPE_CHECKING:
    from onnxc.pat.rule import PatRule
    from onnxc.pipeline.workspace import Workspace
    from onnxc.rewrite.rule import Rule

_MOST_FAILURES = 3


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    listing = actions.add_parser("list", help="list rules with their places")
    test = actions.add_parser("test", help="run each rule's `check` lines, and hunt for a counterexample")
    explain = actions.add_parser("explain", help="show why a rule does or does not fire on a model")
    formatter = actions.add_parser("format", help="lay .pat files out in the usual style")
    formatter.add_argument("files", nargs="+", type=Path, metavar="FILE", help="a file, or a folder of them")
    formatter.add_argument("--check", action="store_true", help="write nothing; fail if a file would change")
    formatter.set_defaults(action=None)
    for action in (listing, test):
        action.add_argument("files", nargs="*", type=Path, metavar="FILE", help="default: the built-in rules")
        arguments.add_setting(action, "target", "take the rules and dialects of this target's own files too")
    test.add_argument("--only", action="append", metavar="NAME", help="test just these rules; * is a wildcard")
    test.add_argument(
        "--tries", type=_count, metavar="N", help="most models to hunt through for a rule (default: 1000)"
    )
    test.add_argument("--seed", type=_count, default=0, metavar="N", help="draws other models and inputs (default: 0)")
    explain.add_argument("rule", metavar="RULE")
    arguments.add_model(explain)
    as_opt = explain.add_argument_group("as for opt", "the rule sees the model as it does in that compilation")
    as_opt.add_argument("--passes", metavar="A,B{OPTION=V}", help="the passes to run")
    arguments.add_pipeline(as_opt)
    for name in ("target", "opset", "input_shapes", "pins", "input_ranges", "assume", "data_dirs"):
        arguments.add_setting(as_opt, name, default=argparse.SUPPRESS)
    for action, function in ((listing, _list), (test, _test), (explain, _explain)):
        arguments.add_patterns(action)
        arguments.add_dialects(action)
        action.set_defaults(action=function)


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 up")
    return int(text)


def run(args: argparse.Namespace) -> int:
    from onnxc.pat.rule import PatRule
    from onnxc.pipeline.workspace import Workspace

    if args.action is None:  # formatting loads no rule, and so runs none of a file's Python
        return _format(args.files, args.check)
    if "rule" in args:  # it compiles a model, and so loads what `opt` would
        return _explain(args)
    workspace = Workspace(args.dialect, [*args.files, *args.patterns], target=args.target)
    rules = _rules_of(args.target, workspace)
    places = {rule.place for rule in rules}
    rules[:0] = [rule for rule in workspace.rules if rule.place not in places]
    return int(args.action(args, workspace, [rule for rule in rules if isinstance(rule, PatRule)]))


def _format(places: list[Path], check: bool) -> int:
    from onnxc.pat.formatter import format_file
    from onnxc.schema.text_files import files_under

    failed = False
    for file in (Path(str(file)) for place in places for file in files_under(place, ".pat")):
        try:
            if format_file(file, write=not check):
                print(one_line(f"{'would format' if check else 'formatted'} {file}"))
                failed |= check
        except OnnxcError as error:
            console.show(error.diagnostics)
            failed = True
    return int(failed)


def _list(args: argparse.Namespace, workspace: Workspace, rules: list[PatRule]) -> int:
    from onnxc.pat.library import builtin_rules
    from onnxc.pat.rule import by_block

    groups = by_block(rules if args.files or args.target else [*rules, *builtin_rules()])
    width = max((len(members[0].name) for members in groups), default=0)
    for members in groups:
        first, roots = members[0], " | ".join(str(root) for rule in members for root in rule.roots)
        print(f"{first.kind:8}{first.name:{width}}  {first.place}  {roots}")
    return 0


def _test(args: argparse.Namespace, workspace: Workspace, rules: list[PatRule]) -> int:
    from onnxc.pat.library import builtin_rules
    from onnxc.rewrite.rule import unknown_rule
    from onnxc.testing.rules import TRIES, run_checks
    from onnxc.testing.rules.opsets import needs_newer_onnx

    tested = rules if args.files or args.patterns or args.target else builtin_rules()
    names = [rule.name for rule in tested]
    for wanted in args.only or ():
        if not fnmatch.filter(names, wanted):
            raise unknown_rule(wanted, names)
    only = {name for wanted in args.only or ["*"] for name in fnmatch.filter(names, wanted)}
    if late := {rule.name for rule in tested if rule.name in only and needs_newer_onnx(rule, workspace.registry)}:
        console.say(f"not tested, since they need a newer onnx: {', '.join(sorted(late))}")
        only -= late
    tries = TRIES if args.tries is None else args.tries
    verdicts: Counter[str] = Counter()
    for report in run_checks(tested, workspace.registry, tries=tries, seed=args.seed, only=only):
        print(report, flush=True)
        console.show([*report.failures[:_MOST_FAILURES], *report.warnings])
        verdicts[report.verdict] += 1
    untested = f", {verdicts['none']} without examples" * bool(verdicts["none"])
    print(f"rules: {verdicts['ok']} passed, {verdicts['FAIL']} failed{untested}")
    return int("FAIL" in verdicts)


def _explain(args: argparse.Namespace) -> int:
    from onnxc.analysis.verifier.structure import fatal_problems
    from onnxc.cli.config import requested
    from onnxc.pipeline.explaining import explain_rule
    from onnxc.pipeline.options import Options
    from onnxc.pipeline.planning import target_of
    from onnxc.serde import read_model

    request = requested(args)
    options, workspace = Options.of(request.options), request.workspace()
    pipeline = workspace.plan(request.passes, options)
    workspace = workspace.aimed_at(target := target_of(pipeline))
    members = _named(args.rule, [workspace.rules, _rules_of(target, workspace)])
    model = read_model(arguments.model_source(args.model), workspace.registry, options.data_dirs)
    raise_errors(fatal_problems(model))
    found, notes = explain_rule(members, workspace.compilation(model, options), pipeline)
    for entry in sorted(found, key=lambda entry: (not entry.fires, -len(entry.matched))):
        lines = [*[f"matched {', '.join(entry.matched)}"] * bool(entry.matched), *entry.lines]
        print("\n    ".join(map(one_line, [f"{'fires' if entry.fires else 'no':6}{entry.path}", *lines])))
    ops = " or ".join(dict.fromkeys(ref.key for rule in members for ref in rule.roots))
    fired = sum(entry.fires for entry in found)
    print(f"{args.rule} fires on {fired} of the model's {len(found)} {ops} nodes", flush=True)
    console.show(notes)
    return 0


def _rules_of(target: str | None, workspace: Workspace) -> list[Rule]:
    """Those in the target's own files."""
    from onnxc.pipeline.toolchain import own_rules
    from onnxc.target.loader import load_target

    return own_rules(load_target(target, workspace.registry), workspace.registry) if target else []


def _named(name: str, groups: Sequence[Sequence[Rule]]) -> list[PatRule]:
    """The rule of that name in the first group that has one, or else the built-in one."""
    from onnxc.pat.library import builtin_rules
    from onnxc.pat.rule import PatRule
    from onnxc.rewrite.rule import unknown_rule

    for rules in groups:
        if found := [rule for rule in rules if rule.name == name and isinstance(rule, PatRule)]:
            return found
    if found := [rule for rule in builtin_rules() if rule.name == name]:
        return found
    raise unknown_rule(name, [rule.name for rules in (*groups, builtin_rules()) for rule in rules])
