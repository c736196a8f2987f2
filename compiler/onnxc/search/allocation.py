"""Spends a tolerance where it buys most, among sites that each have several alternatives."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, Protocol, TypeAlias

import numpy as np

from onnxc.ir import Array
from onnxc.search.experiment import Choice, Experiment, Scheme, Verdict

_MOST_ATTEMPTS, _MOST_RESTORINGS = 10, 3
_MUCH_SLACK = 0.4
"""Of the variance that the tolerance allows."""
_MARGIN_ON_VARIANCE = 1.4
"""The metric adds a margin to the errors that were measured for single sites."""
_NEAR = 0.96
"""An error above this share of the tolerance leaves too little to try for more."""
_HOPELESS = 1e3
"""Stands for the error of a choice that breaks the model."""
_UNSEEN = 1e-4
"""The least share of a choice's own noise that is taken to reach the outputs. A class or a count may hide it."""
_NEIGHBOURS, _LEAST_OF_NEIGHBOURS = 4, 0.25
_FAINTEST = 1e-7
"""Less noise than this is lost in the rounding of floats."""
_NORM = 3
"""The variances of the outputs are raised to this power and summed, so that the worst count most."""

Narrowing: TypeAlias = Callable[[Verdict], tuple[Experiment[Choice], int]]
"""Given a verdict on the whole: a cheaper experiment for trying single sites, and how often it may run."""


class GradedScheme(Scheme[Choice], Protocol[Choice]):
    def fallbacks(self, choice: Choice) -> Sequence[Choice]:
        """The alternatives that follow it at its site. Its `cost` is what is lost by going to the next."""

    def noise(self, choice: Choice) -> float:
        """The variance that it adds at its site. The outputs' variance is taken to be in proportion."""


class Attempt(NamedTuple, Generic[Choice]):
    choices: list[Choice]
    verdict: Verdict


class Allocation(Generic[Choice]):
    """Measures how strongly each site's noise reaches the outputs, and lines up the steps back to the original.

    The step that removes most error for its cost comes first. Runs of the whole model then find how many are needed.
    """

    def __init__(self, scheme: GradedScheme[Choice], progress: Callable[[str], None]) -> None:
        self._scheme, self._progress = scheme, progress
        self.attempts: list[Attempt[Choice]] = []
        self._best = scheme.choose(set())
        self._gains: dict[object, Array] = {}
        """For each site, the variance in each output that a unit of noise causes."""

    def variances(self, choice: Choice) -> Array:
        """What it is expected to add to each output."""
        return self._gains[self._scheme.site(choice)] * self._scheme.noise(choice)

    def meet(self, experiment: Experiment[Choice], tolerance: float, narrowed: Narrowing[Choice]) -> Attempt[Choice]:
        """The attempt that gives up least and is within the tolerance. At worst it has no choices."""
        passed = Attempt[Choice]([], Verdict(0.0))
        if not self._best:
            return passed
        verdict = typical = self._attempt(experiment, self._best, tolerance)
        probes = [self._probe(choice, tolerance) for choice in self._best]
        if verdict.error > tolerance and probes != self._best:  # gross errors hide which sets are the delicate ones
            typical = self._attempt(experiment, probes, tolerance)
        self._measure(probes, *narrowed(typical))
        if verdict.error <= tolerance:
            return self.attempts[0]
        steps, predicted = self._steps(probes, typical)
        verdict = Verdict(verdict.error, parts=np.sqrt(predicted[0]).tolist())
        low, high, last = 0, len(steps), 0
        while high - low > 1 and len(self.attempts) < _MOST_ATTEMPTS and passed.verdict.error < _NEAR * tolerance:
            count = (low + high) // 2
            if 0 < verdict.error < math.inf and len(self.attempts) < _MOST_ATTEMPTS - 2:
                expected = (predicted * np.square(_parts(verdict)) / (predicted[last] + 1e-30)).max(1)
                count = min(max(int(np.argmax(expected <= _NEAR * tolerance**2)), low + 1), high - 1)
            choices = self._scheme.choose(set(steps[:count]))
            verdict, last = self._attempt(experiment, choices, tolerance), count
            if verdict.error <= tolerance:
                high, passed = count, self.attempts[-1]
            else:
                low = count
        return self._spend_slack(experiment, tolerance, passed, steps[:high])

    def _spend_slack(
        self, experiment: Experiment[Choice], tolerance: float, passed: Attempt[Choice], steps: Sequence[Choice]
    ) -> Attempt[Choice]:
        """Much is left where the error leaps, as when a rounding flips a decision. Sites after that one cannot flip it.

        So the steps at all sites from some place on are undone, as far as their own errors allow.
        """
        slack = _NEAR * tolerance**2 - _parts(passed.verdict).max() ** 2
        place = {self._scheme.site(choice): index for index, choice in enumerate(self._best)}
        low, high, most = 0, len(place), 0.0
        for _ in range(_MOST_RESTORINGS if slack > _MUCH_SLACK * tolerance**2 else 0):
            start, rejected, room = (low + high) // 2, set(steps), slack / _MARGIN_ON_VARIANCE
            for step in (step for step in reversed(steps) if place[self._scheme.site(step)] >= start):
                added = self.variances(step) - sum(map(self.variances, self._scheme.fallbacks(step)[:1]))
                if (room := room - added.max()) < 0:
                    break
                rejected.remove(step)
            if (regained := sum(self._scheme.cost(step) for step in steps if step not in rejected)) <= most:
                break
            if self._attempt(experiment, self._scheme.choose(rejected), tolerance).error > tolerance:
                low = start
            else:
                passed, high, most = self.attempts[-1], start, regained
        return passed

    def _attempt(self, experiment: Experiment[Choice], choices: list[Choice], tolerance: float) -> Verdict:
        so_far = f"; the last had an error of {self.attempts[-1].verdict.error:.2g}" if self.attempts else ""
        self._progress(f"run {len(self.attempts) + 1} of the whole model{so_far}")
        self.attempts.append(Attempt(choices, experiment.run(choices, tolerance)))
        return self.attempts[-1].verdict

    def _measure(self, probes: Sequence[Choice], experiment: Experiment[Choice], most_runs: int) -> None:
        """With more sites than runs, neighbours are tried together."""
        scheme = self._scheme
        groups, found = np.array_split(np.arange(len(probes)), min(len(probes), most_runs)), []
        for number, group in enumerate(groups, 1):
            self._progress(f"trying layer {number} of {len(groups)}")
            choices = [probes[index] for index in group]
            errors = _parts(experiment.run(choices, math.inf, in_segments=True))
            found.append(np.square(errors) / (sum(map(scheme.noise, choices)) + 1e-30))
        gains = np.array(np.broadcast_arrays(*found))
        for number, group in enumerate(groups):
            # One draw of the noise may happen to cancel, so a site is not trusted to be far milder than those near it.
            near = np.median(gains[max(number - _NEIGHBOURS, 0) : number + _NEIGHBOURS + 1], 0)
            least = np.maximum(_LEAST_OF_NEIGHBOURS * near, _UNSEEN)
            self._gains |= {scheme.site(probes[index]): np.maximum(gains[number], least) for index in group}

    def _probe(self, first: Choice, tolerance: float) -> Choice:
        """The outputs follow a site's noise in proportion only while that is small."""
        ladder, noise = [first, *self._scheme.fallbacks(first)], self._scheme.noise
        return next((choice for choice in ladder if _FAINTEST < noise(choice) <= tolerance**2), first)

    def _steps(self, probes: Sequence[Choice], whole: Verdict) -> tuple[list[Choice], Array]:
        """The choice that each step rejects, and the variances that are expected after each number of steps.

        `whole` is the verdict on all `probes` together.
        """
        ladders = [[choice, *self._scheme.fallbacks(choice)] for choice in self._best]
        outputs, rungs = len(self.variances(self._best[0])), max(map(len, ladders)) + 1
        variances, costs = np.zeros((len(ladders), rungs, outputs)), np.full((len(ladders), rungs), np.inf)
        for index, ladder in enumerate(ladders):
            variances[index, : len(ladder)] = [self.variances(choice) for choice in ladder]
            costs[index, : len(ladder) + 1] = np.cumsum([0, *map(self._scheme.cost, ladder)])
        if whole.error < math.inf:
            variances *= (np.square(_parts(whole)) + 1e-30) / np.maximum(sum(map(self.variances, probes)), 1e-30)
        sites, at = np.arange(len(ladders)), np.zeros(len(ladders), int)
        steps, predicted = [], [variances[:, 0].sum(0)]
        while (is_open := (np.arange(rungs) > at[:, None]) & (costs < np.inf)).any():
            weights = (predicted[-1] / predicted[-1].max(initial=1e-300)) ** (_NORM - 1)
            with np.errstate(all="ignore"):
                worth = (variances[sites, at][:, None] - variances) @ weights / (costs - costs[sites, at][:, None])
            site, rung = np.unravel_index(np.where(is_open, worth, -np.inf).argmax(), worth.shape)
            for choice in ladders[site][at[site] : rung]:  # one at a time, since the last leap may be too long
                steps.append(choice)
                at[site] += 1
                predicted.append(variances[sites, at].sum(0))
        return steps, np.array(predicted)


def _parts(verdict: Verdict) -> Array:
    return np.array([min(error, _HOPELESS) for error in verdict.parts or [verdict.error]])
