"""The one way to run a child process. No shell is involved, and the child's own children end with it."""

from __future__ import annotations

import math
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import IO, Any, TypeAlias

from onnxc import interrupts, janitor
from onnxc.runtime.backends.base import CrashError, HangError

Reader: TypeAlias = Callable[[IO[bytes]], Any]
"""Reads one answer. It raises an exception at the end of the stream."""

_SAID_BYTES = 600
_START_SECONDS = 60
"""Added to the time limit of a server's first request, since a toolchain may take that long to import."""
_ENDED = object()


class Child:
    """With `read`, it takes requests on its standard input and answers on its standard output.

    All else that it prints goes to `log`. A thread waits for it, since Windows cannot wait on a pipe for a set time.
    """

    def __init__(self, words: Sequence[str], read: Reader | None = None) -> None:
        self.log = tempfile.TemporaryFile("a+b", 0, prefix=janitor.scratch_prefix())  # noqa: SIM115
        stdin, stdout = (subprocess.PIPE, subprocess.PIPE) if read else (subprocess.DEVNULL, self.log.fileno())
        try:
            with interrupts.deferred():  # or the janitor may never hear of it
                self._process = janitor.start(words, stdin=stdin, stdout=stdout, stderr=self.log)
        except OSError:
            self.log.close()
            raise
        self._answers: queue.SimpleQueue[Any] = queue.SimpleQueue()
        threading.Thread(target=self._listen, args=(read,), daemon=True).start()

    def ask(self, request: bytes, seconds: float) -> Any:
        """Raises CrashError if it ends without an answer."""
        assert self._process.stdin
        answer = None
        while not self._answers.empty():  # or one stray line would put every later answer out of step
            answer = self._answers.get()
        if answer is not _ENDED:
            with suppress(OSError):  # if it has died, reading shows that too
                self._process.stdin.write(request)
                self._process.stdin.flush()
            answer = self._next(seconds, "answer")
        if answer is _ENDED:
            raise CrashError(f"{self.said()} (it ended without an answer)")
        self.log.truncate(self.log.seek(0))
        return answer

    def wait(self, seconds: float = math.inf) -> int:
        """Its exit status, or the negated number of the signal that killed it."""
        self._next(seconds, "finish")
        return self._process.wait()

    def said(self) -> str:
        """The end of the log."""
        self.log.seek(max(self.log.seek(0, 2) - _SAID_BYTES, 0))
        return self.log.read().decode(errors="replace").strip()

    def close(self) -> int:
        """Ends it, and gives its status."""
        janitor.stop(self._process)
        self.log.close()
        return self._process.returncode

    def _listen(self, read: Reader | None) -> None:
        if read and self._process.stdout:
            with suppress(Exception), self._process.stdout as stream:
                while True:
                    self._answers.put(read(stream))
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(1 if read else None)
        self._answers.put(_ENDED)

    def _next(self, seconds: float, verb: str) -> Any:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            with suppress(queue.Empty):
                return self._answers.get(timeout=min(left, 0.2))  # on Windows, Ctrl-C does not end a wait
        raise HangError(f"it did not {verb} in {seconds:g} seconds")


class Server:
    """A child that answers requests. It starts when it is first asked, and again after a crash or a hang."""

    def __init__(self, words: Sequence[str], read: Reader) -> None:
        self._words, self._read = words, read
        self._lock = threading.RLock()
        self._child: Child | None = None
        self.status: int | None = None
        """How the last child ended."""

    @property
    def is_running(self) -> bool:
        return self._child is not None

    def ask(self, request: bytes, seconds: float, *, retries: bool = True) -> Any:
        """An earlier request may have damaged a child that dies, so with `retries` a fresh one gets a chance."""
        with self._lock:
            was_running, self._child = self.is_running, self._child or Child(self._words, self._read)
            try:
                return self._child.ask(request, seconds + (0 if was_running else _START_SECONDS))
            except BaseException as error:  # after an interrupt too, or its answer would be taken for the next one
                self.close()
                if sys.platform != "win32" and self.status == -signal.SIGPROF:
                    raise HangError("it used up its processor time") from None
                if not (isinstance(error, CrashError) and was_running and retries):
                    raise
            return self.ask(request, seconds)

    def close(self) -> None:
        if self._child:
            self.status, self._child = self._child.close(), None


def limit_processor_time(seconds: float) -> None:
    """For a server to call; 0 lifts the limit. The signal has no handler, so it acts even inside native code."""
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_PROF, seconds)
