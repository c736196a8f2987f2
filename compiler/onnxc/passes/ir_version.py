"""Keeps a model's IR version as low as its content allows."""

from __future__ import annotations

from onnxc.ir import Model


def raise_ir_version(model: Model, version: int) -> None:
    if model.ir_version < 4 <= version:
        # Version 3 had to list its weights as inputs. From 4 on, that would let callers override them.
        for graph in model.graphs():
            for value in graph.initializers:
                value.is_input = False
            graph.inputs = [value for value in graph.inputs if value.is_input]
    model.ir_version = max(model.ir_version, version)


def settle_initializers(model: Model) -> None:
    """IR version 3 knows no initializer that is not an input."""
    if model.ir_version >= 4:
        return
    if any(not v.is_input for g in model.graph.graphs() if g is not model.graph for v in g.initializers):
        raise_ir_version(model, 4)
        return
    for value in model.graph.initializers:
        if not value.is_input:
            model.graph.add_input(value)
