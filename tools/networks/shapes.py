"""Erases a model's recorded shapes, has onnxc infer them, and holds them to those of real runs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import onnx
from onnx import helper

import onnxc
from onnxc.ir import Array
from onnxc.runtime.backends.ort import OnnxRuntime
from tools.networks.network import Network, graphs, inlined

_NOT_TENSORS = ("Constant", "SequenceConstruct", "SequenceEmpty", "SequenceInsert", "SplitToSequence")


def shape_figures(network: Network) -> tuple[int, int, int]:
    """The tensors of the main graph; those whose dims are all in the inputs' symbols; and those with a wrong dim."""
    bare = _erased(network.model)
    inferred = onnxc.optimize(bare, "infer-shapes").graph
    claims = {info.name: info.type.tensor_type for info in (*inferred.value_info, *inferred.output)}
    names = [name for node in bare.graph.node if node.op_type not in _NOT_TENSORS for name in node.output if name]
    del bare.graph.output[:]
    for name in names:
        bare.graph.node.append(helper.make_node("Shape", [name], [f"{name}:shape"]))
        bare.graph.output.append(helper.make_tensor_value_info(f"{name}:shape", onnx.TensorProto.INT64, None))
    unresolved = {name for name in names if name not in claims or not claims[name].HasField("shape")}
    shaped, wrong = set(names) - unresolved, set()
    for feeds in network.sets:
        symbols = dict(_symbols(bare, feeds))
        for name, real in zip(names, OnnxRuntime(threads=1).run(bare, feeds)):
            sizes = [_size(dim, symbols) for dim in claims[name].shape.dim] if name in shaped else [None] * len(real)
            if None in sizes:
                unresolved.add(name)
            if len(sizes) != len(real) or any(size not in (None, true) for size, true in zip(sizes, real)):
                wrong.add(name)
    return len(names), len(names) - len(unresolved), len(wrong)


def _erased(model: onnx.ModelProto) -> onnx.ModelProto:
    """Each free dim of an input gets a name that is an identifier, so that formulas can be evaluated."""
    bare = inlined(model)
    for graph in graphs(bare.graph):
        del graph.value_info[:]
        for info in graph.output:
            for dim in info.type.tensor_type.shape.dim if info.type.HasField("tensor_type") else ():
                dim.Clear()
    for index, info in enumerate(bare.graph.input):
        for axis, dim in enumerate(info.type.tensor_type.shape.dim):
            if dim.dim_value <= 0 and not dim.dim_param.isidentifier():
                dim.dim_param = f"in{index}_{axis}"
    return bare


def _symbols(model: onnx.ModelProto, feeds: Mapping[str, Array]) -> Iterator[tuple[str, int]]:
    for info in model.graph.input:
        for dim, size in zip(info.type.tensor_type.shape.dim, feeds[info.name].shape if info.name in feeds else ()):
            if dim.dim_param:
                yield dim.dim_param, size


def _size(dim: onnx.TensorShapeProto.Dimension, symbols: Mapping[str, int]) -> int | None:
    """None if it names anything but the inputs' symbols."""
    if dim.HasField("dim_value"):
        return dim.dim_value
    try:  # `_erased` has left only identifiers, so the text is onnxc's own arithmetic
        return int(eval(dim.dim_param, {"__builtins__": {}, "min": min, "max": max}, symbols))
    except (NameError, SyntaxError):
        return None
