"""Measures one process. This needs a POSIX system."""

from __future__ import annotations

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from functools import partial

TIMED_OUT = "timed out"


@dataclass(frozen=True)
class Cost:
    cpu: float
    """Seconds of user and system time, in all threads."""
    wall: float
    megabytes: float
    failure: str = ""


def median(costs: Sequence[Cost]) -> Cost:
    """Of each figure. One failure makes it a failure."""
    failed = next((cost for cost in costs if cost.failure), None)
    return failed or Cost(*(statistics.median(figures) for figures in zip(*(astuple(cost)[:3] for cost in costs))))


def measure(command: Sequence[str | os.PathLike[str]], cpu_limit: int) -> Cost:
    """A child's peak memory starts at its parent's, so the caller must stay small: it may not import onnx."""
    limit = partial(resource.setrlimit, resource.RLIMIT_CPU, (cpu_limit, cpu_limit))
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        start = time.perf_counter()
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, preexec_fn=limit)
        _, status, usage = os.wait4(child.pid, 0)
        wall, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
        child.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        last_line = log.read().strip().rpartition("\n")[2].strip()[:80]
    failure = TIMED_OUT if cpu > 0.95 * cpu_limit else f"exit {child.returncode}: {last_line}"
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return Cost(cpu, wall, megabytes, failure if child.returncode else "")
