"""Finds the units to keep wide so that the outputs come within a tolerance."""

from __future__ import annotations

import math
from collections.abc import Callable, Set
from typing import NamedTuple

from onnxc.passes.float16.trials import Trials
from onnxc.rewrite.precision import Unit, Units

_MOST_PROBES = 40
"""After this many runs, stretches are no longer split, and are widened whole."""


class _Stretch(NamedTuple):
    """Consecutive units, and the error when only they are narrow."""

    units: list[Unit]
    error: float


class Calibration:
    """Rounding errors add up roughly in squares. So the stretch of the graph that gives the largest error alone is
    halved until it is small, and then widened, until the rest should be good enough. A run of the whole confirms it.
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
            listed = {unit for stretch in stretches for unit in stretch.units}
            candidates = (unit for unit in self.units if unit in narrow and not unit.is_interface)
            if fresh := [unit for unit in candidates if unit not in listed]:
                stretches.append(_Stretch(fresh, 0.0 if stretches else self.error))
            if not stretches:
                break
            self._widen_worst(stretches, tolerance)
            narrow = self.narrow_without(self.widened.keys())
            self.error = self._run(narrow)
        return narrow

    def _widen_worst(self, stretches: list[_Stretch], tolerance: float) -> None:
        """Widen one stretch at least, and more while those that are left add up to more than the tolerance."""
        while stretches:
            worst = max(stretches, key=lambda stretch: stretch.error)
            stretches.remove(worst)
            if len(worst.units) > 1 and self._runs < _MOST_PROBES:
                middle = len(worst.units) // 2
                stretches += [
                    _Stretch(part, self._run(set(part))) for part in (worst.units[:middle], worst.units[middle:])
                ]
                continue
            reason = f"the outputs would not be within {tolerance:g} on {self.trials.source}"
            self.widened |= dict.fromkeys(worst.units, reason)
            if math.hypot(*(stretch.error for stretch in stretches)) <= tolerance:
                return

    def _run(self, narrow: Set[Unit]) -> float:
        self._runs += 1
        so_far = f"; the error so far is {self.error:.2g}" if self._runs > 1 else ""
        self.trials.compilation.progress(f"run {self._runs} with true {self.units.new} rounding{so_far}")
        return self.trials.error_with(self.units, narrow)
