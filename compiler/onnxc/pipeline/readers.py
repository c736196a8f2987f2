"""Checks and converts what users give for a setting, as text or as Python data. A wrong value raises ValueError."""

from __future__ import annotations

import numbers
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any


def count(given: Any) -> int:
    if isinstance(given, bool) or not (isinstance(given, numbers.Integral) or str(given).isdecimal()) or int(given) < 0:
        raise ValueError("expected a whole number, 0 or more")
    return int(given)


def positive(given: Any) -> float:
    if not float(given) > 0:
        raise ValueError("expected a number above 0")
    return float(given)


def several(given: Any) -> tuple[Any, ...]:
    return (given,) if isinstance(given, str | os.PathLike | Mapping) else tuple(given)


def words(given: Any) -> tuple[str, ...]:
    """From "a,b", or from a list of such strings."""
    return tuple(word.strip() for text in several(given) for word in text.split(",") if word.strip())


def sizes(given: Any) -> dict[str, int]:
    """From a mapping, or from "NAME=SIZE" strings."""
    pairs = given.items() if isinstance(given, Mapping) else [text.rpartition("=")[::2] for text in several(given)]
    if not all(name for name, _ in pairs):
        raise ValueError("expected a name, =, and a number")
    return {name: count(size) for name, size in pairs}


def folders(given: Any) -> tuple[Path, ...]:
    return tuple(map(Path, several(given)))


def one_of(*choices: str) -> Callable[[Any], str]:
    def read(given: Any) -> str:
        if given not in choices:
            raise ValueError(f"expected {' or '.join(choices)}")
        return str(given)

    return read


def switch(given: Any) -> bool:
    if not isinstance(given, bool):
        raise ValueError("expected true or false")
    return given
