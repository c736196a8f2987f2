"""The sets of inputs that an example is run on. They all share one session, so they cost little."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from onnxc.runtime.inputs.flavours import VARIED, Flavour, Values
from onnxc.testing.rules.hunt.example import Example, Role
from onnxc.testing.rules.hunt.mutations.sizes import Axes, resized

_MOST_SIZE_PROBES = 16


def value_probes(example: Example, flavours: Sequence[Flavour], values: Values) -> Iterator[dict[str, Any]]:
    """Each flavour in all the inputs, and then in one of them alone."""
    free = {
        name: leaf for name, leaf in example.having(Role.DATA).items() if leaf.dtype in VARIED and not leaf.is_const
    }

    def drawn(flavour: Flavour, names: Sequence[str]) -> dict[str, Any]:
        return {
            name: values.draw(flavour, dtype, free[name].data.shape) for name in names if (dtype := free[name].dtype)
        }

    for flavour in flavours if free else ():
        yield example.feeds | drawn(flavour, list(free))
        if len(free) > 1:
            yield example.feeds | drawn(flavour, [list(free)[values.rng.integers(len(free))]])


def size_probes(example: Example, values: Values) -> Iterator[dict[str, Any]]:
    """Other sizes at run time: for each symbol, for those of one size, and for all."""
    by_symbol: dict[str, Axes] = {}
    for name, leaf in example.having(Role.DATA, Role.INDEX).items():
        for axis, symbol in leaf.symbols:
            by_symbol[symbol] = (*by_symbol.get(symbol, ()), (name, axis))
    by_size: dict[int, Axes] = {}
    for axes in by_symbol.values():
        size = example.leaves[axes[0][0]].data.shape[axes[0][1]]
        by_size[size] = (*by_size.get(size, ()), *axes)
    changes = [
        (axes, new)
        for axes in dict.fromkeys([*by_symbol.values(), *by_size.values(), sum(by_symbol.values(), ())])
        for name, axis in axes[:1]
        for size in [example.leaves[name].data.shape[axis]]
        for new in sorted({0, 1, size + 1, 2 * size + 1} - {size})
    ]
    for index in values.rng.permutation(len(changes))[:_MOST_SIZE_PROBES]:
        axes, new = changes[int(index)]
        yield resized(example, axes, new, values.rng).feeds
