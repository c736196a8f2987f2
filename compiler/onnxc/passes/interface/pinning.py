"""Fixes symbolic dims of a model's inputs to numbers."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from onnxc.analysis.shapes.formulas import FormulaError, evaluate_size
from onnxc.analysis.shapes.lattice import dims_of, map_dims
from onnxc.analysis.shapes.namesakes import rejoin
from onnxc.analysis.shapes.symbols import name_open_dims
from onnxc.diagnostics import UsageError, did_you_mean
from onnxc.ir import Diagnostic, Dim, Expr, OnnxcError, Shape, TensorType, Type, Value
from onnxc.ir.dims import substitute
from onnxc.pipeline.compilation import Compilation
from onnxc.rewrite.rewriter import Rewriter


def pin_dims(rewriter: Rewriter, sizes: Mapping[str, int]) -> None:
    """Write the sizes into the inputs. The same name on another value may stand for another size."""
    if not sizes:
        return
    model = rewriter.model
    name_open_dims(model.graph.inputs)
    rejoin(model.graph.inputs)
    dims = (dim for value in model.graph.inputs for dim in dims_of(value.type) if isinstance(dim, Expr))
    names = sorted({name for dim in dims for name in dim.symbols})
    if unknown := [name for name in sizes if name not in names]:
        listing = f"the inputs' symbols are {', '.join(names)}" if names else "the inputs have no symbolic dims"
        raise UsageError(
            *(
                Diagnostic("unknown-dim", f"no input has a dim '{name}'", remedy=did_you_mean(name, names) or listing)
                for name in unknown
            )
        )

    def pinned(dim: Dim) -> Dim:
        if not isinstance(dim, Expr):
            return dim
        # Exporters write "past + seq" as one name, which has a size once its parts do.
        with suppress(FormulaError):
            return sizes[str(dim)] if str(dim) in sizes else evaluate_size(str(dim), sizes)
        return substitute(dim, sizes)

    for value in model.graph.inputs:
        if (type_ := map_dims(value.type, pinned)) != value.type:
            if any(isinstance(dim, int) and dim >= 1 << 63 for dim in dims_of(type_)):
                message = f"input '{value.name}' would be {type_}, which is too large for a dim of 64 bits"
                raise UsageError(Diagnostic("bad-shape", message, remedy="check the sizes that are given"))
            rewriter.declare(value, _with_numbers(value.declared, type_))
            rewriter.assume_type(value, type_)


def restate_outputs(compilation: Compilation) -> None:
    """Record the sizes that the inputs' new shapes give. Toolchains with static shapes read those of the outputs."""
    if problems := compilation.infer().problems:
        remedy = "check the sizes that are given"
        raise OnnxcError(
            *(replace(found, message=f"with these shapes, {found.message}", remedy=remedy) for found in problems)
        )
    main = compilation.model.graph
    for graph in main.graphs():
        for value in graph.values():
            if isinstance(declared := value.declared, TensorType) and not (value.is_input and graph is main):
                shape = _restated(declared.shape, value, is_trusted=graph is main or value.is_input)
                if shape != declared.shape:
                    compilation.rewriter.record_type(value, TensorType(declared.dtype, shape))


def _restated(recorded: Shape | None, value: Value, *, is_trusted: bool) -> Shape | None:
    """A tracer may record in one branch the shapes that it saw in the other, so there only proved sizes stay."""
    if value.shape is None or (recorded is None and not value.is_output):
        return recorded if is_trusted else None
    old = recorded if recorded is not None and len(recorded) == value.rank else (None,) * len(value.shape)
    return tuple(new if isinstance(new, int) else dim if is_trusted else None for dim, new in zip(old, value.shape))


def _with_numbers(declared: Type | None, pinned: Type | None) -> Type | None:
    """A dim that had no name and is not pinned stays nameless."""
    sizes = dims_of(pinned)
    return map_dims(declared, lambda dim: size if isinstance(size := next(sizes, None), int) else dim)
