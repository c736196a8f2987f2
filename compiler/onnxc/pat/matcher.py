"""Matches patterns against the graph, from the root toward the inputs, with backtracking."""

from __future__ import annotations

import math
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from onnxc.ir import Arity, Node, Value
from onnxc.ir.ops import split_key
from onnxc.pat.data import data_of, equal, truth
from onnxc.pat.defaults import default_of, implied_default, is_default
from onnxc.pat.evaluate import Evaluator, Scope
from onnxc.pat.modules import Defined
from onnxc.pat.syntax import Call, Comprehension, Form, Match, Name, Term, is_form, options
from onnxc.rewrite import literals
from onnxc.rewrite.builder import Builder, Rest, positional_name
from onnxc.rewrite.rule import Declined, OpRef, Site

_MOST_COMPARED = 64
"""A name that is used twice also matches two equal constants, up to this size."""


class State(NamedTuple):
    """What has matched so far. `shared` nodes may have users outside the match."""

    bound: dict[str, Any]
    nodes: tuple[Node, ...] = ()
    shared: tuple[Node, ...] = ()

    def bind(self, name: str, thing: Any) -> State:
        return self if name == "_" else State({**self.bound, name: thing}, self.nodes, self.shared)

    def without(self, names: Container[str]) -> State:
        return self._replace(bound={name: thing for name, thing in self.bound.items() if name not in names})

    def with_members(self, lists: Mapping[str, str], members: Sequence[State]) -> State:
        """Join matches that each extend this one. `lists` names the list that collects each of their own names."""
        bound = self.bound | {lists[name]: [member.bound.get(name) for member in members] for name in lists}
        nodes = (node for member in members for node in member.nodes[len(self.nodes) :])
        shared = (node for member in members for node in member.shared[len(self.shared) :])
        return State(bound, (*self.nodes, *nodes), (*self.shared, *shared))


class Slot(NamedTuple):
    """A parameter of a node, and what is given for it: a Value, an attribute's data, or None."""

    node: Node
    name: str
    given: Any
    default: Any = None
    """What a name binds to if nothing is given. Only a parameter that the pattern names has one."""


class Matcher:
    def __init__(self, scope: Scope, site: Site) -> None:
        self.scope = scope
        self.site = site
        self.registry = site.target.registry
        self.constants = site.target.inference.constants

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
        elif self._is_literal(term, slot):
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
            if self._same(state.bound[name], given):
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
            rest = Rest.of(node, [slot.name for _, slot in pairs], len(call.args), self._is_default(node))
            if unmentioned := next(self._unmatched(call, node, rest, state), None):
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

    def _is_default(self, node: Node) -> Callable[[str], bool]:
        return partial(is_default, node, target=self.site.target)

    def _unmatched(self, call: Call, node: Node, rest: Rest, state: State) -> Iterator[str]:
        """The unmentioned parameters that differ from their defaults, or from an earlier `**rest` of that name."""
        if call.rest is None:
            yield from rest.significant()
        elif isinstance(earlier := state.bound.get(call.rest.id), Rest):
            for name in {**earlier.given, **rest.given}:
                if name not in earlier.given:
                    is_same = rest.is_default(name) and self._defaults_agree(node, name, state)
                else:
                    mine = rest.given[name] if name in rest.given else default_of(node, name, self.site.target)
                    is_same = self._same(earlier.given[name], mine)
                if not is_same:
                    yield name

    def _defaults_agree(self, node: Node, name: str, state: State) -> bool:
        """A default may depend on the node, as `kernel_shape` does."""
        defaults = (default_of(other, name, self.site.target) for other in state.nodes if other.op.key == node.op.key)
        return all(self._same(node.param(name), default) for default in defaults)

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

    def _same(self, one: Any, other: Any) -> bool:
        if one is other:
            return True
        if isinstance(one, Value) and isinstance(other, Value) and one.type != other.type:
            return False
        try:
            return _is_small(one) and _is_small(other) and equal(one, other, self.constants)
        except Declined:
            return False

    def _is_literal(self, term: Term, slot: Slot) -> bool:
        wanted = Evaluator(self.scope, {}, self.site, Builder(self.site.target)).value(term)
        if wanted is None:
            is_implied = slot.name in self.registry.facts_of(slot.node.op).defaults
            return slot.given is None or (is_implied and is_default(slot.node, slot.name, self.site.target))
        given = implied_default(slot.node, slot.name, self.site.target) if slot.given is None else slot.given
        if given is None or not _is_small(given):
            return False
        try:
            actual = data_of(given, self.constants)
            if isinstance(given, Value):
                wanted = literals.to_python(literals.to_array(wanted, given.dtype))
                if np.ndim(wanted) == 0 and np.size(actual) == 1 and _adds_no_dims(given, slot.node):
                    actual = np.reshape(actual, ()).item()
            return equal(self._from_front(wanted, slot), self._from_front(actual, slot), self.constants)
        except Declined:
            return False

    def _from_front(self, axes: Any, slot: Slot) -> Any:
        """So that `axes=[-1]` matches `axes=[2]` at rank 3."""
        node = slot.node
        axis = self.registry.facts_of(node.op).axes.get(slot.name)
        if axis is None or not (rank := (node.result if axis.of_output else node.operands[0]).rank):
            return axes
        shifted = np.where(np.less(axes, 0), np.add(axes, rank), axes)
        return shifted.tolist()


def _spreads(call: Call) -> bool:
    return any(is_form(arg, "spread") for arg in call.args)


def _is_small(thing: Any) -> bool:
    """False only where the thing is a tensor that is known to be large."""
    shape = thing.shape if isinstance(thing, Value) else None
    return math.prod(dim for dim in shape or () if isinstance(dim, int)) <= _MOST_COMPARED


def _adds_no_dims(constant: Value, node: Node) -> bool:
    """A one-element tensor acts as a scalar only if broadcasting it leaves the rank alone."""
    rank = constant.rank or 0
    return rank == 0 or any((other.rank or 0) >= rank for other in node.operands if other is not constant)
