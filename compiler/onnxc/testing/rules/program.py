"""One side of a rule, ready to run."""

from __future__ import annotations

from collections.abc import Sequence

from onnxc.analysis.fold.reference import has_reference
from onnxc.analysis.shapes.inference import Inference
from onnxc.analysis.verifier.verifier import ir_version_needed, verify
from onnxc.ir import Model, Node
from onnxc.rewrite.legalizer import Legalizer
from onnxc.rewrite.results import WrongRule
from onnxc.rewrite.rewriter import Rewriter
from onnxc.rewrite.rule import RuleSet
from onnxc.runtime.backends.base import Feeds, RunResult, UnsupportedError
from onnxc.runtime.backends.isolated import Isolated
from onnxc.runtime.backends.ort import OnnxRuntime
from onnxc.runtime.backends.reference import Reference
from onnxc.schema import Registry
from onnxc.serde import lift, lower
from onnxc.target import Target, WithoutOps

ONNXRUNTIME, REFERENCE = Isolated(OnnxRuntime(threads=1), seconds=1), Isolated(Reference(), seconds=10)
"""For small models, which may crash or hang them."""

_NOT_THE_RULES_FAULT = ("deprecated-op", "untyped-interface", "unranked-interface")


def errors_in(model: Model, registry: Registry) -> str:
    model.ir_version = max(ir_version_needed(model, registry), 4)
    return "; ".join(p.message for p in verify(model, registry) if p.is_error and p.code not in _NOT_THE_RULES_FAULT)


class Program:
    """The model as it is now; later edits do not reach it. Raises UnsupportedError if nothing could run it."""

    def __init__(self, model: Model, helpers: RuleSet) -> None:
        model = _without_custom_ops(model, helpers)
        self.proto = lower(model)
        self.has_reference = all(has_reference(node.op, helpers.registry) for node in model.walk())
        self.has_subgraphs = any(node.subgraphs() for node in model.graph)
        self.lacks_kernel = False
        """Whether onnxruntime has been found not to support it."""

    def run(self, inputs: Sequence[Feeds], *, fall_back: bool = True) -> list[RunResult]:
        """On onnxruntime, or on onnx.reference where onnxruntime has no kernel."""
        outcomes = ONNXRUNTIME.run_each(self.proto, inputs)
        self.lacks_kernel = bool(outcomes) and all(isinstance(outcome, UnsupportedError) for outcome in outcomes)
        return self.run_on_reference(inputs) if self.lacks_kernel and self.has_reference and fall_back else outcomes

    def run_on_reference(self, inputs: Sequence[Feeds]) -> list[RunResult]:
        if not self.has_reference:
            return [UnsupportedError("onnx.reference lacks an op, or gives it another meaning")] * len(inputs)
        return REFERENCE.run_each(self.proto, inputs)


def _without_custom_ops(model: Model, helpers: RuleSet) -> Model:
    """No runtime knows a custom op, so a copy of the model runs with the op's decomposition in its place."""
    registry = helpers.registry
    model.ir_version = max(ir_version_needed(model, registry), 4)

    def is_custom(node: Node) -> bool:
        return node.op.version in registry.facts_of(node.op).definitions

    if not any(map(is_custom, model.walk())):
        return model
    copy = lift(lower(model), registry)
    inference = Inference(copy, registry)
    inference.run()
    custom = WithoutOps({node.op.key for node in copy.walk() if is_custom(node)}, registry)
    legalizer = Legalizer(Target(inference, copy.opsets, (custom,)), lambda: helpers)
    try:
        blockers = legalizer.run(copy.graph, Rewriter(copy))
    except WrongRule as error:  # the decomposition's own test reports that
        raise UnsupportedError(error.diagnostics[0].message) from None
    if blockers:
        raise UnsupportedError(f"{blockers[0].node.op} is a custom op; give it an adapt rule that decomposes it")
    return copy
