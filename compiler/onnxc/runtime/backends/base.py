"""What every backend offers, and the ways in which a run goes wrong."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from timeit import timeit
from typing import Any, TypeAlias

from onnx import ModelProto

from onnxc.diagnostics import Diagnostic, OnnxcError

_OUT_OF_MEMORY = ("bad_alloc", "bad allocation", "Failed to allocate memory", "Cannot allocate memory")


class RunError(Exception):
    """The backend rejected the model, or failed on the inputs."""


class LoadError(RunError):
    """The backend rejected the model, before it saw any inputs."""


class UnsupportedError(RunError):
    """The model may be fine, but the backend lacks something that it needs."""


class CrashError(RunError):
    """The process that ran the model died."""


class HangError(RunError):
    """The run used up its time."""


class OutOfMemoryError(OnnxcError):
    """No RunError, since it says nothing of the model or its inputs, and so nothing may be concluded from it."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        remedy = "free some memory, or make the inputs smaller with --dim or --inputs"
        super().__init__(*diagnostics or [Diagnostic("out-of-memory", "memory ran out as a model ran", remedy=remedy)])


Feeds: TypeAlias = Mapping[str, Any]
RunResult: TypeAlias = list[Any] | RunError


class Session(ABC):
    """A loaded model."""

    @abstractmethod
    def run(self, feeds: Feeds) -> list[Any]:
        """The outputs, in the graph's order."""

    def timer(self, feeds: Feeds) -> Callable[[], float]:
        """Each call runs the model once, and gives the seconds that it took."""
        return partial(timeit, partial(self.run, feeds), number=1)

    def close(self) -> None:  # noqa: B027 (most sessions hold only memory)
        """Free what it holds outside this process."""


class Backend(ABC):
    @property
    @abstractmethod
    def name(self) -> str:
        """With the release, such as "onnxruntime 1.21.0"."""

    @property
    def optimizes(self) -> bool:
        """Whether it may fuse nodes, and so round in other places than the model says."""
        return True

    @abstractmethod
    def load(self, model: ModelProto, folder: Path | None = None) -> Session:
        """`folder` is where its external data is. A `Snapshot` puts a model of any size in this form."""

    def run(self, model: ModelProto, feeds: Feeds) -> list[Any]:
        with closing(self.load(model)) as session:
            return session.run(feeds)

    def run_each(self, model: ModelProto, inputs: Sequence[Feeds], folder: Path | None = None) -> list[RunResult]:
        """In one session. The inputs after a hang are not tried, since they would mostly hang too."""
        results: list[RunResult] = []
        try:
            with closing(self.load(model, folder)) as session:
                for feeds in inputs:
                    try:
                        results.append(session.run(feeds))
                    except HangError:
                        raise
                    except RunError as error:
                        results.append(error)
        except RunError as error:
            results += [error] * (len(inputs) - len(results))
        return results


@contextmanager
def memory_errors() -> Iterator[None]:
    """For a user's model. A tester's random one may ask for any amount of memory, and then it simply does not run."""
    try:
        yield
    except RunError as error:
        if any(text in str(error) for text in _OUT_OF_MEMORY):
            raise OutOfMemoryError from None
        raise
