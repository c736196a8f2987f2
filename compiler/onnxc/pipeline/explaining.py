"""`pat explain`: compiles a model, and watches each node that a rule is tried on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from onnxc.diagnostics import Diagnostic, OnnxcError, Severity, UsageError
from onnxc.ir import Node
from onnxc.pat.explain import Explanation, explain
from onnxc.pat.rule import PatRule
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.manager import rehearse
from onnxc.pipeline.pass_base import Pass
from onnxc.rewrite.rule import Rule
from onnxc.target import Target


def explain_rule(
    members: Sequence[PatRule], compilation: Compilation, pipeline: Sequence[Pass]
) -> tuple[list[Explanation], list[Diagnostic]]:
    """With notes on what kept the rule from being tried. The model is used up."""
    original, watcher, notes = compilation.fork(), _Watcher(members, compilation), []
    compilation.watcher = watcher
    try:
        rehearse(compilation, pipeline)
    except UsageError:
        raise
    except OnnxcError as error:
        notes.append(_note(f"`onnxc opt` stops early: {error.diagnostics[0].message}", error.diagnostics[0].path))
    if tries := watcher.tries():
        return tries, notes
    found = [
        explain(rule, node, original.legalizer(target, decompose=False))
        for root, target in original.targets()
        for node in root.walk()
        for rule in members
        if any(ref.key == node.op.key for ref in rule.roots)
    ]
    if found:
        notes.append(_note("`onnxc opt` never tries the rule with these flags, so this is the model as it is written"))
    return found, notes


def _note(message: str, path: str = "") -> Diagnostic:
    return Diagnostic("not-tried", message, path, severity=Severity.NOTE)


class _Watcher:
    """A node may be tried many times. What counts is that the rule fired there, or else the last try."""

    def __init__(self, members: Sequence[PatRule], compilation: Compilation) -> None:
        self._compilation = compilation
        self._places = {rule.place for rule in members}  # a target's files are read again when it is fitted
        self._tries: dict[Node, Explanation] = {}

    def __call__(self, rule: Rule, node: Node, target: Target) -> None:
        has_fired = node in self._tries and self._tries[node].fires
        if isinstance(rule, PatRule) and rule.place in self._places and node.graph is not None and not has_fired:
            legalizer = self._compilation.legalizer(replace(target, watcher=None), decompose=False)
            self._tries[node] = explain(rule, node, legalizer)

    def tries(self) -> list[Explanation]:
        """A node that another has replaced is left out, unless the rule fired on it."""
        latest = {found.results: found for found in self._tries.values()}
        return [found for found in self._tries.values() if found.fires or latest[found.results] is found]
