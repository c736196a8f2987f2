"""Input dims that share a name. The standard makes them equal, but people write `seq` on dims that differ.

So each gets a symbol of its own, `seq`, `seq'1` and so on, until an op is seen to tie them together.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence

from onnxc.analysis.shapes.lattice import dims_of, map_dims
from onnxc.analysis.shapes.ties import Stretch
from onnxc.ir import Dim, Expr, Value, dims
from onnxc.ir.dims import namesake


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
    return any(dim != as_named(dim) for dim in _dims(inputs))


def as_named(dim: Dim) -> Dim:
    return dims.as_named(dim) if isinstance(dim, Expr) else dim


def unite(inputs: Sequence[Value], found: Collection[Stretch]) -> bool:
    """Write what was found into the inputs' symbols. Returns whether that changed any.

    Two that stretch to each other are equal, and become one.
    """
    if not found:
        return False
    before = _dims(inputs)
    atoms = {dim.atom.text: dim.atom for dim in before if isinstance(dim, Expr) and dim.atom}
    stretches = {Stretch(name, to) for name, atom in atoms.items() for to in atom.stretches_to}
    stretches |= {each for each in found if atoms.keys() >= {each.name, *each.to}}
    below = {name: _stretching_to(name, stretches) for name in atoms}
    leader = {name: min(other for other in below[name] if name in below[other]) for name in atoms}
    stretches |= {Stretch(other, frozenset({name})) for name in atoms for other in below[name]}
    targets = {name: set[frozenset[str]]() for name in atoms}
    for name, to in stretches:
        if leader[name] not in (leaders := frozenset(leader[other] for other in to)):
            targets[leader[name]].add(leaders)
    united = {
        name: Expr.of(atoms[first]._replace(stretches_to=frozenset(targets[first]))) for name, first in leader.items()
    }
    _change_dims(inputs, lambda dim: united.get(str(dim), dim) if isinstance(dim, Expr) else dim)
    return before != _dims(inputs)


def _stretching_to(name: str, stretches: Iterable[Stretch]) -> set[str]:
    """The symbols that are 1 or equal to this one."""
    reached = {name}
    while more := {each.name for each in stretches if each.to <= reached} - reached:
        reached |= more
    return reached


def _dims(inputs: Sequence[Value]) -> list[Dim]:
    return [dim for value in inputs for dim in dims_of(value.type)]


def _change_dims(inputs: Sequence[Value], change: Callable[[Dim], Dim]) -> None:
    for value in inputs:
        if (changed := map_dims(value.type, change)) != value.type:
            value.type = changed
