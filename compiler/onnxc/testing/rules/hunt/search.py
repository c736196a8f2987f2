"""Spends a budget of tries on the neighbours of a rule's passing cases."""

from __future__ import annotations

import zlib
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np

from onnxc.pat.rule import PatRule
from onnxc.pat.syntax import Literal
from onnxc.rewrite.rule import RuleSet
from onnxc.runtime.backends.base import RunError
from onnxc.runtime.inputs.flavours import Flavour, Values
from onnxc.testing.rules.hunt.example import Example, Role
from onnxc.testing.rules.hunt.exemptions import Exemptions
from onnxc.testing.rules.hunt.experiment import Counterexample, Experiment, Tally
from onnxc.testing.rules.hunt.mutations.attributes import other_attributes
from onnxc.testing.rules.hunt.mutations.constants import faint_channels, other_binding_times, other_constants
from onnxc.testing.rules.hunt.mutations.operands import other_operands
from onnxc.testing.rules.hunt.mutations.sizes import other_ranks, other_sizes, run_time_sizes
from onnxc.testing.rules.hunt.mutations.types import other_types
from onnxc.testing.rules.hunt.probes import size_probes, value_probes
from onnxc.testing.rules.hunt.roles import is_small, with_constants_apart, with_roles
from onnxc.testing.rules.hunt.shrink import shrink

Mutation: TypeAlias = Callable[[Example, Values], Iterator[Example]]
Item = TypeVar("Item")

TRIES = 1000
_TRIES_FOR_EACH_START = 25
_FEW_FLAVOURS = 3
_SINGLE_SHARE = 0.75
"""Of the tries, how many may go to single changes. The rest go to changes of changed examples."""


class Start(NamedTuple):
    """A case of a `check` that passes. Those with one `path` take the same way through the rule."""

    rule: PatRule
    example: Example
    named: frozenset[str]
    path: object
    tolerance: float | None
    has_expectation: bool


class _Try(NamedTuple):
    start: Start
    experiment: Experiment
    example: Example
    is_thorough: bool
    """Whether to run it on every flavour of data."""


class Search:
    def __init__(self, name: str, helpers: RuleSet, exemptions: Exemptions, seed: int) -> None:
        self.helpers = helpers
        self.exemptions = exemptions
        self.rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
        self.tally = Tally()
        self._agreed: list[_Try] = []
        self._mutations: list[Mutation] = [
            other_types, other_sizes, run_time_sizes, other_ranks, other_constants, other_binding_times, other_operands,
            partial(other_attributes, registry=helpers.registry),
        ]  # fmt: skip

    def run(self, starts: Sequence[Start], tries: int) -> Counterexample | None:
        chosen = islice(filter(None, map(self._first_try, self._varied(starts))), -(-tries // _TRIES_FOR_EACH_START))
        firsts = list(chosen)
        streams = [self._changes(first, m) for first in firsts for m in (*self._mutations, faint_channels)]
        singles = islice(_round_robin(self._shuffled(streams)), int(tries * _SINGLE_SHARE))
        for attempt in islice(chain(firsts, singles, self._walk()), tries):
            result = attempt.experiment.run(attempt.example, self._probes(attempt))
            if isinstance(result, Counterexample):
                return shrink(result, replace(attempt.experiment, tally=Tally()).run)
            if result:
                self._agreed.append(attempt)
        return None

    def _varied(self, starts: Sequence[Start]) -> Iterator[Start]:
        """One for each path through the rule, before a second for any."""
        by_path: dict[object, list[Start]] = {}
        for start in self._shuffled(starts):
            by_path.setdefault(start.path, []).append(start)
        return _round_robin([iter(alike) for alike in by_path.values()])

    def _first_try(self, start: Start) -> _Try | None:
        example = with_roles(with_constants_apart(start.example, start.named), self.helpers.registry)
        experiment = Experiment(start.rule, self.helpers, self.exemptions, example, start.tolerance, self.tally)
        try:
            left = experiment.left_side(example)
            left.run([example.feeds], fall_back=False)
        except RunError:
            return None
        experiment.trusts_reference = left.lacks_kernel
        # A left side that does not give what the check expects is no oracle.
        if start.has_expectation and replace(experiment, tally=Tally()).run(example) is not True:
            return None
        return _Try(start, experiment, example, is_thorough=True)

    def _changes(self, origin: _Try, mutation: Mutation) -> Iterator[_Try]:
        for example in self._shuffled(list(mutation(origin.example, self._values(origin)))):
            settings = example.having(Role.SETTING)
            is_reset = any(leaf is not origin.example.leaves.get(name) for name, leaf in settings.items())
            if not is_reset or is_small(example, self.helpers.registry):
                yield origin._replace(example=example, is_thorough=mutation in (other_types, faint_channels))

    def _walk(self) -> Iterator[_Try]:
        """More changes to examples that agreed; as many as there were of those."""
        for _ in range(len(self._agreed)):
            origin = self._agreed[self.rng.integers(len(self._agreed))]
            yield from islice(self._changes(origin, self._mutations[self.rng.integers(len(self._mutations))]), 3)

    def _probes(self, attempt: _Try) -> Iterator[dict[str, object]]:
        values, flavours = self._values(attempt), list(Flavour)
        if not attempt.is_thorough:
            flavours = [Flavour.ORDINARY, *self._shuffled(flavours)[:_FEW_FLAVOURS]]
        yield from value_probes(attempt.example, flavours, values)
        yield from size_probes(attempt.example, values)

    def _values(self, attempt: _Try) -> Values:
        return Values(self.rng, _boundaries(attempt.start.rule, attempt.example))

    def _shuffled(self, items: Sequence[Item]) -> list[Item]:
        return [items[index] for index in self.rng.permutation(len(items))]


def _round_robin(streams: Sequence[Iterator[Item]]) -> Iterator[Item]:
    pending = deque(streams)
    while pending:
        for item in islice(stream := pending.popleft(), 1):
            pending.append(stream)
            yield item


def _boundaries(rule: PatRule, example: Example) -> list[float]:
    """The numbers in the rule's guards and results, and the example's scalars."""
    block = rule.scope.block
    terms = [*(require.condition for require in block.requires), *(let.value for let in block.lets)]
    terms += [term for arm in block.arms for term in (arm.guard, *arm.results) if term]
    found = [part.value for term in terms for part in term.walk() if isinstance(part, Literal)]
    found += [a.value for step in example.steps for a in step.attrs.values() if isinstance(a.value, float)]
    found += [leaf.data.item() for leaf in example.having(Role.DATA).values() if leaf.is_const and leaf.data.size == 1]
    return sorted({abs(float(n)) for n in found if type(n) in (int, float) and (n == 0 or 1e-9 <= abs(n) <= 1e9)})
