import numpy as np
import pytest

from onnxc.runtime.ranges import measure_ranges
from onnxc.runtime.runner import Runner
from onnxc.schema import Registry
from onnxc.serde import lift, lower
from tests.support import model


def measured(proto, *sets):
    registry = Registry()
    lifted = lift(proto, registry)
    before = lower(lifted)
    ranges = measure_ranges(lifted, Runner(lifted, registry), sets)
    assert lower(lifted) == before
    assert set(ranges) <= {value for graph in lifted.graphs() for value in graph.values()}
    return {value.name: found for value, found in ranges.items()}


def spans(ranges):
    return {name: (found.low, found.high) for name, found in ranges.items()}


def floats(*numbers):
    return np.array(numbers, np.float32)


def test_ranges_cover_all_sets():
    proto = model("g (float[n] x) => (float[n] y) { y = Mul(x, x) }")
    ranges = measured(proto, {"x": floats(1, -3)}, {"x": floats(2)}, {"x": floats()})
    assert spans(ranges) == {"x": (-3, 2), "y": (1, 9)}
    assert (ranges["x"].peak, ranges["x"].mean) == (3, 2)


def test_infinities_and_nans_are_flagged_and_leave_the_range_finite():
    proto = model("g (float[3] x) => (float[3] y, float[3] z) { y = Reciprocal(x) z = Sqrt(x) }")
    ranges = measured(proto, {"x": floats(0, 4, -0.5)})
    assert [(r.peak, r.has_inf, r.has_nan) for r in (ranges["y"], ranges["z"])] == [(2, True, False), (2, False, True)]


@pytest.mark.parametrize("opset", [11, 13, 18])
@pytest.mark.parametrize("trips", [0, 3])
def test_a_branch_within_a_loop_is_measured_over_its_iterations(opset, trips):
    proto = model(
        """g (float[1] x, int64 n) => (float[1] y) {
          y = Loop(n, , x) <body = b (int64 i, bool c, float[1] v) => (bool d, float[1] w) {
            d = Identity(c)
            late = Cast<to = 9>(i)
            w = If(late) <then_branch = t () => (float[1] square) { square = Mul(v, v) },
                          else_branch = e () => (float[1] minus) { minus = Neg(v) }>
          }>
        }""",
        opset,
    )
    looped = {"v": (-2, 4), "w": (-2, 16), "square": (4, 16), "minus": (-2, -2), "y": (16, 16)}
    ranges = measured(proto, {"x": floats(2), "n": np.array(trips)})
    assert spans(ranges) == {"x": (2, 2), "y": (2, 2)} | (looped if trips else {})


def test_a_scan_body_is_measured():
    proto = model(
        """g (float[3] x) => (float[3] y) {
          y = Scan(x) <num_scan_inputs = 1, scan_output_directions = [1],
                       body = b (float v) => (float w) { s = Mul(v, v) w = Neg(s) }>
        }"""
    )
    assert spans(measured(proto, {"x": floats(1, 3, 2)}))["s"] == (1, 9)


def test_a_function_is_measured_over_its_calls():
    proto = model(
        """g (float[1] x) => (float[1] z) { y = local.F(x) z = local.F(y) }
        <domain: "local", opset_import: ["" : 18]> F (a) => (b) { s = Mul(a, a) b = Neg(s) }""",
        local=1,
    )
    assert spans(measured(proto, {"x": floats(2)}))["s"] == (4, 16)
