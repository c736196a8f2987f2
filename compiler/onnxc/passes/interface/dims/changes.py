"""Which of the sizes that a user asks for differ from those that the graph is built for, and how to get there."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from onnxc.analysis.shapes.site import Sizes, replaced
from onnxc.diagnostics import UsageError
from onnxc.ir import Diagnostic, Dim, Expr, OnnxcError, TensorType, Value
from onnxc.ir.dims import Size, symbol
from onnxc.passes.interface.dims.baked import baked_sizes, problems_at
from onnxc.passes.interface.dims.batch_change import change_batch
from onnxc.passes.interface.dims.resizing import change_dims
from onnxc.passes.interface.dims.traced import traced_sizes
from onnxc.passes.interface.lookup import portable_dim
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.interface_edits import BatchEdit

_BATCH_NAME = re.compile("batch|^(b|bs|n)$", re.IGNORECASE)
_LENGTH_NAME = re.compile("seq|len|time|frame|step|token|^[stl]$", re.IGNORECASE)


class DimChange(NamedTuple):
    """`name` is what the input calls the dim, if it declares it as free."""

    value: Value
    axis: int
    old: int
    new: Size
    name: str = ""


def find_changes(compilation: Compilation, wanted: Mapping[Value, Sizes], pins: Mapping[str, int]) -> list[DimChange]:
    changes, named = [], dict[str, Size](pins)
    for value, shape in wanted.items():
        for axis, (old, new) in enumerate(zip(value.shape or (), shape)):
            if isinstance(old, int) and old != new:
                changes.append(DimChange(value, axis, old, new))
            elif isinstance(old, Expr):
                named.setdefault(str(old), new)
    inputs = compilation.model.graph.inputs
    dims = [(v, axis, str(dim)) for v in inputs for axis, dim in enumerate(v.shape or ()) if isinstance(dim, Expr)]
    batches = [name for _, axis, name in dims if name in named and named[name] != 1 and _suits_batch(axis, name)]
    baked = baked_sizes(compilation, named, list(dict.fromkeys(batches)))
    baked = traced_sizes(compilation, named, baked)
    for change in changes:  # a dim that is free already has the old size until the others are changed with it
        for _, axis, name in dims:
            is_shared = isinstance(change.new, Expr) or axis == change.axis == 0
            if is_shared and named.get(name, symbol(name)) == change.new:
                named[name], baked[name] = change.new, change.old
    return changes + [
        DimChange(value, axis, baked[name], named[name], name)
        for value, axis, name in dims
        if name in baked and baked[name] != named[name]
    ]


def apply_changes(compilation: Compilation, changes: Sequence[DimChange]) -> tuple[BatchEdit | None, list[DimChange]]:
    """The inputs must have their old sizes. Gives what has become of the batch, and the changes of other dims."""
    if empty := next((change for change in changes if 0 in (change.old, change.new)), None):
        message = f"dim {empty.axis} of input '{empty.value.name}' cannot change from {empty.old} to {empty.new}"
        raise UsageError(Diagnostic("bad-shape", message, remedy="an empty dim says nothing of other sizes"))
    if fixed := next((change.value for change in changes if change.value.tensor), None):
        message = f"input '{fixed.name}' has a default of the old shape"
        raise UsageError(Diagnostic("bad-shape", message, remedy="take it out of --input-shape"))
    compilation.inline()
    batch, edit = _batch_among(changes), None
    if others := [change for change in changes if change not in batch]:
        change_dims(compilation, {(change.value, change.axis): change.new for change in others})
        _check_other_size(compilation, others)
    if batch:
        edit = change_batch(compilation, {change.value: change.axis for change in batch}, batch[0].old, batch[0].new)
        _check_other_size(compilation, batch)
    _restate(compilation, changes)
    return edit, others


def _suits_batch(axis: int, *dims: Dim | str) -> bool:
    names = [str(dim) for dim in dims]
    return any(map(_BATCH_NAME.search, names)) or (axis == 0 and not any(map(_LENGTH_NAME.search, names)))


def _batch_among(changes: Sequence[DimChange]) -> list[DimChange]:
    """The batch goes by its name, or else is the first dim. Other inputs hold it where they have the same change."""

    def is_free_elsewhere(change: DimChange) -> bool:
        others = (dim for axis, dim in enumerate(change.value.shape or ()) if axis != change.axis)
        return any("batch" in str(dim).lower() for dim in others)

    suitable = [c for c in changes if _suits_batch(c.axis, c.new, c.name) and not is_free_elsewhere(c)]
    ranked = sorted(suitable, key=lambda c: ("batch" not in f"{c.new} {c.name}".lower(), c.axis))
    held: dict[Value, DimChange] = {}
    for change in [*ranked, *changes] if ranked else ():
        if (change.old, change.new) == (ranked[0].old, ranked[0].new):
            held.setdefault(change.value, change)
    return list(held.values())


def _check_other_size(compilation: Compilation, changes: Sequence[DimChange]) -> None:
    """Inference lets a symbol meet any number, so a freed dim is tried at twice its size."""
    sizes = {str(change.new): 2 * change.old for change in changes if isinstance(change.new, Expr)}
    if problems := problems_at(compilation, sizes):
        where = f"at {', '.join(f'{name}={size}' for name, size in sizes.items())}" if sizes else "with these shapes"
        remedy = "the node is built for the old size; export the model with the new one"
        raise OnnxcError(
            *(replace(p, code="cannot-edit", message=f"{where}, {p.message}", remedy=remedy) for p in problems)
        )


def _restate(compilation: Compilation, changes: Sequence[DimChange]) -> None:
    """Any recorded shape may hold an old size."""
    graph, rewriter = compilation.model.graph, compilation.rewriter
    for value, axis, _, new, _ in changes:
        if isinstance(declared := value.declared, TensorType) and declared.shape:
            rewriter.declare(value, TensorType(declared.dtype, replaced(declared.shape, axis, new)))
    compilation.infer()
    for value in (value for inner in graph.graphs() for value in inner.values()):
        if value not in graph.inputs and isinstance(value.declared, TensorType):
            found = value.shape or (value.declared.shape and (None,) * len(value.declared.shape))
            shape = found and tuple(portable_dim(dim, graph) for dim in found)
            rewriter.record_type(value, TensorType(value.declared.dtype, shape))
