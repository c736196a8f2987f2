"""Finds the units to keep wide so that the outputs come within a tolerance."""

from __future__ import annotations

import math
from collections.abc import Callable, Set
from typing import NamedTuple

from onnxc.passes.float16.trials import Trials
from onnxc.rewrite.precision import Unit, Units

_MOST_PROBES = 36
"""After this many runs, stretches are no longer split, and are widened whole."""
_LIGHT = 0.1
"""What widening a unit costs, beside 1 for one that gains from being narrow."""


class _Stretch(NamedTuple):
    """Consecutive units, the error when only they are narrow, and the cost of widening them."""

    units: list[Unit]
    error: float
    cost: float

    @property
    def worth(self) -> float:
        return self.error**2 / self.cost


class Calibration:
    """Rounding errors add up roughly in squares, so each stretch of the graph can be tried alone.

    The one with the largest error is halved until it is small, and then widened. That goes on until the rest should
    be good enough, which a run of the whole confirms.
    """

    def __init__(self, trials: Trials, units: Units, narrow_without: Callable[[Set[Unit]], set[Unit]]) -> None:
        self.trials = trials
        self.units = units
        self.narrow_without = narrow_without
        self.widened: dict[Unit, str] = {}
        self.error = math.inf
        self._runs = 0

    def meet(self, tolerance: float) -> set[Unit]:
        """The narrow units. `error` is still above the tolerance only if nothing is left to widen."""
        narrow = self.narrow_without(set())
        self.error = self._run(narrow)
        stretches: list[_Stretch] = []
        while self.error > tolerance:
            listed = {unit for stretch in stretches for unit in stretch.units} | self.widened.keys()
            if fresh := [u for u in self.units if u in narrow and not u.is_interface and u not in listed]:
                stretches.append(self._stretch(fresh, 0.0 if stretches else self.error))
            if not stretches:
                break
            self._widen_worst(stretches, tolerance)
            narrow = self.narrow_without(self.widened.keys())
            self.error = self._run(narrow)
        return narrow

    def _widen_worst(self, stretches: list[_Stretch], tolerance: float) -> None:
        """Widen one stretch at least, and more while those that are left add up to more than the tolerance."""
        while stretches:
            may_split = self._runs < _MOST_PROBES
            worst = max(stretches, key=lambda stretch: stretch.error if may_split else stretch.worth)
            stretches.remove(worst)
            if may_split and worst.cost >= 2:
                middle = len(worst.units) // 2
                halves = worst.units[:middle], worst.units[middle:]
                stretches += [self._stretch(half, self._run(set(half))) for half in halves]
                continue
            reason = f"the outputs would not be within {tolerance:g} on {self.trials.source}"
            self.widened |= dict.fromkeys(worst.units, reason)
            if math.hypot(*(stretch.error for stretch in stretches)) <= tolerance:
                return

    def _stretch(self, units: list[Unit], error: float) -> _Stretch:
        return _Stretch(units, error, sum(1 if self.units.gains(unit) else _LIGHT for unit in units))

    def _run(self, narrow: Set[Unit]) -> float:
        self._runs += 1
        so_far = f"; the error so far is {self.error:.2g}" if self._runs > 1 else ""
        self.trials.compilation.progress(f"run {self._runs} with true {self.units.new} rounding{so_far}")
        return self.trials.error_with(self.units, narrow)
