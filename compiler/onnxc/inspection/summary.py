"""What a model takes, gives, holds and costs. No weight is read."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from onnxc.analysis.fold.constants import literal_of
from onnxc.analysis.shapes.inference import Inference
from onnxc.analysis.shapes.lattice import dims_of, map_dims
from onnxc.analysis.shapes.symbols import name_open_dims
from onnxc.analysis.verifier.structure import fatal_problems
from onnxc.analysis.weights import stored_bytes
from onnxc.diagnostics import UsageError, did_you_mean
from onnxc.inspection.flops import Flops, count_flops
from onnxc.ir import Diagnostic, Expr, Model, SparseTensor, Tensor, Value
from onnxc.ir.dims import Size, substitute
from onnxc.rewrite.inliner import inline_functions
from onnxc.rewrite.rewriter import Rewriter
from onnxc.schema import Registry
from onnxc.target import Target


def summarize(model: Model, registry: Registry, sizes: Mapping[str, int], most_tensors: int) -> dict[str, Any]:
    """As JSON data, which docs/inspecting.md describes. The model is used up, since its functions are inlined."""
    weights = sorted(_weights(model), key=lambda entry: -stored_bytes(entry[1]))
    parameters = Counter[str]()
    for _, tensor in weights:
        parameters[str(tensor.type.dtype or "?")] += math.prod(tensor.shape)
    ops = Counter(node.op.key for node in model.walk())
    summary = {
        "ir_version": model.ir_version,
        "opsets": {domain or "ai.onnx": version for domain, version in model.opsets.items()},
        "inputs": [_port(value) for value in model.graph.inputs if value.tensor is None],
        "outputs": [_port(value) for value in model.graph.outputs],
        "nodes": ops.total(),
        "functions": len(model.functions),
        "ops": dict(sorted(ops.items(), key=lambda entry: (-entry[1], entry[0]))),
        "parameters": parameters.total(),
        "parameters_by_type": dict(parameters.most_common()),
        "weight_bytes": sum(stored_bytes(tensor) for _, tensor in weights),
        "size": model.origin.size,
        "largest_tensors": [
            {"name": name, "type": str(tensor.type), "bytes": stored_bytes(tensor)}
            for name, tensor in weights[:most_tensors]
        ],
    }
    flops = _flops(model, registry, sizes)
    return summary | {
        "flops": flops and _plain(flops.total),
        "flops_by_op": {op: _plain(count) for op, count in flops.by_op.items()} if flops else {},
        "flops_uncounted": dict(flops.uncounted) if flops else {},
    }


def _weights(model: Model) -> Iterator[tuple[str, Tensor | SparseTensor]]:
    for graph in model.graphs():
        yield from ((value.name, value.tensor) for value in graph.initializers if value.tensor)
        yield from ((value.name, tensor) for node in graph if (tensor := literal_of(node)) for value in node.results)


def _port(value: Value) -> dict[str, str]:
    return {"name": value.name, "type": str(value.declared or value.type or "?")}


def _plain(size: Size) -> int | str:
    return size if isinstance(size, int) else str(size)


def _flops(model: Model, registry: Registry, sizes: Mapping[str, int]) -> Flops | None:
    """None for a model that is too broken to infer."""
    _pin(model, sizes)
    if fatal_problems(model):
        return None
    if model.functions:
        inline_functions(Rewriter(model), Target(Inference(model, registry), model.opsets))
    inference = Inference(model, registry, nominal=True)
    inference.run()
    return count_flops(inference)


def _pin(model: Model, sizes: Mapping[str, int]) -> None:
    name_open_dims(inputs := model.graph.inputs)
    names = sorted({str(dim) for value in inputs for dim in dims_of(value.type) if isinstance(dim, Expr)})
    for name in sizes:
        if name not in names:
            remedy = did_you_mean(name, names) or f"the symbolic dims of the inputs are: {', '.join(names) or 'none'}"
            raise UsageError(Diagnostic("unknown-dim", f"no input has a dim '{name}'", remedy=remedy))
    for value in inputs:
        value.type = map_dims(value.type, lambda dim: substitute(dim, sizes) if isinstance(dim, Expr) else dim)
