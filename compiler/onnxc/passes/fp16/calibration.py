"""Finds the units to keep wide so that the outputs come within a tolerance."""

from __future__ import annotations

import math
from collections.abc import Callable, Set
from typing import NamedTuple

from onnxc.passes.fp16.trials import Trials, weight_bytes
from onnxc.rewrite.casts import Unit, Units

_MOST_PROBES, _MOST_PROBES_IF_LARGE = 96, 36
"""After this many runs, stretches are no longer split, and are widened whole."""
_LARGE_BYTES = 1 << 28
"""With more weights than this, each run takes too long for many probes."""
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

    def __init__(
        self, trials: Trials, units: Units, narrow_without: Callable[[Set[Unit]], set[Unit]], tolerance: float
    ) -> None:
        self.tolerance = tolerance
        self.trials = trials
        self.units = units
        self.narrow_without = narrow_without
        self.widened: dict[Unit, str] = {}
        self.error = math.inf
        self._taken: list[_Stretch] = []
        self._runs = 0
        self._fails_as_written = False
        is_large = weight_bytes(trials.compilation.model) > _LARGE_BYTES
        self._most_probes = _MOST_PROBES_IF_LARGE if is_large else _MOST_PROBES

    def meet(self, margin: float = 1.0) -> set[Unit]:
        """The narrow units. `error` is still above the tolerance only if nothing is left to widen.

        A search stops just under its limit, on the inputs that it saw. So it aims at `margin` times the tolerance.
        """
        narrow = self.narrow_without(set())
        self.error = self._confirm(narrow)
        if self.error > self.tolerance:
            self.tolerance *= margin
        stretches: list[_Stretch] = []
        while self.error > self.tolerance:
            listed = {unit for stretch in stretches for unit in stretch.units} | self.widened.keys()
            if fresh := [u for u in self.units if u in narrow and not u.is_interface and u not in listed]:
                stretches.append(self._stretch(fresh, 0.0 if stretches else self.error))
            if not stretches:
                break
            self._widen_worst(stretches)
            narrow = self.narrow_without(self.widened.keys())
            self.error = self._confirm(narrow)
        return self._spend_slack(narrow)

    def _spend_slack(self, narrow: set[Unit]) -> set[Unit]:
        """Widening often overshoots. The stretches that bought least become narrow again, if the whole then passes."""
        slack, returned = self.tolerance**2 - self.error**2, list[_Stretch]()
        for stretch in sorted(self._taken, key=lambda stretch: stretch.worth):
            if stretch.cost >= 1 and stretch.error**2 <= slack:
                slack -= stretch.error**2
                returned.append(stretch)
        if not returned:
            return narrow
        while returned:
            kept = self.widened.keys() - {unit for stretch in returned for unit in stretch.units}
            if (error := self._confirm(more := self.narrow_without(kept))) <= self.tolerance:
                self.error, self.widened = error, {unit: why for unit, why in self.widened.items() if unit in kept}
                return more
            returned = returned[: len(returned) // 2]
        self._confirm(narrow)  # so that the trials' doubts are about the result
        return narrow

    def _confirm(self, narrow: Set[Unit]) -> float:
        """One run is one draw of the rounding errors, so onnxruntime's own rounding must pass too.

        If that gives a NaN or fails, true rounding cannot show the cause, and all later runs are made both ways.
        """
        error = self._run(narrow, self.trials.error_with)
        if error <= self.tolerance and not self._fails_as_written:
            error = max(error, self._run_as_written(narrow))
            self._fails_as_written = math.isinf(error)
        return error

    def _widen_worst(self, stretches: list[_Stretch]) -> None:
        """Widen one stretch at least, and more while those that are left add up to more than the tolerance.

        A later round only makes up for what the last run of the whole missed by.
        """
        tolerance = self.tolerance
        excess = self.error**2 - tolerance**2 if self.widened else math.inf
        while stretches:
            may_split = self._runs < self._most_probes
            worst = max(stretches, key=lambda stretch: stretch.error if may_split else stretch.worth)
            stretches.remove(worst)
            if may_split and worst.cost >= 2:
                stretches += self._halves(worst)
                continue
            reason = f"the outputs would not be within {tolerance:g} on {self.trials.source}"
            self.widened |= dict.fromkeys(worst.units, reason)
            self._taken.append(worst)
            excess -= worst.error**2
            if excess <= 0 or math.hypot(*(stretch.error for stretch in stretches)) <= tolerance:
                return

    def _halves(self, whole: _Stretch) -> list[_Stretch]:
        """Errors that happen to cancel make a half look harmless, so the two share at least the error of the whole."""
        middle = len(whole.units) // 2
        halves = whole.units[:middle], whole.units[middle:]
        errors = [self._run(set(half), self.trials.error_of_stretch) for half in halves]
        if 0 < (found := math.hypot(*errors)) < whole.error < math.inf:
            errors = [error * whole.error / found for error in errors]
        return list(map(self._stretch, halves, errors))

    def _stretch(self, units: list[Unit], error: float) -> _Stretch:
        return _Stretch(units, error, sum(1 if self.units.gains(unit) else _LIGHT for unit in units))

    def _run(self, narrow: Set[Unit], measure: Callable[[Units, Set[Unit], float], float]) -> float:
        self._runs += 1
        so_far = f"; the error so far is {self.error:.2g}" if self._runs > 1 else ""
        self.trials.compilation.progress(f"run {self._runs} with true {self.units.new} rounding{so_far}")
        error = measure(self.units, narrow, self.tolerance)
        return max(error, self._run_as_written(narrow)) if self._fails_as_written else error

    def _run_as_written(self, narrow: Set[Unit]) -> float:
        return self.trials.error_with(self.units, narrow, self.tolerance, as_written=True)
