"""Which values a match replaces, and whether its other nodes can then be erased."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from operator import itemgetter

from onnxc.ir import Node, Value
from onnxc.pat.state import State
from onnxc.pat.syntax import Block, Name, Term, unspread
from onnxc.rewrite.rule import Declined

_USER = itemgetter(0)


def replaced_values(block: Block, state: State, root: Node) -> list[Value]:
    """What the rule lists after `replace`."""
    matched, values = set(state.nodes), list(_bound(map(unspread, block.replaced), state))
    for value in values:
        if not isinstance(value, Value) or value.producer not in matched:
            raise Declined("a value to replace is absent, or comes from no matched node")
        if value.graph is not root.graph:
            raise Declined(f"'{value.name}' is in an outer graph")
    if len(set(values)) < len(values):
        raise Declined("a value would be replaced twice")
    return [value for value in values if value]


def require_private(block: Block, state: State, root: Node, replaced: list[Value]) -> None:
    """Otherwise the matched nodes would stay, and the rewrite would add work."""
    matched, exempt = set(state.nodes), {*state.shared, *(_context(block, state, replaced) if replaced else [root])}
    gone = set(replaced)
    for node in state.nodes:
        if node in exempt:
            continue
        if node.graph is not root.graph:
            raise Declined(f"{node.label} is in an outer graph")
        for value in node.outputs:
            if value and value not in gone and (value.pinned or not matched.issuperset(map(_USER, value.uses))):
                raise Declined(f"'{value.name}' is also used outside the match")


def _context(block: Block, state: State, replaced: list[Value]) -> set[Node | None]:
    """The roots of which nothing is replaced. They are meant to stay."""
    values = _bound((target for root in block.roots for target in root.targets), state)
    return {value.producer for value in values if value} - {value.producer for value in replaced}


def _bound(names: Iterable[Term], state: State) -> Iterator[Value | None]:
    for name in names:
        assert isinstance(name, Name)
        thing = state.bound.get(name.id)
        yield from thing if isinstance(thing, list) else [thing]
