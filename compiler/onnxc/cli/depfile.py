"""Dependency files in Make's format, which ninja reads too."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path

from onnxc.diagnostics import Diagnostic, OnnxcError

_UNSAYABLE = re.compile(r"[\n\r\t;=|]|[\\)]$")  # a closing bracket at the end means an archive's member


def format_depfile(target: Path, inputs: Iterable[Path]) -> bytes:
    """Each input gets an empty rule too, so that deleting one does not stop make."""
    names = [name for name in dict.fromkeys(map(_escaped, inputs)) if name != _escaped(target)]
    lines = [" \\\n  ".join([f"{_as_target(_escaped(target))}:", *names]), *(f"{_as_target(n)}:" for n in names)]
    return os.fsencode("\n".join(lines) + "\n")


def _escaped(path: Path) -> str:
    if path.is_absolute() and path.is_relative_to(Path.cwd()):
        path = path.relative_to(Path.cwd())
    name = path.as_posix()
    if _UNSAYABLE.search(name):
        message = "make cannot express this file's name, so no depfile can list it"
        raise OnnxcError(Diagnostic("bad-depfile-name", message, name, "rename the file"))
    return re.sub(r"(\\*)([ #:*?\[])", r"\1\1\\\2", name).replace("$", "$$")


def _as_target(name: str) -> str:
    return name.replace("%", "\\%")
