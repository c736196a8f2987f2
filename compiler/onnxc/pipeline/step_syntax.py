"""Reads steps as users write them: `NAME:STEP,STEP(ARG,KEY=ARG)`. A wrong text raises ValueError."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from onnxc.pipeline.readers import several

_STEP = re.compile(r"\s*([A-Za-z_]\w*)\s*(?:\((.*)\))?\s*", re.DOTALL)
_KEYWORD = re.compile(r"([A-Za-z_]\w*)\s*=(?!=)\s*(.*)", re.DOTALL)


class Step(NamedTuple):
    """The arguments stay text, since only the model tells a name from an expression."""

    name: str
    args: tuple[str, ...] = ()
    named: tuple[tuple[str, str], ...] = ()

    def __str__(self) -> str:
        arguments = [*self.args, *map("=".join, self.named)]
        return f"{self.name}({','.join(arguments)})" if arguments else self.name


def chains(given: Any) -> dict[str, tuple[Step, ...]]:
    """From such strings, which a pass's options may have split at the commas, or from a mapping of names to steps."""
    texts: dict[str, list[str]] = {}
    if isinstance(given, Mapping):
        texts = {name: list(several(steps)) for name, steps in given.items()}
    else:
        name = ""
        for text in several(given):
            *head, steps = _parts(text, ":")
            if not (name := ":".join(head).strip('"') or name):
                raise ValueError("expected a name, a colon and steps")
            texts.setdefault(name, []).append(steps)
    return {name: tuple(map(_step, _parts(",".join(steps), ","))) for name, steps in texts.items()}


def _step(text: str) -> Step:
    if not (found := _STEP.fullmatch(text)):
        raise ValueError(f"expected a step, such as softmax or top_k(5), and not '{text}'")
    arguments = [part.strip() for part in _parts(found[2], ",")] if (found[2] or "").strip() else []
    named = [(keyword[1], keyword[2]) for keyword in map(_KEYWORD.fullmatch, arguments) if keyword]
    args = arguments[: len(arguments) - len(named)]
    if any(map(_KEYWORD.fullmatch, args)):
        raise ValueError(f"in {found[1]}, the named arguments must come last")
    return Step(found[1], tuple(args), tuple(named))


def _parts(text: str, separator: str) -> list[str]:
    """Split outside brackets and quotes."""
    parts, depth, is_quoted = [""], 0, False
    for character in text:
        is_quoted ^= character == '"'
        depth += 0 if is_quoted else (character in "([") - (character in ")]")
        if character == separator and not depth and not is_quoted:
            parts.append("")
        else:
            parts[-1] += character
    return parts
