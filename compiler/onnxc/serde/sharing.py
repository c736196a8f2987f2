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
    name = rb"(?:\.[/\\]+)?" + re.escape(os.fsencode(data_path.name))
    mention = re.compile(rb'location(?:\x12.{1,2}?%b|"[^"]*(?:"value"[^"]*)?"%b")' % (name, name), re.DOTALL)
    return any(_holds(path, mention) for path in data_path.parent.iterdir() if _is_other(path, owner))


def _is_other(path: Path, owner: Path) -> bool:
    """Not the owner or a link to it, a data file, or another writer's temporary file."""
    if path.name == owner.name or path.suffix == ".data" or path.name.startswith(".onnxc-"):
        return False
    return Path(os.path.realpath(path)) != owner.parent.resolve() / owner.name


def _holds(path: Path, mention: re.Pattern[bytes]) -> bool:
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
