"""What onnxc tells its user, and the error that holds it."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def one_line(text: str) -> str:
    """Names come from models, so what would steer a terminal, end the line or reorder it is escaped."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def format_size(size: int | None) -> str:
    if size is None:
        return "-"
    scaled, unit = next(((size / s, u) for s, u in ((1e9, "GB"), (1e6, "MB"), (1e3, "kB")) if size >= s), (0, ""))
    return f"{scaled:.1f} {unit}" if unit else f"{size} B"


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"


@dataclass(frozen=True, slots=True)
class Diagnostic:
    """One finding. `path` is a node's path, a file, or `file:line:column`."""

    code: str
    message: str
    path: str = ""
    remedy: str = ""
    severity: Severity = Severity.ERROR
    excerpt: str = ""

    @property
    def is_error(self) -> bool:
        return self.severity is Severity.ERROR

    def __str__(self) -> str:
        lines = [f"{self.severity}[{self.code}]: {self.message}"]
        if self.path:
            lines.append(f"  at {self.path}")
        lines += [f"    {line}" for line in self.excerpt.splitlines()]
        if self.remedy:
            lines.append(f"  remedy: {self.remedy}")
        return "\n".join(map(one_line, lines))


class OnnxcError(Exception):
    """The base of all errors that onnxc raises. `diagnostics` lists every reason."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = list(diagnostics)

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


class UsageError(OnnxcError):
    """The request itself is wrong, whatever the model."""


def raise_errors(diagnostics: Iterable[Diagnostic], *, warnings_too: bool = False) -> None:
    failing = (Severity.ERROR, Severity.WARNING) if warnings_too else (Severity.ERROR,)
    if errors := [replace(found, severity=Severity.ERROR) for found in diagnostics if found.severity in failing]:
        raise OnnxcError(*errors)


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A remedy that names the closest known word, or "" if none is close."""
    by_lower_case = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word.lower(), by_lower_case, n=1)
    return f"did you mean '{by_lower_case[close[0]]}'?" if close else ""
