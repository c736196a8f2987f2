"""Prepares a compilation's models to be run."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from onnxc.ir import Model, Node
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.decompositions import ExpandCustomOps
from onnxc.rewrite.inliner import inline_functions
from onnxc.rewrite.rule import Kind
from onnxc.runtime.runner import Runner
from onnxc.target import WithoutOps


def runner_of(compilation: Compilation, model: Model | None = None) -> Runner:
    """For the compilation's model as it is now, or for a copy. A custom op runs as its decomposition."""
    model = model or compilation.model
    has_rules = any(rule.kind is Kind.ADAPT for rule in compilation.user_rules)
    custom = {
        node.op.key
        for node in model.walk()
        if not model.callee(node) and (node.op.key in compilation.libraries or (has_rules and _is_custom(node)))
    }
    return Runner(model, compilation.registry, partial(_decompose, compilation, custom) if custom else None)


def _is_custom(node: Node) -> bool:
    """Whether only the user's dialect defines the op."""
    return node.op.known and node.op.schema is None


def _decompose(compilation: Compilation, keys: set[str], model: Model) -> None:
    """An op that has no decomposition stays, and onnxruntime then says that it does not know it."""
    options = replace(compilation.options, max_rewrites=None)
    own = Compilation(model, compilation.registry, options, compilation.user_rules, compilation.libraries)
    if model.functions:
        inline_functions(own.rewriter, own.target())
    ExpandCustomOps().run(own)
    own.legalizer(own.target().constrained(WithoutOps(keys, own.registry))).run(model.graph, own.rewriter)
