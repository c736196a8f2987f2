"""The installed onnxruntime, in this process."""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from onnx import ModelProto

from onnxc.diagnostics import OnnxcError
from onnxc.interrupts import native_call
from onnxc.ir import Array, DType
from onnxc.runtime.backends.base import Backend, Feeds, LoadError, RunError, Session, UnsupportedError
from onnxc.runtime.backends.providers import PROVIDERS, not_started, raise_if_device_fault
from onnxc.schema.packages import require_onnxruntime

CUDA_GRAPH = "enable_cuda_graph"

_LEVELS = {"none": "ORT_DISABLE_ALL", "basic": "ORT_ENABLE_BASIC", "all": "ORT_ENABLE_ALL"}
_UNSUPPORTED = ("NOT_IMPLEMENTED", "Unsupported model IR version", "is under development")
_BFLOAT16 = "tensor(bfloat16)"


@dataclass(frozen=True)
class OnnxRuntime(Backend):
    """By default it runs a model as plainly as possible, to learn what it computes."""

    provider: str = "cpu"
    options: Mapping[str, str] = field(default_factory=dict)
    """The provider's."""
    optimization: str = "none"
    threads: int = 0
    for_speed: bool = False
    """Whether to spend memory and idle cores as a user's session does."""
    packs_weights: bool = False
    """Whether to repack them even so. Some quantized kernels compute in float otherwise."""

    @property
    def name(self) -> str:
        return f"onnxruntime {require_onnxruntime().__version__}"

    @property
    def optimizes(self) -> bool:
        return self.optimization != "none"

    @property
    def device_id(self) -> int:
        return int(self.options.get("device_id", 0))

    def load(self, model: ModelProto | Path, folder: Path | None = None, profile: Path | None = None) -> OrtSession:
        """The session is sure to be on the provider. `profile` is how the name of its profile's file starts."""
        onnxruntime = require_onnxruntime()
        settings = onnxruntime.SessionOptions()
        settings.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, _LEVELS[self.optimization])
        settings.intra_op_num_threads = self.threads
        settings.log_severity_level = 4
        configure = settings.add_session_config_entry
        if self.for_speed:
            configure("session.force_spinning_stop", "1")  # or idle threads take the cores of the next model's run
        else:
            configure("session.intra_op.allow_spinning", "0")
        if folder:
            configure("session.model_external_initializers_file_folder_path", str(folder))
        if folder and not self.for_speed:
            # Hold little: no repacked copy of a weight, and the graph's own order, so that a value that is only
            # probed is freed at once.
            configure("session.disable_prepacking", str(int(not self.packs_weights)))
            settings.execution_order = onnxruntime.ExecutionOrder.PRIORITY_BASED
            settings.enable_cpu_mem_arena = settings.enable_mem_pattern = False
        if profile:
            settings.enable_profiling, settings.profile_file_prefix = True, str(profile)
        providers = [(PROVIDERS[self.provider], dict(self.options))]
        with runtime_errors(LoadError):
            if self.provider == "cuda":
                with redirect_stdout(sys.stderr):  # it prints each library that it does not find
                    onnxruntime.preload_dlls()  # finds the CUDA and cuDNN that pip installed
            source = str(model) if isinstance(model, Path) else model.SerializeToString()
            # With its fallback, onnxruntime would retry on CPU after any failure.
            native = onnxruntime.InferenceSession(source, settings, providers, enable_fallback=False)
        if PROVIDERS[self.provider] not in native.get_providers():
            raise not_started(self.provider)
        return OrtSession(self, native)


class OrtSession(Session):
    def __init__(self, backend: OnnxRuntime, native: Any) -> None:
        self.backend, self.native = backend, native
        self.outputs = [output.name for output in native.get_outputs()]
        types = {entry.type for entry in (*native.get_inputs(), *native.get_outputs())}
        self._has_bfloat16 = _BFLOAT16 in types  # which onnxruntime's NumPy bridge lacks
        is_numeric = all(type_.startswith("tensor(") and type_ != "tensor(string)" for type_ in types)
        self.binds = is_numeric and (backend.provider == "cuda" or self._has_bfloat16)
        """Whether a timer keeps inputs and outputs on the device, so that copies to and from it do not count."""

    @property
    def uses_tf32(self) -> bool | None:
        """None on the CPU."""
        options = self.native.get_provider_options().get(PROVIDERS["cuda"])
        return None if options is None else options.get("use_tf32") != "0"

    def run(self, feeds: Feeds) -> list[Any]:
        with runtime_errors():
            if not self._has_bfloat16:
                return list(self.native.run(None, dict(feeds)))
            arrays = {name: np.array(data, order="C") for name, data in feeds.items()}  # values only borrow memory
            values = {name: _to_value(array) for name, array in arrays.items()}
            return [_to_array(value) for value in self.native.run_with_ort_values(None, values)]

    def timer(self, feeds: Feeds) -> Callable[[], float]:
        with runtime_errors():
            return _Timer(self, feeds)


class _Timer:
    """Times one run, until the device has finished."""

    def __init__(self, session: OrtSession, feeds: Feeds) -> None:
        self._session, self._device = session, (session.backend.provider, session.backend.device_id)
        self._feeds = {name: np.array(v, order="C") if isinstance(v, np.ndarray) else v for name, v in feeds.items()}
        self._captures, self._has_run = session.backend.options.get(CUDA_GRAPH) == "1", False
        if session.binds:
            self._binding = session.native.io_binding()
            for name, array in self._feeds.items():
                self._binding.bind_ortvalue_input(name, _to_value(array, *self._device))
        elif self._captures:
            raise LoadError("a CUDA graph needs numeric tensors as its inputs and outputs")

    def __call__(self) -> float:
        native, outputs = self._session.native, self._session.outputs
        with runtime_errors():
            if not self._session.binds:
                start = perf_counter()
                native.run(outputs, self._feeds)
                return perf_counter() - start
            # The last run's buffers may be of another shape. But a CUDA graph writes to the same ones for good.
            if not (self._captures and self._has_run):
                self._binding.clear_binding_outputs()
                for name in outputs:
                    self._binding.bind_output(name, *self._device)
            self._has_run = True
            self._binding.synchronize_inputs()
            start = perf_counter()
            native.run_with_iobinding(self._binding)
            self._binding.synchronize_outputs()
            return perf_counter() - start


@contextmanager
def runtime_errors(kind: type[RunError] = RunError) -> Iterator[None]:
    """Goes round each call into onnxruntime."""
    try:
        with native_call():
            yield
    except (OnnxcError, RunError):
        raise
    except Exception as error:  # onnxruntime's exception classes share no base
        message = "bad_alloc" if isinstance(error, MemoryError) else " ".join(str(error).split())
        raise_if_device_fault(message)
        unsupported = any(text in message for text in _UNSUPPORTED)
        raise (UnsupportedError if unsupported else kind)(message) from None


def _to_value(array: Array, device: str = "cpu", device_id: int = 0) -> Any:
    """A bfloat16 array stays on the host; binding it copies it to the device, once."""
    from onnxruntime import OrtValue

    if array.dtype == DType.bf16.numpy:
        return OrtValue.ortvalue_from_numpy_with_onnx_type(array.view(np.uint16), int(DType.bf16))
    return OrtValue.ortvalue_from_numpy(array, device, device_id)


def _to_array(value: Any) -> Any:
    if value.data_type() != _BFLOAT16:
        return value.numpy()
    data = ctypes.string_at(value.data_ptr(), value.tensor_size_in_bytes())
    return np.frombuffer(data, DType.bf16.numpy).reshape(value.shape())
