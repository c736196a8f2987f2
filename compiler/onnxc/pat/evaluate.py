"""Evaluates guards and results. Ops build nodes; all else is computed at compile time."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np

from onnxc.ir import Arity, DType, Node, OnnxcError, Value
from onnxc.ir.ops import op_key, split_key
from onnxc.pat.data import UnknownDim, data_of, equal, every, is_at_most, is_symbolic, truth
from onnxc.pat.functions import FUNCTIONS, SPECIAL
from onnxc.pat.modules import Defined, Module
from onnxc.pat.syntax import Arm, Block, Call, Comprehension, Form, Let, Literal, Name, Term, is_form
from onnxc.rewrite import literals
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.helpers import takes_builder
from onnxc.rewrite.rule import Declined, Inapplicable, Mark, OpRef, Refused, Site
from onnxc.rewrite.symbolic_dims import DimEmitter, holds_symbols

_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
    "neg": operator.neg,
}
_DTYPES = frozenset(DType.__members__)
_MEASURING = frozenset(["dim", "shape", "size", "len"])
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class GuardFailed(Declined):
    def __init__(self, why: str, guard: Term) -> None:
        super().__init__(why)
        self.guard = guard


class NotSelected(GuardFailed, Inapplicable):
    """A `require` without `else` is false."""


@dataclass(frozen=True, slots=True)
class Scope:
    """Where a block's names are looked up. `ops` holds the rule's family variable."""

    block: Block
    module: Module
    ops: Mapping[str, OpRef]

    def op_ref(self, call: Call) -> OpRef | None:
        """The op that a call names, or None if it names something else."""
        name = call.callee.id
        if name in self.ops:
            return OpRef(self.ops[name].key, call.version or self.ops[name].version)
        if name in self.module.names or name in FUNCTIONS or name in SPECIAL or name in _DTYPES:
            return None
        return _op_ref(name, call.version)


@lru_cache(maxsize=4096)
def _op_ref(name: str, version: int | None) -> OpRef:
    return OpRef(op_key(*split_key(name)), version)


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

    @cached_property
    def dims(self) -> DimEmitter:
        return DimEmitter(self.builder, self._dim_sources)

    def _dim_sources(self) -> Iterator[Value]:
        """A dim is read from the tensor that the rule took it from, unless that would keep a matched node alive."""
        matched, graph = {self.site.node, *self.matched}, self.site.node.graph
        operands = (value for node in self.matched for value in node.operands)
        for value in (*reversed(self.measured), *operands, *(graph.root.inputs if graph else ())):
            if value.producer not in matched and not value.optional:
                yield value
        yield from (value for value in self.measured if value.producer is not self.site.node)

    def require_all(self) -> None:
        for condition, reason in self.scope.block.requires:
            try:
                if truth(self.value(condition)):
                    continue
            except Declined as unknown:
                raise GuardFailed(f"{reason} ({unknown})" if reason else str(unknown), condition) from None
            if reason:
                raise GuardFailed(reason, condition)
            raise NotSelected(f"`{condition.at.text}` does not hold", condition)

    def choose_arm(self) -> Arm:
        unknown = ""
        for arm in self.scope.block.arms:
            try:
                if arm.guard is None or truth(self.value(arm.guard)):
                    return arm
            except Declined as declined:
                unknown = unknown or f" ({declined})"
        raise Declined(f"no case of {self.scope.block.name.id} applies{unknown}")

    def results(self, arm: Arm, count: int | None) -> list[Any]:
        """An op that stands alone gives `count` outputs, as far as it has that many."""
        if len(arm.results) == 1 and not is_form(arm.results[0], "spread"):
            found = self._several(arm.results[0], count)
            return list(found) if isinstance(found, tuple) else [found]
        return self._spread(arm.results)

    def value(self, term: Term) -> Any:
        if isinstance(term, Literal):
            return term.value
        if isinstance(term, Name):
            return self.bound[term.id] if term.id in self.bound else self._unbound(term)
        try:
            if isinstance(term, Call):
                found = self._call(term, None)
                return (found[0] if len(found) == 1 else list(found)) if isinstance(found, tuple) else found
            if isinstance(term, Comprehension):
                return self._comprehension(term)
            assert isinstance(term, Form)
            return self._form(term)
        except (IndexError, ArithmeticError) as error:
            raise Declined(f"`{term.at.text}` has no value: {error}") from None
        except (Declined, OnnxcError):
            raise
        except Exception as error:
            raise self._failure(term, error, "guard the expression with `require` or `when`") from error

    def _failure(self, term: Term, error: Exception, remedy: str) -> OnnxcError:
        return term.at.error("rule-failed", f"{type(error).__name__}: {error}, at {self.site.node.path}", remedy)

    def _comprehension(self, term: Comprehension) -> list[Any]:
        lists = [self.data(source) for source in term.sources]
        if any(items is None for items in lists) or len({len(items) for items in lists}) > 1:
            raise Declined(f"the lists of `{term.at.text}` are absent or differ in length")
        names = [variable.id for variable in term.variables]
        hidden = {name: self.bound[name] for name in names if name in self.bound}
        found = []
        try:
            for items in zip(*lists):
                self.bound.update(zip(names, items))
                if term.condition is None or truth(self.value(term.condition)):
                    found.append(self.value(term.element))
        finally:
            self.bound = {name: thing for name, thing in self.bound.items() if name not in names} | hidden
        return found

    def data(self, term: Term) -> Any:
        return data_of(self.value(term), self.constants)

    def _unbound(self, name: Name) -> Any:
        """A `let` is evaluated when first used, so that one arm's unknowns do not stop another."""
        for let in self.scope.block.lets:
            if any(target.id == name.id for target in let.names):
                self._assign(let)
                return self.bound[name.id]
        if name.id in self.scope.ops:
            return self.scope.ops[name.id].key
        return None  # it belongs to an alternative that was not taken

    def _assign(self, let: Let) -> None:
        if len(let.names) == 1:
            self.bound[let.names[0].id] = self.value(let.value)
            return
        values = data_of(self._several(let.value, len(let.names)), self.constants)
        if not isinstance(values, list | tuple) or len(values) != len(let.names):
            raise Declined(f"`{let.value.at.text}` does not give {len(let.names)} values")
        self.bound.update(zip((name.id for name in let.names), values))
        if isinstance(let.value, Call) and self.scope.op_ref(let.value):
            _omit_ignored_outputs(values[0].producer, let.names)

    def _several(self, term: Term, count: int | None) -> Any:
        """A tuple if the term is an op or a definition."""
        if isinstance(term, Call):
            is_block = isinstance(self.scope.module.names.get(term.callee.id), Defined)
            if is_block or self.scope.op_ref(term):
                return self._call(term, count)
        return self.value(term)

    def _spread(self, terms: Sequence[Term]) -> list[Any]:
        values = []
        for term in terms:
            if isinstance(term, Form) and term.op == "spread":
                values += self.data(term.operands[0])
            else:
                values.append(self.value(term))
        return values

    def _form(self, form: Form) -> Any:
        op, operands = form.op, form.operands
        match op:
            case "and" | "or":
                return self._logic(op == "or", *operands)
            case "not":
                return not truth(self.value(operands[0]))
            case "if":
                return self.value(operands[0] if truth(self.value(operands[1])) else operands[2])
            case "list":
                return self._spread(operands)
            case "==" | "!=":
                return equal(self.value(operands[0]), self.value(operands[1]), self.constants) == (op == "==")
            case "in" | "not in":
                wanted = self.value(operands[0])
                tests = (partial(self._differs, wanted, other) for other in self.data(operands[1]))
                return every(tests) == (op == "not in")
            case "slice":
                return slice(*(None if bound is None else self.data(bound) for bound in operands))
        values = [self.data(operand) for operand in operands]
        if op == "index":
            return _guarding_symbols(
                operator.getitem, [values[0], values[1] if len(values) == 2 else tuple(values[1:])]
            )
        if op in _ORDERINGS and any(map(is_symbolic, values)):
            small, large = values if op in ("<=", ">") else reversed(values)
            return is_at_most(small, large) == (op in ("<=", ">="))
        if op in _ORDERINGS:
            return _ORDERINGS[op](*values)
        return _guarding_symbols(_ARITHMETIC[op], values)

    def _differs(self, one: Any, other: Any) -> bool:
        return not equal(one, other, self.constants)

    def _logic(self, decisive: bool, left: Term, right: Term) -> Any:
        """As in Python, but the right side can settle what an unknown left side leaves open."""
        try:
            first = self.value(left)
            if truth(first) == decisive:
                return first
        except Declined:
            if (second := self.value(right)) is decisive:
                return second
            raise
        return self.value(right)

    def _call(self, call: Call, count: int | None) -> Any:
        name = call.callee.id
        entity = self.scope.module.names.get(name) or FUNCTIONS.get(name)
        if entity is None and name in SPECIAL:
            return self._special(call)
        args = self._spread(call.args)
        keywords = {key.id: self.value(term) for key, term in call.keywords}
        if ref := self.scope.op_ref(call):
            rest = self.value(call.rest) if call.rest else None
            count = keywords.pop("outputs", None) or self._output_count(ref, count)
            args, keywords = [self._plain(a) for a in args], {k: self._plain(v) for k, v in keywords.items()}
            return tuple(self.builder.node(ref, args, keywords, count, rest, self.dims).outputs)
        if isinstance(entity, Defined):
            bound = dict(zip((param.id for param in entity.block.params), args)) | keywords
            inner = Evaluator(Scope(entity.block, entity.module, {}), bound, self.site, self.builder, self.matched)
            inner.measured = self.measured
            inner.require_all()
            return tuple(inner.results(inner.choose_arm(), count))
        if not callable(entity):
            data = self._plain(data_of(args[0], self.constants))
            return self.dims.emit(data, DType[name]) if holds_symbols(data) else literals.constant(data, DType[name])
        if name in _MEASURING and args and isinstance(args[0], Value):
            self.measured.append(args[0])
        try:
            return self._invoke(entity, args, keywords)
        except (IndexError, ArithmeticError) as error:
            if name not in self.scope.module.names:
                raise  # as in `dim(x, 7)`: a fact that does not exist
            raise self._failure(call, error, "raise Declined where the rule does not apply") from error

    def _invoke(self, function: Callable[..., Any], args: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
        if takes_builder(function):
            return function(self.builder, *args, **keywords)
        function = partial(function, **{key: data_of(v, self.constants) for key, v in keywords.items()})
        return _guarding_symbols(function, [data_of(arg, self.constants) for arg in args])

    def _plain(self, thing: Any) -> Any:
        """Constants inside a list become numbers."""
        if isinstance(thing, list):
            return [self._plain(data_of(part, self.constants)) for part in thing]
        return thing

    def _output_count(self, ref: OpRef, wanted: int | None) -> int | None:
        registry, (domain, name) = self.site.target.registry, split_key(ref.key)
        op = registry.version(domain, name, ref.version or registry.bare_versions(domain, name)[-1])
        return wanted if wanted is None or op.output_param(wanted - 1) else len(op.outputs)

    def _special(self, call: Call) -> Any:
        match call.callee.id:
            case "known":
                try:
                    return not isinstance(self.value(call.args[0]), UnknownDim)
                except Declined:
                    return False
            case "maybe":
                try:
                    return truth(self.value(call.args[0]))
                except Declined:
                    return True
            case "used":
                output = self.value(call.args[0])
                return isinstance(output, Value) and self.site.is_wanted(output)
            case "computed_in":
                return Mark(list(self.matched), self.value(call.args[0]))
        return Refused("".join(map(self._describe, call.args)))

    def _describe(self, term: Term) -> str:
        try:
            return str(self.data(term))
        except Declined:
            return "?"


def _omit_ignored_outputs(node: Node, names: Sequence[Name]) -> None:
    """In `let y, _, z = Op(...)`, the op need not compute its second output if that is optional."""
    for index, name in enumerate(names[1:-1], 1):
        if name.id == "_" and (param := node.op.output_param(index)) and param.arity is Arity.OPTIONAL:
            node.set_output(index, None)


def _guarding_symbols(function: Callable[..., Any], arguments: Sequence[Any]) -> Any:
    """What cannot be done with a symbolic dim is an unknown fact, not a mistake in the rule."""
    try:
        with np.errstate(all="ignore"):
            result = function(*arguments)
    except (TypeError, ValueError):
        if any(map(is_symbolic, arguments)):
            raise Declined("a dim is not known at compile time") from None
        raise
    return result.item() if isinstance(result, np.generic) else result
