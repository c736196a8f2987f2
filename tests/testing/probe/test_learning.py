import random

import pytest

from onnxc.testing.probe.features import Feature
from onnxc.testing.probe.learning import holds, learn, written

FEATURES = [Feature(text, (), 1) for text in ("rank(x)", "mode", "is_const(w)", "any(array(axes) < 0)")]
ROWS = [
    (rank, mode, is_const, negative)
    for rank in range(6)
    for mode in ("edge", "wrap", "reflect")
    for is_const in (False, True)
    for negative in (False, True, None)
]


@pytest.mark.parametrize(
    ("fault", "conditions"),
    [
        (lambda rank, *_: rank > 3, ["rank(x) > 3"]),
        (lambda _, mode, is_const, __: mode == "wrap" and not is_const, ['mode == "wrap" and not is_const(w)']),
        (lambda *row: row[3] is not False, ["maybe(any(array(axes) < 0))"]),
    ],
)
def test_it_recovers_a_planted_condition(fault, conditions):
    found = learn(FEATURES, ROWS, [fault(*row) for row in ROWS])
    assert [sorted(written(each).split(" and ")) for each in found] == [each.split(" and ") for each in conditions]


@pytest.mark.parametrize("seed", range(5))
def test_no_bad_case_is_left_legal_even_if_faults_are_noise(seed):
    generator = random.Random(seed)
    is_bad = [generator.random() < 0.15 for _ in ROWS]
    found = learn(FEATURES, ROWS, is_bad)
    assert all(any(holds(each, row) for each in found) for row, bad in zip(ROWS, is_bad) if bad)
