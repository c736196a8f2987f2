"""What a pass is."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from onnxc.diagnostics import Diagnostic, UsageError
from onnxc.pipeline.compilation import Compilation, Goal
from onnxc.pipeline.interface_edits import InterfaceEdit
from onnxc.pipeline.options import SETTINGS

if TYPE_CHECKING:
    from onnxc.pipeline.agenda import Agenda

T = TypeVar("T")


def trigger(default: T, *, only: Collection[object] = ()) -> T:
    """Declares an option whose flag asks for the pass: without `--passes`, it adds the pass to the pipeline.

    If values are listed in `only`, no other does.
    """
    return field(default_factory=lambda: default, metadata={"trigger": True, "only": only})


@dataclass(frozen=True)
class Pass(ABC):
    """A pass's fields are its options. Each is read as the setting of its name is, and defaults to that setting."""

    name: ClassVar[str]
    replaces: ClassVar[tuple[str, ...]] = ()
    """The passes of the default pipeline whose work it does."""
    brings: ClassVar[tuple[str, ...]] = ()
    """The passes that come along when a flag brings it in."""

    def goal(self, compilation: Compilation) -> Goal:
        """What holds from this pass on. It is asked before any pass runs, so that earlier ones can work toward it."""
        return Goal()

    @abstractmethod
    def run(self, compilation: Compilation) -> None:
        """Changes the model through `compilation.rewriter`, or raises OnnxcError."""

    @classmethod
    def option_names(cls) -> list[str]:
        return [option.name for option in fields(cls)]

    @classmethod
    def triggers(cls) -> list[str]:
        return [option.name for option in fields(cls) if option.metadata.get("trigger")]

    @classmethod
    def triggered_by(cls, settings: Mapping[str, object]) -> list[str]:
        given = (option for option in fields(cls) if option.metadata.get("trigger") and option.name in settings)
        return [o.name for o in given if not o.metadata["only"] or settings[o.name] in o.metadata["only"]]


@dataclass(frozen=True)
class EditingPass(Pass):
    """A pass that changes the model's inputs or outputs, as its options ask."""

    def will_edit(self, compilation: Compilation) -> bool:
        """False if the model's own inputs will still serve to compare it with the result."""
        return True

    def prerequisite(self, compilation: Compilation, agenda: Agenda) -> Pass | None:
        """What must run first, such as a part of a later edit. It is asked again after that has run."""
        return None

    def names(self) -> list[str]:
        """The values and dims that its options name."""
        options = (getattr(self, name) for name in self.triggers())
        return [name for option in options if isinstance(option, Collection) for name in option]

    def only(self, names: Collection[str]) -> EditingPass:
        """The same edit, of these names alone."""
        options: dict[str, Any] = {}
        for option in self.triggers():
            given = getattr(self, option)
            kept = [name for name in given if name in names]
            options[option] = {name: given[name] for name in kept} if isinstance(given, Mapping) else tuple(kept)
        return replace(self, **options)

    @abstractmethod
    def edit(self, compilation: Compilation) -> InterfaceEdit:
        """Changes the model, and says how."""

    def run(self, compilation: Compilation) -> None:
        if not any(getattr(self, name) for name in self.triggers()) and self.triggers():
            remedy = f"give {' or '.join(SETTINGS[name].flag for name in self.triggers())}"
            raise UsageError(Diagnostic("missing-option", f"{self.name} is not told what to do", remedy=remedy))
        compilation.last_edit = self.edit(compilation)
