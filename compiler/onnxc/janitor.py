"""Temporary files and child processes that go when this process does, even if it is killed.

The janitor is a small process that runs this file. It reads which children are alive, and cleans up when its input
ends. onnxruntime and users' commands need real paths, so the files cannot simply be unlinked while they are open.
"""

from __future__ import annotations

import atexit
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

# A process group of its own can be killed as a whole, and is spared a signal to ours.
if sys.platform == "win32":
    _APART: dict[str, Any] = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
else:
    _APART: dict[str, Any] = {"start_new_session": True}
_TOKEN = os.urandom(6).hex()
_lock = threading.Lock()


def scratch_prefix() -> str:
    """The `prefix` to give to tempfile. Whoever makes a file still removes it in the usual course of things."""
    _tell(f"folder {os.fsencode(tempfile.gettempdir()).hex()}")
    return _prefix(os.getpid())


def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix=scratch_prefix(), ignore_cleanup_errors=True)


def start(words: Sequence[str], **streams: Any) -> subprocess.Popen[bytes]:
    process = subprocess.Popen(words, **streams, **_APART)
    _tell(f"started {process.pid}")
    return process


def stop(process: subprocess.Popen[bytes]) -> None:
    """With its descendants."""
    _kill(process.pid)
    _tell(f"stopped {process.pid}")
    process.wait()
    if process.stdin:
        with suppress(OSError):  # it may not have read all
            process.stdin.close()


def _kill(pid: int) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(pid)], capture_output=True)
    else:
        with suppress(ProcessLookupError, PermissionError):  # macOS gives the second for a group of zombies
            os.killpg(pid, signal.SIGKILL)


def _prefix(owner: int) -> str:
    return f"onnxc-{_TOKEN}-{owner}-"


@cache
def _janitor(owner: int) -> subprocess.Popen[bytes]:
    words, silent = [sys.executable, "-I", "-S", __file__, _prefix(owner)], subprocess.DEVNULL
    atexit.register(_dismiss, owner)
    return subprocess.Popen(words, 0, stdin=subprocess.PIPE, stdout=silent, stderr=silent, **_APART)


def _tell(line: str) -> None:
    with _lock, suppress(OSError, ValueError):  # the work goes on without a janitor
        if pipe := _janitor(os.getpid()).stdin:
            pipe.write(f"{line}\n".encode())


def _dismiss(owner: int) -> None:
    """A fork inherits this call, and also the pipe, whose end the janitor then does not see."""
    if owner == os.getpid():
        with _janitor(owner):
            _tell("end now")


def _serve(prefix: str) -> None:
    children, folders = set[int](), set[str]()
    for verb, what in map(str.split, sys.stdin):
        if verb == "end":
            break
        if verb == "folder":
            folders.add(os.fsdecode(bytes.fromhex(what)))
        else:
            (children.add if verb == "started" else children.discard)(int(what))
    for pid in children:
        _kill(pid)
    for path in [path for folder in folders for path in Path(folder).glob(f"{prefix}*")]:
        with suppress(OSError):
            shutil.rmtree(path) if path.is_dir() else path.unlink()


if __name__ == "__main__":
    _serve(sys.argv[1])
