import random

import pytest

from onnxc.search.bisection import bisect


def minimized(count, culprits):
    kept, attempts = list(range(count)), []

    def attempt(part):
        attempts.append(part)
        if is_harmless := culprits.isdisjoint(kept[part]):
            del kept[part]
        return is_harmless

    assert bisect(kept.__len__, attempt) == (len(culprits) < count)
    return kept, len(attempts)


@pytest.mark.parametrize("seed", range(20))
def test_only_the_culprits_are_left(seed):
    draw = random.Random(seed)
    count = draw.randrange(40)
    culprits = set(draw.sample(range(count), draw.randint(0, min(count, 5))))
    assert minimized(count, culprits)[0] == sorted(culprits)


def test_one_culprit_takes_two_attempts_for_each_halving():
    kept, attempts = minimized(1024, {700})
    assert kept == [700]
    assert attempts <= 21
