"""What it costs to load a model and run it, measured in a process of its own.

In a shared process, one model's peak would hide the next one's, and only the first would pay for cold code.
"""

from __future__ import annotations

import pickle
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from onnxc.runtime.bench.subject import Setup, Subject
from onnxc.runtime.execute import RunError
from onnxc.serde.scratch import scratch_prefix

_RUNS = 3  # onnxruntime plans its memory during the first


@dataclass(frozen=True)
class Footprint:
    load_seconds: float
    peak_bytes: int | None
    """Host memory, beyond what Python, onnxruntime and the inputs take. None where the system does not tell."""


def footprint(setup: Setup) -> Footprint:
    with tempfile.TemporaryDirectory(prefix=scratch_prefix()) as folder:
        letter = Path(folder, "setup")
        letter.write_bytes(pickle.dumps(setup))
        # -P, so that a file in the user's folder cannot stand in for a module.
        done = subprocess.run([sys.executable, "-P", "-m", __name__, letter], capture_output=True, text=True)
    if done.returncode:
        last_words = done.stderr.strip().rpartition("\n")[2] or "it may have run out of memory"
        raise RunError(f"the process that measures its memory ended with status {done.returncode}: {last_words}")
    seconds, peak = done.stdout.split()[-2:]
    return Footprint(float(seconds), int(peak) if sys.platform != "win32" else None)


def _peak_bytes() -> int:
    if sys.platform == "win32":
        return 0
    if (status := Path("/proc/self/status")).exists():  # on Linux, getrusage counts the parent's peak too
        return 1024 * int(status.read_text().partition("VmHWM:")[2].split()[0])
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def _measure(letter: Path) -> None:
    import onnxruntime  # noqa: F401 (its own memory is not the model's)

    with letter.open("rb") as stream:
        setup = pickle.load(stream)
    before = _peak_bytes()
    subject = Subject(setup)
    for _ in range(_RUNS):
        subject.seconds()
    print(subject.load_seconds, _peak_bytes() - before)


if __name__ == "__main__":
    _measure(Path(sys.argv[1]))
