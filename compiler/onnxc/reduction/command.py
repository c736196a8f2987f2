"""A failure that shows when a user's command runs on the model's file."""

from __future__ import annotations

import mmap
import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from onnxc.diagnostics import Diagnostic, OnnxcError, UsageError
from onnxc.ir import Model
from onnxc.reduction.search import Subject
from onnxc.schema import Registry
from onnxc.serde import read_model, write_model

_SHOWN_BYTES = 600


class Outcome(NamedTuple):
    """`status` is None if the command ran out of time. `tail` is the end of what it printed."""

    status: int | None
    shows_text: bool
    tail: str

    def __str__(self) -> str:
        if self.status is None:
            return "runs out of time"
        return f"is killed by signal {-self.status}" if self.status < 0 else f"exits with {self.status}"


@dataclass(frozen=True)
class Command:
    """`expected` are texts that its standard output or standard error must hold."""

    words: Sequence[str]
    expected: Sequence[str] = ()
    timeout: float | None = None

    def run(self, model: Path) -> Outcome:
        has_place = any("{}" in word for word in self.words)
        words = [word.replace("{}", str(model)) for word in self.words] + [str(model)] * (not has_place)
        with tempfile.TemporaryFile() as log:
            status = self._wait(words, log.fileno())
            log.write(b"\n")  # an empty file cannot be mapped
            log.flush()
            with mmap.mmap(log.fileno(), 0, access=mmap.ACCESS_READ) as printed:
                shows_text = all(printed.find(os.fsencode(text), 0) >= 0 for text in self.expected)
                return Outcome(status, shows_text, printed[-_SHOWN_BYTES:].decode(errors="replace").strip())

    def _wait(self, words: list[str], log: int) -> int | None:
        try:
            process = subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)
        except OSError as error:
            message, remedy = f"cannot run '{words[0]}': {error.strerror}", "give a program and its arguments after --"
            raise UsageError(Diagnostic("bad-command", message, remedy=remedy)) from None
        try:
            return process.wait(self.timeout)
        except subprocess.TimeoutExpired:
            return None
        finally:
            with suppress(ProcessLookupError):  # its children too, which would pile up
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


class FailingFile(Subject):
    """Writes each smaller model to `output` at once. The command gets a copy, which it may overwrite."""

    def __init__(
        self,
        model: Model,
        registry: Registry,
        command: Command,
        output: Path,
        scratch: Path,
        tell: Callable[[str], None],
    ) -> None:
        self._registry, self._command, self._output, self._scratch, self._tell = (
            registry,
            command,
            output,
            scratch,
            tell,
        )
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
        outcome = self._run(candidate)
        if is_alike := outcome.status == self.failure.status and outcome.shows_text:
            self._keep(candidate)
        return is_alike

    def _run(self, model: Model) -> Outcome:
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
