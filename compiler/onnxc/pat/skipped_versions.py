"""Finds the versions of an op that a toolchain takes, and that a rule with the op's bare name never sees."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from onnxc.ir import Diagnostic, Severity
from onnxc.ir.ops import split_key
from onnxc.pat.rule import PatRule, by_block
from onnxc.rewrite.rule import Kind, OpRef
from onnxc.schema import Registry


def skipped_versions(
    rules: Sequence[PatRule], taken: Callable[[str], set[int]], registry: Registry
) -> Iterator[Diagnostic]:
    """`taken` gives the versions for an op's key. A skipped `illegal` rule lets a bad node through, so it warns."""
    for members in by_block(rules):
        first, roots = members[0], [root for rule in members for root in rule.roots]
        for key in dict.fromkeys(root.key for root in roots if root.version is None):
            others = taken(key) - set(registry.bare_versions(*split_key(key)))
            named = {root.version for root in roots if root.key == key}
            if skipped := others - named - _seen_to(first, key, others, rules):
                names = " | ".join(str(OpRef(key, version)) for version in sorted(skipped))
                message = f"{first.name} does not apply to {names}, which the target takes and a bare {key} leaves out"
                remedy = f"write `for R in {key} | {names}`, add a rule for just those, or name the versions meant"
                severity = Severity.WARNING if first.kind is Kind.ILLEGAL else Severity.NOTE
                yield first.scope.block.name.at.diagnostic("skipped-version", message, remedy, severity)


def _seen_to(rule: PatRule, key: str, others: set[int], rules: Sequence[PatRule]) -> set[int | None]:
    """Those of the op's `others` that have a rule of their own, of the same kind and in the same file."""
    beside = (other for other in rules if other.kind is rule.kind and other.scope.module is rule.scope.module)
    named = (
        {root.version for member in block for root in member.roots if root.key == key} for block in by_block(beside)
    )
    return {version for versions in named if versions <= others for version in versions}
