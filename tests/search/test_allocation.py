"""The allocation on made-up sites, whose noises reach the outputs by known gains."""

import itertools
import math
from types import SimpleNamespace

import numpy as np
import pytest

from onnxc.search.allocation import Allocation
from onnxc.search.experiment import Verdict


class Ladders:
    """A choice is a site and a rung. Each rung has a sixteenth of the variance of the one before."""

    def __init__(self, gains, costs=None, rungs=2, breaks=()):
        self.gains = np.array(gains, float).reshape(len(gains), -1)
        self.costs, self.rungs, self.breaks, self.runs = costs or [1] * len(gains), rungs, set(breaks), 0

    def choose(self, rejected):
        ladders = ([(site, rung) for rung in range(self.rungs)] for site in range(len(self.gains)))
        return [left[0] for ladder in ladders if (left := [choice for choice in ladder if choice not in rejected])]

    def site(self, choice):
        return choice[0]

    def fallbacks(self, choice):
        return [(choice[0], rung) for rung in range(choice[1] + 1, self.rungs)]

    def cost(self, choice):
        return self.costs[choice[0]]

    def noise(self, choice):
        return 1e-4 / 16 ** choice[1]

    def run(self, choices, tolerance, *, in_segments=False):
        self.runs += 1
        if self.breaks & set(choices):
            return Verdict(math.inf)
        parts = np.sqrt(sum((self.gains[each[0]] * self.noise(each) for each in choices), 0 * self.gains[0]))
        return Verdict(parts.max(), parts=list(parts))

    def lost(self, choices):
        rungs = dict(choices)
        return sum(cost * rungs.get(site, self.rungs) for site, cost in enumerate(self.costs))


def met(scheme, tolerance=0.05, most_runs=100):
    """The rung at each site that has one."""
    experiment = SimpleNamespace(run=scheme.run)
    attempt = Allocation(scheme, lambda _: None).meet(experiment, tolerance, lambda _: (experiment, most_runs))
    assert scheme.run(attempt.choices, tolerance).error <= tolerance
    return dict(attempt.choices)


def test_nothing_is_given_up_within_the_tolerance():
    assert met(Ladders([1, 2, 3])) == {0: 0, 1: 0, 2: 0}


def test_only_the_sensitive_site_steps_back():
    assert met(Ladders([1, 1, 100, 1])) == {0: 0, 1: 0, 2: 1, 3: 0}
    assert met(Ladders([1, 1, 10_000, 1])) == {0: 0, 1: 0, 3: 0}


def test_of_two_equal_sites_the_cheaper_steps_back():
    assert met(Ladders([20, 20], costs=[5, 1])) == {0: 0, 1: 1}
    assert met(Ladders([20, 20], costs=[1, 5])) == {0: 1, 1: 0}


def test_each_output_has_its_own_culprit():
    assert met(Ladders([[100, 0], [1, 1], [0, 100]])) == {0: 1, 1: 0, 2: 1}


def test_a_choice_that_breaks_the_model_goes():
    rungs = met(Ladders([1] * 6, breaks=[(4, 0)]))
    assert rungs.pop(4, 1) == 1
    assert rungs == dict.fromkeys([0, 1, 2, 3, 5], 0)


def test_a_tolerance_that_nothing_meets_leaves_the_original():
    assert met(Ladders([1, 2, 3]), tolerance=1e-9) == {}


def test_many_sites_are_measured_in_groups():
    scheme = Ladders([0.01] * 150 + [200] + [0.01] * 149)
    rungs = met(scheme, most_runs=20)
    assert scheme.runs < 40
    assert sum(rung == 0 for rung in rungs.values()) >= 300 - 15


@pytest.mark.parametrize("seed", range(10))
def test_it_loses_little_more_than_the_best_choice(seed):
    rng = np.random.default_rng(seed)
    scheme = Ladders(np.exp(rng.normal(2.5, 1.5, 6)), list(rng.uniform(1, 3, 6)))
    every = (
        [(site, rung) for site, rung in enumerate(rungs) if rung < 2] for rungs in itertools.product(range(3), repeat=6)
    )
    least = min(scheme.lost(choices) for choices in every if scheme.run(choices, 0).error <= 0.05)
    assert scheme.lost(met(scheme)) <= least + max(scheme.costs)


def test_sites_behind_a_leap_of_the_error_keep_their_first_choice():
    """The first site looks harmless alone, but flips a decision beside any of the next three."""

    class Flipping(Ladders):
        def run(self, choices, tolerance, *, in_segments=False):
            sites = {site for site, _ in choices}
            return Verdict(0.2) if 0 in sites and sites & {1, 2, 3} else super().run(choices, tolerance)

    kept = met(Flipping([0.01] * 4 + [1] * 12, rungs=1))
    assert kept.keys() >= set(range(8, 16))
