"""The error of a quantized model, and the figures beside it."""

import numpy as np
import pytest

from onnxc.runtime.judge.fidelity import figures, pooled
from tests.support import normal

WANTED = [normal(32, 64, seed=seed) for seed in range(4)]


def noisy(arrays, size):
    return [array + size * normal(*array.shape, seed=9 + index) for index, array in enumerate(arrays)]


def test_even_noise_gives_the_relative_error():
    found = pooled(noisy(WANTED, 0.03), WANTED)
    assert found.error == pytest.approx(0.03, rel=0.03)
    assert 1.05 * found.error < found.bound < 1.3 * found.error
    assert pooled(WANTED, WANTED).error == 0


def test_samples_that_differ_widen_the_bound():
    found = pooled([*noisy(WANTED[:1], 0.06), *WANTED[1:]], WANTED)
    assert found.bound > 1.5 * found.error
    assert np.argmax(found.squares) == 0


def test_an_offset_hides_no_error():
    wanted = [array + 1000 for array in WANTED]
    assert pooled(noisy(wanted, 0.1), wanted).error == pytest.approx(0.1, rel=0.05)


@pytest.mark.parametrize("quiet", [np.s_[:16], np.s_[:, :32]], ids=["rows", "channels"])
def test_loud_parts_hide_no_loss_of_the_quiet_ones(quiet):
    wanted, got = WANTED[0].copy(), WANTED[0].copy()
    wanted[quiet] /= 1000
    got[quiet] = 0
    assert pooled([got], [wanted]).error > 0.2


@pytest.mark.parametrize("fill", [np.finfo("f").min, -np.inf, np.nan])
def test_a_fill_hides_no_error(fill):
    wanted, got = WANTED[0].copy(), noisy(WANTED, 0.1)[0]
    wanted[:, :8] = got[:, :8] = fill
    assert pooled([got], [wanted]).error == pytest.approx(0.1, rel=0.1)


@pytest.mark.parametrize("got", [np.float32([1, np.nan]), np.float32([1, np.inf]), np.float32([[1, 2]]), None])
def test_another_kind_of_result_is_infinitely_wrong(got):
    found = pooled([got], [np.float32([1, 2])])
    assert (found.error, bool(found.fault)) == (np.inf, True)


def test_labels_give_the_share_that_differ():
    assert pooled([np.array([1, 2, 3]), np.array([0])], [np.array([1, 2, 3]), np.array([4])]).error == 0.25


def test_empty_and_zero_outputs():
    empty, zeros = np.zeros((0, 4), "f"), np.zeros((2, 4), "f")
    assert [pooled([got], [wanted]).error for got, wanted in [(empty, empty), (zeros, zeros)]] == [0, 0]
    assert pooled([zeros + 1], [zeros]).error >= 1


def test_sequences_and_maps_are_pooled():
    assert pooled([noisy(WANTED, 0.05)], [WANTED]).error == pytest.approx(0.05, rel=0.03)
    assert pooled([[{"b": 4.4, "a": 3.3}]], [[{"a": 3.0, "b": 4.0}]]).error == pytest.approx(0.1, rel=1e-4)


def test_the_figures_of_logits():
    wanted, got = np.log([[[0.25, 0.75], [0.6, 0.4]]]), np.log([[[0.25, 0.75], [0.4, 0.6]]])
    cosine = 2 * np.log(0.6) * np.log(0.4) / (np.log(0.6) ** 2 + np.log(0.4) ** 2)
    expected = {
        "cosine similarity": (1 + cosine) / 2,
        "top-1 agreement": 0.5,
        "next-token divergence": np.log(1.5) / 10,
    }
    assert figures("logits", [got], [wanted]) == pytest.approx(expected)


def test_figures_are_given_only_where_they_fit():
    shares = [np.float32([[0.2, 0.8]])]
    assert list(figures("y", shares, shares)) == ["cosine similarity", "top-1 agreement"]
    assert list(figures("embedding", WANTED, WANTED)) == ["cosine similarity"]
    assert figures("label", [np.array([[1, 2]])], [np.array([[1, 2]])]) == {}
