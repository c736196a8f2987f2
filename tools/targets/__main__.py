"""Probes a real toolchain, and rewrites its files under dialects/targets/measured/ and patterns/targets/measured/.

    python -m tools.targets opencv@4.10

Outcomes are kept in a journal, so a second run repeats only the models that have changed.
"""

from __future__ import annotations

import argparse
import shlex
from pathlib import Path

from onnxc.cli import console
from onnxc.probe.probe import Probe, measure
from onnxc.probe.writer import NOTICE, conditions_text, target_text
from onnxc.schema import Registry
from tools.targets.toolchains import CACHE, ROOT, TOOLCHAINS


def regenerate(name: str, python: Path | None, registry: Registry) -> None:
    toolchain = TOOLCHAINS[name]
    runner = [python or toolchain.install(name), Path(__file__).with_name("runner.py"), name.partition("@")[0]]
    CACHE.mkdir(parents=True, exist_ok=True)
    journal = CACHE / f"{toolchain.packages.replace(' ', ',')}.journal"
    probe = Probe(shlex.join(map(str, runner)), journal, effort=toolchain.effort, tolerance=toolchain.tolerance)
    found = measure(probe, registry, console.progress if console.is_terminal() else console.say)
    release, rules = toolchain.packages.replace(" ", ", ").replace("==", " "), f"targets/measured/{name}.pat"
    texts = {
        f"patterns/{rules}": conditions_text(found.findings, registry),
        f"dialects/targets/measured/{name}.toml": target_text(found, release, f"onnxc/{rules}"),
    }
    for path, text in texts.items():
        (ROOT / path).write_text(text.replace(NOTICE, f"# Written by `python -m tools.targets {name}`. Do not edit.\n"))
    console.say(f"{name}: {found.model_count} models")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("targets", nargs="+", choices=TOOLCHAINS, metavar="TARGET", help=", ".join(TOOLCHAINS))
    parser.add_argument("--python", type=Path, help="of an environment that has the toolchain; by default one is made")
    args = parser.parse_args()
    for name in args.targets:
        regenerate(name, args.python, Registry())


if __name__ == "__main__":
    main()
