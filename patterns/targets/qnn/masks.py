"""The HTP keeps infinities finite, so it cannot tell a row of attention that has no keys."""

from __future__ import annotations

import numpy as np

from onnxc.extend import Array


def masks_a_whole_row(mask: Array) -> bool:
    return bool(np.isneginf(mask).all(-1).any())
