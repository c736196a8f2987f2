"""Text to syntax tree, by way of a parse tree."""

from __future__ import annotations

import json
import math
from dataclasses import replace
from typing import Any, TypeAlias

from onnxc.ir import DType
from onnxc.pat.syntax import (
    MOST_NESTING,
    Arm,
    Block,
    Call,
    Check,
    Comprehension,
    Family,
    Form,
    Import,
    Let,
    Literal,
    Match,
    Member,
    Name,
    Place,
    Private,
    Require,
    Source,
    Term,
    names_in,
)
from onnxc.pat.trees import Tree, cached_tree, fresh_tree
from onnxc.rewrite.rule import Kind

Item: TypeAlias = Import | Family | Block | Private
_Formal: TypeAlias = tuple[Name, Term | None]

CONSTANTS: dict[str, Any] = {"none": None, "true": True, "false": False, "inf": math.inf, "nan": math.nan}
_PYTHON_CONSTANTS = {"None": None, "True": True, "False": False}
CONSTANTS |= _PYTHON_CONSTANTS | dict(DType.__members__)
_PREFIXES = {"-": "neg", "*": "spread"}


class Token(str):
    kind: str
    at: Place


def parse(source: Source, *, cached: bool = False) -> list[Item]:
    items: list[Item] = _Reader(source).read(cached_tree(source) if cached else fresh_tree(source))
    return items


class _Reader:
    """One method for each rule of the grammar. Each takes the rule's place and its children."""

    def __init__(self, source: Source) -> None:
        self.source = source

    def read(self, tree: Tree) -> Any:
        name, start, end, *children = tree
        at = Place(self.source, start, end)
        if name == "check":
            return self._check(at, *children)
        if name.islower():
            return getattr(self, f"_{name}")(at, *[child and self.read(child) for child in children])
        token = Token(self.source.text[start:end])
        token.kind, token.at = name, at
        return token

    def _word(self, token: Token) -> Name:
        if token in _PYTHON_CONSTANTS:
            raise token.at.error("pat-syntax", f"{token} is a constant, and cannot be bound", "choose another name")
        return Name(token.at, str(token))

    def _start(self, at: Place, *items: Item) -> list[Item]:
        return list(items)

    def _private(self, at: Place, item: Import | Family | Block) -> Private:
        return Private(item)

    def _import_(self, at: Place, origin: Token, names: tuple[Name, ...]) -> Import:
        is_file = origin.kind == "STRING"
        return Import(at, _unquote(origin) if is_file else str(origin), is_file, names)

    def _family(self, at: Place, name: Token, members: tuple[Member, ...]) -> Family:
        return Family(self._word(name), members)

    def _pattern(self, at: Place, name: Token, params: tuple[Name, ...] | None, *body: Any) -> Block:
        return self._block(name, params or (), body)

    def _define(self, at: Place, name: Token, formals: tuple[_Formal, ...] | None, *body: Any) -> Block:
        block = self._block(name, tuple(param for param, _ in formals or ()), body)
        return replace(block, defaults=tuple(Let((param,), default) for param, default in formals or () if default))

    def _formals(self, at: Place, *formals: _Formal) -> tuple[_Formal, ...]:
        return formals

    def _formal(self, at: Place, name: Token, default: Term | None) -> _Formal:
        return self._word(name), default

    def _rule(self, at: Place, kind: Kind, name: Token, variable: Token | None, members: Any, *body: Any) -> Block:
        return self._block(name, (), body, kind, self._word(variable) if variable else None, members or ())

    def _block(self, name: Token, params: tuple[Name, ...], body: tuple[Any, ...], *rule: Any) -> Block:
        parts: list[Any] = [
            tuple(statement for statement in body if isinstance(statement, kind))
            for kind in (Match, Require, Let, Arm, Check)
        ]
        replaced = next((statement for statement in body if isinstance(statement, list)), [])
        roots, inner = _split_roots(parts[0], several=bool(replaced))
        return replace(Block(self._word(name), params, *parts, *rule), replaced=(*replaced,), roots=roots, parts=inner)

    def _kind(self, at: Place, word: Token) -> Kind:
        return Kind(str(word))

    def _names(self, at: Place, *names: Token) -> tuple[Name, ...]:
        return tuple(map(self._word, names))

    def _members(self, at: Place, *members: Member) -> tuple[Member, ...]:
        return members

    def _op(self, at: Place, name: Token, version: Token | None) -> Member:
        if version is not None and not (version.isdecimal() and len(version) < 10):
            raise self._word(version).at.error("pat-syntax", "a version is a whole number")
        return Member(self._word(name), None if version is None else int(version))

    def _match(self, at: Place, targets: tuple[tuple[Name, ...], bool] | None, pattern: Term) -> Match:
        return Match(*(targets or ((), False)), pattern)

    def _targets(self, at: Place, names: tuple[Name, ...] | Token) -> tuple[tuple[Name, ...], bool]:
        return ((self._word(names),), True) if isinstance(names, Token) else (names, False)

    def _replace(self, at: Place, *values: Term) -> list[Term]:
        return list(values)

    def _require(self, at: Place, word: Token, condition: Term, reason: Token | None) -> Require:
        return Require(condition, None if reason is None else _unquote(reason), str(word))

    def _let(self, at: Place, names: tuple[Name, ...], value: Term) -> Let:
        return Let(names, value)

    def _arm(self, at: Place, guard: Term | None, *results: Term) -> Arm:
        return Arm(at, guard, results)

    def _check(self, at: Place, word: Tree, *domains: Tree) -> Check:
        return Check(at, lambda: map(self.read, domains), self.read(word) == "allow")

    def _keyword(self, at: Place, name: Token, term: Term) -> tuple[Name, Term]:
        return self._word(name), term

    _domain = _keyword

    def _rest(self, at: Place, stars: Token, name: Token) -> list[Name]:
        return [self._word(name)]

    def _call(self, at: Place, op: Member, *parameters: Any) -> Call:
        args = tuple(p for p in parameters if isinstance(p, Term))
        keywords = tuple(p for p in parameters if isinstance(p, tuple))
        rests = [p[0] for p in parameters if isinstance(p, list)]
        if parameters[: len(args)] != args or len(rests) > 1:
            raise at.error("pat-syntax", "give the inputs first, then named parameters, then one **rest")
        return Call(at, op.name, op.version, args, keywords, rests[0] if rests else None)

    def _name(self, at: Place, name: Token) -> Term:
        return Literal(at, CONSTANTS[name]) if name in CONSTANTS else Name(at, str(name))

    def _number(self, at: Place, digits: Token) -> Term:
        return Literal(at, int(digits) if digits.isdecimal() and len(digits) < 100 else float(digits))

    def _string(self, at: Place, quoted: Token) -> Term:
        return Literal(at, _unquote(quoted))

    def _unary(self, at: Place, op: Token, operand: Term) -> Term:
        if op == "-" and isinstance(operand, Literal) and type(operand.value) in (int, float):
            return Literal(at, -operand.value)
        return Form(at, _PREFIXES.get(op, str(op)), (operand,))

    def _binary(self, at: Place, left: Term, op: Token, right: Term) -> Term:
        return Form(at, str(op), (left, right))

    def _comparator(self, at: Place, *words: Token) -> str:
        return " ".join(words)

    def _comparison(self, at: Place, left: Term, op: str, right: Term, *more: Any) -> Term:
        first = Form(at, op, (left, right))
        if len(more) > MOST_NESTING:
            raise at.error("pat-syntax", "the comparison is too long")
        return Form(at, "and", (first, self._comparison(at, right, *more))) if more else first

    def _alternatives(self, at: Place, *options: Term) -> Term:
        return Form(at, "|", options)

    def _conditional(self, at: Place, *operands: Term) -> Term:
        return Form(at, "if", operands)

    def _optional(self, at: Place, operand: Term) -> Term:
        return Form(at, "?", (operand,))

    def _index(self, at: Place, *operands: Term) -> Term:
        return Form(at, "index", operands)

    def _slice(self, at: Place, *bounds: Term | None) -> Term:
        return Form(at, "slice", bounds)

    def _sources(self, at: Place, *sources: Term) -> tuple[Term, ...]:
        return sources

    def _comprehension(
        self, at: Place, element: Term, names: tuple[Name, ...], sources: tuple[Term, ...], condition: Term | None
    ) -> Term:
        if len(names) != len(sources):
            raise at.error("pat-syntax", "give one list for each name", "write `for a, b in xs, ys`")
        return Comprehension(at, element, names, sources, condition)

    def _list(self, at: Place, *items: Term) -> Term:
        return Form(at, "list", items)


def _split_roots(matches: tuple[Match, ...], *, several: bool) -> tuple[tuple[Match, ...], dict[str, Match]]:
    roots: list[Match] = []
    parts: dict[str, Match] = {}
    later: set[str] = set()
    for match in reversed(matches):
        if not roots or (several and later.isdisjoint(target.id for target in match.targets)):
            roots.append(match)
        else:
            parts |= {target.id: match for target in match.targets if target.id != "_"}
        later |= names_in(match.pattern) - {"_"}
    return tuple(reversed(roots)), parts


def _unquote(quoted: str) -> str:
    return str(json.loads(quoted, strict=False))
