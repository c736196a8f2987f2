"""--verify across a change of the interface: the model after it must give what the one before gave for those values."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from onnxc.ir import Diagnostic, OnnxcError
from onnxc.pipeline.interface_edits import InterfaceEdit, Source
from onnxc.runtime.execute import Feeds
from onnxc.runtime.metrics import default_tolerance, output_errors
from onnxc.runtime.runner import Runner


def through_edit(edit: InterfaceEdit, before: Runner, after: Runner, feeds: Feeds, tolerance: float | None) -> Feeds:
    """The feeds that stand for these after the edit. Raises OnnxcError if the two models disagree on them."""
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


def _mismatches(after: Runner, feeds: Feeds, expected: dict[str, Any], tolerance: float | None) -> Iterator[Diagnostic]:
    errors = output_errors(after.run(feeds), expected, narrow=bool(after.narrow_types))
    after.close()
    for name, error in errors.items():
        if not error.relative <= (tolerance or default_tolerance(after.narrow_types)):
            yield Diagnostic("mismatch", f"after the change of its interface, output '{name}' differs: {error}")
