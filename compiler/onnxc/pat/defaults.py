"""The defaults that schemas give only in prose. Dialect files state each as an expression over the parameters."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from onnxc.ir import Node
from onnxc.pat.data import equal, is_symbolic
from onnxc.pat.evaluate import Evaluator
from onnxc.pat.modules import Loader
from onnxc.pat.scope import Scope
from onnxc.pat.syntax import Name, Source
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.rule import Declined, Site
from onnxc.target import Target


def implied_default(node: Node, name: str, target: Target) -> Any:
    """What the parameter is on this node if it is left out. None if it has no such default, or that is not known."""
    if (text := target.registry.facts_of(node.op).defaults.get(name)) is None or not node.op.has_param(name):
        return None
    scope = _parsed(f"defaults.{node.op.name}.{name}", text)
    (expression,) = scope.block.arms[0].results
    params = {term.id: node.param(term.id) for term in expression.walk() if isinstance(term, Name)}
    try:
        default = Evaluator(scope, params, Site(node, target), Builder(target)).value(expression)
    except Declined:
        return None
    return None if is_symbolic(default) else default


def default_of(node: Node, name: str, target: Target) -> Any:
    spec = node.op.attrs.get(name)
    return implied_default(node, name, target) if spec is None or spec.default is None else spec.default


def is_default(node: Node, name: str, target: Target) -> bool:
    """Whether the node is known to do the same without the parameter."""
    default = default_of(node, name, target)
    try:
        return default is not None and equal(node.param(name), default, target.inference.constants)
    except Declined:
        return False


@lru_cache(maxsize=256)
def _parsed(place: str, text: str) -> Scope:
    module = Loader(cached=True).text(Source(place, f"define default() {{ => ({text}) }}"))
    return Scope(module.blocks[0], module, {})
