"""Explores one op.

It starts from a case that works and varies each choice in turn. Then it changes several at a time, until the
conditions learned so far have foretold a run of verdicts. A bad case that none foretold is reduced first. So each
fault is seen with good cases close by, which shows its cause, and most runs go to the ops with most faults.
"""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from functools import cached_property

from onnxc.ir import OpDef
from onnxc.schema import Registry
from onnxc.testing.probe.case import draw_sample
from onnxc.testing.probe.cases import Subject
from onnxc.testing.probe.draw import Draw, Operand, Traits
from onnxc.testing.probe.features import Features
from onnxc.testing.probe.findings import Attempt, Finding, comparable, summarize
from onnxc.testing.probe.judge import Judge, Verdict
from onnxc.testing.probe.learning import Condition, holds, learn

_MOST_BLIND_TRIES = 16
_LEAST_FULL_EFFORT = 0.5
_MOST_RUNS_PER_VARIATION = 4
_ENOUGH_SUPPORT = 8
"""Cases that fall under a condition with this many bad ones, and no good one, are no longer run."""


class Survey:
    def __init__(self, subject: Subject, op: OpDef, traits: Traits, judge: Judge, registry: Registry) -> None:
        self._subject, self._op, self._traits, self._judge = subject, op, traits, judge
        self._registry = registry
        self._random = random.Random(op.name)
        self._tried: dict[tuple[int, ...], Attempt | None] = {}
        self._attempts: list[Attempt] = []
        self._conditions: list[Condition] = []

    def run(self, effort: float) -> Finding:
        """With little effort, only some of the single variations are tried, and nothing more."""
        share = min(effort / _LEAST_FULL_EFFORT, 1)
        if base := self._first_good(share):
            if self._depends_on_data(base):
                return summarize(self._op, self._attempts, [()], self._registry)
            variations = list(_variations(base.choices, base.widths))
            for choices in self._random.sample(variations, len(variations))[: round(len(variations) * share)]:
                self._try(choices)
            self._learn()
            if share == 1:
                self._explore(base, round(len(variations) * effort * self._subject.weight))
        return summarize(self._op, self._attempts, self._conditions, self._registry)

    def _first_good(self, share: float) -> Attempt | None:
        plain = self._draw(())
        widths = [*plain.widths, 2]  # the last choice spells the defaults out
        nearby = sorted(_variations([0] * len(widths), widths), key=max)  # a choice's first option is its likeliest
        for choices in [(), *nearby]:
            if (attempt := self._try(choices)) and not attempt.is_bad:
                return attempt
            if len(self._attempts) >= min(len(widths) + 2, _MOST_BLIND_TRIES) * share:
                break
        return None

    def _depends_on_data(self, base: Attempt) -> bool:
        for position in self._draw(base.choices).of_data:
            for option in range(base.widths[position]):
                attempt = self._try((*base.choices[:position], option, *base.choices[position + 1 :]))
                if attempt and attempt.is_bad:
                    return True
        return False

    def _explore(self, base: Attempt, size: int) -> None:
        streak, most = 0, len(self._attempts) + _MOST_RUNS_PER_VARIATION * size
        for _ in range(2 * most):
            if streak >= (size if self._conditions else size // 3) or len(self._attempts) >= most:
                break
            if attempt := self._try(self._mutated(self._parent()), skip_settled=True):
                streak += not attempt.is_bad
                if attempt.is_bad != self._is_foretold_bad(attempt) and attempt in comparable(self._attempts):
                    streak = 0
                    self._reduce(attempt, base)
                    self._learn()
        self._learn()

    def _parent(self) -> Attempt:
        """Half of the time a bad case, to see whether its fault reaches further than its condition does."""
        attempts = comparable(self._attempts)
        if self._conditions and self._random.random() < 0.5:
            condition = self._random.choice(self._conditions)
            return self._random.choice([each for each in attempts if each.is_bad and holds(condition, each.row)])
        return self._random.choice([each for each in attempts if not each.is_bad])

    def _mutated(self, parent: Attempt) -> list[int]:
        choices = list(parent.choices)
        for position in self._random.sample(range(len(choices)), min(self._random.randint(1, 3), len(choices))):
            choices[position] = self._random.randrange(parent.widths[position])
        return choices

    def _reduce(self, attempt: Attempt, base: Attempt) -> None:
        """Takes back each choice that the fault does not need."""
        for position, plain in enumerate(base.choices):
            if attempt.is_bad and attempt.choices[position : position + 1] not in ((plain,), ()):
                simpler = self._try((*attempt.choices[:position], plain, *attempt.choices[position + 1 :]))
                attempt = simpler if simpler and simpler.is_bad else attempt

    def _try(self, choices: Sequence[int], *, skip_settled: bool = False) -> Attempt | None:
        """With `skip_settled`, there is no attempt for a case whose verdict is known well enough."""
        while choices and not choices[-1]:
            choices = choices[:-1]
        if (key := tuple(choices)) in self._tried:
            return None if skip_settled else self._tried[key]
        self._tried[key] = None
        draw = Draw(self._op, self._traits, key)
        if (sample := draw_sample(self._subject, draw)) is None:
            return None
        attempt = Attempt(sample.case.model, tuple(draw.taken), tuple(draw.widths), self._features)
        if attempt.rank > (self._traits.max_rank or attempt.rank) or (skip_settled and self._is_settled(attempt)):
            return None
        seen = self._judge.observe(sample.case, sample.expected)
        attempt.verdict = seen.verdict if self._traits.exact_ranks.isdisjoint(seen.reshaped) else Verdict.WRONG
        self._attempts.append(attempt)
        self._tried[key] = attempt
        return attempt

    def _is_foretold_bad(self, attempt: Attempt) -> bool:
        return any(holds(condition, attempt.row) for condition in self._conditions)

    def _is_settled(self, attempt: Attempt) -> bool:
        for condition in self._conditions:
            if holds(condition, attempt.row):
                covered = [each.is_bad for each in self._attempts if holds(condition, each.row)]
                if len(covered) >= _ENOUGH_SUPPORT and all(covered):
                    return True
        return False

    def _learn(self) -> None:
        attempts = comparable(self._attempts)
        is_bad = [attempt.is_bad for attempt in attempts]
        self._conditions = (
            learn(self._features.all, [attempt.row for attempt in attempts], is_bad) if any(is_bad) else []
        )

    @cached_property
    def _features(self) -> Features:
        plain, settings = self._draw(()), set[str]()
        for choices in [(), *_variations(plain.taken, plain.widths)]:
            parameters = self._subject.make(Draw(self._op, self._traits, choices))
            settings |= {name for name, given in parameters.items() if isinstance(given, Operand) and given.is_setting}
        return Features.of_op(self._subject, self._op, settings, self._registry)

    def _draw(self, choices: Sequence[int]) -> Draw:
        self._subject.make(draw := Draw(self._op, self._traits, choices))
        return draw


def _variations(choices: Sequence[int], widths: Sequence[int]) -> Iterator[tuple[int, ...]]:
    for position, width in enumerate(widths):
        for other in range(width):
            if other != choices[position]:
                yield (*choices[:position], other, *choices[position + 1 :])
