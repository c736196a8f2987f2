"""Input dims that share a name. The standard makes them equal, but people write `seq` on dims that differ.

So each gets a symbol of its own, `seq`, `seq'1` and so on, until an op is seen to tie two of them together.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeAlias

from onnxc.analysis.shapes.lattice import dims_of, map_dims
from onnxc.ir import Dim, Expr, Value
from onnxc.ir.dims import Size, namesake, simplicity, symbol

Tie: TypeAlias = tuple[Expr, Expr]

_ties: ContextVar[tuple[list[Tie], Callable[[], bool]]] = ContextVar("ties")


def separate(inputs: Sequence[Value]) -> None:
    """Give each dim of the inputs a symbol that no other has."""
    seen = Counter[Dim]()

    def own(dim: Dim) -> Dim:
        if not isinstance(dim, Expr):
            return dim
        dim = as_named(dim)
        seen[dim] += 1
        return dim if seen[dim] == 1 else namesake(str(dim), seen[dim] - 1)

    _change_dims(inputs, own)


def rejoin(inputs: Sequence[Value]) -> None:
    """Take the names at their word again."""
    _change_dims(inputs, as_named)


def are_apart(inputs: Sequence[Value]) -> bool:
    return any(dim != as_named(dim) for value in inputs for dim in dims_of(value.type))


def unite(inputs: Sequence[Value], ties: Sequence[Tie]) -> bool:
    """Give tied dims one symbol. Returns whether that changed any."""
    groups: dict[Dim, set[Expr]] = {}
    for one, other in dict.fromkeys(ties):
        group = groups.get(one, {one}) | groups.get(other, {other})
        groups |= dict.fromkeys(group, group)
    before = [dim for value in inputs for dim in dims_of(value.type)]
    _change_dims(inputs, lambda dim: min(groups[dim], key=simplicity) if dim in groups else dim)
    return before != [dim for value in inputs for dim in dims_of(value.type)]


@contextmanager
def collecting_ties(is_certain: Callable[[], bool]) -> Iterator[list[Tie]]:
    """An op that may never run ties nothing beyond its own results."""
    ties: list[Tie] = []
    token = _ties.set((ties, is_certain))
    try:
        yield ties
    finally:
        _ties.reset(token)


def tie(one: Size, other: Size) -> bool:
    """Note that an op needs two sizes to match. Returns whether they then do by name, as `p+seq` and `p'1+seq` do."""
    if (pair := namesakes_between(one, other)) is None:
        return False
    ties, is_certain = _ties.get(([], bool))
    if is_certain():
        ties.append(pair)
    return True


def namesakes_between(one: Size, other: Size) -> Tie | None:
    """The two symbols of one name that the sizes differ by. `min(seq,1)` and `min(seq'1,1)` say nothing of theirs."""
    if isinstance(one, int) or isinstance(other, int) or isinstance(gap := one - other, int) or len(gap.terms) != 2:
        return None
    (left, weight), (right, counterweight) = gap.terms
    if weight != -counterweight or len(left) != 1 or len(right) != 1:
        return None
    first, second = Expr.of(left[0]), Expr.of(right[0])
    return (first, second) if as_named(first) == as_named(second) else None


def as_named(dim: Dim) -> Dim:
    """`seq` for `seq'1`. Any other dim stays."""
    atom = dim.atom if isinstance(dim, Expr) else None
    return symbol(atom.text.rpartition("'")[0]) if atom and atom.kind == "namesake" else dim


def _change_dims(inputs: Sequence[Value], change: Callable[[Dim], Dim]) -> None:
    for value in inputs:
        if (changed := map_dims(value.type, change)) != value.type:
            value.type = changed
