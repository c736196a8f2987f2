import math
from types import SimpleNamespace

from onnxc.ir import Graph, Model
from onnxc.runtime.backends.base import UnsupportedError
from onnxc.search.budget import ErrorBudget
from onnxc.search.experiment import Verdict


class Ladders:
    """A choice is a site and the rank of an alternative. Each adds a signed error to the output."""

    def __init__(self, errors):
        self.errors = [each if isinstance(each, list) else [each] for each in errors]

    def choose(self, rejected):
        ladders = ([(site, rank) for rank in range(len(errors))] for site, errors in enumerate(self.errors))
        return [left[0] for ladder in ladders if (left := [choice for choice in ladder if choice not in rejected])]

    def site(self, choice):
        return choice[0]

    def cost(self, choice):
        return 1

    def run(self, choices, tolerance, *, in_segments=False):
        return Verdict(abs(math.fsum(self.errors[site][rank] for site, rank in choices)))


def experiment(errors):
    return SimpleNamespace(model=Model(Graph(), {}, 8), scheme=(scheme := Ladders(errors)), run=scheme.run)


def chosen(errors, tolerance, cross_check=None, margin=1.0):
    """The rank of the alternative at each site that has one."""
    budget = ErrorBudget(experiment(errors), tolerance, lambda _: None, cross_check)
    choices = budget.meet(margin)
    assert budget.verdict.error <= tolerance
    return dict(choices)


def given_up(errors, tolerance, cross_check=None, margin=1.0):
    return sorted(range(len(errors)) - chosen(errors, tolerance, cross_check, margin).keys())


def test_only_the_choice_that_does_the_harm_is_rejected():
    assert given_up([0.001] * 11 + [0.5] + [0.001] * 4, 0.05) == [11]


def test_errors_that_cancel_by_luck_do_not_pass():
    assert given_up([0.001, 0.3, -0.28, 0.001], 0.05, experiment([0.001, 0.3, 0.28, 0.001])) == [1, 2]


def test_a_nan_that_only_the_cross_check_gives_is_traced_to_its_site():
    assert given_up([0.001] * 8, 0.05, experiment([0.001] * 5 + [math.inf] + [0.001] * 2)) == [5]


def test_a_cross_check_that_lacks_a_kernel_rejects_nothing():
    lacking = SimpleNamespace(run=lambda *_: Verdict(math.inf, failure=UnsupportedError()))
    assert given_up([0.001] * 4, 0.05, lacking) == []


def test_the_margin_holds_only_once_a_search_is_needed():
    assert given_up([0.04, 0.001], 0.05, margin=0.5) == []
    assert given_up([0.04, 0.5], 0.05, margin=0.5) == [0, 1]


def test_a_choice_that_was_rejected_needlessly_returns():
    assert given_up([0.5, 0.04, 0.035, -0.035], 0.045) == [0]


def test_a_site_steps_through_its_alternatives_and_the_others_keep_their_first():
    harmless = [0.002, 0.001]
    errors = [harmless, [0.5, 0.3, 0.01], harmless, [0.4, 0.2], harmless, [0.3, 0.01]]
    assert chosen(errors, 0.05) == {0: 0, 1: 2, 2: 0, 4: 0, 5: 1}
