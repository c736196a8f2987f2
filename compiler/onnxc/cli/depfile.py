"""Dependency files that both make and ninja read.

ninja undoes only the escapes of a space, `#`, `:` and `$`. So others are written only where make cannot do without.
"""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterable
from pathlib import Path

from onnxc.diagnostics import Diagnostic, OnnxcError

_UNSAYABLE = re.compile(r"[\n\r\t;=|]|[\\)]$")  # a closing bracket at the end means an archive's member


def format_depfile(target: Path, inputs: Iterable[Path]) -> bytes:
    """Each input gets an empty rule too, so that deleting one does not stop make."""
    names = [name for name in dict.fromkeys(map(_escaped, inputs)) if name != _escaped(target)]
    lines = [" \\\n  ".join([_empty_rule(_escaped(target)), *names]), *map(_empty_rule, names)]
    return os.fsencode("\n".join(lines) + "\n")


def _escaped(path: Path) -> str:
    if path.is_absolute() and path.is_relative_to(Path.cwd()):
        path = path.relative_to(Path.cwd())
    name = path.as_posix()
    if _UNSAYABLE.search(name):
        message = "make cannot express this file's name, so no depfile can list it"
        raise OnnxcError(Diagnostic("bad-depfile-name", message, name, "rename the file"))
    is_wildcard = any(found != name for found in glob.iglob(name))  # noqa: PTH207 (make would take those instead)
    special = r" #:*?\[" if is_wildcard else " #:"
    return re.sub(rf"(\\*)([{special}])", r"\1\1\\\2", name).replace("$", "$$")


def _empty_rule(name: str) -> str:
    """No spelling of `%` in a target suits both tools. make sets MAKELEVEL, and reads `&:` as a mark of its own."""
    escaped = name.replace("%", "\\%") if "MAKELEVEL" in os.environ else name
    return f"{escaped} :" if name.endswith("&") else f"{escaped}:"
