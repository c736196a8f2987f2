"""Matches all the roots of a rule: the first at the site, and the others among the readers of what it bound."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence

from onnxc.ir import Node
from onnxc.pat.matcher import Matcher, Ways
from onnxc.pat.siblings import SiblingSearch
from onnxc.pat.state import Slot, State
from onnxc.pat.syntax import Block, Comprehension, Match
from onnxc.rewrite.rule import Site

MOST_TRIES = 128
"""How many candidates may fail at one site. Without a limit, a wide fan-out would take quadratic time or worse."""


def search(matcher: Matcher) -> Callable[[Site], Ways]:
    """A function that gives the matches of the whole rule at a site."""
    block, nothing = matcher.scope.block, State({})
    if block.replaced:
        return lambda site: _Roots(matcher, site).all(block.roots, nothing)
    root = matcher.root(block.root)
    return lambda site: root(site, site.node, nothing)


def group_members(block: Block, state: State) -> list[Hashable]:
    """Keys for the members of the group at the site. Starting from any of them gives this match again."""
    root = block.root
    if not isinstance(root.pattern, Comprehension):
        return []
    return [(root.pattern, value.producer) for value in state.bound[root.targets[0].id]]


class _Roots:
    def __init__(self, matcher: Matcher, site: Site) -> None:
        self.matcher = matcher
        self.site = site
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
            yield from self.matcher.root(root)(self.site, node, state)
        elif node.output(0) is not None and (group, node) not in self.site.declined_groups:
            for first in self.matcher.member(group)(self.site, Slot(node, "", node.outputs[0]), state):
                yield self._gather(root, group, node, first)

    def _gather(self, root: Match, group: Comprehension, node: Node, first: State) -> State:
        """All readers that match as `node` did, with the same values for the names that they share."""
        common = first.without(group.names)
        member, members = self.matcher.member(group), {node: first}
        for other in self._candidates(root, common):
            if found := other.output(0) and next(member(self.site, Slot(other, "", other.outputs[0]), common), None):
                members[other] = found
            else:
                self.tries += 1
        order = sorted(members, key=self.site.index.position)
        state = common.with_members(group.names, [members[each] for each in order])
        return state.bind(root.targets[0].id, [each.outputs[0] for each in order])
