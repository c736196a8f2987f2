"""Learns whether onnxruntime takes some doubtful models. A child process tries them, since one may kill it.

Unlike the sandbox, this does not import the caller's main module again, so it is safe inside any program.
"""

from __future__ import annotations

import atexit
import faulthandler
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from onnx import ModelProto

from onnxc.runtime.execute import Feeds, RunError, Session
from onnxc.schema.packages import require_onnxruntime

_SECONDS = 300
_YES, _NO = b"y", b"n"

_lock = threading.Lock()


class Attempt(NamedTuple):
    """It succeeds if the model runs on one of the `inputs` or, without any, if it loads."""

    model: ModelProto
    inputs: Sequence[Feeds] = ()
    folder: Path | None = None
    runs_all: bool = False
    """Whether to go on after the first run that succeeds."""


def succeeds(attempt: Attempt) -> bool:
    require_onnxruntime("learn whether a faulty node runs all the same")
    return _verdict(attempt) == _YES


def crashes(attempt: Attempt) -> bool:
    return not _verdict(attempt._replace(runs_all=True))


def _verdict(attempt: Attempt) -> bytes:
    """Empty if the child died."""
    with _lock:
        try:
            child = _child(os.getpid())
            assert child.stdin and child.stdout
            pickle.dump(attempt, child.stdin)
            child.stdin.flush()
            if verdict := child.stdout.read(1):
                return verdict
        except OSError:
            pass
        _child.cache_clear()  # it has died, so the next attempt starts another
        return b""


@cache
def _child(parent: int) -> subprocess.Popen[bytes]:
    """One for each process, since a fork must not share the pipes. It ends when its input does."""
    program = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
    command = [sys.executable, "-c", program, *map(str, sys.path)]
    child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    atexit.register(_stop, child)
    return child


def _stop(child: subprocess.Popen[bytes]) -> None:
    with suppress(OSError), child:
        child.kill()


def serve() -> None:
    verdicts = os.dup(1)
    os.dup2(2, 1)  # the runtime may print
    while True:  # until the end of the input raises
        attempt = pickle.load(sys.stdin.buffer)
        faulthandler.dump_traceback_later(_SECONDS, exit=True)
        os.write(verdicts, _YES if _is_taken(attempt) else _NO)
        faulthandler.cancel_dump_traceback_later()


def _is_taken(attempt: Attempt) -> bool:
    try:
        session = Session(attempt.model, attempt.folder, threads=1)
    except RunError:
        return False
    has_run = not attempt.inputs
    for feeds in attempt.inputs:
        with suppress(RunError):
            if attempt.runs_all or not has_run:
                session.run(feeds)
                has_run = True
    return has_run
