"""The shape that a Reshape must give once dims of its input have other sizes, and what those dims are made of."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from onnxc.analysis.shapes.site import Sizes
from onnxc.ir.dims import Size
from onnxc.passes.interface.dims.refit import divides, places_of
from onnxc.rewrite.rule import Declined


class Factor(NamedTuple):
    """A dim, or a part of one."""

    old: Size
    new: Size


class Regrouping:
    """Each dim that has changed must lie within one dim of the result, or be split as it was once merged."""

    def __init__(self) -> None:
        self._merged: dict[Factor, list[Factor] | None] = {}
        """The parts of each dim that a Reshape has made. None if that has happened in more than one way."""
        self._joined: dict[Factor, list[Factor] | None] = {}
        """The same for a Concat."""

    @property
    def hides_a_change(self) -> bool:
        """Whether some dim has kept its size though its parts have not."""
        return any(old == new for old, new in (*self._merged, *self._joined))

    def note_concat(self, pieces: list[Factor]) -> None:
        whole = Factor(sum(piece.old for piece in pieces), sum(piece.new for piece in pieces))
        is_changed = any(old != new for old, new in pieces)
        if len(pieces) > 1 and is_changed and self._joined.setdefault(whole, pieces) != pieces:
            self._joined[whole] = None

    def levels(self, dim: Factor) -> list[list[Factor]]:
        """The pieces that were joined into the dim, each as the dims that were flattened into it."""
        pieces, parts = self._joined.get(dim), self._merged.get(dim)
        if pieces and dim not in self._merged:
            return [level for piece in pieces for level in self.levels(piece)]
        if parts and dim not in self._joined:
            inner = [self.levels(part) for part in parts]
            return [[each for part, own in zip(parts, inner) for each in (own[0] if len(own) == 1 else [part])]]
        return [[dim]]

    def new_shape(
        self, source: Sizes, changes: Mapping[int, Factor], result: Sizes, open_axis: int | None
    ) -> list[Size]:
        """`source` and `result` are the old shapes, and `open_axis` is where the target has a -1."""
        held: list[list[tuple[Size, Factor]]] = [[] for _ in result]
        split = []
        for axis, change in changes.items():
            if change.old == 1:
                raise Declined("Reshape leaves no trace of where a dim of 1 goes")
            placed = self._placed(math.prod(source[:axis]), change, result)
            split += [] if placed else [axis]
            for holder, outer, factor in placed:
                held[holder].append((outer, factor))
        sizes = [self._merge(size, factors) for size, factors in zip(result, held)]
        if not split:
            return sizes
        if open_axis is None or len(split) > 1 or not _is_part(result, open_axis, source, split[0]):
            raise Declined(f"Reshape splits a dim of {source[split[0]]}, and any of its parts may be what changes")
        total = math.prod(changes[axis].new if axis in changes else size for axis, size in enumerate(source))
        sizes[open_axis] = total // math.prod(sizes[:open_axis] + sizes[open_axis + 1 :])
        return sizes

    def _placed(self, offset: Size, change: Factor, shape: Sizes) -> list[tuple[int, Size, Factor]]:
        if places := places_of(offset, change.old, shape):
            return [(*places[0], change)]
        placed = []
        for part in self._merged.get(change) or ():
            if part.old != part.new:
                if not (found := self._placed(offset, part, shape)):
                    return []
                placed += found
            offset *= part.old
        return placed

    def _merge(self, size: Size, factors: Sequence[tuple[Size, Factor]]) -> Size:
        parts: list[Factor] = []
        for outer, factor in [*factors, (size, Factor(1, 1))]:
            fixed = outer // math.prod(part.old for part in parts)
            parts += [part for part in (Factor(fixed, fixed), factor) if part.old != 1]
        whole = Factor(size, math.prod(part.new for part in parts))
        if len(parts) > 1 and factors and self._merged.setdefault(whole, parts) != parts:
            self._merged[whole] = None
        return whole.new


def _is_part(shape: Sizes, axis: int, whole: Sizes, whole_axis: int) -> bool:
    starts_within = divides(math.prod(whole[:whole_axis]), math.prod(shape[:axis]))
    return starts_within and divides(math.prod(shape[: axis + 1]), math.prod(whole[: whole_axis + 1]))
