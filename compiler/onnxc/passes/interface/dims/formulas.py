"""The numbers that an export makes of a size, and those that have another reason to be where they are."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import combinations

from onnxc.ir import Node
from onnxc.passes.interface.dims.refit import Refit

_COUNTS: dict[str, Callable[[int], float]] = {
    "{0}": lambda n: n,
    "{0} - 1": lambda n: n - 1,
    "{0} + 1": lambda n: n + 1,
}
_SCALES: dict[str, Callable[[int], float]] = {
    "sqrt({0})": math.sqrt,
    "sqrt({0} - 1)": lambda n: math.sqrt(n - 1),
    "{0} / 2": lambda n: n / 2,
    "({0} - 1) / 2": lambda n: (n - 1) / 2,
    "sqrt({0} / 2)": lambda n: math.sqrt(n / 2),
    "2 * {0}": lambda n: 2 * n,
    "{0} / ({0} - 1)": lambda n: n / (n - 1),
    "sqrt({0} / ({0} - 1))": lambda n: math.sqrt(n / (n - 1)),
    "log({0})": math.log,
    "log2({0})": math.log2,
    "{0} / pi": lambda n: n / math.pi,
    "{0} / (2 * pi)": lambda n: n / math.tau,
}
_ACTIVATIONS = {"Erf": (2, math.sqrt(2)), "Tanh": (2, 3), "Clip": (3, 6)}
"""The constants around the op in GELU, in its approximation, and in ReLU6 and hard swish."""
_NEAR = 4
"""How many elementwise ops and changes of layout may lie between a constant and the node that explains it."""


def magnitude(number: float) -> float:
    """The same for a number, its negative and its reciprocal."""
    return max(abs(number), 1 / abs(number))


def counts(sizes: Iterable[int]) -> dict[float, str]:
    """Each magnitude with its formula."""
    return _applied(_COUNTS, sizes)


def scales(sizes: Iterable[int]) -> dict[float, str]:
    return _applied(_SCALES, sizes)


def products(changed: Collection[int], others: Collection[int]) -> dict[float, str]:
    """The element counts of a tensor's slices that span a changed dim."""
    spans = (span for count in range(1, len(changed) + 1) for span in combinations(changed, count))
    factors = (
        span + rest for span in spans for count in range(len(others) + 1) for rest in combinations(others, count)
    )
    return {math.prod(each): " * ".join(map(str, each)) for each in factors}


def explained(refit: Refit, nodes: Iterable[Node], fixed_sums: dict[Node, int]) -> dict[Node, set[float]]:
    """The magnitudes that belong to an activation, or to a sum of so many terms over dims that do not change."""
    found: dict[Node, set[float]] = defaultdict(set)
    for node in nodes:
        numbers: Iterable[float] = _ACTIVATIONS.get(node.op.key, ())
        if (count := fixed_sums.get(node, 1)) > 1:
            roots = (count**0.5, count**0.25)
            numbers = (
                roots if "multiplies_matrices" in node.op.traits else (*roots, count, count - 1, count / (count - 1))
            )
        for near in _around(refit, node) if numbers else ():
            found[near].update(numbers)
    return found


def passes_elements(node: Node) -> bool:
    return not node.op.traits.isdisjoint(("pointwise", "moves_elements"))


def _applied(formulas: dict[str, Callable[[int], float]], sizes: Iterable[int]) -> dict[float, str]:
    usable = [size for size in sizes if size > 1]
    return {magnitude(apply(n)): text.format(n) for text, apply in reversed(formulas.items()) for n in usable}


def _around(refit: Refit, start: Node) -> Iterator[Node]:
    seen, ring = {start}, {start}
    for _ in range(_NEAR):
        values = [v for node in ring for v in (*node.operands, *node.results) if not refit.is_literal(v)]
        linked = (node for value in values for node in (value.producer, *value.users()))
        ring = {node for node in linked if node and passes_elements(node)} - seen
        seen |= ring
    return iter(seen)
