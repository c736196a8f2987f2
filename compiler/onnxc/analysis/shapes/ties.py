"""What the ops that must run show about input dims of one name. docs/shapes.md says which ops, and how far."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import NamedTuple

from onnxc.ir import Expr
from onnxc.ir.dims import Atom, Size, as_named, at_most, broadcast_operands, differ, split_constant


class Stretch(NamedTuple):
    """The symbol is 1, or the size that the others broadcast to."""

    name: str
    to: frozenset[str]


@dataclass
class _Findings:
    is_certain: Callable[[], bool]
    stretches: set[Stretch] = field(default_factory=set)
    quotients: dict[Size, tuple[Size, Size]] = field(default_factory=dict)


_findings: ContextVar[_Findings | None] = ContextVar("findings", default=None)


@contextmanager
def collecting(is_certain: Callable[[], bool]) -> Iterator[set[Stretch]]:
    """An op that may never run ties nothing beyond its own results."""
    token = _findings.set(findings := _Findings(is_certain))
    try:
        yield findings.stretches
    finally:
        _findings.reset(token)


def equal_by_name(one: Size, other: Size) -> bool:
    try:
        return as_named(one) == as_named(other)
    except ZeroDivisionError:
        return False


def exact_quotient(total: Size, rest: Size) -> Size:
    """The size that a Reshape finds for -1. It leaves nothing over, so to know it is to know the two products."""
    quotient = total // rest
    if isinstance(quotient, Expr) and quotient * rest != total and (findings := _certain()):
        findings.quotients[quotient] = total, rest
    return quotient


def is_quotient(size: Size) -> bool:
    return (findings := _certain()) is not None and size in findings.quotients


def tie(one: Size, other: Size) -> None:
    """Note that an op needs two sizes to be equal."""
    if (findings := _certain()) is None or not equal_by_name(one, other):
        return
    (top, bottom), (other_top, other_bottom) = (findings.quotients.get(size, (size, 1)) for size in (one, other))
    for left, right in _equal_factors(top * other_bottom - other_top * bottom):
        findings.stretches.update(Stretch(name, right) for name in left - right)
        findings.stretches.update(Stretch(name, left) for name in right - left)


def tie_in_broadcast(one: Size, other: Size) -> bool:
    """Whether two sizes that broadcast are taken as equal. As a rule they are not, since one may be 1."""
    if not equal_by_name(one, other):
        return False
    is_never_one = differ(one, 1) and differ(other, 1)
    if is_tied := is_never_one or is_quotient(one) or is_quotient(other) or _are_grown_caches(one, other):
        tie(one, other)
    return is_tied


def _certain() -> _Findings | None:
    return findings if (findings := _findings.get()) and findings.is_certain() else None


def _are_grown_caches(one: Size, other: Size) -> bool:
    """As `past+seq` and `past'1+seq` are. Neither is 1 unless some input is empty."""
    if isinstance(one, int) or not _equal_factors(one - other):
        return False
    varying, constant = split_constant(one)
    return isinstance(varying, Expr) and len(varying.terms) > 1 and constant >= 0 and at_most(0, varying)


def _equal_factors(gap: Size) -> list[tuple[frozenset[str], frozenset[str]]]:
    """For a gap of 0 between two products, the factors that must be equal. Each is a broadcast of symbols.

    `a*b == a'1*b'1` says nothing of its factors, unless those on one side are broadcasts of those on the other.
    """
    if isinstance(gap, int) or len(gap.terms) != 2 or gap.terms[0][1] != -gap.terms[1][1]:
        return []
    one, other = (Counter(monomial) for monomial, _ in gap.terms)
    lefts, rights = (sorted(side.elements(), key=_name_of) for side in (one - other, other - one))
    pairs = [(_symbols_in(left), _symbols_in(right)) for left, right in zip(lefts, rights)]
    if [*map(_name_of, lefts)] != [*map(_name_of, rights)] or not all(left and right for left, right in pairs):
        return []
    is_one_sided = all(left <= right for left, right in pairs) or all(left >= right for left, right in pairs)
    return pairs if len(pairs) == 1 or is_one_sided else []


def _name_of(atom: Atom) -> str:
    return str(as_named(Expr.of(atom)))


def _symbols_in(atom: Atom) -> frozenset[str]:
    """Nothing, unless it is a symbol or a broadcast of namesakes. `min(seq,1)` says little of `seq`."""
    size = Expr.of(atom)
    parts = [part.atom if isinstance(part, Expr) else None for part in broadcast_operands(size)]
    is_plain = all(part and not part.args and _name_of(part) == _name_of(atom) for part in parts)
    return size.symbols if is_plain else frozenset()
