"""Normalizes an axis, and declines one that is out of range, as it can be in a branch that is never taken."""

from __future__ import annotations

from onnxc.extend import Declined


def front_axis(axis: int, rank: int) -> int:
    """The axis counted from the front."""
    if not -rank <= axis < rank:
        raise Declined(f"there is no axis {axis} at rank {rank}")
    return axis % rank
