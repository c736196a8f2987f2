"""Parse trees, and a cache of them on disk: parsing the built-in rules would be much of a small compile's time."""

from __future__ import annotations

import hashlib
import json
import os
from contextlib import suppress
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeAlias

from onnxc.ir import OnnxcError
from onnxc.pat.syntax import Source
from onnxc.serde.atomic import write_atomically

Tree: TypeAlias = list[Any]
"""[name, start, end, *children]. A rule of the grammar has its name in lower case, and a token in capitals."""

_FOLDER = "onnxc/trees-1"
"""Count this up when the form of a tree changes."""


@cache
def grammar_text() -> str:
    return files("onnxc.pat").joinpath("grammar.lark").read_text()


def fresh_tree(source: Source) -> Tree:
    from onnxc.pat.grammar import tree_of  # lark takes time to load

    return tree_of(source)


def cached_tree(source: Source) -> Tree:
    """An entry is named by all that it was made from. One that is missing, damaged or unwritable costs only time."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), _FOLDER)  # noqa: PTH111
    if not folder.is_absolute():  # there is no home, on which Path.expanduser would raise
        return fresh_tree(source)
    entry = folder / _digest(f"{grammar_text()}\0{source.text}".encode()).decode()
    with suppress(OSError):
        checksum, _, content = entry.read_bytes().partition(b"\n")
        if checksum == _digest(content):
            return list(json.loads(content))
    tree = fresh_tree(source)
    content = json.dumps(tree, separators=(",", ":")).encode()
    with suppress(OSError, OnnxcError):
        folder.mkdir(parents=True, exist_ok=True)
        write_atomically(entry, [_digest(content), b"\n", content])
    return tree


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()
