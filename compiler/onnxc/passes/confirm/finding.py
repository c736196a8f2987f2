"""Finds the toolchain that a target or the user's flags name."""

from __future__ import annotations

import re
import shlex
import sys
from contextlib import closing
from dataclasses import dataclass

from onnxc.diagnostics import Diagnostic, OnnxcError, UsageError
from onnxc.ir import DType
from onnxc.pipeline.options import Options
from onnxc.runtime.backends.base import Backend, HangError
from onnxc.runtime.backends.child import Child
from onnxc.runtime.backends.command import Command
from onnxc.runtime.backends.isolated import Isolated
from onnxc.runtime.backends.ort import OnnxRuntime
from onnxc.target.description import Description
from onnxc.target.loader import BUILTIN_FOLDER, installed_onnxruntime

_IMPORT_SECONDS = 300
_ONNXRUNTIME_RUNNER = BUILTIN_FOLDER / "runners" / "run_onnxruntime.py"
_HOW = "give --toolchain-python or --run"


class NotRunError(Exception):
    """Says why the model cannot be run on its toolchain, and how to change that."""


@dataclass(frozen=True)
class Installation:
    backend: Backend
    is_named: bool
    """Whether the user said where it is, and so counts on it."""
    computes_in: DType = DType.f32
    caveat: str = ""

    def __str__(self) -> str:
        return self.backend.name + self.caveat


def find_toolchain(description: Description | None, options: Options) -> Installation:
    """Raises NotRunError if it is not at hand. In this Python, only the target's own release is."""
    computes_in = description.computes_in if description else DType.f32
    if options.run:
        return Installation(Command(options.run, _IMPORT_SECONDS, command_name(options.run)), True, computes_in)
    if description is None:
        raise UsageError(Diagnostic("missing-option", "no toolchain is named", remedy="give --target or --run"))
    if description.runner is None:
        if options.toolchain_python:
            raise UsageError(Diagnostic("no-runner", f"{description.name} has no runner", remedy="give --run"))
        raise NotRunError("its target has no runner; give --run")
    if options.toolchain_python:
        words = [options.toolchain_python, str(description.runner)]
        release = _named_release(words, description)
        caveat = "" if _is_release(release, description) else f" (the target is for {description.release})"
        return Installation(Command(shlex.join(words), _IMPORT_SECONDS, release), True, computes_in, caveat)
    if description.runner == _ONNXRUNTIME_RUNNER.absolute():
        return _installed_onnxruntime(description)
    status, release = _ask_release(words := [sys.executable, str(description.runner)])
    if status:
        raise NotRunError(f"this Python lacks it; {_HOW}")
    if not _is_release(release, description):
        raise NotRunError(f"this Python has {release}; {_HOW}")
    return Installation(Command(shlex.join(words), _IMPORT_SECONDS, release), False, computes_in)


def command_name(command: str) -> str:
    """The program and its script. Further arguments would make long lines, and may be secrets."""
    words = [re.split(r"[/\\]", word.strip("'\""))[-1] for word in command.split()[:2]]
    return f"`{' '.join(words if words[-1].endswith('.py') else words[:1])}`"


def _installed_onnxruntime(description: Description) -> Installation:
    """It needs no runner, and so no copy of the weights."""
    backend = Isolated(OnnxRuntime(optimization="all", for_speed=True))
    try:
        release = backend.name
    except OnnxcError:
        raise NotRunError(f"this Python lacks it; {_HOW}") from None
    if installed_onnxruntime().partition("@")[2] != description.release:
        raise NotRunError(f"this Python has {release}; {_HOW}")
    other = "" if _is_release(release, description) else f" (the target is for {description.release})"
    return Installation(backend, False, description.computes_in, f" with its optimizer on{other}")


def _named_release(words: list[str], description: Description) -> str:
    try:
        status, said = _ask_release(words)
    except OSError as error:
        status, said = 1, error.strerror or ""
    if status:
        remedy = "name the Python of the environment that has the toolchain"
        raise OnnxcError(Diagnostic("no-toolchain", f"{words[0]} cannot run {description.name}: {said}", "", remedy))
    return said


def _ask_release(words: list[str]) -> tuple[int, str]:
    """The runner's exit status, and the release or why there is none."""
    with closing(Child([*words, "--release"])) as child:
        try:
            status = child.wait(_IMPORT_SECONDS)
        except HangError as error:
            return 1, str(error)
        return status, child.said().rpartition("\n")[2]


def _is_release(found: str, description: Description) -> bool:
    """A patch release counts as its minor release."""
    return not description.release or bool(re.search(rf"(?<![\d.]){re.escape(description.release)}(?!\d)", found))
