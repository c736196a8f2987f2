"""Probes a real toolchain, and rewrites its files under dialects/targets/measured/ and patterns/targets/measured/.

    python -m tools.targets opencv@4.10

Outcomes are kept in a journal, so a second run repeats only the models that have changed.
"""

from __future__ import annotations

import argparse
import re
import tomllib
from pathlib import Path

from onnxc.cli import console
from onnxc.schema import Registry
from onnxc.testing.probe.probe import Probe, measure
from onnxc.testing.probe.writer import NOTICE, conditions_text, op_conditions, op_entries, target_text
from tools.targets.toolchains import CACHE, ROOT, TOOLCHAINS

_RULE = re.compile(r"^illegal .*\n  match (?:\S+ = )?(\w+)(?:.*\n)*?}\n", re.MULTILINE)


def regenerate(name: str, python: Path | None, ops: list[str], registry: Registry) -> None:
    toolchain, rules = TOOLCHAINS[name], f"targets/measured/{name}.pat"
    table_file, rules_file = ROOT / f"dialects/targets/measured/{name}.toml", ROOT / "patterns" / rules
    CACHE.mkdir(parents=True, exist_ok=True)
    journal = CACHE / f"{toolchain.packages.replace(' ', ',')}.journal"
    opset = tomllib.loads(table_file.read_text())["opset"] if ops else toolchain.opset
    probe = Probe(toolchain.command(name, python), journal, opset, toolchain.effort, toolchain.tolerance, ops=ops)
    found = measure(probe, registry, console.progress if console.is_terminal() else console.say)
    entries, conditions = op_entries(found), op_conditions(found, registry)
    if ops:
        entries = tomllib.loads(table_file.read_text())["ops"] | entries
        kept = {match[1]: match[0] for match in _RULE.finditer(rules_file.read_text()) if match[1] not in ops}
        conditions = kept | conditions
    release = toolchain.packages.replace(" ", ", ").replace("==", " ")
    texts = {
        rules_file: conditions_text(conditions),
        table_file: target_text(found, entries, release, f"onnxc/{rules}"),
    }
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
    args = parser.parse_args()
    for name in args.targets:
        regenerate(name, args.python, args.ops.replace(",", " ").split(), Registry())


if __name__ == "__main__":
    main()
