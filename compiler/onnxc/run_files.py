"""Keeps what a run writes apart from what it reads."""

from __future__ import annotations

import os
from collections.abc import Hashable, Iterable
from importlib.resources import files
from pathlib import Path

from onnxc.diagnostics import Diagnostic, UsageError

_READ = "this run reads the file"
_BUILT_IN = ("onnxc.dialects", "onnxc.patterns")


class RunFiles:
    """Raises UsageError as soon as it knows of both uses of a file, whichever came first."""

    def __init__(self) -> None:
        self.read: list[Path] = []
        """With the folders that were searched."""
        self.written: list[Path] = []
        self._reasons: dict[Hashable, str] = {}
        self._outputs: dict[Hashable, Path] = {}

    def reads(self, paths: Iterable[Path], reason: str = _READ) -> None:
        for path in paths:
            if (key := _identity(path)) in self._outputs:
                raise _clash(reason, self._outputs[key])
            self._reasons.setdefault(key, reason)
            self.read.append(path)

    def spares(self, models: Iterable[Path]) -> None:
        """For the models of a run that writes its report even if it fails before it reads them."""
        for path in models:
            if (key := _identity(path)) in self._outputs:
                raise _clash("this file is named twice", self._outputs[key])

    def reads_weights(self, paths: Iterable[Path]) -> None:
        self.reads(paths, "this file holds the input's weights")

    def writes(self, paths: Iterable[Path]) -> None:
        for path in paths:
            if path.exists() and not path.is_file():
                continue  # a device or a pipe has nothing to lose
            if (key := _identity(path)) in self._outputs:
                raise _clash("this file is named twice", path)
            if key in self._reasons:
                raise _clash(self._reasons[key], path)
            if _is_built_in(path):
                raise _clash("this file is a part of onnxc", path)
            self._outputs[key] = path
            self.written.append(path)

    def compiles(self, sources: Iterable[object], outputs: Iterable[object]) -> None:
        """Only a model may take the place of what it was made from. Each may be a stream, and not a path."""
        self.writes(paths := [output for output in outputs if isinstance(output, Path)])
        replaced = set(map(_identity, paths))
        self.reads(source for source in sources if isinstance(source, Path) and _identity(source) not in replaced)


def _identity(path: Path) -> Hashable:
    """The same for all names of a file, as through links or where case does not matter."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return os.path.realpath(path)
    return status.st_dev, status.st_ino


def _is_built_in(path: Path) -> bool:
    folders = (Path(str(files(package))).resolve() for package in _BUILT_IN)
    return path.exists() and any(map(path.resolve().is_relative_to, folders))


def _clash(message: str, output: Path) -> UsageError:
    return UsageError(Diagnostic("bad-output", message, str(output), "choose another name"))
