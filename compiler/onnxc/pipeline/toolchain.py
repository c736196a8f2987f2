"""A target file together with its .pat files: the constraints that it sets, and the rules that it brings."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from onnxc.ir import Node
from onnxc.rewrite.rule import Kind, Rule, RuleSet, Site
from onnxc.schema import Registry
from onnxc.target.description import Description
from onnxc.target.limits import Limits
from onnxc.target.loader import load_target
from onnxc.target.target import Cause, Constraint, Reason, Target


@dataclass(frozen=True)
class Conditions(Constraint):
    """A target's `illegal` rules."""

    name: str
    rules: RuleSet

    def why_illegal(self, node: Node, target: Target) -> Reason | None:
        for rule in self.rules.for_op(node.op):
            if reason := rule.why_illegal(Site(node, target)):
                return Reason(Cause.FORM, f"on {self.name}, {reason}")
        return None


def onnxruntime_conditions(registry: Registry) -> Conditions:
    """What onnxruntime rejects although it has a kernel for the op."""
    from onnxc.pat.library import builtin_rules  # lark takes time to load

    return Conditions("onnxruntime", RuleSet(builtin_rules("targets/onnxruntime.pat"), registry))


@dataclass(frozen=True)
class Toolchain:
    description: Description
    constraints: tuple[Constraint, ...]
    rules: Sequence[Rule]
    """All but the `illegal` ones."""
    conditions: Sequence[Rule]
    files: Sequence[Path]
    """The user's files that were read."""


def load_toolchain(target: str | os.PathLike[str], registry: Registry) -> Toolchain:
    """`target` is NAME, NAME@VERSION or a file."""
    from onnxc.pat.library import builtin_rules, load_modules  # lark takes time to load
    from onnxc.pat.rule import rules_of

    description = load_target(target, registry)
    rules: list[Rule] = []
    files = list(description.files)
    for place in description.rules:
        if isinstance(place, str):
            rules += builtin_rules(place)
            continue
        for module in load_modules([place], registry):
            rules += rules_of(module)
            files += map(Path, module.files())
    conditions = [rule for rule in rules if rule.kind is Kind.ILLEGAL]
    constraints = Limits(description), Conditions(description.name, RuleSet(conditions, registry))
    return Toolchain(
        description, constraints, [rule for rule in rules if rule.kind is not Kind.ILLEGAL], conditions, files
    )
