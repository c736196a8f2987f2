"""Replaces the nodes that are illegal for the target by legal ones.

It steps along an op's own versions, and legalizes whatever a rule emits. Where that fails it tries other element
types, a decomposition, evaluation, and last the schema's function body. A replacement is planned detached, and
committed only once all of it is legal.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TypeAlias

from onnxc.ir import Graph, Node, OpDef, Value
from onnxc.ir.likeness import PerKind
from onnxc.rewrite.blockers import Blocker, NoRoute, Obstacle
from onnxc.rewrite.casts.widening import Substitutes, widen
from onnxc.rewrite.evaluation import evaluated, folded, is_small
from onnxc.rewrite.relabel import relabel
from onnxc.rewrite.rewriter import Rewriter
from onnxc.rewrite.rule import Declined, Inapplicable, Kind, OpRef, Plan, Rule, RuleSet, Site
from onnxc.rewrite.schema_body import schema_body
from onnxc.rewrite.workarounds import computed_operand, computed_output, is_futile, restated, with_all_outputs
from onnxc.schema.signature import misfits
from onnxc.target import Cause, Reason, Target

_MOST_SELF_RECURSION = 16
_MOST_NESTING = 48
_MOST_DEAD_ENDS = 200
"""How many plans may fail for one node. Routes nest, so without this a hopeless search would be exponential."""
_MOST_WASTE = 8000
_FEW_DEAD_ENDS = 20
"""Once failed searches have tried that many rules, a refusal is likely, and the other searches are kept this short."""
_MOST_TWINS = 3
"""Once this many like nodes are blocked, the rest are taken to be. A failed search is slow, and layers repeat."""
_REFUND = 0.95
"""The share of its dead ends that a part gives back if it succeeds, since a long decomposition has many parts."""

Route: TypeAlias = Callable[[], Plan | None]
"""One way to replace a node. It gives None if it does not apply, or raises Declined to say why."""

Failures: TypeAlias = dict[Node, tuple[Hashable, tuple[Obstacle, ...]]]
"""For each node whose search has failed: what surrounded it then, and the obstacles."""


@dataclass(eq=False)
class _Mechanism(Rule):
    """A route that needs no knowledge of the op beyond its traits and its schema."""

    name: str
    build: Callable[[Node], Plan | None]
    kind = Kind.ADAPT
    roots = ()

    def apply(self, site: Site) -> Plan | None:
        return self.build(site.node)


class _Mechanisms:
    def __init__(self, target: Target, in_other_types: Callable[[Substitutes, Node], Plan | None]) -> None:
        self.widening = _Mechanism("widen_types", partial(in_other_types, Substitutes.CHEAP))
        self.doubling = _Mechanism("widen_types", partial(in_other_types, Substitutes.EXACT))
        self.narrowing = _Mechanism(Legalizer.NARROWING, partial(in_other_types, Substitutes.LOSSY))
        self.workarounds = [
            _Mechanism("restate_defaults", partial(restated, target=target)),
            _Mechanism("compute_output", partial(computed_output, target=target)),
            _Mechanism("compute_operand", partial(computed_operand, target=target)),
            _Mechanism("name_outputs", partial(with_all_outputs, target=target)),
        ]
        self.evaluation = _Mechanism("evaluate", partial(evaluated, target=target))
        self.schema_body = _Mechanism("schema_body", partial(schema_body, target=target))


class Legalizer:
    """Without `decompose`, ops only change their version.

    Set `may_narrow` to let casts lose precision; such a change is recorded under the name `NARROWING`.
    Set `review` to a function that raises Declined for a plan that is legal, but not wanted.
    Set `failures` to those of an earlier legalizer for the same target, so that no failed search is repeated.
    """

    NARROWING = "narrow_types"

    def __init__(
        self,
        target: Target,
        rules: Callable[[], RuleSet],
        *,
        user_rules: RuleSet | None = None,
        decompose: bool = True,
    ) -> None:
        self.target = target
        self.registry = target.registry
        self._rules = rules  # asked for late: most nodes need no rule, and parsing takes time
        self._user_rules = user_rules or RuleSet((), self.registry)
        self._decompose = decompose
        self._wanted: set[Value] = set()
        self._active: list[Rule] = []
        self._relabellings = PerKind(self._relabelling)
        self._dead_ends = 0.0
        self._tries = self._waste = 0
        self.failures: Failures = {}
        self.may_narrow = False
        self.review: Callable[[Node, Plan], None] = lambda node, plan: None

    @cached_property
    def _mechanism(self) -> _Mechanisms:
        """Made late, since each function gets a legalizer and few need one."""
        return _Mechanisms(self.target, self._in_other_types)

    def run(self, graph: Graph, rewriter: Rewriter) -> list[Blocker]:
        """Legalize a graph and all within it. What cannot be is left as it is, and returned."""
        blockers = []
        blocked: dict[Hashable, list[Blocker]] = {}
        pending = deque(graph)
        while pending:
            if (node := pending.popleft()).graph is None:
                continue  # it served only a node that has been replaced
            nodes = [node]
            if not self.target.is_legal(node) and not self._relabel_in_place(node, rewriter):
                twins = blocked.get(self._likeness(node), []) if blocked else []
                try:
                    if len(twins) >= _MOST_TWINS:
                        raise NoRoute(twins[0].obstacles)
                    plan = self._commit(node, rewriter)
                except Declined as refusal:
                    blockers.append(Blocker(node, self._illegality(node), NoRoute.of(refusal).obstacles))
                    blocked.setdefault(self._likeness(node), []).append(blockers[-1])
                else:
                    nodes = plan.nodes
                    if not plan.rules:  # only relabelled, and a fault may lie in its users, which the plan lacked
                        pending.extendleft(nodes)
                        continue
            if not graph.holders:
                continue
            for subgraph in (subgraph for new in nodes for subgraph in new.subgraphs()):
                blockers += self.run(subgraph, rewriter)
        return [blocker for blocker in blockers if blocker.node.graph is not None]

    def plan(self, node: Node) -> Plan:
        """Legal nodes to stand for `node`. Raises Declined if there are none."""
        if not self._active:
            self._wanted.clear()
        return self._plan(node, is_entry=True)

    def equivalents(self, node: Node) -> list[Rule]:
        """The rules that may replace a node at its own version, in the order in which they would be tried."""
        before, after = self._mechanisms(node)
        rules = [*self._user_rules.for_op(node.op), *before, *self._rules().for_op(node.op), *after]
        return [rule for rule in rules if rule.toward is None]

    def plan_by(self, node: Node, rule: Rule) -> Plan | None:
        """Like `plan`, but by that rule or not at all."""
        self._wanted.clear()
        return self._by_rule(node, rule)

    def can_legalize(self, node: Node) -> bool:
        """Whether the node itself could be made legal. The graph is left as it is."""
        try:
            if not self.target.is_legal(node):
                self.plan(node).discard()
        except Declined:
            return False
        return True

    def complete(self, node: Node, plan: Plan, *, is_entry: bool = True) -> Plan:
        """Legalize each node of a plan that replaces `node`."""
        self._wanted.update(value for new in plan.nodes for value in new.operands)
        self._wanted.update(n for o, n in zip(node.outputs, plan.results) if o and n and self._is_wanted(o))
        done = Plan([], [], list(plan.rules), plan.assumptions)
        standing_in: dict[Value | None, Value | None] = {}
        try:
            self._rule_out(plan, node)
            for new in plan.nodes:
                new.inputs = [standing_in.get(value, value) for value in new.inputs]
                done.assumptions |= self._legalize_new_regions(new)
                if self.target.is_legal(new) or (not self._decompose and self.target.shares_fault(new, node)):
                    done.nodes.append(new)
                    continue
                part = self._plan_part(new, node, is_entry)
                done.nodes += part.nodes
                done.rules += part.rules
                done.assumptions |= part.assumptions
                for old, value in zip(new.outputs, part.results):
                    if old is not None and value is not None:
                        standing_in[old] = value
                        if self.target.constraints and old.dtype and old.dtype.is_int and value.producer:
                            self.target.bounds.equate(value, old)  # the next part may need it to fit a float
                        old.replace_uses(value)  # captures by planned subgraphs
        except Declined:
            plan.discard()
            done.discard()
            raise
        done.results = [standing_in.get(value, value) for value in plan.results]
        return done

    def _rule_out(self, plan: Plan, whole: Node) -> None:
        """Ends a route that passes through a tensor which the target cannot compute, before any part is searched."""
        target = self.target
        for new in plan.nodes if self._decompose else ():
            needed = [value for value in new.results if value in self._wanted and value.data is None]
            reasons = (constraint.cannot_compute(value) for value in needed for constraint in target.constraints)
            if not (reason := next(filter(None, reasons), None)) or target.is_legal(new):
                continue
            if not all(map(target.inference.constants.is_constant, new.operands)):
                raise NoRoute([Obstacle(str(reason), "" if new.op.key == whole.op.key else new.op.key)])

    def _legalize_new_regions(self, node: Node) -> set[str]:
        """A region that a rule has built is in no model yet, so it is edited in place. Returns what that assumed."""
        assumed: set[str] = set()
        for region in node.subgraphs():
            if region.parent is None and self._active:
                for blocker in self.run(region, rewriter := Rewriter(self.target.inference.model)):
                    raise NoRoute(blocker.obstacles)
                assumed.update(rewriter.assumptions)
        return assumed

    def _likeness(self, node: Node) -> Hashable:
        """Equal for the nodes that do one job in the layers of a network."""
        operands = tuple(value and (str(value.type), value.tensor is None) for value in node.inputs)
        return node.op, self._illegality(node), operands, tuple(str(value.type) for value in node.results)

    def _search(self, node: Node) -> Plan:
        if self._active:  # in a region that a rule has built
            return self.plan(node)
        if (failure := self.failures.get(node)) and failure[0] == self._surroundings(node):
            raise NoRoute(failure[1])
        tries = self._tries
        try:
            return self.plan(node)
        except NoRoute as refusal:
            self._waste += self._tries - tries
            self.failures[node] = self._surroundings(node), refusal.obstacles
            raise

    def _surroundings(self, node: Node) -> Hashable:
        values = (*node.operands, *node.results)
        return self._likeness(node), *((v, v.producer, v.data is None, len(v.uses)) for v in values)

    def _commit(self, node: Node, rewriter: Rewriter) -> Plan:
        self.review(node, plan := self._search(node))
        for name in dict.fromkeys(rule.name for rule in plan.rules):
            rewriter.record(name, Kind.ADAPT, node.path)
        rewriter.replace(node, plan, self.target)
        return plan

    def _relabel_in_place(self, node: Node, rewriter: Rewriter) -> bool:
        """The common case: no step on the way needs a rule, and the node fits as it is."""
        if (goal := self._relabellings(node)) is None:
            return False
        rewriter.relabel(node, goal)
        return self.target.is_legal(node)

    def _relabelling(self, node: Node) -> OpDef | None:
        op = node.op
        goal = self.target.select(op.domain, op.name)
        if goal is None or goal is op or self._user_rules.for_key(op.key):
            return None
        upward = goal.version > op.version
        steps = self.registry.steps_between(op.domain, op.name, op.version, goal.version)
        if any(step is None or step.needs_rule(upward=upward) for step in steps):
            return None
        if (not upward and node.has_attr_refs) or any(misfits(node, goal, self.registry.facts_of(op))):
            return None
        return goal

    def _is_wanted(self, value: Value) -> bool:
        return value.is_used or value in self._wanted

    def _plan(self, node: Node, *, is_entry: bool) -> Plan:
        refusals: list[NoRoute] = []
        for route in self._routes(node, is_entry):
            try:
                if plan := route():
                    return plan
            except Declined as refusal:
                refusals.append(NoRoute.of(refusal))
        if obstacles := [obstacle for refusal in refusals if refusal.tried for obstacle in refusal.obstacles]:
            raise NoRoute(obstacles)
        raise refusals[0] if refusals else NoRoute([self._lack_of_rules(node)], tried=False)

    def _plan_part(self, part: Node, whole: Node, is_entry: bool) -> Plan:
        dead_ends = self._dead_ends
        try:
            plan = self._plan(part, is_entry=is_entry)
        except NoRoute as refusal:
            raise refusal if part.op.key == whole.op.key else refusal.seen_through(part.op.key) from None
        self._dead_ends -= (self._dead_ends - dead_ends) * _REFUND
        return plan

    def _routes(self, node: Node, is_entry: bool) -> Iterator[Route]:
        """`is_entry` is false after a mere relabelling, where rules for the bare op would only be repeated."""
        neighbour = self._neighbour(node.op)
        yield from self._rule_routes(node, self._user_rules.for_op(node.op), is_entry)
        if neighbour is not None:
            yield partial(self._step, node, neighbour)
        elif self.target.constraints:
            yield from (partial(self._by_rule, node, workaround) for workaround in self._mechanism.workarounds)
        rules = self._rules().for_op(node.op)
        yield from self._rule_routes(node, [rule for rule in rules if rule.toward is not None], is_entry)
        before, after = self._mechanisms(node) if is_entry and self._decompose else ([], [])
        of_groups, of_node = self._decompositions(node, rules)
        yield from self._rule_routes(node, of_groups, is_entry)
        yield from (partial(self._by_rule, node, mechanism) for mechanism in before)
        yield from self._rule_routes(node, of_node, is_entry)
        yield from (partial(self._by_rule, node, mechanism) for mechanism in after)

    def _decompositions(self, node: Node, rules: Sequence[Rule]) -> tuple[list[Rule], list[Rule]]:
        """Those to try before other element types, and those to try after.

        Where the form is at fault, another form of the same op comes first. One of its group comes even before Casts,
        which would hide the group from an `illegal` rule, but not from a toolchain that drops them.
        """
        found = [rule for rule in rules if rule.toward is None]
        reason = self.target.violation(node)
        if reason is None or reason.cause is not Cause.FORM:
            return [], found
        found.sort(key=lambda rule: not rule.keeps_op)
        return [rule for rule in found if rule.matches_group], [rule for rule in found if not rule.matches_group]

    def _mechanisms(self, node: Node) -> tuple[list[Rule], list[Rule]]:
        """Those to try before the op's decompositions, and those to try after."""
        by = self._mechanism
        casts: list[Rule] = [by.widening, by.narrowing] if self.may_narrow else [by.widening]
        if is_small(node):
            return [by.evaluation, *casts], [by.doubling, by.schema_body]
        return casts, [by.doubling, by.evaluation, by.schema_body]

    def _rule_routes(self, node: Node, rules: Sequence[Rule], is_entry: bool) -> Iterator[Route]:
        op = node.op
        for rule in sorted(rules, key=lambda rule: rule.toward is None):
            if rule.toward is None:
                applies = self._decompose and (is_entry or OpRef(op.key, op.version) in rule.roots)
            else:
                applies = self._leads_on(op, rule.toward)
            if applies and not self._would_loop(rule):
                yield partial(self._by_rule, node, rule)

    def _in_other_types(self, substitutes: Substitutes, node: Node) -> Plan | None:
        goal = self.target.select(node.op.domain, node.op.name)
        return widen(node, goal, self.target, substitutes) if goal else None

    def _goal(self, op: OpDef) -> int:
        """The version to step toward. Where the target lacks the op, that is the end nearest to the target."""
        if goal := self.target.select(op.domain, op.name):
            return goal.version
        versions = self.registry.versions(op.domain, op.name)
        alive = [v for v in versions if not self.registry.version(op.domain, op.name, v).deprecated]
        opset = self.target.opsets.get(op.domain, op.version)
        return min(alive, key=lambda version: abs(version - opset), default=op.version)

    def _neighbour(self, op: OpDef) -> OpDef | None:
        if not op.known or (goal := self._goal(op)) == op.version:
            return None
        versions = self.registry.versions(op.domain, op.name)
        index = versions.index(op.version) + (1 if goal > op.version else -1)
        return self.registry.version(op.domain, op.name, versions[index])

    def _leads_on(self, op: OpDef, version: int) -> bool:
        goal = self._goal(op)
        return goal != op.version and min(goal, op.version) <= version <= max(goal, op.version)

    def _would_loop(self, rule: Rule) -> bool:
        """A rule may take its op apart a piece at a time, but two rules may not hand a node back and forth.

        A change of version only ever leads to the goal, so each new form of a node may need it again.
        """
        depth = self._active.count(rule)
        return depth >= _MOST_SELF_RECURSION or (depth > 0 and self._active[-1] is not rule and rule.toward is None)

    def _step(self, node: Node, neighbour: OpDef) -> Plan | None:
        facts, upward = self.registry.facts_of(node.op), neighbour.version > node.op.version
        step = facts.steps.get(max(neighbour.version, node.op.version))
        if step is None:
            raise Declined(f"no dialect file says what changes between {node.op} and {neighbour}")
        if step.needs_rule(upward=upward):
            return None
        twin = relabel(node, neighbour, facts, self._is_wanted)
        return self.complete(node, Plan([twin], list(twin.outputs)), is_entry=False)

    def _by_rule(self, node: Node, rule: Rule) -> Plan | None:
        if node.depends_on_caller:
            raise Declined("its parameters vary with the function's caller")
        most_dead_ends = _MOST_DEAD_ENDS if self._waste < _MOST_WASTE else _FEW_DEAD_ENDS
        if not self._active:
            self._dead_ends = 0
        elif len(self._active) > _MOST_NESTING or self._dead_ends > most_dead_ends:
            return None
        self._tries += 1
        site = Site(node, self.target, self._is_wanted)
        plan = rule.apply(site)
        if not isinstance(plan, Plan):
            if site.reasons and not isinstance(site.reasons[-1][1], Inapplicable):
                raise site.reasons[-1][1]
            return None
        plan = folded(plan, node, self.target)
        if is_futile(node, plan, self.target):
            return None
        plan.rules = [rule]
        self._active.append(rule)
        try:
            return self.complete(node, plan)
        except Declined:
            self._dead_ends += 1
            raise
        finally:
            self._active.pop()

    def _illegality(self, node: Node) -> Reason:
        reason = self.target.why_illegal(node)
        assert reason is not None
        return reason

    def _lack_of_rules(self, node: Node) -> Obstacle:
        op, reason = node.op, self._illegality(node)
        if reason.cause is Cause.VERSION and self.target.select(op.domain, op.name):
            return Obstacle(f"no rule takes this {op} to {self._neighbour(op)}")
        return Obstacle(f"{reason}, and no rule decomposes it")
