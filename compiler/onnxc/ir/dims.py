"""Symbolic dims: integer polynomials in named symbols, kept canonical so that equal dims compare equal."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

Monomial: TypeAlias = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Expr:
    """A dim that is not a plain number. Arithmetic gives an int once the symbols cancel."""

    terms: tuple[tuple[Monomial, int], ...]

    def __add__(self, other: int | Expr) -> int | Expr:
        total = dict(self.terms)
        for monomial, coefficient in _terms(other):
            total[monomial] = total.get(monomial, 0) + coefficient
        return _canonical(total)

    def __mul__(self, other: int | Expr) -> int | Expr:
        total: dict[Monomial, int] = {}
        for left, a in self.terms:
            for right, b in _terms(other):
                monomial = tuple(sorted(left + right))
                total[monomial] = total.get(monomial, 0) + a * b
        return _canonical(total)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> int | Expr:
        return self * -1

    def __sub__(self, other: int | Expr) -> int | Expr:
        return self + -other

    def __rsub__(self, other: int) -> int | Expr:
        return -self + other

    def __str__(self) -> str:
        text = ""
        for monomial, coefficient in self.terms:
            factors = [str(abs(coefficient))] * (abs(coefficient) != 1 or not monomial) + list(monomial)
            text += ("-" if coefficient < 0 else "+") + "*".join(factors)
        return text.removeprefix("+")

    __repr__ = __str__


Dim: TypeAlias = int | Expr | None
"""None is a dim about which nothing is known; it equals no other dim, itself included."""
Shape: TypeAlias = tuple[Dim, ...]


def symbol(name: str) -> Expr:
    return Expr((((name,), 1),))


def _terms(dim: int | Expr) -> tuple[tuple[Monomial, int], ...]:
    return dim.terms if isinstance(dim, Expr) else (((), dim),)


def _canonical(total: Mapping[Monomial, int]) -> int | Expr:
    terms = sorted(((m, c) for m, c in total.items() if c), key=lambda term: (-len(term[0]), term[0]))
    return Expr(tuple(terms)) if terms and terms[0][0] else total.get((), 0)
