"""Runs small models in a child process, since onnxruntime kills its process on some inputs."""

from __future__ import annotations

import multiprocessing
import os
from collections.abc import Callable, Sequence
from functools import cache, partial
from multiprocessing.connection import Connection
from typing import Any, TypeAlias

from onnx import ModelProto

from onnxc.runtime.execute import Feeds, RunError, Session, run_reference

Outcome: TypeAlias = list[Any] | RunError

_TIMEOUT_SECONDS = 120


class Sandbox:
    """The child starts when it is first needed, and again after each crash."""

    def __init__(self) -> None:
        self._child: tuple[multiprocessing.Process, Connection] | None = None

    def run(self, model: ModelProto, inputs: Sequence[Feeds], *, on_reference: bool = False) -> list[Outcome]:
        """The outputs for each set of inputs, or what went wrong with it. All share one session."""
        if not inputs:
            return []
        is_fresh = self._child is None
        process, pipe = self._child = self._child or _start()
        try:
            pipe.send((model.SerializeToString(), inputs, on_reference))
            if pipe.poll(_TIMEOUT_SECONDS):
                outcomes: list[Outcome] = pipe.recv()
                return outcomes
            failure = "the runtime hangs"
        except (EOFError, ConnectionError):
            failure = "the runtime crashes"
        process.kill()
        process.join()
        pipe.close()
        self._child = None
        # Only a fresh child shows which inputs are to blame: an earlier run may have corrupted the heap.
        if is_fresh and len(inputs) == 1:
            return [RunError(failure)]
        return [self.run(model, [feeds], on_reference=on_reference)[0] for feeds in inputs]


@cache
def shared_sandbox() -> Sandbox:
    return Sandbox()


def _start() -> tuple[multiprocessing.Process, Connection]:
    # A fork server imports the runtimes once, which makes a restart cheap.
    context: Any = multiprocessing.get_context("spawn" if os.name == "nt" else "forkserver")
    context.set_forkserver_preload([__name__, "onnxruntime"])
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
        model = ModelProto.FromString(data)
        try:
            run = partial(run_reference, model) if on_reference else Session(model, threads=1).run
        except RunError as error:
            pipe.send([error] * len(inputs))
        else:
            pipe.send([_outcome(run, feeds) for feeds in inputs])


def _outcome(run: Callable[[Feeds], list[Any]], feeds: Feeds) -> Outcome:
    try:
        return run(feeds)
    except RunError as error:
        return error
