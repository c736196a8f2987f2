"""Checks and converts what users give for a setting, as text or as Python data. A wrong value raises ValueError."""

from __future__ import annotations

import math
import numbers
import os
import re
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

from onnxc import assumptions
from onnxc.pipeline.quoting import QUOTED, split_list, unquoted, with_quotes


def command(given: Any) -> str:
    if not isinstance(given, str) or not given.strip():
        raise ValueError("expected a program and its arguments, as one text")
    return given


def count(given: Any) -> int:
    if isinstance(given, bool) or not (isinstance(given, numbers.Integral) or str(given).isdecimal()) or int(given) < 0:
        raise ValueError("expected a whole number, 0 or more")
    if int(given) >= 1 << 63:
        raise ValueError(f"{given} is too large: a model holds its numbers in 64 bits")
    return int(given)


def positive(given: Any) -> float:
    if not float(given) > 0:
        raise ValueError("expected a number above 0")
    return float(given)


def several(given: Any) -> tuple[Any, ...]:
    return (given,) if isinstance(given, str | os.PathLike | Mapping) else tuple(given)


def words(given: Any) -> tuple[str, ...]:
    """From "a,b", or from a list of such strings."""
    return tuple(map(unquoted, _items(given)))


def _items(given: Any) -> list[str]:
    return [item for text in several(given) for item in split_list(text)]


def assumed(given: Any) -> tuple[str, ...]:
    return tuple(assumptions.checked(name, assumptions.NONE) for name in words(given))


def sizes(given: Any) -> dict[str, int]:
    """From a mapping, or from "NAME=SIZE" strings."""
    pairs = given.items() if isinstance(given, Mapping) else [text.rpartition("=")[::2] for text in several(given)]
    if not all(name for name, _ in pairs):
        raise ValueError("expected a name, =, and a number")
    return {name if isinstance(given, Mapping) else unquoted(name): count(size) for name, size in pairs}


def size_list(given: Any) -> dict[str, int]:
    """The same, with several to a string: "batch=1,seq=128"."""
    return sizes(given if isinstance(given, Mapping) else _items(given))


def by_name(given: Any) -> dict[str, str]:
    """From "NAME:A,B" strings, which a pass's options have split at the commas. A name may hold colons too."""
    found: dict[str, list[str]] = {}
    for word in _items(given):
        name, _, item = word.rpartition(":")
        name = unquoted(name)
        if name in found:
            raise ValueError(f"'{name}' is given twice")
        if not (name or found):
            raise ValueError("expected a name, a colon and a list")
        found.setdefault(name or next(reversed(found)), []).append(item)
    return {name: ",".join(items) for name, items in found.items()}


def labels(given: Any) -> dict[str, str]:
    """From a mapping, or from "NAME:WORD" strings."""
    return {name: str(word) for name, word in given.items()} if isinstance(given, Mapping) else by_name(given)


def assignments(given: Any) -> dict[str, Any]:
    """From a mapping, or from "NAME=VALUE" strings. A value may hold commas."""
    if isinstance(given, Mapping):
        return dict(given)
    return dict(map(_assignment, several(given)))


def _assignment(text: str) -> tuple[str, str]:
    if not (found := re.fullmatch(rf"({QUOTED}|[^=]+)=(.+)", text, re.DOTALL)):
        raise ValueError("expected a name, =, and a value")
    return unquoted(found[1]), found[2]


def _pairs(given: Any) -> list[tuple[str, str]]:
    """From "A=B,C=D" strings. What follows a comma and has no `=` is more of the name before it."""
    pairs: list[tuple[str, str]] = []
    for text in several(given):
        for index, item in enumerate(split_list(text)):
            if index and "=" not in item:
                pairs[-1] = pairs[-1][0], f"{pairs[-1][1]},{item}"
            else:
                pairs.append(_assignment(item))
    return [(name, unquoted(other)) for name, other in pairs]


def name_pairs(given: Any, names: Collection[str]) -> list[tuple[str, str]]:
    """From a mapping, from pairs, or from "A=B" strings in which both are among the `names`."""
    found = []
    for entry in given.items() if isinstance(given, Mapping) else several(given):
        if isinstance(entry, str):
            found += _pairs(with_quotes(entry, names, after=",=", before=",="))
        else:
            first, second = entry
            found.append((first, second))
    return found


def new_names(given: Any) -> dict[str, str]:
    found = dict(given if isinstance(given, Mapping) else _pairs(given))
    if not all(isinstance(name, str) and name for name in found.values()):
        raise ValueError("a new name must be some text")
    return found


def shapes(given: Any) -> dict[str, tuple[int | str, ...]]:
    """From a mapping, or from "NAME:1,3,height,width" strings."""
    lists = given if isinstance(given, Mapping) else {name: words(text) for name, text in by_name(given).items()}
    return {name: tuple(map(_dim, dims)) for name, dims in lists.items()}


def _dim(given: Any) -> int | str:
    if isinstance(given, str) and given.isidentifier():
        return given
    if isinstance(given, bool) or not str(given).isdecimal():
        raise ValueError(f"a dim is a whole number or a name, not {given!r}")
    return count(given)


def intervals(given: Any) -> dict[str, tuple[float, float]]:
    """From a mapping of names to pairs, or from "NAME:LOW,HIGH" strings."""
    pairs = given if isinstance(given, Mapping) else {name: words(text) for name, text in by_name(given).items()}
    found = {name: tuple(map(float, ends)) for name, ends in pairs.items()}
    if not all(len(ends) == 2 and -math.inf < ends[0] <= ends[1] < math.inf for ends in found.values()):
        raise ValueError("expected two finite numbers, the lower one first")
    return {name: (low, high) for name, (low, high) in found.items()}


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
