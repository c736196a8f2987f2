"""Messages for the person at the terminal. They go to standard error."""

from __future__ import annotations

import re
import sys
from collections import Counter
from collections.abc import Iterable

from onnxc.ir.diagnostics import Diagnostic

_MOST_ALIKE = 10
_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def say(text: str) -> None:
    """Names come from the model, so control characters in them must not reach the terminal."""
    print(_UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text), file=sys.stderr)


def show(diagnostics: Iterable[Diagnostic]) -> None:
    """Every error is shown. Warnings and notes of one kind are cut short."""
    seen: Counter[tuple[str, str]] = Counter()
    for diagnostic in diagnostics:
        if not diagnostic.is_error:
            seen[diagnostic.severity, diagnostic.code] += 1
        if seen[diagnostic.severity, diagnostic.code] <= _MOST_ALIKE:
            say(str(diagnostic))
    for (severity, code), count in seen.items():
        if count > _MOST_ALIKE:
            say(f"{severity}[{code}]: and {count - _MOST_ALIKE} more")
