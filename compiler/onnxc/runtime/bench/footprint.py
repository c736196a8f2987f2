"""What it costs to load a model and run it, measured in a process of its own.

In a shared process, one model's peak would hide the next one's, and only the first would pay for cold code.
"""

from __future__ import annotations

import ctypes
import math
import sys
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

from onnx import ModelProto

from onnxc.runtime.backends.base import CrashError, Feeds, RunError
from onnxc.runtime.backends.isolated import Worker
from onnxc.runtime.backends.ort import OnnxRuntime

_RUNS = 3  # onnxruntime plans its memory during the first


class Footprint(NamedTuple):
    load_seconds: float
    peak_bytes: int | None
    """Host memory, beyond what Python, onnxruntime and the inputs take. None where the system does not tell."""
    device_bytes: int | None = None
    """How much less memory the GPU has free. None on the CPU, and where the driver does not tell."""


def footprint(backend: OnnxRuntime, model: ModelProto | Path, folder: Path | None, feeds: Feeds) -> Footprint:
    with closing(Worker()) as worker:
        try:
            return Footprint(*worker.call(partial(_measure, backend, model, folder, feeds), math.inf))
        except CrashError:
            cause = f"ended with status {worker.status}; it may have run out of memory"
            raise RunError(f"the process that measures its memory {cause}") from None


def _peak_bytes() -> int:
    if sys.platform == "win32":
        return 0
    if (status := Path("/proc/self/status")).exists():  # on Linux, getrusage counts the parent's peak too
        return 1024 * int(status.read_text().partition("VmHWM:")[2].split()[0])
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def _device_gauge(backend: OnnxRuntime) -> Callable[[], int]:
    """Gives the GPU's free memory, or 0. The context that onnxruntime will use is made first, and not counted."""
    if backend.provider != "cuda":
        return lambda: 0
    driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    device, context = ctypes.c_int(), ctypes.c_void_p()
    driver.cuInit(0)
    driver.cuDeviceGet(ctypes.byref(device), backend.device_id)
    driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), device)

    def free_bytes() -> int:
        free, total = ctypes.c_size_t(), ctypes.c_size_t()
        driver.cuCtxSetCurrent(context)
        driver.cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(total))
        return free.value

    return free_bytes


def _measure(backend: OnnxRuntime, model: ModelProto | Path, folder: Path | None, feeds: Feeds) -> Footprint:
    import onnxruntime  # noqa: F401 (its own memory is not the model's)

    free_bytes = _device_gauge(backend)
    free, before, start = free_bytes(), _peak_bytes(), time.perf_counter()
    session = backend.load(model, folder)
    load_seconds, timer = time.perf_counter() - start, session.timer(feeds)
    for _ in range(_RUNS):
        timer()
    peak = None if sys.platform == "win32" else _peak_bytes() - before
    return Footprint(load_seconds, peak, free - free_bytes() if free else None)
