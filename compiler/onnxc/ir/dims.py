"""Symbolic dims: integer polynomials over symbols, floor divisions, minima and maxima.

They are kept canonical and interned, so `==` costs nothing and proves that two dims are equal. `!=` proves nothing:
ask `differ`. A symbol stands for a size, so it is never negative.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache, reduce
from typing import Any, Literal, NamedTuple, TypeAlias
from weakref import WeakValueDictionary

_remembered = lru_cache(maxsize=4096)
_PROOF_DEPTH = 5
_BEYOND_ANY_SIZE = 1 << 62


class Atom(NamedTuple):
    """A factor that polynomial arithmetic cannot take apart, with the least and the most that it can be.

    A symbol that `stretches_to` a set of others is 1, or else the size that those broadcast to.
    """

    text: str
    kind: Literal["symbol", "namesake", "fresh", "//", "min", "max", "broadcast"]
    args: tuple[Size, ...] = ()
    low: float = 0
    high: float = math.inf
    stretches_to: frozenset[frozenset[str]] = frozenset()


Monomial: TypeAlias = tuple[Atom, ...]
Terms: TypeAlias = tuple[tuple[Monomial, int], ...]


class Expr:
    """A dim that is not a plain number. Arithmetic gives an int once the symbols cancel.

    low, high    bounds that hold for all sizes; they may be infinite
    symbols      the names that it mentions
    is_resolved  whether it is free of fresh symbols, which stand for sizes that only a run can tell
    weight       how long it is, in atoms
    """

    __slots__ = ("__weakref__", "high", "is_resolved", "low", "symbols", "terms", "weight")

    def __init__(self, terms: Terms) -> None:
        self.terms = terms
        spans = [_span(*term) for term in terms]
        self.low: float = sum(low for low, _ in spans)
        self.high: float = sum(high for _, high in spans)
        atoms = [atom for monomial, _ in terms for atom in monomial]
        inner = [arg for atom in atoms for arg in atom.args if isinstance(arg, Expr)]
        self.symbols: frozenset[str] = frozenset(a.text for a in atoms if not a.args).union(*(e.symbols for e in inner))
        self.is_resolved: bool = all(a.kind != "fresh" for a in atoms) and all(e.is_resolved for e in inner)
        self.weight: int = len(atoms) + sum(e.weight for e in inner)

    @staticmethod
    def of(atom: Atom) -> Expr:
        return _of_atom(atom)

    @property
    def atom(self) -> Atom | None:
        """The atom that it consists of, if it is no more than one."""
        return _as_atom(self)

    def __add__(self, other: Size) -> Size:
        return _add(self, other) if isinstance(other, int | Expr) else NotImplemented

    def __mul__(self, other: Size) -> Size:
        return _multiply(self, other) if isinstance(other, int | Expr) else NotImplemented

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Size:
        return self * -1

    def __sub__(self, other: Size) -> Size:
        return self + -other

    def __rsub__(self, other: int) -> Size:
        return -self + other

    def __floordiv__(self, other: Size) -> Size:
        return _divide(self, other) if isinstance(other, int | Expr) else NotImplemented

    def __rfloordiv__(self, other: int) -> Size:
        return _divide(other, self) if isinstance(other, int) else NotImplemented

    def __mod__(self, other: Size) -> Size:
        return self - other * (self // other)

    def __rmod__(self, other: int) -> Size:
        return other - self * (other // self)

    def __reduce__(self) -> tuple[Any, ...]:
        return _polynomial, (self.terms,)

    def __repr__(self) -> str:
        if atom := _as_atom(self):
            return atom.text
        text = ""
        for monomial, coefficient in sorted(self.terms, key=lambda term: term[1] < 0):
            number = [str(abs(coefficient))] * (abs(coefficient) != 1 or not monomial)
            alone = len(number) + len(monomial) == 1 and (coefficient > 0 or text != "")
            factors = [_factor_text(atom, alone) for atom in monomial]
            text += ("-" if coefficient < 0 else "+") + "*".join(number + factors)
        return text.removeprefix("+")


Size: TypeAlias = int | Expr
Dim: TypeAlias = int | Expr | None
"""None is a dim about which nothing is known; it equals no other dim, itself included."""
Shape: TypeAlias = tuple[Dim, ...]

_interned: WeakValueDictionary[Terms, Expr] = WeakValueDictionary()


def symbol(name: str, *, fresh: bool = False) -> Expr:
    return _of_atom(Atom(name, "fresh" if fresh else "symbol"))


def namesake(name: str, number: int) -> Expr:
    """A symbol for a dim that has the name of another, but is not known to equal it."""
    return _of_atom(Atom(f"{name}'{number}", "namesake"))


def as_named(size: Size) -> Size:
    """What it is if dims of one name are equal: `seq` for `seq'1`, and for the two broadcast together."""
    is_plain = (atom := _as_atom(size)) and atom.kind == "symbol" and not atom.stretches_to
    return size if is_plain else _all_named(size)


@_remembered
def _all_named(size: Size) -> Size:
    return _map_symbols(size, _named)


def minimum(*sizes: Size) -> Size:
    return _extremum("min", sizes)


def maximum(*sizes: Size) -> Size:
    return _extremum("max", sizes)


def ceil_div(size: Size, divisor: Size) -> Size:
    return -(-size // divisor)


@_remembered
def broadcast(one: Size, other: Size) -> Size:
    """The size that two broadcast to, given that they do. That is not their maximum: 0 and 1 give 0."""
    kept: list[Size] = []
    for size in sorted(dict.fromkeys([*_operands(one, "broadcast"), *_operands(other, "broadcast")]), key=simplicity):
        if not any(_decides(earlier, size) for earlier in kept):
            kept = [earlier for earlier in kept if not _decides(size, earlier)] + [size]
    for size in reversed(kept.copy()):
        if stretches_to(size, [other for other in kept if other != size]):
            kept.remove(size)
    if len(kept) == 1 or all(at_most(1, size) for size in kept):
        return maximum(*kept)
    listed = ",".join(map(str, kept))
    return _of_atom(Atom(f"max({listed})*min({listed},1)", "broadcast", tuple(kept)))


def broadcast_operands(size: Size) -> tuple[Size, ...]:
    return _operands(size, "broadcast")


def stretches_to(size: Size, others: Iterable[Size]) -> bool:
    """Whether the size is 1 wherever the symbols among the others all are."""
    names = {atom.text for atom in map(_as_atom, others) if atom and not atom.args}

    def where_all_are_one(atom: Atom) -> Size:
        return 1 if atom.text in names or any(map(names.issuperset, atom.stretches_to)) else _of_atom(atom)

    try:
        return bool(names) and _map_symbols(size, where_all_are_one) == 1
    except ZeroDivisionError:
        return False


def at_most(one: Size, other: Size) -> bool:
    """Whether `one <= other` can be shown for all sizes."""
    return _is_nonnegative(other - one, _PROOF_DEPTH)


def differ(one: Size, other: Size) -> bool:
    """Whether `one != other` can be shown for all sizes."""
    gap = one - other
    if isinstance(gap, int):
        return gap != 0
    varying, constant = split_constant(gap)
    return constant % _content(varying) != 0 or at_most(1, gap) or at_most(gap, -1)


def substitute(size: Size, values: Mapping[str, Size]) -> Size:
    """Put values in the place of the named symbols."""
    if isinstance(size, int) or size.symbols.isdisjoint(values):
        return size
    return _map_symbols(size, lambda atom: values.get(atom.text, _of_atom(atom)))


def split_constant(size: Size) -> tuple[Size, int]:
    """The part that varies, and the number added to it."""
    monomial, constant = _terms(size)[-1]
    return (size, 0) if monomial else (size - constant, constant)


def simplicity(size: Size) -> tuple[bool, int, str]:
    """A sort key: numbers first, then short expressions in the inputs' symbols."""
    return (False, 0, "") if isinstance(size, int) else (not size.is_resolved, size.weight, str(size))


def _terms(size: Size) -> Terms:
    return size.terms if isinstance(size, Expr) else (((), int(size)),)


def _polynomial(terms: Iterable[tuple[Monomial, int]]) -> Size:
    total: dict[Monomial, int] = {}
    for monomial, coefficient in terms:
        total[monomial] = total.get(monomial, 0) + coefficient
    kept = sorted((term for term in total.items() if term[1]), key=lambda t: (-len(t[0]), [a[:2] for a in t[0]]))
    return _intern(tuple(kept)) if kept and kept[0][0] else total.get((), 0)


def _intern(terms: Terms) -> Expr:
    return _interned.get(terms) or _interned.setdefault(terms, Expr(terms))


def _of_atom(atom: Atom) -> Expr:
    return _intern((((atom,), 1),))


def _as_atom(size: Size) -> Atom | None:
    (monomial, coefficient), *rest = _terms(size)
    return monomial[0] if coefficient == len(monomial) == 1 and not rest else None


def _operands(size: Size, kind: str) -> tuple[Size, ...]:
    return atom.args if (atom := _as_atom(size)) and atom.kind == kind else (size,)


def _bounds(size: Size) -> tuple[float, float]:
    return (size, size) if isinstance(size, int) else (size.low, size.high)


def _span(monomial: Monomial, coefficient: int) -> tuple[float, float]:
    low: float = coefficient
    high = low
    for atom in monomial:
        corners = [a * b if a and b else 0 for a in (low, high) for b in (atom.low, atom.high)]
        low, high = min(corners), max(corners)
    return low, high


def _factor_text(atom: Atom, alone: bool) -> str:
    """Exporters write symbols such as "past + seq", which need brackets too."""
    loose = not alone if atom.kind == "//" else not atom.args and not re.fullmatch(r"[\w.']+", atom.text)
    return f"({atom.text})" if loose else atom.text


def _operand_text(size: Size) -> str:
    if (atom := _as_atom(size)) and atom.kind != "broadcast":
        return _factor_text(atom, alone=False)
    return str(size) if isinstance(size, int) else f"({size})"


@_remembered
def _add(one: Expr, other: Size) -> Size:
    return _polynomial(one.terms + _terms(other))


@_remembered
def _multiply(one: Expr, other: Size) -> Size:
    pairs = ((left + right, a * b) for left, a in one.terms for right, b in _terms(other))
    return _polynomial((tuple(sorted(monomial, key=lambda atom: atom[:2])), c) for monomial, c in pairs)


def _content(size: Size) -> int:
    return math.gcd(*(coefficient for _, coefficient in _terms(size)))


@_remembered
def _divide(size: Size, divisor: Size) -> Size:
    """A divisor is taken not to be zero, since the model would not run."""
    if isinstance(divisor, int):
        return _divide_by_number(size, divisor) if divisor >= 0 else -size // -divisor
    content = _content(divisor)
    if (quotient := _exact_quotient(size, divisor // content)) is not None:
        return quotient // content
    for atom in divisor.terms[0][0]:
        if all(atom in monomial for monomial, _ in _terms(size) + divisor.terms):
            return (size // _of_atom(atom)) // (divisor // _of_atom(atom))
    if (common := math.gcd(content, _content(size))) > 1:
        return (size // common) // (divisor // common)
    return _quotient(size, divisor, 0 if at_most(0, size) and at_most(0, divisor) else -math.inf, math.inf)


def _divide_by_number(size: Size, divisor: int) -> Size:
    varying, constant = split_constant(size)
    whole = _polynomial((m, c // divisor if c > 0 else -(-c // divisor)) for m, c in _terms(varying))
    whole, varying, constant = whole + constant // divisor, varying - whole * divisor, constant % divisor
    if isinstance(varying, int):
        return whole
    if varying.terms[0][1] < 0:
        return whole - (divisor - 1 - varying - constant) // divisor
    if (common := math.gcd(_content(varying), divisor)) > 1:
        return whole + (varying // common + constant // common) // (divisor // common)
    rest = varying + constant
    for monomial, coefficient in varying.terms:
        inner = monomial[0]
        if coefficient == len(monomial) == 1 and inner.kind == "//" and isinstance(first := inner.args[1], int):
            return whole + (inner.args[0] + (rest - _of_atom(inner)) * first) // (first * divisor)
    low, high = (bound // divisor if isinstance(bound, int) else bound for bound in _bounds(rest))
    return whole + (int(low) if low == high else _quotient(rest, divisor, low, high))


def _quotient(size: Size, divisor: Size, low: float, high: float) -> Expr:
    return _of_atom(Atom(f"{_operand_text(size)}//{_operand_text(divisor)}", "//", (size, divisor), low, high))


def _exact_quotient(size: Size, divisor: Size) -> Size | None:
    """Long division, if it leaves nothing over."""
    lead, scale = _terms(divisor)[0]
    quotient: Size = 0
    while size != 0:
        monomial, coefficient = _terms(size)[0]
        if coefficient % scale or any(monomial.count(atom) < lead.count(atom) for atom in lead):
            return None
        rest = list(monomial)
        for atom in lead:
            rest.remove(atom)
        step = _polynomial([(tuple(rest), coefficient // scale)])
        quotient, size = quotient + step, size - step * divisor
    return quotient


@_remembered
def _extremum(kind: Literal["min", "max"], sizes: tuple[Size, ...]) -> Size:
    def beats(one: Size, other: Size) -> bool:
        small, large = (one, other) if kind == "min" else (other, one)
        return at_most(small, large) or (isinstance(small, Expr) and _bounds(large)[0] >= _BEYOND_ANY_SIZE)

    def winners(candidates: Iterable[Size]) -> list[Size]:
        kept: list[Size] = []
        for size in sorted(dict.fromkeys(candidates), key=simplicity):
            if not any(beats(earlier, size) for earlier in kept):
                kept = [earlier for earlier in kept if not beats(size, earlier)] + [size]
        return kept

    kept = winners(sizes)
    if len(kept) > 1:
        kept = winners(part for size in kept for part in _alternatives(size, kind))
    if len(kept) == 1:
        return kept[0]
    kept.sort(key=lambda size: isinstance(size, int))
    pick = min if kind == "min" else max
    lows, highs = zip(*map(_bounds, kept))
    return _of_atom(Atom(f"{kind}({','.join(map(str, kept))})", kind, tuple(kept), pick(lows), pick(highs)))


def _alternatives(size: Size, kind: str) -> list[Size]:
    """Opens `min(a,b)+1` into `a+1` and `b+1`, so that nested extrema merge."""
    (monomial, coefficient), *rest = _terms(split_constant(size)[0])
    if rest or len(monomial) != 1 or monomial[0].kind not in ("min", "max"):
        return [size]
    if (monomial[0].kind == kind) != (coefficient > 0):
        return [size]
    return [arg * coefficient + split_constant(size)[1] for arg in monomial[0].args]


def _decides(one: Size, other: Size) -> bool:
    """Whether `one` is what the two broadcast to: it can be 1 only where the other is."""
    return other == 1 or differ(one, 1) or stretches_to(other, [one])


def _named(atom: Atom) -> Expr:
    if atom.kind == "namesake":
        return symbol(atom.text.rpartition("'")[0])
    return symbol(atom.text, fresh=atom.kind == "fresh")


def _map_symbols(size: Size, change: Callable[[Atom], Size]) -> Size:
    def mapped(atom: Atom) -> Size:
        args = [_map_symbols(arg, change) for arg in atom.args]
        match atom.kind:
            case "//":
                return args[0] // args[1]
            case "min" | "max":
                return _extremum(atom.kind, tuple(args))
            case "broadcast":
                is_symbolic = any(isinstance(arg, Expr) for arg in args)
                return reduce(broadcast, args) if is_symbolic else maximum(*args) * minimum(*args, 1)
        return change(atom)

    return sum(math.prod(map(mapped, monomial), start=coefficient) for monomial, coefficient in _terms(size))


def _is_nonnegative(size: Size, depth: int) -> bool:
    if isinstance(size, int):
        return size >= 0
    return size.low >= 0 or (size.high >= 0 and depth > 0 and _by_cases(size, depth - 1))


@_remembered
def _by_cases(size: Expr, depth: int) -> bool:
    """Replace one atom by what bounds it. Cases that must all hold lose nothing, so they are split first."""
    choices: list[list[Size]] = []
    for monomial, coefficient in size.terms:
        for index, atom in enumerate(monomial):
            others = monomial[:index] + monomial[index + 1 :]
            if not atom.args or any(other.low < 0 for other in others):
                continue
            factor = _polynomial([(others, coefficient)])
            rest = size - factor * _of_atom(atom)
            if atom.kind != "//":
                cases = [rest + factor * arg for arg in atom.args]
                if atom.kind == "broadcast" or (atom.kind == "min") == (coefficient > 0):
                    return all(_is_nonnegative(case, depth) for case in cases)
                choices.append(cases)
            elif isinstance(divisor := atom.args[1], int):
                bound = atom.args[0] - (divisor - 1) * (coefficient > 0)
                choices.append([rest * divisor + factor * bound + divisor - 1])
    return any(_is_nonnegative(case, depth) for cases in choices[:2] for case in cases)
