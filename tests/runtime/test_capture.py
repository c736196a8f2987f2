"""Inner values are captured each time that they are computed, however deep they lie."""

import numpy as np
import pytest

from onnxc.runtime.capture import Capture
from onnxc.runtime.runner import Runner
from onnxc.schema import Registry
from tests.support import lifted, model

X = np.float32([[1, 2], [3, 4]])
IF = """If (flag) <
    then_branch = yes () => (float[?, 2] p) {{ kept = Neg({x}) p = Identity(kept) }},
    else_branch = no () => (float[?, 2] q) {{ q = Abs({x}) }}
>"""


def captured(body, names, flag=True, trips=0):
    ir = lifted(model(f"g (float[2, 2] x, bool flag, int64 trips) => (float[?, 2] y) {{ {body} }}"))
    values = [value for graph in ir.graphs() for value in graph.values() if value.name in names]
    feeds, found = {"x": X, "flag": np.array(flag), "trips": np.array(trips)}, {name: [] for name in names}
    for value, tensor in Capture(ir, Runner(ir, Registry()), values).run(feeds):
        found[value.name].append(tensor.tolist())
    return found


def test_inputs_scalars_and_outputs():
    found = captured("s = ReduceSum <keepdims = 0> (x) y = Mul(x, s)", ["x", "s", "y"])
    assert found == {"x": [X.tolist()], "s": [10], "y": [(10 * X).tolist()]}


@pytest.mark.parametrize("flag", [True, False])
def test_only_the_branch_that_is_taken(flag):
    found = captured("y = " + IF.format(x="x"), ["kept", "q"], flag)
    assert found == {"kept": [(-X).tolist()] * flag, "q": [X.tolist()] * (not flag)}


@pytest.mark.parametrize("trips", [0, 3])
def test_a_loop_whose_value_grows(trips):
    body = """y, steps = Loop (trips, , x)
    <body = b (int64 i, bool c, float[?, 2] s) => (bool d, float[?, 2] t, int64 j) {
        d = Identity(c)
        t = Concat <axis = 0> (s, x)
        j = Identity(i)
    }>"""
    assert captured(body, ["s"], trips=trips)["s"] == [X.tolist() * count for count in range(1, trips + 1)]


def test_a_scan_that_runs_backward():
    body = """total, y = Scan <
        num_scan_inputs = 1, scan_input_directions = [1], scan_output_axes = [1], scan_output_directions = [1],
        body = b (float[2] s, float[2] row) => (float[2] t, float[2] u) { t = Add(s, row) u = Neg(t) }
    > (start, x)"""
    assert captured("start = Constant <value = float[2] {0, 0}> () " + body, ["t"]) == {"t": [[3, 4], [4, 6]]}


def test_a_branch_in_a_loop_in_a_loop():
    loop = """Loop (trips, , {x})
    <body = b{n} (int64 i{n}, bool c{n}, float[?, 2] s{n}) => (bool d{n}, float[?, 2] t{n}) {{
        d{n} = Identity(c{n})
        t{n} = {inner}
    }}>"""
    inner = loop.format(n=1, x="s0", inner=IF.format(x="s1"))
    found = captured("y = " + loop.format(n=0, x="x", inner=inner), ["kept", "q"], trips=2)
    assert found == {"kept": [(-X).tolist(), X.tolist()] * 2, "q": []}
