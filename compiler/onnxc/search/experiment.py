"""Tries choices on a copy of a model. The scheme, the backend and the metric are given separately."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Hashable, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Generic, NamedTuple, Protocol, TypeVar

from onnxc.ir import Diagnostic, Model, Node
from onnxc.ir.clone import Twins, clone_model
from onnxc.runtime.backends.base import RunError
from onnxc.runtime.runner import Runner
from onnxc.runtime.verify.comparison import Trial
from onnxc.search.segments import Segments, segment

Choice = TypeVar("Choice", bound=Hashable)
"""One alternative at one site, such as a node in float16."""


class Scheme(Protocol[Choice]):
    """A kind of change that can be made at many sites of a model."""

    def choose(self, rejected: Set[Choice]) -> list[Choice]:
        """In the graph's order, the best alternative that is left at each site. A site with none stays as it is."""

    def site(self, choice: Choice) -> Hashable:
        """What it shares with its alternatives."""

    def nodes(self, choice: Choice) -> Sequence[Node]:
        """Those that it changes."""

    def cost(self, choice: Choice) -> float:
        """What rejecting it loses, where a matrix product counts about 1. Infinite if it may not be rejected."""

    def apply(self, choices: Collection[Choice], copy: Model, twins: Twins) -> None:
        """Make the choices in a copy of the model, or in an excerpt that holds their nodes."""


class Verdict(NamedTuple):
    """`doubts` say why the error shows little. After a `failure` it is infinite.

    A metric may give the `parts` of which the error is the largest, what it `measured` before adding a margin, and the
    indices of the sets, with those that show the error best first.
    """

    error: float
    doubts: Sequence[Diagnostic] = ()
    failure: RunError | None = None
    parts: Sequence[float] = ()
    measured: float | None = None
    telling_sets: Sequence[int] = ()


@dataclass
class Experiment(Generic[Choice]):
    """`expected` holds the outputs of `model`, which has no functions and must stay as it is.

    backend  gives the runner for a copy
    metric   judges the copy's outputs against the expected ones, given the tolerance
    """

    model: Model
    expected: Trial
    scheme: Scheme[Choice]
    backend: Callable[[Model], Runner]
    metric: Callable[[Trial, Trial, float], Verdict]

    def run(self, choices: Collection[Choice], tolerance: float, *, in_segments: bool = False) -> Verdict:
        """`in_segments` is faster for choices that lie close together, and leave the model's interface alone."""
        edit = partial(self.scheme.apply, choices)
        try:
            if in_segments and self._segments:
                trial = self._segments.trial([node for choice in choices for node in self.scheme.nodes(choice)], edit)
            else:
                copy, twins = clone_model(self.model)
                edit(copy, twins)
                trial = Trial.of(self.backend(copy), self.expected.sets)
        except RunError as error:  # as when a rounded number gives an index that is out of range
            return Verdict(math.inf, failure=error)
        return self.metric(self.expected, trial, tolerance)

    @cached_property
    def _segments(self) -> Segments | None:
        with suppress(RunError):  # the backend may run the model only whole, where it knows every shape
            if len(list(segment(self.model.graph))) > 2:
                return Segments(self.model, self.expected, self.backend)
        return None
