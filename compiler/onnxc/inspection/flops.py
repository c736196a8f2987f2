"""Counts the operations in a model's sums of products, by the `[flops]` tables of the dialects."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from onnxc.analysis.dataflow import summed_axes
from onnxc.analysis.shapes.errors import MismatchError, UnknownError
from onnxc.analysis.shapes.formulas import Formula, FormulaError, compile_size
from onnxc.analysis.shapes.inference import Inference
from onnxc.analysis.shapes.site import Site
from onnxc.ir import Diagnostic, Node, OnnxcError, OpDef
from onnxc.ir.dims import Size
from onnxc.schema import Registry

_RESULTS = "results"
"""In a formula, the number of elements of the first output."""


@dataclass
class Flops:
    by_op: dict[str, Size] = field(default_factory=dict)
    uncounted: Counter[str] = field(default_factory=Counter)
    """The nodes whose work is not known, by op."""

    @property
    def total(self) -> Size:
        return sum(self.by_op.values())


class _CountingSite(Site):
    def attr(self, name: str, fallback: Any = None) -> Any:
        if name != _RESULTS:
            return super().attr(name, fallback)
        shape: Any = self.node.result.shape
        return None if shape is None or None in shape else math.prod(shape)


def count_flops(inference: Inference) -> Flops:
    """For the main graph, whose types have been inferred. How often a subgraph runs is not known."""
    flops, registry, formulas = Flops(), inference.registry, dict[OpDef, Formula | None]()
    for node in inference.model.graph.walk():
        if node.op not in formulas:
            formulas[node.op] = _formula(node.op, registry)
        if formula := formulas[node.op]:
            count = _count(formula, node, inference) if node.graph is inference.model.graph else None
            if count is not None:
                flops.by_op[node.op.key] = flops.by_op.get(node.op.key, 0) + count
                continue
        if formula or "uncounted_products" in node.op.traits or registry.facts_of(node.op).shape is None:
            flops.uncounted[node.op.key] += 1
    return flops


def _count(formula: Formula, node: Node, inference: Inference) -> Size | None:
    try:
        count: Size | None = formula(_CountingSite(inference.state, node))
    except (UnknownError, MismatchError, IndexError):
        return None
    return count if count is None or isinstance(count, int) or count.is_resolved else None


def _formula(op: OpDef, registry: Registry) -> Formula | None:
    if op.key == "Einsum":
        return _einsum
    if (text := registry.facts_of(op).flops) is None or not op.known:
        return None
    try:
        return compile_size(text, registry.definitions(op.domain, op.name), _RESULTS)
    except FormulaError as error:
        message, remedy = error.args
        raise OnnxcError(Diagnostic("bad-dialect", message, f"the [flops] entry of {op.key}", remedy)) from None


def _einsum(site: Site) -> Size | None:
    """The cost of three operands or more depends on the order in which they are contracted."""
    site.required("equation")
    terms = summed_axes(site.node)
    if len(terms) != 2:
        return 0 if len(terms) == 1 else None
    summed = {label: site.shape(slot)[axis] for slot, term in enumerate(terms) for axis, label in term.items()}
    results = site.attr(_RESULTS)
    return None if results is None else 2 * results * math.prod(summed.values())
