"""Which ops a pattern needs near its root, so that most nodes are ruled out without running the matcher."""

from __future__ import annotations

from itertools import product

from onnxc.pat.evaluate import Scope
from onnxc.pat.modules import Defined
from onnxc.pat.syntax import Call, Form, Name, Term
from onnxc.rewrite.rule import OUTLINE_DEPTH, Outline

_ANYTHING: list[Outline] = [frozenset()]
_MOST_ALTERNATIVES = 32


def needs(scope: Scope, term: Term, trail: tuple[str, ...] = ()) -> list[Outline]:
    """A node can match only if its outline includes one of these. `trail` holds the ops from the root to here."""
    match term:
        case Name(id=name):
            earlier = (m for m in scope.block.matches[:-1] if any(target.id == name for target in m.targets))
            return next((needs(scope, statement.pattern, trail) for statement in earlier), _ANYTHING)
        case Form(op="|", operands=options):
            return list(dict.fromkeys(need for option in options for need in needs(scope, option, trail)))
        case Form(op="const" | "shared", operands=(inner,)):
            return needs(scope, inner, trail)
        case Call() if ref := scope.op_ref(term):
            return _op_needs(scope, term, (*trail, ref.key))
        case Call() if isinstance(defined := scope.module.names[term.callee.id], Defined):
            return needs(Scope(*defined, {}), defined.block.matches[-1].pattern, trail)
    return _ANYTHING


def _op_needs(scope: Scope, call: Call, trail: tuple[str, ...]) -> list[Outline]:
    found = [frozenset([trail])]
    if len(trail) < OUTLINE_DEPTH:
        for part in (*call.args, *(term for _, term in call.keywords)):
            if len(more := needs(scope, part, trail)) * len(found) <= _MOST_ALTERNATIVES:
                found = [mine | theirs for mine, theirs in product(found, more)]
    return found
