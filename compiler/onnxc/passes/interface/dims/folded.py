"""Finds where an export may have folded an old size into a constant, as the 16 in a mean that is a sum over 16.

Nothing tells such a constant from one that only looks like it, so none is rewritten.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from onnxc.ir import Node, Value
from onnxc.passes.interface.dims import formulas
from onnxc.passes.interface.dims.folded_shapes import adapts, stretches
from onnxc.passes.interface.dims.reach import MEASURING, data_inputs, downstream, upstream
from onnxc.passes.interface.dims.refit import Refit

_MOST_DISTINCT = 4
"""A tensor with more distinct elements is taken for a weight."""
_FIRST_LOOK = 64
_SCALING = ("Div", "Gemm", "Mul")


class Suspect(NamedTuple):
    path: str
    reason: str


class _Site(NamedTuple):
    """A node as it was. The edit may have replaced it since."""

    node: Node
    path: str
    operands: list[Value]
    result: Value


class FoldedSizes:
    """Create it before the dims change, and call `suspects` afterwards. `is_explained` clears a node's number."""

    def __init__(self, refit: Refit, inputs: Iterable[Value], is_explained: Callable[[Node, float], bool]) -> None:
        self.refit, graph, self._is_explained = refit, refit.graph, is_explained
        sized = downstream(graph, inputs)
        related = sized | upstream(sized)
        self._measured = sized - downstream(graph, inputs, through_sizes=False)
        self._sites = [
            _Site(node, node.path, [value for value in data_inputs(node) if value], node.result)
            for node in graph.walk()
            if node.output(0) in related and not self._computes_sizes(node)
        ]
        self._values = [value for inner in graph.graphs() for value in inner.values()]
        self._numbers = {site.node: list(self._constants(site)) for site in self._sites}
        self._terms = {site.node: self._summed_axes(site.node) for site in self._sites if "sums" in site.node.op.traits}

    def suspects(self) -> Iterator[Suspect]:
        changes = [self._old_sizes(value) for value in self._values if self.refit.has_changed(value)]
        olds = sorted({size for changed, _ in changes for size in changed})
        whole = {n: text for pair in sorted(set(changes)) for n, text in formulas.products(*pair).items()}
        whole |= formulas.counts(olds)
        fixed_sums = {site.node: count for site in self._sites if (count := self._fixed_terms(site))}
        explained = formulas.explained(self.refit, [site.node for site in self._sites], fixed_sums)
        totals = self._totals()
        for site in self._sites:
            node, shape = site.node, self.refit.shape_before(site.result)
            if self.refit.is_literal(site.result) and not set(olds) & set(shape):
                continue  # it is judged where it is used
            own = sorted({size for value in site.operands for size in self._old_sizes(value)[0]})
            is_total = site.result in totals
            reason = self._scaled_total(site) if is_total else None
            innocent = () if is_total else explained.get(node, ())
            for name, held in self._numbers[node]:
                numbers = held[[not self._is_explained(node, float(number)) for number in held]]
                if numbers.dtype.kind in "iu":
                    table = whole if "pointwise" in node.op.traits else formulas.counts(own or olds)
                    reason = reason or _match(name, numbers, table, innocent)
                else:
                    # 2 and 0.5 are too common to suspect, unless the node's own operands have the dim.
                    scales = {n: text for n, text in formulas.scales(olds).items() if n != 2} | formulas.scales(own)
                    factors = numbers if node.op.key in _SCALING else numbers[np.abs(numbers) > 1]
                    reason = reason or _match(name, numbers, whole, innocent) or _match(name, factors, scales, innocent)
            if reason:
                yield Suspect(site.path, f"{node.op.name} {reason}")
        for node in self.refit.graph.walk():
            if node in self.refit.axes and (reason := stretches(self.refit, node, olds) or adapts(self.refit, node)):
                yield Suspect(node.path, f"{node.op.name} {reason}")
        yield from self._constant_outputs(olds, whole)

    def _computes_sizes(self, node: Node) -> bool:
        """Whether it is a step of the model's own arithmetic on shapes, which holds for any size."""
        if node.op.key == "Mul" and any(user.op.key == "Cast" for user in node.result.users()):
            return False  # a count of elements to divide by, of which the export may have fixed a factor
        is_small = (node.result.rank or 0) <= 1 and self.refit.inference.elements(node.result) is not None
        if not is_small or node.result not in self._measured:
            return False
        sources = upstream(node.operands, lambda maker: maker.op.key not in MEASURING)
        return bool(sources) and not any(value.producer and value.producer.op.key == "Range" for value in sources)

    def _constants(self, site: _Site) -> Iterator[tuple[str, Any]]:
        """The operands of arithmetic, and the parameters that may hold a size, if they have few distinct elements."""
        node = site.node
        if "pointwise" in node.op.traits:
            given = {f"'{value.name}'": value for value in site.operands[: 1 if node.op.key == "Pow" else None]}
        else:
            names = self.refit.inference.registry.facts_of(node.op).lengths
            given = {name: node.param(name) for name in names if name in node.attrs or name in node.op.input_index}
        for name, value in given.items():
            if (numbers := self._distinct(value)) is not None:
                yield name, numbers

    def _distinct(self, given: Any) -> Any:
        if isinstance(given, Value):
            given = self.refit.inference.constants.of(given) if self.refit.is_literal(given) else None
        if given is None or (data := np.asarray(given)).dtype.kind in "bOSUc":
            return None
        if np.unique(data.flat[:_FIRST_LOOK]).size > _MOST_DISTINCT:
            return None
        return numbers if (numbers := np.unique(data)).size <= _MOST_DISTINCT else None

    def _old_sizes(self, value: Value) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """Those of its dims that have changed, and the others. Dims of 1 leave no trace in a number."""
        pairs = [(old, new) for old, new in zip(self.refit.shape_before(value), value.shape or ()) if old not in (0, 1)]
        changed = tuple(old for old, new in pairs if isinstance(old, int) and old != new)
        return changed, tuple(old for old, new in pairs if isinstance(old, int) and old == new)

    def _summed_axes(self, node: Node) -> list[int]:
        kept = {parallel.inputs.get(0) for parallel in self.refit.axes[node] or ()}
        return [axis for axis in range(node.operands[0].rank or 0) if axis not in kept]

    def _sums_over_change(self, site: _Site) -> bool:
        old, new = self.refit.shape_before(site.operands[0]), site.operands[0].shape or ()
        return len(old) == len(new) and any(old[axis] != new[axis] for axis in self._terms[site.node])

    def _fixed_terms(self, site: _Site) -> int | None:
        """The number of terms in each sum, if it stays."""
        if site.node not in self._terms or self._sums_over_change(site):
            return None
        sizes: Any = [self.refit.shape_before(site.operands[0])[axis] for axis in self._terms[site.node]]
        return math.prod(sizes) if all(isinstance(size, int) for size in sizes) else None

    def _totals(self) -> set[Value]:
        """The sums over a changed dim, and what constants alone make of them. Weights that add up to 1 give none."""
        totals, weights = set[Value](), set[Value]()
        for site in self._sites:
            node, varying = site.node, [value for value in site.operands if not self.refit.is_literal(value)]
            is_weighted = not weights.isdisjoint(varying)
            if node.op.key == "Softmax" or (is_weighted and formulas.passes_elements(node)):
                weights.add(site.result)
            elif node in self._terms and "averages" not in node.op.traits and self._sums_over_change(site):
                totals.update([] if is_weighted else [site.result])
            elif varying and totals.issuperset(varying) and (formulas.passes_elements(node) or node in self._terms):
                is_ratio = node.op.key == "Div" and len(varying) == 2
                totals.update([] if is_ratio or "multiplies_matrices" in node.op.traits else [site.result])
        return totals

    def _scaled_total(self, site: _Site) -> str | None:
        """A scaled sum may be a mean, whose constant is some factor divided by the old size."""
        if (key := site.node.op.key) not in ("Div", "Mul"):
            return None
        for value in filter(self.refit.is_literal, site.operands[1:] if key == "Div" else site.operands):
            data = self.refit.inference.constants.of(value)
            if data is not None and not (np.abs(data) == 1 if key == "Div" else data % 1 == 0).all():
                return f"scales a sum over the dim by '{value.name}', which may hold the old size"
        return None

    def _constant_outputs(self, olds: list[int], table: Mapping[float, str]) -> Iterator[Suspect]:
        for value in filter(self.refit.is_literal, self.refit.graph.outputs):
            path, numbers = value.producer.path if value.producer else f"output '{value.name}'", self._distinct(value)
            if size := next((size for size in value.shape or () if size in olds), None):
                yield Suspect(
                    path, f"the output '{value.name}' is a constant with a dim of {size}, as the old size was"
                )
            elif numbers is not None and (reason := _match(f"'{value.name}'", numbers, table, ())):
                yield Suspect(path, f"an output {reason}")


def _match(name: str, numbers: Any, table: Mapping[float, str], innocent: Iterable[float]) -> str | None:
    """The tolerance covers rounding to the constant's type, and a literal of five digits."""
    tolerance = 0 if numbers.dtype.kind in "iu" else 4e-3 if numbers.dtype.itemsize < 4 else 1e-4
    for number in map(float, numbers):
        if math.isfinite(number) and abs(number) not in (0, 1):
            size = formulas.magnitude(number)
            formula = next((text for n, text in table.items() if math.isclose(size, n, rel_tol=tolerance)), None)
            if formula and not any(math.isclose(size, n, rel_tol=tolerance) for n in innocent):
                return f"has {number:g} in {name}, which may have been computed from {formula}"
    return None
