"""Compiles patterns to closures, once. They match from the root toward the inputs, with backtracking."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import NamedTuple, TypeAlias

from onnxc.ir import Arity, Node, Value
from onnxc.ir.ops import split_key
from onnxc.pat.comparing import Comparer
from onnxc.pat.data import truth
from onnxc.pat.defaults import implied_default, is_default
from onnxc.pat.evaluate import Evaluator
from onnxc.pat.modules import Defined
from onnxc.pat.scope import Scope
from onnxc.pat.state import Slot, State
from onnxc.pat.syntax import Call, Comprehension, Form, Literal, Match, Name, Term, is_form, options, unspread
from onnxc.rewrite.builder import Builder, Rest, positional_name
from onnxc.rewrite.rule import Declined, OpRef, Site

Ways: TypeAlias = tuple[()] | tuple[State] | Iterator[State]
"""The ways in which something matches. Where there is no choice it is a tuple, which costs less than a generator."""
Pattern: TypeAlias = Callable[[Site, Slot, State], Ways]
NodePattern: TypeAlias = Callable[[Site, Node, State], Ways]


class Matcher:
    """The patterns of one block. They hold no op definition, so all contexts can share them."""

    takes_shortcuts = True
    """Whether the simplest terms may be matched without a pattern of their own, and so without a trace."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.root = cache(self._root)
        self.member = cache(self._member)
        self.statement = cache(self._statement)
        self.term = cache(self._term)

    def within(self, scope: Scope) -> Matcher:
        return Matcher(scope)

    def missed(self, state: State, term: Term, why: str) -> None:
        """A hook for explanations."""

    def _root(self, statement: Match) -> NodePattern:
        by_node = self.statement(statement)
        if statement.targets or (self.takes_shortcuts and self._are_ops(statement.pattern)):
            return by_node
        by_value = self.term(statement.pattern)

        def root(site: Site, node: Node, state: State) -> Ways:
            if not node.outputs or node.outputs[0] is None:
                return by_node(site, node, state)
            return by_value(site, Slot(node, "", node.outputs[0]), state)

        return root

    def _are_ops(self, pattern: Term) -> bool:
        return all(isinstance(option, Call) and self.scope.op_ref(option) for option in options(pattern))

    def _member(self, group: Comprehension) -> Callable[[Site, Slot, State], Iterator[State]]:
        """One element of a comprehension. One for which the condition is unknown is no member."""
        element = self.term(group.element)

        def member(site: Site, slot: Slot, state: State) -> Iterator[State]:
            for found in element(site, slot, state):
                with suppress(Declined):
                    if group.condition is None or truth(_evaluator(self.scope, found, site).value(group.condition)):
                        yield found
                        continue
                self.missed(found, group, f"{slot.node.label} does not meet the condition")

        return member

    def _statement(self, statement: Match) -> NodePattern:
        choices = [self._choice(option) for option in options(statement.pattern)]
        names = [target.id for target in statement.targets]
        refs = [self.scope.op_ref(each) if isinstance(each, Call) else None for each in options(statement.pattern)]
        by_key = {ref.key: choice for ref, choice in zip(refs, choices) if ref}
        is_told_by_op = len(by_key) == len(choices)

        def match(site: Site, node: Node, state: State) -> Ways:
            for index, name in enumerate(names):
                state = state.bind(name, list(node.outputs) if statement.starred else node.output(index))
            if is_told_by_op:
                return choice(site, node, state) if (choice := by_key.get(node.op.key)) else ()
            return (found for choice in choices for found in choice(site, node, state))

        return match if names or len(choices) > 1 else choices[0]

    def _choice(self, option: Term) -> NodePattern:
        if isinstance(option, Call) and (ref := self.scope.op_ref(option)):
            return _Op(self, option, ref).match
        pattern = self.term(option)
        return lambda site, node, state: pattern(site, Slot(node, "", y), state) if (y := node.output(0)) else ()

    def _term(self, term: Term) -> Pattern:
        match term:
            case Name(id=name):
                return self._name(name)
            case Call():
                ref = self.scope.op_ref(term)
                return _Op(self, term, ref).match_result if ref else self._named_pattern(term)
            case Form(op="|" | "?" | "const" | "shared"):
                return self._form(term)
            case Comprehension():
                return partial(self._each, term)
        return partial(self._literal, term)

    def _literal(self, term: Term, site: Site, slot: Slot, state: State) -> Ways:
        wanted = term.value if isinstance(term, Literal) else _evaluator(self.scope, State({}), site).value(term)
        return (state,) if Comparer(site.target).is_literal(wanted, slot) else ()

    def _each(self, group: Comprehension, site: Site, slot: Slot, state: State) -> Iterator[State]:
        """Every one of the remaining inputs must match. The first binds the names that they share."""
        if not isinstance(slot.given, list) or not slot.given:
            return
        member, slots = self.member(group), [Slot(slot.node, slot.name, value) for value in slot.given]
        for first in member(site, slots[0], state):
            common = first.without(group.names)
            others = [next(member(site, other, common), None) for other in slots[1:]]
            if all(others):
                yield common.with_members(group.names, [first, *filter(None, others)])

    def _form(self, form: Form) -> Pattern:
        operand, patterns = form.operands[0], [self.term(operand) for operand in form.operands]
        inner = patterns[0]

        def either(site: Site, slot: Slot, state: State) -> Iterator[State]:
            for pattern in patterns:
                yield from pattern(site, slot, state)

        def optional(site: Site, slot: Slot, state: State) -> Ways:
            if slot.given is not None:
                return inner(site, slot, state)
            if not isinstance(operand, Name):
                return (state,)
            return (state.bind(operand.id, None),) if state.bound.get(operand.id) is None else ()

        def constant(site: Site, slot: Slot, state: State) -> Ways:
            varies = isinstance(slot.given, Value) and not site.target.inference.constants.is_constant(slot.given)
            return () if varies else inner(site, slot, state)

        def shared(site: Site, slot: Slot, state: State) -> Iterator[State]:
            for found in inner(site, slot, state):
                yield State(found.bound, found.nodes, found.shared + found.nodes[len(state.nodes) :])

        forms: dict[str, Pattern] = {"|": either, "?": optional, "const": constant, "shared": shared}
        return forms[form.op]

    def _name(self, name: str) -> Pattern:
        if name == "_":
            return lambda site, slot, state: (state,)
        part = self.scope.block.parts.get(name)

        def match(site: Site, slot: Slot, state: State) -> Ways:
            if slot.given is None:
                if slot.default is None:
                    return ()
                slot = Slot(slot.node, slot.name, slot.default)
            if name in state.bound:
                earlier = state.bound[name]
                return (state,) if earlier is slot.given or Comparer(site.target).same(earlier, slot.given) else ()
            if part is not None:
                return self._part(name, part, site, slot, state)
            return (State({**state.bound, name: slot.given}, state.nodes, state.shared),)

        return match

    def _part(self, name: str, part: Match, site: Site, slot: Slot, state: State) -> Ways:
        """The first use of a name that an earlier `match` defines."""
        given = slot.given
        if len(part.targets) == 1 and not part.starred:
            return self.term(part.pattern)(site, slot, state.bind(name, given))
        if not (isinstance(given, Value) and given.producer):
            return ()
        return (found for found in self.statement(part)(site, given.producer, state) if found.bound[name] is given)

    def _named_pattern(self, call: Call) -> Pattern:
        """It has names of its own. What its parameters bound is then matched to the arguments."""
        defined = self.scope.module.names[call.callee.id]
        assert isinstance(defined, Defined)
        inner, arguments = self.within(Scope(*defined, {})), [self.term(arg) for arg in call.args]
        root = inner.statement(defined.block.root)

        def match(site: Site, slot: Slot, state: State) -> Iterator[State]:
            if (node := _first_result_of(slot)) is None:
                return
            for found in root(site, node, state.with_names({})):
                try:
                    evaluator = _evaluator(inner.scope, found, site)
                    evaluator.require_all()
                    slots = [Slot(node, "", evaluator.value(param)) for param in defined.block.params]
                except Declined as declined:
                    self.missed(found, call, f"pattern {call.callee.id} declines: {declined.detail}")
                    continue
                yield from _all(arguments, slots, site, found.with_names(state.bound))

        return match


class _Leaf(NamedTuple):
    """An input that a pattern only names."""

    slot: int
    name: str
    is_constant: bool


class _Op:
    """The pattern `Op(...)`."""

    def __init__(self, matcher: Matcher, call: Call, ref: OpRef) -> None:
        self.call, self.ref, self.missed = call, ref, matcher.missed
        self.patterns = [matcher.term(unspread(term)) for term in (*call.args, *(term for _, term in call.keywords))]
        self.keywords = [key.id for key, _ in call.keywords]
        self.ignored = {key.id for key, term in call.keywords if isinstance(term, Name) and term.id == "_"}
        self.spreads = [is_form(term, "spread") for term in call.args]
        self.may_commute = self.spreads == [False, False]
        self.rest = call.rest.id if call.rest else None
        self.leaves = list(_leaves(call, matcher.scope)) if matcher.takes_shortcuts and not any(self.spreads) else []
        self.inner = [index for index in range(len(call.args)) if all(leaf.slot != index for leaf in self.leaves)]
        self.inner_patterns = [*(self.patterns[index] for index in self.inner), *self.patterns[len(call.args) :]]

    def match_result(self, site: Site, slot: Slot, state: State) -> Ways:
        node = _first_result_of(slot)
        return self.match(site, node, state) if node else ()

    def match(self, site: Site, node: Node, state: State) -> Ways:
        op, ref = node.op, self.ref
        if op.key != ref.key or not op.known or node.depends_on_caller:
            return ()
        if op.version != ref.version and (
            ref.version or op.version not in site.target.inference.registry.bare_versions(op.domain, op.name)
        ):
            return self._miss(state, f"{node.label} is {op}, which {ref} does not stand for")
        count, given = len(self.spreads), len(node.inputs)
        is_variadic = given > count and bool(op.inputs) and op.inputs[-1].arity is Arity.VARIADIC
        if is_variadic and not any(self.spreads) and given >= len(op.inputs):
            return self._miss(state, f"{node.label} has more inputs than the pattern")
        slots = None if self.leaves and count <= given and count <= len(op.inputs) else self._slots(site, node)
        if self.rest != "_" and (self.rest or given > count or (node.attrs and node.attrs.keys() - self.keywords)):
            mentioned = self.keywords if slots is None else [slot.name for slot in slots]
            rest = Rest.of(node, mentioned, count, partial(is_default, node, target=site.target))
            if self.rest and self.rest not in state.bound:
                state = state.bind(self.rest, rest)
            elif unmentioned := next(Comparer(site.target).unmatched(self.call, node, rest, state), None):
                return self._miss(state, f"{node.label} sets '{unmentioned}', which the pattern does not allow")
        commutes = self.may_commute and given == 2 and "commutative" in op.traits
        if slots is None:
            ways = self._leaves_first(site, node, node.inputs, state)
            if not commutes or node.inputs[0] is node.inputs[1]:
                return ways
            swapped = partial(self._leaves_first, site, node, node.inputs[::-1], state)
        else:
            state = State(state.bound, (*state.nodes, node), state.shared)
            ways = _all(self.patterns, slots, site, state)
            if not commutes or slots[0].given is slots[1].given:
                return ways
            swapped = partial(_all, self.patterns, [slots[1], slots[0], *slots[2:]], site, state)
        return _one_then_other(ways, swapped) if ways else swapped()

    def _leaves_first(self, site: Site, node: Node, inputs: Sequence[Value | None], state: State) -> Ways:
        """The same as matching each input in turn, but all mere names share one new state."""
        bound = state.bound.copy()
        for index, name, is_constant in self.leaves:
            given = inputs[index]
            if is_constant and given is not None and not site.target.inference.constants.is_constant(given):
                return ()
            if name != "_":
                earlier = bound.setdefault(name, given)
                if given is None or not (earlier is given or Comparer(site.target).same(earlier, given)):
                    return ()
        state = State(bound, (*state.nodes, node), state.shared)
        if not self.inner_patterns:
            return (state,)
        slots, params = [], node.op.inputs
        for index in self.inner:
            slots.append(Slot(node, params[index if inputs is node.inputs else 1 - index].name, inputs[index]))
        for name in self.keywords:
            slots.append(Slot(node, name, None) if name in self.ignored else self._slot(site, node, name))
        return _all(self.inner_patterns, slots, site, state)

    def _miss(self, state: State, why: str) -> Ways:
        self.missed(state, self.call, why)
        return ()

    def _slots(self, site: Site, node: Node) -> list[Slot]:
        """The parameter that each sub-pattern stands for."""
        slots, params, inputs = [], node.op.inputs, node.inputs
        for index, spreads in enumerate(self.spreads):
            if index < len(params) and index < len(inputs) and not spreads:
                slots.append(Slot(node, params[index].name, inputs[index]))
            elif (param := node.op.input_param(index)) is None:
                slots.append(self._slot(site, node, positional_name(self.ref, index, site.target) or ""))
            else:
                slots.append(Slot(node, param.name, inputs[index:] if spreads else node.input(index)))
        for name in self.keywords:
            slots.append(Slot(node, name, None) if name in self.ignored else self._slot(site, node, name))
        return slots

    def _slot(self, site: Site, node: Node, name: str) -> Slot:
        """A parameter that this version lacks counts as being at the default of a version that has it."""
        if node.op.has_param(name):
            given = node.param(name)
            return Slot(node, name, given, implied_default(node, name, site.target) if given is None else None)
        registry, (domain, op_name) = site.target.registry, split_key(self.ref.key)
        versions = (registry.version(domain, op_name, v) for v in registry.bare_versions(domain, op_name))
        return Slot(node, name, next((op.attrs[name].default for op in versions if name in op.attrs), None))


def _leaves(call: Call, scope: Scope) -> Iterator[_Leaf]:
    """Behind a deeper pattern, a name counts only if that pattern cannot bind it first."""
    deeper: list[Term] = []
    for index, term in enumerate(call.args):
        name = term.operands[0] if isinstance(term, Form) and term.op == "const" and not deeper else term
        if isinstance(name, Name) and name.id not in scope.block.parts and name.id not in _names_under(deeper, scope):
            yield _Leaf(index, name.id, name is not term)
        else:
            deeper.append(term)


def _names_under(terms: Sequence[Term], scope: Scope) -> set[str]:
    """With those of the earlier `match` lines that they lead to."""
    found, pending = set[str](), list(terms)
    while pending:
        for name in {term.id for term in pending.pop().walk() if isinstance(term, Name)} - found:
            found.add(name)
            if part := scope.block.parts.get(name):
                pending += [part.pattern, *part.targets]
    return found


def _one_then_other(ways: Ways, others: Callable[[], Ways]) -> Iterator[State]:
    yield from ways
    yield from others()


def _all(patterns: Sequence[Pattern], slots: Sequence[Slot], site: Site, state: State) -> Ways:
    """Each pattern at its slot."""
    done = 0
    for pattern, slot in zip(patterns, slots):
        ways, done = pattern(site, slot, state), done + 1
        if done == len(patterns):
            return ways
        if not isinstance(ways, tuple):
            return _for_each(ways, patterns[done:], slots[done:], site)
        if not ways:
            return ()
        state = ways[0]
    return (state,)


def _for_each(ways: Iterable[State], patterns: Sequence[Pattern], slots: Sequence[Slot], site: Site) -> Iterator[State]:
    for state in ways:
        yield from _all(patterns, slots, site, state)


def _first_result_of(slot: Slot) -> Node | None:
    given = slot.given
    return node if isinstance(given, Value) and (node := given.producer) and given is node.outputs[0] else None


def _evaluator(scope: Scope, state: State, site: Site) -> Evaluator:
    return Evaluator(scope, state.bound, site, Builder(site.target))
