"""Reasoning about shapes whose dims may be symbolic."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from onnxc.ir import Dim, Expr, Shape
from onnxc.ir.dims import as_named, broadcast, broadcast_operands, differ, stretches_to, substitute

__all__ = [
    "are_namesakes",
    "broadcast",
    "differ",
    "is_unrepeated",
    "reshape_target",
    "stretches",
    "substitute",
    "unit_axes",
]


def are_namesakes(one: Dim, other: Dim) -> bool:
    """Whether the model's names make them equal. They may still differ, as where a batch of 1 broadcasts."""
    return one is not None and other is not None and as_named(one) == as_named(other)


def stretches(dim: Dim, result: Dim) -> bool:
    """Whether `dim` is shown to be either 1 or `result`."""
    if dim is None or result is None:
        return dim == 1
    return dim == 1 or (are_namesakes(dim, result) and stretches_to(dim, broadcast_operands(result))) or dim == result


def is_unrepeated(dim: Dim, result: Dim) -> bool:
    """Whether a broadcast from `dim` to `result` moves no element, as that of `min(n,512)` to `n` does not."""
    if isinstance(dim, Expr) and dim.atom and dim.atom.kind == "min" and result in dim.atom.args:
        return all(arg == result or (isinstance(arg, int) and arg > 1) for arg in dim.atom.args)
    return dim is not None and dim == result


def reshape_target(source: Shape | None, result: Shape | None) -> list[int] | None:
    """A target that gives `result` with `allowzero` off.

    0 copies a dim. -1 is used only beside plain numbers: beside a dim that may be 0, it would have no solution.
    """
    if result is None or 0 in result:
        return None
    if (target := copying_target(source, result)) is not None:
        return target
    target = [dim if isinstance(dim, int) else -1 for dim in result]
    return target if target.count(-1) == 1 else None


def unit_axes(short: Shape | None, long: Shape | None) -> list[int] | None:
    """The axes of size 1 that `long` has beyond the dims of `short`, if that is the whole difference."""
    if short is None or long is None or None in long:
        return None
    axes, matched = [], 0
    for axis, dim in enumerate(long):
        if short[matched : matched + 1] == (dim,):
            matched += 1
        elif dim == 1:
            axes.append(axis)
        else:
            return None
    return axes if matched == len(short) else None


def copying_target(source: Shape | None, dims: Sequence[Dim]) -> list[int] | None:
    """The dims with 0 for each symbolic one, if the source has those in the same places."""
    for axis, dim in enumerate(dims):
        if not isinstance(dim, int) and (dim is None or (source or ())[axis : axis + 1] != (dim,)):
            return None
    return [dim if isinstance(dim, int) else 0 for dim in dims]


def expand_target(source: Shape, result: Sequence[Any]) -> list[Any]:
    """With 1 for each dim that the source has already, so that it holds whatever their sizes."""
    padded = (1,) * (len(result) - len(source)) + source
    return [1 if size is not None and size == own else size for size, own in zip(result, padded)]
