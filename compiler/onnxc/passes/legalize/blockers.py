"""Turns the nodes that cannot be made legal into one report, grouped by op."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from onnxc.ir import Diagnostic, Node, OpDef
from onnxc.rewrite.blockers import Blocker

_MOST_PATHS = 8


def grouped(
    blockers: Sequence[Blocker], code: str, fault: Callable[[Node], str], remedy: Callable[[list[Blocker]], str]
) -> Iterator[Diagnostic]:
    """One diagnostic for each op. It is placed at the first node, and lists the others."""
    groups: dict[OpDef, list[Blocker]] = {}
    for blocker in blockers:
        groups.setdefault(blocker.node.op, []).append(blocker)
    for group in groups.values():
        first, *others = group
        lines = [
            f"also {other.node.path}" + ("" if other.obstacles == first.obstacles else f": {other.reason}")
            for other in others[:_MOST_PATHS]
        ]
        if len(others) > _MOST_PATHS:
            lines.append(f"and {len(others) - _MOST_PATHS} more")
        count = f" ({len(group)} nodes)" if others else ""
        message = f"{fault(first.node)}{count}: {first.reason}"
        yield Diagnostic(code, message, first.node.path, remedy(group), excerpt="\n".join(lines))
