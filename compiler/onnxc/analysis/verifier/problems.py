"""A fault in a model, with the kind of repair that is expected to mend it."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from onnxc.ir import Diagnostic, Graph, Node, Severity, Value

EXPORT_AGAIN = "no pass can mend this; correct the model, or export it again"


class Mend(Enum):
    """The narrowest kind comes first."""

    GROUP = auto()
    PRECISION = auto()
    FORM = auto()


@dataclass(frozen=True, slots=True)
class Finding(Diagnostic):
    """`mended_by` is the name of a pass, or "" if none mends it."""

    mended_by: str = ""


class Problem(NamedTuple):
    """`advice` is the remedy where no pass mends it."""

    code: str
    message: str
    about: Node | Value | Graph | None = None
    mend: Mend | None = None
    advice: str = ""
    severity: Severity = Severity.ERROR

    @property
    def is_error(self) -> bool:
        return self.severity is Severity.ERROR

    @property
    def identity(self) -> tuple[str, object]:
        """What stays the same while passes rename values and replace nodes."""
        about = self.about
        return self.code, about.result if isinstance(about, Node) and about.results else about

    def finding(self, mended_by: str = "") -> Finding:
        remedy = f"run the {mended_by} pass" if mended_by else self.advice or EXPORT_AGAIN
        return Finding(self.code, self.message, path_of(self.about), remedy, self.severity, mended_by=mended_by)


def path_of(thing: Node | Value | Graph | None) -> str:
    place = (thing.producer or thing.owner) if isinstance(thing, Value) else thing
    if isinstance(place, Node) and place.graph and place is place.graph.sink:
        return f"the outputs of {place.graph.path}"
    return place.path if place else ""
