"""Evaluates one node with onnx.reference, where tests/analysis/fold holds that to onnxruntime."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from onnxc.analysis.fold.evaluators import Call, aligns_by_axis, widened
from onnxc.analysis.fold.reference_limits import is_within_limits
from onnxc.ir import Array, OpDef
from onnxc.schema import Registry, Step
from onnxc.serde.single_node import lower_alone


def has_reference(op: OpDef, registry: Registry) -> bool:
    """onnx.reference gives most old versions the newest meaning, so trust it only where the two agree."""
    if op.schema is None:
        return False
    newest = registry.versions(op.domain, op.name)[-1]
    return {Step.MEANING, None}.isdisjoint(registry.steps_between(op.domain, op.name, op.version, newest))


def is_trusted(op: OpDef, registry: Registry) -> bool:
    return not op.traits.isdisjoint(("reference_agrees", "reference_defines")) and has_reference(op, registry)


def run_reference(call: Call) -> list[Array]:
    """Raises NotImplementedError for a case in which it cannot be trusted."""
    from onnx.reference import ReferenceEvaluator

    node, inputs = call.node, widened(call.node, call.inputs)
    call = call._replace(inputs=inputs)
    # Runtimes differ on empty tensors and on arithmetic with infinities and NaNs, where the standard is silent.
    computes = node.op.traits.isdisjoint(("copies_elements", "converts"))
    if aligns_by_axis(node) or (computes and not _are_ordinary(inputs)) or not is_within_limits(call):
        raise NotImplementedError
    proto = lower_alone(node)
    feeds = {name: array for name, array in zip(proto.input, inputs) if name}
    try:
        found = ReferenceEvaluator(proto, opsets={node.op.domain: node.op.version}).run(None, feeds)
    except Exception as error:  # it fails in every way on what it does not implement
        raise NotImplementedError from error
    results = [np.asarray(result) for result, value in zip(found, node.outputs) if value is not None]
    if len(results) != len(node.results) or (computes and not all(map(_is_finite, results))):
        raise NotImplementedError
    return results


def _are_ordinary(arrays: Sequence[Array | None]) -> bool:
    # An empty list of axes or of scales only stands for an absent input.
    return all(array is None or (_is_finite(array) and (array.size or slot)) for slot, array in enumerate(arrays))


def _is_finite(array: Array) -> bool:
    return array.dtype.kind != "f" or bool(np.isfinite(array).all())
