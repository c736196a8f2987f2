"""Probes a real toolchain, and rewrites its files under dialects/targets/measured/ and patterns/targets/measured/.

    python -m tools.targets opencv@4.10

Of a target that is written by hand, only the groups are probed. Outcomes are kept in a journal,
so a second run repeats only the models that have changed.
"""

from __future__ import annotations

import argparse
import re
import tomllib
from pathlib import Path

from onnxc.cli import console
from onnxc.schema import Registry
from onnxc.target.loader import load_target
from onnxc.testing.probe.probe import Probe, measure
from onnxc.testing.probe.writer import (
    GROUP_PREFIX,
    NOTICE,
    conditions_text,
    group_conditions,
    op_conditions,
    op_entries,
    target_text,
)
from tools.targets.toolchains import CACHE, ROOT, TOOLCHAINS

_RULE = re.compile(r"^illegal (?P<name>\w+) .*\n  match (?:\S+ = )?(?P<op>\w+)(?:.*\n)*?}\n", re.MULTILINE)


def regenerate(name: str, python: Path | None, ops: list[str] | None, tries_groups: bool, registry: Registry) -> None:
    """With `ops`, the files keep what they say of all that is not tried."""
    toolchain, rules = TOOLCHAINS[name], f"targets/measured/{name}.pat"
    table_file, rules_file = ROOT / f"dialects/targets/measured/{name}.toml", ROOT / "patterns" / rules
    CACHE.mkdir(parents=True, exist_ok=True)
    journal = CACHE / f"{toolchain.packages.replace(' ', ',')}.journal"
    if not table_file.exists():
        ops, tries_groups = [], True
    opset = load_target(name, registry).opsets[""][-1] if ops is not None else toolchain.opset
    command = toolchain.command(name, python)
    probe = Probe(command, journal, opset, toolchain.effort, toolchain.tolerance, ops=ops, tries_groups=tries_groups)
    found = measure(probe, registry, console.progress if console.is_terminal() else console.say)
    entries, conditions, groups = op_entries(found), op_conditions(found, registry), group_conditions(found, registry)
    if ops is not None and table_file.exists():
        entries |= {op: entry for op, entry in tomllib.loads(table_file.read_text())["ops"].items() if op not in ops}
        before = list(_RULE.finditer(rules_file.read_text()))
        of_groups = [rule for rule in before if rule["name"].startswith(GROUP_PREFIX)]
        kept = {rule["op"]: rule[0] for rule in before if rule not in of_groups and rule["op"] not in ops}
        conditions, groups = kept | conditions, groups if tries_groups else [rule[0] for rule in of_groups]
    release = toolchain.packages.replace(" ", ", ").replace("==", " ")
    texts = {rules_file: conditions_text(conditions, groups)}
    if ops != []:
        texts[table_file] = target_text(found, entries, release, f"onnxc/{rules}")
    for path, text in texts.items():
        path.write_text(text.replace(NOTICE, f"# Written by `python -m tools.targets {name}`. Do not edit.\n"))
    console.say(f"{name}: {found.model_count} models")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("targets", nargs="+", choices=TOOLCHAINS, metavar="TARGET", help=", ".join(TOOLCHAINS))
    parser.add_argument("--python", type=Path, help="of an environment that has the toolchain; by default one is made")
    parser.add_argument(
        "--ops", default="", metavar="A,B", help="probe only these, and keep what the files say of others"
    )
    parser.add_argument("--groups", action="store_true", help="likewise for the groups of nodes")
    args = parser.parse_args()
    ops = args.ops.replace(",", " ").split() if args.ops or args.groups else None
    for name in args.targets:
        regenerate(name, args.python, ops, args.groups or ops is None, Registry())


if __name__ == "__main__":
    main()
