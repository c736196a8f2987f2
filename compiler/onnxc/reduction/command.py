"""A failure that shows when a user's command runs on the model's file."""

from __future__ import annotations

import math
import mmap
import os
import shutil
import tempfile
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from onnxc.diagnostics import Diagnostic, OnnxcError, UsageError
from onnxc.ir import Model
from onnxc.reduction.search import Subject
from onnxc.runtime.backends.base import HangError
from onnxc.runtime.backends.child import Child
from onnxc.schema import Registry
from onnxc.serde import read_model, write_model


class Ending(NamedTuple):
    """`status` is None if the command ran out of time. `tail` is the end of what it printed."""

    status: int | None
    shows_text: bool
    tail: str

    def __str__(self) -> str:
        if self.status is None:
            return "runs out of time"
        return f"is killed by signal {-self.status}" if self.status < 0 else f"exits with {self.status}"


@dataclass(frozen=True)
class Checker:
    """`expected` are texts that its standard output or standard error must hold."""

    words: Sequence[str]
    expected: Sequence[str] = ()
    timeout: float = math.inf

    def run(self, model: Path) -> Ending:
        has_place = any("{}" in word for word in self.words)
        words = [word.replace("{}", str(model)) for word in self.words] + [str(model)] * (not has_place)
        try:
            child = Child(words)
        except OSError as error:
            message, remedy = f"cannot run '{words[0]}': {error.strerror}", "give a program and its arguments after --"
            raise UsageError(Diagnostic("bad-command", message, remedy=remedy)) from None
        with closing(child):
            try:
                status = child.wait(self.timeout)
            except HangError:
                status = None
            child.log.write(b"\n")  # an empty file cannot be mapped
            with mmap.mmap(child.log.fileno(), 0, access=mmap.ACCESS_READ) as printed:
                shows_text = all(printed.find(os.fsencode(text), 0) >= 0 for text in self.expected)
            return Ending(status, shows_text, child.said())


class FailingFile(Subject):
    """Writes each smaller model to `output` at once. The command gets a copy, which it may overwrite."""

    def __init__(
        self,
        model: Model,
        registry: Registry,
        command: Checker,
        output: Path,
        scratch: Path,
        tell: Callable[[str], None],
    ) -> None:
        self._registry, self._command, self._tell = registry, command, tell
        self._output, self._scratch = output, scratch
        self._file_name = model.origin.path.name if model.origin.path else "model.onnx"
        self._best = scratch / "0" / self._file_name
        self.runs = self.nodes = 0
        self.failure = self._run(model)
        if self.failure.status == 0 or not self.failure.shows_text:
            lacking = "" if self.failure.status == 0 else ", but does not print the expected text"
            message = f"on the model as it is, the command {self.failure}{lacking}"
            remedy = "give a command that fails on this model"
            raise OnnxcError(Diagnostic("no-failure", message, remedy=remedy, excerpt=self.failure.tail))
        self._keep(model)

    def load(self) -> Model:
        return read_model(self._best, self._registry)

    def offer(self, candidate: Model, step: str) -> bool:
        self._tell(f"{self.nodes} nodes after {self.runs} runs: {step}")
        ending = self._run(candidate)
        if is_alike := ending.status == self.failure.status and ending.shows_text:
            self._keep(candidate)
        return is_alike

    def _run(self, model: Model) -> Ending:
        self.runs += 1
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            write_model(model, path := Path(folder, self._file_name))
            return self._command.run(path)

    def _keep(self, model: Model) -> None:
        former, self._best = self._best, self._scratch / str(self.runs) / self._file_name
        self._best.parent.mkdir()
        write_model(model, self._best)
        write_model(model, self._output)
        self.nodes = sum(1 for _ in model.walk())
        shutil.rmtree(former.parent, ignore_errors=True)
