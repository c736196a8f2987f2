import numpy as np

from onnxc.runtime.bench.timing import Schedule, interleave, percentile, ratio


def test_rounds_alternate_after_the_warm_up():
    order = []
    timers = [lambda name=name: order.append(name) or float(len(order)) for name in "ab"]
    assert interleave(timers, Schedule(warmup=1, runs=3)) == [[3, 6, 7], [4, 5, 8]]
    assert "".join(order) == "ab" + "ab" + "ba" + "ab"


def test_rounds_fill_the_time_within_limits():
    assert [len(interleave([lambda t=t: t], Schedule(seconds=4))[0]) for t in (9, 0.125, 1e-9)] == [10, 32, 5000]


def test_percentile():
    assert percentile(range(100, 0, -1), 0.95) == 95


def test_the_interval_is_the_sign_tests():
    assert ratio([1, 2, 3, 4, 5], [1] * 5) == (3, None)
    assert ratio(range(1, 7), [1] * 6) == (3.5, (1, 6))
    assert ratio(range(1, 101), [1] * 100) == (50.5, (40, 61))


def test_the_interval_covers_the_true_ratio_despite_drift_and_outliers():
    random, covered = np.random.default_rng(0), 0
    for _ in range(300):
        base, other = np.linspace(1, 3, 40) * (1 + random.pareto(3, (2, 40)))
        _, (low, high) = ratio(0.8 * other, base)
        covered += low <= 0.8 <= high
    assert 0.93 <= covered / 300 < 1
