"""One example under one rule: rewrite it, and run both sides on many inputs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from onnxc.analysis.bounds import BoundsAnalysis
from onnxc.analysis.shapes.inference import Inference
from onnxc.ir import OnnxcError
from onnxc.pat.rule import PatRule
from onnxc.rewrite.rule import Declined, Kind, Plan, Refused, RuleSet
from onnxc.runtime.backends.base import HangError, RunError, RunResult, UnsupportedError
from onnxc.runtime.judge.elementwise import forgiven
from onnxc.testing.rules.hunt.example import Example, Role
from onnxc.testing.rules.hunt.exemptions import Exemptions
from onnxc.testing.rules.hunt.judge import Judge, arrays_in
from onnxc.testing.rules.hunt.noise import Noise
from onnxc.testing.rules.hunt.premises import has_same_data, honours
from onnxc.testing.rules.hunt.roles import has_vendor_op
from onnxc.testing.rules.program import Program, errors_in
from onnxc.testing.rules.right_side import Failed, RightSide

_MOST_ELEMENTS_FOR_A_HANG = 1000
"""On larger inputs a right loop may run out of time. An endless loop shows on small ones too."""


class Counterexample(NamedTuple):
    example: Example
    difference: str


@dataclass
class Tally:
    """The models that the rule rewrote and the inputs that they agreed on; the inputs not judged, by reason."""

    models: int = 0
    inputs: int = 0
    exempt: Counter[str] = field(default_factory=Counter)


class _Sides(NamedTuple):
    """`right` is the complaint if the rule gave no valid model."""

    left: Program
    right: Program | str
    assumptions: frozenset[str] = frozenset()
    error: float = 0.0


@dataclass
class Experiment:
    """`start` is the case of a `check` that the examples come from."""

    rule: PatRule
    helpers: RuleSet
    exemptions: Exemptions
    start: Example
    tolerance: float | None
    tally: Tally
    trusts_reference: bool = False
    """Whether onnx.reference may run a left side. It is often wrong, so only where onnxruntime has no kernel."""

    def run(self, example: Example, probes: Iterable[dict[str, Any]] = ()) -> Counterexample | bool:
        """False if nothing was compared: the rule does not apply, or the left side does not run."""
        try:
            left, right, assumptions, error = self._sides(example)
        except (Declined, UnsupportedError):
            return False
        cases = [example, *map(example.with_data, probes)]
        cases = [case for case in cases if honours(case, self.start, assumptions)]
        outcomes = left.run([case.feeds for case in cases], fall_back=self.trusts_reference)
        ran = [(case, outcome) for case, outcome in zip(cases, outcomes) if not isinstance(outcome, RunError)]
        results = [right] * len(ran) if isinstance(right, str) else right.run([case.feeds for case, _ in ran])
        if isinstance(right, Program) and right.lacks_kernel and right.has_subgraphs and not self.trusts_reference:
            return False  # onnx.reference is no judge of loops
        before = self.tally.inputs
        for (case, expected), actual in zip(ran, results):
            if isinstance(actual, UnsupportedError):
                continue
            if isinstance(actual, HangError) and sum(a.size for a in arrays_in(case.feeds)) > _MOST_ELEMENTS_FOR_A_HANG:
                self.tally.exempt["the result is too slow on a large input to be compared"] += 1
                break
            if error and isinstance(actual, list):
                actual = _approximated(actual, expected, error, is_usual=has_same_data(case, self.start))
            if not (difference := self._difference(case, left, right, expected, actual)):
                self.tally.inputs += 1
            elif self._is_unspecified(case, is_loud=not isinstance(actual, list)):
                self.tally.exempt["a kernel with no standard runs it, but may not be meant to"] += 1
            elif reason := self.exemptions.reason(left, case.feeds, is_loud=not isinstance(actual, list)):
                self.tally.exempt[reason] += 1
            elif not self._is_malformed(case, left, is_loud=not isinstance(actual, list)):  # last: it can be slow
                return Counterexample(case, difference)
        self.tally.models += self.tally.inputs > before
        return self.tally.inputs > before

    def left_side(self, example: Example) -> Program:
        return Program(example.build()[0], self.helpers)

    def _is_malformed(self, case: Example, left: Program, *, is_loud: bool) -> bool:
        """onnxruntime runs some left sides that break the standard. A rule may fail loudly on those."""
        if errors_in(case.with_constants(case.leaves).build()[0], self.helpers.registry):
            return True
        old, new = (
            {n: np.shape(v.data) for n, v in e.having(Role.DATA, Role.INDEX).items()} for e in (self.start, case)
        )
        keeps_ranks = all(len(shape) == len(old.get(name, shape)) for name, shape in new.items())
        if not is_loud or (keeps_ranks and any(0 in shape for shape in new.values())):
            return False  # onnx.reference fails on many empty tensors that are fine
        (first,), (now,) = (
            self.left_side(self.start).run_on_reference([self.start.feeds]),
            left.run_on_reference([case.feeds]),
        )
        return isinstance(now, RunError) and not isinstance(first, RunError)

    def _is_unspecified(self, case: Example, *, is_loud: bool) -> bool:
        """onnxruntime's own ops check little, and read out of bounds on empty, missing or ill-shaped tensors."""
        if not has_vendor_op(case, self.helpers.registry):
            return False
        old, new = ({name: np.shape(leaf.data) for name, leaf in e.leaves.items()} for e in (self.start, case))
        return any(0 in shape for shape in new.values()) or (is_loud and old != new)

    def _sides(self, example: Example) -> _Sides:
        (model, root), registry = example.build(), self.helpers.registry
        inference = Inference(model, registry)
        inference.run()
        right = RightSide(
            self.rule, model, replace(example.goal, inference=inference, bounds=BoundsAnalysis(inference)), self.helpers
        )
        # Firing first spares the verifier most examples, but the rule may then meet a model that no driver gives it.
        try:
            outcome: Any = right.fire(root)[1]
        except (Failed, OnnxcError) as error:
            outcome = error
        if problems := errors_in(model, registry):
            raise Declined(problems)
        left = Program(model, self.helpers)
        try:
            if isinstance(outcome, Failed | OnnxcError) or (
                isinstance(outcome, Refused) and self.rule.kind is not Kind.REPAIR
            ):
                raise outcome
            if isinstance(outcome, Refused):
                raise Failed(f"it refuses a model that runs: {outcome}")
            right.commit(root, outcome)
            right.legalize()
        except Failed as failure:
            return _Sides(left, str(failure))
        except OnnxcError as error:
            return _Sides(left, error.diagnostics[0].message)
        assumptions = outcome.assumptions if isinstance(outcome, Plan) else frozenset()
        return _Sides(left, Program(model, self.helpers), assumptions, right.error)

    def _difference(
        self, case: Example, left: Program, right: Program | str, expected: list[Any], actual: RunResult | str
    ) -> str | None:
        if isinstance(right, str) or isinstance(actual, str):
            return str(actual)
        if isinstance(actual, RunError):
            return f"the result does not run: {actual}"
        if self.rule.kind is Kind.REPAIR:  # it changes values on purpose
            return None
        return Judge(case, self.start, right, Noise(case, left, self.helpers), self.tolerance).difference(
            actual, expected
        )


def _approximated(actual: list[Any], expected: list[Any], share: float, *, is_usual: bool) -> list[Any]:
    """Where terms cancel, no share of a float result bounds its error. So on other data only its form is judged."""
    pairs = zip(forgiven(actual, expected, share), expected)
    return [wanted if not is_usual and _are_like_floats(got, wanted) else got for got, wanted in pairs]


def _are_like_floats(got: Any, wanted: Any) -> bool:
    is_float = isinstance(got, np.ndarray) and got.dtype.kind == "f"
    return is_float and (got.shape, got.dtype) == (np.shape(wanted), getattr(wanted, "dtype", None))
