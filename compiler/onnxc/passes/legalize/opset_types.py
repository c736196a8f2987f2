"""Finds the graph inputs, outputs and initializers whose types an opset does not have."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from onnxc.ir import Model, Value
from onnxc.ir.types import kind_of
from onnxc.schema import Registry


class NewerType(NamedTuple):
    value: Value
    role: str
    since: int


def newer_types(model: Model, registry: Registry, opset: int) -> Iterator[NewerType]:
    """A type that is too new for the model's present opset as well is the runtime's business, and passes."""
    present = model.opsets.get("", 0)
    if opset >= present:
        return
    witnesses = [name for name, facts in registry.dialects[""].ops.items() if "introduces_types" in facts.traits]

    @cache
    def since(kind: str | None) -> int:
        if any(_takes(registry, name, opset, kind) for name in witnesses):
            return opset
        later = range(opset + 1, present + 1)
        return next((v for v in later if any(_takes(registry, name, v, kind) for name in witnesses)), opset)

    roles = {value: "initializer" for graph in model.graphs() for value in graph.initializers}
    roles |= dict.fromkeys(model.graph.outputs, "output") | dict.fromkeys(model.graph.inputs, "input")
    for value, role in roles.items():
        if (first := since(kind_of(value.type or value.declared))) > opset:
            yield NewerType(value, role, first)


def _takes(registry: Registry, name: str, opset: int, kind: str | None) -> bool:
    op = registry.select("", name, opset)
    return op is not None and kind in op.inputs[0].kinds
