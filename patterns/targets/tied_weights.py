"""Two weights that are one."""

from __future__ import annotations

import numpy as np

from onnxc.extend import Builder, Value, builds


@builds
def is_transpose_of(build: Builder, one: Value, other: Value) -> bool:
    """Reads them only if their shapes allow it."""
    if one.shape is None or other.shape is None or one.shape != other.shape[::-1]:
        return False
    return np.array_equal(build.data(one), build.data(other).T)
