"""Gives attention masks a form that float16 can hold, and keeps their meaning when their type changes."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping

from onnxc.ir import Node, Value
from onnxc.pipeline.compilation import Compilation
from onnxc.rewrite.commit import commit
from onnxc.rewrite.rule import Kind, Plan, RuleSet, Site
from onnxc.runtime.ranges import Range

_LARGEST_SCORE = 2.0**24
"""The rules assume that adding a fill rounds the scores away. Larger scores do not fit float16 anyway."""


def prepare_masks(compilation: Compilation, measured: Mapping[Value, Range]) -> set[str]:
    """Returns the result names of the nodes whose mask is now safe to cast."""

    def has_modest_scores(node: Node) -> bool:
        return math.prod(measured[value].peak for value in node.operands[:2] if value in measured) < _LARGEST_SCORE

    return _apply_once(
        compilation, "precision/fp16/masks.pat", filter(has_modest_scores, list(compilation.model.walk()))
    )


def prepared_masks(compilation: Compilation, results: set[str]) -> set[Value]:
    nodes = (node for node in compilation.model.walk() if node.op.has_param("attn_mask"))
    masks = (node.param("attn_mask") for node in nodes if node.result.name in results)
    return {mask for mask in masks if isinstance(mask, Value)}


def keep_meanings(compilation: Compilation, lifted: Iterable[Node]) -> None:
    """Some ops give float16's limits a meaning, which they must keep in float32."""
    _apply_once(compilation, "precision/fp16/lifted.pat", lifted)


def _apply_once(compilation: Compilation, path: str, nodes: Iterable[Node]) -> set[str]:
    """For rules that would match their own results. Returns the name of each changed node's first result."""
    rules, changed = RuleSet(compilation.builtin_rules(path), compilation.registry), set()
    for node in nodes:
        for rule in rules.for_op(node.op):
            if node.graph and isinstance(plan := rule.apply(site := Site(node, compilation.target())), Plan):
                changed.add(node.result.name)
                compilation.rewriter.record(rule.name, Kind.REWRITE, node.path)
                commit(site, plan, compilation.rewriter, retype=False)
    return changed
