"""Prepares a compilation's models to be run."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from onnxc.ir import Model
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.decompositions import ExpandCustomOps
from onnxc.pipeline.new_faults import work_around
from onnxc.rewrite.inliner import inline_functions
from onnxc.rewrite.rule import Kind
from onnxc.runtime.runner import Runner
from onnxc.target import WithoutOps


def runner_of(compilation: Compilation, model: Model | None = None) -> Runner:
    """For the compilation's model as it is now, or for a copy. A custom op runs as its decomposition."""
    model, registry = model or compilation.model, compilation.registry
    has_rules = any(rule.kind is Kind.ADAPT for rule in compilation.user_rules)
    ops = {node.op.key: node.op for node in model.walk() if not model.callee(node)}
    declared = {key for key, op in ops.items() if has_rules and op.version in registry.facts_of(op).definitions}
    custom = declared | (ops.keys() & compilation.libraries.keys())
    return Runner(model, registry, partial(_decompose, compilation, custom) if custom else None)


def fits_its_imports(compilation: Compilation) -> bool:
    """Between passes a node may be at another version, which a runtime would misread."""
    select = compilation.registry.select
    return all(
        not node.op.known or select(node.op.domain, node.op.name, opsets.get(node.op.domain, 0)) is node.op
        for root, opsets in compilation.model.roots()
        for node in root.walk()
    )


def without_runtime_faults(compilation: Compilation, runner: Runner) -> Runner | None:
    """For its model with the nodes that onnxruntime computes wrongly in another form. None if it has none."""
    own = compilation.fork(runner.snapshot.lift(compilation.registry), replace(compilation.options, max_rewrites=None))
    work_around(own, own.runtime_faults)
    return runner_of(compilation, own.model) if own.rewriter.changes else None


def _decompose(compilation: Compilation, keys: set[str], model: Model) -> None:
    """An op that has no decomposition stays, and onnxruntime then says that it does not know it."""
    own = compilation.fork(model, replace(compilation.options, max_rewrites=None))
    if model.functions:
        inline_functions(own.rewriter, own.target())
    ExpandCustomOps().run(own)
    own.legalizer(own.target().constrained(WithoutOps(keys, own.registry))).run(model.graph, own.rewriter)
