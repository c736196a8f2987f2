"""Makes a model smaller, step by step, for as long as it shows a failure."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import partial

from onnxc.analysis.shapes.inference import Inference
from onnxc.analysis.verifier.structure import fatal_problems
from onnxc.analysis.verifier.verifier import verify
from onnxc.ir import Model, OnnxcError
from onnxc.reduction.steps import STEPS, Step, prune
from onnxc.rewrite.rewriter import Rewriter
from onnxc.rewrite.rule import Declined
from onnxc.schema import Registry
from onnxc.search.bisection import bisect
from onnxc.target import Target


class Subject(ABC):
    """Holds the smallest model so far that shows the failure."""

    @abstractmethod
    def load(self) -> Model:
        """A new copy of it."""

    @abstractmethod
    def offer(self, candidate: Model, step: str) -> bool:
        """Whether the candidate shows the failure too. If so, it is now the smallest."""


def shrink(subject: Subject, registry: Registry) -> None:
    """Ends when no step applies in any one place. No candidate has a kind of fault that the first model lacks."""
    if fatal := fatal_problems(model := subject.load()):
        raise OnnxcError(*fatal)
    faults = _faults(model, registry)

    def attempt(step: Step, chosen: slice) -> bool:
        smaller = _after(step, chosen, _inferred(subject, registry))
        return smaller is not None and _faults(smaller, registry) <= faults and subject.offer(smaller, step.name)

    def sweep(step: Step) -> bool:
        return bisect(lambda: len(step.places(_inferred(subject, registry).model)), partial(attempt, step))

    while sum(map(sweep, STEPS)):  # unlike `any`, it gives each step its turn
        pass


def _faults(model: Model, registry: Registry) -> set[str]:
    Inference(model, registry).run()
    return {found.code for found in verify(model, registry) if found.is_error}


def _inferred(subject: Subject, registry: Registry) -> Inference:
    inference = Inference(subject.load(), registry, nominal=True)
    inference.run()
    return inference


def _after(step: Step, chosen: slice, inference: Inference) -> Model | None:
    model, rewriter = inference.model, Rewriter(inference.model)
    model.is_untouched = False
    try:
        step.apply(rewriter, Target(inference, model.opsets), step.places(model)[chosen])
        prune(rewriter)
    except Declined:
        return None
    if model.ir_version < 4:
        for weight in [weight for weight in model.graph.initializers if not weight.is_input]:
            rewriter.list_as_input(weight)
    return model
