"""Holds the shapes that a model records against those that its tensors have in a run."""

from __future__ import annotations

from typing import Any

import onnx


def expose_claims(model: onnx.ModelProto, original: onnx.ModelProto) -> list[onnx.ValueInfoProto]:
    """Make an output of each tensor whose shape the model records. What the original declared is no claim."""
    produced = {name for node in model.graph.node for name in node.output}
    recorded = [info for info in (*model.graph.value_info, *model.graph.output) if info not in original.graph.output]
    claims = [info for info in recorded if info.name in produced and info.type.tensor_type.HasField("shape")]
    model.graph.output.extend(onnx.ValueInfoProto(name=info.name) for info in claims)
    return claims


def false_claim(
    model: onnx.ModelProto, feed: dict[str, Any], claims: list[onnx.ValueInfoProto], arrays: list[Any]
) -> str | None:
    given = [(info, feed[info.name]) for info in model.graph.input if info.name in feed]
    sizes: dict[str, int] = {}
    for info, array in (*given, *zip(claims, arrays)):
        dims = info.type.tensor_type.shape.dim
        for dim, size in zip(dims, array.shape):
            claimed = dim.dim_value if dim.HasField("dim_value") else size
            if dim.dim_param.isidentifier():
                claimed = sizes.setdefault(dim.dim_param, size)
            elif dim.dim_param:
                try:
                    claimed = eval(dim.dim_param, {"__builtins__": {"min": min, "max": max}}, sizes)
                except NameError:  # it names a dim that no tensor has shown
                    continue
            if claimed != size or len(dims) != array.ndim:
                return f"recorded as {onnx.helper.printable_type(info.type)}, but is {list(array.shape)}: '{info.name}'"
    return None
