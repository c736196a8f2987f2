"""Builds the model that a rule's pattern describes, for one case."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from onnxc.analysis.shapes.inference import Inference
from onnxc.ir import Graph, Model, Node, Value
from onnxc.pat.checks import CHECK_SETTINGS, DOMAIN_FUNCTIONS
from onnxc.pat.modules import Defined
from onnxc.pat.scope import Scope
from onnxc.pat.syntax import Call, Comprehension, Form, Match, Name, Term, is_form, names_in
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.rewriter import Rewriter
from onnxc.schema import Registry
from onnxc.target import Target
from onnxc.testing.rules.domains import Case, Tensors


class LeftSide:
    """`choices` picks a branch at each `a | b` of the pattern, in the order that they are met."""

    def __init__(
        self, scope: Scope, case: Case, opsets: dict[str, int], registry: Registry, choices: list[int], size: int
    ) -> None:
        self.case = case
        self.model = Model(Graph("check"), dict(opsets), 4)
        self.target = Target(Inference(self.model, registry), self.model.opsets)
        self.tensors = Tensors(scope, self.target, self.model.graph, size)
        self.builder = Builder(self.target, checked=False)  # a repair rule matches broken nodes
        self.choices = list(choices)
        self.widths: list[int] = []
        self._made: dict[str, Any] = {}
        self._is_root = True
        self._scope = scope

    def build(self) -> Node:
        """Returns the first root. The values that the rule replaces become the outputs."""
        bound: dict[str, Any] = {}
        block = self._scope.block
        roots = [value.producer for root in block.roots for value in _listed(self._statement(self._scope, root, bound))]
        replaced = [value for term in block.replaced for name in names_in(term) for value in _listed(bound.get(name))]
        graph = self.model.graph
        Rewriter(self.model).insert_before(graph.sink, self.builder.nodes, "t")
        graph.outputs = list(dict.fromkeys(filter(None, replaced or roots[0].results)))
        self.target.inference.run()
        first: Node = roots[0]
        return first

    def next_choices(self) -> list[int] | None:
        """The choices that follow these, counting like an odometer."""
        choices = self.choices[: len(self.widths)]
        while choices and choices[-1] + 1 == self.widths[len(choices) - 1]:
            choices.pop()
        return [*choices[:-1], choices[-1] + 1] if choices else None

    def setting(self, name: str) -> Any:
        if name not in self._made and name in self.case:
            self._made[name] = self._domain(name, self.case[name])
        return self._made.get(name)

    def _domain(self, name: str, term: Term) -> Any:
        """An op over domains makes what no literal can, such as a sequence."""
        if isinstance(term, Form) and term.op == "list":
            return [self._domain(f"{name}{index}", item) for index, item in enumerate(term.operands)]
        if isinstance(term, Call) and term.callee.id not in DOMAIN_FUNCTIONS and (ref := self._scope.op_ref(term)):
            args = [self._domain(f"{name}_{index}", arg) for index, arg in enumerate(term.args)]
            params = {key.id: self._domain(f"{name}_{key.id}", value) for key, value in term.keywords}
            return self.builder.node(ref, args, params).result
        return self.tensors.make(name, term)

    def _statement(self, scope: Scope, statement: Match, bound: dict[str, Any]) -> Any:
        names = [target.id for target in statement.targets]
        count = self.setting(names[0]) if statement.starred else len(names) or None
        absent = [name in self.case and self.setting(name) is None for name in names]
        while count and not statement.starred and absent[count - 1]:
            count -= 1
        first = self._term(scope, statement.pattern, bound, count)
        if first is None:  # the `_` of `match x = Op(...) | _` stands for x's own domain
            first = self.setting(names[0])
        node = first.producer if isinstance(first, Value) else None
        if node is not None and not statement.starred:
            for index, name in enumerate(names[:count]):
                if absent[index]:
                    node.set_output(index, None)
                bound[name] = node.output(index)
        elif names:
            bound[names[0]] = node.outputs if node else first
        return first

    def _term(self, scope: Scope, term: Term, bound: dict[str, Any], count: int | None = None) -> Any:
        match term:
            case Name(id=name):
                return self._name(scope, term, name, bound)
            case Form(op="|", operands=choices):
                return self._term(scope, choices[self._choose(len(choices))], bound, count)
            case Form(op="?", operands=(Name(id=name),)) if name not in bound and name not in self.case:
                return None
            case Form(op="const", operands=(inner,)):
                return self.tensors.freeze(self._term(scope, inner, bound))
            case Form(op="?" | "shared", operands=(inner,)):
                return self._term(scope, inner, bound, count)
            case Comprehension():
                lists = [self._term(scope, source, bound) for source in term.sources]
                return [self._member(scope, term, bound, items) for items in zip(*lists)]
            case Call():
                return self._call(scope, term, bound, count)
        return self.tensors.make("literal", term)

    def _name(self, scope: Scope, term: Term, name: str, bound: dict[str, Any]) -> Any:
        if name in bound:
            return bound[name]
        if statement := scope.block.parts.get(name):
            self._statement(scope, statement, bound)
            return bound.get(name)
        if name not in self.case and name != "_":
            raise term.at.error("pat-check", f"the `check` gives no domain for '{name}'", f"add `{name}: ...`")
        return self.setting(name)

    def _member(self, scope: Scope, group: Comprehension, bound: dict[str, Any], items: tuple[Any, ...]) -> Any:
        bound.update(zip(group.names, items))
        return self._term(scope, group.element, bound)

    def _choose(self, width: int) -> int:
        self.widths.append(width)
        self.choices += [0] * (len(self.widths) - len(self.choices))
        return self.choices[len(self.widths) - 1]

    def _call(self, scope: Scope, call: Call, bound: dict[str, Any], count: int | None) -> Any:
        is_root, self._is_root = self._is_root, False
        args = list(self._arguments(scope, call, bound))
        if (ref := scope.op_ref(call)) is None:
            defined = scope.module.names[call.callee.id]
            assert isinstance(defined, Defined)
            inner = dict(zip((param.id for param in defined.block.params), args))
            self._is_root = is_root
            return self._statement(Scope(*defined, {}), defined.block.root, inner)
        params = {key.id: self._term(scope, term, bound) for key, term in call.keywords}
        if call.rest:
            params = self._forwarded(scope, call) | params
        if is_root:
            count = self.setting("outputs") or count
        return self.builder.node(ref, args, params, count).outputs[0]

    def _arguments(self, scope: Scope, call: Call, bound: dict[str, Any]) -> Iterator[Any]:
        for arg in call.args:
            if isinstance(arg, Form) and is_form(arg, "spread"):
                yield from self._term(scope, arg.operands[0], bound)
            else:
                yield self._term(scope, arg, bound)

    def _forwarded(self, scope: Scope, call: Call) -> dict[str, Any]:
        """The domains that name a parameter of this op, and nothing in the pattern."""
        ref = scope.op_ref(call)
        assert ref is not None
        taken = {t.id for m in scope.block.matches for t in m.pattern.walk() if isinstance(t, Name)}
        return {
            name: self.setting(name)
            for name in self.case
            if name not in taken
            and name not in CHECK_SETTINGS
            and any(op.has_param(name) for op in self.builder.candidates(ref))
        }


def _listed(thing: Any) -> list[Any]:
    return thing if isinstance(thing, list) else [thing]
