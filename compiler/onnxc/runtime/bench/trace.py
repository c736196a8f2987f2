"""What one run does, after the session's own fusions."""

from __future__ import annotations

import json
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from onnx import ModelProto

from onnxc.janitor import scratch_folder
from onnxc.runtime.backends.base import Feeds
from onnxc.runtime.backends.ort import CUDA_GRAPH, OnnxRuntime
from onnxc.runtime.backends.providers import PROVIDERS


class Trace(NamedTuple):
    outputs: dict[str, Any]
    nodes: int
    copies: int
    """Between the host and the device. Those of the inputs and outputs do not count."""
    ops_on_cpu: dict[str, int]
    """The nodes that a device left to the CPU, by op type."""


def trace(backend: OnnxRuntime, model: ModelProto | Path, folder: Path | None, feeds: Feeds) -> Trace:
    """In a session of its own, since profiling takes time, and a CUDA graph hides its nodes."""
    backend = replace(backend, options={key: value for key, value in backend.options.items() if key != CUDA_GRAPH})
    with scratch_folder() as scratch:
        session = backend.load(model, folder, profile=Path(scratch, "profile"))
        outputs = dict(zip(session.outputs, session.run(feeds)))
        events = json.loads(Path(session.native.end_profiling()).read_bytes().decode(errors="replace"), strict=False)
    kernels = [event["args"] for event in events if event["cat"] == "Node" and event["name"].endswith("_kernel_time")]
    left = (k["op_name"] for k in kernels if backend.provider != "cpu" and k["provider"] == PROVIDERS["cpu"])
    copies = sum(kernel["op_name"].startswith("Memcpy") for kernel in kernels)
    return Trace(outputs, len(kernels), copies, dict(Counter(left).most_common()))
