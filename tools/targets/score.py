"""Compiles models for the built-in targets, and runs them on the real toolchains.

    python -m tools.targets.score ops       ONNX's operator tests
    python -m tools.targets.score FOLDER    each NAME.onnx there, pinned to the shapes in NAME.inputs.npz

right    the toolchain gives the expected outputs
refused  onnxc writes no model
fails    the toolchain does not load or run the model
wrong    it runs the model, and gives something else

The exit status is 1 if any model fails or is wrong.
"""

from __future__ import annotations

import argparse
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx

import onnxc
from onnxc.runtime.backends.base import RunError
from onnxc.runtime.backends.command import Command
from tools.targets.suites import Job, networks, operator_jobs
from tools.targets.toolchains import TOOLCHAINS

VERDICTS = ("right", "refused", "fails", "wrong")
_ONLY_NETWORKS = ("litert", "ncnn", "qnn", "rknn")
"""These are slow to convert a model, compute in float16, or take only tensors with a batch axis."""
_SECONDS = 300


class Score(NamedTuple):
    verdict: str
    why: str = ""
    model: onnx.ModelProto | None = None


def judged(job: Job, target: str, command: Command, context: onnxc.Context | None, python: Path | None = None) -> Score:
    """Without a context, the toolchain gets the model as it is. With its `python`, onnxc runs it while compiling."""
    shapes = {name: data.shape for name, data in job.feeds.items() if job.is_network and data.ndim}
    ranges = {name: (0.0, 1.0) for name in job.feeds if job.is_network and name.endswith("attention_mask")}
    model = job.model
    try:
        if context:
            model = context.optimize(
                model,
                target=target,
                input_shapes=shapes,
                input_ranges=ranges,
                toolchain_python=python,
                no_run=not python,
            )
    except onnxc.OnnxcError as error:
        return Score("refused", error.diagnostics[0].message.partition("\n")[0])
    try:
        results = command.run(model, job.feeds)
    except RunError as failure:
        return Score("fails", str(failure), model)
    why = job.error_of(results, TOOLCHAINS[target].network_tolerance)
    return Score("wrong", why, model) if why else Score("right")


def table(tally: Mapping[str, Counter[str]]) -> str:
    rows = [["Target", *(verdict.title() for verdict in VERDICTS), "Share right"], ["---"] * (len(VERDICTS) + 2)]
    for name, counts in {**tally, "All": sum(tally.values(), Counter[str]())}.items():
        rows.append([name, *(str(counts[each]) for each in VERDICTS), f"{counts['right'] / counts.total():.1%}"])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def score(
    jobs: Iterable[Job], targets: list[str], *, is_compiled: bool, confirms: bool, out: Path | None
) -> dict[str, Counter[str]]:
    tally = defaultdict[str, Counter[str]](Counter)
    with ExitStack() as stack:
        context = stack.enter_context(onnxc.Context()) if is_compiled else None
        commands = {
            name: stack.enter_context(closing(Command(TOOLCHAINS[name].command(name), _SECONDS))) for name in targets
        }
        for job in jobs:
            for target, command in commands.items():
                python = TOOLCHAINS[target].install(target) if confirms else None
                verdict, why, model = judged(job, target, command, context, python)
                tally[target][verdict] += 1
                if why:
                    print(f"{verdict:8}{target} {job.name}: {why}", flush=True)
                if model and out:
                    (out / target).mkdir(parents=True, exist_ok=True)
                    onnx.save(model, out / target / f"{job.name}.onnx")
                    np.savez(out / target / f"{job.name}.inputs.npz", allow_pickle=False, **job.feeds)
    return tally


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suite", metavar="ops|FOLDER")
    parser.add_argument("--targets", nargs="+", choices=TOOLCHAINS, metavar="TARGET", help=", ".join(TOOLCHAINS))
    parser.add_argument("--only", default="", metavar="TEXT", help="take the models whose name holds this text")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--unchanged", action="store_true", help="do not compile: the baseline")
    mode.add_argument("--on-toolchain", action="store_true", help="give onnxc the toolchain, but not these inputs")
    parser.add_argument("--out", type=Path, metavar="FOLDER", help="keep the models that fail or are wrong")
    args = parser.parse_args()
    is_ops = args.suite == "ops"
    jobs = operator_jobs(args.only) if is_ops else networks(Path(args.suite), args.only)
    targets = args.targets or [name for name in TOOLCHAINS if not (is_ops and name.startswith(_ONLY_NETWORKS))]
    if not (tally := score(jobs, targets, is_compiled=not args.unchanged, confirms=args.on_toolchain, out=args.out)):
        parser.error("there is no such model")
    print(table(tally))
    return any(counts["fails"] or counts["wrong"] for counts in tally.values())


if __name__ == "__main__":
    sys.exit(main())
