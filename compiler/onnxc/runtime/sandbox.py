"""Runs small models in a child process, since onnxruntime kills its process on some inputs."""

from __future__ import annotations

import multiprocessing
import os
import signal
from collections.abc import Callable, Sequence
from functools import cache, partial
from multiprocessing.connection import Connection
from typing import Any, TypeAlias

from onnx import ModelProto

from onnxc.runtime.execute import Feeds, RunError, Session, run_reference
from onnxc.schema.packages import require_onnxruntime

Outcome: TypeAlias = list[Any] | RunError

_HAS_LIMITS = os.name == "posix"
_PROCESSOR_SECONDS = 1.0
"""For one run of a small model. Unlike the time on the clock, it does not depend on the machine's load."""


class Hang(RunError):
    """The run used up its time. The inputs after it are not tried, since they would mostly do so too."""


class Sandbox:
    """The child starts when it is first needed, and again after each crash."""

    def __init__(self) -> None:
        self._child: tuple[multiprocessing.Process, Connection] | None = None

    def run(self, model: ModelProto, inputs: Sequence[Feeds], *, on_reference: bool = False) -> list[Outcome]:
        """The outputs for each set of inputs, or what went wrong with it. All share one session."""
        outcomes: list[Outcome] = []
        while len(outcomes) < len(inputs):
            done, is_fresh = len(outcomes), self._child is None
            process, pipe = self._child = self._child or _start()
            try:
                pipe.send((model.SerializeToString(), inputs[done:], on_reference))
                while len(outcomes) < len(inputs):
                    outcomes.append(pipe.recv())
            except (EOFError, ConnectionError):
                process.join()
                pipe.close()
                self._child = None
                if _HAS_LIMITS and process.exitcode == -signal.SIGPROF:
                    outcomes += [Hang("the runtime hangs")] * (len(inputs) - len(outcomes))
                elif is_fresh and len(outcomes) == done:  # or an earlier run may have corrupted the heap
                    outcomes.append(RunError("the runtime crashes"))
        return outcomes


@cache
def shared_sandbox() -> Sandbox:
    return Sandbox()


def _start() -> tuple[multiprocessing.Process, Connection]:
    require_onnxruntime()
    # A fork server imports the runtimes once, which makes a restart cheap.
    context: Any = multiprocessing.get_context("forkserver" if _HAS_LIMITS else "spawn")
    context.set_forkserver_preload([__name__, "onnxruntime", "onnx.reference", "onnx.reference.ops"])
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(theirs,), daemon=True)
    process.start()
    theirs.close()
    ours.recv()  # so that a child which cannot start is not taken for a crash of the model
    return process, ours


def _serve(pipe: Connection) -> None:
    pipe.send("ready")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # the last words of a crash
    while True:
        data, inputs, on_reference = pipe.recv()
        seconds = _PROCESSOR_SECONDS * (10 if on_reference else 1)
        _restart_timer(seconds)
        model = ModelProto.FromString(data)
        try:
            run = partial(run_reference, model) if on_reference else Session(model, threads=1).run
        except RunError as error:
            for _ in inputs:
                pipe.send(error)
        else:
            for feeds in inputs:
                _restart_timer(seconds)
                pipe.send(_outcome(run, feeds))


def _restart_timer(seconds: float) -> None:
    """Its signal has no handler, so it ends the process even inside native code."""
    if _HAS_LIMITS:
        signal.setitimer(signal.ITIMER_PROF, seconds)


def _outcome(run: Callable[[Feeds], list[Any]], feeds: Feeds) -> Outcome:
    try:
        return run(feeds)
    except RunError as error:
        return error
