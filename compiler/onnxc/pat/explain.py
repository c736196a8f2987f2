"""Says, for each node that a rule could start at, how far the match got and what stopped it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from onnxc.ir import Node, Value
from onnxc.pat.evaluate import GuardFailed
from onnxc.pat.matcher import Matcher, Pattern
from onnxc.pat.roots import search
from onnxc.pat.rule import PatRule
from onnxc.pat.scope import Scope
from onnxc.pat.state import Slot, State
from onnxc.pat.syntax import Call, Form, Name, Term
from onnxc.rewrite.commit import legalized
from onnxc.rewrite.legalizer import Legalizer
from onnxc.rewrite.rule import Declined, Kind, Mark, Plan, Site


class Explanation:
    """It holds names, since the nodes may leave the graph before it is shown."""

    def __init__(self, node: Node, fires: bool, matched: Sequence[Node], lines: Sequence[str]) -> None:
        self.path, self.results = node.path, tuple(node.results)
        self.fires = fires
        self.matched = [each.label for each in matched]
        self.lines = lines


@dataclass
class _Furthest:
    """The failure that got furthest into the pattern. A tie keeps the first, which is the innermost."""

    progress: int = -1
    nodes: Sequence[Node] = ()
    lines: list[str] = field(default_factory=list)

    def offer(self, state: State, at: Term, why: str) -> None:
        if (progress := 100 * len(state.nodes) + len(state.bound)) > self.progress:
            self.progress, self.nodes, self.lines = progress, state.nodes, [why, f"at {at.at}"]


class _TracingMatcher(Matcher):
    takes_shortcuts = False

    def __init__(self, scope: Scope, furthest: _Furthest) -> None:
        super().__init__(scope)
        self.furthest = furthest

    def within(self, scope: Scope) -> Matcher:
        return _TracingMatcher(scope, self.furthest)

    def missed(self, state: State, term: Term, why: str) -> None:
        self.furthest.offer(state, term, why)

    def _term(self, term: Term) -> Pattern:
        pattern = super()._term(term)
        is_leaf = not isinstance(term, Form) or term.op not in ("|", "?", "shared")
        return partial(self._traced, term, pattern) if is_leaf else pattern

    def _traced(self, term: Term, pattern: Pattern, site: Site, slot: Slot, state: State) -> Iterator[State]:
        matches = False
        for found in pattern(site, slot, state):
            matches = True
            yield found
        if not matches:
            where = f"'{slot.name}' of {slot.node.label}" if slot.name else "the value"
            self.missed(state, term, f"{where} should be {_wanted(term, state)}, but is {_given(slot.given, site)}")


def _given(thing: object, site: Site) -> str:
    if not isinstance(thing, Value):
        return "absent" if thing is None else repr(thing)
    if (tensor := site.target.inference.constants.stored(thing)) is not None:
        data = tensor.numpy().tolist() if len(tensor.shape) <= 1 and max(tensor.shape, default=0) <= 8 else ""
        return f"the constant {tensor.type} {data}".rstrip()
    return f"%{thing.name}, " + (f"a result of {thing.producer.op}" if thing.producer else "an input")


def _wanted(term: Term, state: State) -> str:
    if isinstance(term, Name):
        return f"`{term.id}`, which is {state.bound[term.id]}" if term.id in state.bound else f"`{term.id}`"
    return f"`{term.callee.id}(...)`" if isinstance(term, Call) else f"`{term.at.text}`"


def explain(rule: PatRule, node: Node, legalizer: Legalizer) -> Explanation:
    site = Site(node, legalizer.target)
    if node.depends_on_caller:
        return Explanation(node, False, (), ["its parameters vary with the function's caller; inline the function"])
    furthest = _Furthest()
    state = next(iter(search(_TracingMatcher(rule.scope, furthest))(site)), None)
    if state is None:
        return Explanation(node, False, furthest.nodes, furthest.lines)
    if (fired := rule.fire(site)) is None:
        return Explanation(node, False, state.nodes, _reasons(site))
    arm, outcome = fired
    lines = [f"takes the arm at {arm.at}"]
    if isinstance(outcome, Mark):
        return Explanation(node, True, state.nodes, [*lines, f"would be computed in {outcome.dtype}"])
    if not isinstance(outcome, Plan):
        return Explanation(node, rule.kind is Kind.ILLEGAL, state.nodes, [*lines, f"refuses: {outcome}"])
    emitted = ", ".join(str(new.op) for new in outcome.nodes) or "no node"
    try:
        (outcome if rule.kind is Kind.ADAPT else legalized(site, outcome, legalizer)).discard()
    except Declined as refusal:
        return Explanation(node, False, state.nodes, [*lines, f"would emit {emitted}, but {refusal}"])
    return Explanation(node, True, state.nodes, [*lines, f"emits {emitted}"])


def _reasons(site: Site) -> list[str]:
    lines = []
    for _, why in site.reasons:
        lines.append(f"declines: {why.detail}")
        if isinstance(why, GuardFailed):
            lines.append(f"at {why.guard.condition.at}: {why.guard.keyword} {why.guard.condition.at.text}")
    return list(dict.fromkeys(lines))
