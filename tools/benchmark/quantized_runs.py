"""Measures quantized models against the original. It shares no code with onnxc, so that a fault there cannot hide."""

from __future__ import annotations

import importlib
import math
import statistics
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
_WARM_UP, _FEWEST_ROUNDS, _LEAST_SECONDS = 2, 9, 3


@dataclass
class Result:
    error: float
    divergence: float
    """Of the next token, in nats. NaN for other models than those of language."""
    megabytes: float
    seconds: float = 0.0


def race(paths: Mapping[str, Path], folder: Path, timed: int) -> dict[str, Result]:
    """The first model is the original. One that does not run is left out. `timed` is the index of a sample."""
    samples = [dict(np.load(path)) for path in sorted(folder.glob("*.npz"))]
    sessions, results, wanted = {}, {}, list[Array]()
    for tool, path in paths.items():
        try:
            got = _first_outputs(session := _session(path), samples)
        except Exception:  # onnxruntime's exception classes share no base
            if not wanted:
                raise
            continue
        wanted = wanted or got
        squares = sum(np.square(a - b).sum() for a, b in zip(got, wanted)), sum(np.square(b).sum() for b in wanted)
        of_tokens = session.get_outputs()[0].name == "logits" and wanted[0].ndim == 3
        size = sum(file.stat().st_size for file in path.parent.glob(f"{path.name}*"))
        divergence = _divergence(got, wanted) if of_tokens else math.nan
        sessions[tool], results[tool] = session, Result(math.sqrt(squares[0] / squares[1]), divergence, size / 1e6)
    for tool, seconds in zip(sessions, _times(list(sessions.values()), samples[timed])):
        results[tool].seconds = seconds
    return results


def _session(path: Path) -> Any:
    onnxruntime = importlib.import_module("onnxruntime")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


def _first_outputs(session: Any, samples: Sequence[Mapping[str, Array]]) -> list[Array]:
    name = session.get_outputs()[0].name
    outputs = (session.run([name], sample)[0] for sample in samples)
    return [output - output.mean(-1, keepdims=True) if name == "logits" else output for output in outputs]


def _divergence(got: Sequence[Array], wanted: Sequence[Array]) -> float:
    pairs = zip(map(_log_softmax, got), map(_log_softmax, wanted))
    return float(np.concatenate([(np.exp(b) * (b - a)).sum(-1).ravel() for a, b in pairs]).mean())


def _log_softmax(scores: Array) -> Array:
    scores = scores - scores.max(-1, keepdims=True)
    return np.asarray(scores - np.log(np.exp(scores).sum(-1, keepdims=True)))


def _times(sessions: Sequence[Any], sample: Mapping[str, Array]) -> list[float]:
    """Medians. The models take turns, so that a change in the machine's load affects them alike."""

    def once(session: Any) -> float:
        start = time.thread_time()
        session.run(None, sample)
        return time.thread_time() - start

    rounds, end = list[list[float]](), time.monotonic() + _LEAST_SECONDS
    while len(rounds) < _FEWEST_ROUNDS or time.monotonic() < end:
        rounds.append(list(map(once, sessions)))
    return [statistics.median(times) for times in zip(*rounds[_WARM_UP:])]
