"""What a pass is."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from enum import Flag, auto
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from onnxc.analysis.verifier.problems import Mend
from onnxc.diagnostics import Diagnostic, UsageError
from onnxc.pipeline.catalog import PASSES
from onnxc.pipeline.compilation import Compilation, Goal
from onnxc.pipeline.interface_edits import InterfaceEdit
from onnxc.pipeline.options import SETTINGS

if TYPE_CHECKING:
    from onnxc.pipeline.agenda import Agenda
    from onnxc.pipeline.manager import Observer


class Effect(Flag):
    """What a pass may do to a model's results."""

    EXACT = 0
    NARROWS = auto()
    """It approximates, within a tolerance."""
    QUANTIZES = auto()
    """It approximates too, but only errors over many elements and samples stay within the tolerance."""
    WIDENS = auto()
    """It rounds less, so the original's overflows go away."""
    REPAIRS = auto()
    EDITS = auto()
    """The model takes other inputs, or gives other outputs."""


@dataclass(frozen=True)
class Pass(ABC):
    """A pass's fields are its options. Each is read as the setting of its name is, and defaults to that setting."""

    name: ClassVar[str]
    effect: ClassVar[Effect] = Effect.EXACT
    mends: ClassVar[Mend | None] = None
    runs_user_rules: ClassVar[bool] = False
    reads: ClassVar[tuple[str, ...]] = ()
    """The settings that ask for it, and that it takes from the compilation and not as options of its own."""

    def goal(self, compilation: Compilation) -> Goal:
        """What holds from this pass on. It is asked before any pass runs, so that earlier ones can work toward it."""
        return Goal()

    def check(self, compilation: Compilation) -> None:  # noqa: B027
        """Raises OnnxcError if the goals of all passes show that it cannot succeed. None of them has run yet."""

    @abstractmethod
    def run(self, compilation: Compilation) -> None:
        """Changes the model through `compilation.rewriter`, or raises OnnxcError."""

    @classmethod
    def option_names(cls) -> list[str]:
        return [option.name for option in fields(cls)]


@dataclass(frozen=True)
class ConductingPass(Pass):
    """A pass that judges the finished model. It runs the other passes itself, since it may need them to run again."""

    @abstractmethod
    def conduct(self, compilation: Compilation, others: Sequence[Pass], observer: Observer) -> None: ...

    def run(self, compilation: Compilation) -> None:
        raise NotImplementedError


class Repeat(NamedTuple):
    """Runs `step`, and `then` after it, until the step changes nothing or has run `most` times."""

    step: Callable[[Any], object]
    then: Pass
    most: int = 1


@dataclass(frozen=True)
class CompoundPass(Pass):
    """A pass that is a short pipeline. Its steps are methods of the object that `start` makes for one run."""

    steps: ClassVar[tuple[Callable[[Any], object] | Repeat, ...]]

    @abstractmethod
    def start(self, compilation: Compilation) -> object: ...

    def run(self, compilation: Compilation) -> None:
        state, model, changes = self.start(compilation), compilation.model, compilation.rewriter.changes
        for step in self.steps:
            if not isinstance(step, Repeat):
                step(state)
                continue
            for _ in range(step.most):
                before = len(changes), dict(model.opsets)
                step.step(state)
                if (len(changes), model.opsets) == before:
                    break
                compilation.refresh()
                step.then.run(compilation)

    @classmethod
    def outline(cls) -> Iterator[str]:
        for step in cls.steps:
            name = (step.step if isinstance(step, Repeat) else step).__name__.replace("_", " ")
            if isinstance(step, Repeat):
                name += f"; after a change, {step.then.name}" + " and again" * (step.most > 1)
            yield name


@dataclass(frozen=True)
class EditingPass(Pass):
    """A pass that changes the model's inputs or outputs, as its options ask."""

    effect = Effect.EDITS

    def will_edit(self, compilation: Compilation) -> bool:
        """False if the model's own inputs will still serve to compare it with the result."""
        return True

    def prerequisite(self, compilation: Compilation, agenda: Agenda) -> Pass | None:
        """What must run first, such as a part of a later edit. It is asked again after that has run."""
        return None

    def names(self) -> list[str]:
        """The values and dims that its options name."""
        options = (getattr(self, name) for name in self._requests())
        return [name for option in options if isinstance(option, Collection) for name in option]

    def only(self, names: Collection[str]) -> EditingPass:
        """The same edit, of these names alone."""
        options: dict[str, Any] = {}
        for option in self._requests():
            given = getattr(self, option)
            kept = [name for name in given if name in names]
            options[option] = {name: given[name] for name in kept} if isinstance(given, Mapping) else tuple(kept)
        return replace(self, **options)

    def _requests(self) -> list[str]:
        """The options that say what to edit."""
        return [name for name in self.option_names() if name in PASSES[self.name].when.split()]

    @abstractmethod
    def edit(self, compilation: Compilation) -> InterfaceEdit:
        """Changes the model, and returns how the new interface relates to the old."""

    def run(self, compilation: Compilation) -> None:
        if not any(getattr(self, name) for name in self._requests()) and self._requests():
            remedy = f"give {' or '.join(SETTINGS[name].flag for name in self._requests())}"
            raise UsageError(Diagnostic("missing-option", f"{self.name} is not told what to do", remedy=remedy))
        compilation.last_edit = self.edit(compilation)
