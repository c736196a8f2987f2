"""Runs a backend in a child process, since onnxruntime kills its process on some models and inputs."""

from __future__ import annotations

import os
import pickle
import sys
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from onnx import ModelProto

from onnxc.diagnostics import Diagnostic, OnnxcError
from onnxc.runtime.backends.base import Backend, CrashError, Feeds, HangError, RunError, RunResult, Session
from onnxc.runtime.backends.child import Server, limit_processor_time

_sessions: dict[uuid.UUID, Session] = {}
"""In the worker."""


class Worker(Server):
    """Calls functions in another Python. It does not import the main module, so it is safe inside any program."""

    def __init__(self) -> None:
        program = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
        super().__init__([sys.executable, "-c", program, *map(str, sys.path)], pickle.load)

    def call(self, function: Callable[[], Any], seconds: float, *, retries: bool = True) -> Any:
        try:
            answer = self.ask(pickle.dumps(function), seconds, retries=retries)
        except CrashError as error:
            if self.status == 1:  # Python's own failure, which says nothing of a model
                raise OnnxcError(Diagnostic("child-failed", "a child process failed", excerpt=str(error))) from None
            raise
        if isinstance(answer, Exception):
            raise answer
        return answer


def serve() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # the runtime may print
    while True:  # until the end of the input raises
        function = pickle.load(sys.stdin.buffer)
        try:
            answers.write(pickle.dumps(function()))
        except Exception as error:
            answers.write(pickle.dumps(error))
        limit_processor_time(0)
        answers.flush()


@dataclass(frozen=True)
class Isolated(Backend):
    """A crash or a hang of `inner` fails one run, and the next goes on."""

    inner: Backend
    seconds: float = 300
    """Of processor time, for a load or a run. Unlike the clock's, it does not depend on the machine's load."""
    retries: bool = True
    """Whether a crash counts only if it happens in a fresh process too."""

    @property
    def name(self) -> str:
        return self.inner.name

    @property
    def optimizes(self) -> bool:
        return self.inner.optimizes

    def load(self, model: ModelProto, folder: Path | None = None) -> Session:
        session = _Remote(self, model, folder, uuid.uuid4())
        self.call(session.open, retries=self.retries)
        return session

    def run_each(self, model: ModelProto, inputs: Sequence[Feeds], folder: Path | None = None) -> list[RunResult]:
        """All in one request, which is quicker. Only if that ends the worker must each have its own."""
        try:
            return list(self.call(partial(self.inner.run_each, model, inputs, folder), retries=False))
        except (CrashError, HangError):
            return super().run_each(model, inputs, folder)

    def call(self, function: Callable[[], Any], *, retries: bool) -> Any:
        _ = self.name  # so that a missing package is reported without a child
        on_the_clock = 60 + 2 * self.seconds  # for a deadlock, and for Windows
        try:
            return _worker(os.getpid()).call(partial(self._limited, function), on_the_clock, retries=retries)
        except (CrashError, HangError) as error:
            raise type(error)(f"the runtime {'hangs' if isinstance(error, HangError) else 'crashes'}") from None

    def _limited(self, function: Callable[[], Any]) -> Any:
        _ = self.name  # which imports the runtime, before its time counts
        limit_processor_time(self.seconds)
        return function()


@dataclass(frozen=True)
class _Remote(Session):
    """It goes to the worker with each request, so that a new worker can load the model again."""

    backend: Isolated
    model: ModelProto
    folder: Path | None
    key: uuid.UUID

    def run(self, feeds: Feeds) -> list[Any]:
        return list(self.backend.call(partial(self._run, feeds), retries=self.backend.retries))

    def timer(self, feeds: Feeds) -> Callable[[], float]:
        return partial(self.backend.call, partial(self._time, feeds), retries=self.backend.retries)

    def close(self) -> None:
        if _worker(os.getpid()).is_running:
            with suppress(RunError):
                self.backend.call(self._forget, retries=False)

    # The rest runs in the worker.

    def open(self) -> None:
        if self.key not in _sessions:
            _sessions[self.key] = self.backend.inner.load(self.model, self.folder)

    def _run(self, feeds: Feeds) -> list[Any]:
        self.open()
        return _sessions[self.key].run(feeds)

    def _time(self, feeds: Feeds) -> float:
        self.open()
        return _sessions[self.key].timer(feeds)()

    def _forget(self) -> None:
        _sessions.pop(self.key, None)


@cache
def _worker(owner: int) -> Worker:
    """One for each process, since a fork must not share the pipes."""
    return Worker()
