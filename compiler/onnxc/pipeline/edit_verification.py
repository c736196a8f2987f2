"""--verify across a change of the interface: the model after it must give what the one before gave for those values."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from onnxc.ir import Diagnostic, DType, OnnxcError, TensorType
from onnxc.ir.dtypes import FLOATS
from onnxc.pipeline.interface_edits import BatchEdit, InterfaceEdit, Source
from onnxc.pipeline.retyped_data import DoesNotFitError, check_fits, made_whole
from onnxc.runtime.backends.base import Feeds, LoadError, RunError, UnsupportedError
from onnxc.runtime.inputs.hard import HardSet
from onnxc.runtime.inputs.sets import InputSets
from onnxc.runtime.inputs.shelf import shelved
from onnxc.runtime.judge.noise import Run
from onnxc.runtime.judge.tolerances import default_tolerance
from onnxc.runtime.runner import Runner
from onnxc.runtime.verify.comparison import Comparison, Trial


@dataclass(frozen=True)
class EditCheck:
    """Raises OnnxcError if the two models disagree, and RunError if they cannot be compared."""

    edit: InterfaceEdit
    before: Runner
    after: Runner
    ranges: Collection[str]
    """The inputs whose range the user has given."""
    tolerance: float | None
    doubts: list[Diagnostic] = field(default_factory=list)
    """The notes on the first set that agrees only within the old model's noise."""

    def through(self, sets: InputSets) -> InputSets:
        """The sets that stand for these after the edit. A hard one that the new interface rules out is left out."""
        compared = InputSets(shelved(map(self._compare, sets.given)))
        failures = []
        for feeds in sets.seeded:
            try:
                compared.seeded.append(self._compare(self._whole(feeds)))
            except RunError as error:  # a fixed input may suit only one of the sizes
                failures.append(error)
        if not compared.all:
            raise failures[0]
        for hard in sets.hard:
            with suppress(RunError, DoesNotFitError):
                compared.hard.append(HardSet(self._compare(self._whole(hard), hard), hard.kind, hard.flag))
        return compared

    @cached_property
    def _new_types(self) -> dict[str, DType]:
        """Read from the two models, so that the check does not rest on what the edit says of itself."""
        old, new = ({**runner.inputs, **dict(runner.outputs)} for runner in (self.before, self.after))
        pairs = ((name, old[name], new[name]) for name in new if name in old)
        return {
            name: now.dtype
            for name, was, now in pairs
            if isinstance(was, TensorType) and isinstance(now, TensorType)
            if was.dtype and now.dtype and was.dtype is not now.dtype and DType.string not in (was.dtype, now.dtype)
        }

    def _whole(self, feeds: Feeds) -> Feeds:
        return {
            name: made_whole(data, dtype, has_range=name in self.ranges)
            if (dtype := self._new_types.get(name)) and dtype not in FLOATS and DType.from_numpy(data.dtype) in FLOATS
            else data
            for name, data in feeds.items()
        }

    def _compare(self, feeds: Feeds, hard: HardSet | None = None) -> Feeds:
        edit, before, after = self.edit, self.before, self.after
        if edit.batch:
            return self._compare_batches(edit.batch, feeds, hard)
        if edit.before or edit.after:
            return self._compare_steps(feeds, hard)
        for name in [name for name in self._new_types if name in feeds]:
            check_fits(name, feeds[name], self._new_types[name])
        feeds = {name: edit.restrictions.get(name, lambda data: data)(data) for name, data in feeds.items()}
        needed = [name for name in after.inputs if name not in after.defaulted or name in feeds]
        inputs = {name: edit.inputs.get(name, Source(name)) for name in needed}
        outputs = {name: edit.outputs.get(name, Source(name)) for name, _ in after.outputs}
        known = _values(before, feeds, [*inputs.values(), *outputs.values()])
        for name in [name for name in self._new_types if name in outputs and name in known]:
            if self._new_types[name] is not DType.bool:
                check_fits(name, known[name], self._new_types[name], may_truncate=True)

        def rerun(runner: Runner, nudged: Feeds) -> dict[str, Any]:
            return _converted(outputs, _values(runner, nudged, outputs.values()))

        new_feeds = _converted(inputs, known)
        self._expect(feeds, _converted(outputs, known), rerun, new_feeds, hard)
        return new_feeds

    def _compare_steps(self, feeds: Feeds, hard: HardSet | None) -> Feeds:
        """On the new model's inputs. The old model runs as it was, and each step in a session of its own."""
        before, after = self.edit.before, self.edit.after

        def run(runner: Runner, given: Feeds) -> dict[str, Any]:
            outputs = runner.run(given)
            return outputs | after.new_outputs({**given, **outputs}) if after else outputs

        old_feeds = before.old_inputs(feeds) if before else feeds
        self._expect(old_feeds, run(self.before, old_feeds), run, feeds, hard)
        return feeds

    def _compare_batches(self, batch: BatchEdit, feeds: Feeds, hard: HardSet | None) -> Feeds:
        for count in [batch.old, 2 * batch.old + 1] if batch.new is None else [batch.new]:
            run = partial(_run_in_batches, batch, count)
            new_feeds = _joined_sets(_batches(batch, count, feeds), batch.inputs, batch.old, count)
            self._expect(feeds, run(self.before, feeds), run, new_feeds, hard, f" with a batch of {count}")
        return new_feeds

    def _expect(
        self, feeds: Feeds, expected: dict[str, Any], rerun: Run, new_feeds: Feeds, hard: HardSet | None, when: str = ""
    ) -> None:
        """`rerun` gets `expected` from the old model and its `feeds`. The new model must give that on `new_feeds`."""
        self.before.close()
        start = f"after the change of its interface{when}{f', on inputs with {hard.kind}' if hard else ''}"
        try:
            new = Trial.of(self.after, [new_feeds])
        except (LoadError, UnsupportedError):  # a later pass may yet make it load
            raise
        except RunError as error:
            message = f"{start}, the model fails on inputs that it ran on before: {error}"
            raise OnnxcError(Diagnostic("cannot-run", message, remedy="give inputs that suit both models")) from None
        old = Trial(self.before, [HardSet(feeds, hard.kind, hard.flag) if hard else feeds], [expected], rerun)
        narrow = self.after.narrow_types
        comparison = Comparison(old, new, self.tolerance or default_tolerance(narrow), narrow_types=narrow)
        if messages := [f"{start}, output '{name}' differs: {comparison.errors[name]}" for name in comparison.failed]:
            raise OnnxcError(*(Diagnostic("mismatch", message) for message in messages))
        if comparison.noisy and not self.doubts:
            self.doubts.extend(comparison.doubts())


def _values(runner: Runner, feeds: Feeds, sources: Iterable[Source]) -> dict[str, Any]:
    """The old model's inputs and outputs, and the inner values among the sources."""
    known = {**feeds, **runner.run(feeds)}
    inner = dict.fromkeys(name for name, _ in sources if name not in known and name not in runner.inputs)
    return known | runner.values(feeds, list(inner)) if inner else known


def _converted(sources: Mapping[str, Source], known: Feeds) -> dict[str, Any]:
    return {name: convert(known[old]) for name, (old, convert) in sources.items() if old in known}


def _batches(batch: BatchEdit, count: int, feeds: Feeds) -> list[Feeds]:
    """Enough different batches of the old size to hold `count` samples."""
    return [
        {name: np.roll(data, shift) if name in batch.inputs else data for name, data in feeds.items()}
        for shift in range(math.ceil(count / batch.old))
    ]


def _run_in_batches(batch: BatchEdit, count: int, runner: Runner, feeds: Feeds) -> dict[str, Any]:
    return _joined_sets(list(map(runner.run, _batches(batch, count, feeds))), batch.outputs, batch.old, count)


def _joined_sets(sets: Sequence[Feeds], places: Mapping[str, tuple[int, int]], size: int, count: int) -> dict[str, Any]:
    return {name: _joined([each[name] for each in sets], places.get(name), size, count) for name in sets[0]}


def _joined(batches: list[Any], place: tuple[int, int] | None, size: int, count: int) -> Any:
    """The first `count` samples of these batches, which have `size` each."""
    if place is None:
        return batches[0]
    if isinstance(batches[0], list):  # a map for each sample
        return [row for rows in batches for row in rows][: count * len(batches[0]) // size]
    (axis, outer), shape = place, np.shape(batches[0])
    factors = (*shape[:axis], outer, size, shape[axis] // (outer * size), *shape[axis + 1 :])
    samples = np.concatenate([np.reshape(data, factors) for data in batches], axis + 1).take(range(count), axis + 1)
    return samples.reshape(*shape[:axis], shape[axis] // size * count, *shape[axis + 1 :])
