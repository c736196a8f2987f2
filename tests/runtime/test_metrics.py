import math

import numpy as np
import pytest

from onnxc.runtime.judge.metrics import error_of, output_errors
from onnxc.runtime.judge.variation import Variation
from tests.support import normal

INF, NAN, FILL = math.inf, math.nan, float(np.finfo(np.float32).min)


def floats(*numbers):
    return np.array(numbers, np.float32)


@pytest.mark.parametrize("size", [1, 7, 3 << 19])
def test_an_even_error_is_that_of_the_l2_norm(size):
    wanted, noise = normal(size), 0.01 * normal(size, seed=1)
    error = error_of(wanted + noise, wanted, narrow=True)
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
    assert error_of(floats(0, -INF, 2), wanted, masks=True).relative > 0.1


def test_a_missing_output_is_a_fault():
    assert output_errors({}, {"y": floats(1)})["y"].fault == "it is missing"


TOLERANCES = pytest.mark.parametrize(("narrow", "tolerance"), [(False, 1e-3), (True, 0.05)])


@TOLERANCES
@pytest.mark.parametrize("fill", [-1e4, -1e9, FILL, -INF])
@pytest.mark.parametrize("masked", [1, 500, 990])
@pytest.mark.parametrize("shape", [(1000,), (1, 1000), (10, 10, 10)])
def test_a_mask_hides_nothing(narrow, tolerance, fill, masked, shape):
    x, mask = normal(*shape), np.zeros(1000, np.float32)
    mask[np.random.default_rng(0).permutation(1000)[:masked]] = fill
    mask = mask.reshape(shape)
    assert error_of(1.1 * x + mask, x + mask, narrow=narrow).relative > tolerance


@TOLERANCES
@pytest.mark.parametrize("rows", [1, 3, 100])
def test_boxes_do_not_hide_their_scores(narrow, tolerance, rows):
    boxes = np.random.default_rng(0).uniform(10, 600, (rows, 4))
    got, wanted = (np.hstack([boxes, np.full((rows, 1), score)]).astype(np.float32) for score in (0.13, 0.46))
    error = error_of(got, wanted, narrow=narrow)
    assert error.relative > tolerance and ("index 4 of axis 1" in str(error) or "0.13 in place of 0.46" in str(error))


@TOLERANCES
def test_one_wrong_element_shows_among_many(narrow, tolerance):
    wanted = normal(300, 300)
    got = wanted.copy()
    got[7, 9] += 3 if narrow else 0.1
    error = error_of(got, wanted, narrow=narrow)
    assert error.relative > tolerance and "at [7, 9]" in str(error)


@pytest.mark.parametrize(("narrow", "rounding", "tolerance"), [(False, 1e-5, 1e-3), (True, 2e-3, 0.05)])
def test_rounding_passes_at_any_size_and_scale(narrow, rounding, tolerance):
    random = np.random.default_rng(0)
    for _ in range(300):
        shape = random.choice([1, 2, 3, 7, 40], random.integers(1, 4))
        exact, scale = random.standard_normal(shape), 10.0 ** random.integers(-6, 4)
        if exact.size > 20:
            rounded = exact + rounding * random.standard_normal(shape)
            for shaped in (np.positive, np.exp, lambda x: np.maximum(x, 0)):
                assert error_of(scale * shaped(rounded), scale * shaped(exact), narrow=narrow).relative < tolerance


def test_noise_excuses_only_its_own_channel():
    wanted = normal(50, 4)

    def moved(seed, wrong=0.0):
        return wanted + normal(50, 4, seed=seed) * floats(0.3, 1e-6, 1e-6, 1e-6) + floats(0, 0, wrong, 0)

    reruns = [moved(1), moved(2), moved(3)]
    right, wrong = error_of(moved(4), wanted, reruns), error_of(moved(4, 0.05), wanted, reruns)
    assert right.relative > 0.1 and right.noise > 0.1 and right.above_noise == 0
    assert wrong.above_noise > 0.01 and "index 2 of axis 1" in str(wrong)


def test_a_rerun_of_another_shape_excuses_nothing():
    assert error_of(floats(2), floats(1), [floats(5, 5)]).above_noise == 1


def test_outliers_are_held_to_the_tolerance_too():
    wanted = np.tile(floats(0, 1000), 5000)
    assert error_of(1.002 * wanted, wanted).relative == pytest.approx(0.002, rel=1e-3)


@TOLERANCES
@pytest.mark.parametrize("offset", [20000, floats(20000, -300, 5000, 90000), floats(20000, 0, 0, 0)])
def test_an_offset_hides_no_signal(narrow, tolerance, offset):
    x = normal(30, 4) * np.where(offset, 1, 0).astype(np.float32)
    error = error_of(offset - x, offset + x, narrow=narrow)
    assert error.relative > tolerance and "how much it varies" in str(error)


@pytest.mark.parametrize("shape", [(1,), (1, 5), (1, 3, 5)])
def test_a_signal_may_show_only_between_inputs(shape):
    offset = 20000 + 5000 * normal(*shape, seed=7)
    variation = Variation([offset + normal(*shape, seed=seed) for seed in range(2)])
    got, wanted = offset - normal(*shape), offset + normal(*shape)
    assert error_of(got, wanted).relative < 1e-3 < error_of(got, wanted, variation=variation).relative


@pytest.mark.parametrize("signal", [0, 1e-7, 1e-5, 1e-3, 1e-1])
@pytest.mark.parametrize("offset", [1e-3, 1, 20000])
def test_rounding_on_an_offset_passes(signal, offset):
    wanted = (offset * (1 + signal * normal(40, 6))).astype(np.float32)
    assert error_of(wanted + np.spacing(wanted) * np.round(4 * normal(40, 6, seed=1)), wanted).relative < 1e-3


def test_float16_may_round_a_flat_output_but_not_a_signal_away():
    flat, forecast = 0.5 + 1e-4 * normal(40, 2), 3000 + normal(40, 2)
    assert error_of(flat.astype(np.float16), flat, narrow=True).relative < 0.05
    assert error_of(forecast.astype(np.float16), forecast, narrow=True).relative > 0.05
