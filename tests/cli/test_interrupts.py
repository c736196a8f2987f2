"""A signal ends the command, and leaves no process or temporary file."""

import os
import select
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pytest

from tests.support import model

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it sends POSIX signals")

LOOP = """g (int64 trips, float x) => (float y) <bool yes = {1}> {
    y = Loop <body = b (int64 i, bool go, float a) => (bool on, float c) {
        on = Identity(go)  c = Neg(a)
    }> (trips, yes, x)
}"""
ANNOUNCING = """
import onnxruntime, threading
run = onnxruntime.InferenceSession.run
def announced(self, names, feeds):
    # Another thread gets its turn when this one has let go of the interpreter, inside the call.
    threading.Timer(0.1, print, ["running"], {"flush": True}).start()
    return run(self, names, feeds)
onnxruntime.InferenceSession.run = announced
"""
SLOW_START = """
import subprocess, sys
start = subprocess.Popen.__init__
def slow(self, words, *arguments, **options):
    start(self, words, *arguments, **options)
    if words[0] == "sh":
        sys.stdin.read()
subprocess.Popen.__init__ = slow
"""
GRANDCHILD = "(echo started; exec sleep 600) > alive & wait"
"""Whoever reads the named pipe sees its end only when the grandchild has died."""


def holds_within_a_minute(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


def has_ended(pipe):
    return select.select([pipe], [], [], 60)[0] and not pipe.read()


@contextmanager
def started(folder, *arguments, prelude="", **streams):
    """Afterwards the temporary folder must become empty."""
    (scratch := folder / "scratch").mkdir()
    program = f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n{prelude}\n"
    words = [sys.executable, "-c", program + "import onnxc.__main__", *arguments]
    with subprocess.Popen(words, cwd=folder, env=os.environ | {"TMPDIR": str(scratch)}, **streams) as process:
        try:
            yield process
        finally:
            process.kill()
    assert holds_within_a_minute(lambda: not any(scratch.glob("onnxc-*")))


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_inside_an_endless_call_of_onnxruntime(tmp_path, write, name):
    write("m.onnx", model(LOOP, 18))
    np.savez(tmp_path / "in.npz", trips=np.array(2**62), x=np.float32(1))
    arguments = "bench", "m.onnx", "--inputs=in.npz", "--providers=cpu", "--threads=1"
    prelude = f"{ANNOUNCING}\nimport onnxc.janitor; kept = onnxc.janitor.scratch_folder()"
    with started(tmp_path, *arguments, prelude=prelude, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"running\n"
        process.send_signal(number := signal.Signals[name])
        assert process.wait(60) in (-number, 130)


@pytest.mark.parametrize(
    ("name", "status", "arguments"),
    [
        ("SIGINT", 130, ["reduce", "m.onnx", "-o", "small.onnx", "--", "sh", "-c", GRANDCHILD]),
        ("SIGKILL", -9, ["target", "probe", "-o", "t.toml", "--release=1", f"--run=sh -c 'read f; {GRANDCHILD}'"]),
        ("SIGTERM", 130, ["target", "probe", "-o", "t.toml", "--release=1", f"--run=sh -c '{GRANDCHILD}' {{}}"]),
        ("SIGHUP", 130, ["target", "probe", "-o", "t.toml", "--release=1", f"--run=sh -c '{GRANDCHILD}'"]),
    ],
)
def test_while_a_grandchild_runs(tmp_path, write, name, status, arguments):
    write("m.onnx", model(LOOP, 18))
    os.mkfifo(tmp_path / "alive")
    with started(tmp_path, *arguments) as process, (tmp_path / "alive").open() as alive:
        assert alive.readline() == "started\n"
        process.send_signal(signal.Signals[name])
        assert process.wait(60) == status and has_ended(alive)


def test_at_the_moment_that_a_child_starts(tmp_path, write):
    write("m.onnx", model(LOOP, 18))
    os.mkfifo(tmp_path / "alive")
    arguments = "reduce", "m.onnx", "-o", "small.onnx", "--", "sh", "-c", GRANDCHILD
    streams = {"stdin": subprocess.PIPE}
    with started(tmp_path, *arguments, prelude=SLOW_START, **streams) as process, (tmp_path / "alive").open() as alive:
        assert alive.readline() == "started\n"
        process.terminate()
        process.stdin.close()
        assert process.wait(60) == 130 and has_ended(alive)


def test_a_kill_while_a_piped_model_is_copied(tmp_path):
    with started(tmp_path, "opt", "-", stdin=subprocess.PIPE, start_new_session=True) as process:
        assert holds_within_a_minute(lambda: any(tmp_path.glob("scratch/*")))
        os.killpg(process.pid, signal.SIGKILL)


def test_a_signal_that_is_ignored_stays_so(tmp_path, write):
    write("m.onnx", model(LOOP, 18))
    arguments = "reduce", "m.onnx", "-o", "small.onnx", "--", "sh", "-c", "kill -HUP $PPID"
    with started(tmp_path, *arguments, prelude="signal.signal(signal.SIGHUP, signal.SIG_IGN)") as process:
        assert process.wait(60) == 1  # since the command does not fail
