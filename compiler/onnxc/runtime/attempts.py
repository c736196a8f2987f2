"""Learns whether onnxruntime takes some doubtful models. A child process tries them, since one may kill it.

Unlike the sandbox, this does not import the caller's main module again, so it is safe inside any program.
"""

from __future__ import annotations

import pickle
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from onnx import ModelProto

from onnxc.runtime.execute import Feeds, RunError, Session

_SECONDS = 300
_CHILD = "import pickle, sys; sys.path[:] = pickle.load(sys.stdin.buffer); from {} import serve; serve()"
_YES, _NO = b"taken", b"rejected"


class Attempt(NamedTuple):
    """It succeeds if the model runs on one of the `inputs` or, without any, if it loads."""

    model: ModelProto
    inputs: Sequence[Feeds] = ()
    folder: Path | None = None


def succeed(attempts: Sequence[Attempt]) -> list[bool]:
    verdicts: list[bool] = []
    while pending := list(attempts[len(verdicts) :]):
        request = pickle.dumps(sys.path) + pickle.dumps(pending)
        command = [sys.executable, "-I", "-c", _CHILD.format(__name__)]
        try:
            said = subprocess.run(command, input=request, capture_output=True, timeout=_SECONDS, check=False).stdout
        except (OSError, subprocess.TimeoutExpired):
            return verdicts + [False] * len(pending)
        found = [line == _YES for line in said.splitlines() if line in (_YES, _NO)]
        verdicts += found if len(found) == len(pending) else [*found, False]  # the next one killed it
    return verdicts


def serve() -> None:
    for attempt in pickle.load(sys.stdin.buffer):
        sys.stdout.buffer.write(b"\n" + (_YES if _succeeds(attempt) else _NO) + b"\n")
        sys.stdout.flush()


def _succeeds(attempt: Attempt) -> bool:
    try:
        session = Session(attempt.model, attempt.folder, threads=1)
    except RunError:
        return False
    for feeds in attempt.inputs:
        with suppress(RunError):
            session.run(feeds)
            return True
    return not attempt.inputs
