import math
from types import SimpleNamespace

from onnxc.ir import Graph, Model
from onnxc.passes.fp16.calibration import Calibration
from onnxc.rewrite.casts import Unit


class HeavyUnits(list):
    new = "f16"

    def gains(self, unit):
        return True


def widened(rounded, as_written, tolerance, margin=1.0):
    """Each unit adds a signed error to the output, which differs between the two ways of running."""
    units = HeavyUnits(Unit([], [], [], "") for _ in rounded)
    errors = {False: dict(zip(units, rounded)), True: dict(zip(units, as_written))}

    def error_with(_, narrow, tolerance, *, as_written=False):
        return abs(math.fsum(errors[as_written][unit] for unit in narrow))

    compilation = SimpleNamespace(model=Model(Graph(), {}, 8), progress=lambda _: None)
    trials = SimpleNamespace(compilation=compilation, source="", error_with=error_with, error_of_stretch=error_with)
    calibration = Calibration(trials, units, lambda wide: set(units) - set(wide), tolerance)
    narrow = calibration.meet(margin)
    assert calibration.error <= tolerance
    return [index for index, unit in enumerate(units) if unit not in narrow]


def test_only_the_unit_that_does_the_harm_is_widened():
    errors = [0.001] * 11 + [0.5] + [0.001] * 4
    assert widened(errors, errors, 0.05) == [11]


def test_errors_that_cancel_by_luck_do_not_pass():
    assert widened([0.001, 0.3, -0.28, 0.001], [0.001, 0.3, 0.28, 0.001], 0.05) == [1, 2]


def test_a_nan_that_only_onnxruntime_gives_is_traced_to_its_unit():
    assert widened([0.001] * 8, [0.001] * 5 + [math.inf] + [0.001] * 2, 0.05) == [5]


def test_the_margin_holds_only_once_a_search_is_needed():
    assert widened([0.04, 0.001], [0.04, 0.001], 0.05, margin=0.5) == []
    assert widened([0.04, 0.5], [0.04, 0.5], 0.05, margin=0.5) == [0, 1]


def test_a_unit_that_was_widened_needlessly_returns():
    errors = [0.5, 0.04, 0.035, -0.035]
    assert widened(errors, errors, 0.045) == [0]
