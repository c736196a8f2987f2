"""Runs the legalizer over a whole model. adapt-opset, decompose and fit-kernels share this."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache

from onnxc.ir import Function, Graph, Model, Node
from onnxc.ir.types import kind_of
from onnxc.pipeline.compilation import Compilation
from onnxc.rewrite.blockers import Blocker
from onnxc.rewrite.inliner import drop_unused_imports, inline_functions
from onnxc.rewrite.legalizer import Failures, Legalizer
from onnxc.target import Constraint, Target

COMPANION_OPSET = 13
"""For the standard ops that rules bring into a model that had none."""


def legalize_model(
    compilation: Compilation,
    opsets: Mapping[str, int],
    *constraints: Constraint,
    allow_lossy: bool = False,
    failures: Failures | None = None,
) -> list[Blocker]:
    """A function stays one if its body can be adapted for all calls at once. Otherwise it is inlined.

    The `constraints` add to the target's. Nodes that cannot be made legal are returned,
    and left as they were. The others stay changed.
    """
    model, opsets = compilation.model, {"": COMPANION_OPSET, **opsets}
    domains = {node.op.domain for node in model.walk()}

    def legalizer(imports: Mapping[str, int]) -> Legalizer:
        return compilation.legalizer(compilation.target(imports).constrained(*constraints))

    def attempt(root: Graph, imports: Mapping[str, int]) -> list[Blocker]:
        searcher = legalizer(imports)
        if failures is not None:
            searcher.failures = failures
        return searcher.run(root, compilation.rewriter)

    @cache
    def kinds_in_use() -> set[str | None]:
        return {kind_of(value.type) for graph in model.graphs() for value in graph.values()}

    def must_inline(function: Function) -> bool:
        imports = function.opsets | dict(opsets)
        target = compilation.target(imports)
        if any(_may_lose_a_type(node, target, kinds_in_use) for node in function.body.walk()):
            return True
        return bool(attempt(function.body, imports)) or not _can_hold_constants(function, target)

    while stuck := set(filter(must_inline, list(model.functions.values()))):
        inline_functions(compilation.rewriter, compilation.target(opsets), stuck.__contains__)
    blockers = attempt(model.graph, opsets)
    if blockers and allow_lossy:
        blockers = _narrow(compilation, legalizer(opsets))
    _update_imports(model, domains, opsets)
    return blockers


def _update_imports(model: Model, domains_before: set[str], opsets: Mapping[str, int]) -> None:
    """Decompositions may remove the last op of a domain, and bring the first standard op into a model."""
    drop_unused_imports(model, domains_before)
    if "" not in model.opsets and any(not node.op.domain for node in model.walk()):
        model.opsets[""] = opsets[""]


def _narrow(compilation: Compilation, legalizer: Legalizer) -> list[Blocker]:
    """Comes second, so that no precision is given up where an exact route exists."""
    changes = compilation.rewriter.changes
    before = len(changes)
    legalizer.may_narrow = True
    blockers = legalizer.run(compilation.model.graph, compilation.rewriter)
    for change in changes[before:]:
        if change.rule == Legalizer.NARROWING:
            compilation.warn("narrowed", "the node is now computed in a type with less precision", change.path)
    return blockers


def _may_lose_a_type(node: Node, target: Target, kinds_in_use: Callable[[], set[str | None]]) -> bool:
    """Where calls differ in type, a value in the body has none, and the legalizer cannot see it misfit."""
    op = node.op
    if not op.known or (goal := target.select(op.domain, op.name)) is None or goal is op:
        return False
    for index, value in enumerate(node.inputs):
        own, new = op.input_param(index), goal.input_param(index)
        if value and own and new and kind_of(value.type) is None and (own.kinds - new.kinds) & kinds_in_use():
            return True
    return False


def _can_hold_constants(function: Function, target: Target) -> bool:
    """A function has no initializers, and the oldest Constant holds only floats."""
    constant = target.select("", "Constant")
    kinds = constant.outputs[0].kinds if constant else ()
    return all(kind_of(value.type) in kinds for value in function.body.initializers)
