"""Puts a guard into plain words, for messages whose readers do not know the pattern language."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from onnxc.ir import DType
from onnxc.pat.syntax import Call, Form, Literal, Name, Term, conjuncts, is_form

_NOUNS = {
    "rank": "the rank of {0}",
    "size": "the number of elements in {0}",
    "len": "the length of {0}",
    "shape": "the shape of {0}",
    "dtype": "the element type of {0}",
    "dim": "dim {1} of {0}",
    "prod": "the product of {0}",
    "abs": "the magnitude of {0}",
    "sorted": "{0} in ascending order",
    "item": "{0}",
    "array": "{0}",
    "elements": "{0}",
    "+": "{0} plus {1}",
    "-": "{0} less {1}",
    "*": "{0} times {1}",
    "%": "{0} modulo {1}",
    "neg": "-{0}",
}
_CLAUSES = {
    "==": ("{0} is {1}", "{0} is not {1}"),
    "<": ("{0} is below {1}", "{0} is at least {1}"),
    ">": ("{0} is above {1}", "{0} is at most {1}"),
    "in": ("{0} is in {1}", "{0} is not in {1}"),
    "is_const": ("{0} is constant", "{0} is not constant"),
    "is_static": ("{0} is static", "{0} is dynamic"),
    "is_float": ("{0} holds floats", "{0} holds no floats"),
    "is_int": ("{0} holds integers", "{0} holds no integers"),
    "is_within": ("{0} is proved to lie from {1} to {2}", "{0} may lie outside {1} to {2}"),
    "is_finite": ("{0} is proved finite", "{0} may not be finite"),
    "has_op": ("the target has {0}", "the target lacks {0}"),
    "used": ("{0} is used", "{0} is not used"),
}
"""Each as it is said when true, and when false."""
_OPPOSITES = {"!=": "==", ">=": "<", "<=": ">", "not in": "in"}
_ENDS = {"0": "the first of {}", "-1": "the last of {}"}


class _NoWordsError(Exception):
    """The term would be no clearer in words."""


@dataclass(frozen=True)
class Wording:
    """`names` says what to call some terms, by their text, and `helpers` adds clauses for Python functions."""

    names: Mapping[str, str] = field(default_factory=dict)
    helpers: Mapping[str, tuple[str, str]] = field(default_factory=dict)

    def of(self, guard: Term, *, holds: bool = True) -> str:
        """That it holds, or that it does not. Empty if there are no words for that."""
        with suppress(_NoWordsError):
            return self._clause(guard, holds)
        return ""

    def parts(self, guard: Term) -> list[str]:
        """The same for each condition that `and` joins. That a parameter is given goes unsaid if another reads it."""
        parts = conjuncts(guard)

        def is_implied(part: Term) -> bool:
            others = (term for other in parts if other is not part for term in other.walk())
            return _is_given(part) and any(term.at.text == part.at.text.split()[0] for term in others)

        return [self.of(part) for part in parts if not is_implied(part)]

    def _clause(self, term: Term, holds: bool) -> str:
        match term:
            case Form(op="not", operands=[inner]):
                return self._clause(inner, not holds)
            case Call(callee=Name(id="maybe"), args=[inner]):
                return self._clause(inner, holds)
            case Form(op="and" | "or" as op, operands=operands):
                joint = " and " if (op == "and") == holds else " or "
                parts = [self._clause(operand, holds) for operand in operands]
                if any({" and ": " or ", " or ": " and "}[joint] in part for part in parts):
                    raise _NoWordsError  # it would need brackets
                return joint.join(parts)
            case Form(op=op, operands=operands) if op in _OPPOSITES:
                return self._clause(Form(term.at, _OPPOSITES[op], operands), not holds)
            case Form(op="==", operands=[subject, Literal(value=None)]):
                return f"{self._noun(subject)} is {'left out' if holds else 'given'}"
            case Form(op="==", operands=[Call(callee=Name(id="size"), args=[subject]), Literal(value=0 | 1 as count)]):
                said = [("is empty", "is not empty"), ("has one element", "does not have just one element")][count]
                return f"{self._noun(subject)} {said[not holds]}"
            case Form(op="in", operands=[Literal() as item, Form(op="list", operands=subjects)]):
                either = (" or " if holds else " nor ").join(map(self._noun, subjects))
                return f"{'' if holds else 'neither '}{either} is {self._noun(item)}"
            case Form(op="in", operands=[subject, Form(op="list", operands=choices)]):
                return f"{self._noun(subject)} is {'one' if holds else 'none'} of {', '.join(map(self._noun, choices))}"
            case Form(op="in", operands=[item, Call(args=[Form(op="%", operands=[axes, _])])]):
                return f"{self._noun(axes)} {'names' if holds else 'does not name'} {self._axis(item)}"
            case Call(callee=Name(id="any"), args=[inner]):
                subject = "an element of" if holds else "no element of"
                is_test = isinstance(inner, Form) and inner.op in ("<", ">", "==")
                return f"{subject} {self._clause(inner, True) if is_test else self._noun(inner) + ' is nonzero'}"
            case Form(op=key, operands=operands) | Call(callee=Name(id=key), args=operands):
                if said := self.helpers.get(key) or _CLAUSES.get(key):
                    return self._filled(said[not holds], operands)
        raise _NoWordsError

    def _noun(self, term: Term) -> str:
        match term:
            case Term(at=place) if place.text in self.names:
                return self.names[place.text]
            case Literal(value=value):
                return "left out" if value is None else f'"{value}"' if isinstance(value, str) else term.at.text
            case Name(id=name):
                return name if name in (*DType.__members__, "inf") else f"'{name}'"
            case Form(op="list", operands=items):
                return f"[{', '.join(map(self._noun, items))}]"
            case Form(op="index", operands=[whole, Form(op="slice", operands=[start, stop, *_])]):
                limits = ((word, bound) for word, bound in (("from", start), ("before", stop)) if bound)
                return " ".join([self._noun(whole), *(f"{word} position {self._noun(at)}" for word, at in limits)])
            case Form(op="index", operands=[whole, at]):
                return _ENDS.get(at.at.text, f"element {self._noun(at)} of {{}}").format(self._noun(whole))
            case Form(op=key, operands=operands) | Call(callee=Name(id=key), args=operands) if key in _NOUNS:
                if key in "+-*%" and any(isinstance(part, Form) and part.op != "neg" for part in operands):
                    raise _NoWordsError  # arithmetic of more than one step
                return self._filled(_NOUNS[key], operands)
        raise _NoWordsError

    def _axis(self, term: Term) -> str:
        return "the last axis" if is_form(term, "-") and term.at.text.endswith(" - 1") else f"axis {self._noun(term)}"

    def _filled(self, text: str, operands: tuple[Term, ...]) -> str:
        said = [self._noun(operand) if f"{{{index}}}" in text else "" for index, operand in enumerate(operands)]
        if text.count("{") > len(operands) or (text in _NOUNS.values() and not all(said)):
            raise _NoWordsError
        return text.format(*said)


def _is_given(term: Term) -> bool:
    match term:
        case Form(op="!=", operands=[Name(), Literal(value=None)]):
            return True
    return False
