"""A crash or a hang of the runtime fails one run, and the next goes on."""

import os
import sys
from contextlib import closing
from functools import partial

import numpy as np
import pytest

from onnxc.diagnostics import OnnxcError
from onnxc.runtime.backends.base import Backend, CrashError, HangError, LoadError, RunError, Session
from onnxc.runtime.backends.isolated import Isolated, Worker
from onnxc.runtime.backends.ort import OnnxRuntime
from tests.support import model

SCAN = """g (float[m] s, float[n,m] x) => (float[m] t, float[n,m] y) {
    t, y = Scan <num_scan_inputs = 1, body = b (float[?] a, float[?] c) => (float[?] d, float[?] e) {
        d = Add(a, c)  e = Identity(d)
    }> (s, x)
}"""
LOOP = """g (int64 trips, float x) => (float y) <bool yes = {1}> {
    y = Loop <body = b (int64 i, bool go, float a) => (bool on, float c) {
        on = Identity(go)  c = Neg(a)
    }> (trips, yes, x)
}"""
BACKEND = Isolated(OnnxRuntime(threads=1), seconds=0.3)


def test_a_crash_is_blamed_on_its_inputs():
    inputs = [{"s": np.ones(m, np.float32), "x": np.ones((2, m), np.float32)} for m in (1, 0, 2)]
    before, empty, after = BACKEND.run_each(model(SCAN, 10), inputs)
    assert (before[0].tolist(), after[0].tolist()) == ([3], [3, 3])
    assert isinstance(empty, CrashError) if isinstance(empty, RunError) else empty[0].size == 0


def test_a_hang_ends():
    endless, short = ({"trips": np.array(trips), "x": np.array(1, np.float32)} for trips in (2**62, 3))
    first, *others = BACKEND.run_each(model(LOOP, 18), [short, endless, short])
    assert first == [-1] and [type(result) for result in others] == [HangError, HangError]
    assert BACKEND.run(model(LOOP, 18), short) == [-1]


class Fragile(Backend, Session):
    name = "fragile"

    def load(self, model, folder=None):
        return self

    def run(self, feeds):
        return [feeds["x"] or os.abort()]


def test_the_inputs_round_a_crash_still_run():
    before, fatal, after = Isolated(Fragile()).run_each(model(LOOP), [{"x": x} for x in (1, 0, 2)])
    assert (before, type(fatal), after) == ([1], CrashError, [2])


def test_a_failure_keeps_its_kind():
    with pytest.raises(LoadError, match="Unheard"):
        BACKEND.load(model("g (float x) => (float y) { y = Unheard(x) }"))


def test_a_worker_that_dies_is_told_from_one_whose_python_fails():
    with closing(Worker()) as worker:
        with pytest.raises(CrashError):
            worker.call(os.abort, 60)
        with pytest.raises(OnnxcError, match="child process failed"):
            worker.call(partial(sys.exit, "broken"), 60)
