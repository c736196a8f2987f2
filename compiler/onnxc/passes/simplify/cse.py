"""cse: compute once what several nodes compute alike."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from onnxc.analysis.effects import Effects
from onnxc.analysis.weights import digest
from onnxc.ir import AttrKind, AttrRef, Graph, Node, Tensor
from onnxc.ir.attributes import LongList
from onnxc.passes.simplify.cleanup import Cleanup, cleanups
from onnxc.passes.simplify.duplicate_weights import Fingerprints, merge_weights
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.pass_base import Pass
from onnxc.rewrite.rule import Plan

_PLAIN = (int, str, AttrRef)
_NEVER_MERGED = ("Constant", "Identity")
"""Constants are merged as weights. An Identity is left only where a result needs a name of its own."""


@dataclass(frozen=True)
class Cse(Pass):
    name = "cse"

    def run(self, compilation: Compilation) -> None:
        effects = Effects(compilation.model)
        for cleanup in cleanups(compilation):
            merge_weights(cleanup, Fingerprints())
            merge_subexpressions(cleanup, effects)


def merge_subexpressions(cleanup: Cleanup, effects: Effects) -> None:
    if _may_have_twins(cleanup.root):
        _sweep(cleanup, effects, cleanup.root, {})


def _may_have_twins(root: Graph) -> bool:
    """Twins share their inputs, so most nodes need no key to show that they have none."""
    keys = []
    for node in root.walk():
        for value in node.inputs:
            if value is not None and len(value.uses) < 2:
                break
        else:
            if _is_mergeable(node):
                keys.append(_key(node))
    return len(set(keys)) < len(keys)


def _is_mergeable(node: Node) -> bool:
    return node.graph is not None and not (node.op.key in _NEVER_MERGED and node.op.known)


def _sweep(cleanup: Cleanup, effects: Effects, graph: Graph, seen: dict[Hashable, Node]) -> None:
    """`seen` holds the earlier nodes of the graphs around this one, and is left as it was found."""
    added = []
    for node in graph:
        if node in graph.holders:
            for subgraph in node.subgraphs():
                _sweep(cleanup, effects, subgraph, seen)
        elif _is_mergeable(node):
            twin = seen.get(key := _key(node))
            if twin is None or twin.graph is None:
                seen[key] = node
                added.append(key)
            elif effects.is_repeatable(node):
                cleanup.replace("merge_nodes", node, Plan([], list(twin.outputs)))
    for key in added if graph.parent else ():
        seen.pop(key, None)


def _key(node: Node) -> Hashable:
    op, inputs = node.op, node.inputs
    is_unordered = len(inputs) == 2 and "commutative" in op.traits and "picks_by_order" not in op.traits
    return (
        op if op.known else (op.key, node.overload),
        frozenset(inputs) if is_unordered else tuple(inputs),
        _attributes(node) if node.attrs else (),
        *map(bool, node.outputs),
    )


def _attributes(node: Node) -> Hashable:
    specs = node.op.attrs
    found = []
    for name, (kind, value, _) in sorted(node.attrs.items()):
        content, default = _content(kind, value), specs[name].default if name in specs else None
        if default is None or content != _content(kind, default):
            found.append((name, content))
    return tuple(found)


def _content(kind: AttrKind, value: Any) -> Hashable:
    if value is None or isinstance(value, (*_PLAIN, LongList)):
        return value
    if isinstance(value, list):
        return tuple(value) if kind is AttrKind.INTS else tuple([_content(kind, item) for item in value])
    if isinstance(value, float):
        return value.hex()  # tells the two zeros apart
    if isinstance(value, Tensor) and value.dtype is not None:
        return value.dtype, value.shape, digest(value)
    return id(value)
