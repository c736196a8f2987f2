"""Divides the samples between fitting and judging, and judges by them."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from onnxc.ir import Array, Diagnostic, OnnxcError, Severity
from onnxc.runtime.backends.base import Feeds
from onnxc.runtime.inputs.lazy import LazySets
from onnxc.runtime.inputs.request import InputRequest
from onnxc.runtime.inputs.sets import given_sets, input_sets
from onnxc.runtime.judge.fidelity import Column, Pooled, pooled_by_output, shows_nothing
from onnxc.runtime.runner import Runner
from onnxc.runtime.verify.comparison import Trial
from onnxc.search.experiment import Verdict

_HELD_SHARE, _MOST_HELD, _MOST_JUDGED = 4, 16, 32
_GENERATED = 8
_FEWEST_COMPARED, _MOST_COMPARED, _SKETCH, _ALIKE = 8, 128, 4096, 0.5
_MOST_OUTPUT_BYTES = 1 << 27


@dataclass
class Samples:
    """Nothing is fitted to those that are `held`. One real sample cannot be shared, so it is only judged by."""

    fitted: Sequence[Feeds]
    held: Sequence[Feeds]
    is_real: bool
    source: str
    notes: list[Diagnostic]
    precision: str = "int8"

    @staticmethod
    def of(runner: Runner, request: InputRequest) -> Samples:
        if not request.given:
            sets = input_sets(runner, request, _GENERATED)
            half = len(sets.seeded) // 2
            return Samples(sets.seeded[:half], sets.seeded[half:], False, "generated inputs", sets.notes)
        request.check(runner)
        given, notes = given_sets(runner, request)
        if len(given) == 1:
            return Samples([], given, False, "the one sample", notes)
        # A shuffle, since samples often come in turns, as prompts and single tokens do.
        shuffled = LazySets(given.readers[index] for index in np.random.default_rng(0).permutation(len(given)))
        held = _held_out(_likenesses(runner, shuffled[:_MOST_COMPARED]), min(-(-len(given) // _HELD_SHARE), _MOST_HELD))
        fitted = LazySets(read for index, read in enumerate(shuffled.readers) if index not in held)
        source = f"{len(held)} held-out sample{'s' * (len(held) > 1)}"
        return Samples(fitted, LazySets(shuffled.readers[index] for index in sorted(held)), True, source, notes)

    def expected(self, runner: Runner, most_fitted: int) -> Trial:
        """The held samples, then some fitted ones, for as long as the outputs take little memory."""
        sets, outputs, size = [], [], 0
        with closing(runner):
            for feeds in (*self.held, *self.fitted[: min(most_fitted, _MOST_JUDGED - len(self.held))]):
                sets.append(feeds)
                outputs.append(runner.run(feeds))
                if (size := size + size_of(outputs[-1])) > _MOST_OUTPUT_BYTES:
                    break
        return Trial(runner, sets, outputs)

    def doubts(self, expected: Trial) -> list[Diagnostic]:
        """Raises OnnxcError if no output would show an error."""
        blank = [name for name in expected.outputs[0] if shows_nothing(Column(expected.outputs, name))]
        message = (
            f"{', '.join(map(repr, blank))} stays empty or constant on {self.source}, so no error would show there"
        )
        remedy = "give --inputs on which the model finds something"
        if len(blank) == len(expected.outputs[0]):
            raise OnnxcError(Diagnostic("cannot-quantize", message, remedy=remedy))
        return [Diagnostic("verify-weak", message, "", remedy, Severity.WARNING)] * bool(blank)

    def judge(self, expected: Trial, actual: Trial, tolerance: float) -> Verdict:
        """Fitted samples flatter a model, but may still show a fault that the few held ones miss."""
        count = len(self.held)
        held = self._errors(expected, actual, slice(count))
        has_rest = len(expected.outputs) > count
        rest = self._errors(expected, actual, slice(count, None)) if has_rest else [Pooled(0, 0)] * len(held)
        parts = [max(first.bound, second.bound) for first, second in zip(held, rest)]
        worst = int(np.argmax(parts))
        first, others = (np.argsort(np.negative(each[worst].squares), kind="stable") for each in (held, rest))
        telling = [*first[:1], *(others[:1] + count), *first[1:]]
        return Verdict(max(parts), parts=parts, measured=max(each.error for each in held), telling_sets=telling)

    def judge_plainly(self, expected: Trial, actual: Trial, tolerance: float) -> Verdict:
        parts = [each.error for each in self._errors(expected, actual, slice(None))]
        return Verdict(max(parts), parts=parts)

    def _errors(self, expected: Trial, actual: Trial, sets: slice) -> list[Pooled]:
        return list(pooled_by_output(self.precision, actual.outputs[sets], expected.outputs[sets]).values())


def _likenesses(runner: Runner, sets: Sequence[Feeds]) -> Array:
    """For each two samples of one shape, the correlation of their first outputs."""
    by_shapes: dict[Hashable, list[int]] = {}
    for index, feeds in enumerate(sets):
        shapes = tuple(getattr(data, "shape", None) for data in feeds.values())
        by_shapes.setdefault(shapes, []).append(index)
    found = np.identity(len(sets))
    with closing(runner), np.errstate(all="ignore"):
        for indices in (indices for indices in by_shapes.values() if len(indices) >= _FEWEST_COMPARED):
            sketches = np.array([_sketch(next(iter(runner.run(sets[index]).values()))) for index in indices])
            found[np.ix_(indices, indices)] = np.nan_to_num(np.corrcoef(sketches - sketches.mean(0)))
    return found


def _sketch(output: Any) -> Array:
    if not (isinstance(output, np.ndarray) and output.dtype.kind == "f" and output.size):
        return np.zeros(_SKETCH)
    return output.ravel()[np.random.default_rng(0).integers(output.size, size=_SKETCH)].astype(np.float64)


def _held_out(likenesses: Array, count: int) -> set[int]:
    """A sample takes those like it along. If one crop of a photograph is fitted to, another shows little."""
    held: set[int] = set()
    for index in range(len(likenesses)):
        if len(held) < count and index not in held:
            alike = [other for other in np.argsort(-likenesses[index]).tolist() if likenesses[index, other] > _ALIKE]
            held.update([index, *alike[:count]])
    return held


def size_of(arrays: Feeds) -> int:
    return sum(getattr(data, "nbytes", 0) for data in arrays.values())
