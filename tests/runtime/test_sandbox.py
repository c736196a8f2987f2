"""A crash or a hang of the runtime fails one run, and the next goes on."""

import numpy as np

from onnxc.runtime.execute import RunError
from onnxc.runtime.sandbox import Hang, Sandbox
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


def test_a_crash_is_blamed_on_its_inputs():
    inputs = [{"s": np.ones(m, np.float32), "x": np.ones((2, m), np.float32)} for m in (1, 0, 2)]
    before, empty, after = Sandbox().run(model(SCAN, 10), inputs)
    assert (before[0].tolist(), after[0].tolist()) == ([3], [3, 3])
    assert str(empty) == "the runtime crashes" if isinstance(empty, RunError) else empty[0].size == 0


def test_a_hang_ends():
    sandbox, x = Sandbox(), np.array(1, np.float32)
    (endless,) = sandbox.run(model(LOOP, 18), [{"trips": np.array(2**62), "x": x}])
    assert isinstance(endless, Hang)
    assert sandbox.run(model(LOOP, 18), [{"trips": np.array(3), "x": x}]) == [[-1]]
