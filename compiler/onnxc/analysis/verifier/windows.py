"""Convolutions and pools whose groups or window attributes do not fit their tensors."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

from onnxc.ir import Dim, Expr, Node, Value
from onnxc.schema.signature import Misfit

ENTRIES_PER_AXIS = {"kernel_shape": 1, "strides": 1, "dilations": 1, "output_padding": 1, "pads": 2}
_MOST_GROUPS = 1 << 16


@dataclass(frozen=True, slots=True)
class Channels:
    """`total` channels are shared out, `each` to a group. The group must divide the `other` side's too."""

    total: Dim
    each: Dim
    other: Dim
    sides: tuple[str, str] = ("input", "output")

    @staticmethod
    def of_conv(x: Value, w: Value, bias: Value | None) -> Channels:
        return Channels(_dim(x, 1), _dim(w, 1), _best(_dim(w, 0), _dim(bias, 0)))

    @staticmethod
    def of_transposed(x: Value, w: Value, bias: Value | None, recorded: Dim = None) -> Channels:
        """Here the groups share out the output's channels, which only the bias or a recorded shape gives."""
        return Channels(_best(_dim(bias, 0), recorded), _dim(w, 1), _best(_dim(w, 0), _dim(x, 1)), ("output", "input"))

    @staticmethod
    def of_offsets(x: Value, w: Value, offset: Value) -> Channels:
        """A deformable convolution has one offset for each axis and each place in the kernel, in each offset group."""
        kernel = kernel_of(w)
        each = None if kernel is None else len(kernel) * math.prod(kernel)
        return Channels(_dim(offset, 1), each, _dim(x, 1), ("offset", "input"))

    def __str__(self) -> str:
        total, each, other = ("?" if dim is None else dim for dim in (self.total, self.each, self.other))
        return f"{total} {self.sides[0]} channels, {each} to a group, and {other} {self.sides[1]} channels"

    def fits(self, group: int) -> bool:
        """False only where the group is known to be wrong."""
        if group < 1 or any(count % group for count in self._counts):
            return False
        if isinstance(self.total, int) and isinstance(self.each, int):
            return self.total == self.each * group
        # Exporters give one name to unrelated dims, so equal symbols alone disprove nothing.
        return self._symbolic_ratio() in (None, 1, group)

    def groups(self) -> list[int] | None:
        """The group counts that fit; None if there are infinitely many."""
        if isinstance(self.total, int) and isinstance(self.each, int) and (self.total or self.each):
            return [group for group in [self.total // (self.each or 1)] if self.fits(group)]
        if ratio := self._symbolic_ratio():
            return [group for group in [ratio] if self.fits(group)]
        common = math.gcd(*self._counts)
        return [group for group in range(1, common + 1) if common % group == 0] if 0 < common <= _MOST_GROUPS else None

    def verdict(self, name: str, group: int) -> str:
        """Why the group does not fit, and which would."""
        groups = self.groups()
        if groups is None:
            others = "too little is known to tell which does"
        elif len(groups) > 1:
            others = f"any of {', '.join(map(str, groups))} could be meant"
        else:
            others = f"only {groups[0]} does" if groups else f"no {name} does"
        return f"{name}={group} does not fit {self}; {others}"

    @property
    def _counts(self) -> list[int]:
        return [dim for dim in (self.total, self.other) if isinstance(dim, int)]

    def _symbolic_ratio(self) -> int | None:
        total, each = self.total, self.each
        if not (isinstance(total, Expr) and isinstance(each, Expr)):
            return None
        ratio = total.terms[0][1] // each.terms[0][1]
        return ratio if ratio > 0 and each * ratio == total else None


def weights_of(node: Node) -> Value | None:
    weights: Value | None = node.param("W") or node.param("w")
    return weights


def kernel_of(weights: Value | None) -> list[int] | None:
    """None unless the weights give every dim of it."""
    dims = (weights.shape or ())[2:] if weights else ()
    return [dim for dim in dims if isinstance(dim, int)] if dims and all(isinstance(d, int) for d in dims) else None


def spatial_rank(node: Node) -> int | None:
    for value in (node.input(0), weights := weights_of(node)):
        if value is not None and value.rank is not None:
            return value.rank - 2 if value.rank > 2 else None
    kernel = node.attr("kernel_shape")
    return len(kernel) or None if type(kernel) is list and not weights else None


def kernel_disagrees(node: Node) -> bool:
    weights = weights_of(node)
    dims = (weights.shape or ())[2:] if weights else ()
    return any(isinstance(dim, int) and dim != size for dim, size in zip(dims, node.attr("kernel_shape", ())))


def is_padded_twice(node: Node) -> bool:
    """onnxruntime lets this pass in a pool."""
    is_automatic = node.attr("auto_pad") in ("SAME_UPPER", "SAME_LOWER", "VALID")
    return is_automatic and "pads" in node.attrs and "convolution" in node.op.traits


def window_misfits(node: Node) -> Iterator[Misfit]:
    """The node must fit its op's signature."""
    rank = spatial_rank(node)
    for name, count in ENTRIES_PER_AXIS.items():
        if rank and name in node.attrs and len(given := node.attr(name)) != count * rank:
            yield Misfit("bad-window", f"{name}={given} needs {count * rank} entries, for {rank} spatial axes")
    if kernel_disagrees(node) and (weights := weights_of(node)):
        yield Misfit("bad-window", f"kernel_shape={node.attr('kernel_shape')} is not that of weights {weights.type}")
    if is_padded_twice(node):
        yield Misfit("bad-window", f"both auto_pad={node.attr('auto_pad')} and pads={node.attr('pads')} are given")


def group_misfits(node: Node) -> Iterator[Misfit]:
    x, w, bias = node.inputs[0], weights_of(node), node.param("B")
    assert x is not None and w is not None
    if x.rank is not None and w.rank not in (None, x.rank):  # an older onnx would crash on this
        yield Misfit("shape-mismatch", f"{node.op} cannot take ({x.type}, {w.type}): their ranks differ")
    is_transposed = "transposed" in node.op.traits
    sides = {"group": (Channels.of_transposed if is_transposed else Channels.of_conv)(x, w, bias)}
    if offset := node.param("offset"):
        sides["offset_group"] = Channels.of_offsets(x, w, offset)
    for name, channels in sides.items():
        if not channels.fits(group := node.attr(name, 1)):
            yield Misfit("conv-group", channels.verdict(name, group))
    what, given = ("the input", _dim(x, 1)) if is_transposed else ("the bias", _dim(bias, 0))
    if isinstance(given, int) and isinstance(needed := _dim(w, 0), int) and given != needed:
        yield Misfit("channel-count", f"{what} has {given} channels, but the weights {w.type} need {needed}")


def _dim(value: Value | None, axis: int) -> Dim:
    shape = value.shape if value else None
    return shape[axis] if shape and axis < len(shape) else None


def _best(one: Dim, other: Dim) -> Dim:
    return other if one is None or (isinstance(other, int) and not isinstance(one, int)) else one
