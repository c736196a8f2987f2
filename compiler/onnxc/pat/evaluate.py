"""Evaluates the guards and results of one match. Ops build nodes; all else is computed at compile time."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from onnxc.ir import Arity, Node, Value
from onnxc.pat.data import data_of, truth
from onnxc.pat.expressions import Outputs, compiled
from onnxc.pat.scope import Scope
from onnxc.pat.syntax import Arm, Call, Let, Name, Require, Term, is_form, unspread
from onnxc.pat.wording import Wording
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.rule import Declined, Inapplicable, Site
from onnxc.rewrite.symbolic_dims import DimEmitter

_UNSAID = "its rule covers only other forms"


class GuardFailed(Declined):
    """Most guards fail and few failures are shown, so the text is made on demand."""

    def __init__(self, guard: Require, unknown: Declined | None = None) -> None:
        self.guard = guard
        self.unknown = unknown and unknown.with_traceback(None)

    def __str__(self) -> str:
        if self.guard.reason and isinstance(self.unknown, Inapplicable):
            return self.guard.reason
        return self._with(str(self.unknown or "")) or Wording().of(self.guard.condition, holds=False) or _UNSAID

    @property
    def detail(self) -> str:
        unknown = self.unknown.detail if self.unknown else ""
        return self._with(unknown) or f"`{self.guard.condition.at.text}` does not hold"

    def _with(self, unknown: str) -> str:
        reason = self.guard.reason
        return f"{reason} ({unknown})" if reason and unknown else reason or unknown


class NotSelected(GuardFailed, Inapplicable):
    """A `require` without `else` is false."""


class NoCase(Declined):
    """No arm's guard holds."""

    def __init__(self, block: str, unknown: Declined | None) -> None:
        self.block = block
        self.unknown = unknown and unknown.with_traceback(None)

    def __str__(self) -> str:
        return _UNSAID if self.unknown is None or isinstance(self.unknown, Inapplicable) else str(self.unknown)

    @property
    def detail(self) -> str:
        return f"no case of {self.block} applies" + (f" ({self.unknown.detail})" if self.unknown else "")


class Evaluator:
    def __init__(
        self, scope: Scope, bound: Mapping[str, Any], site: Site, builder: Builder, matched: Sequence[Node] = ()
    ) -> None:
        self.scope = scope
        self.bound = dict(bound)
        self.site = site
        self.builder = builder
        self.matched = matched
        self.constants = site.target.inference.constants
        self.measured: list[Value] = []
        """The tensors that functions such as `dim` were asked about."""

    def within(self, scope: Scope, bound: Mapping[str, Any]) -> Evaluator:
        """One for the body of a definition."""
        inner = Evaluator(scope, bound, self.site, self.builder, self.matched)
        inner.measured = self.measured
        return inner

    @cached_property
    def dims(self) -> DimEmitter:
        return DimEmitter(self.builder, self._dim_sources)

    def _dim_sources(self) -> Iterator[Value]:
        """The model's inputs, which keep no node alive; then the tensors that the rule took dims from."""
        matched, graph = {self.site.node, *self.matched}, self.site.node.graph
        operands = (value for node in self.matched for value in node.operands)
        for value in (*(graph.root.inputs if graph else ()), *reversed(self.measured), *operands):
            if value.producer not in matched and not value.optional:
                yield value
        yield from (value for value in self.measured if value.producer is not self.site.node)

    def value(self, term: Term) -> Any:
        return (self.scope.compiled.get(term) or compiled(self.scope, term))(self)

    def data(self, term: Term) -> Any:
        return data_of(self.value(term), self.constants)

    def require_all(self) -> None:
        for guard in self.scope.block.requires:
            condition, reason, keyword = guard
            if keyword == "prefer" and self.site.target.ignores_prefer:
                continue
            try:
                if truth(self.value(condition)):
                    continue
            except Declined as unknown:
                selects = isinstance(unknown, Inapplicable) and not reason
                raise (NotSelected if selects else GuardFailed)(guard, unknown) from None
            raise GuardFailed(guard) if reason else NotSelected(guard)

    def choose_arm(self) -> Arm:
        unknown = None
        for arm in self.scope.block.arms:
            try:
                if arm.guard is None or truth(self.value(arm.guard)):
                    return arm
            except Declined as declined:
                unknown = unknown or declined
        raise NoCase(self.scope.block.name.id, unknown)

    def results(self, arm: Arm, count: int | None) -> list[Any]:
        """An op that stands alone gives `count` outputs, as far as it has that many."""
        if len(arm.results) == 1 and not is_form(arm.results[0], "spread"):
            found = self._several(arm.results[0], count)
            return list(found) if isinstance(found, tuple) else [found]
        results: list[Any] = []
        for term in arm.results:
            results += self.data(unspread(term)) if is_form(term, "spread") else [self.value(term)]
        return results

    def assign(self, let: Let) -> None:
        if len(let.names) == 1:
            self.bound[let.names[0].id] = self.value(let.value)
            return
        values = data_of(self._several(let.value, len(let.names)), self.constants)
        if not isinstance(values, list | tuple) or len(values) != len(let.names):
            detail = f"`{let.value.at.text}` does not give {len(let.names)} values"
            raise Declined(_UNSAID, detail=detail)
        self.bound.update(zip((name.id for name in let.names), values))
        if isinstance(let.value, Call) and self.scope.op_ref(let.value):
            _omit_ignored_outputs(values[0].producer, let.names)

    def _several(self, term: Term, count: int | None) -> Any:
        """A tuple if the term is an op or a definition."""
        expression = compiled(self.scope, term)
        return expression.outputs(self, count) if isinstance(expression, Outputs) else expression(self)


def _omit_ignored_outputs(node: Node, names: Sequence[Name]) -> None:
    """In `let y, _, z = Op(...)`, the op need not compute its second output if that is optional."""
    for index, name in enumerate(names[1:-1], 1):
        if name.id == "_" and (param := node.op.output_param(index)) and param.arity is Arity.OPTIONAL:
            node.set_output(index, None)
