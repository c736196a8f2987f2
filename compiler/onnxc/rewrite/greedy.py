"""Applies rules until none matches."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace

from onnxc.ir import Diagnostic, Graph, Node, OnnxcError
from onnxc.ir.likeness import PerKind
from onnxc.rewrite.commit import commit, legalized
from onnxc.rewrite.graph_index import GraphIndex
from onnxc.rewrite.legalizer import Legalizer
from onnxc.rewrite.rewriter import Rewriter, can_take_name
from onnxc.rewrite.rule import Declined, Kind, Mark, Plan, Rule, RuleSet, Site

_BUDGET_PER_NODE = 20
_BUDGET_FLOOR = 200
_RECENT = 50


@dataclass
class Outcome:
    rewrites: int = 0
    marks: list[tuple[Rule, Mark]] = field(default_factory=list)
    declined: dict[Node, list[tuple[Rule, Declined]]] = field(default_factory=dict)
    """For each node that is left, the rules that matched it but did not apply, and why."""


class GreedyDriver:
    """`legalizer` decides whether what a rule emits can stand at the target.

    A driver that `screens` is faster, but its outcome lacks the reasons of the rules that it did not try.
    """

    def __init__(self, rules: RuleSet, legalizer: Legalizer, rewriter: Rewriter, *, screens: bool = False) -> None:
        self.rules = rules
        self.legalizer = legalizer
        self.rewriter = rewriter
        self.target = legalizer.target
        self._suited = PerKind(self._screen) if screens else None
        self._queue: deque[Node] = deque()
        self._queued: set[Node] = set()
        self._recent: deque[str] = deque(maxlen=_RECENT)

    def run(self, graph: Graph, *, settle: bool = True) -> Outcome:
        """The worklist sees only a rewrite's neighbours, so sweeps repeat until one finds nothing.

        With `settle=False` there is one sweep, for a caller that has its own loop.
        """
        budget = _BUDGET_FLOOR + _BUDGET_PER_NODE * len(list(graph.walk()))
        outer_listener, self.rewriter.on_touch = self.rewriter.on_touch, self._push
        try:
            total = 0
            while True:
                outcome = self._sweep(graph, budget - total)
                if not (settle and outcome.rewrites):  # only the last sweep's marks and reasons are current
                    outcome.rewrites += total
                    return outcome
                total += outcome.rewrites
        finally:
            self.rewriter.on_touch = outer_listener

    def _push(self, node: Node) -> None:
        if node not in self._queued and self.rules.for_op(node.op):
            self._queued.add(node)
            self._queue.append(node)

    def _sweep(self, graph: Graph, budget: int) -> Outcome:
        outcome, index = Outcome(), GraphIndex()
        declined_groups: set[Hashable] = set()
        nodes = list(graph.walk())
        with_rules = {op for op in dict.fromkeys([node.op for node in nodes]) if self.rules.for_op(op)}
        self._queue += [node for node in nodes if node.op in with_rules]
        self._queued.update(self._queue)
        while self._queue:
            node = self._queue.popleft()
            self._queued.remove(node)
            if watcher := self.target.watcher:  # also of the rules that are about to be ruled out
                for rule in self.rules.for_op(node.op):
                    watcher(rule, node, self.target)
            rules = self.rules.for_node(node) if node.graph is not None else ()
            if rules and self._suited:
                rules = self._suited(node, id(rules))  # the rule set keeps each list alive
            if not rules or node.depends_on_caller:
                continue
            if self._visit(Site(node, self.target, index=index, declined_groups=declined_groups), rules, outcome):
                outcome.rewrites += 1
                if outcome.rewrites > budget:
                    raise self._looping()
        return outcome

    def _screen(self, node: Node) -> Sequence[Rule]:
        return [rule for rule in self.rules.for_node(node) if rule.suits_kind(Site(node, self.target))]

    def _visit(self, site: Site, rules: Sequence[Rule], outcome: Outcome) -> bool:
        node = site.node
        for rule in rules:
            if self.rewriter.limit == 0 and rule.kind is Kind.REWRITE:
                continue
            if (found := rule.apply(site)) is None:
                continue
            if isinstance(found, Mark):
                outcome.marks.append((rule, found))
            elif not _changes_nothing(node, found):
                try:
                    self._commit(site, self._legal(site, found, rule), rule)
                except Declined as refusal:
                    site.reasons.append((rule, refusal))
                else:
                    return True
        if site.reasons:
            outcome.declined[node] = site.reasons
        for rule, name in site.wanted.items():
            if node not in self.rewriter.forgone and (names := self._would_apply(node, rule, frozenset({name}))):
                self.rewriter.forgone[node] = names
        return False

    def _would_apply(self, node: Node, rule: Rule, names: frozenset[str]) -> frozenset[str]:
        """The assumptions under which the rule would apply: these, and any others that it then asks for."""
        site = Site(node, replace(self.target, assumptions=self.target.assumptions | names))
        if isinstance(plan := rule.apply(site), Plan):
            try:
                self._legal(site, plan, rule).discard()
            except Declined:
                return frozenset()
            return names
        return self._would_apply(node, rule, names | {site.wanted[rule]}) if rule in site.wanted else frozenset()

    def _legal(self, site: Site, plan: Plan, rule: Rule) -> Plan:
        # Mending a node that came from another opset is no reason to adapt it as well.
        if rule.kind is Kind.REPAIR and all(new.op is site.node.op for new in plan.nodes):
            return plan
        return legalized(site, plan, self.legalizer)

    def _commit(self, site: Site, plan: Plan, rule: Rule) -> None:
        node, is_repair = site.node, rule.kind is Kind.REPAIR
        self.rewriter.record(rule.name, rule.kind, node.path, difference(node, plan) if is_repair else "")
        self._recent.append(rule.name)
        if self.rewriter.limit and not is_repair:
            self.rewriter.limit -= 1
        before = [(value, value.type) for value in plan.replaces or node.results]
        commit(site, plan, self.rewriter, retype=is_repair)
        self._retype([user for value, old in before if value.type != old for user in value.users()])

    def _retype(self, nodes: list[Node]) -> None:
        """Propagate a repair's new types downstream, for as long as they change anything."""
        pending = deque(nodes)
        while pending:
            node = pending.popleft()
            if node.graph is None or node is node.graph.sink:
                continue
            before = [value.type for value in node.results]
            self.target.inference.node(node)
            self._push(node)
            for value, old in zip(node.results, before):
                if value.type != old:
                    pending += value.users()

    def _looping(self) -> OnnxcError:
        names = ", ".join(name for name, _ in Counter(self._recent).most_common())
        remedy = "guard them with `require`, so that each stops matching what it produces"
        return OnnxcError(Diagnostic("rules-loop", f"these rules never stop rewriting: {names}", remedy=remedy))


def _changes_nothing(node: Node, plan: Plan) -> bool:
    """Removing an Identity that names a graph output is no change: the rewriter would insert another."""
    if plan.nodes or plan.replaces or node.op.key != "Identity" or plan.results != node.inputs:
        return False
    return (node.result.pinned or node.result.is_output) and not can_take_name(node.operands[0], node.result)


def difference(node: Node, plan: Plan) -> str:
    if len(plan.nodes) == 1 and (new := plan.nodes[0]).op.key == node.op.key:
        changed = [name for name in {**node.attrs, **new.attrs} if node.attr(name) != new.attr(name)]
        if changed:
            return ", ".join(f"{name}={node.attr(name)} becomes {new.attr(name, 'unset')}" for name in changed)
    return f"{node.op.key} becomes {', '.join(new.op.key for new in plan.nodes) or 'nothing'}"
