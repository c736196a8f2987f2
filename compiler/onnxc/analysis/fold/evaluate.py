"""Computes the results of one node from the elements of its inputs."""

from __future__ import annotations

import numpy as np

from onnxc.analysis.fold.evaluators import ARITHMETIC, MOVES, Call, run_kernel
from onnxc.analysis.fold.reference import is_trusted, run_reference
from onnxc.analysis.strict import FAULTS, raise_if_bug
from onnxc.ir import Array, OpDef
from onnxc.schema import Registry


def has_evaluator(op: OpDef, registry: Registry) -> bool:
    return op.known and (op.key in MOVES or op.key in ARITHMETIC or is_trusted(op, registry))


def evaluate(call: Call, registry: Registry, *, with_reference: bool = True) -> list[Array] | None:
    """An array for each of the node's results. None unless every runtime would give the same.

    `call.shapes` is empty where the data decides them.
    """
    node = call.node
    try:
        with np.errstate(all="ignore"):
            try:
                found = run_kernel(call)
            except NotImplementedError:
                if not (with_reference and is_trusted(node.op, registry)):
                    return None
                found = run_reference(call)
            pairs = zip(found, node.results, strict=True)
            results = [np.asarray(array, value.dtype.numpy if value.dtype else None) for array, value in pairs]
    except (ArithmeticError, NotImplementedError):
        return None
    except FAULTS as fault:
        raise_if_bug(fault, node, registry)
        return None
    return results if all(array.shape == shape for array, shape in zip(results, call.shapes)) else None
