"""Times several things in turn, and says how sure their ratio is."""

from __future__ import annotations

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass

_FEWEST_ROUNDS, _MOST_ROUNDS = 10, 5000
_CONFIDENCE = 0.95


@dataclass(frozen=True)
class Schedule:
    warmup: int = 3
    runs: int | None = None
    """Without it, rounds go on until each model has had about `seconds`."""
    seconds: float = 3.0

    def wants_more(self, rounds: int, seconds_each: float) -> bool:
        if self.runs is not None:
            return rounds < self.runs
        return rounds < _FEWEST_ROUNDS or (rounds < _MOST_ROUNDS and seconds_each < self.seconds)


def interleave(timers: Sequence[Callable[[], float]], schedule: Schedule) -> list[list[float]]:
    """Each timer's samples. A round runs each once, so a drift in the machine's speed touches all alike.

    Every other round goes backwards, since the one before leaves its mark on the caches.
    """
    for timer in timers:
        for _ in range(schedule.warmup):
            timer()
    samples: list[list[float]] = [[] for _ in timers]
    turns, spent = list(zip(timers, samples)), 0.0
    while schedule.wants_more(len(samples[0]), spent / len(timers)):
        for timer, taken in turns:
            taken.append(timer())
            spent += taken[-1]
        turns.reverse()
    return samples


def percentile(samples: Sequence[float], share: float) -> float:
    return sorted(samples)[math.ceil(share * len(samples)) - 1]


def ratio(samples: Sequence[float], baseline: Sequence[float]) -> tuple[float, tuple[float, float] | None]:
    """The median ratio within a round, and its 95% interval; none for fewer than six rounds.

    The interval is the sign test's, which assumes nothing about how latencies are distributed.
    """
    ratios = sorted(sample / base for sample, base in zip(samples, baseline))
    count, rank, ways, tail = len(ratios), 0, 1, 1
    while 2 * tail / 2**count <= 1 - _CONFIDENCE:  # the chance that `rank` or fewer lie on one side of the median
        ways = ways * (count - rank) // (rank + 1)
        rank, tail = rank + 1, tail + ways
    return statistics.median(ratios), (ratios[rank - 1], ratios[-rank]) if rank else None
