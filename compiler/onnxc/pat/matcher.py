"""Matches patterns against the graph, from the root toward the inputs, with backtracking."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

from onnxc.ir import Arity, Node, Value
from onnxc.ir.ops import split_key
from onnxc.pat.comparing import Comparer
from onnxc.pat.data import truth
from onnxc.pat.defaults import implied_default, is_default
from onnxc.pat.evaluate import Evaluator, Scope
from onnxc.pat.modules import Defined
from onnxc.pat.state import Slot, State
from onnxc.pat.syntax import Call, Comprehension, Form, Match, Name, Term, is_form, options
from onnxc.rewrite.builder import Builder, Rest, positional_name
from onnxc.rewrite.rule import Declined, OpRef, Site


class Matcher:
    def __init__(self, scope: Scope, site: Site) -> None:
        self.scope = scope
        self.site = site
        self.registry = site.target.registry
        self.constants = site.target.inference.constants
        self.compare = Comparer(site.target)

    def root(self, statement: Match, node: Node, state: State) -> Iterator[State]:
        if statement.targets or not node.outputs or node.outputs[0] is None:
            return self._statement(statement, node, state)
        return self.term(statement.pattern, Slot(node, "", node.outputs[0]), state)

    def member(self, group: Comprehension, slot: Slot, state: State) -> Iterator[State]:
        """Match one element of a comprehension. One for which the condition is unknown is no member."""
        for found in self.term(group.element, slot, state):
            evaluator = Evaluator(self.scope, found.bound, self.site, Builder(self.site.target))
            with suppress(Declined):
                if group.condition is None or truth(evaluator.value(group.condition)):
                    yield found
                    continue
            self.missed(found, group, f"{slot.node.label} does not meet the condition")

    def within(self, scope: Scope) -> Matcher:
        return Matcher(scope, self.site)

    def missed(self, state: State, term: Term, why: str) -> None:
        """A hook for explanations."""

    def _statement(self, statement: Match, node: Node, state: State) -> Iterator[State]:
        if statement.starred:
            state = state.bind(statement.targets[0].id, list(node.outputs))
        else:
            for index, target in enumerate(statement.targets):
                state = state.bind(target.id, node.output(index))
        for option in options(statement.pattern):
            if isinstance(option, Call) and (ref := self.scope.op_ref(option)):
                yield from self._node(option, ref, node, state)
            elif node.output(0) is not None:
                yield from self.term(option, Slot(node, "", node.outputs[0]), state)

    def term(self, term: Term, slot: Slot, state: State) -> Iterator[State]:
        given = slot.given
        if isinstance(term, Name):
            yield from self._name(term.id, slot, state)
        elif isinstance(term, Call):
            if isinstance(given, Value) and (node := given.producer) and given is node.outputs[0]:
                ref = self.scope.op_ref(term)
                yield from self._node(term, ref, node, state) if ref else self._pattern(term, slot, state)
        elif isinstance(term, Form) and term.op in ("|", "?", "const", "shared"):
            yield from self._form(term, slot, state)
        elif isinstance(term, Comprehension):
            yield from self._each(term, slot, state)
        elif self.compare.is_literal(Evaluator(self.scope, {}, self.site, Builder(self.site.target)).value(term), slot):
            yield state

    def _each(self, group: Comprehension, slot: Slot, state: State) -> Iterator[State]:
        """Every one of the remaining inputs must match. The first binds the names that they share."""
        if not isinstance(slot.given, list) or not slot.given:
            return
        slots = [slot._replace(given=value) for value in slot.given]
        for first in self.member(group, slots[0], state):
            common = first.without(group.names)
            others = [next(self.member(group, other, common), None) for other in slots[1:]]
            if all(others):
                yield common.with_members(group.names, [first, *filter(None, others)])

    def _form(self, form: Form, slot: Slot, state: State) -> Iterator[State]:
        inner, given = form.operands[0], slot.given
        match form.op:
            case "|":
                for option in form.operands:
                    yield from self.term(option, slot, state)
            case "?" if given is None:
                if not isinstance(inner, Name):
                    yield state
                elif state.bound.get(inner.id) is None:
                    yield state.bind(inner.id, None)
            case "const" if isinstance(given, Value) and not self.constants.is_constant(given):
                return
            case "shared":
                for found in self.term(inner, slot, state):
                    yield found._replace(shared=found.shared + found.nodes[len(state.nodes) :])
            case _:
                yield from self.term(inner, slot, state)

    def _name(self, name: str, slot: Slot, state: State) -> Iterator[State]:
        given = slot.given
        if name == "_":
            yield state
        elif given is None:
            if slot.default is not None:
                yield from self._name(name, slot._replace(given=slot.default), state)
        elif name in state.bound:
            if self.compare.same(state.bound[name], given):
                yield state
        elif statement := self._definition(name):
            if len(statement.targets) == 1 and not statement.starred:
                yield from self.term(statement.pattern, slot, state.bind(name, given))
            elif isinstance(given, Value) and given.producer:
                found = self._statement(statement, given.producer, state)
                yield from (each for each in found if each.bound[name] is given)
        else:
            yield state.bind(name, given)

    def _definition(self, name: str) -> Match | None:
        return self.scope.block.parts.get(name)

    def _node(self, call: Call, ref: OpRef, node: Node, state: State) -> Iterator[State]:
        op = node.op
        if op.key != ref.key or not op.known or node.depends_on_caller:
            return
        if op.version != ref.version and (
            ref.version or op.version not in self.registry.bare_versions(op.domain, op.name)
        ):
            self.missed(state, call, f"{node.label} is {op}, which {ref} does not stand for")
            return
        if (pairs := self._pairs(call, ref, node)) is None:
            self.missed(state, call, f"{node.label} has more inputs than the pattern")
            return
        if call.rest or node.attrs or len(node.inputs) > len(call.args):
            rest = Rest.of(
                node,
                [slot.name for _, slot in pairs],
                len(call.args),
                partial(is_default, node, target=self.site.target),
            )
            if unmentioned := next(self.compare.unmatched(call, node, rest, state), None):
                self.missed(state, call, f"{node.label} sets '{unmentioned}', which the pattern does not allow")
                return
            if call.rest and call.rest.id not in state.bound:
                state = state.bind(call.rest.id, rest)
        state = State(state.bound, (*state.nodes, node), state.shared)
        yield from self._all(pairs, state)
        if "commutative" in op.traits and len(call.args) == len(node.inputs) == 2 and not _spreads(call):
            (left, first), (right, second) = pairs[:2]
            if first.given is not second.given:
                yield from self._all([(left, second), (right, first), *pairs[2:]], state)

    def _pairs(self, call: Call, ref: OpRef, node: Node) -> list[tuple[Term, Slot]] | None:
        """Each sub-pattern with the parameter that it stands for; None if the node has too many inputs."""
        op = node.op
        is_variadic = bool(op.inputs) and op.inputs[-1].arity is Arity.VARIADIC
        if is_variadic and not _spreads(call) and len(node.inputs) > max(len(call.args), len(op.inputs) - 1):
            return None
        pairs: list[tuple[Term, Slot]] = []
        for index, term in enumerate(call.args):
            if (param := op.input_param(index)) is None:
                pairs.append((term, self._slot(node, ref, positional_name(ref, index, self.site.target) or "")))
            elif isinstance(term, Form) and term.op == "spread":
                pairs.append((term.operands[0], Slot(node, param.name, node.inputs[index:])))
            else:
                pairs.append((term, Slot(node, param.name, node.input(index))))
        return pairs + [(term, self._slot(node, ref, key.id)) for key, term in call.keywords]

    def _slot(self, node: Node, ref: OpRef, name: str) -> Slot:
        """A parameter that this version lacks counts as being at the default of a version that has it."""
        if node.op.has_param(name):
            given = node.param(name)
            return Slot(node, name, given, implied_default(node, name, self.site.target) if given is None else None)
        domain, op_name = split_key(ref.key)
        versions = (self.registry.version(domain, op_name, v) for v in self.registry.bare_versions(domain, op_name))
        return Slot(node, name, next((op.attrs[name].default for op in versions if name in op.attrs), None))

    def _all(self, pairs: Sequence[tuple[Term, Slot]], state: State) -> Iterator[State]:
        for index, (term, slot) in enumerate(pairs):
            if type(term) is Name and slot.given is not None and self._is_free(term.id, state):
                state = state.bind(term.id, slot.given)  # the usual case, with no choice in it
                continue
            rest = pairs[index + 1 :]
            for found in self.term(term, slot, state):
                yield from self._all(rest, found) if rest else (found,)
            return
        yield state

    def _is_free(self, name: str, state: State) -> bool:
        return name not in state.bound and self._definition(name) is None

    def _pattern(self, call: Call, slot: Slot, state: State) -> Iterator[State]:
        """A named pattern has names of its own. What its parameters bound is then matched to the arguments."""
        defined = self.scope.module.names[call.callee.id]
        assert isinstance(defined, Defined) and slot.given.producer is not None
        scope = Scope(defined.block, defined.module, {})
        inner = self.within(scope)
        for found in inner._statement(defined.block.root, slot.given.producer, state._replace(bound={})):
            try:
                evaluator = Evaluator(scope, found.bound, self.site, Builder(self.site.target))
                evaluator.require_all()
                slots = [Slot(slot.given.producer, "", evaluator.value(param)) for param in defined.block.params]
            except Declined as declined:
                self.missed(found, call, f"pattern {call.callee.id} declines: {declined}")
                continue
            yield from self._all(list(zip(call.args, slots)), found._replace(bound=state.bound))


def _spreads(call: Call) -> bool:
    return any(is_form(arg, "spread") for arg in call.args)
