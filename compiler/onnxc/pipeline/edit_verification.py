"""--verify across a change of the interface: the model after it must give what the one before gave for those values."""

from __future__ import annotations

import math
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from onnxc.ir import Diagnostic, DType, OnnxcError, TensorType
from onnxc.ir.dtypes import FLOATS
from onnxc.pipeline.interface_edits import BatchEdit, InterfaceEdit, Source
from onnxc.pipeline.retyped_data import DoesNotFitError, check_fits, made_whole
from onnxc.runtime.backends.base import Feeds, LoadError, RunError, UnsupportedError
from onnxc.runtime.inputs.hard import HardSet
from onnxc.runtime.inputs.sets import InputSets
from onnxc.runtime.judge.metrics import default_tolerance, excused, output_errors
from onnxc.runtime.judge.variation import Variation
from onnxc.runtime.runner import Runner


@dataclass(frozen=True)
class EditCheck:
    """Raises OnnxcError if the two models disagree, and RunError if they cannot be compared."""

    edit: InterfaceEdit
    before: Runner
    after: Runner
    ranges: Collection[str]
    """The inputs whose range the user has given."""
    tolerance: float | None

    def through(self, sets: InputSets) -> InputSets:
        """The sets that stand for these after the edit. A hard one that the new interface rules out is left out."""
        compared = InputSets([self._compare(feeds) for feeds in sets.given])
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
        for name in [name for name in self._new_types if name in feeds]:
            check_fits(name, feeds[name], self._new_types[name])
        feeds = {name: edit.restrictions.get(name, lambda data: data)(data) for name, data in feeds.items()}
        needed = [name for name in after.inputs if name not in after.defaulted or name in feeds]
        inputs = {name: edit.inputs.get(name, Source(name)) for name in needed}
        outputs = {name: edit.outputs.get(name, Source(name)) for name, _ in after.outputs}
        known: dict[str, Any] = {**feeds, **before.run(feeds)}
        sources = (source.name for source in (*inputs.values(), *outputs.values()))
        if inner := [name for name in dict.fromkeys(sources) if name not in known and name not in before.inputs]:
            known |= before.values(feeds, inner)
        before.close()
        for name in [name for name in self._new_types if name in outputs and name in known]:
            if self._new_types[name] is not DType.bool:
                check_fits(name, known[name], self._new_types[name], may_truncate=True)
        new_feeds, expected = (
            {name: convert(known[old]) for name, (old, convert) in side.items() if old in known}
            for side in (inputs, outputs)
        )
        self._expect(new_feeds, expected, hard)
        return new_feeds

    def _compare_batches(self, batch: BatchEdit, feeds: Feeds, hard: HardSet | None) -> Feeds:
        """The old model runs on several batches, and the new one on their samples together."""
        counts = [batch.old, 2 * batch.old + 1] if batch.new is None else [batch.new]
        runs = [
            {name: np.roll(data, shift) if name in batch.inputs else data for name, data in feeds.items()}
            for shift in range(math.ceil(counts[-1] / batch.old))
        ]
        results = [self.before.run(run) for run in runs]
        self.before.close()
        for count in counts:
            new_feeds, expected = (
                {name: _joined([s[name] for s in sets], places.get(name), batch.old, count) for name in sets[0]}
                for sets, places in ((runs, batch.inputs), (results, batch.outputs))
            )
            self._expect(new_feeds, expected, hard, f" with a batch of {count}")
        return new_feeds

    def _expect(self, feeds: Feeds, expected: dict[str, Any], hard: HardSet | None, when: str = "") -> None:
        after = self.after
        start = f"after the change of its interface{when}{f', on inputs with {hard.kind}' if hard else ''}"
        try:
            got = after.run(feeds)
        except (LoadError, UnsupportedError):  # a later pass may yet make it load
            raise
        except RunError as error:
            message = f"{start}, the model fails on inputs that it ran on before: {error}"
            raise OnnxcError(Diagnostic("cannot-run", message, remedy="give inputs that suit both models")) from None
        finally:
            after.close()
        got = {name: excused(data, expected.get(name)) for name, data in got.items()}
        variations = dict.fromkeys(expected, Variation()) if hard else None
        errors = output_errors(got, expected, narrow=bool(after.narrow_types), variations=variations)
        limit = self.tolerance or default_tolerance(after.narrow_types)
        if failed := [name for name, error in errors.items() if not error.relative <= limit]:
            raise OnnxcError(*(Diagnostic("mismatch", f"{start}, output '{n}' differs: {errors[n]}") for n in failed))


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
