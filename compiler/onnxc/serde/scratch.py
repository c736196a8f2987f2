"""Names for temporary files that go when the process does, even if it is killed.

onnxruntime and users' commands need a real path, so the files cannot be unlinked while they are open.
"""

from __future__ import annotations

import atexit
import os
import secrets
import subprocess
import sys
import tempfile
from functools import cache

_JANITOR = """
import os, shutil, sys
sys.stdin.read()
for entry in os.scandir(sys.argv[1]):
    if entry.name.startswith(sys.argv[2]):
        shutil.rmtree(entry) if entry.is_dir(follow_symlinks=False) else os.unlink(entry)
"""


def scratch_prefix() -> str:
    """The `prefix` to give to tempfile. Whoever makes a file still removes it in the usual course of things."""
    return _watched_prefix(tempfile.gettempdir(), os.getpid())


@cache
def _watched_prefix(folder: str, owner: int) -> str:
    """The janitor's input ends when its owner does. A session of its own spares it a signal to the whole group."""
    prefix = f"onnxc-{secrets.token_hex(6)}-"
    command = [sys.executable, "-I", "-S", "-c", _JANITOR, folder, prefix]
    silent = subprocess.DEVNULL
    janitor = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=silent, stderr=silent, start_new_session=True)
    atexit.register(_dismiss, janitor)
    return prefix


def _dismiss(janitor: subprocess.Popen[bytes]) -> None:
    with janitor:
        janitor.kill()
