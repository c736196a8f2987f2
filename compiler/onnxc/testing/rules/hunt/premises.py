"""Which examples keep to the assumptions that a rule fired under."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from onnxc.testing.rules.hunt.example import Example, Role

_LARGEST_SCORE_INPUT = 1e15
"""Sums of products of two such numbers stay finite in float32."""
_LARGEST_SCORE_INPUT_IN_FLOAT16 = 30.0
_SMALLEST_DIVISOR = 1e-3


def honours(example: Example, start: Example, assumptions: Collection[str]) -> bool:
    """`start` is the case of the `check`, which is taken to honour them."""
    tests = {"nonempty": _is_nonempty, "finite-scores": _keeps_products_finite}
    return all(tests.get(name, has_same_data)(example, start) for name in assumptions)


def _is_nonempty(example: Example, start: Example) -> bool:
    return all(leaf.data.shape[axis] for leaf in example.leaves.values() for axis, _ in leaf.symbols)


def _keeps_products_finite(example: Example, start: Example) -> bool:
    for name, leaf in example.having(Role.DATA).items():
        if leaf.data.dtype.kind == "f" and not _is_unchanged(name, example, start):
            largest = _LARGEST_SCORE_INPUT_IN_FLOAT16 if leaf.data.dtype == np.float16 else _LARGEST_SCORE_INPUT
            if not (abs(leaf.data) <= largest).all():
                return False
    divisors = [example.leaves.get(step.inputs[1] or "") for step in example.steps if step.op.key == "Div"]
    return all((abs(leaf.data) >= _SMALLEST_DIVISOR).all() for leaf in divisors if leaf)


def has_same_data(example: Example, start: Example) -> bool:
    """For the other assumptions, only the check knows which data keeps to them."""
    return all(_is_unchanged(name, example, start) for name in example.having(Role.DATA, Role.INDEX))


def _is_unchanged(name: str, example: Example, start: Example) -> bool:
    data = example.leaves[name].data
    with np.errstate(all="ignore"):
        return name in start.leaves and np.array_equal(data, start.leaves[name].data.astype(data.dtype))
