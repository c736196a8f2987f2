"""Work with .pat rules."""

from __future__ import annotations

import argparse
from pathlib import Path

from onnxc.cli import arguments, console

_MOST_FAILURES = 3


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    test = actions.add_parser("test", help="run each rule's `check` lines as differential tests")
    test.add_argument("files", nargs="*", type=Path, metavar="FILE", help="default: the built-in rules")
    arguments.add_dialects(test)
    test.set_defaults(action=_test)


def run(args: argparse.Namespace) -> int:
    return int(args.action(args))


def _test(args: argparse.Namespace) -> int:
    from onnxc.pat.library import builtin_rules, load_modules
    from onnxc.pat.rule import rules_of
    from onnxc.pat.testing import run_checks
    from onnxc.schema.registry import Registry, load_dialects

    registry = Registry(load_dialects(args.dialect))
    rules = [rule for module in load_modules(args.files, registry) for rule in rules_of(module)]
    passed = failed = 0
    for verdict in run_checks(rules if args.files else builtin_rules(), registry):
        counts = f"{verdict.passed} cases agree, {verdict.declined} declined, {verdict.skipped} skipped"
        print(f"{'FAIL' if verdict.failures else 'ok':6}{verdict.rule}: {counts}", flush=True)
        console.show(verdict.failures[:_MOST_FAILURES])
        passed, failed = passed + (not verdict.failures), failed + bool(verdict.failures)
    print(f"rules: {passed} passed, {failed} failed")
    return int(failed > 0)
