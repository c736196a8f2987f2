"""Messages for the person at the terminal. They go to standard error."""

from __future__ import annotations

import os
import shutil
import sys
from collections import Counter
from collections.abc import Iterable, Iterator

from onnxc.diagnostics import Diagnostic, Severity, one_line

_MOST_ALIKE = 10
_STYLES = {Severity.ERROR: "1;31", Severity.WARNING: "1;33", Severity.NOTE: "1;36"}
_CLEAR_LINE = "\r\x1b[K"


def is_terminal() -> bool:
    return sys.stderr.isatty() and os.environ.get("TERM") != "dumb"


def printable(text: str) -> str:
    """Escapes all control characters but newlines. Put each name through `one_line` before joining lines."""
    return "\n".join(map(one_line, text.split("\n")))


def say(text: str) -> None:
    _emit(printable(text))


def progress(text: str = "") -> None:
    """One line that the next replaces, on a terminal only. No text clears it."""
    if is_terminal():
        line = one_line(text)[: shutil.get_terminal_size().columns - 1]
        print(_CLEAR_LINE + line, end="", file=sys.stderr, flush=True)


def show(diagnostics: Iterable[Diagnostic]) -> None:
    for diagnostic in abridged(diagnostics):
        _emit(_coloured(str(diagnostic), diagnostic.severity))


def abridged(diagnostics: Iterable[Diagnostic]) -> Iterator[Diagnostic]:
    """Every error is kept. Warnings and notes of one kind are cut short."""
    seen: Counter[tuple[Severity, str]] = Counter()
    for diagnostic in diagnostics:
        seen[diagnostic.severity, diagnostic.code] += not diagnostic.is_error
        if seen[diagnostic.severity, diagnostic.code] <= _MOST_ALIKE:
            yield diagnostic
    for (severity, code), count in seen.items():
        if count > _MOST_ALIKE:
            yield Diagnostic(code, f"and {count - _MOST_ALIKE} more", severity=severity)


def _coloured(text: str, severity: Severity) -> str:
    if not is_terminal() or os.environ.get("NO_COLOR"):
        return text
    label, colon, rest = text.partition(":")
    return f"\x1b[{_STYLES[severity]}m{label}\x1b[0m{colon}{rest}"


def _emit(text: str) -> None:
    progress()
    print(text, file=sys.stderr)
