"""Runs models through the user's command. docs/targets.md describes the protocol."""

from __future__ import annotations

import json
import os
import select
import shlex
import signal
import subprocess
import tempfile
import time
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import IO, Self

import numpy as np

from onnxc.diagnostics import Diagnostic, OnnxcError, UsageError
from onnxc.ir import Array
from onnxc.probe.case import Case
from onnxc.serde.scratch import scratch_prefix

PLACEHOLDER = "{}"
_SAID_LENGTH = 300
_START_SECONDS = 60
"""Added to the time limit of a server's first model, since a toolchain may take that long to import."""


class Failed(Exception):
    """The toolchain rejected the model, crashed or hung."""


class Command:
    """With `{}` in it, the command is run once for each model. Without, it is a server that is kept running.

    No shell is involved. The command gets a process group of its own, so that its children end with it.
    """

    def __init__(self, text: str, seconds: float) -> None:
        try:
            self._words = shlex.split(text)
        except ValueError as error:
            raise UsageError(Diagnostic("bad-command", f"cannot read the command: {error}")) from None
        if not self._words:
            raise UsageError(Diagnostic("bad-command", "the command is empty"))
        self._seconds = seconds
        self._process: subprocess.Popen[bytes] | None = None
        self._log: IO[bytes] = tempfile.TemporaryFile("a+b")  # noqa: SIM115 (closed on exit)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop()
        self._log.close()

    def run(self, case: Case) -> list[Array]:
        with tempfile.TemporaryDirectory(prefix=scratch_prefix()) as name:
            folder = Path(name)
            (folder / "model.onnx").write_bytes(case.model.SerializeToString())
            (folder / "outputs.json").write_text(json.dumps([output.name for output in case.model.graph.output]))
            np.savez(folder / "inputs.npz", **case.feeds)  # type: ignore[arg-type]
            self._log.truncate(0)
            if any(PLACEHOLDER in word for word in self._words):
                self._run_once(folder)
            else:
                self._ask_server(folder)
            try:
                with np.load(folder / "results.npz") as results:
                    return list(results.values())
            except (OSError, ValueError, TypeError, EOFError, zipfile.BadZipFile):
                raise Failed("it reported success, but wrote no readable results.npz") from None

    def _run_once(self, folder: Path) -> None:
        words = [word.replace(PLACEHOLDER, str(folder)) for word in self._words]
        try:
            if status := self._start(words, subprocess.DEVNULL, self._log).wait(self._seconds):
                raise Failed(f"{self._said()} (exit status {status})")
        except subprocess.TimeoutExpired:
            raise Failed(f"it did not finish in {self._seconds:g} seconds") from None
        finally:
            self._stop()

    def _ask_server(self, folder: Path) -> None:
        """A server that dies may have been damaged by an earlier model, so a fresh one gets a second chance."""
        was_running = self._process is not None
        answer = self._answer(folder)
        if answer is None and was_running:
            answer = self._answer(folder)
        if answer != "ok":
            raise Failed(f"{self._said()} (it ended without an answer)" if answer is None else answer[-_SAID_LENGTH:])

    def _answer(self, folder: Path) -> str | None:
        """None if the server has died."""
        deadline = time.monotonic() + self._seconds + (0 if self._process else _START_SECONDS)
        server = self._process or self._start(self._words, subprocess.PIPE, subprocess.PIPE)
        assert server.stdin and server.stdout
        with suppress(BrokenPipeError):  # reading shows it too
            server.stdin.write(os.fsencode(folder) + b"\n")
        line = b""
        while not line.endswith(b"\n"):
            left = deadline - time.monotonic()
            if left <= 0 or not select.select([server.stdout], [], [], left)[0]:
                self._stop()
                raise Failed(f"it did not answer in {self._seconds:g} seconds")
            if not (more := server.stdout.read(4096)):
                self._stop()
                return None
            line += more
        return line.decode(errors="replace").strip()

    def _start(self, words: list[str], stdin: int, stdout: int | IO[bytes]) -> subprocess.Popen[bytes]:
        try:
            self._process = subprocess.Popen(words, 0, stdin=stdin, stdout=stdout, stderr=self._log, process_group=0)
        except OSError as error:
            remedy = "name a program; for pipes or variables, use: sh -c '...'"
            raise OnnxcError(
                Diagnostic("bad-command", f"cannot run {words[0]}: {error.strerror}", "", remedy)
            ) from None
        return self._process

    def _stop(self) -> None:
        if self._process is not None:
            with self._process, suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process = None

    def _said(self) -> str:
        self._log.seek(0)
        return " ".join(self._log.read().decode(errors="replace").split())[-_SAID_LENGTH:]
