"""Delta debugging: each step is tried on all of its places, then on halves, quarters and so on."""

from __future__ import annotations

from abc import ABC, abstractmethod

from onnxc.analysis.shapes.inference import Inference
from onnxc.analysis.verifier.structure import fatal_problems
from onnxc.analysis.verifier.verifier import verify
from onnxc.ir import Model, OnnxcError
from onnxc.reduction.steps import STEPS, Step, prune
from onnxc.rewrite.rewriter import Rewriter
from onnxc.rewrite.rule import Declined
from onnxc.schema import Registry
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
    search = _Search(subject, registry, _faults(model, registry))
    while sum(map(search.sweep, STEPS)):  # unlike `any`, it gives each step its turn
        pass


def _faults(model: Model, registry: Registry) -> set[str]:
    Inference(model, registry).run()
    return {found.code for found in verify(model, registry) if found.is_error}


class _Search:
    def __init__(self, subject: Subject, registry: Registry, faults: set[str]) -> None:
        self.subject = subject
        self.registry = registry
        self.faults = faults

    def sweep(self, step: Step) -> bool:
        """Whether the model has become smaller."""
        count = length = self._count(step)
        has_shrunk = False
        while length:
            start = 0
            while start < count:
                candidate = self._candidate(step, slice(start, start + length))
                if candidate and self.subject.offer(candidate, step.name):
                    count, has_shrunk = self._count(step), True
                else:
                    start += length
            length = min(length + 1, count + 1) // 2 if length > 1 else 0
        return has_shrunk

    def _load(self) -> Inference:
        inference = Inference(self.subject.load(), self.registry, nominal=True)
        inference.run()
        return inference

    def _count(self, step: Step) -> int:
        return len(step.places(self._load().model))

    def _candidate(self, step: Step, chosen: slice) -> Model | None:
        inference = self._load()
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
        return model if _faults(model, self.registry) <= self.faults else None
