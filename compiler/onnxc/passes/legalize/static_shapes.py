"""The shapes that a toolchain demands of a model's inputs: static, a batch of 1, or at least one axis."""

from __future__ import annotations

import shlex
from collections.abc import Collection, Iterator

from onnxc.analysis.fold.constants import static_shape
from onnxc.ir import Diagnostic, Model, TensorType, Value
from onnxc.pipeline.compilation import Compilation
from onnxc.rewrite.builder import Builder
from onnxc.rewrite.rule import Kind


def dims_to_pin(model: Model, toolchain: str, with_steps: Collection[str] = ()) -> Diagnostic | None:
    """`with_steps` names the inputs whose --input-shape is that of the model behind their steps."""
    if not (dynamic := [v for v in model.graph.inputs if v.tensor is None and static_shape(v) is None]):
        return None
    listing = ", ".join(f"'{value.name}' is {value.declared or value.type}" for value in dynamic)
    flags = (_pins(value) if value.name in with_steps else _flag(value) for value in dynamic)
    remedy = f"put a size in place of each name in: {' '.join(flags)}"
    message = f"{toolchain} needs static shapes, but {listing}"
    return Diagnostic("needs-static-shapes", message, model.graph.path, remedy)


def _flag(value: Value) -> str:
    dims = "SIZES" if value.shape is None else ",".join(map(str, value.shape))
    return shlex.quote(f"--input-shape={value.name}:{dims}")


def _pins(value: Value) -> str:
    return shlex.quote(f"--pin={','.join(f'{dim}=SIZE' for dim in value.shape or () if not isinstance(dim, int))}")


def larger_batches(model: Model, toolchain: str) -> Iterator[Diagnostic]:
    """For a toolchain that takes its inputs without their first axis."""
    for value in model.graph.inputs:
        if value.tensor is None and value.is_used and value.shape and len(value.shape) > 1 and value.shape[0] != 1:
            message = f"on {toolchain}, an input must have a batch of 1, but '{value.name}' is {value.type}"
            flag = shlex.quote(f"--input-shape={value.name}:{','.join(map(str, [1, *value.shape[1:]]))}")
            remedy = f"if its first axis is a batch, give {flag}; otherwise export it with an axis of 1 in front"
            yield Diagnostic("target-blocker", message, model.graph.path, remedy)


def give_scalars_an_axis(compilation: Compilation, toolchain: str) -> None:
    graph, rewriter = compilation.model.graph, compilation.rewriter
    target = compilation.target()  # which infers types, and so must not see a reader without its Squeeze
    for value in graph.inputs:
        if value.tensor is None and value.rank == 0 and not value.is_output:
            uses, vector = list(value.uses), TensorType(value.dtype, (1,))
            rewriter.assume_type(value, vector)
            rewriter.declare(value, vector)
            if uses:
                builder = Builder(target, checked=False)
                rewriter.redirect(uses, builder.op("Squeeze", value, axes=[0]))
                rewriter.insert_before(next(iter(graph)), builder.nodes, value.name)
            detail = f"input '{value.name}' becomes {vector}, since {toolchain} takes no scalar"
            rewriter.record("interface_shape", Kind.ADAPT, graph.path, detail)
            compilation.note("interface-changed", detail)
