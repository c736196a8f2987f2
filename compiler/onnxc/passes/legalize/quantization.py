"""Reports quantization that an opset cannot express. The results are the same, but the size and the speed are not."""

from __future__ import annotations

from collections.abc import Mapping

from onnxc.ir import Model, Value
from onnxc.pipeline.compilation import Compilation


def quantized_values(model: Model) -> dict[Value, str]:
    """The result of each quantizing node, with the node's path. Results outlive the nodes that give them."""
    return {value: node.path for node in model.walk() if "quantizing" in node.op.traits for value in node.results}


def warn_if_dequantized(compilation: Compilation, before: Mapping[Value, str]) -> None:
    if lost := [path for value, path in before.items() if not _is_quantizing_result(value)]:
        message = (
            f"{len(lost)} of {len(before)} QuantizeLinear and DequantizeLinear nodes became float arithmetic or float "
            "weights, so a runtime can no longer use integer kernels there"
        )
        remedy = "use a higher opset: 10 has scales for whole tensors, 13 for channels, and 21 for blocks"
        compilation.warn("quantization-lost", message, lost[0], remedy)


def _is_quantizing_result(value: Value) -> bool:
    node = value.producer
    while node and "converts" in node.op.traits:
        node = node.operands[0].producer
    return node is not None and "quantizing" in node.op.traits
