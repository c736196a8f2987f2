"""The passes that are still to run. Edits keep the catalog's order, unless one needs another to come first."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from onnxc.pipeline.catalog import PASSES
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.pass_base import EditingPass, Pass


class Agenda:
    """Keeps `compilation.ahead` in step with its passes."""

    def __init__(self, compilation: Compilation, steps: Sequence[Pass]) -> None:
        self._compilation, self._steps = compilation, list(steps)
        edits = [step.name for step in steps if isinstance(step, EditingPass)]
        self._is_users_order = edits != [name for name in PASSES if name in edits]

    def __iter__(self) -> Iterator[Pass]:
        """Each pass must have run before the next is asked for."""
        while self._steps:
            step, compilation = self._steps[0], self._compilation
            if isinstance(step, EditingPass) and (first := step.prerequisite(compilation, self)):
                self._steps.insert(0, first)
                compilation.ahead.insert(0, first.goal(compilation))
            elif isinstance(step, EditingPass) and any(map(_reads_inputs, self._steps)):
                from onnxc.pipeline.edited_inputs import EditedInputs  # few runs need the runtime layer

                edited = EditedInputs(compilation)
                yield self._steps.pop(0)
                self._steps = [edited.given_to(later) if _reads_inputs(later) else later for later in self._steps]
            else:
                yield self._steps.pop(0)

    def later(self, name: str | None = None) -> list[EditingPass]:
        """The edits that may be brought forward, or those of them that have this name."""
        edits = [] if self._is_users_order else self._steps[1:]
        return [step for step in edits if isinstance(step, EditingPass) and name in (None, step.name)]

    def take(self, step: EditingPass, names: Collection[str]) -> EditingPass | None:
        """Take the part that concerns these names out of a later edit. None if there is no such part."""
        if not (taken := [name for name in step.names() if name in names]):
            return None
        index = next(index for index, other in enumerate(self._steps) if other is step)
        if others := [name for name in step.names() if name not in names]:
            self._steps[index] = step.only(others)
        else:
            del self._steps[index], self._compilation.ahead[index]
        return step.only(taken)

    def take_next(self) -> Pass:
        """Take out the pass after the one that is due."""
        del self._compilation.ahead[1]
        return self._steps.pop(1)


def _reads_inputs(step: Pass) -> bool:
    return any(getattr(step, option, None) for option in ("inputs", "input_ranges"))
