"""A rule of a .pat file, behind the drivers' rule interface."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cached_property
from itertools import groupby
from typing import Any

from onnxc.analysis.strict import FAULTS
from onnxc.ir import Arity, Diagnostic, Model, Node, OnnxcError, Value
from onnxc.pat.advice import advice
from onnxc.pat.data import truth
from onnxc.pat.evaluate import Evaluator
from onnxc.pat.matcher import Matcher, Ways
from onnxc.pat.modules import Defined, Module
from onnxc.pat.outline import needs
from onnxc.pat.replaced import replaced_values, require_private
from onnxc.pat.roots import group_members, search
from onnxc.pat.scope import Scope
from onnxc.pat.screening import is_screened_out
from onnxc.pat.syntax import Arm, Call, Comprehension, Literal, Name, Term, conjuncts, options
from onnxc.rewrite.blame import is_malformed
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.results import plan_of
from onnxc.rewrite.rule import Declined, Inapplicable, Kind, Mark, OpRef, Outline, Plan, Refused, Rule, Site, discard
from onnxc.rewrite.symbolic_dims import holds_symbols
from onnxc.schema import Registry


class PatRule(Rule):
    """A rule over a family gives one of these for each member."""

    def __init__(self, scope: Scope, builtin: bool) -> None:
        block = scope.block
        assert block.kind is not None
        self.scope = scope
        self.name, self.kind, self.builtin = block.name.id, block.kind, builtin
        self.roots = list(dict.fromkeys(root_ops(scope, block.root.pattern)))
        self.toward = min(self.own_versions(), default=None)
        self.keeps_op = any(ref.key == root.key for ref in self._emitted() for root in self.roots)
        calls = sum(isinstance(term, Call) for match in block.matches for term in match.pattern.walk())
        self.matches_group = calls > len(list(options(block.root.pattern)))

    @property
    def place(self) -> str:  # type: ignore[override]
        return str(self.scope.block.name.at)

    @property
    def matched_ops(self) -> list[OpRef]:
        return list(dict.fromkeys(_matched_ops(self.scope)))

    def refusals(self) -> Iterator[str]:
        """The reason of each `refuse`, with "..." for what only a node can fill in."""

        def said(part: Term) -> str:
            op = self.scope.ops.get(part.id) if isinstance(part, Name) else None
            return str(part.value) if isinstance(part, Literal) else op.key if op else "..."

        for result in (term for arm in self.scope.block.arms for term in arm.results[0].walk()):
            if isinstance(result, Call) and result.callee.id == "refuse":
                yield " ".join("".join(map(said, result.args)).split())

    def own_versions(self) -> set[int]:
        """The versions at which the rule emits its root op, other than those that it matches."""
        keys = {root.key for root in self.roots}
        return {ref.version for ref in self._emitted() if ref.version and ref.key in keys and ref not in self.roots}

    def _emitted(self) -> set[OpRef]:
        block = self.scope.block
        terms = [*(let.value for let in block.lets), *(term for arm in block.arms for term in arm.results)]
        return {ref for term in terms for t in term.walk() if isinstance(t, Call) and (ref := self.scope.op_ref(t))}

    @cached_property
    def _matches(self) -> Callable[[Site], Ways]:
        return search(Matcher(self.scope))

    @cached_property
    def _needs(self) -> list[Outline]:
        return needs(self.scope, self.scope.block.root.pattern)

    def fits(self, outline: Outline) -> bool:
        return any(need <= outline for need in self._needs)

    def suits_kind(self, site: Site) -> bool:
        return not is_screened_out(self.scope, site)

    @cached_property
    def _preconditions(self) -> list[Term]:
        """The guards that name nothing of the match, such as `has_op("Gelu")`. They cost less than matching does."""
        requires = self.scope.block.requires if self.kind is Kind.REWRITE else ()
        guards = [guard for each in requires if each.keyword == "require" for guard in conjuncts(each.condition)]
        return [guard for guard in guards if not any(isinstance(term, Name) for term in guard.walk())]

    def _is_ruled_out(self, site: Site) -> bool:
        evaluator = Evaluator(self.scope, {}, site, Builder(site.target))
        try:
            return not all(truth(evaluator.value(guard)) for guard in self._preconditions)
        except Declined:
            return True

    def apply(self, site: Site) -> Plan | Mark | None:
        if self.kind is Kind.ILLEGAL or (self._preconditions and self._is_ruled_out(site)):
            return None
        fired = self.fire(site)
        if fired is None:
            return None
        if isinstance(outcome := fired[1], Refused):
            site.reasons.append((self, outcome))
            return None
        return outcome

    def why_illegal(self, site: Site) -> str | None:
        fired = self.fire(site) if self.kind is Kind.ILLEGAL else None
        return str(fired[1]) if fired else None

    def fire(self, site: Site) -> tuple[Arm, Plan | Mark | Refused] | None:
        if site.target.watcher and self.kind in (Kind.ADAPT, Kind.ILLEGAL):  # the greedy driver tells of the others
            site.target.watcher(self, site.node, site.target)
        if site.target.disabled_rules and self.is_disabled(site):
            return None
        try:
            return self._fire(site)
        except (OnnxcError, *FAULTS) as failure:
            is_own = not isinstance(failure, OnnxcError) or failure.diagnostics[0].code in ("rule-failed", "wrong-rule")
            if not (self.builtin and is_own and is_malformed(site)):
                raise
        site.reasons.append((self, Declined("the node, or one around it, is malformed")))
        return None

    def _fire(self, site: Site) -> tuple[Arm, Plan | Mark | Refused] | None:
        block = self.scope.block
        declined_members: list[Hashable] = []
        for state in self._matches(site):
            builder = Builder(site.target, mending=site.node if self.kind is Kind.REPAIR else None)
            evaluator = Evaluator(self.scope, state.bound, site, builder, state.nodes)
            try:
                replaced = replaced_values(block, state, site.node) if block.replaced else []
                if (replaced or len(state.nodes) > 1) and self.kind is Kind.REWRITE:
                    require_private(block, state, site.node, replaced)
                evaluator.require_all()
                arm = evaluator.choose_arm()
                results = evaluator.results(arm, len(replaced) or _outputs_needed(site))
                if results and isinstance(results[0], Mark | Refused):
                    return arm, results[0]
                return arm, self._plan(evaluator, results, replaced)
            except Declined as declined:
                if builder.nodes:
                    discard(builder.nodes)
                site.reasons.append((self, declined.with_traceback(None)))  # a traceback keeps frames alive
                if builder.denied:
                    site.wanted[self] = builder.denied[-1]
                if block.replaced:
                    declined_members += group_members(block, state)
        if declined_members:
            site.declined_groups.update(declined_members)
        return None

    def _plan(self, evaluator: Evaluator, results: list[Any], replaced: list[Value]) -> Plan:
        site = evaluator.site
        for index, old in enumerate((replaced or site.node.outputs)[: len(results)]):
            if old is not None and holds_symbols(results[index]):
                results[index] = evaluator.dims.emit(results[index], old.dtype)
        plan = plan_of(self, site, evaluator.builder, results, replaced)
        if site.target.registry.facts_of(site.node.op).defaults and _is_copy(plan, site.node):
            # A rule that adds or removes a written default matches its own result.
            raise Inapplicable("the node is already in that form")
        return plan

    def review(self, model: Model, registry: Registry) -> list[Diagnostic]:
        return advice(self.scope, registry)


def rules_of(module: Module, *, builtin: bool = False) -> Iterator[PatRule]:
    rules = (Defined(block, module) for block in module.blocks if block.kind)
    return (PatRule(scope, builtin) for rule in rules for scope in scopes_of(rule))


def by_block(rules: Iterable[PatRule]) -> list[list[PatRule]]:
    """The rules as their author sees them: those of one family together."""
    return [list(members) for _, members in groupby(rules, lambda rule: rule.scope.block)]


def scopes_of(defined: Defined) -> Iterator[Scope]:
    block, module = defined
    if block.variable is None:
        yield Scope(block, module, {})
    else:
        yield from (Scope(block, module, {block.variable.id: ref}) for ref in module.members(block.members))


def root_ops(scope: Scope, pattern: Term) -> Iterator[OpRef]:
    for option in options(pattern.element if isinstance(pattern, Comprehension) else pattern):
        assert isinstance(option, Call)
        if ref := scope.op_ref(option):
            yield ref
        else:
            defined = scope.module.names[option.callee.id]
            assert isinstance(defined, Defined)
            yield from root_ops(Scope(*defined, {}), defined.block.root.pattern)


def _matched_ops(scope: Scope) -> Iterator[OpRef]:
    for call in (term for match in scope.block.matches for term in match.pattern.walk() if isinstance(term, Call)):
        if ref := scope.op_ref(call):
            yield ref
        elif isinstance(defined := scope.module.names.get(call.callee.id), Defined):
            yield from _matched_ops(Scope(*defined, {}))


def _is_copy(plan: Plan, node: Node) -> bool:
    if len(plan.nodes) != 1 or plan.replaces:
        return False
    new = plan.nodes[0]
    if new.op is not node.op or new.inputs != node.inputs or new.attrs.keys() != node.attrs.keys():
        return False
    return plan.results == new.outputs and all(new.attr(name) == node.attr(name) for name in new.attrs)


def _outputs_needed(site: Site) -> int:
    """Optional outputs that nobody reads need not be produced again."""
    node = site.node
    if not node.op.outputs or node.op.output_param(len(node.op.outputs)):
        return len(node.outputs)
    wanted = [i + 1 for i, value in enumerate(node.outputs) if value and site.is_wanted(value)]
    required = sum(param.arity is Arity.SINGLE for param in node.op.outputs)
    return max([*wanted, required, 1])
