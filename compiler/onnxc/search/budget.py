"""Keeps as many of a scheme's choices as fit within a tolerance."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic

from onnxc.analysis.weights import weight_bytes
from onnxc.runtime.backends.base import UnsupportedError
from onnxc.search.experiment import Choice, Experiment, Verdict

_MOST_RUNS, _MOST_RUNS_IF_LARGE = 96, 36
"""After this many, groups are no longer split, and are rejected whole."""
_LARGE_BYTES = 1 << 28
"""With more weights than this, each run is slow."""


@dataclass
class _Group(Generic[Choice]):
    """Consecutive choices, the error when only they are made, and the cost of rejecting them."""

    choices: list[Choice]
    error: float
    cost: float

    @property
    def worth(self) -> float:
        return self.error**2 / self.cost


class ErrorBudget(Generic[Choice]):
    """Rounding errors add up roughly in squares, so each group of choices can be tried alone.

    The group with the largest error is halved until it is small, and then rejected. That goes on until the rest should
    be good enough, which a run of the whole confirms. A result must pass `cross_check` too, if its backend can run it.
    """

    def __init__(
        self,
        experiment: Experiment[Choice],
        tolerance: float,
        progress: Callable[[str], None],
        cross_check: Experiment[Choice] | None = None,
    ) -> None:
        self.tolerance = tolerance
        self.rejected: set[Choice] = set()
        self.verdict = Verdict(math.inf)
        self._experiment, self._scheme, self._cross_check = experiment, experiment.scheme, cross_check
        self._progress = progress
        self._rejected_groups: list[_Group[Choice]] = []
        self._runs = 0
        self._cross_check_failed = False
        self._most_runs = _MOST_RUNS_IF_LARGE if weight_bytes(experiment.model) > _LARGE_BYTES else _MOST_RUNS

    def meet(self, margin: float = 1.0) -> list[Choice]:
        """The choices to make. The `verdict` on them misses the tolerance only if nothing is left to reject.

        A search stops just under its limit, on the inputs that it saw. So it aims at `margin` times the tolerance.
        """
        self.verdict = self._confirm(chosen := self._scheme.choose(set()))
        if self.verdict.error > self.tolerance:
            self.tolerance *= margin
        groups: list[_Group[Choice]] = []
        while self.verdict.error > self.tolerance and self._add_new_choices(groups, chosen):
            self._reject_worst(groups)
            self.verdict = self._confirm(chosen := self._scheme.choose(self.rejected))
        return self._spend_slack(chosen)

    def _add_new_choices(self, groups: list[_Group[Choice]], chosen: list[Choice]) -> bool:
        """Whether any group is left. What replaces a rejected choice is measured, since it may be as harmful."""
        scheme, listed = self._scheme, self.rejected.union(*(group.choices for group in groups))
        if new := [choice for choice in chosen if choice not in listed and scheme.cost(choice) < math.inf]:
            error = 0.0 if groups else self.verdict.error
            if groups and not {*map(scheme.site, self.rejected)}.isdisjoint(map(scheme.site, new)):
                error = self._run(new, in_segments=True).error
            groups.append(self._group(new, error))
        return bool(groups)

    def _reject_worst(self, groups: list[_Group[Choice]]) -> None:
        """Reject one group at least, and more while those that are left add up to more than the tolerance.

        A later round only makes up for what the last run of the whole missed by.
        """
        excess = self.verdict.error**2 - self.tolerance**2 if self.rejected else math.inf
        while groups:
            may_split = self._runs < self._most_runs
            groups.remove(worst := max(groups, key=lambda group: group.error if may_split else group.worth))
            if may_split and worst.cost >= 2 and len(worst.choices) > 1:
                groups += self._halves(worst)
                continue
            self.rejected.update(worst.choices)
            self._rejected_groups.append(worst)
            excess -= worst.error**2
            if excess <= 0 or math.hypot(*(group.error for group in groups)) <= self.tolerance:
                return

    def _halves(self, whole: _Group[Choice]) -> list[_Group[Choice]]:
        """Errors that happen to cancel make a half look harmless, so the two share at least the error of the whole."""
        middle = len(whole.choices) // 2
        halves = whole.choices[:middle], whole.choices[middle:]
        errors = [self._run(half, in_segments=True).error for half in halves]
        if 0 < (found := math.hypot(*errors)) < whole.error < math.inf:
            errors = [error * whole.error / found for error in errors]
        return list(map(self._group, halves, errors))

    def _spend_slack(self, chosen: list[Choice]) -> list[Choice]:
        """Rejecting often overshoots. The groups that bought least are restored, if the whole then passes."""
        slack, restored = self.tolerance**2 - self.verdict.error**2, []
        for group in sorted(self._rejected_groups, key=lambda group: group.worth):
            if group.cost >= 1 and group.error**2 <= slack:
                slack -= group.error**2
                restored.append(group)
        while restored:
            rejected = self.rejected.difference(*(group.choices for group in restored))
            if (verdict := self._confirm(more := self._scheme.choose(rejected))).error <= self.tolerance:
                self.verdict, self.rejected = verdict, rejected
                return more
            restored = restored[: len(restored) // 2]
        return chosen

    def _group(self, choices: list[Choice], error: float) -> _Group[Choice]:
        return _Group(choices, error, sum(map(self._scheme.cost, choices)))

    def _confirm(self, choices: list[Choice]) -> Verdict:
        """If only the cross-check fails or gives NaN, only it can show the cause, so it joins all later runs."""
        verdict = self._run(choices)
        if verdict.error <= self.tolerance and not self._cross_check_failed:
            verdict = self._cross_checked(choices, verdict)
            self._cross_check_failed = math.isinf(verdict.error)
        return verdict

    def _run(self, choices: list[Choice], *, in_segments: bool = False) -> Verdict:
        self._runs += 1
        self._progress(f"run {self._runs}" + f"; the error so far is {self.verdict.error:.2g}" * (self._runs > 1))
        verdict = self._experiment.run(choices, self.tolerance, in_segments=in_segments)
        return self._cross_checked(choices, verdict) if self._cross_check_failed else verdict

    def _cross_checked(self, choices: list[Choice], verdict: Verdict) -> Verdict:
        second = self._cross_check.run(choices, self.tolerance) if self._cross_check else verdict
        is_worse = second.error > verdict.error and not isinstance(second.failure, UnsupportedError)
        return verdict._replace(error=second.error) if is_worse else verdict
