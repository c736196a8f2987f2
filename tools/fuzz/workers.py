"""Tries seeds in worker processes, since native code may kill one."""

from __future__ import annotations

import gc
import multiprocessing
import signal
from collections.abc import Iterator
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import TypeAlias

import numpy as np
import onnx

import onnxc
from onnxc.pat.library import builtin_rules
from tools.fuzz.generator import generate
from tools.fuzz.oracle import Oracle
from tools.fuzz.pipelines import Pipeline, pipelines
from tools.fuzz.reducer import reduce
from tools.fuzz.traced import trace
from tools.fuzz.trial import BROKEN, TrialResult, Verdict, judge

Results: TypeAlias = list[tuple[str, Verdict, str]]
"""For each pipeline, its verdict and the details. There are none if onnxruntime cannot run the model itself."""

_TRACED_EVERY = 6
_PATIENCE = 300
"""Seconds after which one model counts as hung."""
_GENERATOR_FAILED: Results = [("", Verdict.CRASH, "the generator failed")]


class _Worker:
    """Before each step it sends what its death there would mean, and after the last step the results."""

    def __init__(self, seeds: range, out: Path | None) -> None:
        self.seeds = seeds
        self.if_it_dies: Results = _GENERATOR_FAILED
        self.receiver, sender = multiprocessing.Pipe(duplex=False)
        self.process = multiprocessing.Process(target=_work, args=(seeds, out, sender), daemon=True)
        self.process.start()
        sender.close()


def results_of(seeds: range, jobs: int, out: Path | None) -> Iterator[tuple[int, Results]]:
    builtin_rules()  # parsed before the fork, so that a worker which replaces a dead one starts at once
    workers = [_Worker(seeds[job::jobs], out) for job in range(jobs)]
    while workers:
        ready = wait([worker.receiver for worker in workers])
        for worker in [worker for worker in workers if worker.receiver in ready]:
            try:
                is_final, results = worker.receiver.recv()
            except EOFError:
                worker.process.join()
                workers.remove(worker)
                if worker.seeds:
                    yield worker.seeds[0], worker.if_it_dies
                    workers.append(_Worker(worker.seeds[1:], out))
                continue
            if is_final:
                yield worker.seeds[0], results
                worker.seeds, results = worker.seeds[1:], _GENERATOR_FAILED
            worker.if_it_dies = results


def _work(seeds: range, out: Path | None, sender: Connection) -> None:
    gc.set_threshold(100_000)
    with onnxc.Context() as context:
        for seed in seeds:
            signal.alarm(_PATIENCE)
            sample, results = (generate if seed % _TRACED_EVERY else trace)(seed), Results()
            sender.send((False, results))
            try:
                onnx.checker.check_model(sample.model, full_check=True)
                oracle = Oracle(sample)
            except BROKEN:
                sender.send((True, results))
                continue
            for pipeline in pipelines(seed, sample):
                sender.send((False, [*results, (str(pipeline), Verdict.CRASH, "the process hung or died")]))
                result = judge(context, oracle, pipeline)
                if out and result.verdict.is_fault:
                    sender.send((False, [*results, (str(pipeline), result.verdict, result.detail)]))
                    pipeline, result = _save_reduced(context, oracle, pipeline, result, out / str(seed))
                results.append((str(pipeline), result.verdict, result.detail))
            sender.send((True, results))


def _save_reduced(
    context: onnxc.Context, oracle: Oracle, pipeline: Pipeline, fault: TrialResult, stem: Path
) -> tuple[Pipeline, TrialResult]:
    small, pipeline = reduce(context, oracle.sample, pipeline, fault)
    stem.parent.mkdir(parents=True, exist_ok=True)
    name = f"{stem}-{'+'.join(pipeline.passes) or pipeline.options.get('target', 'default')}"
    onnx.save(small.model, f"{name}.onnx")
    for index, run in enumerate(small.runs):
        np.savez_compressed(f"{name}.inputs{index}.npz", **run.feed)
    ops = " ".join(node.op_type for node in small.model.graph.node if node.op_type != "Constant")
    detail = judge(context, Oracle(small), pipeline).detail
    return pipeline, fault._replace(detail=f"[{ops} @{small.model.opset_import[0].version}] {detail}")
