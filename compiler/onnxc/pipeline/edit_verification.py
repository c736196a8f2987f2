"""--verify across a change of the interface: the model after it must give what the one before gave for those values."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from onnxc.ir import Diagnostic, OnnxcError
from onnxc.pipeline.interface_edits import BatchEdit, InterfaceEdit, Source
from onnxc.runtime.execute import Feeds, RunError
from onnxc.runtime.metrics import default_tolerance, output_errors
from onnxc.runtime.runner import Runner


def through_edit(edit: InterfaceEdit, before: Runner, after: Runner, feeds: Feeds, tolerance: float | None) -> Feeds:
    """The feeds that stand for these after the edit. Raises OnnxcError if the two models disagree on them."""
    if edit.batch:
        return _through_batch(edit.batch, before, after, feeds, tolerance)
    feeds = {name: edit.restrictions.get(name, lambda data: data)(data) for name, data in feeds.items()}
    needed = [name for name in after.inputs if name not in after.defaulted or name in feeds]
    inputs = {name: edit.inputs.get(name, Source(name)) for name in needed}
    outputs = {name: edit.outputs.get(name, Source(name)) for name, _ in after.outputs}
    known: dict[str, Any] = {**feeds, **before.run(feeds)}
    sources = (source.name for source in (*inputs.values(), *outputs.values()))
    if inner := [name for name in dict.fromkeys(sources) if name not in known and name not in before.inputs]:
        known |= before.values(feeds, inner)
    before.close()
    new_feeds, expected = (
        {name: convert(known[old]) for name, (old, convert) in side.items() if old in known}
        for side in (inputs, outputs)
    )
    if mismatches := list(_mismatches(after, new_feeds, expected, tolerance)):
        raise OnnxcError(*mismatches)
    return new_feeds


def _through_batch(batch: BatchEdit, before: Runner, after: Runner, feeds: Feeds, tolerance: float | None) -> Feeds:
    """The old model runs on several batches, and the new one on their samples together."""
    counts = [batch.old, 2 * batch.old + 1] if batch.new is None else [batch.new]
    runs = [
        {name: np.roll(data, shift) if name in batch.inputs else data for name, data in feeds.items()}
        for shift in range(math.ceil(counts[-1] / batch.old))
    ]
    results = [before.run(run) for run in runs]
    before.close()
    for count in counts:
        new_feeds, expected = (
            {name: _joined([s[name] for s in sets], places.get(name), batch.old, count) for name in sets[0]}
            for sets, places in ((runs, batch.inputs), (results, batch.outputs))
        )
        try:
            mismatches = list(_mismatches(after, new_feeds, expected, tolerance))
        except RunError as error:
            mismatches = [Diagnostic("mismatch", f"the model does not run with a batch of {count}: {error}")]
        if mismatches:
            raise OnnxcError(*mismatches)
    return new_feeds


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


def _mismatches(after: Runner, feeds: Feeds, expected: dict[str, Any], tolerance: float | None) -> Iterator[Diagnostic]:
    errors = output_errors(after.run(feeds), expected, narrow=bool(after.narrow_types))
    after.close()
    for name, error in errors.items():
        if not error.relative <= (tolerance or default_tolerance(after.narrow_types)):
            yield Diagnostic("mismatch", f"after the change of its interface, output '{name}' differs: {error}")
