"""set-shapes: pin the dims of the model's inputs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from onnxc.analysis.shapes.namesakes import rejoin
from onnxc.analysis.shapes.symbols import name_open_dims
from onnxc.diagnostics import UsageError
from onnxc.ir import Diagnostic, Expr, TensorType, Value
from onnxc.ir.dims import symbol
from onnxc.passes.interface.lookup import value_named
from onnxc.passes.interface.pinning import pin_dims, restate_outputs
from onnxc.pipeline.compilation import Compilation
from onnxc.pipeline.interface import Pass, trigger
from onnxc.rewrite.rule import Kind


@dataclass(frozen=True)
class SetShapes(Pass):
    name = "set-shapes"

    input_shapes: Mapping[str, Sequence[int | str]] = trigger({})
    pins: Mapping[str, int] = trigger({})

    def run(self, compilation: Compilation) -> None:
        graph, rewriter = compilation.model.graph, compilation.rewriter
        if not (self.input_shapes or self.pins):
            remedy = "give --input-shape or --pin"
            raise UsageError(Diagnostic("missing-option", "set-shapes is given no shape", remedy=remedy))
        name_open_dims(graph.inputs)
        rejoin(graph.inputs)
        before = {value: value.type for value in graph.inputs}
        wanted = {_input(graph.inputs, name, dims): dims for name, dims in self.input_shapes.items()}
        pin_dims(rewriter, _agreed_sizes(wanted) | dict(self.pins))
        for value, dims in wanted.items():
            type_ = TensorType(value.dtype, tuple(symbol(dim) if isinstance(dim, str) else dim for dim in dims))
            rewriter.declare(value, type_)
            rewriter.assume_type(value, type_)
        for value, old in before.items():
            if value.type != old:
                rewriter.record("set_shape", Kind.ADAPT, graph.path, f"'{value.name}' was {old}, and is {value.type}")
        restate_outputs(compilation)


def _input(inputs: Sequence[Value], name: str, dims: Sequence[int | str]) -> Value:
    value = value_named(name, inputs, "input")
    if not isinstance(value.type, TensorType) or value.rank not in (None, len(dims)):
        message = f"input '{name}' is {value.type}, so it cannot have {len(dims)} dims"
        raise UsageError(Diagnostic("bad-shape", message, remedy="give one size for each dim of a tensor"))
    for axis, (old, new) in enumerate(zip(value.shape or (), dims)):
        if isinstance(old, int) and old != new:
            message = f"dim {axis} of input '{name}' is fixed to {old}, and cannot become {new}"
            raise UsageError(Diagnostic("bad-shape", message, remedy=f"the input is {value.type}"))
    return value


def _agreed_sizes(wanted: Mapping[Value, Sequence[int | str]]) -> dict[str, int]:
    """A name that these inputs give one size has it in the other inputs too."""
    sizes: dict[str, set[int | str]] = {}
    for name, size in _named_dims(wanted):
        sizes.setdefault(name, set()).add(size)
    return {name: size for name, (size, *others) in sizes.items() if isinstance(size, int) and not others}


def _named_dims(wanted: Mapping[Value, Sequence[int | str]]) -> Iterator[tuple[str, int | str]]:
    for value, dims in wanted.items():
        for old, new in zip(value.shape or (), dims):
            if isinstance(old, Expr) and str(old) in old.symbols:
                yield str(old), new
