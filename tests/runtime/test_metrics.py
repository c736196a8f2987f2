import math

import numpy as np
import pytest

from onnxc.runtime.metrics import error_of, output_errors
from tests.support import normal

INF, NAN, FILL = math.inf, math.nan, float(np.finfo(np.float32).min)


def floats(*numbers):
    return np.array(numbers, np.float32)


@pytest.mark.parametrize("size", [1, 7, 3 << 19])
def test_the_error_is_relative_in_the_l2_norm(size):
    wanted, noise = normal(size), 0.01 * normal(size, seed=1)
    error = error_of(wanted + noise, wanted)
    assert error.relative == pytest.approx(np.linalg.norm(noise) / np.linalg.norm(wanted), rel=1e-3)
    assert error.absolute == pytest.approx(np.abs(noise).max(), rel=1e-3)


@pytest.mark.parametrize(
    ("got", "wanted", "relative"),
    [
        (floats(NAN, INF, 3), floats(NAN, INF, 4), 0.25),
        (floats(FILL, 3), floats(FILL, 4), 0.25),
        (floats(NAN, 1), floats(1, 1), INF),
        (floats(1, 1), floats(NAN, 1), INF),
        (floats(-INF), floats(INF), INF),
        (floats(0.5, 0), floats(0, 0), 0.5),
        (floats(), floats(), 0),
        (floats(1), floats(1, 1), INF),
        (np.array([1, 2, 3, 4]), np.array([1, 2, 3, 5]), 0.25),
        (np.array([2**62 + 1]), np.array([2**62]), 1),
        (np.array([1]), floats(1), INF),
        (np.array(["a", "b"], object), np.array(["a", "c"], object), 0.5),
        ([floats(1), floats(3)], [floats(1), floats(4)], 0.25),
        ([floats(1)], [], INF),
        ([{"a": 3.0}], [{"a": 4.0}], 0.25),
        ([{"b": 3.0}], [{"a": 3.0}], INF),
        (None, floats(1), INF),
        (None, None, 0),
    ],
)
def test_special_values_and_kinds(got, wanted, relative):
    assert error_of(got, wanted).relative == relative


def test_a_narrow_mask_is_forgiven_only_on_request():
    got, wanted = floats(-65504, -INF, 2), floats(FILL, FILL, 2)
    assert error_of(got, wanted).relative == INF
    assert error_of(got, wanted, masks=True).relative == 0
    assert error_of(floats(0, -INF, 2), wanted, masks=True).relative == 1


def test_a_missing_output_is_a_fault():
    assert output_errors({}, {"y": floats(1)})["y"].fault == "it is missing"
