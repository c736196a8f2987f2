"""The syntax tree of a .pat file. It holds no schema, so contexts can share it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from onnxc.ir import Diagnostic, OnnxcError, Severity
from onnxc.rewrite.rule import Kind

MOST_NESTING = 60


class Source(NamedTuple):
    path: str
    text: str


class Place(NamedTuple):
    source: Source
    start: int
    end: int

    def __str__(self) -> str:
        before = self.source.text[: self.start]
        return f"{self.source.path}:{before.count(chr(10)) + 1}:{self.start - before.rfind(chr(10))}"

    @property
    def text(self) -> str:
        return " ".join(self.source.text[self.start : self.end].split())

    def diagnostic(self, code: str, message: str, remedy: str = "", severity: Severity = Severity.ERROR) -> Diagnostic:
        text = self.source.text
        first = text.rfind("\n", 0, self.start) + 1
        line = text[first:].partition("\n")[0].replace("\t", " ")
        column = self.start - first
        carets = "^" * max(min(self.end - self.start, len(line) - column), 1)
        return Diagnostic(code, message, str(self), remedy, severity, excerpt=f"{line}\n{' ' * column}{carets}")

    def error(self, code: str, message: str, remedy: str = "") -> OnnxcError:
        return OnnxcError(self.diagnostic(code, message, remedy))


@dataclass(frozen=True, eq=False, slots=True)
class Term:
    at: Place

    def children(self) -> tuple[Term | None, ...]:
        return ()

    def walk(self) -> Iterator[Term]:
        pending: list[Term | None] = [self]
        while pending:
            if (term := pending.pop()) is not None:
                yield term
                pending += reversed(term.children())


@dataclass(frozen=True, eq=False, slots=True)
class Name(Term):
    id: str


@dataclass(frozen=True, eq=False, slots=True)
class Literal(Term):
    value: Any


@dataclass(frozen=True, eq=False, slots=True)
class Form(Term):
    """An operator and its operands.

    Besides those of arithmetic and logic: "list", "index", "slice", "if", "|", "?", "const", "shared", "neg"
    and "spread".
    """

    op: str
    operands: tuple[Any, ...]

    def children(self) -> tuple[Term | None, ...]:
        return self.operands


@dataclass(frozen=True, eq=False, slots=True)
class Call(Term):
    """An op, a named pattern, a definition or a function."""

    callee: Name
    version: int | None
    args: tuple[Term, ...]
    keywords: tuple[tuple[Name, Term], ...]
    rest: Name | None

    def children(self) -> tuple[Term | None, ...]:
        return (*self.args, *(term for _, term in self.keywords), self.rest)


@dataclass(frozen=True, eq=False, slots=True)
class Comprehension(Term):
    """`[element for names in sources if condition]`. Several sources are walked in step.

    In a pattern it works backward: `element` is matched many times, and each source is bound to a name's values.
    """

    element: Term
    variables: tuple[Name, ...]
    sources: tuple[Term, ...]
    condition: Term | None

    def children(self) -> tuple[Term | None, ...]:
        return (self.element, *self.sources, self.condition)

    @property
    def names(self) -> dict[str, str]:
        """In a pattern: for each variable, the name of the list of its values."""
        return {v.id: source.id for v, source in zip(self.variables, self.sources) if isinstance(source, Name)}


class Match(NamedTuple):
    """`targets` name the outputs of the op; with `starred`, the one target names the list of them all."""

    targets: tuple[Name, ...]
    starred: bool
    pattern: Term


class Require(NamedTuple):
    condition: Term
    reason: str | None
    keyword: str
    """`require` for a condition of correctness, `prefer` for one of profit."""


class Let(NamedTuple):
    names: tuple[Name, ...]
    value: Term


class Arm(NamedTuple):
    at: Place
    guard: Term | None
    results: tuple[Term, ...]


class Check:
    """Its domains are read when first asked for: they are much of a file, and compiling needs none."""

    def __init__(self, at: Place, read: Callable[[], Iterable[tuple[Name, Term]]], allows: bool) -> None:
        self.at = at
        self._read = read
        self.allows = allows
        """Whether these are cases that an `illegal` rule must let pass."""

    @cached_property
    def domains(self) -> tuple[tuple[Name, Term], ...]:
        return tuple(self._read())


@dataclass(frozen=True, eq=False, slots=True)
class Block:
    """A rule (it has a `kind`), a named pattern (matches and no arms) or a definition (arms only)."""

    name: Name
    params: tuple[Name, ...]
    matches: tuple[Match, ...]
    requires: tuple[Require, ...]
    lets: tuple[Let, ...]
    arms: tuple[Arm, ...]
    checks: tuple[Check, ...]
    kind: Kind | None = None
    variable: Name | None = None
    members: tuple[Member, ...] = ()
    replaced: tuple[Term, ...] = ()
    """The names after `replace`. Without any, the outputs of the one root are replaced."""
    roots: tuple[Match, ...] = ()
    """The matches that no later one refers to."""
    parts: Mapping[str, Match] = field(default_factory=dict)
    """The other matches, by the names that they define."""
    defaults: tuple[Let, ...] = ()
    """What a definition's parameters are where a call leaves them out."""

    @property
    def root(self) -> Match:
        """The root at which matching starts."""
        return self.roots[0]

    def expressions(self) -> Iterator[Term]:
        """All that is evaluated once the pattern has matched."""
        lets = (*self.defaults, *self.lets)
        yield from (*self.params, *(let.value for let in lets), *(each.condition for each in self.requires))
        yield from (term for arm in self.arms for term in (arm.guard, *arm.results) if term)

    def takes(self, positional: int, named: Sequence[str]) -> bool:
        """Whether a call may give so many arguments by position, and these by name."""
        rest = {param.id for param in self.params[positional:]}
        needed = rest - {let.names[0].id for let in self.defaults}
        return positional <= len(self.params) and len(set(named)) == len(named) and needed <= set(named) <= rest

    def signature(self, start: int = 0) -> str:
        """Its parameters from that one on, as they are written."""
        defaults = {let.names[0].id: f"={let.value.at.text}" for let in self.defaults}
        return f"({', '.join(param.id + defaults.get(param.id, '') for param in self.params[start:])})"


class Member(NamedTuple):
    """An op or a family, in a family."""

    name: Name
    version: int | None


class Family(NamedTuple):
    name: Name
    members: tuple[Member, ...]


class Import(NamedTuple):
    at: Place
    origin: str
    is_file: bool
    names: tuple[Name, ...]


class Private(NamedTuple):
    """An item whose names other files cannot import."""

    item: Import | Family | Block


def names_in(term: Term) -> set[str]:
    return {part.id for part in term.walk() if isinstance(part, Name)}


def unspread(term: Term) -> Term:
    """The `xs` of `*xs`, or the term itself."""
    return term.operands[0] if isinstance(term, Form) and term.op == "spread" else term


def is_form(term: Term | None, op: str) -> bool:
    return isinstance(term, Form) and term.op == op


def options(term: Term) -> tuple[Term, ...]:
    """The alternatives of `a | b`, or the term alone."""
    return term.operands if isinstance(term, Form) and term.op == "|" else (term,)


def conjuncts(term: Term) -> list[Term]:
    if isinstance(term, Form) and term.op == "and":
        return [part for operand in term.operands for part in conjuncts(operand)]
    return [term]
