"""Inputs that onnxruntime runs, although the standard forbids them. No result is judged on those."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np
import onnx
import onnx.inliner

from tools.fuzz.oracle import Session
from tools.fuzz.sample import Array

_ORDERING = frozenset({
    "ArgMax", "ArgMin", "Clip", "GlobalMaxPool", "Hardmax", "Max", "MaxPool", "Min", "ReduceMax", "ReduceMin", "Relu",
    "Shrink", "Sign", "ThresholdedRelu", "TopK", "QuantizeLinear", "LogSoftmax",
})  # fmt: skip
"""The standard leaves open what these make of a NaN. So does onnxruntime for LogSoftmax, which drops it in float64."""
_SUSPECTS = _ORDERING | {
    "Attention",
    "Cast",
    "CastLike",
    "Concat",
    "GatherND",
    "Reshape",
    "ScatterElements",
    "ScatterND",
}


def breaks_the_standard(model: onnx.ModelProto, feed: dict[str, Any]) -> bool:
    """Subgraphs are not looked at."""
    model = onnx.inliner.inline_local_functions(model)
    suspects = [node for node in model.graph.node if node.op_type in _SUSPECTS and not node.domain]
    if not (names := sorted({name for node in suspects for name in node.input if name})):
        return False
    exposed = copy.deepcopy(model)
    del exposed.graph.output[:]
    exposed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    data = dict(zip(names, Session(exposed).run(feed)))
    return any(_is_forbidden(node, *(data[name] for name in node.input if name)) for node in suspects)


def _is_forbidden(node: onnx.NodeProto, *operands: Array) -> bool:
    settings = {attribute.name: attribute.i for attribute in node.attribute}
    if node.op_type == "Concat":  # it leaves part of its result unwritten where an empty operand does not fit
        return len({tuple(np.delete(operand.shape, settings["axis"])) for operand in operands}) > 1
    if node.op_type == "Attention":  # its function body may happen to broadcast the keys against the values
        return bool(operands[1].shape[-2] != operands[2].shape[-2])
    if node.op_type in _ORDERING:
        return any(np.isnan(operand).any() for operand in operands)
    if node.op_type.startswith("Scatter"):
        is_ordering = any(attribute.s in (b"min", b"max") for attribute in node.attribute)
        return is_ordering and any(np.isnan(operand).any() for operand in operands)
    if node.op_type == "CastLike":
        return _leaves_range(operands[0], operands[1].dtype)
    if node.op_type == "Cast":
        return _leaves_range(operands[0], onnx.helper.tensor_dtype_to_np_dtype(settings["to"]))
    x, steering = operands
    if node.op_type == "Reshape":
        return bool(settings.get("allowzero")) and 0 in steering and -1 in steering
    sizes = x.shape[settings.get("batch_dims", 0) :][: steering.shape[-1]]
    return bool(((steering >= sizes) | (-steering > sizes)).any())


def _leaves_range(x: Array, dtype: np.dtype[Any]) -> bool:
    """Of a float that is cast to an integer."""
    if x.dtype.kind != "f" or dtype.kind not in "iu":
        return False
    wide, limits = np.trunc(x.astype(np.float64)), np.iinfo(dtype)
    return not ((wide >= limits.min) & (wide <= limits.max)).all()
