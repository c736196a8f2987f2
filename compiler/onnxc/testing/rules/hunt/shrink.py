"""Makes a counterexample as small and plain as it can be while it still fails."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from onnxc.ir import Array
from onnxc.testing.rules.hunt.example import Example, Role
from onnxc.testing.rules.hunt.experiment import Counterexample
from onnxc.testing.rules.hunt.mutations.sizes import Axes, axis_groups

_MOST_TRIES = 300
_MOST_SIMPLIFIED = 32


def shrink(found: Counterexample, run: Callable[[Example], Counterexample | bool]) -> Counterexample:
    """Each step must fail in the same way, or one fault would lead to another."""
    tries, way = iter(range(_MOST_TRIES)), _way(found)

    def first_alike(examples: Iterator[Example]) -> Counterexample | None:
        results = (run(example) for example, _ in zip(examples, tries))
        return next((each for each in results if isinstance(each, Counterexample) and _way(each) == way), None)

    for candidates in (_static, _smaller, _plainer):
        while smaller := first_alike(candidates(found.example)):
            found = smaller
    return found


def _way(found: Counterexample) -> tuple[bool, ...]:
    return tuple(word in found.difference for word in ("output ", " at [", "does not run"))


def _static(example: Example) -> Iterator[Example]:
    symbolic = {name: leaf for name, leaf in example.leaves.items() if leaf.symbols}
    if symbolic:
        yield example.with_leaves({name: leaf.as_static(leaf.data) for name, leaf in symbolic.items()})


def _smaller(example: Example) -> Iterator[Example]:
    for axes, size in sorted(axis_groups(example), key=lambda group: -group[1]):
        if size > 1 and _keeps_symbols(example, axes):
            parts = [(0, size // 2), (size // 2, size), (0, size - 1), (1, size)]
            for start, stop in dict.fromkeys(parts):
                data = {name: example.leaves[name].data for name, _ in axes}
                for name, axis in axes:
                    data[name] = data[name].take(range(start, stop), axis)
                yield example.with_data(data)


def _keeps_symbols(example: Example, axes: Axes) -> bool:
    """Whether all the axes that share a symbol change together."""
    symbols = {(name, axis): symbol for name, leaf in example.leaves.items() for axis, symbol in leaf.symbols}
    changed = {symbols[pair] for pair in axes if pair in symbols}
    return all(pair in axes for pair, symbol in symbols.items() if symbol in changed)


def _plainer(example: Example) -> Iterator[Example]:
    for name, leaf in example.having(Role.DATA).items():
        data = leaf.data
        if data.dtype.kind == "f" and 0 < data.size <= _MOST_SIMPLIFIED and not (data == 1).all():
            for plain in (np.ones_like(data), _rounded(data, 1), _rounded(data, 3)):
                if not np.array_equal(plain, data, equal_nan=True):
                    yield example.with_data({name: plain})


def _rounded(data: Array, digits: int) -> Array:
    with np.errstate(over="ignore"):
        return np.array([float(f"{number:.{digits}g}") for number in data.flat], data.dtype).reshape(data.shape)
