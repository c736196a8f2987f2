"""Turns the nodes that cannot be made legal into one report, grouped by op."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from onnxc.ir import Diagnostic, Node, OpDef
from onnxc.rewrite.blockers import Blocker

_MOST_PATHS = 8


def grouped(
    blockers: Sequence[Blocker],
    code: str,
    fault: Callable[[Node], str],
    remedy: Callable[[list[Blocker]], str],
    *,
    with_cause: bool = False,
) -> Iterator[Diagnostic]:
    """One diagnostic for each op. It is placed at the first node, and lists the others.

    `with_cause` adds why the node is illegal, where `fault` does not say.
    """
    groups: dict[OpDef, list[Blocker]] = {}
    for blocker in blockers:
        groups.setdefault(blocker.node.op, []).append(blocker)
    for group in groups.values():
        first, *others = group
        lines = [
            f"also {other.node.path}" + ("" if other.obstacles == first.obstacles else f": {other.reason}")
            for other in others
        ]
        count = f" ({len(group)} nodes)" if others else ""
        cause = f"{first.illegality}; " if with_cause and str(first.illegality) not in first.reason else ""
        message = f"{fault(first.node)}{count}: {cause}{first.reason}"
        yield Diagnostic(code, message, first.node.path, remedy(group), excerpt=listing(lines))


def listing(lines: Sequence[str]) -> str:
    """The first few, and how many follow."""
    rest = len(lines) - _MOST_PATHS
    return "\n".join([*lines[:_MOST_PATHS], *[f"and {rest} more"] * (rest > 0)])
