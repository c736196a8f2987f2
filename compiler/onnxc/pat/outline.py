"""Which ops a pattern needs near its root, so that most nodes are ruled out without running the matcher."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import product
from typing import TypeAlias

from onnxc.pat.modules import Defined
from onnxc.pat.scope import Scope
from onnxc.pat.syntax import Call, Comprehension, Form, Name, Term
from onnxc.rewrite.rule import OUTLINE_DEPTH, Outline

_ANYTHING: list[Outline] = [frozenset()]
_MOST_ALTERNATIVES = 32

_Arguments: TypeAlias = Mapping[str, tuple[Scope, Term, "_Arguments"]]
"""For each parameter of a named pattern, the term that its caller gives, and where that term stands."""


def needs(scope: Scope, term: Term, trail: tuple[str, ...] = (), arguments: _Arguments | None = None) -> list[Outline]:
    """A node can match only if its outline includes one of these. `trail` holds the ops from the root to here."""
    match term:
        case Name(id=name):
            if statement := scope.block.parts.get(name):
                return needs(scope, statement.pattern, trail, arguments)
            if arguments and name in arguments:
                caller, argument, outer = arguments[name]
                return needs(caller, argument, trail, outer)
        case Form(op="|", operands=options):
            return list(dict.fromkeys(need for option in options for need in needs(scope, option, trail, arguments)))
        case Form(op="const" | "shared", operands=(inner,)):
            return needs(scope, inner, trail, arguments)
        case Comprehension(element=inner) if not trail:
            return needs(scope, inner, trail, arguments)
        case Call() if ref := scope.op_ref(term):
            return _op_needs(scope, term, (*trail, ref.key), arguments)
        case Call() if isinstance(defined := scope.module.names[term.callee.id], Defined):
            given = {param.id: (scope, arg, arguments or {}) for param, arg in zip(defined.block.params, term.args)}
            return needs(Scope(*defined, {}), defined.block.root.pattern, trail, given)
    return _ANYTHING


def _op_needs(scope: Scope, call: Call, trail: tuple[str, ...], arguments: _Arguments | None) -> list[Outline]:
    found = [frozenset([trail])]
    if len(trail) < OUTLINE_DEPTH:
        for part in (*call.args, *(term for _, term in call.keywords)):
            if len(more := needs(scope, part, trail, arguments)) * len(found) <= _MOST_ALTERNATIVES:
                found = [mine | theirs for mine, theirs in product(found, more)]
    return found
