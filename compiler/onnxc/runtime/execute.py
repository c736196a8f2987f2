"""Runs a model as plainly as possible, to learn what it computes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from onnx import ModelProto

from onnxc.diagnostics import Diagnostic, OnnxcError
from onnxc.runtime.ort_values import run_session
from onnxc.runtime.providers import Provider, raise_if_device_fault
from onnxc.schema.packages import require_onnxruntime

Feeds: TypeAlias = Mapping[str, Any]

EXTERNAL_DATA_FOLDER = "session.model_external_initializers_file_folder_path"

_OUT_OF_MEMORY = ("bad_alloc", "bad allocation", "Failed to allocate memory", "Cannot allocate memory")
_UNSUPPORTED = ("NOT_IMPLEMENTED", "Unsupported model IR version", "is under development")


class RunError(Exception):
    """The runtime rejected the model, or failed on the inputs."""


class LoadError(RunError):
    """The runtime rejected the model, before it saw any inputs."""


class UnsupportedError(RunError):
    """The model may be fine, but the runtime lacks something that it needs."""


class OutOfMemoryError(OnnxcError):
    """No RunError, since it says nothing of the model or its inputs, and so nothing may be concluded from it."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        remedy = "free some memory, or make the inputs smaller with --dim or --inputs"
        super().__init__(*diagnostics or [Diagnostic("out-of-memory", "memory ran out as a model ran", remedy=remedy)])


@contextmanager
def runtime_errors(kind: type[RunError] = RunError) -> Iterator[None]:
    try:
        yield
    except OnnxcError:
        raise
    except Exception as error:  # onnxruntime's exception classes share no base
        message = "bad_alloc" if isinstance(error, MemoryError) else " ".join(str(error).split())
        raise_if_device_fault(message)
        unsupported = any(text in message for text in _UNSUPPORTED)
        raise (UnsupportedError if unsupported else kind)(message) from None


@contextmanager
def memory_errors() -> Iterator[None]:
    """For a user's model. A tester's random one may ask for any amount of memory, and then it simply does not run."""
    try:
        yield
    except RunError as error:
        if any(text in str(error) for text in _OUT_OF_MEMORY):
            raise OutOfMemoryError from None
        raise


class Session:
    """A model on onnxruntime, by default on the CPU. `folder` is where its external data is."""

    def __init__(
        self,
        model: ModelProto,
        folder: Path | None = None,
        *,
        threads: int = 0,
        optimize: bool = False,
        provider: Provider | None = None,
    ) -> None:
        onnxruntime = require_onnxruntime()
        options = onnxruntime.SessionOptions()
        if not optimize:
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = threads
        options.log_severity_level = 4
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        if folder is not None:
            options.add_session_config_entry(EXTERNAL_DATA_FOLDER, str(folder))
            # Hold little: no repacked copy of a weight, and the graph's own order, so that a value that is only
            # probed is freed at once.
            options.add_session_config_entry("session.disable_prepacking", "1")
            options.execution_order = onnxruntime.ExecutionOrder.PRIORITY_BASED
            options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        with runtime_errors(LoadError):
            self._session = (provider or Provider()).open(model.SerializeToString(), options)

    def run(self, feeds: Feeds) -> list[Any]:
        with runtime_errors():
            return run_session(self._session, feeds)


def run_onnxruntime(model: ModelProto, feeds: Feeds) -> list[Any]:
    return Session(model, threads=1).run(feeds)


def run_reference(model: ModelProto, feeds: Feeds) -> list[Any]:
    from onnx.reference import ReferenceEvaluator

    try:
        with np.errstate(all="ignore"):
            return list(ReferenceEvaluator(model).run(None, dict(feeds)))
    except Exception as error:  # it fails in every way on what it does not implement
        raise UnsupportedError(f"onnx.reference: {error}") from None
