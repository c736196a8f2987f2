"""Run the passes on random models, and report each fault with a small model that shows it.

python -m tools.fuzz --count 20000 --out faults/
"""

from __future__ import annotations

import argparse
import multiprocessing
import sys
import time
from collections import Counter
from collections.abc import Iterator
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np
import onnx

import onnxc
from onnxc.runtime.execute import RunError
from tools.fuzz.generator import generate
from tools.fuzz.reducer import reduce
from tools.fuzz.trial import Outcome, TrialResult, judge, pipelines, run

_PATIENCE = 120
"""Seconds after which one model counts as hung."""
Results = list[tuple[str, TrialResult]]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--start", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--out", type=Path, help="a folder for the reduced models")
    args = parser.parse_args()
    tally, models, began = Counter[str](), 0, time.monotonic()
    try:
        for seed, results in _isolated(range(args.start, args.start + args.count), args.out):
            models += bool(results)
            tally.update([str(verdict.outcome) for _, verdict in results] or ["models that onnxruntime cannot run"])
            for pipeline, (outcome, detail) in results:
                if outcome.is_fault:
                    print(f"seed {seed}: {outcome}: {pipeline}: {detail[:300]}", flush=True)
            if (seed + 1 - args.start) % 1000 == 0:
                print(f"{models} models so far: {_counts(tally)}", file=sys.stderr, flush=True)
    finally:
        print(f"{models} models in {time.monotonic() - began:.0f} s: {_counts(tally)}")
    return int(any(tally[outcome] for outcome in Outcome if outcome.is_fault))


def _counts(tally: Counter[str]) -> str:
    return ", ".join(f"{number} {outcome}" for outcome, number in tally.most_common())


def _isolated(seeds: range, out: Path | None) -> Iterator[tuple[int, Results]]:
    """One worker takes all the seeds. If native code kills it, the next goes on from the seed after."""
    while seeds:
        receiver, sender = multiprocessing.Pipe(duplex=False)
        worker = multiprocessing.Process(target=_work, args=(seeds, out, sender), daemon=True)
        worker.start()
        sender.close()
        try:
            while seeds and receiver.poll(_PATIENCE):
                yield seeds[0], receiver.recv()
                seeds = seeds[1:]
        except EOFError:
            pass
        worker.kill()
        worker.join()
        if seeds:
            yield (
                seeds[0],
                [("", TrialResult(Outcome.CRASH, f"the process hung or died, with status {worker.exitcode}"))],
            )
            seeds = seeds[1:]


def _work(seeds: range, out: Path | None, sender: Connection) -> None:
    with onnxc.Context() as context:
        for seed in seeds:
            sender.send(_try_seed(context, seed, out))


def _try_seed(context: onnxc.Context, seed: int, out: Path | None) -> Results:
    sample, results = generate(seed), []
    try:
        onnx.checker.check_model(sample.model, full_check=True)
        expected = run(sample)
    except (RunError, onnx.checker.ValidationError, onnx.shape_inference.InferenceError):
        return []
    for pipeline in pipelines(seed, sample.model):
        verdict = judge(context, sample, expected, pipeline)
        if out and verdict.outcome.is_fault:
            small, pipeline = reduce(context, sample, pipeline, verdict.outcome)
            verdict = judge(context, small, run(small), pipeline)
            out.mkdir(parents=True, exist_ok=True)
            stem = f"{seed}-{'+'.join(pipeline.passes)}"
            onnx.save(small.model, out / f"{stem}.onnx")
            for index, feed in enumerate(small.feeds):
                np.savez(out / f"{stem}.inputs{index}.npz", **feed)
            ops = " ".join(node.op_type for node in small.model.graph.node if node.op_type != "Constant")
            verdict = verdict._replace(detail=f"[{ops} @{small.model.opset_import[0].version}] {verdict.detail}")
        results.append((str(pipeline), verdict))
    return results


if __name__ == "__main__":
    sys.exit(main())
