"""Finds out whether another model relies on a data file, as a copy of a model does."""

from __future__ import annotations

import mmap
import os
import re
from pathlib import Path

from onnxc.serde import formats, wire
from onnxc.serde.storage import LAZY_BYTES


def is_shared(data_path: Path, owner: Path) -> bool:
    """Whether a model in the same folder, other than `owner`, names the file."""
    if not data_path.exists():
        return False
    own = owner.parent.resolve() / owner.name
    others = (path for path in _models_beside(data_path) if path.name != owner.name)
    return any(names_file(path, data_path) for path in others if Path(os.path.realpath(path)) != own)


def is_named(data_path: Path) -> bool:
    """Whether any model in the same folder names the file."""
    return any(names_file(path, data_path) for path in _models_beside(data_path))


def _models_beside(data_path: Path) -> list[Path]:
    """All but the data files, and other writers' temporary files."""
    files = data_path.parent.iterdir()
    return [path for path in files if path.suffix != ".data" and not path.name.startswith(".onnxc-")]


def names_file(path: Path, data_path: Path) -> bool:
    name = rb"(?:\.[/\\]+)?" + re.escape(os.fsencode(data_path.name))
    mention = re.compile(rb'location(?:\x12.{1,2}?%b|"[^"]*(?:"value"[^"]*)?"%b")' % (name, name), re.DOTALL)
    try:
        if not (path.is_file() and path.stat().st_size):
            return False
        with path.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
            if not formats.begins_as_binary(content[:1]):
                return formats.format_by_name(path) != formats.BINARY and bool(mention.search(content))
            without_weights = wire.splice(content, lambda start, end: end - start >= LAZY_BYTES, lambda _: b"")
            return any(map(mention.search, without_weights))
    except (OSError, wire.WireError):  # whatever it is, it does not load as a model
        return False
