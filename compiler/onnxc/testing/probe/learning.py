"""Finds short conditions that hold for every bad case and for as few good ones as can be.

This is sequential covering with a beam search. A set of cases is an integer, with one bit for each.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from onnxc.testing.probe.features import Absent, Feature

Row: TypeAlias = Sequence[Any]
_LONGEST = 3
_BEAM = 5
_SEEDS = 3
_LENGTH = 2.5
"""A literal costs about as much as ruling out this many good cases. Some are good only by luck, and a condition
that bends around each of those would let unseen bad ones through."""
_OBVIOUS = 0.9
"""A literal that costs less, and holds for several bad cases and no good one, needs no search."""
_TESTS: dict[str, Callable[[Any, Any], bool]] = {
    "==": lambda one, other: one == other,
    "!=": lambda one, other: one != other,
    "<": lambda one, other: one < other,
    ">": lambda one, other: one > other,
}


@dataclass(frozen=True)
class Literal:
    feature: Feature
    column: int
    test: str
    value: Any

    def holds_for(self, found: Any) -> bool:
        """Data that is known only at run time may be anything, so a test of it holds when in doubt."""
        if found is None or found is Absent:
            return found is None and self.feature.reads_data
        return bool(_TESTS[self.test](found, self.value))

    def __str__(self) -> str:
        text = self.feature.text
        if isinstance(self.value, bool):
            text = text if self.value else _negation(text)
        else:
            text = f"{text} {self.test} {spelled(self.value)}"
        if self.feature.reads_data:
            return f"maybe({text})"
        return f"({text})" if " or " in text else text


Condition: TypeAlias = tuple[Literal, ...]


def holds(condition: Condition, row: Row) -> bool:
    return all(literal.holds_for(row[literal.column]) for literal in condition)


def written(condition: Condition) -> str:
    guards = [f"{name} != none" for literal in condition for name in literal.feature.needs]
    guards = [guard for guard in guards if f"not is_const({guard.split()[0]})" not in map(str, condition)]
    return " and ".join(dict.fromkeys([*guards, *map(str, condition)]))


def spelled(value: Any) -> str:
    if value is None:
        return "none"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(spelled, value))}]"
    return f'"{value}"' if isinstance(value, str) else f"{value:.7g}" if isinstance(value, float) else str(value)


def learn(features: Sequence[Feature], rows: Sequence[Row], is_bad: Sequence[bool]) -> list[Condition]:
    """A condition with no literals rules out the whole op."""
    bad = _as_set(is_bad)
    good = ~bad & ((1 << len(rows)) - 1)
    by_cases: dict[int, Literal] = {}
    for cases, literal in sorted(_literals(features, rows), key=lambda entry: _cost(entry[1])):
        by_cases.setdefault(cases, literal)
    found: list[tuple[int, Condition]] = []
    left = bad
    for cases, literal in sorted(by_cases.items(), key=lambda entry: -entry[0].bit_count()):
        if _cost(literal) < _OBVIOUS and not cases & good and (cases & left).bit_count() > 1:
            found.append((cases, (literal,)))
            left &= ~cases
    while left:
        seeds = [1 << index for index in range(len(rows)) if left >> index & 1]
        searches = (_search(seed, by_cases, left, bad, good) for seed in seeds[:: -(-len(seeds) // _SEEDS)])
        _, cases, condition = max(searches, key=lambda result: result[0])
        found.append((cases, condition))
        left &= ~cases
    found = _merged(found, {literal: cases for cases, literal in by_cases.items()}, good)
    for entry in found[::-1]:  # others may have made a condition needless
        covered_by_others = 0
        for other in found:
            covered_by_others |= other[0] if other is not entry else 0
        if not bad & ~covered_by_others:
            found.remove(entry)
    return [condition for _, condition in found]


def _merged(found: list[tuple[int, Condition]], cases_of: dict[Literal, int], good: int) -> list[tuple[int, Condition]]:
    """A literal that many conditions share stands for them all, if that costs fewer good cases than it saves."""
    for literal, _ in Counter(literal for _, condition in found for literal in condition).most_common():
        sharing = [condition for _, condition in found if literal in condition]
        lost = cases_of[literal] & good
        for cases, _ in found:
            lost &= ~cases
        if len(sharing) > 1 and lost.bit_count() < _LENGTH * (sum(map(len, sharing)) - 1):
            found = [entry for entry in found if literal not in entry[1]] + [(cases_of[literal], (literal,))]
    return found


def _search(seed: int, literals: dict[int, Literal], left: int, bad: int, good: int) -> tuple[float, int, Condition]:
    """The best condition that holds for the seed, with its score and its cases."""

    def score(cases: int, cost: float) -> float:
        support = (cases & left).bit_count() + (cases & bad).bit_count() / 8
        return support - (cases & good).bit_count() - _LENGTH * cost

    fitting = [(cases, literal, _cost(literal)) for cases, literal in literals.items() if cases & seed]
    beam: list[tuple[int, float, Condition]] = [(bad | good, 0, ())]
    best: tuple[float, int, Condition] = score(bad | good, 0), bad | good, ()
    for _ in range(_LONGEST):
        longer: dict[int, tuple[int, float, Condition]] = {}
        for cases, cost, condition in beam:
            for others, literal, more in fitting:
                both = cases & others
                if both & good != cases & good and (both not in longer or cost + more < longer[both][1]):
                    longer[both] = both, cost + more, (*condition, literal)
        ranked = sorted(((score(*entry[:2]), entry) for entry in longer.values()), key=lambda pair: -pair[0])
        if ranked and ranked[0][0] > best[0]:
            best = ranked[0][0], ranked[0][1][0], ranked[0][1][2]
        open_ended = [entry for _, entry in ranked if entry[0] & good]
        widest = sorted(open_ended, key=lambda entry: (entry[0] & good).bit_count() / 4 - (entry[0] & left).bit_count())
        beam = open_ended[:_BEAM] + widest[:_BEAM]
    return best


def _literals(features: Sequence[Feature], rows: Sequence[Row]) -> Iterator[tuple[int, Literal]]:
    """Each with the cases that it holds for."""
    for column, feature in enumerate(features):
        by_value = defaultdict[Any, int](int)
        for index, row in enumerate(rows):
            by_value[bool(row[column]) if isinstance(row[column], np.bool_) else row[column]] |= 1 << index
        for value in sorted(value for value in by_value if isinstance(value, int | str)):
            tests = _TESTS if type(value) is int else ["=="] if isinstance(value, bool) else ["==", "!="]
            for literal in (Literal(feature, column, test, value) for test in tests):
                yield sum(cases for found, cases in by_value.items() if literal.holds_for(found)), literal


def _cost(literal: Literal) -> float:
    """A bound says more than one number that happened to be tried."""
    is_one_number = type(literal.value) is int and literal.test in ("==", "!=") and literal.value not in (0, 1)
    return literal.feature.cost + 0.2 * is_one_number + 0.05 * bool(literal.feature.needs)


def _as_set(flags: Sequence[bool]) -> int:
    return sum(1 << index for index, flag in enumerate(flags) if flag)


def _negation(text: str) -> str:
    if " and " in text or " or " in text:
        return f"not ({text})"
    for one, other in ((" == ", " != "), (" != ", " == "), (" in ", " not in ")):
        if one in text and not text.startswith(("any(", "all(")):
            return text.replace(one, other)
    return f"not {text}"
