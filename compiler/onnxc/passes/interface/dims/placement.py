"""Where a tensor holds the batch, and the Reshapes and Transposes that put it elsewhere."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

from onnxc.analysis.shapes.site import Sizes
from onnxc.ir import Value
from onnxc.ir.dims import Size
from onnxc.passes.interface.dims.refit import Refit, divides, with_dim
from onnxc.rewrite.builder import Builder


class Place(NamedTuple):
    """The axis is the product of `outer`, the batch and whatever remains, in that order.

    With one sample, a Reshape leaves no trace of where the batch went. Its place is then a guess, and may be changed.
    """

    axis: int
    outer: Size = 1
    is_guess: bool = False

    def offset(self, shape: Sizes) -> Size:
        """The product of all that comes before the batch."""
        return math.prod(shape[: self.axis]) * self.outer


@dataclass(frozen=True)
class Mover:
    """Each `shape` is an old one, which holds `old` samples. The values that are built hold `new` ones."""

    refit: Refit
    old: int
    new: Size

    def new_shape(self, shape: Sizes, place: Place) -> Sizes:
        return with_dim(shape, place.axis, shape[place.axis] // self.old * self.new)

    def moved(self, build: Builder, x: Value, offset: Size, shape: Sizes, place: Place) -> Value:
        """Reshape each sample, and put the batch in that place. In `x` it is at `offset`."""
        if offset != (wanted := place.offset(shape)) and 0 not in shape:
            sample = math.prod(shape) // self.old
            low, high = (offset, wanted) if divides(offset, wanted) else (wanted, offset)
            if divides(low, high):
                pair = [self.new, high // low] if low == offset else [high // low, self.new]
                x = self._swapped(build, x, low, pair, sample // high)
            else:
                x = self._swapped(build, x, 1, [offset, self.new], sample // offset)
                x = self._swapped(build, x, 1, [self.new, wanted], sample // wanted)
        return self.refit.reshaped(build, x, self.new_shape(shape, place))

    def spread(self, build: Builder, x: Value, shape: Sizes, place: Place, size: Size) -> Value:
        """Broadcast an axis that holds only the batch, as the old one of 1 was broadcast to `size`."""
        before, after = math.prod(shape[: place.axis]), math.prod(shape[place.axis + 1 :])
        x = self.refit.reshaped(build, x, [before, 1, self.new, 1, after])
        x = self.refit.expanded(build, x, [before, place.outer, self.new, size // place.outer, after])
        return self.refit.reshaped(build, x, self.new_shape(with_dim(shape, place.axis, size), place))

    def repeated(self, build: Builder, x: Value, shape: Sizes, place: Place) -> Value:
        """Give each sample its copy of a value that is the same for all."""
        axis, offset = place.axis, place.offset(shape) or 1
        if shape[axis] != self.old:
            axis, x = 1, self.refit.reshaped(build, x, [offset, self.old, math.prod(shape) // offset // self.old])
        wanted = with_dim(x.shape, axis, self.new)  # type: ignore[arg-type]
        if self.old > 1:
            x = build.op("Slice", x, starts=[0], ends=[1], axes=[axis])
        return self.refit.reshaped(build, self.refit.expanded(build, x, wanted), self.new_shape(shape, place))

    def _swapped(self, build: Builder, x: Value, before: Size, pair: list[Size], after: Size) -> Value:
        return build.op("Transpose", self.refit.reshaped(build, x, [before, *pair, after]), perm=[0, 2, 1, 3])
