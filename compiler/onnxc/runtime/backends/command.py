"""Runs models through the user's command. docs/targets.md describes the protocol."""

from __future__ import annotations

import json
import os
import shlex
import sys
import zipfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np
from onnx import ModelProto

from onnxc.diagnostics import Diagnostic, OnnxcError, UsageError
from onnxc.janitor import scratch_folder
from onnxc.runtime.backends.base import Backend, CrashError, Feeds, RunError, Session
from onnxc.runtime.backends.child import Child, Server
from onnxc.schema import Registry
from onnxc.serde import lift, write_model
from onnxc.serde.tensor_protos import TensorLifter

_SAID_LENGTH = 300
_EXIT_STATUSES = range(1 << 31)
"""Any other is a signal, or an exception of Windows."""


class Command(Backend):
    """With `{}` in it, the command is run once for each run. Without, it is a server, which runs until `close`."""

    def __init__(self, text: str, seconds: float, release: str = "") -> None:
        try:
            self._words = shlex.split(text.replace("\\", "\\\\") if sys.platform == "win32" else text)
        except ValueError as error:
            raise UsageError(Diagnostic("bad-command", f"cannot read the command: {error}")) from None
        if not self._words:
            raise UsageError(Diagnostic("bad-command", "the command is empty"))
        self._name, self.seconds = release or text, seconds
        self._server = Server(self._words, _line)

    @property
    def name(self) -> str:
        return self._name

    def load(self, model: ModelProto, folder: Path | None = None) -> Session:
        return _Session(self, model, folder)

    def close(self) -> None:
        self._server.close()

    def run_in(self, folder: Path) -> None:
        try:
            if any("{}" in word for word in self._words):
                with closing(Child([word.replace("{}", str(folder)) for word in self._words])) as child:
                    if status := child.wait(self.seconds):
                        kind = RunError if status in _EXIT_STATUSES else CrashError
                        raise kind(f"{child.said()} (exit status {status})")
            elif (answer := self._server.ask(os.fsencode(folder) + b"\n", self.seconds)) != "ok":
                raise RunError(answer)
        except RunError as error:
            raise type(error)(" ".join(str(error).split())[-_SAID_LENGTH:]) from None
        except OSError as error:
            message = f"cannot run {self._words[0]}: {error.strerror}"
            remedy = "name a program; for pipes or variables, use: sh -c '...'"
            raise OnnxcError(Diagnostic("bad-command", message, remedy=remedy)) from None


class _Session(Session):
    def __init__(self, command: Command, model: ModelProto, data_folder: Path | None) -> None:
        self._command, self._scratch = command, scratch_folder()
        self._folder = Path(self._scratch.name)
        (self._folder / "outputs.json").write_text(json.dumps([output.name for output in model.graph.output]))
        if data_folder:
            lifted = lift(model, Registry(), TensorLifter(data_folder))
            lifted.origin = replace(lifted.origin, data_files=[])  # so that it has a data file only if it needs one
            write_model(lifted, self._folder / "model.onnx")
        else:
            (self._folder / "model.onnx").write_bytes(model.SerializeToString())

    def run(self, feeds: Feeds) -> list[Any]:
        (self._folder / "results.npz").unlink(missing_ok=True)
        save_arrays(self._folder / "inputs.npz", feeds)
        self._command.run_in(self._folder)
        try:
            with np.load(self._folder / "results.npz") as results:
                return list(results.values())
        except (OSError, ValueError, TypeError, EOFError, zipfile.BadZipFile):
            raise RunError("it reported success, but wrote no readable results.npz") from None

    def close(self) -> None:
        self._scratch.cleanup()


def save_arrays(path: Path, arrays: Feeds) -> None:
    """As np.savez does, which takes no array named "file"."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, data)


def _line(stream: IO[bytes]) -> str:
    if not (line := stream.readline()).endswith(b"\n"):
        raise EOFError
    return line.decode(errors="replace").strip()
