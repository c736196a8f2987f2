"""One model on one provider, ready to be timed."""

from __future__ import annotations

import json
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from onnxc.runtime.execute import EXTERNAL_DATA_FOLDER, Feeds, LoadError, runtime_errors
from onnxc.runtime.ort_values import has_bfloat16, run_session, to_value
from onnxc.runtime.providers import PROVIDERS, Provider
from onnxc.serde.scratch import scratch_prefix

OPTIMIZATION_LEVELS = {"none": "ORT_DISABLE_ALL", "basic": "ORT_ENABLE_BASIC", "all": "ORT_ENABLE_ALL"}
CUDA_GRAPH = "enable_cuda_graph"


@dataclass(frozen=True)
class Setup:
    """All that a process needs to load and run the model."""

    source: str | bytes
    """A path, or a serialized model whose external data is under `data_folder`."""
    data_folder: str | None
    feeds: Feeds
    provider: Provider
    threads: int
    optimization: str

    @property
    def captures(self) -> bool:
        return self.provider.options.get(CUDA_GRAPH) == "1"

    @property
    def device(self) -> tuple[str, int]:
        """Where bound inputs and outputs live."""
        return self.provider.name, self.provider.device_id


@dataclass(frozen=True)
class Trace:
    """What one run does, after the session's own fusions."""

    outputs: dict[str, Any]
    nodes: int
    copies: int
    """Between the host and the device. Those of the inputs and outputs do not count."""
    ops_on_cpu: dict[str, int]
    """The nodes that a device left to the CPU, by op type."""


class Subject:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._feeds = {k: np.array(v, order="C") if isinstance(v, np.ndarray) else v for k, v in setup.feeds.items()}
        start = time.perf_counter()
        self._session = _open(setup, _settings(setup))
        self.load_seconds = time.perf_counter() - start
        self._names = [output.name for output in self._session.get_outputs()]
        wants_binding = setup.provider.name == "cuda" or has_bfloat16(self._session)
        self._binding = self._bind() if wants_binding and self._can_bind() else None
        if setup.captures and self._binding is None:
            raise LoadError("a CUDA graph needs numeric tensors as its inputs and outputs")
        self._has_run = False

    @property
    def is_bound(self) -> bool:
        """Whether inputs and outputs stay on the device, so that copies to and from it are not timed."""
        return self._binding is not None

    @property
    def uses_tf32(self) -> bool | None:
        """None on the CPU."""
        options = self._session.get_provider_options().get(PROVIDERS["cuda"])
        return None if options is None else options.get("use_tf32") != "0"

    def seconds(self) -> float:
        """The time of one run, until the device has finished."""
        with runtime_errors():
            if self._binding is None:
                start = time.perf_counter()
                self._session.run(self._names, self._feeds)
                return time.perf_counter() - start
            # The last run's buffers may be of another shape. But a CUDA graph writes to the same ones for good.
            if not (self._setup.captures and self._has_run):
                self._binding.clear_binding_outputs()
                for name in self._names:
                    self._binding.bind_output(name, *self._setup.device)
            self._has_run = True
            self._binding.synchronize_inputs()
            start = time.perf_counter()
            self._session.run_with_iobinding(self._binding)
            self._binding.synchronize_outputs()
            return time.perf_counter() - start

    def _can_bind(self) -> bool:
        """Strings, sequences and maps live on the host."""
        types = [entry.type for entry in (*self._session.get_inputs(), *self._session.get_outputs())]
        return all(type_.startswith("tensor(") and type_ != "tensor(string)" for type_ in types)

    def _bind(self) -> Any:
        with runtime_errors():
            binding = self._session.io_binding()
            for name, array in self._feeds.items():
                binding.bind_ortvalue_input(name, to_value(array, *self._setup.device))
            return binding


def trace(setup: Setup) -> Trace:
    """In a session of its own, since profiling takes time, and a CUDA graph hides its nodes."""
    options = {key: value for key, value in setup.provider.options.items() if key != CUDA_GRAPH}
    settings = _settings(setup)
    with tempfile.TemporaryDirectory(prefix=scratch_prefix()) as folder:
        settings.enable_profiling, settings.profile_file_prefix = True, str(Path(folder, "profile"))
        session = _open(replace(setup, provider=Provider(setup.provider.name, options)), settings)
        with runtime_errors():
            results = run_session(session, setup.feeds)
        events = json.loads(Path(session.end_profiling()).read_bytes().decode(errors="replace"), strict=False)
    kernels = [event["args"] for event in events if event["cat"] == "Node" and event["name"].endswith("_kernel_time")]
    left = (k["op_name"] for k in kernels if setup.provider.name != "cpu" and k["provider"] == PROVIDERS["cpu"])
    outputs = dict(zip((output.name for output in session.get_outputs()), results))
    copies = sum(kernel["op_name"].startswith("Memcpy") for kernel in kernels)
    return Trace(outputs, len(kernels), copies, dict(Counter(left).most_common()))


def _settings(setup: Setup) -> Any:
    import onnxruntime

    settings = onnxruntime.SessionOptions()
    level = OPTIMIZATION_LEVELS[setup.optimization]
    settings.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, level)
    settings.intra_op_num_threads = setup.threads
    settings.log_severity_level = 4
    # Idle threads would spin on through the next model's run, and take its cores.
    settings.add_session_config_entry("session.force_spinning_stop", "1")
    if setup.data_folder is not None:
        settings.add_session_config_entry(EXTERNAL_DATA_FOLDER, setup.data_folder)
    return settings


def _open(setup: Setup, settings: Any) -> Any:
    with runtime_errors(LoadError):
        return setup.provider.open(setup.source, settings)
