"""Lists and tables that describe axes."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray


def from_front(axes: list[int], rank: int) -> list[int]:
    return [axis + rank if axis < 0 else axis for axis in axes]


def swapped(rank: int, one: int, other: int) -> list[int]:
    """The permutation that exchanges two axes. It is its own inverse."""
    perm = list(range(rank))
    perm[one], perm[other] = perm[other], perm[one]
    return perm


def marks_at(rank: int) -> NDArray[np.int64]:
    """Row `axis + rank` is 1 at that axis, whichever end it counts from."""
    return np.tile(np.eye(rank, dtype=np.int64), (2, 1))


def marks_from(rank: int) -> NDArray[np.int64]:
    """Row `axis + rank` is 1 at that axis and all later ones."""
    return marks_at(rank).cumsum(axis=1)
