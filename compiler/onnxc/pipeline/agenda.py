"""The passes that are still to run. Edits keep the catalog's order, unless one needs another to come first."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from onnxc.pipeline.catalog import PASSES, STAGES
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
        return self._taken(1)

    def can_postpone(self) -> bool:
        return not self._is_users_order and any(step.name in STAGES["precision"] for step in self._steps)

    def postpone(self, late: EditingPass, now: EditingPass | None, settled: Collection[str]) -> Pass:
        """Put `late` after the precision stage, and return what runs in place of the pass that is due.

        The later edits of names that are not `settled` go with it. It is then simplified and legalized in its turn.
        """
        waiting = [self.take(step, set(step.names()) - set(settled)) for step in self.later()]
        end = max(index for index, step in enumerate(self._steps) if step.name in STAGES["precision"]) + 1
        again = [step for step in self._steps[:end] if step.name == "simplify" or step.name in STAGES["legalize"]]
        added: list[Pass] = [late, *filter(None, waiting), *again]
        self._steps[end:end] = added
        self._compilation.ahead[end:end] = [step.goal(self._compilation) for step in added]
        self._taken(0)
        return now or self._taken(0)

    def _taken(self, index: int) -> Pass:
        del self._compilation.ahead[index]
        return self._steps.pop(index)


def _reads_inputs(step: Pass) -> bool:
    return any(getattr(step, option, None) for option in ("inputs", "input_ranges"))
