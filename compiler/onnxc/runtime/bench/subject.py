"""One model on one provider, ready to be timed."""

from __future__ import annotations

import time
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from onnxc.runtime.bench.providers import PROVIDERS, not_started
from onnxc.runtime.execute import EXTERNAL_DATA_FOLDER, Feeds, LoadError, runtime_errors

OPTIMIZATION_LEVELS = {"none": "ORT_DISABLE_ALL", "basic": "ORT_ENABLE_BASIC", "all": "ORT_ENABLE_ALL"}

_DEVICE_FAULTS = ("CUDA failure 35", "CUDA failure 100", "cudaSetDevice", "cudnnCreate", "cublasCreate")
"""What onnxruntime says when the driver is too old, there is no device, or a library does not start."""


@dataclass(frozen=True)
class Setup:
    """All that a process needs to load and run the model."""

    source: str | bytes
    """A path, or a serialized model whose external data is under `data_folder`."""
    data_folder: str | None
    feeds: Feeds
    provider: str
    threads: int
    optimization: str


class Subject:
    def __init__(self, setup: Setup) -> None:
        import onnxruntime

        self._feeds = dict(setup.feeds)
        self._provider = setup.provider
        if setup.provider == "cuda":
            onnxruntime.preload_dlls()  # finds the CUDA and cuDNN that pip installed
        start = time.perf_counter()
        self._session = _open(onnxruntime, setup)
        self.load_seconds = time.perf_counter() - start
        self._names = [output.name for output in self._session.get_outputs()]
        self._binding = self._bind(onnxruntime) if setup.provider == "cuda" and self._can_bind() else None

    @property
    def is_bound(self) -> bool:
        """Whether inputs and outputs stay on the device, so that copies to and from it are not timed."""
        return self._binding is not None

    def seconds(self) -> float:
        """The time of one run, until the device has finished."""
        with runtime_errors():
            if self._binding is None:
                start = time.perf_counter()
                self._session.run(self._names, self._feeds)
                return time.perf_counter() - start
            self._binding.clear_binding_outputs()  # the last run's buffers may be of another shape
            for name in self._names:
                self._binding.bind_output(name, self._provider)
            self._binding.synchronize_inputs()
            start = time.perf_counter()
            self._session.run_with_iobinding(self._binding)
            self._binding.synchronize_outputs()
            return time.perf_counter() - start

    def outputs(self) -> dict[str, Any]:
        with runtime_errors():
            return dict(zip(self._names, self._session.run(self._names, self._feeds)))

    def ops_on_cpu(self) -> dict[str, int]:
        """The nodes that the provider did not take, counted by op type."""
        if self._provider == "cpu":
            return {}
        parts = [
            part for part in self._session.get_provider_graph_assignment_info() if part.ep_name == PROVIDERS["cpu"]
        ]
        return dict(Counter(node.op_type for part in parts for node in part.get_nodes()).most_common())

    def _can_bind(self) -> bool:
        """Strings, sequences and maps live on the host."""
        types = [entry.type for entry in (*self._session.get_inputs(), *self._session.get_outputs())]
        return all(type_.startswith("tensor(") and type_ != "tensor(string)" for type_ in types)

    def _bind(self, onnxruntime: Any) -> Any:
        with runtime_errors():
            binding = self._session.io_binding()
            for name, array in self._feeds.items():
                on_device = onnxruntime.OrtValue.ortvalue_from_numpy(np.array(array, order="C"), self._provider, 0)
                binding.bind_ortvalue_input(name, on_device)
            return binding


def _open(onnxruntime: Any, setup: Setup) -> Any:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = getattr(
        onnxruntime.GraphOptimizationLevel, OPTIMIZATION_LEVELS[setup.optimization]
    )
    options.intra_op_num_threads = setup.threads
    options.log_severity_level = 4
    # Idle threads would spin on through the next model's run, and take its cores.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    if setup.provider != "cpu":
        options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    if setup.data_folder is not None:
        options.add_session_config_entry(EXTERNAL_DATA_FOLDER, setup.data_folder)
    wanted = PROVIDERS[setup.provider]
    try:
        with runtime_errors(LoadError):  # with its fallback, onnxruntime would retry on CPU after any failure
            session = onnxruntime.InferenceSession(setup.source, options, [wanted], enable_fallback=False)
    except LoadError as error:
        if setup.provider != "cpu" and any(fault in str(error) for fault in _DEVICE_FAULTS):
            raise not_started(setup.provider, str(error)) from None
        raise
    if wanted not in session.get_providers():
        raise not_started(setup.provider)
    return session
