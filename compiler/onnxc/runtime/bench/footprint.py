"""What it costs to load a model and run it, measured in a process of its own.

In a shared process, one model's peak would hide the next one's, and only the first would pay for cold code.
"""

from __future__ import annotations

import ctypes
import json
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from onnxc.runtime.bench.subject import Setup, Subject
from onnxc.runtime.execute import RunError
from onnxc.runtime.providers import Provider
from onnxc.serde.scratch import scratch_prefix

_RUNS = 3  # onnxruntime plans its memory during the first


@dataclass(frozen=True)
class Footprint:
    load_seconds: float
    peak_bytes: int | None
    """Host memory, beyond what Python, onnxruntime and the inputs take. None where the system does not tell."""
    device_bytes: int | None = None
    """How much less memory the GPU has free. None on the CPU, and where the driver does not tell."""


def footprint(setup: Setup) -> Footprint:
    with tempfile.TemporaryDirectory(prefix=scratch_prefix()) as folder:
        letter = Path(folder, "setup")
        letter.write_bytes(pickle.dumps(setup))
        # -P, so that a file in the user's folder cannot stand in for a module.
        done = subprocess.run([sys.executable, "-P", "-m", __name__, letter], capture_output=True, text=True)
    if done.returncode:
        last_words = done.stderr.strip().rpartition("\n")[2] or "it may have run out of memory"
        raise RunError(f"the process that measures its memory ended with status {done.returncode}: {last_words}")
    return Footprint(*json.loads(done.stdout.splitlines()[-1]))


def _peak_bytes() -> int:
    if sys.platform == "win32":
        return 0
    if (status := Path("/proc/self/status")).exists():  # on Linux, getrusage counts the parent's peak too
        return 1024 * int(status.read_text().partition("VmHWM:")[2].split()[0])
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def _device_gauge(provider: Provider) -> Callable[[], int]:
    """Gives the GPU's free memory, or 0. The context that onnxruntime will use is made first, and not counted."""
    if provider.name != "cuda":
        return lambda: 0
    driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    device, context = ctypes.c_int(), ctypes.c_void_p()
    driver.cuInit(0)
    driver.cuDeviceGet(ctypes.byref(device), provider.device_id)
    driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), device)

    def free_bytes() -> int:
        free, total = ctypes.c_size_t(), ctypes.c_size_t()
        driver.cuCtxSetCurrent(context)
        driver.cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(total))
        return free.value

    return free_bytes


def _measure(letter: Path) -> None:
    import onnxruntime  # noqa: F401 (its own memory is not the model's)

    with letter.open("rb") as stream:
        setup = pickle.load(stream)
    free_bytes = _device_gauge(setup.provider)
    free, before = free_bytes(), _peak_bytes()
    subject = Subject(setup)
    for _ in range(_RUNS):
        subject.seconds()
    peak = None if sys.platform == "win32" else _peak_bytes() - before
    print(json.dumps([subject.load_seconds, peak, free - free_bytes() if free else None]))


if __name__ == "__main__":
    _measure(Path(sys.argv[1]))
