"""Evaluates one node with onnx.reference."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from onnxc.ir import Array, Node, OpDef, TensorType, Value
from onnxc.schema import Registry, Step
from onnxc.serde.single_node import lower_alone


def has_reference(op: OpDef, registry: Registry) -> bool:
    """onnx.reference gives most old versions the newest meaning, so trust it only where the two agree."""
    if op.schema is None:
        return False
    newest = registry.versions(op.domain, op.name)[-1]
    return {Step.MEANING, None}.isdisjoint(registry.steps_between(op.domain, op.name, op.version, newest))


def evaluate_with_onnx(node: Node, data: Sequence[Array | None]) -> list[Array] | None:
    from onnx.reference import ReferenceEvaluator

    proto = lower_alone(node)
    feeds = {name: array for name, array in zip(proto.input, data) if name}
    try:
        with np.errstate(all="ignore"):
            results = ReferenceEvaluator(proto, opsets={node.op.domain: node.op.version}).run(None, feeds)
    except Exception:  # it fails in every way on what it does not implement
        return None
    if not all(isinstance(result, np.ndarray | np.generic) for result in results):
        return None
    return [_as_typed(np.asarray(result), value) for result, value in zip(results, node.outputs)]


def _as_typed(array: Array, value: Value | None) -> Array:
    if value is not None and isinstance(value.type, TensorType) and value.type.dtype:
        return array.astype(value.type.dtype.numpy, copy=False)
    return array
