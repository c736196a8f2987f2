"""Compiles an expression to a closure over an Evaluator, once. Names and operators are resolved here."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from onnxc.ir import DType, OnnxcError, Value
from onnxc.ir.ops import split_key
from onnxc.pat.data import UnknownDim, data_of, equal, every, is_at_most, is_symbolic, truth
from onnxc.pat.functions import FUNCTIONS, SPECIAL
from onnxc.pat.modules import Defined
from onnxc.pat.scope import Scope
from onnxc.pat.syntax import Call, Comprehension, Form, Let, Literal, Name, Term, is_form, unspread
from onnxc.rewrite import literals
from onnxc.rewrite.helpers import takes_builder
from onnxc.rewrite.rule import Declined, Mark, OpRef, Refused
from onnxc.rewrite.symbolic_dims import holds_symbols
from onnxc.rewrite.unknown_sizes import UnknownSize, without_formulas

if TYPE_CHECKING:
    from onnxc.pat.evaluate import Evaluator

Expression: TypeAlias = Callable[["Evaluator"], Any]
_Arguments: TypeAlias = Callable[["Evaluator"], tuple[list[Any], dict[str, Any]]]

_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
    "neg": operator.neg,
    "index": lambda thing, *at: thing[at[0] if len(at) == 1 else at],
}
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_NO_VALUE = {True: "it lacks an axis or an element that its rule needs", False: "its numbers are out of range"}
_MEASURING = frozenset(["dim", "shape", "size", "len"])


@dataclass(frozen=True, slots=True)
class Outputs:
    """A call of an op or a definition, which can be asked for a number of outputs."""

    call: Call
    outputs: Callable[[Evaluator, int | None], tuple[Any, ...]]

    def __call__(self, env: Evaluator) -> Any:
        try:
            found = self.outputs(env, None)
        except (Declined, OnnxcError):
            raise
        except Exception as error:
            raise _explained(error, self.call, env) from error
        return found[0] if len(found) == 1 else list(found)


def compiled(scope: Scope, term: Term) -> Expression:
    if (expression := scope.compiled.get(term)) is None:
        expression = scope.compiled[term] = _compile(scope, term)
    return expression


def _compile(scope: Scope, term: Term) -> Expression:
    match term:
        case Literal(value=value):
            return lambda env: value
        case Name(id=name):
            return _name(scope, name)
        case Comprehension():
            return _located(term, _comprehension(scope, term))
        case Form(op="and" | "or" | "not"):  # only their operands can go wrong
            return _form(scope, term)
        case Form():
            return _located(term, _form(scope, term))
    assert isinstance(term, Call)
    return _call(scope, term)


def _located(term: Term, expression: Expression) -> Expression:
    def located(env: Evaluator) -> Any:
        try:
            return expression(env)
        except (Declined, OnnxcError):
            raise
        except Exception as error:
            raise _explained(error, term, env) from error

    return located


def _explained(error: Exception, term: Term, env: Evaluator) -> Exception:
    """As in `dim(x, 7)`, an IndexError is a fact that does not exist. Most other exceptions are the rule's mistake."""
    if isinstance(error, IndexError | ArithmeticError):
        return Declined(_NO_VALUE[isinstance(error, IndexError)], detail=f"`{term.at.text}` has no value: {error}")
    return _failure(error, term, env, "guard the expression with `require` or `when`")


def _failure(error: Exception, term: Term, env: Evaluator, remedy: str) -> OnnxcError:
    return term.at.error("rule-failed", f"{type(error).__name__}: {error}, at {env.site.node.path}", remedy)


def _data(scope: Scope, term: Term) -> Expression:
    """The same as the term's value, but a tensor stands for its elements."""
    expression = compiled(scope, term)
    return expression if isinstance(term, Literal) else lambda env: data_of(expression(env), env.constants)


def _name(scope: Scope, name: str) -> Expression:
    """A `let` is evaluated when first used, so that one arm's unknowns do not stop another."""
    if (let := _let_of(scope, name)) is None:
        # A name that nothing has bound belongs to an alternative that was not taken.
        unbound = scope.ops[name].key if name in scope.ops else None
        return lambda env: env.bound.get(name, unbound)

    def assigned(env: Evaluator) -> Any:
        if name not in env.bound:
            env.assign(let)
        return env.bound[name]

    return assigned


def _let_of(scope: Scope, name: str) -> Let | None:
    lets = (*scope.block.defaults, *scope.block.lets)
    return next((let for let in lets if any(target.id == name for target in let.names)), None)


def _list(scope: Scope, terms: Sequence[Term]) -> Callable[[Evaluator], list[Any]]:
    parts = [
        (True, _data(scope, unspread(term))) if is_form(term, "spread") else (False, compiled(scope, term))
        for term in terms
    ]

    names = [term.id for term in terms if isinstance(term, Name)]
    if len(names) == len(terms) and not any(name in scope.ops or _let_of(scope, name) for name in names):
        return lambda env: [*map(env.bound.get, names)]

    def listed(env: Evaluator) -> list[Any]:
        items: list[Any] = []
        for is_spread, part in parts:
            if is_spread:
                items += part(env)
            else:
                items.append(part(env))
        return items

    return listed


def _comprehension(scope: Scope, term: Comprehension) -> Expression:
    sources, names = [_data(scope, source) for source in term.sources], [name.id for name in term.variables]
    element, condition = compiled(scope, term.element), compiled(scope, term.condition) if term.condition else None

    def comprehension(env: Evaluator) -> list[Any]:
        lists = [source(env) for source in sources]
        if any(items is None for items in lists) or len({len(items) for items in lists}) > 1:
            detail = f"the lists of `{term.at.text}` are absent or differ in length"
            raise Declined("its lists of parameters are absent or differ in length", detail=detail)
        hidden = {name: env.bound[name] for name in names if name in env.bound}
        found = []
        try:
            for items in zip(*lists):
                env.bound.update(zip(names, items))
                if condition is None or truth(condition(env)):
                    found.append(element(env))
        finally:
            env.bound = {name: thing for name, thing in env.bound.items() if name not in names} | hidden
        return found

    return comprehension


def _form(scope: Scope, form: Form) -> Expression:
    op, operands = form.op, form.operands
    if op == "list":
        return _list(scope, operands)
    if op == "slice":
        bounds = [bound and _data(scope, bound) for bound in operands]
        return lambda env: slice(*[bound and bound(env) for bound in bounds])
    if op in _ORDERINGS:
        return partial(_compare, op, _data(scope, operands[0]), _data(scope, operands[1]))
    if op in _ARITHMETIC:
        function, data = _ARITHMETIC[op], [_data(scope, operand) for operand in operands]
        return lambda env: _computed(function, [each(env) for each in data])
    first, *others = [compiled(scope, operand) for operand in operands]
    match op, others:
        case "not", []:
            return lambda env: not truth(first(env))
        case (("and" | "or"), [second]):
            return partial(_logic, op == "or", first, second)
        case (("==" | "!="), [second]):
            return lambda env: equal(first(env), second(env), env.constants) == (op == "==")
        case (("in" | "not in"), _):
            return partial(_membership, op == "in", first, _data(scope, operands[1]))
    condition, otherwise = others
    return lambda env: (first if truth(condition(env)) else otherwise)(env)


def _logic(decisive: bool, left: Expression, right: Expression, env: Evaluator) -> Any:
    """As in Python, but the right side can settle what an unknown left side leaves open."""
    try:
        first = left(env)
        if (first if type(first) is bool else truth(first)) == decisive:
            return first
    except Declined:
        if (second := right(env)) is decisive:
            return second
        raise
    return right(env)


def _membership(is_wanted: bool, item: Expression, items: Expression, env: Evaluator) -> bool:
    def differs(other: Any) -> bool:
        return not equal(wanted, other, env.constants)

    wanted, others = item(env), items(env)
    if type(wanted) is int and type(others) is list and {*map(type, others)} == {int}:
        return (wanted in others) == is_wanted
    return every(partial(differs, other) for other in others) != is_wanted


def _compare(op: str, left: Expression, right: Expression, env: Evaluator) -> Any:
    one, other = left(env), right(env)
    if not (is_symbolic(one) or is_symbolic(other)):
        return _ORDERINGS[op](one, other)
    small, large = (one, other) if op in ("<=", ">") else (other, one)
    return is_at_most(small, large) == (op in ("<=", ">="))


def _computed(function: Callable[..., Any], arguments: Sequence[Any]) -> Any:
    """What cannot be done with a symbolic dim is an unknown fact, not a mistake in the rule."""
    try:
        with np.errstate(all="ignore"):
            result = function(*arguments)
    except (TypeError, ValueError):
        if any(map(is_symbolic, arguments)):
            raise UnknownSize("a dim is not known at compile time", *arguments) from None
        raise
    return result.item() if isinstance(result, np.generic) else result


def _call(scope: Scope, call: Call) -> Expression:
    name = call.callee.id
    entity = scope.module.names.get(name) or FUNCTIONS.get(name)
    if entity is None and name in SPECIAL:
        return _located(call, _special(scope, call))
    if callable(entity) and not isinstance(entity, Defined) and not scope.op_ref(call):
        return _function(scope, call, entity)
    arguments = _arguments(scope, call)
    if ref := scope.op_ref(call):
        return Outputs(call, partial(_emit, ref, arguments, compiled(scope, call.rest) if call.rest else None))
    if isinstance(entity, Defined):
        return Outputs(call, partial(_expand, Scope(*entity, {}), arguments))
    return _located(call, partial(_typed, DType[name], arguments))


def _arguments(scope: Scope, call: Call) -> _Arguments:
    positional, named = _list(scope, call.args), [(key.id, compiled(scope, term)) for key, term in call.keywords]
    if not named:
        return lambda env: (positional(env), {})
    return lambda env: (positional(env), {key: each(env) for key, each in named})


def _emit(ref: OpRef, arguments: _Arguments, rest: Expression | None, env: Evaluator, count: int | None) -> Any:
    args, keywords = arguments(env)
    forwarded = rest(env) if rest else None
    count = keywords.pop("outputs", None) or (count and _output_count(ref, count, env))
    args, keywords = [_plain(arg, env) for arg in args], {key: _plain(given, env) for key, given in keywords.items()}
    return tuple(env.builder.node(ref, args, keywords, count, forwarded, env.dims).outputs)


def _output_count(ref: OpRef, wanted: int, env: Evaluator) -> int:
    registry, (domain, name) = env.site.target.registry, split_key(ref.key)
    op = registry.select(domain, name, ref.version or max(registry.bare_versions(domain, name), default=0))
    return wanted if op is None or op.output_param(wanted - 1) else len(op.outputs)


def _plain(thing: Any, env: Evaluator) -> Any:
    """Constants inside a list become numbers."""
    return [_plain(data_of(part, env.constants), env) for part in thing] if isinstance(thing, list) else thing


def _expand(scope: Scope, arguments: _Arguments, env: Evaluator, count: int | None) -> tuple[Any, ...]:
    args, keywords = arguments(env)
    inner = env.within(scope, {param.id: arg for param, arg in zip(scope.block.params, args)} | keywords)
    inner.require_all()
    return tuple(inner.results(inner.choose_arm(), count))


def _typed(dtype: DType, arguments: _Arguments, env: Evaluator) -> Value:
    data = _plain(data_of(arguments(env)[0][0], env.constants), env)
    return env.dims.emit(data, dtype) if holds_symbols(data) else literals.constant(data, dtype)


def _function(scope: Scope, call: Call, function: Callable[..., Any]) -> Expression:
    measures, builds = call.callee.id in _MEASURING, takes_builder(function)
    positional, named = _list(scope, call.args), [(key.id, compiled(scope, term)) for key, term in call.keywords]

    def invoke(env: Evaluator) -> Any:
        is_inside = False
        try:
            args, keywords = positional(env), {key: each(env) for key, each in named} if named else {}
            if measures and args and isinstance(args[0], Value):
                env.measured.append(args[0])
            is_inside = True
            if builds:
                found = function(env.builder, *args, **keywords)
            else:
                given = {key: data_of(each, env.constants) for key, each in keywords.items()}
                found = _computed(partial(function, **given), [data_of(arg, env.constants) for arg in args])
        except (Declined, OnnxcError):
            raise
        except Exception as error:
            if is_inside and call.callee.id in scope.module.names and isinstance(error, IndexError | ArithmeticError):
                raise _failure(error, call, env, "raise Declined where the rule does not apply") from error
            raise _explained(error, call, env) from error
        return (found[0] if len(found) == 1 else list(found)) if isinstance(found, tuple) else found

    return invoke


def _special(scope: Scope, call: Call) -> Expression:
    if call.callee.id == "refuse":
        parts = [partial(_or_else, _data(scope, term), "?") for term in call.args]
        return lambda env: Refused("".join([str(without_formulas(part(env))) for part in parts]))
    argument = compiled(scope, call.args[0])
    match call.callee.id:
        case "known":
            return lambda env: not isinstance(_or_else(argument, UnknownDim(), env), UnknownDim)
        case "maybe":
            return partial(_or_else, lambda env: truth(argument(env)), True)
        case "used":
            return lambda env: isinstance(output := argument(env), Value) and env.site.is_wanted(output)
    return lambda env: Mark(list(env.matched), argument(env))


def _or_else(expression: Expression, if_unknown: Any, env: Evaluator) -> Any:
    try:
        return expression(env)
    except Declined:
        return if_unknown
