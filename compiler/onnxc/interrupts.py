"""How Ctrl-C, SIGTERM and SIGHUP end the command. The Python API leaves a program's signals alone."""

from __future__ import annotations

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")]
_caught: list[signal.Signals] = []


@contextmanager
def interruptible() -> Iterator[None]:
    """Each raises KeyboardInterrupt, unless it is ignored, as under nohup."""
    _caught[:] = [each for each in _SIGNALS if signal.getsignal(each) not in (signal.SIG_IGN, None)]
    try:
        with _handled_by(signal.default_int_handler):
            yield
    finally:
        _caught.clear()


def native_call() -> AbstractContextManager[None]:
    """No Python handler runs until native code returns. So here a signal kills at once, and the janitor cleans up."""
    is_init = os.getpid() == 1  # as in a container, where a signal without a handler is lost
    return _handled_by(signal.default_int_handler if is_init else signal.SIG_DFL)


@contextmanager
def deferred() -> Iterator[None]:
    """A signal takes effect only at the end."""
    arrived: list[int] = []
    try:
        with _handled_by(lambda number, frame: arrived.append(number)):
            yield
    finally:
        if arrived:
            raise KeyboardInterrupt


@contextmanager
def _handled_by(handler: Any) -> Iterator[None]:
    is_main = threading.current_thread() is threading.main_thread()
    former = {each: signal.signal(each, handler) for each in _caught if is_main}
    try:
        yield
    finally:
        for each, restored in former.items():
            signal.signal(each, restored)
