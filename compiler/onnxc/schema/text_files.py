"""Reads the text files that users write, however their editor saved them."""

from __future__ import annotations

import codecs
from collections.abc import Iterator
from importlib.resources.abc import Traversable

from onnxc.ir import Diagnostic, OnnxcError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def encoding_of(data: bytes) -> str:
    return next((name for mark, name in _MARKS if data.startswith(mark)), "utf-8-sig")


def decode_text(data: bytes, path: str) -> str:
    try:
        text = data.decode(encoding_of(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        problem = Diagnostic("bad-encoding", "the file is not UTF-8 text", f"{path}:{line}", "save it as UTF-8")
        raise OnnxcError(problem) from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(file: Traversable) -> str:
    try:
        return decode_text(file.read_bytes(), str(file))
    except OSError as error:
        raise unreadable(str(file), error) from None


def unreadable(path: str, error: OSError) -> OnnxcError:
    message = f"cannot read the file: {error.strerror or error}"
    return OnnxcError(Diagnostic("unreadable-file", message, path, "check the path and its permissions"))


def files_under(place: Traversable, suffix: str) -> Iterator[Traversable]:
    """The file itself, or a folder's files with that suffix, at any depth and in order of name."""
    if not place.is_dir():
        yield place
        return
    for entry in sorted(place.iterdir(), key=lambda entry: entry.name):
        if not entry.name.startswith(".") and (entry.is_dir() or entry.name.endswith(suffix)):
            yield from files_under(entry, suffix)
