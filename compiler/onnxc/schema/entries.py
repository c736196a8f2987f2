"""Checks on the entries of a dialect file, which say what is wrong in the user's terms."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from onnxc.diagnostics import did_you_mean

_TYPE_NAMES = {dict: "a table", list: "a list", str: "a string", int: "an integer", bool: "true or false"}


class EntryError(Exception):
    def __init__(self, message: str, remedy: str = "") -> None:
        super().__init__(message)
        self.remedy = remedy


def typed(value: Any, expected: type) -> Any:
    if type(value) is not expected:  # to isinstance, `true` is an integer
        raise EntryError(f"expected {_TYPE_NAMES[expected]}, found {value!r}")
    return value


def strings(value: Any) -> list[str]:
    return [typed(entry, str) for entry in typed(value, list)]


def one_of(word: Any, known: Iterable[str], what: str) -> str:
    known = list(known)
    if word not in known:
        remedy = did_you_mean(str(word), known) or (f"use one of: {', '.join(known)}" if known else "")
        raise EntryError(f"unknown {what} '{word}'", remedy)
    return str(word)


def table(value: Any, *keys: str) -> dict[str, Any]:
    return {one_of(key, keys, "key"): entry for key, entry in typed(value, dict).items()}


def by_version(value: Any) -> dict[int, Any]:
    for key in typed(value, dict):
        if not (key.isdecimal() and int(key) > 0):
            raise EntryError(f"expected a version number as the key, found '{key}'", "versions count from 1")
    return {int(key): entry for key, entry in value.items()}
