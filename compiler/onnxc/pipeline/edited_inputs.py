"""Translates --inputs and --input-range across an interface edit, for the later passes that run the model."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial, reduce
from typing import Any

from onnxc.ir import Diagnostic, OnnxcError
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.interface_edits import InterfaceEdit, Source
from onnxc.pipeline.pass_base import Pass
from onnxc.pipeline.runners import runner_of
from onnxc.runtime.backends.base import Feeds, RunError
from onnxc.runtime.inputs.request import InputRequest
from onnxc.runtime.inputs.sets import given_sets
from onnxc.runtime.inputs.shelf import shelved
from onnxc.runtime.runner import Runner


class EditedInputs:
    """Create it before the edit runs, and call `given_to` afterwards."""

    def __init__(self, compilation: Compilation) -> None:
        self._compilation, self._before = compilation, runner_of(compilation)

    def given_to(self, step: Any) -> Pass:
        """`step` has the options `inputs` and `input_ranges`."""
        edit, inputs = self._compilation.last_edit, self._compilation.model.graph.inputs
        sources = {value.name: edit.inputs.get(value.name, Source(value.name)) for value in inputs}
        ranges = {name: span for name, span in step.input_ranges.items() if name not in self._before.inputs}
        ranges |= {name: step.input_ranges[old] for name, (old, _) in sources.items() if old in step.input_ranges}
        ranges = edit.before.new_ranges(ranges) if edit.before else ranges
        try:
            given = given_sets(self._before, InputRequest(step.inputs))[0]
        except OnnxcError:  # they may be those of the edited model, and the pass checks that
            return replace(step, input_ranges=ranges)  # type: ignore[no-any-return]
        given = given.map(partial(edit.before.new_inputs, must_match=True)) if edit.before else given
        sets = tuple(shelved(self._converted(feeds, sources) for feeds in given))
        self._before.close()
        return replace(step, inputs=sets, input_ranges=ranges)  # type: ignore[no-any-return]

    def _converted(self, feeds: Feeds, sources: dict[str, Source]) -> Feeds:
        known = dict(feeds)
        if inner := [old for old, _ in sources.values() if old not in self._before.inputs]:
            try:
                known |= self._before.values(feeds, inner)
            except RunError as error:
                message = f"the model does not run, so {', '.join(inner)} cannot be computed from --inputs: {error}"
                raise OnnxcError(Diagnostic("cannot-run", message, remedy="give the inputs of the part")) from None
        return {name: convert(known[old]) for name, (old, convert) in sources.items() if old in known}


def request_after(
    edits: Sequence[InterfaceEdit], request: InputRequest, original: Callable[[], Runner]
) -> InputRequest:
    """The request for the model after these edits. Inputs that cannot be translated stay as they are."""
    given, ranges = request.given, dict(request.ranges)
    for edit in edits:
        ranges = edit.before.new_ranges(ranges) if edit.before else ranges
        ranges |= {name: ranges[old] for name, (old, _) in edit.inputs.items() if old in ranges}
    if given and edits:
        with suppress(OnnxcError, RunError):
            sets, _ = given_sets(original(), InputRequest(given))
            given = shelved(reduce(lambda feeds, edit: edit.new_feeds(feeds), edits, feeds) for feeds in sets)
    return replace(request, given=given, ranges=ranges)
