"""Checks a .pat file against the schemas when it loads, so that mistakes show before any model does."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Iterator
from pathlib import Path

from onnxc.diagnostics import did_you_mean
from onnxc.ir import Arity, Diagnostic, DType, OnnxcError, OpDef
from onnxc.ir.ops import op_key, split_key
from onnxc.pat.advice import DTYPE_SPELLINGS
from onnxc.pat.functions import FUNCTIONS, SPECIAL
from onnxc.pat.modules import Defined, Module
from onnxc.pat.rule import PatRule, scopes_of
from onnxc.pat.scope import Scope
from onnxc.pat.structure import check_connections, check_roots
from onnxc.pat.syntax import Call, Comprehension, Form, Literal, Name, Term, is_form, names_in, options, unspread
from onnxc.rewrite.helpers import takes_builder
from onnxc.rewrite.rule import Kind, OpRef
from onnxc.schema import Registry
from onnxc.target.builtin_files import ROOT

CHECK_SETTINGS = ("opset", "target", "outputs", "expect", "tolerance", "assume", "measured", "without")
DOMAIN_FUNCTIONS = ("within", "input", "unranked", "sequence", "graph")
_PATTERN_FORMS = ("|", "?", "const", "shared")


def check_module(module: Module, registry: Registry) -> None:
    problems: list[Diagnostic] = []
    for imported in module.imported:
        if not Path(imported.path).is_relative_to(ROOT):  # the tests check those
            check_module(imported, registry)
    earlier: set[str] = set()
    for block in module.blocks:
        for scope in scopes_of(Defined(block, module)):
            if names_newer_op(scope, registry):
                continue  # it never fires under the installed onnx
            checker = _Checker(scope, registry, earlier)
            try:
                checker.block()
            except OnnxcError as error:
                problems += error.diagnostics
        earlier.add(block.name.id)
    if problems:
        raise OnnxcError(*dict.fromkeys(problems))


def names_newer_op(scope: Scope, registry: Registry) -> bool:
    """Whether the block, or one that it calls, has an op or a version that came after the installed onnx."""
    refs = (inner.op_ref(call) for inner in scope.reached() for call in inner.calls())
    return any(registry.is_too_new(*split_key(ref.key), ref.version) for ref in refs if ref)


class _Checker:
    """Stops at a block's first mistake, since later ones often follow from it."""

    def __init__(self, scope: Scope, registry: Registry, earlier: set[str]) -> None:
        self.scope = scope
        self.registry = registry
        self.earlier = earlier
        self.bound: set[str] = set(scope.ops)
        self.rests: set[str] = set()

    def block(self) -> None:
        block = self.scope.block
        if block.matches:
            self._matches()
        elif not block.arms:
            raise block.name.at.error("pat-pattern", "a pattern needs a `match`")
        else:
            self._parameters()
        for names, value in block.lets:
            self._expression(value)
            for name in names:
                self._check_unbound([name])
                self.bound.add(name.id)
                self.rests.add(name.id)  # a helper may compute parameters
        for term in (*block.params, *(require.condition for require in block.requires)):
            self._expression(term)
        for index, arm in enumerate(block.arms):
            if index and block.arms[index - 1].guard is None:
                raise arm.at.error("pat-unreachable", "the arm above has no `when`, so this one is never tried")
            self._arguments([arm.guard, *arm.results] if arm.guard else arm.results)
        if block.kind is not None:
            self._rule()

    def _parameters(self) -> None:
        """A default may read the parameters before its own."""
        defaults = {let.names[0]: let.value for let in self.scope.block.defaults}
        for param in self.scope.block.params:
            if param in defaults:
                self._expression(defaults[param])
            self.bound.add(param.id)

    def _matches(self) -> None:
        block = self.scope.block
        check_roots(block)
        for statement in block.matches:
            self._pattern(statement.pattern, is_list=len(statement.targets) == 1 and not statement.starred)
        check_connections(block)
        self.bound |= {target.id for statement in block.matches for target in statement.targets}

    def _rule(self) -> None:
        block = self.scope.block
        if block.kind is Kind.ADAPT and len(PatRule(self.scope, False).own_versions()) > 1:
            raise block.name.at.error("pat-version", "an adapt rule leads to one version of its op", "split it")
        for arm in block.arms if block.kind is Kind.ILLEGAL else ():
            if [term.callee.id if isinstance(term, Call) else None for term in arm.results] != ["refuse"]:
                raise arm.at.error("pat-arguments", "an illegal rule only gives a reason", 'write => refuse("...")')
        for each in block.requires if block.kind is Kind.ILLEGAL else ():
            if each.keyword == "prefer":
                raise each.condition.at.error("pat-pattern", "an illegal rule weighs no profit", "write `require`")
        allowed = {*self.bound, *CHECK_SETTINGS, *self._inner_names(self.scope)}
        for check in block.checks:
            if check.allows and block.kind is not Kind.ILLEGAL:
                raise check.at.error("pat-check", "`allow` belongs in an `illegal` rule", "write `check`")
            for name, domain in check.domains:
                self._domain(domain)
                if name.id not in allowed:  # it may be a parameter of another member of the family
                    allowed.update(*map(self._inner_names, scopes_of(Defined(block, self.scope.module))))
                if name.id not in allowed:
                    message = f"'{name.id}' is neither bound by the pattern nor a parameter of its op"
                    raise name.at.error("pat-unknown-name", message, did_you_mean(name.id, allowed))

    def _domain(self, domain: Term) -> None:
        for part in domain.walk():
            if isinstance(part, Name) and part.id not in self.scope.ops:
                spelling = DTYPE_SPELLINGS.get(part.id)
                remedy = f"did you mean '{spelling}'?" if spelling else 'a symbolic dim goes in quotes: f32["n", 4]'
                raise part.at.error("pat-unknown-name", f"'{part.id}' means nothing in a domain", remedy)
            if isinstance(part, Call) and part.callee.id not in DOMAIN_FUNCTIONS:
                if ref := self.scope.op_ref(part):
                    self._op(part, ref)
                else:
                    self._function(part)

    def _inner_names(self, scope: Scope) -> Iterator[str]:
        """What a check may give a domain for: the names and parameters in a block and the patterns it uses."""
        for part in (part for statement in scope.block.matches for part in statement.pattern.walk()):
            if isinstance(part, Name):
                yield part.id
            elif isinstance(part, Call) and (ref := scope.op_ref(part)):
                yield from (name for op in self._versions(ref) for name in (*op.attrs, *op.input_index))
            elif isinstance(part, Call) and isinstance(inner := scope.module.names.get(part.callee.id), Defined):
                yield from self._inner_names(Scope(*inner, {}))

    def _pattern(self, term: Term, *, is_list: bool = False) -> None:
        if isinstance(term, Name):
            self.bound.add(term.id)
        elif isinstance(term, Comprehension) and is_list:
            self._group(term)
        elif isinstance(term, Form) and term.op in _PATTERN_FORMS:
            for operand in term.operands:
                self._pattern(operand)
        elif isinstance(term, Call):
            self._pattern_call(term)
        elif not all(isinstance(part, Literal) or is_form(part, "list") for part in term.walk()):
            remedy = "bind a name here, and test it with `require`"
            raise term.at.error("pat-pattern", "a pattern holds only ops, names and literals", remedy)

    def _group(self, group: Comprehension) -> None:
        self._check_unbound(group.variables)
        self._pattern(group.element)
        for variable, source in zip(group.variables, group.sources):
            if not isinstance(source, Name) or variable.id not in names_in(group.element) - {*self.scope.block.parts}:
                remedy = "write [Op(x, w) for w in ws]"
                raise group.at.error(
                    "pat-pattern", "in a pattern, `for` collects a name's values in a new list", remedy
                )
            self._check_unbound([source])
        if group.condition:
            self._expression(group.condition)
        self.bound = (self.bound - set(group.names)) | set(group.names.values())

    def _check_unbound(self, names: Iterable[Name]) -> None:
        for name in names:
            if name.id in self.bound and name.id != "_":
                raise name.at.error("pat-duplicate", f"'{name.id}' is bound already", "choose another name")

    def _pattern_call(self, call: Call) -> None:
        if ref := self.scope.op_ref(call):
            self._op(call, ref)
        elif not self._defined(call).block.matches or call.keywords:
            raise call.at.error("pat-pattern", "only ops and named patterns can be matched, the latter by position")
        for index, arg in enumerate(call.args):
            may_spread = ref and isinstance(unspread(arg), Name | Comprehension) and index == len(call.args) - 1
            if is_form(arg, "spread") and not may_spread:
                raise arg.at.error("pat-pattern", "`*name` binds the remaining inputs of an op, so it comes last")
            self._pattern(unspread(arg), is_list=is_form(arg, "spread"))
        for _, term in call.keywords:
            self._pattern(term)
        if call.rest:
            self.rests.add(call.rest.id)
            self.bound.add(call.rest.id)

    def _arguments(self, terms: Iterable[Term]) -> None:
        for term in terms:
            self._expression(unspread(term))

    def _expression(self, term: Term) -> None:
        if isinstance(term, Name) and (term.id not in self.bound or term.id == "_"):
            raise term.at.error("pat-unknown-name", f"'{term.id}' is not bound", did_you_mean(term.id, self.bound))
        if isinstance(term, Comprehension):
            self._arguments(term.sources)
            self._check_unbound(term.variables)
            outer, self.bound = self.bound, self.bound | {variable.id for variable in term.variables}
            self._arguments(filter(None, (term.element, term.condition)))
            self.bound = outer
        elif isinstance(term, Form):
            if term.op in _PATTERN_FORMS:
                raise term.at.error("pat-pattern", f"`{term.op}` belongs in a `match` or a `check`")
            self._arguments(operand for operand in term.operands if operand is not None)
        elif isinstance(term, Call):
            if ref := self.scope.op_ref(term):
                self._op(term, ref, extra=("outputs",))
                if term.rest and term.rest.id in self.bound - self.rests - {p.id for p in self.scope.block.params}:
                    raise term.rest.at.error("pat-arguments", f"'{term.rest.id}' does not hold parameters")
            else:
                self._function(term)
            self._arguments(child for child in term.children() if child is not None)

    def _function(self, call: Call) -> None:
        name = call.callee.id
        entity = self.scope.module.names.get(name) or FUNCTIONS.get(name)
        if call.rest or call.version:
            raise call.at.error("pat-arguments", f"{name} is no op, so it takes no version and no **rest")
        if callable(entity):
            if not any(is_form(arg, "spread") for arg in call.args):
                _check_signature(call, entity)
        elif entity is not None:
            if self._defined(call).block.matches:
                raise call.at.error("pat-pattern", f"{name} can only be matched")
        elif name != "refuse" and (len(call.args) != 1 or call.keywords):
            raise call.at.error("pat-arguments", f"{name} takes one argument")
        elif name == "computed_in" and self.scope.block.kind in (Kind.ADAPT, Kind.REWRITE):
            raise call.at.error("pat-arguments", "computed_in changes results, so it belongs in a `repair` rule")

    def _defined(self, call: Call) -> Defined:
        name = call.callee.id
        entity = self.scope.module.names.get(name)
        if isinstance(entity, list):
            raise call.callee.at.error("pat-pattern", f"{name} is a family", f"write `for R in {name}`, and use R")
        if not isinstance(entity, Defined) or entity.block.kind is not None:
            raise call.callee.at.error("pat-pattern", f"{name} is not an op or a named pattern")
        if entity.module is self.scope.module and name not in self.earlier:
            raise call.callee.at.error("pat-unknown-name", f"{name} must be defined above its use")
        if not entity.block.takes(len(call.args), [key.id for key, _ in call.keywords]):
            raise call.at.error("pat-arguments", f"{name} takes {entity.block.signature()}")
        return entity

    def _versions(self, ref: OpRef) -> list[OpDef]:
        domain, name = split_key(ref.key)
        versions = [ref.version] if ref.version else self.registry.bare_versions(domain, name)
        return [self.registry.version(domain, name, version) for version in versions]

    def _op(self, call: Call, ref: OpRef, extra: tuple[str, ...] = ()) -> None:
        domain, name = split_key(ref.key)
        if not (versions := self.registry.versions(domain, name)):
            known = [op_key(domain, other) for other in self.registry.names(domain)]
            entities = self.scope.module.names.items()
            others = [word for word, entity in entities if not (isinstance(entity, Defined) and entity.block.kind)]
            others += [*DOMAIN_FUNCTIONS, *FUNCTIONS, *SPECIAL, *DType.__members__]
            # Of two names that differ only in case, the later wins; ops are the ones with capitals.
            remedy = did_you_mean(ref.key, others + known if name[0].isupper() else known + others)
            remedy = remedy or "declare a custom op in a file given with --dialect"
            raise call.callee.at.error("pat-unknown-op", f"there is no op or function '{ref.key}'", remedy)
        if ref.version is not None and ref.version not in versions:
            remedy = f"its versions are {', '.join(map(str, versions))}"
            raise call.callee.at.error("pat-version", f"{ref.key} has no version {ref.version}", remedy)
        ops = self._versions(ref)
        names = {*extra, *(name for op in ops for name in (*op.attrs, *op.input_index))}
        taken = {param.name for param in ops[-1].inputs[: len(call.args)]}
        for key, term in call.keywords:
            if key.id not in names:
                remedy = did_you_mean(key.id, names) or f"it has {', '.join(sorted(names - set(extra)))}"
                raise key.at.error("pat-unknown-parameter", f"{ref} has no parameter '{key.id}'", remedy)
            if key.id in taken:
                raise key.at.error("pat-duplicate", f"'{key.id}' is given twice")
            taken.add(key.id)
            self._enum(ops, key.id, term)
        if any(is_form(arg, "spread") for arg in call.args):
            return
        if call.args and not any(op.input_param(len(call.args) - 1) for op in ops):
            raise call.at.error("pat-arguments", f"{ref} has at most {max(len(op.inputs) for op in ops)} inputs")
        missing = [list(_missing(op, len(call.args), taken)) for op in ops]
        if not call.rest and all(missing):
            raise call.at.error("pat-arguments", f"{ref} needs '{missing[-1][0]}'", "name it, or add **rest")

    def _enum(self, ops: list[OpDef], name: str, term: Term) -> None:
        spans = self.registry.facts_of(ops[0]).values.get(name, {})
        allowed = [word for word, span in spans.items() if any(op.version in span for op in ops)]
        for option in options(term):
            if spans and isinstance(option, Literal) and option.value is not None and _word(option) not in allowed:
                message = f"{ops[-1]} does not allow {name}={option.value!r}"
                raise option.at.error("pat-arguments", message, f"use one of {', '.join(allowed)}")


def _word(literal: Literal) -> str:
    return str(int(literal.value) if isinstance(literal.value, bool) else literal.value)


def _missing(op: OpDef, positional: int, named: set[str]) -> Iterator[str]:
    yield from (p.name for p in op.inputs[positional:] if p.arity is Arity.SINGLE and p.name not in named)
    yield from (name for name, spec in op.attrs.items() if spec.required and name not in named)


def _check_signature(call: Call, function: object) -> None:
    assert callable(function)
    try:
        signature = inspect.signature(function)
    except ValueError:
        return  # some of Python's own functions have none
    try:
        signature.bind(*[None] * (len(call.args) + takes_builder(function)), **{k.id: None for k, _ in call.keywords})
    except TypeError as error:
        raise call.at.error("pat-arguments", f"{call.callee.id}: {error}") from None
