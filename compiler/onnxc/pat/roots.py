"""Matches all the roots of a rule: the first at the site, and the others among the readers of what it bound."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence

from onnxc.ir import Node
from onnxc.pat.matcher import Matcher
from onnxc.pat.siblings import SiblingSearch
from onnxc.pat.state import Slot, State
from onnxc.pat.syntax import Block, Comprehension, Match

MOST_TRIES = 128
"""How many candidates may fail at one site. Without a limit, a wide fan-out would take quadratic time or worse."""


def matches(matcher: Matcher) -> Iterator[State]:
    block = matcher.scope.block
    if not block.replaced:
        return matcher.root(block.root, matcher.site.node, State({}))
    return _Roots(matcher).all(block.roots, State({}))


def group_members(block: Block, state: State) -> list[Hashable]:
    """Keys for the members of the group at the site. Starting from any of them gives this match again."""
    root = block.root
    if not isinstance(root.pattern, Comprehension):
        return []
    return [(root.pattern, value.producer) for value in state.bound[root.targets[0].id]]


class _Roots:
    def __init__(self, matcher: Matcher) -> None:
        self.matcher = matcher
        self.site = matcher.site
        self.tries = 0

    def all(self, roots: Sequence[Match], state: State) -> Iterator[State]:
        if not roots:
            yield state
            return
        root, matched = roots[0], False
        for node in self._candidates(root, state) if state.nodes else [self.site.node]:
            self.tries += 1
            for found in self._one(root, node, state):
                matched = True
                yield from self.all(roots[1:], found)
            if matched and isinstance(root.pattern, Comprehension):
                return  # any other member would gather the same group
        if state.nodes and not matched:
            self.matcher.missed(state, root.pattern, f"no other node matches `{root.pattern.at.text}`")

    def _candidates(self, root: Match, state: State) -> Iterator[Node]:
        for node in SiblingSearch(self.site, state.bound, state.nodes).candidates(self.matcher.scope, root.pattern):
            if self.tries > MOST_TRIES:
                return
            yield node

    def _one(self, root: Match, node: Node, state: State) -> Iterator[State]:
        if not isinstance(group := root.pattern, Comprehension):
            yield from self.matcher.root(root, node, state)
        elif node.output(0) is not None and (group, node) not in self.site.declined_groups:
            for first in self.matcher.member(group, Slot(node, "", node.outputs[0]), state):
                yield self._gather(root, group, node, first)

    def _gather(self, root: Match, group: Comprehension, node: Node, first: State) -> State:
        """All readers that match as `node` did, with the same values for the names that they share."""
        common = first.without(group.names)
        members = {node: first}
        for other in self._candidates(root, common):
            found = other.output(0) and next(
                self.matcher.member(group, Slot(other, "", other.outputs[0]), common), None
            )
            if found:
                members[other] = found
            else:
                self.tries += 1
        order = sorted(members, key=self.site.index.position)
        state = common.with_members(group.names, [members[member] for member in order])
        return state.bind(root.targets[0].id, [member.outputs[0] for member in order])
